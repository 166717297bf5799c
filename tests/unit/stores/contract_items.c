/* What every store does with items: lanes, takes, holds, requests and adoption. */
#include "node.h"

#include <string.h>

#define KEYS TICKBOX_LANE_KEYS

static void check_pairs(const char *const *actual, const char *const *expected)
{
    if (!CHECK_INT(actual != NULL, expected != NULL) || !actual || !expected)
        return;
    for (; *actual && *expected; actual++, expected++)
        CHECK_TEXT(*actual, *expected);
    CHECK(!*actual && !*expected);
}

static void check_item(const tickbox_item *actual, const tickbox_item *expected)
{
    CHECK_TEXT(actual->job, expected->job);
    CHECK_TEXT(actual->lane, expected->lane);
    CHECK_TEXT(actual->key, expected->key);
    CHECK_TEXT(actual->state, expected->state);
    check_pairs(actual->data, expected->data);
    check_pairs(actual->schedule, expected->schedule);
    CHECK_INT(actual->id, expected->id);
    CHECK_INT(actual->due, expected->due);
    CHECK_INT(actual->relative, expected->relative);
}

static void an_item_comes_back_as_it_was_given(void)
{
    static char large[1 << 20] = "large=";
    const char *const odd = "\"a'\\b\"\n\t\xff\xc3\xa9,{NULL}%";
    const tickbox_item given[] = {
        {"a", KEYS, "k", NULL, NULL, "", 0, 0, 0, false, NULL, NULL},
        {"a", "node:x y", NULL, PAIRS("b=2", "a="), NULL, "state", UINT64_MAX, 0, 7, true, NULL,
         NULL},
        {odd, KEYS, odd, PAIRS("k=\"a'\\b\n\xff"), PAIRS("cron=0 8 * * *"), odd, 5, 0, -1, false,
         NULL, NULL},
        {"a", KEYS, "large", PAIRS(large), NULL, "", 6, 0, TICKBOX_NEVER - 1, false, NULL, NULL},
    };

    memset(large + strlen("large="), 'x', sizeof large - sizeof "large=");
    for (size_t i = 0; i < sizeof given / sizeof *given; i++) {
        const tickbox_item *const item = &given[i];
        struct node *node = node_open_empty();

        submit(node, item->job, item->key, 0)->item = *item;
        exchange(node);
        node = node_restart(node);
        ITEMS(node, .job = item->job, .lane = item->lane, .after_due = INT64_MIN);
        REQUIRE(node->read_count == 1);
        check_item(&node->last_item.item, item);

        take(node, item->job, item->lane, 1);
        exchange(node);
        REQUIRE(node->claim_count == 1);
        check_item(&node->claims[0].item, item);
        CHECK_INT(node->claims[0].item.ticket, node->last_item.item.ticket);

        node = node_restart(node);
        node->exchange.adopt = true;
        exchange(node);
        REQUIRE(node->claim_count == 1);
        check_item(&node->claims[0].item, item);
        update(node, TICKBOX_UPDATE_FINISH, node->claims[0].item);
        exchange(node);
        node_close(node);
    }
}

static void a_take_claims_in_order_of_due_and_then_of_arrival(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "z", 2);
    submit(node, "a", "late", 9);
    submit(node, "a", "y", 2);
    submit(node, "b", "other", 1);
    exchange(node);
    submit(node, "a", "x", 2);
    submit(node, "a", "early", 1);
    take(node, "a", KEYS, 3);
    CHECK_TEXT(exchange(node), "a/early@1, a/z@2, a/y@2");
    CHECK(node->claims[1].item.ticket < node->claims[2].item.ticket);
    CHECK(node->claims[2].item.ticket < node->claims[0].item.ticket);

    take(node, "a", KEYS, PLENTY)->until = 8;
    CHECK_TEXT(exchange(node), "a/x@2");
    *take(node, "a", KEYS, 0) = (tickbox_take){"a", KEYS, 9, PLENTY, TICKBOX_HOLD_WAITING, 0, 0};
    CHECK_TEXT(exchange(node), "a/late@9 waiting");

    take(node, "a", KEYS, 1);
    take(node, "nobody", "runs", 1);
    take(node, "b", KEYS, 0);
    CHECK_TEXT(exchange(node), "");
    CHECK_TEXT(lanes(node), "b/keys:1@1");
    node_close(node);
}

static void lanes_are_reported_exactly(void)
{
    struct node *node = node_open_empty();

    submit(node, "a", "one", 5);
    submit(node, "a", "two", 7);
    submit_to(node, "a", "runs", 3);
    submit_to(node, "a", "runs", 3);
    exchange(node);
    CHECK_TEXT(lanes(node), "a/keys:2@5, a/runs:2@3");

    submit(node, "a", "one", 8);
    exchange(node);
    CHECK_TEXT(lanes(node), "a/keys:2@7, a/runs:2@3");

    cancel(node, "a", "two");
    take(node, "a", "runs", 2);
    exchange(node);
    CHECK_TEXT(lanes(node), "a/keys:1@8");

    tickbox_item *const retry = update(node, TICKBOX_UPDATE_RELEASE, node->claims[0].item);

    retry->lane = "runs retrying";
    retry->due = 20;
    exchange(node);
    CHECK_TEXT(lanes(node), "a/keys:1@8, a/runs retrying:1@20");

    node = node_restart(node);
    CHECK_TEXT(lanes(node), "a/keys:1@8, a/runs retrying:1@20");
    node_close(node);
}

static void a_submit_takes_the_place_of_a_pending_key_in_any_lane(void)
{
    struct node *const node = node_open_empty();
    const tickbox_item first = hold_key(node, "a", "k", TICKBOX_HOLD_PERMITTED);

    update(node, TICKBOX_UPDATE_RELEASE, first)->lane = "keys paused:k";
    exchange(node);
    CHECK_TEXT(lanes(node), "a/keys paused:k:1@1");

    submit(node, "a", "k", 4)->item.state = "second";
    submit(node, "a", "k", 5)->item.lane = "urgent";
    submit(node, "b", "k", 6);
    exchange(node);
    CHECK_TEXT(node->answers.bytes, "done, done, done");
    CHECK_TEXT(lanes(node), "a/keys:1@5, b/keys:1@6");
    CHECK_TEXT(ITEMS(node, .job = "a", .key = "k"), "a/k@5 in keys");
    CHECK(node->last_item.item.ticket > first.ticket);
    node_close(node);
}

static void requests_for_one_key_take_effect_in_order(void)
{
    struct node *const node = node_open_empty();

    cancel(node, "a", "k");
    submit(node, "a", "k", 1);
    cancel(node, "a", "k");
    cancel(node, "a", "k");
    submit(node, "a", "j", 2);
    cancel(node, "a", "j");
    submit(node, "a", "j", 3);
    exchange(node);
    CHECK_TEXT(node->answers.bytes, "nothing, done, done, nothing, done, done, done");
    CHECK_TEXT(ITEMS(node, .job = "a", .lane = KEYS), "a/j@3 in keys");
    node_close(node);
}

static void updates_change_a_hold_and_keep_its_ticket(void)
{
    struct node *const node = node_open_empty();
    tickbox_item item = hold_key(node, "a", "k", TICKBOX_HOLD_PERMITTED);

    CHECK_TEXT(ITEMS(node, .job = "a"), "a/k@1");
    item.state = "begun";
    item.due = 2;
    update(node, TICKBOX_UPDATE_RUNNING, item);
    exchange(node);
    CHECK_TEXT(ITEMS(node, .job = "a"), "a/k@2=begun running");

    item.state = "again";
    update(node, TICKBOX_UPDATE_WAITING, item);
    exchange(node);
    CHECK_TEXT(ITEMS(node, .job = "a", .key = "k"), "a/k@2=again waiting");
    CHECK_TEXT(lanes(node), "");

    item.lane = "keys retrying";
    item.relative = true;
    item.id = 99;
    update(node, TICKBOX_UPDATE_RELEASE, item);
    take(node, "a", "keys retrying", 1);
    CHECK_TEXT(exchange(node), "a/k@2=again");
    check_item(&node->claims[0].item, &item);
    CHECK_INT(node->claims[0].item.ticket, item.ticket);

    update(node, TICKBOX_UPDATE_FINISH, item);
    exchange(node);
    CHECK_TEXT(ITEMS(node, .job = "a", .key = "k"), "");
    CHECK_TEXT(lanes(node), "");
    node_close(node);
}

static void a_released_item_keeps_its_place_among_those_due_with_it(void)
{
    struct node *const node = node_open_empty();
    const tickbox_item first = hold_key(node, "a", "first", TICKBOX_HOLD_PERMITTED);

    submit(node, "a", "second", 1);
    exchange(node);
    update(node, TICKBOX_UPDATE_RELEASE, first);
    take(node, "a", KEYS, 2);
    CHECK_TEXT(exchange(node), "a/first@1, a/second@1");
    node_close(node);
}

static void the_rest_of_a_batch_stays_held_as_its_items_end(void)
{
    struct node *node = node_open_empty();

    for (int i = 0; i < 500; i++)
        submit(node, "a", node_format(node, "%d", i), i + 1);
    take(node, "a", KEYS, PLENTY);
    exchange(node);
    REQUIRE(node->claim_count == 500);

    for (size_t i = 0; i < 500; i++) {
        if (i == 250)
            update(node, TICKBOX_UPDATE_RUNNING, node->claims[i].item);
        else if (i != 7 && i != 499)
            update(node, TICKBOX_UPDATE_FINISH, node->claims[i].item);
    }
    exchange(node);
    node = node_restart(node);
    CHECK_TEXT(ITEMS(node, .job = "a"), "a/7@8, a/250@251 running, a/499@500");
    node_close(node);
}

static void a_successor_waits_until_the_hold_of_its_key_ends(void)
{
    static const tickbox_update_kind ends[] = {TICKBOX_UPDATE_FINISH, TICKBOX_UPDATE_RELEASE};

    for (size_t i = 0; i < 2; i++) {
        struct node *const node = node_open_empty();
        const tickbox_item item = hold_key(node, "a", "k", TICKBOX_HOLD_PERMITTED);

        submit(node, "a", "k", 5);
        submit(node, "a", "k", 6);
        take(node, "a", KEYS, 1);
        CHECK_TEXT(exchange(node), "");
        CHECK_TEXT(node->answers.bytes, "done, done");
        CHECK_CONTAINS(node->superseded.bytes, "a/k");
        CHECK_TEXT(lanes(node), "a/successors:1@6");

        update(node, TICKBOX_UPDATE_RUNNING, item);
        exchange(node);

        const char *const both = ITEMS(node, .job = "a", .key = "k");

        CHECK_INT(node->read_count, 2);
        CHECK_CONTAINS(both, "a/k@6 in successors");
        CHECK_CONTAINS(both, "a/k@1 running superseded");

        update(node, ends[i], item);
        exchange(node);
        CHECK_TEXT(lanes(node), "a/keys:1@6");
        CHECK_TEXT(ITEMS(node, .job = "a", .key = "k"), "a/k@6 in keys");
        node_close(node);
    }
}

static void a_submit_comes_after_the_updates_of_its_exchange(void)
{
    struct node *const node = node_open_empty();

    update(node, TICKBOX_UPDATE_FINISH, hold_key(node, "a", "k", TICKBOX_HOLD_PERMITTED));
    submit(node, "a", "k", 2);
    take(node, "a", KEYS, 1);
    CHECK_TEXT(exchange(node), "a/k@2");
    CHECK_TEXT(node->superseded.bytes, "");
    node_close(node);
}

static void a_cancel_is_done_if_it_prevents_a_run(void)
{
    struct node *node = node_open_empty();
    const tickbox_item permitted = hold_key(node, "a", "permitted", TICKBOX_HOLD_PERMITTED);

    hold_key(node, "a", "waiting", TICKBOX_HOLD_WAITING);
    hold_key(node, "a", "running", TICKBOX_HOLD_RUNNING);
    hold_key(node, "a", "followed", TICKBOX_HOLD_RUNNING);
    hold_key(node, "a", "orphan", TICKBOX_HOLD_RUNNING);
    submit(node, "a", "followed", 9);
    submit(node, "a", "scheduled", 1)->item.schedule = PAIRS("every=1h");
    take(node, "a", KEYS, 1);
    exchange(node);

    for (int round = 0; round < 2; round++) {
        cancel(node, "a", "permitted");
        cancel(node, "a", "running");
        cancel(node, "a", "waiting");
        cancel(node, "a", "scheduled");
        cancel(node, "a", "followed");
        exchange(node);
        CHECK_TEXT(node->answers.bytes, round == 0 ? "nothing, nothing, done, done, done"
                                                   : "nothing, nothing, nothing, nothing, nothing");
        if (round == 0)
            CHECK_CONTAINS(node->superseded.bytes, "a/permitted");
    }

    update(node, TICKBOX_UPDATE_RELEASE, permitted);
    exchange(node);
    CHECK_TEXT(lanes(node), "");

    node = node_restart(node);
    cancel(node, "a", "orphan");
    cancel(node, "a", "orphan");
    exchange(node);
    CHECK_TEXT(node->answers.bytes, "done, nothing");
    CHECK_TEXT(node->superseded.bytes, "");
    node_close(node);
}

static void what_a_node_held_is_adopted_as_it_was_held(void)
{
    struct node *node = node_open_empty();

    hold_key(node, "a", "p", TICKBOX_HOLD_PERMITTED);
    hold_key(node, "b", "w", TICKBOX_HOLD_WAITING);
    hold_key(node, "c", "r", TICKBOX_HOLD_RUNNING);
    node->exchange.adopt = true;
    CHECK_TEXT(exchange(node), "");

    node = node_restart(node);
    submit(node, "c", "r", 9);
    CHECK_TEXT(exchange(node), "");
    CHECK_TEXT(lanes(node), "c/successors:1@9");

    /* The first to adopt them goes too, before it has said anything about them. */
    for (int round = 0; round < 2; round++) {
        node = node_restart(node);
        node->exchange.adopt = true;
        exchange(node);
        CHECK_INT(node->claim_count, 3);
        CHECK_CONTAINS(node->claimed.bytes, "a/p@1 adopted");
        CHECK_CONTAINS(node->claimed.bytes, "b/w@1 waiting adopted");
        CHECK_CONTAINS(node->claimed.bytes, "c/r@1 running adopted superseded");
    }

    for (size_t i = 0; i < node->claim_count; i++)
        update(node, TICKBOX_UPDATE_RELEASE, node->claims[i].item);
    node->exchange.adopt = true;
    CHECK_TEXT(exchange(node), "");
    CHECK_TEXT(lanes(node), "a/keys:1@1, b/keys:1@1, c/keys:1@9");
    node_close(node);
}

static void an_update_of_what_the_node_does_not_hold_does_nothing(void)
{
    struct node *node = node_open_empty();
    const uint64_t ticket = hold_key(node, "a", "k", TICKBOX_HOLD_RUNNING).ticket;
    tickbox_item item = {.job = "a", .lane = KEYS, .key = "k", .state = "", .ticket = ticket};

    node = node_restart(node);
    update(node, TICKBOX_UPDATE_FINISH, item);
    item.key = "other";
    item.ticket += 1000;
    update(node, TICKBOX_UPDATE_RELEASE, item);
    exchange(node);
    CHECK_TEXT(lanes(node), "");
    CHECK_TEXT(ITEMS(node, .job = "a"), "a/k@1 running");
    node_close(node);
}

static tickbox_request *revive(struct node *node, const char *key, tickbox_instant due,
                               uint64_t ticket)
{
    tickbox_request *const added = request(node, TICKBOX_REQUEST_REVIVE, "a", key);

    added->item.due = 50;
    added->failed_due = due;
    added->failed_ticket = ticket;
    return added;
}

static void a_failed_item_is_revived_once_and_not_over_its_key(void)
{
    struct node *const node = node_open_empty();

    hold_key(node, "a", "held", TICKBOX_HOLD_RUNNING);
    submit(node, "a", "pending", 9);
    submit_to(node, "a", TICKBOX_LANE_FAILED, 3);
    exchange(node);
    CHECK_TEXT(ITEMS(node, .job = "a", .lane = TICKBOX_LANE_FAILED), "a/-@3 in failed");

    const uint64_t ticket = node->last_item.item.ticket;

    revive(node, "held", 3, ticket);
    revive(node, "pending", 3, ticket);
    revive(node, "k", 4, ticket);
    revive(node, "k", 3, ticket + 1);
    revive(node, "k", 3, ticket);
    revive(node, "twice", 3, ticket);
    exchange(node);
    CHECK_TEXT(node->answers.bytes, "nothing, nothing, nothing, nothing, done, nothing");
    CHECK_TEXT(node->superseded.bytes, "");
    CHECK_TEXT(lanes(node), "a/keys:2@9");
    CHECK_TEXT(ITEMS(node, .job = "a", .key = "k"), "a/k@50 in keys");
    node_close(node);
}

static void keep_failed(struct node *node, const char *job, tickbox_instant due, const char *key,
                        const char *trigger)
{
    tickbox_item *const item = &submit_to(node, job, TICKBOX_LANE_FAILED, due)->item;

    item->id = UINT64_MAX - (uint64_t)due;
    item->failed_key = key;
    item->failed_trigger = trigger;
}

#define FAILED_OF_A(node, ...) ITEMS(node, .job = "a", .lane = TICKBOX_LANE_FAILED, __VA_ARGS__)

static void failed_items_are_found_by_id_key_or_trigger(void)
{
    struct node *const node = node_open_empty();

    keep_failed(node, "a", 4, "k", NULL);
    keep_failed(node, "a", 1, "k", NULL);
    keep_failed(node, "a", 2, NULL, "k");
    keep_failed(node, "a", 3, "other", "other");
    keep_failed(node, "b", 2, "k", "k");
    submit(node, "a", "k", 9)->item.id = UINT64_MAX - 2;
    exchange(node);

    CHECK_TEXT(FAILED_OF_A(node, .failed_id = UINT64_MAX - 2), "a/-@2 in failed");
    CHECK_TEXT(FAILED_OF_A(node, .failed_id = 7), "");
    CHECK_TEXT(FAILED_OF_A(node, .failed_trigger = "k"), "a/-@2 in failed");
    CHECK_TEXT(FAILED_OF_A(node, .failed_key = "k"), "a/-@1 in failed, a/-@4 in failed");
    CHECK_TEXT(FAILED_OF_A(node, .failed_key = "k", .limit = 1), "a/-@1 in failed");

    const uint64_t ticket = node->last_item.item.ticket;

    CHECK_TEXT(FAILED_OF_A(node, .failed_key = "k", .after_due = 1, .after_ticket = ticket),
               "a/-@4 in failed");
    revive(node, "again", 1, ticket);
    exchange(node);
    CHECK_TEXT(FAILED_OF_A(node, .failed_key = "k"), "a/-@4 in failed");
    node_close(node);
}

static void revive_over(struct node *node, const char *key, uint64_t id, tickbox_instant due,
                        uint64_t ticket)
{
    tickbox_request *const added = revive(node, key, 3, ticket);

    added->item.id = id;
    added->replaced_due = due;
}

static void a_revival_replaces_only_the_very_item_that_it_names(void)
{
    struct node *const node = node_open_empty();

    hold_key(node, "a", "held", TICKBOX_HOLD_RUNNING);
    submit(node, "a", "held", 9)->item.id = 7;
    submit(node, "a", "k", 9)->item.id = 7;
    submit_to(node, "a", TICKBOX_LANE_FAILED, 3);
    exchange(node);
    CHECK_TEXT(ITEMS(node, .job = "a", .lane = TICKBOX_LANE_FAILED), "a/-@3 in failed");

    const uint64_t ticket = node->last_item.item.ticket;

    revive_over(node, "held", 7, 9, ticket);
    revive_over(node, "absent", 7, 9, ticket);
    revive_over(node, "k", 8, 9, ticket);
    revive_over(node, "k", 7, 10, ticket);
    revive_over(node, "k", 7, 9, ticket);
    revive_over(node, "k", 7, 50, ticket);
    exchange(node);
    CHECK_TEXT(node->answers.bytes, "nothing, nothing, nothing, nothing, done, nothing");
    CHECK_TEXT(lanes(node), "a/keys:1@50, a/successors:1@9");
    CHECK_TEXT(ITEMS(node, .job = "a", .key = "k"), "a/k@50 in keys");
    node_close(node);
}

static void a_clock_step_moves_pending_items_that_are_relative(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "held", 1)->item.relative = true;
    submit(node, "a", "relative", 10)->item.relative = true;
    submit(node, "a", "absolute", 20);
    submit(node, "b", "far", TICKBOX_NEVER - 5)->item.relative = true;
    take(node, "a", KEYS, 1);
    exchange(node);

    node->exchange.clock_step = 100;
    submit(node, "a", "new", 30)->item.relative = true;
    exchange(node);
    CHECK_TEXT(ITEMS(node, .job = "a", .lane = KEYS),
               "a/absolute@20 in keys, a/new@30 in keys, a/relative@110 in keys");
    CHECK_TEXT(ITEMS(node, .job = "a"), "a/held@1");
    ITEMS(node, .job = "b", .lane = KEYS);
    CHECK(node->last_item.item.due >= TICKBOX_NEVER - 5);

    node->exchange.clock_step = -25;
    exchange(node);
    CHECK_CONTAINS(lanes(node), "a/keys:3@5,");
    node_close(node);
}

static const char *take_schedules(struct node *node, uint64_t after_ticket)
{
    tickbox_take *const schedules = take(node, "a", TICKBOX_LANE_SCHEDULES, 2);

    schedules->hold = TICKBOX_HOLD_WAITING;
    schedules->until = 40;
    schedules->after_ticket = after_ticket;
    return exchange(node);
}

static void schedules_are_taken_a_few_at_a_time_whatever_their_lane(void)
{
    struct node *const node = node_open_empty();
    const char *const *const hourly = PAIRS("every=1h");

    submit(node, "a", "failing", 1)->item.schedule = hourly;
    take(node, "a", KEYS, 1);
    exchange(node);
    update(node, TICKBOX_UPDATE_RELEASE, node->claims[0].item)->lane = "keys failing";
    hold_key(node, "a", "successor", TICKBOX_HOLD_WAITING);
    submit(node, "a", "successor", 700)->item.schedule = hourly;
    submit(node, "a", "once", 900);
    submit(node, "b", "other", 900)->item.schedule = hourly;
    submit(node, "a", "late", 2000)->item.schedule = hourly;
    submit(node, "a", "early", 1000)->item.schedule = hourly;
    exchange(node);

    CHECK_TEXT(take_schedules(node, 0), "a/failing@1 waiting, a/late@2000 waiting");
    CHECK_TEXT(node->claims[1].item.lane, TICKBOX_LANE_SCHEDULES);
    CHECK_TEXT(lanes(node), "a/keys:2@900, a/successors:1@40, b/keys:1@900");

    update(node, TICKBOX_UPDATE_RELEASE, node->claims[1].item)->lane = KEYS;
    CHECK_TEXT(take_schedules(node, node->claims[1].item.ticket), "a/early@1000 waiting");
    CHECK_TEXT(take_schedules(node, node->claims[0].item.ticket), "");
    node_close(node);
}

static const char *next_page(struct node *node, const char *lane)
{
    const tickbox_item last = node->last_item.item;

    return ITEMS(node, .job = "a", .lane = lane, .after_due = last.due, .after_ticket = last.ticket,
                 .limit = 2);
}

static void items_are_read_in_pages(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "z", 2);
    submit(node, "a", "y", 2);
    submit(node, "a", "x", 1);
    submit(node, "b", "other", 1);
    exchange(node);
    CHECK_TEXT(next_page(node, KEYS), "a/x@1 in keys, a/z@2 in keys");
    CHECK_TEXT(next_page(node, KEYS), "a/y@2 in keys");
    CHECK_TEXT(next_page(node, KEYS), "");
    CHECK_TEXT(ITEMS(node, .job = "a", .lane = "runs"), "");
    CHECK_TEXT(ITEMS(node, .job = "a"), "");

    take(node, "a", KEYS, 3);
    take(node, "b", KEYS, 1);
    exchange(node);
    submit(node, "a", "w", 1);
    take(node, "a", KEYS, 1);
    exchange(node);
    node->last_item = (tickbox_claim){0};
    CHECK_TEXT(next_page(node, NULL), "a/x@1, a/w@1");
    CHECK_TEXT(next_page(node, NULL), "a/z@2, a/y@2");
    CHECK_TEXT(next_page(node, NULL), "");

    node->failing = "read";
    CHECK_TEXT(ITEMS(node, .job = "a"), "failed");
    node->failing = NULL;
    CHECK_TEXT(ITEMS(node, .job = "b"), "b/other@1");
    node_close(node);
}

TESTS(TEST(an_item_comes_back_as_it_was_given),
      TEST(a_take_claims_in_order_of_due_and_then_of_arrival), TEST(lanes_are_reported_exactly),
      TEST(a_submit_takes_the_place_of_a_pending_key_in_any_lane),
      TEST(requests_for_one_key_take_effect_in_order),
      TEST(updates_change_a_hold_and_keep_its_ticket),
      TEST(a_released_item_keeps_its_place_among_those_due_with_it),
      TEST(the_rest_of_a_batch_stays_held_as_its_items_end),
      TEST(a_successor_waits_until_the_hold_of_its_key_ends),
      TEST(a_submit_comes_after_the_updates_of_its_exchange),
      TEST(a_cancel_is_done_if_it_prevents_a_run), TEST(what_a_node_held_is_adopted_as_it_was_held),
      TEST(an_update_of_what_the_node_does_not_hold_does_nothing),
      TEST(a_failed_item_is_revived_once_and_not_over_its_key),
      TEST(failed_items_are_found_by_id_key_or_trigger),
      TEST(a_revival_replaces_only_the_very_item_that_it_names),
      TEST(a_clock_step_moves_pending_items_that_are_relative),
      TEST(schedules_are_taken_a_few_at_a_time_whatever_their_lane), TEST(items_are_read_in_pages));
