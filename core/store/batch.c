/* Sealing a batch from its parts, and what follows when it is over. */
#include "store/batch.h"

#include "job/lock.h"
#include "store/claim.h"
#include "store/clock_steps.h"
#include "store/demand.h"
#include "store/lanes.h"
#include "store/locks.h"
#include "store/proposals.h"
#include "store/replan.h"
#include "store/requests.h"
#include "store/trigger_steps.h"

#include <errno.h>

void tb_batch_init(struct tb_batch *batch)
{
    *batch = (struct tb_batch){0};
    tb_list_init(&batch->changes);
    tb_list_init(&batch->sent_facts);
    tb_list_init(&batch->sent_jobs);
    tb_list_init(&batch->sent_triggers);
    tb_list_init(&batch->proposed_locks);
}

struct tb_text *tb_batch_scratch(struct tb_store *store)
{
    if (store->batch.scratch.failed)
        tb_text_free(&store->batch.scratch);
    tb_text_reset(&store->batch.scratch);
    return &store->batch.scratch;
}

void tb_batch_note_job(struct tb_stored_job *stored)
{
    if (!tb_link_is_listed(&stored->sent_link))
        tb_list_append(&stored->store->batch.sent_jobs, &stored->sent_link);
}

size_t tb_batch_group(struct tb_stored_job *stored)
{
    tb_batch_note_job(stored);
    if (stored->group == 0)
        stored->group = ++stored->store->batch.group_count;
    return stored->group;
}

static int seal_records(struct tb_store *store)
{
    struct tb_batch *const batch = &store->batch;
    struct tb_event *const *const events = store->records.elements;

    for (batch->records.count = 0; batch->records.count < store->records.count;) {
        const tickbox_record **const place =
            tb_array_add(&batch->records, sizeof(tickbox_record *));

        if (!place)
            return -ENOMEM;
        *place = &events[batch->records.count - 1]->record;
    }
    batch->events = store->records;
    store->records = (struct tb_array){0};
    return 0;
}

int tb_batch_seal(struct tb_store *store)
{
    /* Each step may add to those after it. The last cannot be repeated once it has succeeded. */
    static int (*const steps[])(struct tb_store * store) = {
        tb_clock_steps_notice,
        tb_proposals_seal,
        tb_requests_revoke_permits,
        tb_demand_grant_permits, /* but to no key that a request names */
        tb_claims_seal,
        tb_stored_triggers_settle,
        tb_lanes_settle,
        tb_requests_seal,
        tb_demand_seal,
        tb_store_locks_seal,
        tb_stored_jobs_seal,
        tb_clock_steps_seal,
        tb_replan_seal,
        tb_facts_seal,
        seal_records,
    };
    struct tb_batch *const batch = &store->batch;

    batch->sealed_at = tb_jobs_now(store->jobs);
    for (size_t i = 0; i < TB_COUNT(steps); i++) {
        if (steps[i](store) < 0)
            return -ENOMEM;
    }

    batch->clock_step = store->clock_step;
    batch->adopts = store->scheduler->started && !store->scheduler->shutting_down;
    batch->is_sealed = true;
    store->clock_step = 0;
    return 0;
}

void tb_batch_present(const struct tb_batch *batch, tickbox_exchange *exchange)
{
    exchange->clock_step = batch->clock_step;
    exchange->updates = batch->updates.elements;
    exchange->update_count = batch->updates.count;
    exchange->requests = batch->requests.elements;
    exchange->request_count = batch->requests.count;
    exchange->facts = batch->facts.elements;
    exchange->fact_count = batch->facts.count;
    exchange->records = batch->records.elements;
    exchange->record_count = batch->records.count;
    exchange->takes = batch->takes.elements;
    exchange->take_count = batch->takes.count;
    exchange->adopt = batch->adopts;
}

static size_t drop_events(struct tb_array *events)
{
    const size_t count = events->count;

    for (size_t i = 0; i < count; i++)
        tb_event_unref(((struct tb_event **)events->elements)[i]);
    tb_array_free(events);
    return count;
}

/* What was claimed is taken on, and what was refused is looked at again. */
static void finish(struct tb_store *store)
{
    struct tb_batch *const batch = &store->batch;

    batch->is_sealed = false;
    batch->settles = false;
    batch->takes_schedules = false;
    batch->notes_calendars = false;
    tb_stored_triggers_unseal(store);
    for (struct tb_link *link; (link = tb_list_take(&batch->sent_jobs));) {
        struct tb_stored_job *const stored = TB_CONTAINER(link, struct tb_stored_job, sent_link);

        stored->group = 0;
        stored->claims_ownership = false;
        if (!stored->job)
            continue;
        tb_lanes_unseal(stored);
        tb_stored_job_touch(stored);
        tb_demand_note(stored);
    }

    tb_array_free(&batch->updates);
    tb_array_free(&batch->requests);
    tb_array_free(&batch->facts);
    tb_array_free(&batch->records);
    tb_array_free(&batch->takes);
    tb_arena_free(&batch->strings);
    tb_text_free(&batch->scratch);
    batch->group_count = 0;
}

void tb_batch_commit(struct tb_store *store)
{
    struct tb_batch *const batch = &store->batch;

    store->committed++;
    tb_demand_count_starvation(store);
    for (size_t i = 0; i < batch->events.count; i++)
        tb_record_publish(store->jobs, ((struct tb_event **)batch->events.elements)[i]);
    drop_events(&batch->events);
    tb_locks_confirm(&batch->proposed_locks,
                     !tb_news_has_refused(&store->news, store->whole.group));
    tb_requests_answer(store);
    tb_facts_unseal(store);
    finish(store);
}

size_t tb_batch_discard(struct tb_store *store)
{
    const size_t records = drop_events(&store->batch.events) + drop_events(&store->records);

    store->has_new_calendars |= store->batch.notes_calendars;
    tb_locks_confirm(&store->batch.proposed_locks, false);
    tb_proposals_discard(store);
    tb_requests_discard(store);
    tb_facts_discard_writes(store);
    finish(store);
    return records;
}

bool tb_batch_has_work(const struct tb_store *store)
{
    return store->batch.is_sealed || store->records.count > 0 || store->clock_step != 0 ||
           (tb_store_is_working(store) && !tb_list_is_empty(&store->jobs->changed_locks)) ||
           !tb_list_is_empty(&store->dirty_claims) || !tb_list_is_empty(&store->dirty_facts) ||
           !tb_list_is_empty(&store->changes) || !tb_list_is_empty(&store->unsettled_triggers) ||
           !tb_list_is_empty(&store->unsettled_lanes) || !tb_list_is_empty(&store->proposals);
}
