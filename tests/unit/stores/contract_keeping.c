/* What every store does with facts, groups, repeated exchanges and history. */
#include "node.h"

#include <stdlib.h>
#include <string.h>

#define KEYS TICKBOX_LANE_KEYS
#define OK   TICKBOX_OUTCOME_OK

static void facts_are_written_replaced_and_deleted(void)
{
    struct node *node = node_open_empty();

    set_fact(node, "", "paused", "");
    set_fact(node, "a", "data n", "1");
    set_fact(node, "a\xff", "'\"\\", "\xfe\n");
    set_fact(node, "b", "never there", NULL);
    *set_fact(node, "", "", "") = (tickbox_fact){"b", "trigger t", "t", "scheduled", 5, 0};
    exchange(node);
    CHECK_TEXT(facts(node), "/paused=, a/data n=1, a\xff/'\"\\=\xfe\n, b/trigger t=t");

    set_fact(node, "", "paused", NULL);
    set_fact(node, "a", "data n", "2");
    exchange(node);
    CHECK_TEXT(facts(node), "a/data n=2, a\xff/'\"\\=\xfe\n, b/trigger t=t");
    node = node_restart(node);
    CHECK_TEXT(facts(node), "a/data n=2, a\xff/'\"\\=\xfe\n, b/trigger t=t");
    node_close(node);
}

static void an_exchange_reports_only_what_has_changed(void)
{
    struct node *const node = node_open_empty();

    for (int i = 0; i < 100; i++) {
        set_fact(node, node_format(node, "%d", i), "f", "v");
        submit(node, node_format(node, "%d", i), "k", 1);
    }
    exchange(node);
    exchange(node);
    CHECK_INT(node->news_count, 0);
    CHECK(node->exchange.revisit > TICKBOX_MINUTE);

    set_fact(node, "7", "g", "w");
    take(node, "8", KEYS, 1);
    exchange(node);
    CHECK_INT(node->news_count, 2);

    CHECK_INT(look(node), 0);
    CHECK(node->was_reset);
    CHECK_INT(node->news_count, 200);
    node_close(node);
}

/* Opens a node that has had no news. */
static struct node *open_without_looking(bool read_only)
{
    struct node *const node = node_new();

    REQUIRE(node_try_open(node, "two", read_only) == 0);
    return node;
}

static void a_reader_sees_everything_beside_a_writer(void)
{
    struct node *const node = node_open_empty();

    hold_key(node, "a", "held", TICKBOX_HOLD_RUNNING);
    submit(node, "a", "k", 5);
    set_fact(node, "a", "f", "v");
    record(node, "a", "1", OK, 1);
    exchange(node);

    struct node *const reader = open_without_looking(true);

    CHECK_INT(look(reader), 0);
    CHECK_TEXT(facts(reader), "a/f=v");
    CHECK_TEXT(lanes(reader), "a/keys:1@5");
    CHECK_TEXT(ITEMS(reader, .job = "a"), "a/held@1 running");
    CHECK_TEXT(RECORDS(reader, .job = "a"), "1");

    set_fact(node, "a", "f", NULL);
    exchange(node);
    CHECK_INT(look(reader), 0);
    CHECK_TEXT(facts(reader), "");
    node_close(reader);
    exchange(node);
    node_close(node);
}

static void add_group(struct node *node, size_t group, const char *job)
{
    set_fact(node, job, "f", "new")->group = group;
    set_fact(node, job, "g", "new")->group = group;
    submit(node, job, "added", 9)->group = group;
    take(node, job, KEYS, 1)->group = group;
}

static struct node *open_with_unheard_fact(void)
{
    struct node *const node = node_open_empty();

    set_fact(node, "a", "f", "old");
    submit(node, "a", "k", 1);
    exchange(node);
    node_close(node);
    return open_without_looking(false);
}

static void a_group_is_refused_whole_if_the_node_has_not_heard_of_a_write(void)
{
    struct node *const node = open_with_unheard_fact();

    add_group(node, 3, "a");
    set_fact(node, "b", "f", "outside");
    CHECK_TEXT(exchange(node), "");
    CHECK_TEXT(node->refused.bytes, "3");
    CHECK_TEXT(facts(node), "a/f=old, b/f=outside");
    CHECK_TEXT(lanes(node), "a/keys:1@1");

    for (int round = 0; round < 2; round++) {
        add_group(node, 3, "a");
        CHECK_TEXT(exchange(node), round == 0 ? "a/k@1" : "a/added@9");
        CHECK_TEXT(node->refused.bytes, "");
        CHECK_TEXT(facts(node), "a/f=new, a/g=new, b/f=outside");
    }
    node_close(node);
}

static void a_repeat_applies_nothing_and_reports_the_same(void)
{
    struct node *const node = node_open_empty();
    const tickbox_item done = hold_key(node, "a", "done", TICKBOX_HOLD_PERMITTED);

    hold_key(node, "a", "held", TICKBOX_HOLD_WAITING);
    submit(node, "a", "first", 2)->item.relative = true;
    submit(node, "a", "second", 3);
    submit(node, "a", "third", 50)->item.relative = true;
    submit(node, "a", "gone", 9);
    exchange(node);

    node->exchange.clock_step = 10;
    update(node, TICKBOX_UPDATE_FINISH, done);
    submit_to(node, "a", "runs", 4);
    cancel(node, "a", "absent");
    cancel(node, "a", "gone");
    cancel(node, "a", "held");
    set_fact(node, "a", "f", "v");
    record(node, "a", "1", OK, 1);
    take(node, "a", KEYS, 2);
    CHECK_INT(attempt(node), 0);
    CHECK_INT(attempt(node), 0);
    CHECK_TEXT(node->answers.bytes, "done, nothing, done, done");
    CHECK_TEXT(node->claimed.bytes, "a/second@3, a/first@12");

    node->exchange.requests++;
    node->exchange.request_count--;
    node->exchange.fact_count--;
    CHECK_TEXT(exchange(node), "a/second@3, a/first@12");
    CHECK_TEXT(facts(node), "a/f=v");
    CHECK_TEXT(node->answers.bytes, "nothing, done, done");
    CHECK_TEXT(lanes(node), "a/keys:1@60, a/runs:1@4");
    CHECK_TEXT(RECORDS(node, .job = "a"), "1");
    node_close(node);
}

static void a_repeat_refuses_and_adopts_the_same(void)
{
    struct node *node = node_open_empty();

    hold_key(node, "b", "orphan", TICKBOX_HOLD_RUNNING);
    set_fact(node, "a", "f", "old");
    exchange(node);
    node_close(node);

    node = open_without_looking(false);
    add_group(node, 1, "a");
    node->exchange.adopt = true;
    CHECK_INT(attempt(node), 0);
    CHECK_TEXT(exchange(node), "b/orphan@1 running adopted");
    CHECK_TEXT(node->refused.bytes, "1");
    CHECK_TEXT(facts(node), "a/f=old");
    node_close(node);
}

static void a_callback_that_fails_fails_the_call_and_loses_no_news(void)
{
    static const char *const callbacks[] = {"fact", "lane", "claimed", "superseded"};
    struct node *const node = node_open_empty();

    for (size_t i = 0; i < sizeof callbacks / sizeof *callbacks; i++) {
        const char *const job = callbacks[i];

        hold_key(node, job, "held", TICKBOX_HOLD_WAITING);
        cancel(node, job, "held");
        set_fact(node, "", "f", job);
        submit_to(node, job, "runs", 1);
        submit_to(node, job, "runs", 2);
        take(node, job, "runs", 1);
        node->failing = job;
        CHECK(attempt(node) < 0);

        node->failing = NULL;
        CHECK_TEXT(exchange(node), node_format(node, "%s/-@1", job));
        CHECK_TEXT(node->answers.bytes, "done, done, done");
        CHECK_CONTAINS(node->superseded.bytes, node_format(node, "%s/held", job));
        CHECK_TEXT(facts(node), node_format(node, "/f=%s", job));
        CHECK_CONTAINS(lanes(node), node_format(node, "%s/runs:1@2", job));
    }

    node->failing = "reset";
    CHECK(look(node) < 0);
    node_close(node);
}

static void a_record_comes_back_as_it_was_given(void)
{
    const tickbox_record given[] = {
        {"id", "a", "k\xff", "t", "e", "th", "n", "c'\"\\", "o\n\xfe", 1, 2, 3, UINT32_MAX + 5ULL,
         TICKBOX_OUTCOME_CANCELLED, 4, 255, 0, UINT64_C(1) << 40, TICKBOX_DID_NOTHING},
        {NULL, "a", NULL, NULL, NULL, NULL, NULL, NULL, NULL, TICKBOX_NEVER, TICKBOX_NEVER, 3, 1,
         TICKBOX_OUTCOME_MISSED, 0, -1, 0, 0, TICKBOX_DID_NOTHING},
        {"", "a", "", "t", "e", "", "n", "", "", -5, 3, 3, 0, OK, 1, 0, 0, 0, TICKBOX_DID_NOTHING},
        {"-", "a", "=", "\\000", "\\", "\\000\\000", "\\\\000", "=-", "000", INT64_MIN, 0, 3, 1, OK,
         1, 0, 0, 0, TICKBOX_DID_NOTHING},
    };
    const size_t count = sizeof given / sizeof given[0];
    struct node *node = node_open_empty();

    for (size_t i = 0; i < count; i++)
        *record(node, "a", NULL, OK, 0) = given[i];
    exchange(node);
    node = node_restart(node);

    for (size_t i = 0; i < count; i++) {
        const tickbox_record *const read = &node->last_record;

        RECORDS(node, .limit = count - i);
        CHECK_TEXT(read->id, given[i].id);
        CHECK_TEXT(read->job, given[i].job);
        CHECK_TEXT(read->key, given[i].key);
        CHECK_TEXT(read->trigger, given[i].trigger);
        CHECK_TEXT(read->executor, given[i].executor);
        CHECK_TEXT(read->thread, given[i].thread);
        CHECK_TEXT(read->node, given[i].node);
        CHECK_TEXT(read->cause, given[i].cause);
        CHECK_TEXT(read->output, given[i].output);
        CHECK_INT(read->planned, given[i].planned);
        CHECK_INT(read->started, given[i].started);
        CHECK_INT(read->ended, given[i].ended);
        CHECK_INT(read->count, given[i].count);
        CHECK_INT(read->outcome, given[i].outcome);
        CHECK_INT(read->attempt, given[i].attempt);
        CHECK_INT(read->exit_status, given[i].exit_status);
        CHECK_INT(read->output_size, given[i].output_size);
    }
    CHECK_TEXT(RECORDS(node, .job = "a", .key = "k\xff"), "id");
    node_close(node);
}

static void records_are_selected_by_job_key_time_and_failure(void)
{
    struct node *const node = node_open_empty();

    for (tickbox_outcome outcome = OK; outcome <= TICKBOX_OUTCOME_LOST; outcome++)
        record(node, outcome % 2 ? "a" : "b", node_format(node, "%d", outcome), outcome,
               10 + outcome)
            ->key = outcome < 4 ? "k" : NULL;
    exchange(node);
    record(node, "a", "early", OK, 5)->key = "j";
    exchange(node);

    CHECK_TEXT(RECORDS(node, .job = NULL), "early, 7, 6, 5, 4, 3, 2, 1, 0");
    CHECK_TEXT(RECORDS(node, .job = "b"), "6, 4, 2, 0");
    CHECK_TEXT(RECORDS(node, .job = "a", .key = "k"), "3, 1");
    CHECK_TEXT(RECORDS(node, .job = "a", .run = "5"), "5");
    CHECK_TEXT(RECORDS(node, .job = "b", .run = "5"), "");
    CHECK_TEXT(RECORDS(node, .failures = true), "7, 3, 2, 1");
    CHECK_TEXT(RECORDS(node, .since = 15), "7, 6, 5");
    CHECK_TEXT(RECORDS(node, .job = "a", .key = "k", .since = 12, .failures = true), "3");
    CHECK_TEXT(RECORDS(node, .job = "nobody"), "");

    CHECK_TEXT(RECORDS(node, .job = "a", .limit = 2), "early, 7");
    CHECK_TEXT(RECORDS(node, .job = "a", .limit = 2, .before = node->last_position), "5, 3");
    CHECK_TEXT(RECORDS(node, .before = node->last_position), "2, 1, 0");

    node->failing = "read";
    CHECK_TEXT(RECORDS(node, .job = "a"), "failed");
    node_close(node);
}

enum { MANY = 14000 };

struct sample {
    const char *job;
    const char *key;
    tickbox_instant ended;
    bool failed;
};

static const char *select_samples(struct node *node, const struct sample *samples,
                                  const tickbox_record_query *query)
{
    struct tb_text ids = {0};

    for (size_t i = MANY; i-- > 0;) {
        const struct sample *const sample = &samples[i];

        if ((!query->job || strcmp(query->job, sample->job) == 0) &&
            (!query->key || strcmp(query->key, sample->key) == 0) &&
            sample->ended >= query->since && (sample->failed || !query->failures))
            tb_text_format(&ids, "%zu, ", i);
    }

    const char *const list = node_format(node, "%s", tb_text_string(&ids));

    tb_text_free(&ids);
    return list;
}

static const char *read_in_pages(struct node *node, tickbox_record_query query, uint64_t *seed)
{
    struct tb_text ids = {0};

    for (;; query.before = node->last_position) {
        query.limit = 1 + (size_t)random_below(seed, query.key ? 20 : 3000);

        const char *const page = records(node, query);

        if (node->read_count > 0)
            tb_text_format(&ids, "%s, ", page);
        if (node->read_count < query.limit)
            break;
    }

    const char *const list = node_format(node, "%s", tb_text_string(&ids));

    tb_text_free(&ids);
    return list;
}

static void pages_of_a_long_history_add_up_to_what_a_query_selects(void)
{
    static const char *const jobs[] = {"a", "a", "a", "b", "c"};
    static struct sample samples[MANY];
    struct node *const node = node_open_empty();
    uint64_t seed = 1;

    for (size_t i = 0; i < MANY; i++) {
        /* The clock goes back once. */
        const size_t tick = i < MANY / 2 ? i + MANY / 4 : i;
        struct sample *const sample = &samples[i];

        sample->job = jobs[random_below(&seed, 5)];
        sample->key = node_format(node, "%d", (int)random_below(&seed, 200));
        sample->ended = (tickbox_instant)(tick + random_below(&seed, 50)) * TICKBOX_MILLISECOND;
        sample->failed = random_below(&seed, 20) == 0;
        record(node, sample->job, node_format(node, "%zu", i),
               sample->failed ? TICKBOX_OUTCOME_FAILED : OK, sample->ended)
            ->key = sample->key;
        if (random_below(&seed, 500) == 0 || node->exchange.record_count == PLENTY)
            exchange(node);
    }
    exchange(node);

    for (unsigned i = 0; i < 48; i++) {
        const struct sample *const sample = &samples[random_below(&seed, MANY)];
        const tickbox_record_query query = {
            .job = i % 3 > 0 ? sample->job : NULL,
            .key = i % 3 > 1 ? sample->key : NULL,
            .since = i & 1 ? sample->ended : 0,
            .failures = i & 2,
        };

        if (strcmp(read_in_pages(node, query, &seed), select_samples(node, samples, &query)) != 0)
            FAIL("query %u shows other records", i);

        const char *const id = node_format(node, "%td", sample - samples);
        CHECK_TEXT(RECORDS(node, .job = sample->job, .run = id), id);
    }
    node_close(node);
}

static void old_records_and_failed_items_are_pruned(void)
{
    struct node *const node = node_open_empty();

    record(node, "a", "future", OK, 100 * KEEP_HISTORY);
    exchange(node);
    for (int i = 0; i < PLENTY - 2; i++) {
        record(node, i % 2 ? "a" : "b", "old", OK, i * TICKBOX_SECOND);
        submit_to(node, "a", TICKBOX_LANE_FAILED, i * TICKBOX_SECOND);
    }
    submit(node, "a", "overdue", 1);
    exchange(node);
    record(node, "a", "young", OK, 3 * DAY);
    submit_to(node, "a", TICKBOX_LANE_FAILED, 3 * DAY);
    node->exchange.now = KEEP_HISTORY;
    settle(node);
    RECORDS(node, .job = NULL);
    CHECK_INT(node->read_count, PLENTY);

    node->exchange.now = KEEP_HISTORY + 2 * DAY;
    settle(node);
    CHECK_TEXT(RECORDS(node, .job = NULL), "young, future");
    CHECK_TEXT(lanes(node), "a/failed:1@259200000000000, a/keys:1@1");
    node_close(node);
}

static void past_the_size_the_largest_history_loses_its_oldest_records(void)
{
    enum { OUTPUT = 2000, LIMIT = 1 << 20, ROUNDS = 60, EACH = 50 };
    struct node *const node = node_new();
    char output[OUTPUT + 1] = {0};
    uint64_t seed = 1;

    store_wipe();
    *(int64_t *)node_option(node, "max_history_size") = LIMIT;
    REQUIRE(node_try_open(node, "one", false) == 0);
    record(node, "quiet", "oldest", OK, 1);
    exchange(node);

    for (int i = 0; i < ROUNDS * EACH; i++) {
        for (size_t j = 0; j < OUTPUT; j++)
            output[j] = (char)('!' + random_below(&seed, 90));
        record(node, "chatty", node_format(node, "%d", i), OK, 2)->output =
            node_format(node, "%s", output);
        if (i % EACH == EACH - 1)
            exchange(node);
    }
    settle(node);

    CHECK_TEXT(RECORDS(node, .job = "quiet"), "oldest");
    RECORDS(node, .job = "chatty");
    CHECK(node->read_count <= LIMIT / OUTPUT && node->read_count > LIMIT / OUTPUT / 2);
    CHECK_INT(strtol(node->last_record.id, NULL, 10), ROUNDS * EACH - (int)node->read_count);
    node_close(node);
}

static void forget_deletes_a_job_s_pending_items_and_records(void)
{
    struct node *const node = node_open_empty();

    hold_key(node, "a", "held", TICKBOX_HOLD_RUNNING);
    for (int i = 0; i < 3 * PLENTY; i++) {
        const char *const job = i == 77 ? "b" : "a";

        submit(node, job, i % 2 ? node_format(node, "%d", i) : NULL, i)->item.lane = "runs";
        record(node, job, "r", OK, i * TICKBOX_SECOND)->key = "k";
        if (node->exchange.record_count == PLENTY)
            exchange(node);
    }
    submit_to(node, "a", "unreadable", TICKBOX_NEVER);

    for (int steps = 0; steps == 0 || strstr(node->answers.bytes, "again"); steps++) {
        REQUIRE(steps < PLENTY);
        request(node, TICKBOX_REQUEST_FORGET, "a", NULL);
        exchange(node);
    }
    CHECK_TEXT(lanes(node), "b/keys:1@77");
    CHECK_TEXT(RECORDS(node, .job = NULL), "r");
    CHECK_TEXT(RECORDS(node, .job = "b", .key = "k"), "r");
    CHECK_TEXT(ITEMS(node, .job = "a"), "a/held@1 running");
    node_close(node);
}

/* Makes an exchange from within a read, which would never end if either waited for the other. */
static int exchange_meanwhile(const tickbox_record *shown, uint64_t position, void *argument)
{
    (void)shown;
    (void)position;
    record(argument, "a", "during", OK, 2);
    exchange(argument);
    return 0;
}

static void a_read_in_progress_delays_no_exchange(void)
{
    const tickbox_record_query query = {.before = UINT64_MAX, .limit = 1};
    struct node *const node = node_open_empty();

    record(node, "a", "before", OK, 1);
    exchange(node);
    CHECK_INT(node->store->read_records(&test_host, node->instance, &query, exchange_meanwhile,
                                        node, &node->error),
              0);
    CHECK_TEXT(RECORDS(node, .job = "a"), "during, before");
    node_close(node);
}

TESTS(TEST(facts_are_written_replaced_and_deleted), TEST(an_exchange_reports_only_what_has_changed),
      TEST(a_reader_sees_everything_beside_a_writer),
      TEST(a_group_is_refused_whole_if_the_node_has_not_heard_of_a_write),
      TEST(a_repeat_applies_nothing_and_reports_the_same),
      TEST(a_repeat_refuses_and_adopts_the_same),
      TEST(a_callback_that_fails_fails_the_call_and_loses_no_news),
      TEST(a_record_comes_back_as_it_was_given),
      TEST(records_are_selected_by_job_key_time_and_failure),
      TEST(pages_of_a_long_history_add_up_to_what_a_query_selects),
      TEST(old_records_and_failed_items_are_pruned),
      TEST(past_the_size_the_largest_history_loses_its_oldest_records),
      TEST(forget_deletes_a_job_s_pending_items_and_records),
      TEST(a_read_in_progress_delays_no_exchange));
