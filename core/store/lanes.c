/* Naming lanes, and knowing which of them have something for this node. */
#include "store/lanes.h"

#include "job/pause.h"
#include "job/startup.h"
#include "store/demand.h"
#include "store/live_nodes.h"
#include "store/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CANCELLED_AT_ONCE = 2048,
    MOST_JUDGED_AT_ONCE = 512,
    MOST_FAILED = 100000, /* of a job; past that the oldest go */
};

/* Stores keep these names. */
static const char *const classes[] = {
    [TB_LANE_KEYS] = TICKBOX_LANE_KEYS,
    [TB_LANE_RUNS] = "runs",
    [TB_LANE_ALERTS] = "alerts",
    [TB_LANE_URGENT] = "urgent",
    [TB_LANE_NODE] = "node",
    [TB_LANE_SUCCESSORS] = TICKBOX_LANE_SUCCESSORS,
    [TB_LANE_PROPOSALS] = TICKBOX_LANE_PROPOSALS,
    [TB_LANE_FAILED] = TICKBOX_LANE_FAILED,
    [TB_LANE_UNREADABLE] = TB_LANE_NAME_UNREADABLE,
};
static const char *const conditions[] = {
    [TB_LANE_PLAIN] = "",
    [TB_LANE_RETRYING] = " retrying",
    [TB_LANE_FAILING] = " failing",
    [TB_LANE_PAUSED] = " paused",
};

/* ---- Names ---- */

const char *tb_lane_name_for(struct tb_stored_job *stored, const struct tb_item *item)
{
    static const enum tb_lane_class by_urgency[] = {
        [TB_URGENCY_NORMAL] = TB_LANE_RUNS,
        [TB_URGENCY_ALERT] = TB_LANE_ALERTS,
        [TB_URGENCY_URGENT] = TB_LANE_URGENT,
    };
    const char *argument = item->origin ? item->origin->node : NULL;
    const enum tb_lane_class class = item->kind == TB_ITEM_KEY ? TB_LANE_KEYS
                                     : argument                ? TB_LANE_NODE
                                                               : by_urgency[item->urgency];
    enum tb_lane_condition condition = TB_LANE_PLAIN;

    if (item->has_failed)
        return TICKBOX_LANE_FAILED;

    /* A key that is submitted goes to the plain lane, and here only once it has been claimed. */
    if (item->job && tb_name_is_paused(stored->job, item->kind, item->name)) {
        condition = TB_LANE_PAUSED;
        argument = item->name;
    } else if (item->job && tb_item_next_retry(item)) {
        condition = TB_LANE_RETRYING;
    } else if (item->cursor && item->cursor->failing) {
        condition = TB_LANE_FAILING;
    }
    if (condition == TB_LANE_PLAIN && !argument)
        return classes[class];

    struct tb_text *const text = tb_batch_scratch(stored->store);

    tb_text_format(text, "%s%s%s%s", classes[class], conditions[condition], argument ? ":" : "",
                   argument ? argument : "");
    return text->failed ? NULL : tb_arena_string(&stored->store->batch.strings, text->bytes);
}

static size_t find_word(const char *const *words, size_t count, const char *text, size_t length)
{
    size_t index = 0;

    while (index < count &&
           (strncmp(words[index], text, length) != 0 || words[index][length] != '\0'))
        index++;
    return index;
}

static void read_name(struct tb_lane *lane)
{
    const char *const condition = lane->name + strcspn(lane->name, " :");
    const char *const end = strchrnul(condition, ':');
    const size_t index =
        find_word(conditions, TB_COUNT(conditions), condition, (size_t)(end - condition));

    lane->class = (enum tb_lane_class)find_word(classes, TB_COUNT(classes), lane->name,
                                                (size_t)(condition - lane->name));
    lane->condition = index < TB_COUNT(conditions) ? (enum tb_lane_condition)index : TB_LANE_PLAIN;
    lane->argument = *end == ':' ? end + 1 : end;
}

enum tb_urgency tb_lane_urgency(const struct tb_lane *lane)
{
    return lane->class == TB_LANE_URGENT   ? TB_URGENCY_URGENT
           : lane->class == TB_LANE_ALERTS ? TB_URGENCY_ALERT
                                           : TB_URGENCY_NORMAL;
}

/* ---- The copy ---- */

static void ring(struct tb_alarm *alarm)
{
    tb_lane_review(TB_CONTAINER(alarm, struct tb_lane, alarm));
}

static struct tb_lane *obtain(struct tb_stored_job *stored, const char *name)
{
    struct tb_entry *const entry = tb_table_find(&stored->lanes_by_name, name);

    if (entry)
        return TB_CONTAINER(entry, struct tb_lane, entry);

    struct tb_lane *const lane = calloc(1, sizeof *lane + strlen(name) + 1);
    if (!lane)
        return NULL;

    stpcpy(lane->name, name);
    read_name(lane);
    lane->stored = stored;
    lane->first_due = TICKBOX_NEVER;
    tb_list_init(&lane->wait_link);
    tb_alarm_init(&lane->alarm, ring, 0);
    tb_table_add(&stored->lanes_by_name, &lane->entry, lane->name);
    tb_list_append(&stored->lanes, &lane->link);
    if (!stored->has_had_items)
        tb_stored_job_touch(stored);
    stored->has_had_items = true;
    return lane;
}

void tb_lane_free(struct tb_lane *lane)
{
    tb_alarm_set(lane->stored->store->scheduler, &lane->alarm, TICKBOX_NEVER);
    tb_table_remove(&lane->stored->lanes_by_name, &lane->entry);
    tb_list_remove(&lane->link);
    tb_list_remove(&lane->wait_link);
    tb_array_free(&lane->wanted);
    free(lane);
}

int tb_lane_receive(struct tb_store *store, const tickbox_lane *reported)
{
    struct tb_stored_job *const stored = tb_stored_job_obtain(store, reported->job);

    /* An item without a job is none of tickbox's making. */
    if (stored && !stored->job)
        return 0;

    struct tb_lane *const lane = stored ? obtain(stored, reported->name) : NULL;
    if (!lane)
        return -ENOMEM;

    lane->count = reported->count;
    lane->first_due = reported->count > 0 ? reported->first_due : TICKBOX_NEVER;
    lane->generation = store->generation;
    tb_lane_review(lane);
    return 0;
}

void tb_lanes_sweep(struct tb_stored_job *stored)
{
    TB_LIST_EACH (link, &stored->lanes) {
        struct tb_lane *const lane = tb_lane_at(link);

        if (lane->generation != stored->store->generation) {
            lane->count = 0;
            lane->first_due = TICKBOX_NEVER;
            tb_lane_review(lane);
        }
    }
}

void tb_lane_expect_item(struct tb_stored_job *stored, const char *name)
{
    /* Without memory, the item is claimed one exchange later. */
    struct tb_lane *const lane = obtain(stored, name);

    if (lane && !lane->is_expected) {
        lane->is_expected = true;
        tb_lane_review(lane);
    }
}

void tb_lane_expect(struct tb_store *store, const char *job)
{
    const struct tb_job *const found = tb_job_lookup(store->jobs, job);

    if (found && tb_job_is_active(found))
        tb_lane_expect_item(found->kept, TICKBOX_LANE_KEYS);
}

void tb_lane_fetch(struct tb_stored_job *stored, const char *name, struct tb_lane_place place)
{
    struct tb_entry *const entry = tb_table_find(&stored->lanes_by_name, name);

    if (entry) {
        struct tb_lane *const lane = TB_CONTAINER(entry, struct tb_lane, entry);
        struct tb_lane_place *const added = tb_array_add(&lane->wanted, sizeof *added);

        /* Without memory, it is claimed when it is due. */
        if (added)
            *added = place;
        tb_lane_review(lane);
    }
}

/* ---- What to do about a lane ---- */

static bool is_to_be_emptied(const struct tb_lane *lane)
{
    const struct tb_store *const store = lane->stored->store;

    if (lane->stored->is_being_emptied)
        return true;
    if (lane->class == TB_LANE_PROPOSALS)
        return lane->stored->job->spec != NULL;
    if (lane->class == TB_LANE_FAILED)
        return lane->count > MOST_FAILED;
    return lane->class == TB_LANE_NODE && !tb_startup_is_ours(store->jobs, lane->argument) &&
           !tb_node_is_named(store, lane->argument);
}

/* A pause of the whole job is not looked at here, but when it is the job's turn to claim. */
static bool is_for_this_node(const struct tb_lane *lane)
{
    const struct tb_job *const job = lane->stored->job;

    if (lane->class > TB_LANE_NODE || !tb_job_is_active(job))
        return false;
    if (lane->class == TB_LANE_NODE)
        return tb_startup_is_ours(job->jobs, lane->argument);
    return lane->condition != TB_LANE_PAUSED ||
           !tb_name_is_paused(job, TB_ITEM_KEY, lane->argument);
}

void tb_lane_review(struct tb_lane *lane)
{
    struct tb_stored_job *const stored = lane->stored;
    struct tb_store *const store = stored->store;

    if (lane->is_sent)
        return;
    tb_list_remove(&lane->wait_link);
    tb_alarm_set(store->scheduler, &lane->alarm, TICKBOX_NEVER);

    const bool is_wanted = tb_store_is_working(store) && !store->scheduler->shutting_down;

    lane->is_expected = lane->is_expected && is_wanted && is_for_this_node(lane);
    if (lane->count == 0 && !lane->is_expected) {
        tb_lane_free(lane);
        tb_stored_job_touch(stored);
    } else if (is_wanted && (is_to_be_emptied(lane) || lane->wanted.count > 0)) {
        tb_list_append(&store->unsettled_lanes, &lane->wait_link);
        tb_store_wake(store);
    } else if (!is_wanted || !is_for_this_node(lane)) {
        return;
    } else if (lane->is_expected || lane->first_due <= tb_jobs_now(store->jobs)) {
        tb_list_append(&stored->due_lanes, &lane->wait_link);
        tb_demand_note(stored);
    } else {
        tb_alarm_set(store->scheduler, &lane->alarm,
                     tb_elapsed_of(store->scheduler, lane->first_due));
    }
}

int tb_lane_take(struct tb_lane *lane, tickbox_instant until, size_t count, tickbox_hold hold,
                 size_t group)
{
    struct tb_stored_job *const stored = lane->stored;
    tickbox_take *const take = tb_array_add(&stored->store->batch.takes, sizeof *take);

    if (!take)
        return -ENOMEM;

    *take = (tickbox_take){stored->name, lane->name, until, count, hold, group, 0};
    lane->is_sent = true;
    lane->is_expected = false;
    tb_list_remove(&lane->wait_link);
    tb_list_append(&stored->sent_lanes, &lane->wait_link);
    tb_batch_note_job(stored);
    return 0;
}

/* An exchange has one take for a lane, so the others that are wanted wait for the next. */
static int take_wanted(struct tb_lane *lane)
{
    const struct tb_array *const takes = &lane->stored->store->batch.takes;
    const struct tb_lane_place *const place =
        (const struct tb_lane_place *)lane->wanted.elements + lane->wanted.count - 1;

    if (tb_lane_take(lane, place->due, 1, TICKBOX_HOLD_WAITING, 0) < 0)
        return -ENOMEM;
    ((tickbox_take *)takes->elements)[takes->count - 1].from_ticket = place->ticket;
    lane->wanted.count--;
    return 0;
}

int tb_lanes_settle(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->unsettled_lanes) {
        struct tb_lane *const lane = tb_waiting_lane_at(link);
        const size_t count =
            lane->class == TB_LANE_PROPOSALS ? MOST_JUDGED_AT_ONCE : MOST_CANCELLED_AT_ONCE;
        const bool fetches = lane->wanted.count > 0 && !is_to_be_emptied(lane);

        if ((fetches ? take_wanted(lane)
                     : tb_lane_take(lane, TICKBOX_NEVER, count, TICKBOX_HOLD_WAITING, 0)) < 0)
            return -ENOMEM;
        store->batch.settles = true;
    }
    return 0;
}

void tb_lanes_unseal(struct tb_stored_job *stored)
{
    for (struct tb_link *link; (link = tb_list_take(&stored->sent_lanes));) {
        tb_waiting_lane_at(link)->is_sent = false;
        tb_lane_review(tb_waiting_lane_at(link));
    }
}

void tb_lanes_summarize(const struct tb_stored_job *stored, struct tb_summary *summary)
{
    const tickbox_instant now = tb_jobs_now(stored->store->jobs);

    TB_LIST_EACH (link, &stored->lanes) {
        const struct tb_lane *const lane = tb_lane_at(link);
        const bool is_paused = lane->condition == TB_LANE_PAUSED &&
                               tb_name_is_paused(stored->job, TB_ITEM_KEY, lane->argument);

        if (lane->class == TB_LANE_KEYS || lane->class == TB_LANE_SUCCESSORS ||
            lane->class == TB_LANE_PROPOSALS)
            summary->one_shots += lane->count;
        summary->failing += lane->condition == TB_LANE_FAILING ? lane->count : 0;
        summary->failed += lane->class == TB_LANE_FAILED ? lane->count : 0;
        if (lane->class > TB_LANE_PROPOSALS || is_paused)
            continue;

        summary->next = TB_MIN(summary->next, lane->first_due);
        summary->retrying += lane->condition == TB_LANE_RETRYING ? lane->count : 0;
        summary->has_due_one_shots |= lane->first_due <= now;
    }
}
