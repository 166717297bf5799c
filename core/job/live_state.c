/* Copying cursors and pauses out of one scheduler, and into another. */
#include "job/live_state.h"

#include "job/pause.h"
#include "job/plan.h"
#include "job/walk.h"

#include <errno.h>

struct trigger_state {
    const char *job;
    const char *name;
    struct tb_cursor cursor;
    tickbox_instant due;
};

struct pause_state {
    const char *job; /* NULL for a pause of the scheduler */
    const char *scope;
};

bool tb_trigger_copy_cursor(const struct tb_trigger *trigger, struct tb_cursor *cursor,
                            tickbox_instant *due)
{
    const struct tb_item *const item = tb_item_find(trigger->job, TB_ITEM_TRIGGER, trigger->name);

    if (!item)
        return trigger->job->jobs->backend->read_cursor(trigger, cursor, due);

    *cursor = *item->cursor;
    cursor->owner = NULL;
    cursor->trigger = NULL;
    *due = item->due;
    return true;
}

/* ---- Taking ---- */

static void *add(struct tb_live_state *state, struct tb_array *array, size_t size)
{
    void *const added = tb_array_add(array, size);

    state->names.failed |= !added;
    return added;
}

static void take_pauses(struct tb_live_state *state, const char *job, const struct tb_table *pauses)
{
    for (struct tb_entry *entry = tb_table_next(pauses, NULL); entry;
         entry = tb_table_next(pauses, entry)) {
        struct pause_state *const pause = add(state, &state->pauses, sizeof *pause);

        if (pause)
            *pause = (struct pause_state){job, tb_arena_string(&state->names, entry->name)};
    }
}

static void take_job(struct tb_live_state *state, const struct tb_job *job)
{
    struct trigger_state taken = {.job = tb_arena_string(&state->names, job->name)};

    take_pauses(state, taken.job, &job->pauses);
    TB_LIST_EACH (link, &job->triggers) {
        if (!tb_trigger_copy_cursor(tb_trigger_at(link), &taken.cursor, &taken.due))
            continue;

        struct trigger_state *const place = add(state, &state->triggers, sizeof *place);

        taken.name = tb_arena_string(&state->names, tb_trigger_at(link)->name);
        if (place)
            *place = taken;
    }
}

int tb_live_state_take(struct tb_live_state *state, tickbox_scheduler *scheduler)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    struct tb_walk walk;

    tb_lock(scheduler);
    take_pauses(state, NULL, &jobs->pauses);
    tb_walk_begin(&walk, jobs, &jobs->all);
    for (const struct tb_job *job; (job = tb_walk_next_job(&walk));)
        take_job(state, job);
    tb_walk_end(&walk);
    tb_unlock(scheduler);
    return state->names.failed ? -ENOMEM : 0;
}

/* ---- Applying ---- */

/* Takes back what the start has planned: the first firings, and those of @start and @reboot. */
static void undo_start(struct tb_job *job)
{
    TB_LIST_EACH (link, &job->one_shots) {
        tb_item_cancel(tb_item_at(link), NULL);
        tb_item_plan(tb_item_at(link));
    }
    TB_LIST_EACH (link, &job->trigger_items) {
        tb_item_leave_plan(tb_item_at(link));
        tb_item_at(link)->cursor->state = TB_CURSOR_NEW;
    }
}

static void restore_cursor(struct tb_jobs *jobs, const struct trigger_state *state)
{
    struct tb_job *const job = tb_job_lookup(jobs, state->job);

    if (!job || !tb_job_is_active(job))
        return;

    struct tb_item *const item = tb_item_find(job, TB_ITEM_TRIGGER, state->name);
    struct tb_cursor cursor = state->cursor;

    if (item) {
        tb_cursor_bind(item, NULL, NULL);
        *item->cursor = cursor;
        item->due = state->due;
    } else {
        cursor.state = TB_CURSOR_DROPPED;
        cursor.changed_at = tb_jobs_now(jobs);
        tb_cursor_bequeath(&cursor, job);
    }
}

static void follow_triggers(struct tb_job *job)
{
    const tickbox_instant now = tb_jobs_now(job->jobs);

    TB_LIST_EACH (link, &job->triggers) {
        const struct tb_trigger *const trigger = tb_trigger_at(link);
        struct tb_item *const item = tb_item_find(job, TB_ITEM_TRIGGER, trigger->name);

        tb_cursor_follow(item, trigger->owner, trigger->spec, now);
        tb_cursor_conclude(item, now);
        tb_item_plan(item);
    }
}

int tb_live_state_apply(const struct tb_live_state *state, tickbox_scheduler *scheduler)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    int result = 0;

    tb_lock(scheduler);
    TB_LIST_EACH (link, &jobs->all)
        undo_start(tb_job_at(link));

    for (size_t i = 0; i < state->pauses.count && result == 0; i++) {
        const struct pause_state *const pause = (struct pause_state *)state->pauses.elements + i;
        struct tb_job *const job = pause->job ? tb_job_lookup(jobs, pause->job) : NULL;

        if (job || !pause->job)
            result = tb_pause_apply(jobs, job, pause->scope, true, tb_jobs_now(jobs));
    }
    for (size_t i = 0; i < state->triggers.count; i++)
        restore_cursor(jobs, (const struct trigger_state *)state->triggers.elements + i);

    TB_LIST_EACH (link, &jobs->all) {
        if (tb_job_is_active(tb_job_at(link)))
            follow_triggers(tb_job_at(link));
    }
    tb_unlock(scheduler);
    return result;
}

void tb_live_state_set_phase(tickbox_scheduler *scheduler, const char *job, const char *key,
                             tickbox_instant next)
{
    tb_lock(scheduler);
    struct tb_item *const item =
        tb_item_find(tb_job_lookup(tb_jobs_of(scheduler), job), TB_ITEM_KEY, key);

    if (item && item->cursor && item->cursor->trigger &&
        tb_schedule_timing(item->cursor->trigger->schedule) == TB_TIMING_ELAPSED) {
        tb_job_run_withdraw(item);
        item->cursor->anchor = next;
        tb_cursor_set_next(item, next);
        tb_item_plan(item);
    }
    tb_unlock(scheduler);
}

void tb_live_state_free(struct tb_live_state *state)
{
    tb_array_free(&state->triggers);
    tb_array_free(&state->pauses);
    tb_arena_free(&state->names);
}
