/* Giving a firing that has not started after all back to its item, whose policy then applies. */
#include "job/held_start.h"

#include "job/backend.h"
#include "job/misfire.h"
#include "job/pause.h"
#include "job/run_now.h"

/* Why its firing is to have no further attempt; or NULL. */
static const char *cancel_cause(const struct tb_job_run *run)
{
    const struct tb_item *const item = run->item;

    if (item->kind == TB_ITEM_TRIGGER && run->firing->is_last)
        return run->is_repeat ? "its trigger was removed" : TB_CAUSE_EDITED;
    if (run->firing->is_last)
        return item->job->spec ? "its key was cancelled or submitted again" : "its job was removed";
    if (item->cursor && item->cursor->state == TB_CURSOR_DORMANT && !run->is_repeat)
        return "its job was disabled";
    return NULL;
}

static bool may_start(const struct tb_job_run *run)
{
    const struct tb_item *const item = run->item;

    if (!tb_job_is_active(item->job) || tb_item_is_paused(item))
        return false;

    /* Whoever cancels a one-shot after its commit is told that it is running. */
    if (!item->cursor)
        return true;
    return !cancel_cause(run) && !tb_start_is_out_of_time(item, run->firing, run->is_repeat,
                                                          tb_jobs_now(item->job->jobs));
}

void tb_held_start_resume(struct tb_job_run *run)
{
    struct tb_item *const item = run->item;

    run->is_taken_back = !may_start(run);
    if (run->is_taken_back) {
        tb_job_run_stop(run, TB_STOP_CANCELLED, NULL);
        return;
    }

    /* That its firing no longer owes these is saved together with them. */
    tb_job_run_allow(run);
    if (run->spec->followers[TB_ON_START])
        item->job->jobs->backend->item_changed(item);
}

static void drop(struct tb_item *item, struct tb_open_firing *firing, tickbox_outcome outcome,
                 const char *cause)
{
    tb_record_unstarted(item, firing->id, firing->planned, 1, outcome, cause);
    tb_item_close_firing(item, firing);
    if (item->cursor)
        tb_cursor_conclude(item, tb_jobs_now(item->job->jobs));
}

/* Makes it the item's next firing again, unless the cursor has moved on since. */
static bool reopen(struct tb_item *item, struct tb_open_firing *firing)
{
    struct tb_cursor *const cursor = item->cursor;
    const tickbox_instant nominal = firing->planned - firing->jitter;

    if (!cursor) {
        item->due = firing->planned;
    } else if (cursor->trigger && cursor->fired > 0 && cursor->previous == nominal) {
        cursor->fired--;
        cursor->catching_up = false;
        tb_cursor_set_next(item, nominal);
    } else {
        return false;
    }
    tb_item_close_firing(item, firing);
    return true;
}

/* Whether a firing that later ones have overtaken still gets its run. */
static bool is_still_owed(const struct tb_item *item)
{
    const struct tb_trigger_spec *const trigger = item->cursor->trigger;

    return trigger && trigger->misfire == TB_MISFIRE_RUN_ALL &&
           tb_jobs_now(item->job->jobs) <= tb_schedule_end(trigger->schedule);
}

void tb_held_start_take_back(const struct tb_job_run *run)
{
    struct tb_item *const item = run->item;
    struct tb_open_firing *const firing = run->firing;
    const char *const cause = cancel_cause(run);

    tb_job_run_withdraw(item);
    firing->attempts--;
    firing->state = TB_FIRING_RETRYING;
    if (cause) {
        drop(item, firing, TICKBOX_OUTCOME_CANCELLED, cause);
    } else if (!run->is_repeat && !reopen(item, firing)) {
        firing->due = firing->planned;
        if (!is_still_owed(item))
            drop(item, firing, TICKBOX_OUTCOME_MISSED, "the store held up its start");
    }
    if (!tb_job_is_active(item->job))
        tb_run_now_turn_away(item->job);
}
