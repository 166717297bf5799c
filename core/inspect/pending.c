/* tickbox_get_pending() and tickbox_get_runs(): what is to come, and what is in progress. */
#include "job/pending.h"

#include "inspect/survey.h"
#include "job/backend.h"
#include "job/pause.h"
#include "job/selector.h"
#include "util/error.h"

/* What was found under the lock, to be shown without it. */
struct listing {
    const tickbox_selector *selector;
    struct tb_arena memory;
    struct tb_array found;
};

typedef void job_lister(struct listing *listing, const struct tb_job *job);

/* A job that is absent may still have work, so it is unknown only if a store has nothing of it. */
static int list_jobs(tickbox_scheduler *scheduler, struct listing *listing, job_lister *list,
                     tickbox_error *error)
{
    const struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    struct tb_job *job = NULL;

    tb_lock(scheduler);
    const int found =
        listing->selector->job ? tb_job_find(jobs, listing->selector->job, &job, error) : 0;

    if (job)
        list(listing, job);
    for (struct tb_link *link = jobs->all.next; !listing->selector->job && link != &jobs->all;
         link = link->next)
        list(listing, tb_job_at(link));
    tb_unlock(scheduler);

    if (listing->memory.failed)
        return tb_fail_memory(error);
    return job ? 0 : found;
}

static void *add(struct listing *listing, size_t size)
{
    void *const added = tb_array_add(&listing->found, size);

    listing->memory.failed |= !added;
    return added;
}

static void free_listing(struct listing *listing)
{
    tb_array_free(&listing->found);
    tb_arena_free(&listing->memory);
}

/* ---- Pending work ---- */

static struct tb_trigger_progress progress_of(const struct tb_trigger *trigger)
{
    const struct tb_item *const item = tb_item_find(trigger->job, TB_ITEM_TRIGGER, trigger->name);

    if (!item)
        return trigger->job->jobs->backend->trigger_progress(trigger);
    return (struct tb_trigger_progress){tb_item_due(item), item->cursor->previous,
                                        item->running > 0, tb_item_next_retry(item) != NULL};
}

static void list_trigger(struct listing *listing, const struct tb_trigger *trigger)
{
    const struct tb_job *const job = trigger->job;
    const struct tb_trigger_progress progress = progress_of(trigger);
    const struct tb_pending_context context = {job, tb_jobs_now(job->jobs), progress.is_running,
                                               &listing->memory};
    const bool is_paused =
        job->paused_by != 0 || tb_name_is_paused(job, TB_ITEM_TRIGGER, trigger->name);
    tickbox_pending *const pending = add(listing, sizeof *pending);

    if (pending)
        *pending = (tickbox_pending){
            .job = tb_arena_string(&listing->memory, job->name),
            .kind = "trigger",
            .name = tb_arena_string(&listing->memory, trigger->name),
            .state = tb_pending_state(&context, is_paused, progress.is_retrying, progress.due),
            .data = tb_arena_strings(&listing->memory, tb_pairs_all(trigger->spec->data)),
            .next = progress.due,
            .previous = progress.previous != 0 ? progress.previous : TICKBOX_NEVER,
        };
}

/* Lists the job's triggers, and then an entry with no kind that stands for its other items. */
static void list_pending(struct listing *listing, const struct tb_job *job)
{
    const tickbox_selector *const selector = listing->selector;

    if (selector->trigger && !selector->failed && tb_job_trigger(job, selector->trigger))
        list_trigger(listing, tb_job_trigger(job, selector->trigger));
    if (!selector->trigger && !selector->key && !selector->failed) {
        for (struct tb_link *link = job->triggers.next; link != &job->triggers; link = link->next)
            list_trigger(listing, tb_trigger_at(link));
    }

    tickbox_pending *const rest = add(listing, sizeof *rest);
    if (rest)
        *rest = (tickbox_pending){.job = tb_arena_string(&listing->memory, job->name)};
}

static int check_pending_arguments(const tickbox_selector *selector, tickbox_pending_visitor *visit,
                                   tickbox_error *error)
{
    const unsigned allowed = TB_BY_JOB | TB_BY_TRIGGER | TB_BY_KEY | TB_BY_FAILED | TB_BY_LIMIT;

    if (!visit)
        return tb_fail(error, -EINVAL, "a visitor is needed");
    return tb_selector_check(selector, allowed | (selector && selector->failed ? TB_BY_SINCE : 0),
                             error);
}

int tickbox_get_pending(tickbox_scheduler *scheduler, const tickbox_selector *selector,
                        tickbox_pending_visitor *visit, void *argument, tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    struct listing listing = {.selector = selector};
    int64_t result = check_pending_arguments(selector, visit, error);

    if (result < 0)
        return (int)result;

    tickbox_selector rest = *selector;

    rest.limit = selector->limit > 0 ? selector->limit : SIZE_MAX;
    tb_survey_settle(scheduler);
    result = list_jobs(scheduler, &listing, list_pending, error);

    for (size_t i = 0; i < listing.found.count && result >= 0 && rest.limit > 0; i++) {
        const tickbox_pending *const pending = (const tickbox_pending *)listing.found.elements + i;

        rest.job = pending->job;
        if (pending->kind)
            visit(pending, argument);
        result = pending->kind
                     ? 1
                     : tb_backend_to_read(jobs)->read_items(jobs, &rest, visit, argument, error);
        rest.limit -= result > 0 ? (size_t)result : 0;
    }
    free_listing(&listing);
    return (int)TB_MIN(result, 0);
}

/* ---- Runs in progress ---- */

static void list_run(const tickbox_record *run, void *argument)
{
    struct listing *const listing = argument;

    if (!tb_selector_matches(listing->selector, run))
        return;

    struct tb_event **const place = add(listing, sizeof(struct tb_event *));

    if (place) {
        *place = tb_event_new(TICKBOX_EVENT_START, run);
        listing->memory.failed |= !*place;
    }
}

static void list_runs(struct listing *listing, const struct tb_job *job)
{
    TB_LIST_EACH (link, &job->runs) {
        tickbox_record record;

        tb_job_run_record(tb_job_run_at(link), &record);
        record.output = tb_job_run_at(link)->progress;
        list_run(&record, listing);
    }
    listing->memory.failed |= job->jobs->backend->each_remote_run(job, list_run, listing) < 0;
}

int tickbox_get_runs(tickbox_scheduler *scheduler, const tickbox_selector *selector,
                     tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    struct listing listing = {.selector = selector};
    int result = visit ? tb_selector_check(selector,
                                           TB_BY_JOB | TB_BY_TRIGGER | TB_BY_KEY | TB_BY_RUN, error)
                       : tb_fail(error, -EINVAL, "a visitor is needed");

    if (result < 0)
        return result;

    tb_survey_settle(scheduler);
    result = list_jobs(scheduler, &listing, list_runs, error);
    for (size_t i = 0; i < listing.found.count; i++) {
        struct tb_event *const run = ((struct tb_event **)listing.found.elements)[i];

        if (result == 0)
            visit(&run->record, argument);
        tb_event_unref(run);
    }
    free_listing(&listing);
    return result;
}
