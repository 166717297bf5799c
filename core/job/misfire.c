/* What a cursor does about the firings that it is late for. */
#include "job/misfire.h"

#include "engine/executor.h"
#include "job/backend.h"
#include "job/lock.h"
#include "job/pause.h"
#include "job/record.h"
#include "util/hash.h"

#include <stdio.h>

uint64_t tb_backlog(const struct tb_item *item, tickbox_instant now)
{
    const struct tb_cursor *const cursor = item->cursor;
    const struct tb_trigger_spec *const trigger = cursor->trigger;
    const uint64_t most = trigger->count > 0 ? trigger->count - cursor->fired : UINT64_MAX;
    tickbox_instant position = cursor->nominal;

    if (tb_schedule_mode(trigger->schedule) != TICKBOX_FIXED_RATE || most <= 1)
        return 1;

    /* Those that are past whatever their jitter need not be visited. */
    uint64_t past = 1 + tb_schedule_skip(trigger->schedule, cursor->anchor, &position,
                                         now - trigger->jitter, most - 1);

    for (; trigger->jitter > 0 && past < most; past++) {
        position = tb_schedule_next(trigger->schedule, cursor->anchor, position);
        if (position > now || tb_cursor_jitter(item, position) > now)
            break;
    }
    return past;
}

/* Why a run has been in its executor's queue from `noticed` until now. */
static const char *queue_cause(const struct tb_job *job, tickbox_instant noticed,
                               tickbox_instant now)
{
    const struct tb_executor *const executor = job->spec ? job->spec->executor : NULL;
    const tickbox_instant released =
        executor ? tb_instant_of(job->jobs->scheduler, executor->held_back_until) : noticed;

    return released - noticed > now - released ? "its executor held it back" : "no worker was free";
}

/*
 * The reason that the item's next firing is only about to start now. The earliest one counts, but
 * downtime comes first only if it is most of the wait.
 */
static const char *miss_cause(const struct tb_item *item, tickbox_instant noticed,
                              tickbox_instant now)
{
    static const char *const delays[] = {
        [TB_DELAY_LEFT_OUT] = "it would have started in time that its trigger leaves out",
        [TB_DELAY_NODE_GONE] = "the node that had claimed it went away",
        [TB_DELAY_UNDEFINED] = "no running scheduler had its trigger",
        [TB_DELAY_LOCK] = "it waited for a lock",
        [TB_DELAY_UNREADABLE] = "its schedule could not be read",
        [TB_DELAY_IN_LINE] = "it waited for a lock",
    };
    const struct tb_job *const job = item->job;
    const struct tb_jobs *const jobs = job->jobs;
    const struct tb_trigger *const trigger =
        item->kind == TB_ITEM_TRIGGER ? tb_job_trigger(job, item->name) : NULL;
    const tickbox_instant due = item->due;
    const bool was_paused = (job->paused_at <= due && due < job->resumed_at) ||
                            (trigger && trigger->paused_at <= due && due < trigger->resumed_at) ||
                            item->cursor->delay == TB_DELAY_PAUSED;
    const tickbox_duration before_outage = TB_MAX(jobs->down_since - due, 0);
    const tickbox_duration outage = jobs->served_since - due - before_outage;
    const bool was_down = outage > 0 && !was_paused;

    if (was_down && outage >= now - due - outage)
        return "the scheduler was not running";
    if (due < job->resumed_at || tb_job_is_paused(job, item->urgency))
        return "the job was paused";
    if ((trigger && due < trigger->resumed_at) || tb_item_is_paused(item) ||
        item->cursor->delay == TB_DELAY_PAUSED)
        return item->kind == TB_ITEM_KEY ? "its key was paused" : "its trigger was paused";
    if (due < jobs->clock_set_at)
        return "the clock was set forward";
    if (due < jobs->backend_healed_at || jobs->backend->problem(jobs, NULL))
        return "the store was failing";
    if (item->cursor->delay != TB_DELAY_NONE)
        return delays[item->cursor->delay];
    if (job->running > 0 || job->last_ended - due > now - job->last_ended)
        return "an earlier run had not finished";
    if (tb_locks_have_delayed(item))
        return delays[TB_DELAY_LOCK];
    if (due < job->taken_until)
        return "another node was busy with the job";
    if (now - noticed + before_outage >= noticed - due - before_outage)
        return queue_cause(job, noticed - before_outage, now);
    if (was_down)
        return "the scheduler was not running";
    if (due < jobs->up_since)
        return "none of the nodes that were running could start it";
    if (due < job->enabled_at)
        return "its job was disabled or absent";
    if (due < job->queued_until)
        return queue_cause(job, due, now);
    return "the machine was suspended or the scheduler held up";
}

/* The first instant from `now` on at which a run of the trigger may start. */
static tickbox_instant earliest_start(const struct tb_trigger_spec *trigger, tickbox_instant now)
{
    const tickbox_instant since = TB_MAX(now - trigger->grace, 0);

    return TB_MAX(tb_schedule_allowed_from(trigger->schedule, since), now);
}

static bool is_past_end(const struct tb_trigger_spec *trigger, tickbox_instant start)
{
    return start == TICKBOX_NEVER ||
           start > tb_add(tb_schedule_end(trigger->schedule), trigger->grace);
}

bool tb_backlog_is_too_late(const struct tb_item *item, tickbox_instant now)
{
    const struct tb_cursor *const cursor = item->cursor;
    const struct tb_trigger_spec *const trigger = cursor->trigger;
    tickbox_instant newest = cursor->nominal;

    if (!trigger || trigger->misfire != TB_MISFIRE_SKIP || now - item->due <= trigger->grace)
        return false;

    const uint64_t past = tb_backlog(item, now);

    if (past == 1)
        return true;
    tb_schedule_skip(trigger->schedule, cursor->anchor, &newest, now, past - 1);
    return now - tb_cursor_jitter(item, newest) > trigger->grace;
}

bool tb_apply_misfire(struct tb_item *item, tickbox_instant noticed, tickbox_instant now)
{
    static const char *const policies[] = {
        [TB_MISFIRE_RUN_ONCE] = "misfire = run-once",
        [TB_MISFIRE_SKIP] = "misfire = skip",
        [TB_MISFIRE_RUN_ALL] = "more than max_catch_up",
    };
    struct tb_cursor *const cursor = item->cursor;
    const struct tb_trigger_spec *const trigger = cursor->trigger;
    const tickbox_instant oldest = item->due;
    const uint64_t past = tb_backlog(item, now);

    if (past == 1 && now - oldest <= trigger->grace)
        return true;

    const bool has_ended = is_past_end(trigger, earliest_start(trigger, now));
    const bool runs_all = trigger->misfire == TB_MISFIRE_RUN_ALL && !has_ended;
    const uint64_t missed = past - TB_MIN(past, runs_all ? TB_MAX(trigger->max_catch_up, 1) : 1);

    if (missed == 0 && runs_all)
        return true;

    const char *const reason = miss_cause(item, noticed, now);

    if (missed > 0) {
        tickbox_instant position = cursor->nominal;

        cursor->fired +=
            tb_schedule_skip(trigger->schedule, cursor->anchor, &position, now, missed);
        tb_cursor_set_next(item, position);
    }

    const bool too_late =
        has_ended || (trigger->misfire == TB_MISFIRE_SKIP && now - item->due > trigger->grace);
    if (missed + too_late > 0) {
        char cause[128];

        (void)snprintf(cause, sizeof cause, "%s (%s)", reason,
                       has_ended ? "no run starts after its end" : policies[trigger->misfire]);
        tb_record_unstarted(item, tb_hash_number(tb_item_next_id(item), missed), oldest,
                            missed + too_late, TICKBOX_OUTCOME_MISSED, cause);
    }
    if (too_late)
        tb_cursor_consume(item, now, false);
    return !too_late;
}

bool tb_avoid_left_out_time(struct tb_item *item, tickbox_instant now)
{
    struct tb_cursor *const cursor = item->cursor;
    struct tb_open_firing *const retry = tb_item_next_retry(item);

    /* A firing's own time is always an allowed one. */
    if (!cursor->trigger || (!retry && now - item->due <= cursor->trigger->grace))
        return false;

    const tickbox_instant start = earliest_start(cursor->trigger, now);

    /* tb_apply_misfire() drops a firing that could only start after the end. */
    if (start == now || (!retry && is_past_end(cursor->trigger, start)))
        return false;

    if (!retry) {
        cursor->not_before =
            cursor->trigger->misfire == TB_MISFIRE_SKIP ? start : tb_cursor_jitter(item, start);
    } else if (start != TICKBOX_NEVER) {
        retry->due = start;
    } else {
        tb_record_unstarted(item, retry->id, retry->planned, 1, TICKBOX_OUTCOME_CANCELLED,
                            "its trigger leaves out all the time that is to come");
        tb_item_close_firing(item, retry);
    }
    if (cursor->delay == TB_DELAY_NONE)
        cursor->delay = TB_DELAY_LEFT_OUT;
    return true;
}

bool tb_start_is_out_of_time(const struct tb_item *item, const struct tb_open_firing *firing,
                             bool is_repeat, tickbox_instant now)
{
    const struct tb_trigger_spec *const trigger = item->cursor->trigger;

    if (!trigger || (!is_repeat && now - firing->planned <= trigger->grace))
        return false;
    return earliest_start(trigger, now) != now ||
           (!is_repeat && (trigger->misfire == TB_MISFIRE_SKIP || is_past_end(trigger, now)));
}

bool tb_jitter_catch_up(struct tb_item *item, tickbox_instant noticed)
{
    struct tb_cursor *const cursor = item->cursor;
    const struct tb_trigger_spec *const trigger = cursor->trigger;

    if (!trigger || trigger->jitter == 0 || trigger->misfire == TB_MISFIRE_SKIP ||
        noticed - item->due <= trigger->grace)
        return false;

    /* It gets one delay, and none if it only waited for the job's own runs. */
    if (cursor->not_before != 0 || cursor->catching_up || !tb_list_is_empty(&item->firings) ||
        item->job->last_ended > item->due)
        return false;

    cursor->not_before = tb_cursor_jitter(item, noticed);
    return true;
}
