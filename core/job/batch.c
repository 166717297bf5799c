/* Gathering what has changed into the batch that the next exchange saves. */
#include "job/durable.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct datum {
    struct tb_link link;
    tickbox_datum datum;
    char strings[];
};

struct offered_trigger {
    tickbox_offered_trigger trigger;
    char *state;
};

struct offer {
    struct tb_link link;
    tickbox_offer offer;
    struct tb_job_spec *spec; /* a reference, for its names */
    size_t trigger_count;
    struct offered_trigger triggers[];
};

void tb_durable_offer(struct tb_job *job)
{
    struct tb_durable *const durable = job->jobs->durable;

    if (!durable || durable->closed)
        return;
    job->offered_at = tickbox_scheduler_now(job->jobs->scheduler);
    if (!tb_link_is_listed(&job->offer_link))
        tb_list_append(&durable->offers, &job->offer_link);
    if (job->jobs->scheduler->started)
        tb_durable_wake(durable);
}

void tb_durable_touch(struct tb_work *work)
{
    if (!work->held || tb_link_is_listed(&work->dirty_link))
        return;
    tb_list_append(&work->job->jobs->durable->dirty, &work->dirty_link);
    tb_durable_wake(work->job->jobs->durable);
}

void tb_durable_revise(struct tb_work *work)
{
    work->fresh = false;
    tb_list_remove(&work->licence_link);
    tb_durable_touch(work);
}

void tb_durable_let_go(struct tb_work *work)
{
    if (!work->held)
        return;
    work->held = false;
    work->job->jobs->durable->held--;
    tb_list_remove(&work->dirty_link);
    tb_list_remove(&work->licence_link);
}

static void free_data(struct tb_link *data)
{
    for (struct tb_link *link; (link = tb_list_take(data));)
        free(TB_CONTAINER(link, struct datum, link));
}

int tb_durable_save_data(struct tb_job *job, const char *const *changes)
{
    struct tb_link data;

    if (!job->jobs->durable)
        return 0;

    tb_list_init(&data);
    for (; *changes; changes++) {
        struct datum *const datum =
            malloc(sizeof *datum + strlen(job->name) + strlen(*changes) + 2);

        if (!datum) {
            free_data(&data);
            return -ENOMEM;
        }

        char *value = stpcpy(datum->strings, job->name) + 1;
        stpcpy(value, *changes);
        datum->datum = (tickbox_datum){.job = datum->strings, .name = strsep(&value, "=")};
        datum->datum.value = value;
        tb_list_append(&data, &datum->link);
    }
    tb_list_splice(&job->jobs->durable->open.data, &data);
    job->has_unsaved_data = true;
    return 0;
}

void tb_durable_save_record(struct tb_durable *durable, struct tb_event *record)
{
    struct tb_batch *const batch = &durable->open;

    if (batch->first_record) {
        batch->last_record->next = record;
        batch->last_record->stored.next = &record->stored;
    } else {
        batch->first_record = record;
    }
    batch->last_record = tb_event_ref(record);
    tb_durable_wake(durable);
}

void tb_batch_init(struct tb_batch *batch)
{
    *batch = (struct tb_batch){0};
    tb_list_init(&batch->offers);
    tb_list_init(&batch->data);
}

static void free_offers(tickbox_scheduler *scheduler, struct tb_link *offers)
{
    for (struct tb_link *link; (link = tb_list_take(offers));) {
        struct offer *const offer = TB_CONTAINER(link, struct offer, link);

        for (size_t i = 0; i < offer->trigger_count; i++)
            free(offer->triggers[i].state);
        tb_job_spec_release(scheduler, offer->spec);
        free(offer);
    }
}

static bool is_follow_up(const struct tb_write *change)
{
    return !change->request && change->change.kind == TICKBOX_CHANGE_SUBMIT;
}

size_t tb_batch_forfeit(struct tb_batch *batch)
{
    size_t count = 0;

    tb_writes_free(&batch->updates);
    tb_writes_drop_if(&batch->requests, is_follow_up);
    free_data(&batch->data);
    for (struct tb_event *record; (record = batch->first_record); count++) {
        batch->first_record = record->next;
        tb_event_unref(record);
    }
    return count;
}

void tb_batch_free(tickbox_scheduler *scheduler, struct tb_batch *batch)
{
    tb_batch_forfeit(batch);
    tb_writes_free(&batch->requests);
    free_offers(scheduler, &batch->offers);
    tb_batch_init(batch);
}

static int offer_triggers(struct offer *offer, tickbox_instant now)
{
    const struct tb_job_spec *const spec = offer->spec;

    for (size_t i = offer->trigger_count; i-- > 0;) {
        const struct tb_trigger_spec *const trigger = &spec->triggers[i];
        const struct tb_firing first = tb_trigger_first(spec->name, trigger, now);
        struct offered_trigger *const offered = &offer->triggers[i];
        struct tb_text state = {0};

        offered->trigger = (tickbox_offered_trigger){
            .next = offer->offer.triggers,
            .definition = tb_trigger_definition(trigger),
            .item =
                tb_item_of_firing(spec->name, TICKBOX_ITEM_TRIGGER, trigger->name, &first, &state),
        };
        offered->state = tb_text_take(&state);
        if (!offered->state)
            return -ENOMEM;
        offered->trigger.item.state = offered->state;
        offered->trigger.item.priority = trigger->priority;
        offer->offer.triggers = &offered->trigger;
    }
    return 0;
}

static int make_offer(const struct tb_job *job, struct tb_link *offers)
{
    struct tb_job_spec *const spec = job->spec;
    const size_t count = tb_job_is_active(job) ? spec->trigger_count : 0;
    struct offer *const offer = calloc(1, sizeof *offer + count * sizeof offer->triggers[0]);

    if (!offer)
        return -ENOMEM;

    offer->spec = tb_job_spec_ref(spec);
    offer->trigger_count = count;
    offer->offer = (tickbox_offer){
        .job = spec->name,
        .queue = tb_queue_index(spec->executor),
        .withdrawn = !tb_job_is_active(job),
        .exclusive = tb_job_is_exclusive(job),
        .keys_exclusive = tb_job_is_exclusive(job) && spec->overlap_scope == TB_SCOPE_JOB,
        .presume = spec->recover == TB_RECOVER_RERUN,
    };
    tb_list_append(offers, &offer->link);
    return offer_triggers(offer, TB_MAX(job->offered_at, job->jobs->up_since));
}

/* A key that is to be moved or cancelled goes back to the store first, unless it has begun. */
static void hand_back_requested_keys(struct tb_durable *durable)
{
    for (const tickbox_change *change = durable->open.requests.first; change && durable->held > 0;
         change = change->next) {
        const struct tb_job *const job = tb_job_lookup(durable->jobs, change->item.job);
        struct tb_work *const work = job && change->item.kind == TICKBOX_ITEM_KEY
                                         ? tb_job_key(job, change->item.name)
                                         : NULL;

        if (work && work->running == 0) {
            tb_job_run_withdraw(work);
            work->fresh = false;
            tb_work_plan(work);
        }
    }
}

static tickbox_change_kind update_for(const struct tb_work *work)
{
    if (work->running > 0 || work->queued || work->fresh)
        return TICKBOX_CHANGE_HOLD;
    if (work->kind != TICKBOX_ITEM_TRIGGER && tb_work_due(work) == TICKBOX_NEVER)
        return TICKBOX_CHANGE_FINISH;
    return TICKBOX_CHANGE_RELEASE;
}

static struct tb_work *dirty_work(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_work, dirty_link);
}

static int make_updates(const struct tb_durable *durable, struct tb_writes *updates)
{
    struct tb_text state = {0};
    int result = 0;

    TB_LIST_EACH (link, &durable->dirty) {
        const struct tb_work *const work = dirty_work(link);
        const tickbox_change_kind kind = update_for(work);
        tickbox_item item = {work->job->name, work->name, "", TICKBOX_NEVER, work->kind, 0, 0};

        tb_text_reset(&state);
        if (kind != TICKBOX_CHANGE_FINISH)
            item = tb_item_of_work(work, &state);

        struct tb_write *const update = state.failed ? NULL : tb_write_new(kind, &item);
        if (!update) {
            result = -ENOMEM;
            break;
        }
        tb_writes_add(updates, update);
    }
    tb_text_free(&state);
    return result;
}

/* The updates are as good as made. */
static void settle_dirty_work(struct tb_durable *durable)
{
    for (struct tb_link *link; (link = tb_list_take(&durable->dirty));) {
        struct tb_work *const work = dirty_work(link);
        struct tb_job *const job = work->job;

        tb_list_remove(&work->licence_link);
        if (update_for(work) == TICKBOX_CHANGE_HOLD)
            continue;

        tb_durable_let_go(work);
        tb_work_free(work);
        tb_job_check_end(job);
    }
}

static void settle_jobs(struct tb_durable *durable, bool offering)
{
    TB_LIST_EACH (link, &durable->open.data) {
        struct tb_job *const job =
            tb_job_lookup(durable->jobs, TB_CONTAINER(link, struct datum, link)->datum.job);

        if (job)
            job->has_unsaved_data = false;
    }
    for (struct tb_link *link; offering && (link = tb_list_take(&durable->offers));)
        tb_job_check_end(TB_CONTAINER(link, struct tb_job, offer_link));
}

int tb_batch_seal(struct tb_durable *durable)
{
    tickbox_scheduler *const scheduler = durable->jobs->scheduler;
    struct tb_batch *const open = &durable->open;
    struct tb_batch *const sealed = &durable->sealed;

    hand_back_requested_keys(durable);

    /* A trigger's first firing counts from the start, so there is none to offer before that. */
    int result = make_updates(durable, &sealed->updates);
    TB_LIST_EACH (link, &durable->offers) {
        if (result == 0 && scheduler->started)
            result = make_offer(TB_CONTAINER(link, struct tb_job, offer_link), &sealed->offers);
    }
    if (result < 0) {
        tb_batch_free(scheduler, sealed);
        return result;
    }

    settle_dirty_work(durable);
    settle_jobs(durable, scheduler->started);
    sealed->clock_step = open->clock_step;
    sealed->first_record = open->first_record;
    tb_writes_splice(&sealed->updates, &open->updates);
    tb_writes_splice(&sealed->requests, &open->requests);
    tb_list_splice(&sealed->data, &open->data);
    tb_batch_init(open);
    durable->sealed_count++;
    return 0;
}

void tb_batch_present(struct tb_batch *batch, tickbox_exchange *exchange)
{
    const tickbox_offer **next_offer = &exchange->offers;
    const tickbox_datum **next_datum = &exchange->data;

    TB_LIST_EACH (link, &batch->offers) {
        tickbox_offer *const offer = &TB_CONTAINER(link, struct offer, link)->offer;

        *next_offer = offer;
        next_offer = &offer->next;
    }
    TB_LIST_EACH (link, &batch->data) {
        tickbox_datum *const datum = &TB_CONTAINER(link, struct datum, link)->datum;

        *next_datum = datum;
        next_datum = &datum->next;
    }
    exchange->clock_step = batch->clock_step;
    exchange->updates = batch->updates.first;
    exchange->requests = batch->requests.first;
    exchange->records = batch->first_record ? &batch->first_record->stored : NULL;
}

void tb_batch_commit(struct tb_durable *durable)
{
    struct tb_batch *const batch = &durable->sealed;

    for (struct tb_write *change; (change = tb_writes_take(&batch->requests));) {
        const tickbox_change_kind kind = change->change.kind;

        /* Without memory to note a pause, the store still holds the job's work back. */
        if (kind == TICKBOX_CHANGE_PAUSE || kind == TICKBOX_CHANGE_RESUME)
            (void)tb_pause_set(durable->jobs, change->change.item.job,
                               kind == TICKBOX_CHANGE_PAUSE);
        if (change->request && change->change.removed)
            change->request->removed = true;
        free(change);
    }
    for (struct tb_event *record = batch->first_record; record; record = record->next)
        tb_record_publish(durable->jobs, NULL, record);

    tb_batch_free(durable->jobs->scheduler, batch);
    durable->committed = durable->sealed_count;
    tb_requests_answer(durable);
}
