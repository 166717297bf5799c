/* How work moves from one firing to the next, and what a trigger does about those it has missed. */
#include "job/job.h"
#include "util/hash.h"

#include <stdio.h>

static void aim(struct tb_firing *firing, const char *job, const struct tb_trigger_spec *trigger,
                tickbox_instant nominal)
{
    const enum tb_schedule_timing timing = tb_schedule_timing(trigger->schedule);

    firing->nominal =
        trigger->count > 0 && firing->fired >= trigger->count ? TICKBOX_NEVER : nominal;
    firing->due = tb_trigger_planned(job, trigger, firing->anchor, firing->nominal);
    firing->flags =
        timing == TB_TIMING_ELAPSED || timing == TB_TIMING_WILDCARD ? TICKBOX_ITEM_RELATIVE : 0;
}

struct tb_firing tb_trigger_first(const char *job, const struct tb_trigger_spec *trigger,
                                  tickbox_instant now)
{
    struct tb_firing first = {.phase_hash = tb_schedule_phase_hash(trigger->schedule)};
    tickbox_instant anchor;

    aim(&first, job, trigger, tb_schedule_first(trigger->schedule, now, &first.anchor));

    /* An interval that counts from its `start`, and not from now, begins at a fixed time. */
    if (tb_schedule_timing(trigger->schedule) == TB_TIMING_ELAPSED) {
        tb_schedule_first(trigger->schedule, now + 1, &anchor);
        if (anchor == first.anchor)
            first.flags = 0;
    }
    return first;
}

static tickbox_instant following(const struct tb_work *work, tickbox_instant nominal)
{
    return tb_schedule_next(work->trigger->schedule, work->next.anchor, nominal);
}

static void count_from(struct tb_work *work, tickbox_instant now)
{
    work->next.anchor = now;
    aim(&work->next, work->job->name, work->trigger, following(work, now));
}

/* Leaves a record if `firing` was owed when its trigger was changed. */
static void drop(struct tb_work *work, const struct tb_firing *firing, uint64_t id,
                 tickbox_instant since)
{
    if (firing->due <= since && work->job->jobs->scheduler->started)
        tb_work_give_up(work, id, firing->due, 1, TICKBOX_OUTCOME_CANCELLED, TB_CAUSE_EDITED);
}

void tb_trigger_revise(struct tb_work *work, tickbox_instant since)
{
    const struct tb_trigger_spec *const trigger = work->trigger;
    const tickbox_instant now = tickbox_scheduler_now(work->job->jobs->scheduler);
    const struct tb_firing old = work->next;
    const uint64_t old_id = tb_firing_id(work);

    tb_job_run_withdraw(work);
    if (old.phase_hash != tb_schedule_phase_hash(trigger->schedule)) {
        /* Another node may have fired the old schedule before it heard of the change. */
        const tickbox_instant unused = TB_MIN(tb_add(old.previous, 1), now);

        drop(work, &old, old_id, since);
        work->next = tb_trigger_first(work->job->name, trigger, TB_MAX(since, unused));
        work->catching_up = false;
    } else if (tb_schedule_mode(trigger->schedule) != TICKBOX_FIXED_DELAY ||
               tb_list_is_empty(&work->attempts)) {
        /* What it is behind with stays owed, as far as the new schedule has it too. */
        aim(&work->next, work->job->name, trigger, following(work, TB_MIN(old.nominal - 1, now)));
        if (work->next.nominal > old.nominal)
            drop(work, &old, old_id, since);
    }
}

void tb_trigger_abandon(struct tb_work *work, tickbox_instant since)
{
    drop(work, &work->next, tb_firing_id(work), since);
    tb_work_retire(work);
    tb_work_cancel_pending(work, "its trigger was removed"); /* and with it a retry's data */
}

uint64_t tb_firing_id(const struct tb_work *work)
{
    if (work->kind != TICKBOX_ITEM_TRIGGER)
        return work->next.id;

    /* Any node that finds the trigger in this state comes to the same id. */
    const uint64_t names = tb_hash_number(work->job->entry.hash * 3, work->entry.hash);
    return tb_hash_number(tb_hash_number(names, (uint64_t)work->next.nominal), work->next.fired);
}

void tb_firing_consume(struct tb_work *work, tickbox_instant now, bool starts)
{
    work->next.due = TICKBOX_NEVER;
    if (!work->trigger)
        return;

    const tickbox_mode mode = tb_schedule_mode(work->trigger->schedule);

    work->next.fired++;
    work->next.previous = work->next.nominal;
    if (mode == TICKBOX_FIXED_RATE)
        aim(&work->next, work->job->name, work->trigger, following(work, work->next.nominal));
    else if (mode == TICKBOX_FROM_START || !starts)
        count_from(work, now);
    work->catching_up = work->next.due <= now;
}

void tb_firing_conclude(struct tb_work *work, tickbox_instant now)
{
    /* Unless the run was one of an earlier schedule, and this one has its own plan or run. */
    if (work->trigger && tb_schedule_mode(work->trigger->schedule) == TICKBOX_FIXED_DELAY &&
        work->next.due == TICKBOX_NEVER && tb_list_is_empty(&work->attempts))
        count_from(work, now);
}

uint64_t tb_trigger_backlog(const struct tb_work *work, tickbox_instant now)
{
    const struct tb_trigger_spec *const trigger = work->trigger;
    const uint64_t most = trigger->count > 0 ? trigger->count - work->next.fired : UINT64_MAX;
    tickbox_instant position = work->next.nominal;
    uint64_t past = 1;

    if (tb_schedule_mode(trigger->schedule) != TICKBOX_FIXED_RATE)
        return past;

    while (past < most) {
        position = following(work, position);
        if (tb_trigger_planned(work->job->name, trigger, work->next.anchor, position) > now)
            break;

        /* Those that are past whatever their jitter need not be visited. */
        past++;
        if (position < now - trigger->jitter)
            past += tb_schedule_skip(trigger->schedule, work->next.anchor, &position,
                                     now - trigger->jitter, most - past);
    }
    return past;
}

/* The likeliest reason that a firing planned for `due` is only about to start now. */
static const char *hindrance(const struct tb_job *job, tickbox_instant due,
                             tickbox_instant submitted, tickbox_instant now)
{
    const struct tb_jobs *const jobs = job->jobs;

    if (due < jobs->up_since)
        return "the scheduler was not running";
    if (due < job->resumed_at || job->paused)
        return "the job was paused";
    if (due < jobs->clock_set_at)
        return "the clock was set forward";
    if (due < jobs->store_healed_at)
        return "the store was failing";
    if (job->running > 0 || job->last_ended - due > now - job->last_ended)
        return "an earlier run had not finished";
    if (jobs->durable || now - submitted >= submitted - due)
        return "no worker was free";
    return "the machine was suspended or the scheduler held up";
}

bool tb_trigger_settle(struct tb_work *work, tickbox_instant submitted, tickbox_instant now)
{
    static const char *const policies[] = {
        [TB_MISFIRE_RUN_ONCE] = "misfire = run-once",
        [TB_MISFIRE_SKIP] = "misfire = skip",
        [TB_MISFIRE_RUN_ALL] = "more than max_catch_up",
    };
    const struct tb_trigger_spec *const trigger = work->trigger;
    const struct tb_firing oldest = work->next;
    const uint64_t wanted = trigger->misfire == TB_MISFIRE_RUN_ALL ? trigger->max_catch_up : 1;
    const uint64_t past = tb_trigger_backlog(work, now);
    uint64_t missed = past - TB_MIN(past, TB_MAX(wanted, 1));

    if (missed > 0) {
        tickbox_instant position = oldest.nominal;

        work->next.fired +=
            tb_schedule_skip(trigger->schedule, oldest.anchor, &position, now, missed);
        aim(&work->next, work->job->name, trigger, position);
    }

    const bool too_late =
        trigger->misfire == TB_MISFIRE_SKIP && now - work->next.due > trigger->grace;
    if (missed + too_late > 0) {
        char cause[128];

        (void)snprintf(cause, sizeof cause, "%s (%s)",
                       hindrance(work->job, oldest.due, submitted, now),
                       policies[trigger->misfire]);
        tb_work_give_up(work, tb_hash_number(tb_firing_id(work), missed), oldest.due,
                        missed + too_late, TICKBOX_OUTCOME_MISSED, cause);
    }
    if (too_late)
        tb_firing_consume(work, now, false);
    return !too_late;
}

void tb_trigger_follow_clock(struct tb_work *work, tickbox_duration step, tickbox_instant now)
{
    struct tb_firing *const next = &work->next;

    if (tb_schedule_timing(work->trigger->schedule) == TB_TIMING_ELAPSED) {
        const tickbox_duration jitter = next->due - next->nominal;

        /* By way of the schedule, which knows whether the new time is left out or past the end. */
        next->anchor = tb_add(next->anchor, step);
        next->nominal = following(work, tb_add(next->nominal, step) - 1);
        next->due = tb_add(next->nominal, jitter);
    } else if (step < 0) {
        /* A store's work learns of the step only when its shifted time has come. */
        const tickbox_instant from = TB_MIN(now, tb_add(next->nominal, step) - 1);

        next->anchor = tb_add(next->anchor, step); /* which is where its `after` ends */
        aim(next, work->job->name, work->trigger, TB_MIN(next->nominal, following(work, from)));
    }
}
