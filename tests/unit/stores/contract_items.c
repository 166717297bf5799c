/* What every store does with items that are pending: adding, taking, reviving and reading them. */
#include "node.h"

#include <string.h>

#define KEYS TICKBOX_LANE_KEYS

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
    schedules->from_ticket = after_ticket == 0 ? 0 : after_ticket + 1;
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

static void a_take_with_a_ticket_passes_over_the_items_before_it(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "before", 2);
    submit(node, "a", "wanted", 2);
    submit(node, "a", "early", 1);
    submit(node, "a", "after", 2);
    submit(node, "a", "late", 3);
    exchange(node);
    ITEMS(node, .job = "a", .key = "wanted");

    tickbox_take *const part = take(node, "a", KEYS, PLENTY);

    part->until = 2;
    part->from_ticket = node->last_item.item.ticket;
    CHECK_TEXT(exchange(node), "a/wanted@2, a/after@2");
    CHECK_TEXT(lanes(node), "a/keys:3@1");
    take(node, "a", KEYS, PLENTY);
    CHECK_TEXT(exchange(node), "a/early@1, a/before@2, a/late@3");
    node_close(node);
}

TESTS(TEST(an_item_comes_back_as_it_was_given),
      TEST(a_take_claims_in_order_of_due_and_then_of_arrival), TEST(lanes_are_reported_exactly),
      TEST(a_submit_takes_the_place_of_a_pending_key_in_any_lane),
      TEST(requests_for_one_key_take_effect_in_order),
      TEST(a_failed_item_is_revived_once_and_not_over_its_key),
      TEST(failed_items_are_found_by_id_key_or_trigger),
      TEST(a_revival_replaces_only_the_very_item_that_it_names),
      TEST(a_clock_step_moves_pending_items_that_are_relative),
      TEST(schedules_are_taken_a_few_at_a_time_whatever_their_lane), TEST(items_are_read_in_pages),
      TEST(a_take_with_a_ticket_passes_over_the_items_before_it));
