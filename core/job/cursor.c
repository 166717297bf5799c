/* How a cursor moves from one firing to the next, and through changes of its trigger. */
#include "job/cursor.h"

#include "job/item.h"
#include "job/misfire.h"
#include "job/record.h"
#include "job/run.h"

/* How far the clocks of two nodes may differ without a firing being repeated after an edit. */
#define CLOCK_SKEW TICKBOX_MINUTE

static tickbox_instant following(const struct tb_cursor *cursor, tickbox_instant after)
{
    return tb_schedule_next(cursor->trigger->schedule, cursor->anchor, after);
}

tickbox_instant tb_cursor_jitter(const struct tb_item *item, tickbox_instant from)
{
    const struct tb_cursor *const cursor = item->cursor;
    const struct tb_jobs *const jobs = item->job->jobs;

    if (cursor->trigger->jitter == 0)
        return from;

    const uint64_t seed =
        tb_jitter_seed(jobs->shares_jitter ? NULL : jobs->node, item->job->name, item->name);
    return tb_trigger_planned(cursor->trigger, seed, cursor->anchor, from);
}

void tb_cursor_set_next(struct tb_item *item, tickbox_instant nominal)
{
    struct tb_cursor *const cursor = item->cursor;
    const struct tb_trigger_spec *const trigger = cursor->trigger;
    const enum tb_schedule_timing timing = tb_schedule_timing(trigger->schedule);

    cursor->nominal =
        trigger->count > 0 && cursor->fired >= trigger->count ? TICKBOX_NEVER : nominal;
    item->due = tb_cursor_jitter(item, cursor->nominal);
    item->relative = timing == TB_TIMING_ELAPSED || timing == TB_TIMING_WILDCARD;
}

/* Plans the first firing of a schedule that is first seen at `since`. */
static void start(struct tb_item *item, tickbox_instant since)
{
    struct tb_cursor *const cursor = item->cursor;
    const struct tb_schedule *const schedule = cursor->trigger->schedule;
    tickbox_instant later_anchor;

    tb_cursor_set_next(item, tb_schedule_first(schedule, since, &cursor->anchor));

    /* An interval that counts from its `start`, and not from now, begins at a fixed time. */
    if (tb_schedule_timing(schedule) == TB_TIMING_ELAPSED) {
        tb_schedule_first(schedule, since + 1, &later_anchor);
        item->relative = later_anchor != cursor->anchor;
    }
}

/* An instant that a cursor has passed, or 0 if the clock has since gone back too far for that. */
static tickbox_instant if_believed(tickbox_instant instant, const struct tb_job *job)
{
    return instant <= tb_add(tb_jobs_now(job->jobs), TB_LONGEST_STEP_BACK) ? instant : 0;
}

/* As start(), for a schedule that takes the place of one whose last firing was `last`, or 0. */
static void start_after(struct tb_item *item, tickbox_instant since, tickbox_instant last)
{
    struct tb_cursor *const cursor = item->cursor;
    const tickbox_instant used = TB_MIN(last, tb_add(tb_jobs_now(item->job->jobs), CLOCK_SKEW));

    cursor->fired = 0;
    cursor->catching_up = false;
    start(item, since);
    if (if_believed(last, item->job) == 0)
        return;

    /* An interval counts from the last firing. Its anchor so far is where its `after` ends. */
    if (tb_schedule_is_free_interval(cursor->trigger->schedule)) {
        const tickbox_instant earliest = cursor->anchor;

        cursor->anchor = used;
        tb_cursor_set_next(item, following(cursor, TB_MAX(used, earliest - 1)));
    } else if (cursor->nominal <= used) {
        tb_cursor_set_next(item, following(cursor, used));
    }
}

/* For a trigger that is new, and may be the one that a file has just dropped under another name. */
static void start_new(struct tb_item *item, tickbox_instant since)
{
    const struct tb_removed_triggers *const removed = &item->job->removed_triggers;
    const bool inherits = item->kind == TB_ITEM_TRIGGER && removed->removed_at >= since;
    const tickbox_instant last = inherits ? if_believed(removed->last_firing, item->job) : 0;

    /* It may be renamed again before it fires. */
    item->cursor->previous = TB_MAX(item->cursor->previous, last);
    start_after(item, since, last);
}

/* Records the firings that were due by `since`. Only their own definition can count them. */
static void cancel_owed(struct tb_item *item, tickbox_instant since, const char *cause)
{
    const struct tb_jobs *const jobs = item->job->jobs;
    const bool is_countable = item->cursor->trigger != NULL;

    if (!cause || !jobs->scheduler->started || item->due > since)
        return;
    if (is_countable && !tb_apply_misfire(item, item->due, since))
        return;
    tb_record_unstarted(item, tb_item_next_id(item), item->due,
                        is_countable ? tb_backlog(item, since) : 1, TICKBOX_OUTCOME_CANCELLED,
                        cause);
}

/*
 * For a definition with the same phase: what it is behind with stays owed, if the new one has it.
 */
static void revise(struct tb_item *item, tickbox_instant since)
{
    struct tb_cursor *const cursor = item->cursor;
    const tickbox_instant old_nominal = cursor->nominal;
    const tickbox_instant old_due = item->due;
    const uint64_t old_id = tb_item_next_id(item);

    /* Under `fixed-delay`, the end of the open firing plans the next. */
    if (tb_schedule_mode(cursor->trigger->schedule) == TICKBOX_FIXED_DELAY &&
        !tb_list_is_empty(&item->firings))
        return;

    const tickbox_instant from = TB_MIN(old_nominal - 1, TB_MAX(since - 1, cursor->previous));

    tb_cursor_set_next(item, following(cursor, from));
    if (cursor->nominal > old_nominal && old_due <= since && item->job->jobs->scheduler->started)
        tb_record_unstarted(item, old_id, old_due, 1, TICKBOX_OUTCOME_CANCELLED, TB_CAUSE_EDITED);
}

bool tb_cursor_is_believed(const struct tb_cursor *cursor, tickbox_instant now)
{
    return TB_MAX(cursor->changed_at, cursor->previous) <= tb_add(now, TB_LONGEST_STEP_BACK);
}

void tb_cursor_bind(struct tb_item *item, struct tb_job_spec *owner,
                    const struct tb_trigger_spec *trigger)
{
    struct tb_cursor *const cursor = item->cursor;

    tb_job_spec_ref(owner);
    tb_job_spec_release(item->job->jobs->scheduler, cursor->owner);
    cursor->owner = owner;
    cursor->trigger = trigger;
    item->alarm.priority = trigger ? trigger->priority : 0;

    if (trigger && item->kind == TB_ITEM_TRIGGER) {
        tb_pairs_unref(item->data);
        item->data = tb_pairs_ref(trigger->data);
    }
}

void tb_cursor_follow(struct tb_item *item, struct tb_job_spec *owner,
                      const struct tb_trigger_spec *trigger, tickbox_instant since)
{
    struct tb_cursor *const cursor = item->cursor;
    const tickbox_instant now = tb_jobs_now(item->job->jobs);
    const uint64_t definition = tb_trigger_definition(trigger);
    const uint64_t phase_hash = tb_schedule_phase_hash(trigger->schedule);
    const bool keeps_phase = cursor->phase_hash == phase_hash;
    const bool is_believed = tb_cursor_is_believed(cursor, now);
    const enum tb_cursor_state state = cursor->state;

    /* The wheel orders alarms by priority, which therefore must not change while one is set. */
    tb_alarm_set(item->job->jobs->scheduler, &item->alarm, TICKBOX_NEVER);
    if (state == TB_CURSOR_ACTIVE && is_believed && cursor->definition == definition) {
        tb_cursor_bind(item, owner, trigger);
        return;
    }

    since = TB_MIN(since, now);
    tb_job_run_withdraw(item);
    if (state == TB_CURSOR_ACTIVE && is_believed && !keeps_phase)
        cancel_owed(item, since, TB_CAUSE_EDITED);
    tb_cursor_bind(item, owner, trigger);

    if (!is_believed) {
        /* A retry that kept its time would hold back the new plan. */
        TB_LIST_EACH (link, &item->firings)
            tb_firing_at(link)->due = TB_MIN(tb_firing_at(link)->due, now);
        cursor->previous = 0;
        start_after(item, now, 0);
    } else if (state != TB_CURSOR_ACTIVE && state != TB_CURSOR_DORMANT) {
        start_new(item, since);
    } else if (!keeps_phase || (state == TB_CURSOR_DORMANT && cursor->fired == 0)) {
        start_after(item, since, cursor->previous);
    } else if (state == TB_CURSOR_DORMANT) {
        tb_cursor_set_next(item, following(cursor, TB_MAX(since - 1, cursor->previous)));
    } else {
        revise(item, since);
    }

    cursor->state = TB_CURSOR_ACTIVE;
    cursor->definition = definition;
    cursor->phase_hash = phase_hash;
    cursor->not_before = 0;
    cursor->changed_at = now;
}

void tb_cursor_stop(struct tb_item *item, enum tb_cursor_state state, tickbox_instant since,
                    const char *cause)
{
    struct tb_cursor *const cursor = item->cursor;

    tb_job_run_withdraw(item);
    if (cursor->state == TB_CURSOR_ACTIVE)
        cancel_owed(item, since, cause);
    item->due = TICKBOX_NEVER;
    cursor->state = state;
    cursor->changed_at = since;
    cursor->not_before = 0;
    cursor->delay = TB_DELAY_NONE;
    cursor->catching_up = false;
}

void tb_cursor_retire(struct tb_item *item, enum tb_cursor_state state, tickbox_instant since)
{
    if (state == TB_CURSOR_DORMANT) {
        tb_cursor_stop(item, state, since, "its job was disabled");
        return;
    }
    tb_item_cancel_retries(item, "its trigger was removed");
    tb_cursor_stop(item, state, since, TB_CAUSE_EDITED);
    tb_cursor_bequeath(item->cursor, item->job);
}

void tb_cursor_bequeath(const struct tb_cursor *cursor, struct tb_job *job)
{
    struct tb_removed_triggers *const removed = &job->removed_triggers;

    if (cursor->state != TB_CURSOR_DROPPED)
        return;
    removed->last_firing =
        TB_MAX(if_believed(removed->last_firing, job), if_believed(cursor->previous, job));
    removed->removed_at =
        TB_MAX(if_believed(removed->removed_at, job), if_believed(cursor->changed_at, job));
}

static void count_from(struct tb_item *item, tickbox_instant now)
{
    item->cursor->anchor = now;
    tb_cursor_set_next(item, following(item->cursor, now));
}

void tb_cursor_consume(struct tb_item *item, tickbox_instant now, bool starts)
{
    struct tb_cursor *const cursor = item->cursor;

    item->due = TICKBOX_NEVER;
    cursor->fired++;
    cursor->previous = cursor->nominal;
    cursor->not_before = 0;
    cursor->delay = TB_DELAY_NONE;
    cursor->changed_at = now;

    /* A scheduler that has the definition finds that it is not the one here, and plans from it. */
    if (!cursor->trigger) {
        cursor->nominal++;
        cursor->definition = 0;
        return;
    }

    const tickbox_mode mode = tb_schedule_mode(cursor->trigger->schedule);

    if (mode == TICKBOX_FIXED_RATE)
        tb_cursor_set_next(item, following(cursor, cursor->nominal));
    else if (mode == TICKBOX_FROM_START || !starts)
        count_from(item, now);
    cursor->catching_up = item->due <= now;
    if (!starts)
        tb_cursor_conclude(item, now);
}

void tb_cursor_conclude(struct tb_item *item, tickbox_instant now)
{
    struct tb_cursor *const cursor = item->cursor;

    /* The firing may be one of an earlier schedule, while this one has its own plan or firing. */
    if (cursor->state != TB_CURSOR_ACTIVE || item->due != TICKBOX_NEVER ||
        !tb_list_is_empty(&item->firings))
        return;

    if (!cursor->trigger)
        cursor->definition = 0;
    else if (tb_schedule_mode(cursor->trigger->schedule) == TICKBOX_FIXED_DELAY)
        count_from(item, now);

    if (cursor->trigger && item->due == TICKBOX_NEVER)
        tb_announce_change(item->job->jobs, TICKBOX_DID_FINISH, item->job->name,
                           tb_item_trigger_name(item), tb_item_key(item), NULL);
}

void tb_cursor_follow_clock(struct tb_item *item, tickbox_duration step)
{
    struct tb_cursor *const cursor = item->cursor;
    const tickbox_instant now = tb_jobs_now(item->job->jobs);

    if (cursor->state != TB_CURSOR_ACTIVE)
        return;

    /* Should the clock go back again while no scheduler runs, this is how the next one can tell. */
    cursor->changed_at = TB_MAX(cursor->changed_at, now);
    if (!cursor->trigger)
        return;
    cursor->not_before = 0;

    if (step < -TB_LONGEST_STEP_BACK) {
        cursor->previous = 0;
        cursor->changed_at = now;
        start_after(item, now, 0);
    } else if (item->due == TICKBOX_NEVER || !item->relative) {
        return;
    } else if (tb_schedule_timing(cursor->trigger->schedule) == TB_TIMING_ELAPSED) {
        const tickbox_duration jitter = item->due - cursor->nominal;

        /* By way of the schedule, which knows whether the new time is left out or past the end. */
        cursor->anchor = tb_add(cursor->anchor, step);
        cursor->previous = cursor->previous != 0 ? tb_add(cursor->previous, step) : 0;
        cursor->nominal = following(cursor, tb_add(cursor->nominal, step) - 1);
        item->due = tb_add(cursor->nominal, jitter);
    } else if (step < 0) {
        /* A stored schedule may learn of the step only some time after it. */
        const tickbox_instant from = TB_MIN(now, tb_add(cursor->nominal, step) - 1);

        cursor->anchor = tb_add(cursor->anchor, step); /* which is where its `after` ends */
        tb_cursor_set_next(item, TB_MIN(cursor->nominal, following(cursor, from)));
    }
}
