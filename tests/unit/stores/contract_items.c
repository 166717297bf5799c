/* The contract of plugin.h, for every store: how items are offered, changed and claimed. */
#include "node.h"

static void a_trigger_is_claimed_when_due_and_again_after_its_release(void)
{
    struct node *const node = node_open_empty();

    trigger(node, offer(node, "a"), "t", 10);
    CHECK_TEXT(exchange(node, 9), "");
    CHECK_INT(node->exchange.next_due, 10);
    CHECK_TEXT(exchange(node, 10), "a/t=new@10");
    CHECK_INT(node->exchange.next_due, TICKBOX_NEVER);
    CHECK_TEXT(exchange(node, 50), "");

    change(node, TICKBOX_CHANGE_RELEASE, ITEM(TRIGGER, "a", "t", .state = "second", .due = 20));
    CHECK_TEXT(exchange(node, 50), "a/t=second@20");

    change(node, TICKBOX_CHANGE_RELEASE,
           ITEM(TRIGGER, "a", "t", .state = "done", .due = TICKBOX_NEVER));
    CHECK_TEXT(exchange(node, TICKBOX_NEVER - 1), "");
    CHECK_TEXT(summary(node, "a"), "a");
    node_close(node);
}

static void a_restart_keeps_an_unchanged_trigger_and_outdates_a_changed_one(void)
{
    struct node *node = node_open_empty();
    tickbox_offer *job = offer(node, "a");

    trigger(node, job, "same", 11);
    trigger(node, job, "changed", 12);
    trigger(node, job, "gone", 13);
    exchange(node, 0);

    node = node_restart(node);
    job = offer(node, "a");
    trigger(node, job, "same", 21);
    trigger(node, job, "changed", 22)->definition = 2;
    trigger(node, job, "added", 23);
    CHECK_TEXT(exchange(node, 30), "a/same=new@11 a/added=new@23 a/changed=new@30+72");
    node_close(node);
}

static void a_changed_trigger_keeps_its_state_and_holder_and_is_claimed_though_paused(void)
{
    struct node *const node = node_open_empty();

    trigger(node, offer(node, "a"), "t", 1);
    exchange(node, 1);
    trigger(node, offer(node, "a"), "t", 6)->definition = 2;
    CHECK_TEXT(exchange(node, 5), "");
    change(node, TICKBOX_CHANGE_RELEASE, ITEM(TRIGGER, "a", "t", .state = "revised", .due = 50));
    set_paused(node, "a", true);
    CHECK_TEXT(exchange(node, 9), "");
    CHECK_TEXT(summary(node, "a"), "a,next=50");

    trigger(node, offer(node, "a"), "t", 70)->definition = 3;
    CHECK_TEXT(exchange(node, 9), "a/t=revised@9+72");
    node_close(node);
}

static void a_removed_trigger_stays_until_it_is_neither_running_nor_retrying(void)
{
    struct node *node = node_open_empty();
    tickbox_offer *const job = offer(node, "a");

    trigger(node, job, "running", 1);
    trigger(node, job, "retrying", 2);
    exchange(node, 2);
    change(node, TICKBOX_CHANGE_HOLD,
           ITEM(TRIGGER, "a", "running", .state = "s", .due = 1, .flags = TICKBOX_ITEM_RUNNING));
    change(node, TICKBOX_CHANGE_RELEASE,
           ITEM(TRIGGER, "a", "retrying", .state = "s", .due = 40, .flags = TICKBOX_ITEM_RETRYING));
    exchange(node, 3);

    node = node_restart(node);
    offer(node, "a");
    CHECK_TEXT(exchange(node, 9), "a/retrying=s@9+204 a/running=s@9+202");

    change(node, TICKBOX_CHANGE_RELEASE,
           ITEM(TRIGGER, "a", "running", .state = "s", .due = 9, .flags = TICKBOX_ITEM_REMOVED));
    change(node, TICKBOX_CHANGE_RELEASE,
           ITEM(TRIGGER, "a", "retrying", .state = "again", .due = 9, .flags = 204));
    CHECK_TEXT(exchange(node, 9), "a/retrying=again@9+204");
    change(node, TICKBOX_CHANGE_RELEASE,
           ITEM(TRIGGER, "a", "retrying", .state = "unaware", .due = 9, .flags = 72));
    CHECK_TEXT(exchange(node, 9), "a/retrying=unaware@9+200");
    change(node, TICKBOX_CHANGE_RELEASE,
           ITEM(TRIGGER, "a", "retrying", .state = "s", .due = 9, .flags = 200));
    CHECK_TEXT(exchange(node, 9), "");
    CHECK_TEXT(summary(node, NULL), "");
    node_close(node);
}

static void what_a_node_held_comes_back_with_its_flags(void)
{
    struct node *node = node_open_empty();

    offer(node, "a")->presume = true;
    offer(node, "b");
    submit(node, "a", "presumed", "s", 1);
    submit(node, "a", "running", "s", 2);
    submit(node, "b", "plain", "s", 3);
    CHECK_TEXT(exchange(node, 3), "a/presumed=s@1 a/running=s@2 b/plain=s@3");
    change(node, TICKBOX_CHANGE_HOLD,
           ITEM(KEY, "a", "running", .state = "begun", .due = 4, .flags = TICKBOX_ITEM_RUNNING));
    CHECK_TEXT(exchange(node, 9), "");

    node = node_restart(node);
    offer(node, "a");
    offer(node, "b");
    finish(node, "a", "presumed"); /* not held any more, and so ignored */
    CHECK_TEXT(exchange(node, 9), "a/presumed=s@1+1 b/plain=s@3 a/running=begun@4+2");
    node_close(node);
}

static void work_of_a_job_that_is_not_offered_is_kept(void)
{
    struct node *const node = node_open_empty();

    trigger(node, offer(node, "a"), "t", 5);
    submit(node, "a", "k", "s", 6);
    submit(node, "never", "k", "s", 1);
    CHECK_TEXT(exchange(node, 2), "");
    offer(node, "a")->withdrawn = true;
    CHECK_TEXT(exchange(node, 9), "");
    CHECK_TEXT(summary(node, NULL), "a,next=5,one_shots=1 never,next=1,one_shots=1");

    trigger(node, offer(node, "a"), "t", 8);
    CHECK_TEXT(exchange(node, 9), "a/t=new@5 a/k=s@6");
    node_close(node);
}

static void requests_for_one_key_apply_in_order(void)
{
    struct node *const node = node_open_empty();

    offer(node, "a");
    submit(node, "a", "old", "s", 50);
    exchange(node, 0);

    const tickbox_change *const unknown = cancel(node, "a", "moved");

    submit(node, "a", "moved", "first", 1);
    submit(node, "a", "dropped", "s", 2);
    submit(node, "a", "moved", "second", 30);

    const tickbox_change *const dropped = cancel(node, "a", "dropped");
    const tickbox_change *const twice = cancel(node, "a", "dropped");
    const tickbox_change *const old = cancel(node, "a", "old");

    CHECK_TEXT(exchange(node, 20), "");
    CHECK(!unknown->removed && dropped->removed && !twice->removed && old->removed);
    CHECK_INT(node->exchange.next_due, 30);
    CHECK_TEXT(exchange(node, 99), "a/moved=second@30");
    node_close(node);
}

static void a_busy_key_gets_one_successor(void)
{
    struct node *const node = node_open_empty();

    offer(node, "a");
    submit(node, "a", "k", "first", 1);
    exchange(node, 1);
    submit(node, "a", "k", "second", 2);
    exchange(node, 9);
    submit(node, "a", "k", "third", 3)->item.flags = TICKBOX_ITEM_RELATIVE;
    CHECK_TEXT(exchange(node, 9), "");

    finish(node, "a", "k");
    CHECK_TEXT(exchange(node, 9), "a/k=third@3+32");
    finish(node, "a", "k");
    CHECK_TEXT(exchange(node, 9), "");
    CHECK_TEXT(summary(node, NULL), "");
    node_close(node);
}

static void cancelling_a_busy_key_removes_only_its_successor(void)
{
    struct node *node = node_open_empty();

    offer(node, "a")->presume = true;
    submit(node, "a", "k", "first", 1);
    exchange(node, 1);

    node = node_restart(node); /* held by nobody now, but presumed */
    submit(node, "a", "k", "second", 2);
    exchange(node, 9);

    const tickbox_change *const successor = cancel(node, "a", "k");
    const tickbox_change *const busy = cancel(node, "a", "k");

    offer(node, "a");
    CHECK_TEXT(exchange(node, 9), "a/k=first@1+1");
    CHECK(successor->removed && !busy->removed);
    finish(node, "a", "k");
    CHECK_TEXT(exchange(node, 9), "");
    node_close(node);
}

static void a_key_that_waits_to_retry_is_replaced_with_its_successor(void)
{
    struct node *const node = node_open_empty();

    offer(node, "a");
    submit(node, "a", "k", "first", 1);
    exchange(node, 1);
    submit(node, "a", "k", "second", 2);
    exchange(node, 2);

    change(node, TICKBOX_CHANGE_RELEASE,
           ITEM(KEY, "a", "k", .state = "again", .due = 5, .flags = TICKBOX_ITEM_RETRYING));
    exchange(node, 3);
    CHECK_TEXT(summary(node, "a"), "a,next=5,retrying=1,one_shots=2");
    submit(node, "a", "k", "third", 7);
    CHECK_TEXT(exchange(node, 9), "a/k=third@7");
    finish(node, "a", "k");
    CHECK_TEXT(exchange(node, 9), "");
    node_close(node);
}

static void a_key_that_is_released_is_moved_or_cancelled_in_the_same_exchange(void)
{
    struct node *const node = node_open_empty();

    offer(node, "a")->presume = true;
    submit(node, "a", "moved", "first", 1);
    submit(node, "a", "dropped", "first", 1);
    exchange(node, 1);

    tickbox_change *const dropped = cancel(node, "a", "dropped");

    change(node, TICKBOX_CHANGE_RELEASE, ITEM(KEY, "a", "dropped", .state = "first", .due = 1));
    change(node, TICKBOX_CHANGE_RELEASE, ITEM(KEY, "a", "moved", .state = "first", .due = 1));
    submit(node, "a", "moved", "second", 2);
    submit(node, "a", "moved", "third", 3);
    CHECK_TEXT(exchange(node, 9), "a/moved=third@3");
    CHECK(dropped->removed);
    CHECK_TEXT(summary(node, "a"), "a,next=3,one_shots=1");
    node_close(node);
}

static void claims_go_by_time_then_priority_then_arrival(void)
{
    struct node *const node = node_open_empty();

    trigger(node, offer(node, "a"), "low", 2)->item.priority = -1;
    trigger(node, offer(node, "b"), "high", 2)->item.priority = 5;
    offer(node, "c");
    submit(node, "c", "z", "s", 2);
    submit(node, "c", "y", "s", 2);
    submit(node, "c", "x", "s", 1);
    change(node, TICKBOX_CHANGE_SUBMIT,
           ITEM(RUN, "c", "x", .state = "run", .due = 2, .priority = 1));
    CHECK_TEXT(exchange(node, 2), "c/x=s@1 b/high=new@2 c/x=run@2 c/z=s@2 c/y=s@2 a/low=new@2");
    node_close(node);
}

static void claims_stay_within_the_rooms(void)
{
    struct node *const node = node_open_empty();
    tickbox_offer *const job = offer(node, "a");

    trigger(node, job, "second", 2);
    trigger(node, job, "first", 1);
    trigger(node, job, "third", 3);
    offer(node, "b")->queue = 1;
    for (int i = 4; i < 9; i++)
        submit(node, "b", node_format(node, "%d", i), "s", i);
    node->exchange.room_count = 0;
    CHECK_TEXT(exchange(node, 9), "");

    node->exchange.room_count = QUEUES;
    node->rooms[0] = 2;
    node->rooms[1] = 1;
    CHECK_TEXT(exchange(node, 9), "a/first=new@1 a/second=new@2 b/4=s@4");
    node->rooms[1] = PLENTY;
    node->one_shot_room = 0;
    CHECK_TEXT(exchange(node, 9), "a/third=new@3");
    node->one_shot_room = 2;
    CHECK_TEXT(exchange(node, 9), "b/5=s@5 b/6=s@6");
    node_close(node);
}

static void a_backlog_starves_no_other_job(void)
{
    struct node *const node = node_open_empty();
    struct tb_text all = {0};

    offer(node, "flood");
    for (int i = 0; i < 100; i++)
        submit(node, "flood", node_format(node, "%d", i), "s", 1);
    offer(node, "key");
    submit(node, "key", "k", "s", 5);
    trigger(node, offer(node, "timed"), "t", 6);

    node->rooms[0] = 1;
    for (int i = 0; i < 4; i++) {
        tb_text_add(&all, exchange(node, 9));
        CHECK_INT(node->claim_count, 1);
    }
    CHECK_CONTAINS(tb_text_string(&all), "key/k");
    CHECK_CONTAINS(tb_text_string(&all), "timed/t");

    /* Nor is room wasted on jobs that have little to do. */
    submit(node, "key", "other", "s", 5);
    node->rooms[0] = 50;
    CHECK_CONTAINS(exchange(node, 9), "key/other");
    CHECK(node->claim_count >= 25 && node->claim_count <= 50);
    tb_text_free(&all);
    node_close(node);
}

static void a_paused_job_gives_only_urgent_items(void)
{
    struct node *node = node_open_empty();

    set_paused(node, "a", true);
    set_paused(node, "[all]", true);
    set_paused(node, "b", true);
    set_paused(node, "b", false);
    exchange(node, 0);
    CHECK_TEXT(paused_names(node), "[all] a");

    node = node_restart(node);
    trigger(node, offer(node, "a"), "t", 1);
    submit(node, "a", "k", "s", 2);
    change(node, TICKBOX_CHANGE_SUBMIT,
           ITEM(RUN, "a", "now", .state = "s", .due = 3, .flags = TICKBOX_ITEM_URGENT));
    CHECK_TEXT(exchange(node, 9), "a/now=s@3+8");
    CHECK_TEXT(tb_text_string(&node->paused), "[all] a .");

    set_paused(node, "a", false);
    CHECK_TEXT(exchange(node, 9), "a/t=new@1 a/k=s@2");
    set_paused(node, "a", true);
    change(node, TICKBOX_CHANGE_RELEASE, ITEM(TRIGGER, "a", "t", .state = "s", .due = 4));
    CHECK_TEXT(exchange(node, 9), "");
    set_paused(node, "a", false);
    CHECK_TEXT(exchange(node, 9), "a/t=s@4");
    node_close(node);
}

static void a_clock_step_moves_relative_items_that_are_not_held(void)
{
    struct node *const node = node_open_empty();

    offer(node, "a");
    submit(node, "a", "held", "s", 100)->item.flags = TICKBOX_ITEM_RELATIVE;
    submit(node, "a", "relative", "s", 200)->item.flags = TICKBOX_ITEM_RELATIVE;
    submit(node, "a", "kept", "s", TICKBOX_NEVER)->item.flags = TICKBOX_ITEM_RELATIVE;
    submit(node, "a", "fixed", "s", 170);
    exchange(node, 150);

    node->exchange.clock_step = -40;
    CHECK_TEXT(exchange(node, 110), "");
    CHECK_TEXT(summary(node, "a"), "a,next=100,one_shots=4");
    CHECK_TEXT(exchange(node, TICKBOX_NEVER - 1), "a/relative=s@160+32 a/fixed=s@170");
    node_close(node);
}

static void nothing_is_claimed_early_after_the_clock_went_back(void)
{
    struct node *const node = node_open_empty();

    trigger(node, offer(node, "a"), "t", 50);
    node->rooms[0] = 0;
    exchange(node, 60);
    node->rooms[0] = 1;
    CHECK_TEXT(exchange(node, 40), "");
    CHECK_INT(node->exchange.next_due, 50);
    node_close(node);
}

static void thousands_of_items_are_each_claimed_once(void)
{
    enum { JOBS = 300, KEYS = 3000 };
    struct node *const node = node_open_empty();
    uint64_t seed = 1;
    size_t claimed = 0;

    for (int i = 0; i < JOBS; i++)
        trigger(node, offer(node, node_format(node, "%d", i)), "t",
                (tickbox_instant)random_below(&seed, 100));
    for (int i = 0; i < KEYS; i++)
        submit(node, node_format(node, "%d", (int)random_below(&seed, JOBS)),
               node_format(node, "%d", i), "s", (tickbox_instant)random_below(&seed, 100));

    node->rooms[0] = 250;
    for (tickbox_instant now = 0; now < 100 || node->claim_count > 0; now += 10) {
        exchange(node, now);
        CHECK(node->claim_count <= 250);
        claimed += node->claim_count;
    }
    CHECK_INT(claimed, JOBS + KEYS);
    node_close(node);
}

TESTS(TEST(a_trigger_is_claimed_when_due_and_again_after_its_release),
      TEST(a_restart_keeps_an_unchanged_trigger_and_outdates_a_changed_one),
      TEST(a_changed_trigger_keeps_its_state_and_holder_and_is_claimed_though_paused),
      TEST(a_removed_trigger_stays_until_it_is_neither_running_nor_retrying),
      TEST(what_a_node_held_comes_back_with_its_flags),
      TEST(work_of_a_job_that_is_not_offered_is_kept), TEST(requests_for_one_key_apply_in_order),
      TEST(a_busy_key_gets_one_successor), TEST(cancelling_a_busy_key_removes_only_its_successor),
      TEST(a_key_that_waits_to_retry_is_replaced_with_its_successor),
      TEST(a_key_that_is_released_is_moved_or_cancelled_in_the_same_exchange),
      TEST(claims_go_by_time_then_priority_then_arrival), TEST(claims_stay_within_the_rooms),
      TEST(a_backlog_starves_no_other_job), TEST(a_paused_job_gives_only_urgent_items),
      TEST(a_clock_step_moves_relative_items_that_are_not_held),
      TEST(nothing_is_claimed_early_after_the_clock_went_back),
      TEST(thousands_of_items_are_each_claimed_once));
