/*
 * How nodes of the postgres store take what applications ask for in SQL,
 * and what the views show.
 */
#include "with_postgres.h"

#define KEYS TICKBOX_LANE_KEYS

#define PENDING "SELECT job, key, trigger, kind, state, data FROM pending ORDER BY 1, 2, 3, 5"

static void a_submit_wakes_a_node_and_arrives_with_its_data(void)
{
    struct node *const node = node_open_empty();
    struct tb_text expected = {0};

    REQUIRE(store_accepts("SELECT submit('é', 'k', '1970-01-01 00:00:01.5Z',"
                          " '{\"a\": \"x=é\", \"b\": 1.50, \"c\": true, \"d\": null}')"));
    CHECK(await_news(node, &expected));
    CHECK_TEXT(tb_text_string(&expected), "é");

    take(node, "é", KEYS, 9);
    CHECK_TEXT(exchange(node), "é/k@1500000000");

    const char *const *const data = node->claims[0].item.data;

    CHECK_TEXT(node_format(node, "%s %s %s", data[0], data[1], data[2]), "a=x=é b=1.50 c=true");
    CHECK(!data[3] && !node->claims[0].item.schedule);
    tb_text_free(&expected);
    node_close(node);
}

static tickbox_item propose(struct node *node, const char *every)
{
    REQUIRE(store_accepts(
        node_format(node, "SELECT schedule('a', 'k', '{\"every\": \"%s\"}')", every)));
    take(node, "a", TICKBOX_LANE_PROPOSALS, 9)->hold = TICKBOX_HOLD_WAITING;
    take(node, "a", KEYS, 9);
    exchange(node);
    REQUIRE(node->claim_count == 1);
    return node->claims[0].item;
}

/* Returns the key's items afterwards. One that is accepted is due at `due`. */
static const char *judge(struct node *node, tickbox_item proposal, tickbox_request_kind verdict,
                         tickbox_instant due)
{
    tickbox_item *const item = &request(node, verdict, "a", "k")->item;

    *item = proposal;
    item->due = due;
    update(node, TICKBOX_UPDATE_FINISH, proposal);
    exchange(node);
    return ITEMS(node, .job = "a", .key = "k");
}

static void a_schedule_replaces_nothing_until_it_is_accepted(void)
{
    struct node *const node = node_open_empty();

    update(node, TICKBOX_UPDATE_RELEASE, hold_key(node, "a", "k", TICKBOX_HOLD_WAITING))->lane =
        "keys retrying";
    exchange(node);

    const tickbox_item wrong = propose(node, "wrong");

    CHECK_TEXT(wrong.key, "k");
    CHECK_TEXT(wrong.schedule[0], "every=wrong");
    CHECK_TEXT(lanes(node), "a/successors:keys retrying:1@1");
    CHECK_TEXT(judge(node, wrong, TICKBOX_REQUEST_REJECT, 0), "a/k@1 in keys retrying");
    CHECK_TEXT(judge(node, propose(node, "1h"), TICKBOX_REQUEST_ACCEPT, 5), "a/k@5 in keys");
    CHECK_TEXT(lanes(node), "a/keys:1@5");
    CHECK_TEXT(store_says("SELECT count(*), (SELECT proposals FROM head) FROM proposals"), "0|0");
    node_close(node);
}

static void of_the_proposals_for_a_key_the_last_good_one_wins_in_any_order_of_verdicts(void)
{
    struct node *const node = node_open_empty();
    const tickbox_item first = propose(node, "1h");
    const tickbox_item second = propose(node, "2h");
    const tickbox_item third = propose(node, "wrong");

    CHECK_TEXT(judge(node, second, TICKBOX_REQUEST_ACCEPT, 2), "a/k@2 in successors:keys");
    CHECK_TEXT(judge(node, first, TICKBOX_REQUEST_ACCEPT, 1), "a/k@2 in successors:keys");
    CHECK_TEXT(judge(node, third, TICKBOX_REQUEST_REJECT, 3), "a/k@2 in keys");
    node_close(node);
}

static void a_later_request_makes_a_proposal_void(void)
{
    struct node *const node = node_open_empty();
    tickbox_item proposal = propose(node, "1h");

    REQUIRE(store_accepts("SELECT cancel('a', 'k')"));
    CHECK_TEXT(judge(node, proposal, TICKBOX_REQUEST_ACCEPT, 1), "");

    proposal = propose(node, "1h");
    submit(node, "a", "k", 7);
    exchange(node);
    CHECK_TEXT(judge(node, proposal, TICKBOX_REQUEST_ACCEPT, 1), "a/k@7 in keys");

    REQUIRE(store_accepts("SELECT schedule('a', 'k', '{\"every\": \"1h\"}'), cancel('a', 'k')"));
    exchange(node);
    CHECK_TEXT(lanes(node), "");
    node_close(node);
}

static void a_request_counts_from_its_commit_however_late_that_is(void)
{
    struct node *const node = node_open_empty();
    PGconn *const slow = begin_transaction("SELECT submit('a', 'slow', 'epoch')");
    PGconn *const undone = begin_transaction("SELECT submit('a', 'undone', 'epoch')");

    REQUIRE(store_accepts("SELECT submit('a', 'quick', 'epoch'), submit('a', 'slow', 'epoch'),"
                          " cancel('a', 'slow')"));
    take(node, "a", KEYS, 9);
    CHECK_TEXT(exchange(node), "a/quick@0");

    end_transaction(undone, "ROLLBACK");
    end_transaction(slow, "SAVEPOINT s; SELECT submit('a', 'last', 'epoch'); COMMIT");
    take(node, "a", KEYS, 9);
    CHECK_TEXT(exchange(node), "a/slow@0, a/last@0");
    CHECK_TEXT(store_says("SELECT count(*) FROM inbox"), "0");
    node_close(node);
}

static void requests_apply_in_the_order_in_which_they_were_made(void)
{
    struct node *const node = node_open_empty();
    PGconn *const older = begin_transaction("SELECT pg_current_xact_id()");

    exchange(node);
    REQUIRE(store_accepts("SELECT submit('a', 'k', 'epoch'), submit('a', 'moved', 'epoch')"));
    end_transaction(older, "SELECT cancel('a', 'k'); COMMIT");
    submit(node, "a", "moved", 5);
    take(node, "a", KEYS, 9);
    CHECK_TEXT(exchange(node), "a/moved@5");
    node_close(node);
}

static const char *submit_and_take(struct node *node, const char *key, tickbox_instant until)
{
    REQUIRE(store_accepts(
        node_format(node, "SELECT submit('a', '%s', '1970-01-01 00:00:00.000001Z')", key)));
    take(node, "a", KEYS, 1)->until = until;
    return exchange(node);
}

static void a_lone_submit_is_taken_only_in_its_turn(void)
{
    struct node *const node = node_open_empty();

    CHECK_TEXT(submit_and_take(node, "held", 1000), "a/held@1000");
    CHECK_TEXT(submit_and_take(node, "held", 1000), "");
    CHECK_TEXT(submit_and_take(node, "not due", 999), "");
    CHECK_TEXT(submit_and_take(node, "second", 1000), "a/not due@1000");
    CHECK_TEXT(lanes(node), "a/keys:1@1000, a/successors:1@1000");
    node_close(node);
}

static void a_lone_submit_does_not_go_to_a_take_for_another_item(void)
{
    struct node *const node = node_open_empty();

    REQUIRE(store_accepts("SELECT submit('a', 'k', '1970-01-01 00:00:01Z')"));
    take(node, "a", KEYS, 1)->from_ticket = 1000;
    CHECK_TEXT(exchange(node), "");
    CHECK_TEXT(lanes(node), "a/keys:1@1000000000");
    node_close(node);
}

static void no_key_is_taken_or_changed_before_a_backlog_is_applied(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "k", 1);
    submit_to(node, "a", "runs", 1);
    exchange(node);
    REQUIRE(store_accepts("SELECT submit('a', n::text) FROM generate_series(1, 9000) n;"
                          "SELECT cancel('a', 'k')"));

    submit(node, "a", "k", 2);
    take(node, "a", KEYS, 9);
    take(node, "a", "runs", 9);
    CHECK_TEXT(exchange(node), "a/-@1");
    CHECK_TEXT(tb_text_string(&node->answers), "again");
    CHECK_INT(node->exchange.revisit, 0);

    CHECK_INT(settle(node), 2);
    CHECK_CONTAINS(lanes(node), "a/keys:9000@");
    CHECK_TEXT(ITEMS(node, .job = "a", .key = "k"), "");
    node_close(node);
}

static void a_backlog_holds_up_no_other_job(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "stored", 1);
    submit(node, "a", "gone", 1);
    exchange(node);
    REQUIRE(store_accepts("SELECT submit('b', n::text) FROM generate_series(1, 9000) n;"
                          "SELECT cancel('a', 'gone'), submit('a', 'last', 'epoch')"));

    submit(node, "a", "own", 2);
    take(node, "a", KEYS, 9);
    take(node, "b", KEYS, 9);
    CHECK_TEXT(exchange(node), "a/last@0, a/stored@1, a/own@2");
    CHECK_TEXT(tb_text_string(&node->answers), "done");
    CHECK_INT(node->exchange.revisit, 0);

    settle(node);
    CHECK_CONTAINS(lanes(node), "b/keys:9000@");
    node_close(node);
}

static void a_backlog_of_large_requests_holds_up_no_other_job(void)
{
    struct node *const node = node_open_empty();

    /* There are many other jobs, so that some come after the flood in any order. */
    REQUIRE(store_accepts("SELECT submit('b', n::text, data => jsonb_build_object('x', x))"
                          "FROM generate_series(1, 40) n, repeat('x', 1000000) x;"
                          "SELECT submit('other ' || n / 3, n::text, data => "
                          "jsonb_build_object('x', repeat('x', 100000)))"
                          "FROM generate_series(0, 59) n"));
    exchange(node);
    CHECK_INT(node->exchange.revisit, 0);
    CHECK_TEXT(store_says("SELECT count(*) FROM inbox WHERE job <> 'b'"), "0");

    settle(node);
    CHECK_CONTAINS(lanes(node), "b/keys:40@");
    node_close(node);
}

static void a_flood_of_smaller_requests_does_not_hold_up_a_large_one(void)
{
    struct node *const node = node_open_empty();

    REQUIRE(store_accepts("SELECT submit('b' || n % 40, n::text, data => data)"
                          "FROM generate_series(1, 400) n,"
                          " jsonb_build_object('x', repeat('x', 90000)) data;"
                          "SELECT submit('a', 'k', data => jsonb_build_object('x', x))"
                          "FROM repeat('x', 1000000) x"));
    exchange(node);
    CHECK_TEXT(store_says("SELECT bool_and(job <> 'a') FROM inbox"), "t");
    node_close(node);
}

static void jobs_whose_first_request_did_not_fit_go_first_next_time(void)
{
    struct node *const node = node_open_empty();

    REQUIRE(store_accepts("SELECT submit('b' || n % 40, n::text, data => data)"
                          "FROM generate_series(1, 80) n,"
                          " jsonb_build_object('x', repeat('x', 1000000)) data"));
    CHECK_TEXT(store_says("SELECT cardinality(one.places), count(DISTINCT job)"
                          " FROM read_inbox(NULL, NULL, 0, 1) one,"
                          " read_inbox(one.snapshot, one.backlog, 0, 1) two,"
                          " unnest(one.requests || two.requests) GROUP BY 1"),
               "33|40");
    node_close(node);
}

static void a_backlog_of_more_jobs_than_a_reading_takes_holds_up_no_other(void)
{
    struct node *const node = node_open_empty();

    REQUIRE(store_accepts("SELECT submit('b' || n / 2, n::text) FROM generate_series(0, 1999) n;"
                          "SELECT submit('a' || n, 'k') FROM generate_series(1, 100) n"));

    /* With the shortest timeout, a reading takes 256 rows. */
    CHECK_TEXT(store_says("SELECT cardinality(places), cardinality(backlog),"
                          " (SELECT count(*) FROM unnest(requests) WHERE job < 'b')"
                          " FROM read_inbox(NULL, NULL, 0, 1)"),
               "256|1000|100");

    settle(node);
    CHECK_TEXT(store_says("SELECT count(*) FROM inbox"), "0");
    node_close(node);
}

static void jobs_that_a_reading_passed_over_are_in_the_next(void)
{
    struct node *const node = node_open_empty();

    REQUIRE(store_accepts("SELECT submit('a', 'first');"
                          "SELECT submit('b' || n % 300, n::text) FROM generate_series(0, 899) n;"
                          "SELECT submit('a', 'last')"));
    CHECK_TEXT(store_says("SELECT (SELECT count(*) FROM unnest(one.requests) WHERE job = 'a'),"
                          " (SELECT count(*) FROM unnest(two.requests) WHERE job = 'a')"
                          " FROM read_inbox(NULL, NULL, 0, 1) one,"
                          " read_inbox(one.snapshot, one.backlog, 0, 1) two"),
               "0|1");
    node_close(node);
}

static void waiting_jobs_move_up_however_many_new_ones_come(void)
{
    struct node *const node = node_open_empty();

    REQUIRE(store_accepts("SELECT submit('old' || n, 'k') FROM generate_series(1, 256 + 400) n"));
    REQUIRE(store_accepts("CREATE TABLE one AS"
                          " SELECT snapshot, backlog FROM read_inbox(NULL, NULL, 0, 1)"));
    REQUIRE(store_accepts("SELECT submit('new' || n, 'k') FROM generate_series(1, 300) n"));
    CHECK_TEXT(store_says("SELECT (SELECT count(*) FROM unnest(two.requests) WHERE job < 'old'),"
                          " two.backlog[:272] = one.backlog[129:], cardinality(two.backlog)"
                          " FROM one, read_inbox(one.snapshot, one.backlog, 0, 1) two"),
               "128|t|444");
    node_close(node);
}

static void large_requests_are_applied_a_few_at_a_time(void)
{
    struct node *const node = node_open_empty();

    REQUIRE(
        store_accepts("SELECT submit('a', n::text, 'epoch', data) FROM generate_series(1, 40) n,"
                      " jsonb_build_object('x', repeat('y', (1 << 20) - 3)) data"));
    CHECK_INT(settle(node), 2);
    CHECK_TEXT(lanes(node), "a/keys:40@0");
    node_close(node);
}

static void a_request_supersedes_a_hold_without_waiting(void)
{
    struct node *const holder = node_open_empty();
    struct node *const other = node_open("two");

    hold_key(holder, "a", "k", TICKBOX_HOLD_PERMITTED);
    REQUIRE(store_accepts("SELECT submit('a', 'k', 'epoch')"));
    exchange(other);
    CHECK_TEXT(lanes(other), "a/successors:1@0");
    exchange(holder);
    CHECK_TEXT(tb_text_string(&holder->superseded), "a/k");
    node_close(holder);
    node_close(other);
}

static void pending_is_the_same_before_and_after_a_node_applies_the_inbox(void)
{
    static const char expected[] =
        "a|held||one-shot|running|{}, a|held||one-shot|scheduled|{}, "
        "a|moved||one-shot|scheduled|{\"x\": \"\\\\000é\"}, a|new||schedule|scheduled|{}, "
        "a|retry||one-shot|retrying|{}, a||t|trigger|paused|{}, b|\\377||one-shot|scheduled|{}";
    struct node *const node = node_open_empty();

    update(node, TICKBOX_UPDATE_RELEASE, hold_key(node, "a", "retry", TICKBOX_HOLD_WAITING))->lane =
        "keys retrying";
    hold_key(node, "a", "waiting", TICKBOX_HOLD_WAITING);
    hold_key(node, "a", "held", TICKBOX_HOLD_PERMITTED);
    submit(node, "a", "moved", 5);
    submit(node, "a", "cancelled", 5);
    submit(node, "b", "\377", 5);
    submit_to(node, "a", TICKBOX_LANE_FAILED, 5);
    set_fact(node, "a", "trigger gone", "v")->status = "scheduled";
    set_fact(node, "a", "trigger t", "v")->status = "scheduled";
    exchange(node);
    set_fact(node, "a", "trigger gone", NULL);
    set_fact(node, "a", "paused trigger t", "1 ");
    exchange(node);

    REQUIRE(store_accepts("SELECT submit('a', 'held'), cancel('a', 'cancelled'),"
                          " cancel('a', 'waiting'), schedule('a', 'new', '{\"every\": \"1h\"}'),"
                          " submit('a', 'moved', '2200-01-01Z', '{\"x\": \"\\\\000é\"}')"));
    CHECK_TEXT(store_says(PENDING), expected);
    exchange(node);
    CHECK_TEXT(store_says(PENDING), expected);
    CHECK_TEXT(store_says("SELECT next FROM pending WHERE key = 'moved'"),
               "2200-01-01 00:00:00+00");
    node_close(node);
}

static void runs_shows_records_as_text_and_times(void)
{
    struct node *const node = node_open_empty();
    tickbox_record *const failure = record(node, "a", "r1", TICKBOX_OUTCOME_TIMED_OUT, 1500000000);

    failure->key = "é\\";
    failure->output = "\377";
    failure->started = TICKBOX_NEVER;
    exchange(node);
    CHECK_TEXT(store_says("SELECT job, key, id, outcome, started, ended, output FROM runs"),
               "a|é\\|r1|timed-out||1970-01-01 00:00:01.5+00|\\377");
    node_close(node);
}

static void an_item_that_comes_back_while_its_key_has_a_proposal_is_parked(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "k", 1)->item.schedule = PAIRS("every=1s");
    take(node, "a", KEYS, 1)->hold = TICKBOX_HOLD_WAITING;
    exchange(node);

    const tickbox_item held = node->claims[0].item;
    const tickbox_item wrong = propose(node, "wrong");

    update(node, TICKBOX_UPDATE_RELEASE, held);
    take(node, "a", KEYS, 9);
    CHECK_TEXT(exchange(node), "");

    take(node, "a", TICKBOX_LANE_SCHEDULES, 9)->hold = TICKBOX_HOLD_WAITING;
    CHECK_TEXT(exchange(node), "a/k@1 waiting");
    update(node, TICKBOX_UPDATE_RELEASE, held);
    take(node, "a", KEYS, 9);
    CHECK_TEXT(exchange(node), "");
    CHECK_TEXT(judge(node, wrong, TICKBOX_REQUEST_REJECT, 0), "a/k@1 in keys");
    node_close(node);
}

TESTS(TEST(a_submit_wakes_a_node_and_arrives_with_its_data),
      TEST(a_schedule_replaces_nothing_until_it_is_accepted),
      TEST(of_the_proposals_for_a_key_the_last_good_one_wins_in_any_order_of_verdicts),
      TEST(a_later_request_makes_a_proposal_void),
      TEST(a_request_counts_from_its_commit_however_late_that_is),
      TEST(requests_apply_in_the_order_in_which_they_were_made),
      TEST(a_lone_submit_is_taken_only_in_its_turn),
      TEST(a_lone_submit_does_not_go_to_a_take_for_another_item),
      TEST(no_key_is_taken_or_changed_before_a_backlog_is_applied),
      TEST(a_backlog_holds_up_no_other_job),
      TEST(a_backlog_of_large_requests_holds_up_no_other_job),
      TEST(a_flood_of_smaller_requests_does_not_hold_up_a_large_one),
      TEST(jobs_whose_first_request_did_not_fit_go_first_next_time),
      TEST(a_backlog_of_more_jobs_than_a_reading_takes_holds_up_no_other),
      TEST(jobs_that_a_reading_passed_over_are_in_the_next),
      TEST(waiting_jobs_move_up_however_many_new_ones_come),
      TEST(large_requests_are_applied_a_few_at_a_time),
      TEST(a_request_supersedes_a_hold_without_waiting),
      TEST(pending_is_the_same_before_and_after_a_node_applies_the_inbox),
      TEST(runs_shows_records_as_text_and_times),
      TEST(an_item_that_comes_back_while_its_key_has_a_proposal_is_parked));
