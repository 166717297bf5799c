/* Opening a store as a scheduler's backend, and that backend's table. */
#include "store/store.h"

#include "job/plan.h"
#include "job/stored_schedule.h"
#include "store/alerts.h"
#include "store/claim.h"
#include "store/clock_steps.h"
#include "store/demand.h"
#include "store/item_reads.h"
#include "store/job_facts.h"
#include "store/lanes.h"
#include "store/peers.h"
#include "store/reads.h"
#include "store/requests.h"
#include "store/starts.h"
#include "store/thread.h"
#include "store/trigger_steps.h"
#include "util/error.h"
#include "util/threads.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* ---- The scheduler's life ---- */

static void review_and_wake(struct tb_jobs *jobs)
{
    struct tb_store *const store = tb_store_of(jobs);

    TB_LIST_EACH (link, &store->stored_jobs) {
        tb_job_facts_restore(tb_stored_job_at(link));
        tb_stored_job_touch(tb_stored_job_at(link));
        tb_demand_note(tb_stored_job_at(link));
    }
    tb_store_review(store);
    tb_store_wake(store);
}

static void follow_clock(struct tb_jobs *jobs, tickbox_duration step)
{
    tb_clock_steps_add(tb_store_of(jobs), step);
    review_and_wake(jobs);
}

static bool note_boot(struct tb_jobs *jobs, const char *boot)
{
    struct tb_stored_job *const whole = &tb_store_of(jobs)->whole;
    const struct tb_fact *const fact = tb_fact_find(whole, "boot", jobs->node);

    if (*boot && fact && fact->value && strcmp(fact->value, boot) == 0)
        return false;

    /* Without memory for this, the next start fires again. */
    (void)tb_fact_set(whole, "boot", jobs->node, boot);
    return true;
}

static void free_store(struct tb_store *store)
{
    for (size_t i = 0; i < TB_QUEUES; i++)
        free(store->load_of[i]);
    tb_array_free(&store->nodes);
    tb_arena_free(&store->node_names);
    tb_news_clear(&store->news);
    tb_text_free(&store->batch.scratch);
    if (store->wake_fd >= 0)
        (void)close(store->wake_fd);
    (void)pthread_cond_destroy(&store->progress);
    (void)pthread_mutex_destroy(&store->reading);
    free(store);
}

static void forget_copy(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->stored_jobs) {
        struct tb_stored_job *const stored = tb_stored_job_at(link);

        tb_stored_job_clear(stored);
        stored->job->kept = NULL;
        free(stored);
    }
    tb_stored_job_clear(&store->whole);
    tb_starts_free(store);
}

static void close_backend(struct tb_jobs *jobs)
{
    struct tb_store *const store = tb_store_of(jobs);

    forget_copy(store);
    tb_unlock(jobs->scheduler);
    if (store->instance.release)
        store->instance.release(store->instance.owner);
    free_store(store);
    tb_lock(jobs->scheduler);
}

/* ---- Definitions ---- */

static int prepare_job(struct tb_job *job, const struct tb_job_spec *spec)
{
    struct tb_store *const store = tb_store_of(job->jobs);

    return tb_demand_prepare(store, spec->executor) == 0 && tb_stored_job_attach(store, job)
               ? 0
               : -ENOMEM;
}

static void review_job(struct tb_stored_job *stored)
{
    tb_demand_note(stored);
    tb_stored_triggers_note_load(stored);
    TB_LIST_EACH (link, &stored->lanes)
        tb_lane_review(tb_lane_at(link));
    tb_stored_job_touch(stored);
    if (stored->store->scheduler->started)
        tb_store_wake(stored->store);
}

static void define_job(struct tb_job *job)
{
    struct tb_stored_job *const stored = job->kept;

    stored->is_being_emptied = false;
    tb_job_facts_restore(stored);
    review_job(stored);
}

static void summarize(const struct tb_job *job, struct tb_summary *summary)
{
    if (!job->kept)
        return;
    tb_stored_triggers_summarize(job->kept, summary);
    tb_lanes_summarize(job->kept, summary);
    tb_peers_summarize(job->kept, summary);
}

/* While another node has the job, this one only stops working on it. */
static void remove_job(struct tb_job *job, enum tb_removal removal)
{
    struct tb_stored_job *const stored = job->kept;
    struct tb_summary summary = {0};

    summarize(job, &summary);
    stored->is_being_emptied = removal == TB_REMOVAL_BY_CALL && !summary.is_served;
    if (stored->is_being_emptied) {
        TB_LIST_EACH (link, &job->one_shots) {
            if (tb_claim_owns(tb_item_at(link)))
                tb_item_cancel(tb_item_at(link), "its job was removed");
            tb_claim_item_changed(tb_item_at(link));
        }
        tb_job_facts_delete(stored);
    }
    review_job(stored);
}

static int forget(struct tb_job *job, struct tb_request *request)
{
    struct tb_stored_job *const stored = tb_stored_job_attach(tb_store_of(job->jobs), job);
    struct tb_summary summary = {0};

    if (!stored)
        return -ENOMEM;

    summarize(job, &summary);
    if (summary.is_served || summary.running > 0 || stored->claims > 0)
        return -EBUSY;

    const int result = tb_requests_forget(stored, request);
    if (result < 0)
        return result;

    tb_job_facts_delete(stored);
    for (struct tb_entry *entry = tb_table_next(&stored->facts, NULL); entry;
         entry = tb_table_next(&stored->facts, entry))
        (void)tb_fact_write(TB_CONTAINER(entry, struct tb_fact, entry), NULL);
    return 0;
}

static void reread_schedules(struct tb_jobs *jobs)
{
    struct tb_store *const store = tb_store_of(jobs);

    store->has_new_calendars = true;
    if (!store->scheduler->started)
        return;

    tb_store_wake(store);
    TB_LIST_EACH (job, &jobs->all) {
        TB_LIST_EACH (link, &tb_job_at(job)->one_shots) {
            struct tb_item *const item = tb_item_at(link);

            if (item->cursor && tb_claim_owns(item) &&
                tb_stored_schedule_take_on(item, tb_jobs_now(jobs))) {
                tb_claim_item_changed(item);
                tb_item_plan(item);
            }
        }
    }
}

static void decide_locks(struct tb_jobs *jobs)
{
    tb_store_wake(tb_store_of(jobs));
}

/* ---- Records ---- */

static int save_record(struct tb_job *job, struct tb_event *record)
{
    struct tb_stored_job *const stored = job->kept;
    struct tb_store *const store = stored->store;
    struct tb_event **const place = tb_array_add(&store->records, sizeof(struct tb_event *));

    if (!place)
        return -ENOMEM;

    *place = tb_event_ref(record);
    stored->has_new_record = !stored->is_being_emptied;
    stored->has_new_success |=
        record->record.outcome == TICKBOX_OUTCOME_OK && stored->has_new_record;
    if (record->is_final)
        tb_peers_answer(stored, &record->record);
    tb_stored_job_touch(stored);
    tb_store_wake_soon(store);
    return 0;
}

/* ---- Looking ---- */

static bool problem(const struct tb_jobs *jobs, tickbox_error *error)
{
    const struct tb_store *const store = tb_store_of(jobs);
    const bool is_failing = store->failures > 0 || store->lease.clock_is_off;

    if (is_failing && error)
        *error = store->problem;
    return is_failing;
}

static bool is_down(const struct tb_jobs *jobs)
{
    return tb_store_of(jobs)->read_only && tb_store_of(jobs)->peers == 0;
}

static const struct tb_backend backend = {
    .outcome_at_shutdown = TICKBOX_OUTCOME_LOST,
    .start = review_and_wake,
    .shut_down = review_and_wake,
    .follow_clock = follow_clock,
    .note_boot = note_boot,
    .close = close_backend,
    .prepare_job = prepare_job,
    .prepare_trigger = tb_stored_trigger_prepare,
    .forget_trigger = tb_stored_trigger_forget,
    .define_trigger = tb_stored_trigger_define,
    .define_job = define_job,
    .remove_trigger = tb_stored_trigger_remove,
    .remove_job = remove_job,
    .submit = tb_requests_submit,
    .cancel = tb_requests_cancel,
    .set_pause = tb_job_facts_set_pause,
    .save_data = tb_job_facts_save_data,
    .interrupt = tb_peers_interrupt,
    .interrupt_retry = tb_store_interrupt_retry,
    .keep_failed = tb_requests_keep_failed,
    .retry = tb_store_retry,
    .forget = forget,
    .reread_schedules = reread_schedules,
    .decide_alerts = tb_store_alerts_decide,
    .decide_locks = decide_locks,
    .watch_run = tb_peers_watch_run,
    .await = tb_requests_await,
    .keeps_in_memory = tb_claim_keeps_in_memory,
    .item_changed = tb_claim_item_changed,
    .may_run = tb_claim_may_run,
    .owns = tb_claim_owns,
    .run_changed = tb_demand_run_changed,
    .run_progressed = tb_peers_run_progressed,
    .needs_commit = tb_claim_needs_commit,
    .await_commit = tb_store_await_commit,
    .save_record = save_record,
    .settle = tb_store_settle,
    .problem = problem,
    .is_down = is_down,
    .summarize = summarize,
    .trigger_progress = tb_stored_trigger_progress,
    .read_cursor = tb_stored_trigger_read_cursor,
    .each_remote_run = tb_peers_each_run,
    .read_items = tb_store_read_items,
    .read_records = tb_store_read_records,
    .read_nodes = tb_store_read_nodes,
};

/* ---- Opening ---- */

static struct tb_store *new_store(struct tb_jobs *jobs, const struct tb_instance *instance,
                                  bool read_only)
{
    struct tb_store *const store = malloc(sizeof *store);

    if (!store)
        return NULL;

    *store = (struct tb_store){
        .jobs = jobs,
        .scheduler = jobs->scheduler,
        .instance = *instance,
        .functions = instance->functions,
        .traits = {.lease = TICKBOX_FOREVER},
        .reading = PTHREAD_MUTEX_INITIALIZER,
        .read_only = read_only,
        .closed = read_only,
        .has_new_calendars = true,
        .wake_fd = -1,
        .calling_since = TICKBOX_NEVER,
    };
    tb_condition_init(&store->progress);

    struct tb_link *const lists[] = {
        &store->stored_jobs,     &store->dirty_facts,
        &store->dirty_claims,    &store->unsettled_triggers,
        &store->unsettled_lanes, &store->touched_jobs,
        &store->changes,         &store->permits,
        &store->unused,          &store->loads,
        &store->starters,        &store->proposals,
        &store->replanning_jobs,
    };

    for (size_t i = 0; i < TB_COUNT(lists); i++)
        tb_list_init(lists[i]);
    tb_stored_job_init(&store->whole, store, NULL);
    tb_batch_init(&store->batch);
    tb_news_clear(&store->news);
    tb_alarm_init(&store->lapse_alarm, tb_claims_lapse, 0);
    tb_alarm_init(&store->expiry_alarm, tb_peers_expire_stops, 0);
    return store;
}

/* Without the lock. */
static int connect_and_look(struct tb_store *store, tickbox_store_access access,
                            tickbox_error *error)
{
    const struct tb_instance *const instance = &store->instance;

    store->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

    const int result = store->wake_fd < 0 ? tb_errno() : tb_lease_init(&store->lease);
    if (result < 0) {
        tb_error_set_system(error, result, "cannot open the store");
        return result;
    }
    if (store->functions->open(instance->host, instance->state, store->jobs->node, access,
                               &store->traits, error) != 0 ||
        store->functions->look(instance->host, instance->state, &store->news.callbacks, error) != 0)
        return -EIO;
    return 0;
}

static int take_copy_and_start(struct tb_store *store, tickbox_error *error)
{
    if (tb_news_apply(store) < 0)
        return tb_fail_memory(error);
    tb_stored_triggers_unseal(store);
    tb_news_clear(&store->news);

    const int result = store->read_only ? 0 : tb_store_start_thread(store);
    if (result < 0)
        tb_error_set_system(error, result, "cannot start the store's thread");
    return result;
}

static int install(struct tb_store *store, tickbox_error *error)
{
    struct tb_jobs *const jobs = store->jobs;

    if (jobs->backend == &backend || jobs->by_name.count > 0)
        return tb_fail(error, -EBUSY, "a scheduler has one store, which must come before any job");
    if (jobs->scheduler->shutting_down)
        return tb_fail(error, -ESHUTDOWN, "the scheduler is shutting down");

    const int result = take_copy_and_start(store, error);

    if (result < 0) {
        forget_copy(store);
        TB_LIST_EACH (link, &jobs->all)
            tb_job_free(tb_job_at(link));
        return result;
    }

    jobs->backend->close(jobs);
    jobs->backend = &backend;
    jobs->kept = store;
    store->opened_at = tb_now(store->scheduler);
    jobs->shares_jitter = store->traits.shared;
    if (jobs->scheduler->started)
        tb_store_wake(store);
    return 0;
}

int tb_store_open(tickbox_scheduler *scheduler, const struct tb_instance *instance,
                  tickbox_store_access access, tickbox_error *error)
{
    struct tb_store *const store =
        new_store(tb_jobs_of(scheduler), instance, access == TICKBOX_STORE_TO_READ);
    tickbox_error problem = {"the store cannot be opened"};

    if (!store)
        return tb_fail_memory(error);

    int result = connect_and_look(store, access, &problem);
    if (result == 0) {
        tb_lock(scheduler);
        result = install(store, &problem);
        tb_unlock(scheduler);
    }
    if (result == 0)
        return 0;

    free_store(store);
    return tb_fail(error, result, "%s", problem.message);
}

/* ---- For tests ---- */

void tb_store_use_virtual_time(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    tb_store_of(tb_jobs_of(scheduler))->lease.follows_virtual_clock = true;
    tb_unlock(scheduler);
}

void tb_store_compare_virtual_clock(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    tb_store_of(tb_jobs_of(scheduler))->lease.compares_virtual_clock = true;
    tb_unlock(scheduler);
}

void tb_store_poll(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    tb_store_of(tb_jobs_of(scheduler))->is_retry_due = true;
    tb_store_wake(tb_store_of(tb_jobs_of(scheduler)));
    tb_unlock(scheduler);
}

bool tb_store_waits_for_peer(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    const bool waits = tb_requests_wait_for_peer(tb_store_of(tb_jobs_of(scheduler)));
    tb_unlock(scheduler);
    return waits;
}
