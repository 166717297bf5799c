/* The contract of plugin.h, for every store: data, history, summaries and repeated exchanges. */
#include "node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ODD_BYTES "\xff\xc3'\"\\\n\t;--%s"

static void data_applies_in_order_and_comes_with_a_claim(void)
{
    struct node *node = node_open_empty();

    set_datum(node, "a", "gone", "1");
    set_datum(node, "a", "count", "1");
    set_datum(node, "idle", "count", "1");
    exchange(node, 0);
    set_datum(node, "a", "count", NULL);
    set_datum(node, "a", "count", "2");
    set_datum(node, "a", "gone", "2");
    set_datum(node, "a", "gone", NULL);
    exchange(node, 0);

    node = node_restart(node);
    offer(node, "idle");
    trigger(node, offer(node, "a"), "t", 1);
    submit(node, "a", "k", "s", 1);
    exchange(node, 1);
    CHECK_TEXT(tb_text_string(&node->data), "a.count=2");
    node_close(node);
}

static void strings_may_be_empty_or_long_or_any_bytes(void)
{
    struct node *const node = node_open_empty();
    char *const noise = calloc(1, 200001);
    uint64_t seed = 1;

    REQUIRE(noise);
    for (size_t i = 0; i < 200000; i++)
        noise[i] = (char)(1 + random_below(&seed, 255));

    const char *const key = node_format(node, "%.1024s", noise);

    offer(node, ODD_BYTES);
    submit(node, ODD_BYTES, key, noise, 1);
    submit(node, ODD_BYTES, "", "", 2);
    set_datum(node, ODD_BYTES, noise, "");
    CHECK_TEXT(exchange(node, 2),
               node_format(node, "%s/%s=%s@1 %s/=@2", ODD_BYTES, key, noise, ODD_BYTES));
    CHECK_TEXT(tb_text_string(&node->data), node_format(node, "%s.%s=", ODD_BYTES, noise));
    free(noise);
    node_close(node);
}

static void describe_record(const tickbox_record *shown, void *text)
{
    const char *const texts[] = {shown->id,      shown->job,      shown->key,
                                 shown->trigger, shown->executor, shown->thread,
                                 shown->node,    shown->cause,    shown->output};

    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        tb_text_format(text, "%s|", texts[i] ? texts[i] : "none");
    tb_text_format(text, "%jd|%jd|%jd|%ju|%d|%u|%d;", (intmax_t)shown->planned,
                   (intmax_t)shown->started, (intmax_t)shown->ended, (uintmax_t)shown->count,
                   (int)shown->outcome, shown->attempt, shown->exit_status);
}

static void a_record_comes_back_whole(void)
{
    static const tickbox_record records[] = {
        {"id", "a", ODD_BYTES, "trigger", "executor", "thread", "node", "", "output", -1,
         TICKBOX_NEVER, 3, UINT64_MAX, TICKBOX_OUTCOME_LOST, 4000000000, -1, 0},
        {.job = "a", .exit_status = 255},
    };
    struct node *const node = node_open_empty();
    struct tb_text expected = {0};

    for (size_t i = 0; i < 2; i++) {
        *record(node, "a", "", TICKBOX_OUTCOME_OK, 0) = records[i];
        describe_record(&records[i], &expected);
    }
    exchange(node, 0);
    CHECK_INT(node->store->history(&test_host, node->instance, "a", 9, describe_record,
                                   &node->shown, &node->error),
              0);
    CHECK_TEXT(tb_text_string(&node->shown), tb_text_string(&expected));
    tb_text_free(&expected);
    node_close(node);
}

static void history_shows_the_newest_records_oldest_first(void)
{
    struct node *const node = node_open_empty();

    CHECK_TEXT(history(node, NULL, 9), "");
    record(node, "a", "1", TICKBOX_OUTCOME_OK, 1);
    record(node, "b", "2", TICKBOX_OUTCOME_OK, 2);
    record(node, "a", "3", TICKBOX_OUTCOME_FAILED, 3);
    exchange(node, 3);
    record(node, "a", "4", TICKBOX_OUTCOME_OK, 4);
    record(node, "a", "5", TICKBOX_OUTCOME_MISSED, 5);
    exchange(node, 5);

    CHECK_TEXT(history(node, NULL, SIZE_MAX), "1 2 3 4 5");
    CHECK_TEXT(history(node, NULL, 4), "2 3 4 5");
    CHECK_TEXT(history(node, "a", SIZE_MAX), "1 3 4 5");
    CHECK_TEXT(history(node, "a", 3), "3 4 5");
    CHECK_TEXT(history(node, "a", 0), "");
    CHECK_TEXT(history(node, "unknown", 9), "");
    node_close(node);
}

static void old_history_goes_a_little_at_a_time_and_the_last_success_stays(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "k", "s", TICKBOX_NEVER);
    record(node, "b", "wrong-clock", TICKBOX_OUTCOME_FAILED, 1000 * TICKBOX_HOUR);
    record(node, "a", "good", TICKBOX_OUTCOME_OK, 7);
    for (int i = 0; i < 2500; i++)
        record(node, "b", "old", TICKBOX_OUTCOME_FAILED, 8);
    record(node, "c", "young", TICKBOX_OUTCOME_FAILED, TICKBOX_HOUR);
    exchange(node, TICKBOX_HOUR);
    CHECK_TEXT(history(node, "a", 1), "good");

    exchange(node, 2 * TICKBOX_HOUR);
    CHECK_TEXT(history(node, "b", 1), "old");
    exchange(node, 2 * TICKBOX_HOUR);
    exchange(node, 2 * TICKBOX_HOUR);
    CHECK_TEXT(history(node, "a", 9), "");
    CHECK_TEXT(history(node, "c", 9), "young");
    CHECK_TEXT(history(node, "b", 9), "");
    CHECK_TEXT(summary(node, NULL), "a,success=7,one_shots=1 c,last=young");
    node_close(node);
}

static void a_summary_counts_what_runs_and_what_waits(void)
{
    struct node *const node = node_open_empty();

    trigger(node, offer(node, "a"), "t", 70);
    submit(node, "a", "running", "s", 1);
    submit(node, "a", "pending", "s", 80);
    change(node, TICKBOX_CHANGE_SUBMIT,
           ITEM(RUN, "a", "r", .state = "s", .due = 90, .flags = TICKBOX_ITEM_RETRYING));
    exchange(node, 1);
    change(node, TICKBOX_CHANGE_HOLD,
           ITEM(KEY, "a", "running", .state = "s", .due = 1, .flags = TICKBOX_ITEM_RUNNING));
    record(node, "a", "good", TICKBOX_OUTCOME_OK, 2);
    record(node, "a", "bad", TICKBOX_OUTCOME_FAILED, 3);
    exchange(node, 3);
    CHECK_TEXT(summary(node, "a"),
               "a,node=one,last=bad,success=2,next=70,running=1,retrying=1,one_shots=1");

    submit(node, "a", "running", "s", 60);
    exchange(node, 3);
    CHECK_TEXT(summary(node, NULL),
               "a,node=one,last=bad,success=2,next=60,running=1,retrying=1,one_shots=2");
    CHECK_TEXT(summary(node, "unknown"), "");
    node_close(node);
}

static void an_exchange_that_is_repeated_applies_once_and_claims_afresh(void)
{
    struct node *const node = node_open_empty();

    offer(node, "a")->presume = true;
    submit(node, "a", "held", "s", 1);
    submit(node, "a", "doomed", "s", 99);
    exchange(node, 1);

    const tickbox_change *const doomed = cancel(node, "a", "doomed");

    submit(node, "a", "new", "s", 2);
    submit(node, "a", "lost", "s", 3)->item.flags = TICKBOX_ITEM_PRESUMED;
    record(node, "a", "once", TICKBOX_OUTCOME_OK, 1);
    CHECK_INT(attempt(node, 9), 0);
    CHECK_INT(attempt(node, 9), 0);
    CHECK_TEXT(exchange(node, 9), "a/new=s@2 a/lost=s@3+1");
    CHECK(doomed->removed);
    CHECK_TEXT(history(node, NULL, 9), "once");
    CHECK_TEXT(summary(node, "a"), "a,last=once,success=1,next=1,one_shots=3");
    node_close(node);
}

static void an_exchange_fails_if_the_host_cannot_take_a_claim(void)
{
    struct node *const node = node_open_empty();
    tickbox_offer *const job = offer(node, "a");

    job->presume = true;
    trigger(node, job, "t", 1);
    record(node, "a", "once", TICKBOX_OUTCOME_OK, 1);
    node->refuse_claims = true;
    CHECK(attempt(node, 1) < 0);

    node->refuse_claims = false;
    CHECK_TEXT(exchange(node, 1), "a/t=new@1");
    CHECK_TEXT(tb_text_string(&node->paused), ".");
    CHECK_TEXT(history(node, NULL, 9), "once");
    node_close(node);
}

static void a_reader_sees_a_live_store_and_disturbs_nothing(void)
{
    store_wipe();

    struct node *reader = node_new();

    CHECK(node_try_open(reader, "reader", true) < 0);
    CHECK_CONTAINS(reader->error.message, "yet");
    node_close(reader);

    struct node *const node = node_open("one");

    trigger(node, offer(node, "a"), "t", 1);
    record(node, "a", "1", TICKBOX_OUTCOME_OK, 1);
    set_paused(node, "b", true);
    exchange(node, 1);

    reader = node_new();
    CHECK_INT(node_try_open(reader, "reader", true), 0);
    CHECK_TEXT(history(reader, NULL, 9), "1");
    CHECK_TEXT(summary(reader, NULL), "a,last=1,success=1,next=1");
    CHECK_TEXT(paused_names(reader), "b");
    node_close(reader);
    CHECK_TEXT(exchange(node, 2), "");
    node_close(node);
}

static void a_row_that_could_not_be_read_cannot_get_in(void)
{
    struct node *const node = node_open_empty();

    offer(node, "a");
    submit(node, "a", "k", "s", 2);
    exchange(node, 0);
    CHECK(store_accepts("UPDATE items SET due = 1"));
    CHECK(!store_accepts("UPDATE items SET due = 'soon'"));
    CHECK(!store_accepts("UPDATE items SET kind = 7"));
    CHECK(!store_accepts("UPDATE items SET state = NULL"));

    /* What a state means is the host's to judge: it sets the item aside, and the rest go on. */
    CHECK(store_accepts("UPDATE items SET state = 'garbage'"));
    submit(node, "a", "other", "s", 2);
    CHECK_TEXT(exchange(node, 2), "a/k=garbage@1 a/other=s@2");
    node_close(node);
}

static void load_fixture(void)
{
    char name[64];
    char *sql = NULL;
    size_t size = 0;

    (void)snprintf(name, sizeof name, "tests/unit/stores/%s-v1.sql", store_name);

    FILE *const file = fopen(source_path(name), "re");

    REQUIRE(file && getdelim(&sql, &size, '\0', file) > 0 && fclose(file) == 0);
    store_wipe();
    REQUIRE(store_accepts(sql));
    free(sql);
}

static void a_version_1_database_opens_with_its_content_whole(void)
{
    load_fixture();

    struct node *const node = node_open("one");

    CHECK_TEXT(history(node, "a", 9), "1 2");
    CHECK_TEXT(paused_names(node), "b");
    trigger(node, offer(node, "a"), "t", 99);
    offer(node, "b");
    record(node, "a", "3", TICKBOX_OUTCOME_FAILED, 3);
    CHECK_TEXT(exchange(node, 99), "a/running=begun@1+2 a/pending=café@20 a/t=new@30");
    CHECK_TEXT(tb_text_string(&node->data), "a.count=7");

    finish(node, "a", "running");
    CHECK_TEXT(exchange(node, 99), "a/running=successor@40");
    CHECK_TEXT(history(node, "a", 9), "1 2 3");
    CHECK_TEXT(summary(node, NULL), "a,last=3,success=1,next=20,one_shots=2 b,next=5,one_shots=1");
    node_close(node);
}

TESTS(TEST(data_applies_in_order_and_comes_with_a_claim),
      TEST(strings_may_be_empty_or_long_or_any_bytes), TEST(a_record_comes_back_whole),
      TEST(history_shows_the_newest_records_oldest_first),
      TEST(old_history_goes_a_little_at_a_time_and_the_last_success_stays),
      TEST(a_summary_counts_what_runs_and_what_waits),
      TEST(an_exchange_that_is_repeated_applies_once_and_claims_afresh),
      TEST(an_exchange_fails_if_the_host_cannot_take_a_claim),
      TEST(a_reader_sees_a_live_store_and_disturbs_nothing),
      TEST(a_row_that_could_not_be_read_cannot_get_in),
      TEST(a_version_1_database_opens_with_its_content_whole));
