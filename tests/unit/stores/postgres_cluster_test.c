/* The postgres store with several nodes, and with a server or a neighbour that misbehaves. */
#include "with_postgres.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define KEYS TICKBOX_LANE_KEYS

static void nodes_hear_of_each_other_and_of_their_changes(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");

    exchange(two);
    set_fact(one, "a", "f", "v");
    submit(one, "a", "later", 9);
    hold_key(one, "a", "k", TICKBOX_HOLD_PERMITTED);

    CHECK(await_news(two, NULL));
    exchange(two);
    CHECK_TEXT(facts(two), "a/f=v");
    CHECK_TEXT(lanes(two), "a/keys:1@9");
    CHECK_TEXT(tb_text_string(&two->live), "one:1, two:0*");
    CHECK(two->exchange.revisit > TICKBOX_MINUTE && two->exchange.revisit <= TICKBOX_HOUR);
    CHECK(!one->store->has_news(&test_host, one->instance, NULL, NULL));

    node_close(one);
    CHECK(await_news(two, NULL));
    exchange(two);
    CHECK_TEXT(tb_text_string(&two->live), "two:0*");
    CHECK_INT(two->exchange.revisit, TICKBOX_FOREVER);
    node_close(two);
}

static void an_exchange_that_changes_nothing_writes_nothing(void)
{
    struct node *const node = node_open_empty();

    hold_key(node, "a", "k", TICKBOX_HOLD_PERMITTED);
    for (int i = 0; i < 9; i++)
        exchange(node);

    const char *const before = node_format(node, "%s", store_says("SELECT xmin FROM head"));

    take(node, "a", KEYS, 1);
    cancel(node, "a", "other");
    node->exchange.adopt = true;
    exchange(node);
    CHECK_TEXT(tb_text_string(&node->answers), "nothing");
    CHECK_TEXT(store_says("SELECT xmin FROM head"), before);
    node_close(node);
}

static void only_a_group_with_a_fact_that_another_node_wrote_is_refused(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");

    set_fact(one, "a", "f", "first")->group = 1;
    exchange(one);

    set_fact(two, "a", "f", "second")->group = 1;
    submit(two, "a", "refused", 1)->group = 1;
    set_fact(two, "a", "g", "second")->group = 2;
    submit(two, "a", "accepted", 1)->group = 2;
    take(two, "a", KEYS, 9)->group = 2;
    CHECK_TEXT(exchange(two), "a/accepted@1");
    CHECK_TEXT(tb_text_string(&two->refused), "1");
    CHECK_TEXT(facts(two), "a/f=first, a/g=second");

    set_fact(two, "a", "f", "third")->group = 1;
    exchange(two);
    CHECK_TEXT(facts(two), "a/f=third, a/g=second");
    node_close(one);
    node_close(two);
}

static void a_request_waits_for_a_key_that_another_node_may_start(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");
    const tickbox_item held = hold_key(one, "a", "k", TICKBOX_HOLD_PERMITTED);

    submit(two, "a", "k", 5);
    cancel(two, "a", "k");
    submit(two, "a", "other", 6);
    exchange(two);
    CHECK_TEXT(tb_text_string(&two->answers), "again, again, done");
    CHECK_TEXT(ITEMS(two, .job = "a", .key = "k"), "a/k@1");

    update(one, TICKBOX_UPDATE_RUNNING, held);
    exchange(one);
    submit(two, "a", "k", 5);
    exchange(two);
    CHECK_TEXT(lanes(two), "a/keys:1@6, a/successors:1@5");

    /* A look in between does not make the holder miss it. */
    CHECK_INT(look(one), 0);
    exchange(one);
    CHECK_TEXT(tb_text_string(&one->superseded), "a/k");
    update(one, TICKBOX_UPDATE_FINISH, held);
    exchange(one);
    CHECK_TEXT(lanes(one), "a/keys:2@5");
    node_close(one);
    node_close(two);
}

static void a_waiting_key_is_cancelled_through_any_node(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");
    const tickbox_item held = hold_key(one, "a", "k", TICKBOX_HOLD_WAITING);

    cancel(two, "a", "k");
    exchange(two);
    CHECK_TEXT(tb_text_string(&two->answers), "done");

    update(one, TICKBOX_UPDATE_RUNNING, held);
    exchange(one);
    CHECK_TEXT(tb_text_string(&one->superseded), "a/k");
    node_close(one);
    node_close(two);
}

static void the_exchange_that_permits_a_cancelled_key_reports_the_cancel(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");
    const tickbox_item held = hold_key(one, "a", "k", TICKBOX_HOLD_WAITING);

    cancel(two, "a", "k");
    exchange(two);
    CHECK_TEXT(tb_text_string(&two->answers), "done");

    update(one, TICKBOX_UPDATE_PERMITTED, held);
    exchange(one);
    CHECK_TEXT(tb_text_string(&one->superseded), "a/k");
    node_close(one);
    node_close(two);
}

static void a_node_that_lost_its_lease_is_fenced_off(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");
    const tickbox_item held = hold_key(one, "a", "k", TICKBOX_HOLD_PERMITTED);

    end_lease(one->exchange.node);
    two->exchange.adopt = true;
    CHECK_TEXT(exchange(two), "a/k@1 adopted");

    update(one, TICKBOX_UPDATE_FINISH, held);
    record(one, "a", "late", TICKBOX_OUTCOME_OK, 1);
    CHECK_INT(attempt(one), -ESTALE);
    CHECK_INT(attempt(one), -ESTALE);
    CHECK_TEXT(RECORDS(two, .job = "a"), "");

    node_renew(one);
    exchange(one);
    CHECK_TEXT(tb_text_string(&one->live), "two:1, one:0*");
    node_close(one);
    node_close(two);
}

static void a_late_node_keeps_what_nobody_took(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");

    hold_key(one, "a", "k", TICKBOX_HOLD_PERMITTED);
    end_lease(one->exchange.node);
    exchange(one);
    two->exchange.adopt = true;
    CHECK_TEXT(exchange(two), "");
    node_close(one);
    node_close(two);
}

static void a_node_whose_commits_the_database_lost_has_gone(void)
{
    struct node *const node = node_open_empty();

    hold_key(node, "a", "k", TICKBOX_HOLD_PERMITTED);
    REQUIRE(store_accepts("UPDATE nodes SET sequence = sequence - 1"));
    CHECK_INT(attempt(node), -ESTALE);

    node_renew(node);
    node->exchange.adopt = true;
    CHECK_TEXT(exchange(node), "a/k@1 adopted");
    node_close(node);
}

/* Writes a random sixteenth of 800 facts, with values long enough to fill the log soon. */
static void churn_facts(struct node *node, uint64_t *seed, int round)
{
    for (int i = 0; i < 800; i += 16) {
        const uint64_t job = (uint64_t)i + random_below(seed, 16);

        set_fact(node, node_format(node, "%d", (int)job), "f",
                 random_below(seed, 4) ? node_format(node, "%02000d", round) : NULL);
    }
    exchange(node);
}

static void compaction_keeps_the_newest_facts_and_little_else(void)
{
    struct node *const writer = node_open_empty();
    struct node *const follower = node_open("follower");
    struct node *const sleeper = node_open("sleeper");
    uint64_t seed = 1;

    for (int round = 0; round < 200; round++) {
        churn_facts(writer, &seed, round);
        if (round % 20 == 0) {
            set_fact(follower, "", "round", node_format(follower, "%d", round));
            exchange(follower);
            CHECK(!follower->was_reset);
        }
    }
    exchange(follower);
    CHECK(strcmp(facts(follower), facts(writer)) == 0);

    /* The sleeper had not joined, so nothing was kept for it. */
    set_fact(sleeper, "", "unseen", "v")->group = 1;
    exchange(sleeper);
    CHECK(sleeper->was_reset);
    CHECK_TEXT(tb_text_string(&sleeper->refused), "1");
    CHECK(strcmp(facts(sleeper), facts(writer)) == 0);
    CHECK(sleeper->news_count < 4000); /* of 10,000 that were written */
    node_close(writer);
    node_close(follower);
    node_close(sleeper);
}

static void pruning_takes_the_hashes_of_keys_along(void)
{
    struct node *const node = node_open_empty();

    *(int64_t *)node_option(node, "max_history_size") = 2 << 20;
    for (int i = 1; i <= 40000; i++) {
        const char *const id = node_format(node, "%d", i);

        record(node, "a", id, TICKBOX_OUTCOME_OK, i)->key = id;
        if (i % 4000 == 0)
            settle(node);
    }
    CHECK_TEXT(RECORDS(node, .job = "a", .key = "30000"), "30000");
    CHECK_TEXT(RECORDS(node, .job = "a", .key = "1"), "");
    CHECK_TEXT(store_says("SELECT min(until) > (SELECT min(batch) FROM history) FROM history_keys"),
               "t");
    CHECK_TEXT(store_says("SELECT history_size - (SELECT sum(size) FROM history) FROM head"), "0");

    node->exchange.now = 2 * KEEP_HISTORY;
    settle(node);
    CHECK_TEXT(store_says("SELECT history_size, (SELECT count(*) FROM history_keys),"
                          " (SELECT count(*) FROM history_jobs) FROM head"),
               "0|0|0");
    node_close(node);
}

static void a_call_that_is_given_up_takes_effect_once(void)
{
    struct node *const node = node_open_empty();
    const tickbox_duration timeout = node->exchange.timeout;
    PGconn *const neighbour = begin_transaction("LOCK TABLE history");

    submit(node, "a", "k", 1);
    take(node, "a", KEYS, 1);
    record(node, "a", "once", TICKBOX_OUTCOME_OK, 1);
    node->exchange.timeout = 200 * TICKBOX_MILLISECOND;

    const int status = attempt(node);

    CHECK(status == -ETIMEDOUT || status == -EBUSY);

    /* Unless the server has given up too, it now goes through, and races with its repetition. */
    end_transaction(neighbour, "COMMIT");
    node->exchange.timeout = timeout;
    CHECK_TEXT(exchange(node), "a/k@1");
    CHECK_TEXT(RECORDS(node, .job = "a"), "once");
    node_close(node);
}

static void a_call_that_arrives_after_a_later_one_does_nothing(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "k", 1);
    exchange(node);
    cancel(node, "a", "k");
    exchange(node);

    node->exchange.sequence = 1;
    submit(node, "a", "k", 1);
    CHECK_INT(attempt(node), -EIO);
    CHECK_TEXT(ITEMS(node, .job = "a", .key = "k"), "");
    node_close(node);
}

static void a_lost_connection_is_made_again_with_the_holds_intact(void)
{
    struct node *const node = node_open_empty();
    const tickbox_item held = hold_key(node, "a", "k", TICKBOX_HOLD_PERMITTED);

    CHECK_TEXT(ITEMS(node, .job = "a"), "a/k@1");
    REQUIRE(store_accepts("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
                          " WHERE application_name = 'tickbox'"));
    CHECK(await_news(node, NULL));

    update(node, TICKBOX_UPDATE_RELEASE, held);
    exchange(node);
    CHECK_TEXT(lanes(node), "a/keys:1@1");
    CHECK_TEXT(ITEMS(node, .job = "a"), "");
    node_close(node);
}

static void a_silent_host_is_passed_over(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int silent = socket(AF_UNIX, SOCK_STREAM, 0);
    struct node *const node = node_open_empty();
    const char *const folder = store_says("SHOW unix_socket_directories");

    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", scratch_path(".s.PGSQL.5432"));
    REQUIRE(bind(silent, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(listen(silent, 9) == 0);
    *(const char **)node_option(node, "url") =
        node_format(node, "%s&host=%s,%s", store_location(), scratch_path(""), folder);

    REQUIRE(store_accepts("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
                          " WHERE application_name = 'tickbox'"));
    node->exchange.timeout = TICKBOX_SECOND;

    /* A slow machine may need more than one try, as a host would give it. */
    int status = -1;

    for (int tries = 0; status != 0 && tries < 30; tries++)
        status = attempt(node);
    CHECK_INT(status, 0);
    node_close(node);
    close(silent);
}

static void a_newer_or_foreign_or_missing_schema_is_refused(void)
{
    static const char *const cases[][2] = {
        {"UPDATE progress SET version = 99; DROP PROCEDURE exchange",
         "schema version 99, from a newer tickbox"},
        {"DROP TABLE progress", "belongs to another program"},
        {"DROP SCHEMA tickbox CASCADE", "is gone"},
    };
    struct node *const node = node_open_empty();

    exchange(node);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        REQUIRE(store_accepts(cases[i][0]));
        CHECK(attempt(node) < 0 && attempt(node) < 0);
        CHECK_CONTAINS(node->error.message, cases[i][1]);
    }
    node_close(node);
}

static void no_error_shows_the_password(void)
{
    static const char *const invalid[] = {
        "postgresql://me:hunter2%zz@/db",
        "postgresql://me:a@hunter2@/db",
        "postgresql://me:hunter2/a@/db",
        "postgres:/me:hunter2@/db",
        "password=a hunter2",
    };
    struct node *const node = node_new();
    const char **const url = node_option(node, "url");

    for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++) {
        *url = invalid[i];
        CHECK_INT(node->plugin->validate(node->instance, &node->error), -EINVAL);
        CHECK(!strstr(node->error.message, "hunter2"));
    }

    *url = node_format(node, "postgresql://me:hunter2@/db?host=%s", scratch_path("nobody"));
    CHECK(node_try_open(node, "one", false) < 0);
    CHECK_CONTAINS(node->error.message, "No such file or directory");
    CHECK(!strstr(node->error.message, "hunter2") && !strchr(node->error.message, '\n'));
    node_close(node);
}

enum { RACERS = 3, RACE_KEYS = 150 };

struct race {
    const char *url;
    atomic_int claims[RACE_KEYS];
};

static void *run_racer(void *argument)
{
    struct race *const race = argument;
    struct node *const node = node_new();

    *(const char **)node_option(node, "url") = race->url;
    REQUIRE(node_try_open(node, "racer", false) == 0);
    REQUIRE(look(node) == 0);

    /* Whoever first writes the fact submits the keys. */
    if (!facts(node)[0]) {
        set_fact(node, "a", "submitted", "yes")->group = 1;
        for (int key = 0; key < RACE_KEYS; key++)
            submit(node, "a", node_format(node, "%d", key), key)->group = 1;
    }

    do {
        for (size_t i = 0; i < node->claim_count; i++) {
            race->claims[node->claims[i].item.due]++;
            update(node, TICKBOX_UPDATE_FINISH, node->claims[i].item);
        }
        take(node, "a", KEYS, 3);
    } while (exchange(node)[0]);
    node_close(node);
    return NULL;
}

static void nodes_that_start_and_race_together_claim_each_item_once(void)
{
    char url[1024];
    struct race race = {.url = url};
    pthread_t threads[RACERS];

    /* The database's default isolation level must not matter. */
    (void)snprintf(url, sizeof url, "%s&options=-cdefault_transaction_isolation%%3Dserializable",
                   store_location());
    store_wipe();
    for (int i = 0; i < RACERS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, run_racer, &race) == 0);
    for (int i = 0; i < RACERS; i++)
        pthread_join(threads[i], NULL);

    for (int key = 0; key < RACE_KEYS; key++)
        CHECK_INT(race.claims[key], 1);
}

/* The index entries and rows that sessions which have ended have read in the store's tables. */
static long entries_read(void)
{
    REQUIRE(store_accepts(
        "DO $$ BEGIN WHILE EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'tickbox')"
        " LOOP PERFORM pg_sleep(0.01), pg_stat_clear_snapshot(); END LOOP; END $$"));
    return strtol(store_says("SELECT (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)"
                             " + sum(seq_tup_read) FROM pg_stat_user_tables"),
                  NULL, 10);
}

/* Returns how much was read for some runs of one-shots and of a trigger. */
static long read_for_runs(int first, int count)
{
    const long before = entries_read();
    struct node *const node = node_open("one");
    PGconn *const application = PQconnectdb(store_location());

    for (int i = first; i < first + count; i++) {
        if (node->claim_count > 0)
            update(node, TICKBOX_UPDATE_FINISH, node->claims[0].item);
        PQclear(PQexec(application, node_format(node, "SELECT tickbox.submit('a', '%d')", i)));
        take(node, "a", KEYS, 5)->until = TICKBOX_NEVER - 1;
        set_fact(node, "a", "trigger t", node_format(node, "%d", i))->group = 1;
        record(node, "a", "id", TICKBOX_OUTCOME_OK, 1);
        exchange(node);
        CHECK_INT(node->claim_count, 1);
    }
    PQfinish(application);
    node_close(node);
    return entries_read() - before;
}

static void an_exchange_reads_no_more_behind_an_old_snapshot(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "never", TICKBOX_NEVER);
    exchange(node);
    node_close(node);

    PGconn *const report = begin_transaction("SELECT pg_current_xact_id()");
    const long early = read_for_runs(0, 300);
    const long later = read_for_runs(300, 600);

    /* Joining reads what is left of the inbox and the log once. Stepping over dead rows in each
     * exchange would take hundreds of thousands. */
    CHECK(later < 3 * early + 3000);
    end_transaction(report, "COMMIT");
}

TESTS(TEST(nodes_hear_of_each_other_and_of_their_changes),
      TEST(an_exchange_that_changes_nothing_writes_nothing),
      TEST(only_a_group_with_a_fact_that_another_node_wrote_is_refused),
      TEST(a_request_waits_for_a_key_that_another_node_may_start),
      TEST(a_waiting_key_is_cancelled_through_any_node),
      TEST(the_exchange_that_permits_a_cancelled_key_reports_the_cancel),
      TEST(a_node_that_lost_its_lease_is_fenced_off), TEST(a_late_node_keeps_what_nobody_took),
      TEST(a_node_whose_commits_the_database_lost_has_gone),
      TEST(compaction_keeps_the_newest_facts_and_little_else),
      TEST(pruning_takes_the_hashes_of_keys_along), TEST(a_call_that_is_given_up_takes_effect_once),
      TEST(a_call_that_arrives_after_a_later_one_does_nothing),
      TEST(a_lost_connection_is_made_again_with_the_holds_intact),
      TEST(a_silent_host_is_passed_over), TEST(a_newer_or_foreign_or_missing_schema_is_refused),
      TEST(no_error_shows_the_password),
      TEST(nodes_that_start_and_race_together_claim_each_item_once),
      TEST(an_exchange_reads_no_more_behind_an_old_snapshot));
