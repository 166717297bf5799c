/* What every store does with items that nodes hold: updates, successors, cancels and adoption. */
#include "node.h"

#include <string.h>

#define KEYS TICKBOX_LANE_KEYS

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

    update(node, TICKBOX_UPDATE_PERMITTED, item);
    exchange(node);
    CHECK_TEXT(ITEMS(node, .job = "a"), "a/k@2=again");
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

TESTS(TEST(updates_change_a_hold_and_keep_its_ticket),
      TEST(a_released_item_keeps_its_place_among_those_due_with_it),
      TEST(the_rest_of_a_batch_stays_held_as_its_items_end),
      TEST(a_successor_waits_until_the_hold_of_its_key_ends),
      TEST(a_submit_comes_after_the_updates_of_its_exchange),
      TEST(a_cancel_is_done_if_it_prevents_a_run), TEST(what_a_node_held_is_adopted_as_it_was_held),
      TEST(an_update_of_what_the_node_does_not_hold_does_nothing));
