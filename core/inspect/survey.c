/*
 * Taking snapshots of jobs. It reads no store and walks no keys, so it may
 * be polled without pause.
 */
#include "inspect/survey.h"

#include "job/alerts.h"
#include "job/backend.h"
#include "job/lock_room.h"
#include "job/pause.h"
#include "job/walk.h"
#include "util/error.h"

/* Two of these, for the status and the health, fit into the second that a scrape may take. */
#define PATIENCE (400 * TICKBOX_MILLISECOND)

enum { WAIT_STEPS = 60 };

struct snapshot {
    struct snapshot *next;
    struct tb_job_view view;
    struct tb_job_spec *spec; /* this and the rest are references */
    struct tb_job_spec **trigger_owners;
    struct tb_pairs *data;
    struct tb_event *last;
};

struct taking {
    struct tb_survey survey;
    struct tb_arena memory;
    struct snapshot *first;
    struct snapshot **end;
};

static tickbox_instant first_due_in(const struct tb_link *waiting)
{
    TB_LIST_EACH (link, waiting) {
        const struct tb_item *const item = tb_waiting_item_at(link);

        if (item->kind != TB_ITEM_TRIGGER ||
            !tb_name_is_paused(item->job, TB_ITEM_TRIGGER, item->name))
            return tb_item_due(item);
    }
    return TICKBOX_NEVER;
}

static struct tb_summary summarize(const struct tb_job *job, tickbox_instant now)
{
    struct tb_summary summary = {
        .next = TB_MIN(first_due_in(&job->queued), first_due_in(&job->blocked)),
        .running = job->running,
        .waiting =
            job->queued_count + job->blocked_count + (tb_heap_smallest(&job->sleeping) <= now),
        .one_shots = job->pending_keys,
        .retrying = job->retrying,
        .failing = job->failing,
        .failed = job->failed_count,
        .node = job->running > 0 ? job->jobs->node : NULL,
    };

    summary.next = TB_MIN(summary.next, tb_heap_smallest(&job->sleeping));
    TB_LIST_EACH (link, &job->trigger_items) {
        const struct tb_item *const item = tb_item_at(link);

        if (tb_name_is_paused(job, TB_ITEM_TRIGGER, item->name)) {
            summary.waiting -= item->state == TB_ITEM_BLOCKED;
            continue;
        }
        summary.next = TB_MIN(summary.next, tb_item_due(item));
        summary.waiting += item->state == TB_ITEM_SLEEPING && tb_item_due(item) <= now;
    }

    job->jobs->backend->summarize(job, &summary);
    if (summary.waiting == 0)
        summary.waiting = summary.has_due_one_shots;
    return summary;
}

static tickbox_state state_of(const struct tb_job *job, const struct tb_summary *summary,
                              tickbox_instant now)
{
    if (!job->spec)
        return TICKBOX_STATE_ORPHANED;

    TB_LIST_EACH (link, &job->runs) {
        if (tb_job_run_is_stuck(tb_job_run_at(link), tb_elapsed_of(job->jobs->scheduler, now)))
            return TICKBOX_STATE_STUCK;
    }
    if (summary->running > 0)
        return TICKBOX_STATE_RUNNING;
    if (!job->spec->enabled)
        return TICKBOX_STATE_DISABLED;
    if (job->paused_by != 0)
        return TICKBOX_STATE_PAUSED;
    if (summary->waiting > 0)
        return TICKBOX_STATE_WAITING;
    if (summary->retrying > 0)
        return TICKBOX_STATE_RETRYING;
    return summary->next == TICKBOX_NEVER ? TICKBOX_STATE_IDLE : TICKBOX_STATE_SCHEDULED;
}

static tickbox_instant due_of(const struct tb_trigger *trigger)
{
    const struct tb_job *const job = trigger->job;
    const struct tb_item *const item = tb_item_find(job, TB_ITEM_TRIGGER, trigger->name);

    return item ? tb_item_due(item) : job->jobs->backend->trigger_progress(trigger).due;
}

static tickbox_instant waiting_since(const struct tb_trigger *trigger)
{
    const struct tb_job *const job = trigger->job;
    const struct tb_item *const item = tb_item_find(job, TB_ITEM_TRIGGER, trigger->name);
    const tickbox_instant due = due_of(trigger);
    const tickbox_instant postponed_since =
        item ? tb_item_postponed_since(item)
             : job->jobs->backend->trigger_progress(trigger).postponed_since;

    if (!job->spec->enabled || job->paused_by != 0 ||
        tb_name_is_paused(job, TB_ITEM_TRIGGER, trigger->name))
        return TICKBOX_NEVER;

    /* A trigger that is making up for each of many firings is not stalled while its runs start. */
    const bool makes_progress = trigger->spec->misfire == TB_MISFIRE_RUN_ALL;
    const tickbox_instant resumed_at = TB_MAX(job->resumed_at, trigger->resumed_at);

    /* A postponed firing holds back the later ones, however often it comes back. */
    if (postponed_since != 0)
        return TB_MAX(postponed_since, resumed_at);
    return TB_MAX(TB_MAX(due, resumed_at), makes_progress ? job->last_started : 0);
}

static void look_at_triggers(struct taking *taking, const struct tb_job *job,
                             struct snapshot *snapshot)
{
    const size_t count = job->triggers_by_name.count;
    struct tb_job_view *const view = &snapshot->view;
    const struct tb_trigger_spec **const triggers =
        tb_arena_allocate(&taking->memory, count * sizeof(struct tb_trigger_spec *));

    snapshot->trigger_owners =
        tb_arena_allocate(&taking->memory, count * sizeof(struct tb_job_spec *));
    if (!triggers || !snapshot->trigger_owners)
        return;

    view->triggers = triggers;
    TB_LIST_EACH (link, &job->triggers) {
        const struct tb_trigger *const trigger = tb_trigger_at(link);
        const tickbox_instant since = waiting_since(trigger);

        snapshot->trigger_owners[view->trigger_count] = tb_job_spec_ref(trigger->owner);
        triggers[view->trigger_count++] = trigger->spec;
        view->triggers_due = TB_MIN(view->triggers_due, due_of(trigger));
        if (since <= taking->survey.now && since < view->waiting_since) {
            view->longest_waiting = trigger->spec;
            view->waiting_since = since;
        }
    }
}

struct progress_search {
    struct tb_arena *memory;
    const char *found;
};

static void note_progress(const tickbox_record *run, void *argument)
{
    struct progress_search *const search = argument;

    if (!search->found)
        search->found = tb_arena_string(search->memory, run->output);
}

static const char *progress_of(const struct tb_job *job, struct tb_arena *memory)
{
    struct progress_search search = {memory, NULL};

    TB_LIST_EACH (link, &job->runs) {
        if (tb_job_run_at(link)->progress)
            return tb_arena_string(memory, tb_job_run_at(link)->progress);
    }
    memory->failed |= job->jobs->backend->each_remote_run(job, note_progress, &search) < 0;
    return search.found;
}

static void look_at_locks(const struct tb_job *job, const struct tb_summary *summary,
                          struct tb_arena *memory, struct tb_job_view *view)
{
    const struct tb_lock_wait *const wait = tb_job_first_lock_wait(job);
    struct tb_text text = {0};

    /* The instant before keeps a run on another node from counting as ahead of itself. */
    if (wait || summary->lock_wait_since != 0)
        view->lock_until =
            tb_locks_describe(job, wait ? wait->since : summary->lock_wait_since - 1, &text);

    view->lock_reason = text.failed ? NULL : tb_arena_string(memory, text.bytes);
    tb_text_free(&text);
}

static tickbox_instant running_since(const struct tb_job *job, tickbox_instant now)
{
    if (job->running == 0)
        return TICKBOX_NEVER;
    return TB_MIN(tb_instant_of(job->jobs->scheduler, tb_job_run_at(job->runs.next)->started), now);
}

static void look_at_job(struct taking *taking, const struct tb_job *job)
{
    const tickbox_instant now = taking->survey.now;
    const struct tb_summary summary = summarize(job, now);
    const struct tb_job_spec *const spec = job->spec;

    /* Of a job that is absent, only work that a store keeps for it is worth a mention. */
    if (!spec && (!job->kept || (summary.next == TICKBOX_NEVER && summary.one_shots == 0 &&
                                 summary.running == job->running)))
        return;

    struct snapshot *const snapshot = tb_arena_allocate(&taking->memory, sizeof *snapshot);
    if (!snapshot)
        return;

    struct tb_job_run *const first_queued =
        job->queued_count > 0 ? tb_waiting_item_at(job->queued.next)->queued : NULL;

    *snapshot = (struct snapshot){
        .spec = tb_job_spec_ref(job->spec),
        .data = tb_pairs_ref(job->data),
        .last = tb_event_ref(tb_job_last_record(job)),
    };
    snapshot->view = (struct tb_job_view){
        .status =
            {
                .job = tb_arena_string(&taking->memory, job->name),
                .group = spec ? spec->group : NULL,
                .executor = spec ? spec->executor_name : NULL,
                .node = tb_arena_string(&taking->memory, summary.node),
                .data = tb_pairs_all(job->data),
                .last = snapshot->last ? &snapshot->last->record : NULL,
                .last_success = job->last_success,
                .running_since = running_since(job, now),
                .next = summary.next,
                .running = summary.running,
                .waiting = summary.waiting,
                .one_shots = summary.one_shots,
                .state = state_of(job, &summary, now),
                .paused = job->paused_by != 0,
                .overdue = now > tb_job_overdue_after(job),
                .description = spec ? spec->description : NULL,
                .progress = progress_of(job, &taking->memory),
                .failing = summary.failing,
                .failed = summary.failed,
            },
        .spec = spec,
        .waiting_since = TICKBOX_NEVER,
        .triggers_due = TICKBOX_NEVER,
        .executor_reason = tb_arena_string(
            &taking->memory, first_queued ? tb_run_why_waiting(&first_queued->base.run) : NULL),
        .lock_until = TICKBOX_NEVER,
        .paused_by = job->paused_by,
        .paused_names = job->pauses.count - ((job->paused_by & 1U << TICKBOX_SELECT_JOB) != 0),
        .differs = summary.differs,
        .is_unserved =
            !spec && summary.has_due_one_shots && !summary.is_served && job->paused_by == 0,
    };
    look_at_locks(job, &summary, &taking->memory, &snapshot->view);
    look_at_triggers(taking, job, snapshot);
    *taking->end = snapshot;
    taking->end = &snapshot->next;
}

static int take(struct taking *taking, struct tb_jobs *jobs, const char *name, tickbox_error *error)
{
    struct tb_job *job;

    jobs->backend->settle(jobs, PATIENCE);
    taking->survey.now = tb_jobs_now(jobs);
    taking->survey.down = jobs->backend->is_down(jobs);

    if (!name) {
        struct tb_walk walk;

        tb_walk_begin(&walk, jobs, &jobs->all);
        while ((job = tb_walk_next_job(&walk))) {
            taking->survey.now = tb_jobs_now(jobs);
            look_at_job(taking, job);
        }
        tb_walk_end(&walk);
        return 0;
    }

    const int found = tb_job_find_yielding(jobs, name, &job, error);

    if (job)
        look_at_job(taking, job);
    return taking->first ? 0 : found;
}

static void release(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->view.trigger_count; i++)
        tb_job_spec_unref(snapshot->trigger_owners[i]);
    tb_job_spec_unref(snapshot->spec);
    tb_pairs_unref(snapshot->data);
    tb_event_unref(snapshot->last);
}

int tb_survey_jobs(tickbox_scheduler *scheduler, const char *job, tb_view_visitor *visit,
                   void *argument, tickbox_error *error)
{
    struct tb_zone *const zone = tb_survey_zone(scheduler);
    struct taking taking = {.survey.zone = zone, .end = &taking.first};

    tb_lock(scheduler);
    int result = take(&taking, tb_jobs_of(scheduler), job, error);
    tb_unlock(scheduler);

    if (taking.memory.failed)
        result = tb_fail_memory(error);
    for (const struct snapshot *snapshot = taking.first; snapshot; snapshot = snapshot->next) {
        if (result == 0)
            visit(&taking.survey, &snapshot->view, argument);
        release(snapshot);
    }
    tb_arena_free(&taking.memory);
    tb_zone_unref(zone);
    return result;
}

bool tb_view_has_waited_too_long(const struct tb_job_view *view, tickbox_instant now)
{
    if (!view->longest_waiting || now - view->waiting_since < view->spec->max_wait)
        return false;

    /* Time is counted in steps, each as allowed or left out as its beginning. */
    const tickbox_duration step = TB_MAX(view->spec->max_wait / WAIT_STEPS, 1);
    tickbox_instant counted_until = view->waiting_since;

    for (tickbox_duration counted = 0; counted < view->spec->max_wait && counted_until <= now;
         counted += step)
        counted_until =
            tb_add(tb_schedule_allowed_from(view->longest_waiting->schedule, counted_until),
                   TB_MIN(step, view->spec->max_wait - counted));
    return counted_until <= now;
}

void tb_survey_settle(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    tb_jobs_of(scheduler)->backend->settle(tb_jobs_of(scheduler), PATIENCE);
    tb_unlock(scheduler);
}

struct tb_zone *tb_survey_zone(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    struct tb_zone *const zone = tb_zone_ref(tb_jobs_of(scheduler)->zone);
    tb_unlock(scheduler);
    return zone;
}
