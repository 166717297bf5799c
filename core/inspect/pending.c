/* tickbox_get_pending() and tickbox_get_runs(): what is to come, and what is in progress. */
#include "job/pending.h"

#include "inspect/survey.h"
#include "job/backend.h"
#include "job/live_state.h"
#include "job/pause.h"
#include "job/selector.h"
#include "job/walk.h"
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
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    const char *const name = listing->selector->job;
    struct tb_job *job = NULL;
    struct tb_walk walk;

    tb_lock(scheduler);
    const int found = name ? tb_job_find_yielding(jobs, name, &job, error) : 0;

    if (job)
        list(listing, job);
    tb_walk_begin(&walk, jobs, &jobs->all);
    for (const struct tb_job *each; !name && (each = tb_walk_next_job(&walk));)
        list(listing, each);
    tb_walk_end(&walk);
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

/* A trigger or, if it has no kind, the place of a job's other items. */
struct entry {
    tickbox_pending pending;

    /* For a trigger's later firings. `owner` is a reference, or NULL if they are not wanted. */
    struct tb_job_spec *owner;
    const struct tb_trigger_spec *trigger;
    struct tb_cursor cursor;
    uint64_t jitter_seed;

    struct tb_array paused_keys; /* of the job; strings */
};

struct showing {
    tickbox_scheduler *scheduler;
    tickbox_selector selector; /* its limit is what is left */
    tickbox_pending_visitor *visit;
    void *argument;
};

static struct tb_trigger_progress progress_of(const struct tb_trigger *trigger)
{
    const struct tb_item *const item = tb_item_find(trigger->job, TB_ITEM_TRIGGER, trigger->name);

    if (!item)
        return trigger->job->jobs->backend->trigger_progress(trigger);
    return (struct tb_trigger_progress){tb_item_due(item), item->cursor->previous,
                                        item->running > 0, tb_item_next_retry(item) != NULL,
                                        tb_item_postponed_since(item)};
}

static void list_trigger(struct listing *listing, const struct tb_trigger *trigger)
{
    const struct tb_job *const job = trigger->job;
    const struct tb_trigger_progress progress = progress_of(trigger);
    const struct tb_pending_context context = {job, tb_jobs_now(job->jobs), progress.is_running,
                                               &listing->memory};
    const bool is_paused =
        job->paused_by != 0 || tb_name_is_paused(job, TB_ITEM_TRIGGER, trigger->name);
    struct entry *const entry = add(listing, sizeof *entry);
    tickbox_instant due;

    if (!entry)
        return;

    *entry = (struct entry){.trigger = trigger->spec};
    entry->pending = (tickbox_pending){
        .job = tb_arena_string(&listing->memory, job->name),
        .kind = "trigger",
        .name = tb_arena_string(&listing->memory, trigger->name),
        .state = tb_pending_state(&context, is_paused, progress.is_retrying, progress.due),
        .data = tb_arena_strings(&listing->memory, tb_pairs_all(trigger->spec->data)),
        .next = progress.due,
        .previous = progress.previous != 0 ? progress.previous : TICKBOX_NEVER,
    };

    if (listing->selector->until != 0 && !is_paused && tb_job_is_active(job) &&
        tb_trigger_copy_cursor(trigger, &entry->cursor, &due) &&
        entry->cursor.state == TB_CURSOR_ACTIVE) {
        entry->owner = tb_job_spec_ref(trigger->owner);
        entry->jitter_seed = tb_jitter_seed(job->jobs->shares_jitter ? NULL : job->jobs->node,
                                            job->name, trigger->name);

        /* Under `fixed-delay`, a run in progress is taken to end now. */
        if (due == TICKBOX_NEVER && progress.is_running &&
            tb_schedule_mode(trigger->spec->schedule) == TICKBOX_FIXED_DELAY) {
            entry->cursor.anchor = context.now;
            entry->cursor.nominal =
                tb_schedule_next(trigger->spec->schedule, context.now, context.now);
        }
    }
}

static void note_paused_key(struct listing *listing, struct entry *entry, const char *key)
{
    const char **const place = tb_array_add(&entry->paused_keys, sizeof *place);

    listing->memory.failed |= !place;
    if (place)
        *place = tb_arena_string(&listing->memory, key);
}

/* Each paused key is shown in one way or another, so no more than the limit are needed. */
static void list_paused_keys(struct listing *listing, const struct tb_job *job, struct entry *entry)
{
    const tickbox_selector *const selector = listing->selector;

    if (selector->key) {
        if (tb_name_is_paused(job, TB_ITEM_KEY, selector->key))
            note_paused_key(listing, entry, selector->key);
        return;
    }
    for (struct tb_entry *pause = tb_table_next(&job->pauses, NULL);
         pause && (selector->limit == 0 || entry->paused_keys.count < selector->limit);
         pause = tb_table_next(&job->pauses, pause)) {
        if (tb_pause_key(pause->name))
            note_paused_key(listing, entry, tb_pause_key(pause->name));
    }
}

static void list_pending(struct listing *listing, const struct tb_job *job)
{
    const tickbox_selector *const selector = listing->selector;

    if (selector->trigger && !selector->failed && tb_job_trigger(job, selector->trigger))
        list_trigger(listing, tb_job_trigger(job, selector->trigger));
    if (!selector->trigger && !selector->key && !selector->failed) {
        for (struct tb_link *link = job->triggers.next; link != &job->triggers; link = link->next)
            list_trigger(listing, tb_trigger_at(link));
    }

    struct entry *const rest = add(listing, sizeof *rest);
    if (!rest)
        return;

    *rest = (struct entry){.pending.job = tb_arena_string(&listing->memory, job->name)};
    if (!selector->trigger && !selector->failed)
        list_paused_keys(listing, job, rest);
}

static void show(struct showing *showing, const tickbox_pending *pending)
{
    showing->visit(pending, showing->argument);
    showing->selector.limit--;
}

/* Each run is taken to start on time and to take none. Firings that are past are left out. */
static void show_later_firings(struct showing *showing, const struct entry *entry)
{
    const struct tb_trigger_spec *const trigger = entry->trigger;
    const struct tb_cursor *const cursor = &entry->cursor;
    const tickbox_instant now = tickbox_scheduler_now(showing->scheduler);
    tickbox_pending later = entry->pending;
    tickbox_instant nominal = cursor->nominal;
    uint64_t fired = cursor->fired;

    if (nominal < now - trigger->jitter)
        fired +=
            tb_schedule_skip(trigger->schedule, cursor->anchor, &nominal, now - trigger->jitter,
                             trigger->count > 0 ? trigger->count : UINT64_MAX);

    later.state = tickbox_state_name(TICKBOX_STATE_SCHEDULED);
    for (; nominal <= showing->selector.until && nominal != TICKBOX_NEVER &&
           showing->selector.limit > 0 && (trigger->count == 0 || fired < trigger->count);
         nominal = tb_schedule_next(trigger->schedule, cursor->anchor, nominal), fired++) {
        later.next = tb_trigger_planned(trigger, entry->jitter_seed, cursor->anchor, nominal);
        if (later.next > now && later.next <= showing->selector.until &&
            (later.next > entry->pending.next || entry->pending.next == TICKBOX_NEVER))
            show(showing, &later);
    }
}

static void ignore(const tickbox_pending *pending, void *argument)
{
    (void)pending;
    (void)argument;
}

/* Shows a job's items, and then the pauses of its keys that have none. */
static int show_items(struct showing *showing, const struct entry *entry, tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(showing->scheduler);
    const char *const job = showing->selector.job = entry->pending.job;
    int64_t count = tb_backend_to_read(jobs)->read_items(jobs, &showing->selector, showing->visit,
                                                         showing->argument, error);

    showing->selector.limit -= (size_t)TB_MAX(count, 0);
    for (size_t i = 0; i < entry->paused_keys.count && count >= 0 && showing->selector.limit > 0;
         i++) {
        const char *const key = ((const char **)entry->paused_keys.elements)[i];
        const tickbox_selector selector = {.job = job, .key = key, .limit = 1};

        count = tb_backend_to_read(jobs)->read_items(jobs, &selector, ignore, NULL, error);
        if (count == 0)
            show(showing, &(tickbox_pending){
                              .job = job,
                              .kind = "pause",
                              .name = key,
                              .state = tickbox_state_name(TICKBOX_STATE_PAUSED),
                              .data = tb_pairs_all(NULL),
                              .next = TICKBOX_NEVER,
                              .previous = TICKBOX_NEVER,
                          });
    }
    return (int)TB_MIN(count, 0);
}

static int check_pending_arguments(const tickbox_selector *selector, tickbox_pending_visitor *visit,
                                   tickbox_error *error)
{
    const unsigned allowed = TB_BY_JOB | TB_BY_TRIGGER | TB_BY_KEY | TB_BY_FAILED | TB_BY_LIMIT;

    if (!visit)
        return tb_fail(error, -EINVAL, "a visitor is needed");
    return tb_selector_check(
        selector, allowed | (selector && selector->failed ? TB_BY_SINCE : TB_BY_UNTIL), error);
}

int tickbox_get_pending(tickbox_scheduler *scheduler, const tickbox_selector *selector,
                        tickbox_pending_visitor *visit, void *argument, tickbox_error *error)
{
    struct listing listing = {.selector = selector};
    int result = check_pending_arguments(selector, visit, error);

    if (result < 0)
        return result;

    struct showing showing = {scheduler, *selector, visit, argument};

    showing.selector.limit = selector->limit > 0 ? selector->limit : SIZE_MAX;
    tb_survey_settle(scheduler);
    result = list_jobs(scheduler, &listing, list_pending, error);

    struct entry *const entries = listing.found.elements;

    for (size_t i = 0; i < listing.found.count && result == 0 && showing.selector.limit > 0; i++) {
        if (entries[i].pending.kind)
            show(&showing, &entries[i].pending);
        else
            result = show_items(&showing, &entries[i], error);
    }

    /* These come last, so that the limit leaves out nothing else for them. */
    for (size_t i = 0; i < listing.found.count; i++) {
        if (result == 0 && entries[i].owner)
            show_later_firings(&showing, &entries[i]);
        tb_job_spec_unref(entries[i].owner);
        tb_array_free(&entries[i].paused_keys);
    }
    free_listing(&listing);
    return result;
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
