/* The postgres store with several nodes, and with a server or a neighbour that misbehaves. */
#include "node.h"

#include <errno.h>
#include <libpq-fe.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { WAIT_MILLISECONDS = 60000 };

static void expire(struct node *node, const char *name)
{
    REQUIRE(store_accepts(
        node_format(node, "UPDATE nodes SET expires = now() WHERE name = '%s'", name)));
}

static bool is_woken(struct node *node, int milliseconds)
{
    struct pollfd wake = {node->store->wake_fd(&test_host, node->instance), POLLIN, 0};

    return poll(&wake, 1, milliseconds) == 1;
}

static tickbox_offer *offer_exclusive(struct node *node, const char *job, bool keys_exclusive)
{
    tickbox_offer *const added = offer(node, job);

    added->exclusive = true;
    added->keys_exclusive = keys_exclusive;
    return added;
}

/* Opens a transaction behind the store's back, which lasts until PQfinish(). */
static PGconn *hold_lock(const char *sql)
{
    PGconn *const other = PQconnectdb(store_location());

    PQclear(PQexec(other, "BEGIN; SET search_path = tickbox"));
    PQclear(PQexec(other, sql));
    REQUIRE(PQtransactionStatus(other) == PQTRANS_INTRANS);
    return other;
}

static void a_node_claims_only_its_jobs_and_triggers_as_it_offered_them(void)
{
    struct node *const old = node_open_empty();
    struct node *const new = node_open("two");

    trigger(old, offer(old, "a"), "t", 1);
    exchange(old, 0);
    trigger(new, offer(new, "a"), "t", 2)->definition = 2;
    trigger(new, offer(new, "b"), "t", 3);
    submit(new, "a", "k", "s", 4);
    CHECK_TEXT(exchange(new, 0), "a/t=new@0+72");
    change(new, TICKBOX_CHANGE_RELEASE, ITEM(TRIGGER, "a", "t", .state = "revised", .due = 2));
    exchange(new, 0);

    CHECK_TEXT(exchange(old, 9), "a/k=s@4");
    CHECK_TEXT(exchange(new, 9), "a/t=revised@2 b/t=new@3");
    CHECK_TEXT(live_nodes(old), "one*:1 two:2");
    node_close(new);
    CHECK_TEXT(live_nodes(old), "one*:1");
    node_close(old);
}

static void an_exclusive_job_is_on_one_node_at_a_time(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("one"); /* a name is only a label */

    for (int i = 0; i < 2; i++) {
        struct node *const node = i ? two : one;

        trigger(node, offer_exclusive(node, "whole", true), "t", 5);
        trigger(node, offer_exclusive(node, "keyed", false), "t", 1);
    }
    submit(one, "whole", "first", "s", 2);
    CHECK_TEXT(exchange(one, 2), "keyed/t=new@1 whole/first=s@2");

    submit(two, "whole", "second", "s", 3);
    submit(two, "keyed", "k", "s", 4);
    change(two, TICKBOX_CHANGE_SUBMIT, ITEM(RUN, "keyed", "r", .state = "s", .due = 4));
    CHECK_TEXT(exchange(two, 9), "keyed/k=s@4");

    finish(one, "whole", "first");
    change(one, TICKBOX_CHANGE_FINISH, ITEM(TRIGGER, "keyed", "t", .state = NULL));
    one->rooms[0] = 0;
    exchange(one, 9);
    CHECK_TEXT(exchange(two, 9), "whole/second=s@3 keyed/r=s@4 whole/t=new@5");
    node_close(one);
    node_close(two);
}

static void an_exclusive_job_stays_on_its_node_when_another_replaces_its_trigger(void)
{
    struct node *const old = node_open_empty();
    struct node *const new = node_open("two");

    trigger(old, offer_exclusive(old, "a", true), "before", 1);
    CHECK_TEXT(exchange(old, 1), "a/before=new@1");
    trigger(new, offer_exclusive(new, "a", true), "after", 2);
    CHECK_TEXT(exchange(new, 9), "");

    change(old, TICKBOX_CHANGE_HOLD, ITEM(TRIGGER, "a", "before", .state = "s", .due = 1));
    CHECK_TEXT(exchange(old, 9), "a/before:outdated");
    change(old, TICKBOX_CHANGE_RELEASE,
           ITEM(TRIGGER, "a", "before", .state = "s", .due = 3, .flags = TICKBOX_ITEM_REMOVED));
    CHECK_TEXT(exchange(old, 9), "");
    CHECK_TEXT(exchange(new, 9), "a/after=new@2");
    node_close(old);
    node_close(new);
}

static void a_trigger_that_another_node_changes_goes_there_with_its_last_state(void)
{
    struct node *const old = node_open_empty();
    struct node *const new = node_open("two");

    trigger(old, offer(old, "a"), "t", 1);
    exchange(old, 1);
    trigger(new, offer(new, "a"), "t", 7)->definition = 2;
    CHECK_TEXT(exchange(new, 5), "");

    change(old, TICKBOX_CHANGE_HOLD, ITEM(TRIGGER, "a", "t", .state = "s", .due = 1));
    CHECK_TEXT(exchange(old, 6), "a/t:outdated");
    change(old, TICKBOX_CHANGE_RELEASE, ITEM(TRIGGER, "a", "t", .state = "last", .due = 50));
    CHECK_TEXT(exchange(old, 9), "");
    CHECK_TEXT(exchange(new, 9), "a/t=last@5+72");
    node_close(old);
    node_close(new);
}

static void a_node_that_lost_its_lease_is_fenced_off(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");

    offer_exclusive(one, "a", true)->presume = true;
    submit(one, "a", "k", "s", 1);
    exchange(one, 1);

    /* No node's clock ends a lease. */
    offer_exclusive(two, "a", true);
    CHECK_TEXT(exchange(two, TICKBOX_NEVER - 1), "");
    expire(one, "one");
    CHECK_TEXT(exchange(two, 1), "a/k=s@1+1");

    finish(one, "a", "k");
    record(one, "a", "late", TICKBOX_OUTCOME_OK, 1);
    CHECK_INT(attempt(one, 1), -ESTALE);
    CHECK_TEXT(history(two, NULL, 9), "");

    /* Under its new lease it holds nothing, and its offer stands. */
    CHECK_TEXT(exchange(one, 1), "");
    CHECK_TEXT(live_nodes(one), "one*:0 two:1");
    node_close(two);
    CHECK_TEXT(exchange(one, 1), "a/k=s@1+1");
    node_close(one);
}

static void a_late_node_keeps_what_nobody_took(void)
{
    struct node *const node = node_open_empty();

    offer(node, "a");
    submit(node, "a", "k", "s", 1);
    exchange(node, 1);
    expire(node, "one");
    CHECK_TEXT(exchange(node, 1), "");
    CHECK_TEXT(live_nodes(node), "one*:1");
    CHECK_INT(node->exchange.lease, TICKBOX_HOUR);
    CHECK_INT(node->exchange.revisit, TICKBOX_HOUR / 3);
    node_close(node);
}

static void a_node_comes_back_when_the_lease_of_another_ends(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");

    exchange(two, 0);
    REQUIRE(store_accepts("UPDATE nodes SET expires = now() + interval '5 minutes'"));
    exchange(one, 0);
    CHECK(one->exchange.revisit > 0 && one->exchange.revisit <= 5 * TICKBOX_MINUTE);
    node_close(one);
    node_close(two);
}

static void an_unheard_commit_is_not_repeated_under_a_new_lease(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");

    submit(one, "a", "k", "s", 1);
    exchange(one, 0);

    const tickbox_change *const cancelled = cancel(one, "a", "k");

    record(one, "a", "once", TICKBOX_OUTCOME_OK, 1);
    CHECK_INT(attempt(one, 1), 0);
    expire(one, "one");
    exchange(two, 1);

    CHECK_INT(attempt(one, 1), -ESTALE);
    exchange(one, 1);
    CHECK(cancelled->removed);
    CHECK_TEXT(history(one, NULL, 9), "once");
    node_close(one);
    node_close(two);
}

static void a_local_item_waits_for_its_node_while_that_lives(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");

    offer(one, "a");
    submit(one, "a", "first", "s", 1)->item.flags = TICKBOX_ITEM_LOCAL;
    submit(one, "a", "second", "s", 2)->item.flags = TICKBOX_ITEM_LOCAL;
    exchange(one, 0);
    offer(two, "a");
    CHECK_TEXT(exchange(two, 9), "");
    CHECK_TEXT(exchange(one, 1), "a/first=s@1+16");

    node_close(one);
    CHECK_TEXT(exchange(two, 9), "a/first=s@1+16 a/second=s@2+16");
    node_close(two);
}

static void the_clock_of_one_node_moves_nothing_in_a_cluster(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");

    submit(two, "a", "k", "s", 100)->item.flags = TICKBOX_ITEM_RELATIVE;
    exchange(two, 0);
    one->exchange.clock_step = 50;
    exchange(one, 0);
    CHECK_TEXT(summary(one, "a"), "a,next=100,one_shots=1");
    node_close(one);
    node_close(two);
}

static void a_change_wakes_the_other_nodes_and_idleness_does_not(void)
{
    struct node *const one = node_open_empty();
    struct node *const two = node_open("two");

    exchange(one, 0);
    exchange(two, 0);
    CHECK(is_woken(one, WAIT_MILLISECONDS));
    exchange(one, 0);
    exchange(two, 0);
    exchange(two, 0);
    CHECK(!is_woken(one, 0) && !is_woken(two, 0));

    set_paused(two, "a", true);
    exchange(two, 0);
    CHECK(is_woken(one, WAIT_MILLISECONDS));
    history(one, NULL, 1); /* reads the notification along with its answer */
    CHECK(is_woken(one, 0));
    exchange(one, 0);
    CHECK_TEXT(tb_text_string(&one->paused), "a .");
    CHECK(!is_woken(one, 0) && !is_woken(two, 0));
    node_close(one);
    node_close(two);
}

static void a_locked_row_holds_up_nothing_else(void)
{
    struct node *const node = node_open_empty();

    trigger(node, offer(node, "a"), "locked", 1);
    trigger(node, offer(node, "b"), "free", 2);
    submit(node, "b", "locked", "s", 3);
    submit(node, "b", "free", "s", 4);
    exchange(node, 0);

    PGconn *const other = hold_lock("SELECT FROM items WHERE name = 'locked' FOR UPDATE");

    CHECK_TEXT(exchange(node, 9), "b/free=new@2 b/free=s@4");
    CHECK(node->exchange.revisit < TICKBOX_SECOND);
    PQclear(PQexec(other, "ROLLBACK"));
    PQfinish(other);
    CHECK_TEXT(exchange(node, 9), "a/locked=new@1 b/locked=s@3");
    node_close(node);
}

static void a_statement_that_gets_no_answer_fails_in_time_and_heals(void)
{
    store_wipe();

    struct node *const node = node_new();

    *(tickbox_duration *)node_option(node, "lease") = TICKBOX_SECOND;
    REQUIRE(node_try_open(node, "one", false) == 0);

    PGconn *const other = hold_lock("LOCK TABLE history");

    offer(node, "a");
    submit(node, "a", "k", "s", 1);
    record(node, "a", "once", TICKBOX_OUTCOME_OK, 1);
    CHECK_INT(attempt(node, 1), -ETIMEDOUT);
    CHECK_CONTAINS(node->error.message, "does not answer");

    /* The call that was given up now goes through, and races with its repetition. */
    PQfinish(other);
    CHECK_TEXT(exchange(node, 1), "a/k=s@1");
    CHECK_TEXT(history(node, NULL, 9), "once");
    node_close(node);
}

static void a_lost_connection_is_made_again_with_offers_and_holds_intact(void)
{
    struct node *const node = node_open_empty();

    trigger(node, offer(node, "a"), "t", 5);
    submit(node, "a", "k", "s", 1);
    exchange(node, 1);
    REQUIRE(store_accepts("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
                          " WHERE application_name = 'tickbox'"));
    CHECK(is_woken(node, WAIT_MILLISECONDS));

    finish(node, "a", "k");
    CHECK_TEXT(exchange(node, 5), "a/t=new@5");
    CHECK_TEXT(summary(node, "a"), "a,next=5");
    node_close(node);
}

static void a_newer_or_foreign_or_missing_schema_is_refused(void)
{
    static const char *const cases[][2] = {
        {"UPDATE progress SET version = 99", "schema version 99, from a newer tickbox"},
        {"DROP TABLE progress", "belongs to another program"},
        {"DROP SCHEMA tickbox CASCADE", "is gone"},
    };
    struct node *const node = node_open_empty();

    exchange(node, 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        REQUIRE(store_accepts(cases[i][0]));
        CHECK(attempt(node, 0) < 0 && attempt(node, 0) < 0);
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
        CHECK_INT(node->plugin->init(&test_host, node->instance, "store", &node->error), -EINVAL);
        CHECK(!strstr(node->error.message, "hunter2"));
    }

    *url = node_format(node, "postgresql://me:hunter2@/db?host=%s", scratch_path("nobody"));
    CHECK(node_try_open(node, "one", false) < 0);
    CHECK_CONTAINS(node->error.message, "No such file or directory");
    CHECK(!strstr(node->error.message, "hunter2") && !strchr(node->error.message, '\n'));
    node_close(node);
}

enum { RACERS = 3, RACE_JOBS = 4, RACE_KEYS = 150 };

struct race {
    atomic_int holders[RACE_JOBS]; /* the racer that has items of the job, from 1 */
    atomic_int runs[RACERS * RACE_KEYS];
    atomic_int finished;
    atomic_int racers;
};

/* Finishes the claims, which read JOB/KEY=..., and checks that no other racer has their jobs. */
static void run_claims(struct race *race, struct node *node, int racer, const char *claims)
{
    for (const char *claim = claims; claim && *claim; claim = strchr(claim + 1, ' ')) {
        char *rest;
        const long job = strtol(claim, &rest, 10);
        const long key = strtol(rest + 1, NULL, 10);
        const int holder = atomic_exchange(&race->holders[job], racer);

        CHECK(holder == 0 || holder == racer);
        race->runs[key]++;
        race->finished++;
        finish(node, node_format(node, "%ld", job), node_format(node, "%ld", key));
        set_datum(node, "shared", node_format(node, "%ld", key % 7), key % 2 ? "odd" : NULL);
    }

    CHECK(strcmp(history(node, NULL, 1), "failed") != 0); /* gives the others time to overlap */
    for (int job = 0; job < RACE_JOBS; job++)
        atomic_compare_exchange_strong(&race->holders[job], &(int){racer}, 0);
}

static void *run_racer(void *argument)
{
    struct race *const race = argument;
    const int racer = ++race->racers;
    struct node *const node = node_open("racer");

    node->rooms[0] = 6;
    for (int job = 0; job < RACE_JOBS; job++)
        offer_exclusive(node, node_format(node, "%d", job), true);

    for (int submitted = 0; race->finished < RACERS * RACE_KEYS || node->claim_count > 0;) {
        for (int i = 0; i < 5 && submitted < RACE_KEYS; i++, submitted++)
            submit(node, node_format(node, "%d", (submitted + racer) % RACE_JOBS),
                   node_format(node, "%d", (racer - 1) * RACE_KEYS + submitted), "s", 1);
        run_claims(race, node, racer, exchange(node, 1));
    }
    node_close(node);
    return NULL;
}

static void nodes_that_start_and_race_together_claim_each_item_once_and_never_overlap(void)
{
    static struct race race;
    pthread_t threads[RACERS];

    store_wipe();
    for (int i = 0; i < RACERS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, run_racer, &race) == 0);
    for (int i = 0; i < RACERS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    for (int key = 0; key < RACERS * RACE_KEYS; key++)
        CHECK_INT(race.runs[key], 1);
}

TESTS(TEST(a_node_claims_only_its_jobs_and_triggers_as_it_offered_them),
      TEST(an_exclusive_job_is_on_one_node_at_a_time),
      TEST(an_exclusive_job_stays_on_its_node_when_another_replaces_its_trigger),
      TEST(a_trigger_that_another_node_changes_goes_there_with_its_last_state),
      TEST(a_node_that_lost_its_lease_is_fenced_off), TEST(a_late_node_keeps_what_nobody_took),
      TEST(a_node_comes_back_when_the_lease_of_another_ends),
      TEST(an_unheard_commit_is_not_repeated_under_a_new_lease),
      TEST(a_local_item_waits_for_its_node_while_that_lives),
      TEST(the_clock_of_one_node_moves_nothing_in_a_cluster),
      TEST(a_change_wakes_the_other_nodes_and_idleness_does_not),
      TEST(a_locked_row_holds_up_nothing_else),
      TEST(a_statement_that_gets_no_answer_fails_in_time_and_heals),
      TEST(a_lost_connection_is_made_again_with_offers_and_holds_intact),
      TEST(a_newer_or_foreign_or_missing_schema_is_refused), TEST(no_error_shows_the_password),
      TEST(nodes_that_start_and_race_together_claim_each_item_once_and_never_overlap));
