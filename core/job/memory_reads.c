/* Reading memory: what is asked for is copied under the lock, and shown without it. */
#include "job/memory_reads.h"

#include "job/backend.h"
#include "job/pending.h"
#include "job/selector.h"
#include "job/walk.h"
#include "util/error.h"

#include <stdlib.h>

enum { HISTORY_RECORDS = 10000, RECORDS_PER_LOCK = 2048 };

void tb_memory_history_add(struct tb_memory_history *history, struct tb_event *record)
{
    if (!history->records)
        history->records = calloc(HISTORY_RECORDS, sizeof(struct tb_event *));

    record->sequence = history->count++;
    if (history->records) {
        tb_event_replace(&history->records[record->sequence % HISTORY_RECORDS], record);

        const struct tb_event *const next_to_go =
            history->records[history->count % HISTORY_RECORDS];

        if (next_to_go)
            tb_prefetch(next_to_go, sizeof *next_to_go);
    }
}

void tb_memory_history_free(struct tb_memory_history *history)
{
    for (size_t i = 0; history->records && i < HISTORY_RECORDS; i++)
        tb_event_unref(history->records[i]);
    free(history->records);
}

static void collect(struct tb_event *record, const tickbox_selector *selector,
                    struct tb_event **found, size_t *count)
{
    if (record && *count < selector->limit && tb_selector_matches(selector, &record->record))
        found[(*count)++] = tb_event_ref(record);
}

int tb_memory_read_records(struct tb_jobs *jobs, const tickbox_selector *selector,
                           tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    const size_t most = TB_MIN(selector->limit, (size_t)HISTORY_RECORDS + TB_RECENT_RECORDS);
    struct tb_event **const found = calloc(most + 1, sizeof(struct tb_event *));
    size_t count = 0;

    if (!found)
        return tb_fail_memory(error);

    tb_lock(jobs->scheduler);

    /* A store may have been opened since the caller chose this function. */
    if (jobs->backend->read_records != tb_memory_read_records) {
        tb_unlock(jobs->scheduler);
        free(found);
        return jobs->backend->read_records(jobs, selector, visit, argument, error);
    }

    const struct tb_memory_history *const history = jobs->kept;
    const uint64_t newest = history->count;
    uint64_t oldest = newest;

    /* New records overwrite the oldest while the lock is dropped. */
    while (history->records && oldest > 0 && history->count - oldest < HISTORY_RECORDS &&
           count < most) {
        collect(history->records[--oldest % HISTORY_RECORDS], selector, found, &count);
        if ((newest - oldest) % RECORDS_PER_LOCK == 0)
            tb_jobs_yield(jobs);
    }

    const struct tb_job *const job = selector->job ? tb_job_lookup(jobs, selector->job) : NULL;

    /* A busy job must not push a rare one out of sight. */
    for (size_t i = 1; job && i <= TB_RECENT_RECORDS; i++) {
        struct tb_event *const record = job->recent[(job->record_count - i) % TB_RECENT_RECORDS];

        if (record && record->sequence < oldest)
            collect(record, selector, found, &count);
    }
    tb_unlock(jobs->scheduler);

    while (count-- > 0) {
        visit(&found[count]->record, argument);
        tb_event_unref(found[count]);
    }
    free(found);
    return 0;
}

struct listing {
    const tickbox_selector *selector;
    struct tb_pending_context context;
    struct tb_array found;
};

static void list_item(struct listing *listing, const struct tb_item *item)
{
    if (!item || listing->found.count == listing->selector->limit ||
        !tb_pending_is_selected(item, listing->selector))
        return;

    tickbox_pending *const pending = tb_array_add(&listing->found, sizeof *pending);

    listing->context.is_running = item->running > 0;
    listing->context.memory->failed |= !pending;
    if (pending)
        *pending = tb_pending_of(item, &listing->context);
}

/* The job may be gone afterwards. */
static void list_each(struct listing *listing, const struct tb_link *items)
{
    struct tb_walk walk;

    tb_walk_begin(&walk, listing->context.job->jobs, items);
    for (struct tb_link *link;
         listing->found.count < listing->selector->limit && (link = tb_walk_next(&walk));)
        list_item(listing, tb_item_at(link));
    tb_walk_end(&walk);
}

static void list_job(struct listing *listing, const struct tb_jobs *jobs)
{
    const tickbox_selector *const selector = listing->selector;
    const struct tb_job *const job = listing->context.job = tb_job_lookup(jobs, selector->job);

    if (!job)
        return;

    if (selector->key) {
        const struct tb_item *const item = tb_item_find(job, TB_ITEM_KEY, selector->key);

        list_item(listing, item);
        list_item(listing, item ? item->successor : NULL);
    } else if (!selector->trigger && (!selector->failed || job->failing > 0)) {
        list_each(listing, &job->one_shots);
    }

    listing->context.job = tb_job_lookup(jobs, selector->job);
    if (listing->context.job && selector->failed)
        list_each(listing, &listing->context.job->failed);
}

int64_t tb_memory_read_items(struct tb_jobs *jobs, const tickbox_selector *selector,
                             tickbox_pending_visitor *visit, void *argument, tickbox_error *error)
{
    struct tb_arena memory = {0};
    struct listing listing = {selector, {.now = tb_jobs_now(jobs), .memory = &memory}, {0}};

    tb_lock(jobs->scheduler);
    list_job(&listing, jobs);
    tb_unlock(jobs->scheduler);

    const int64_t result = memory.failed ? tb_fail_memory(error) : (int64_t)listing.found.count;

    for (int64_t i = 0; i < result; i++)
        visit((const tickbox_pending *)listing.found.elements + i, argument);
    tb_array_free(&listing.found);
    tb_arena_free(&memory);
    return result;
}
