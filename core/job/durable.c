/* The store's thread: one exchange after another, through failures and the loss of a lease. */
#include "job/durable.h"

#include "engine/thread.h"
#include "util/error.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    FAILURES_AT_SHUTDOWN = 4, /* after which what is unsaved is left to recovery */
    LEASE_MARGIN_SHARE = 5,   /* runs are stopped this part of a lease before it would end */
};

#define FIRST_RETRY_DELAY   (100 * TICKBOX_MILLISECOND)
#define LONGEST_RETRY_DELAY TICKBOX_SECOND
#define CROWDED_DELAY       (10 * TICKBOX_MILLISECOND)

void tb_durable_wake(struct tb_durable *durable)
{
    durable->wanted = true;
    if (!durable->asleep)
        return;
    durable->asleep = false;
    durable->jobs->scheduler->awake++;
    (void)eventfd_write(durable->wake_fd, 1); /* cannot overflow */
}

void tb_durable_follow_clock(struct tb_durable *durable, tickbox_duration step)
{
    if (!durable->jobs->scheduler->started)
        return;
    durable->open.clock_step += step;
    tb_durable_wake(durable);
}

static void await_exchange(struct tb_durable *durable, uint64_t exchange)
{
    tickbox_scheduler *const scheduler = durable->jobs->scheduler;

    while (scheduler->started && !durable->closed && durable->failures == 0 &&
           durable->committed < exchange)
        tb_wait(scheduler, &durable->progress, TICKBOX_NEVER);
}

void tb_durable_await_offers(struct tb_durable *durable)
{
    await_exchange(durable, durable->sealed_count + !tb_list_is_empty(&durable->offers));

    /* A changed trigger is claimed with its offer, and has its new plan an exchange later. */
    await_exchange(durable, durable->sealed_count);
}

void tb_durable_take_turn(struct tb_durable *durable)
{
    const uint64_t ticket = durable->tickets++;

    while (durable->serving != ticket)
        tb_wait(durable->jobs->scheduler, &durable->progress, TICKBOX_NEVER);
    tb_unlock(durable->jobs->scheduler);
}

void tb_durable_end_turn(struct tb_durable *durable)
{
    tb_lock(durable->jobs->scheduler);
    if (++durable->serving != durable->tickets)
        (void)pthread_cond_broadcast(&durable->progress);
}

bool tb_durable_has_lease(const struct tb_durable *durable)
{
    return durable->lease_end == TICKBOX_NEVER ||
           tb_now(durable->jobs->scheduler) < durable->lease_end;
}

static void come_due(struct tb_alarm *alarm)
{
    tb_durable_wake(TB_CONTAINER(alarm, struct tb_durable, due_alarm));
}

static void lease_ends(struct tb_alarm *alarm)
{
    struct tb_durable *const durable = TB_CONTAINER(alarm, struct tb_durable, lease_alarm);

    if (durable->jobs->running > 0)
        tb_log(durable->jobs->scheduler, TICKBOX_LOG_WARNING,
               "this node could not renew its lease, so it cancels its runs");
    tb_jobs_stop_runs(durable->jobs, TB_STOP_LOST);
}

static void forfeit_work(struct tb_work *work)
{
    if (!work->held)
        return;

    tb_durable_let_go(work);
    tb_work_retire(work);
    for (struct tb_attempt *retry; (retry = tb_work_next_retry(work));)
        tb_attempt_free(retry);
    work->forfeited = true;
}

/* Other nodes have taken over what this one held. */
static void forfeit(struct tb_durable *durable)
{
    struct tb_jobs *const jobs = durable->jobs;
    const size_t records = tb_batch_forfeit(&durable->sealed) + tb_batch_forfeit(&durable->open);

    tb_log(jobs->scheduler, TICKBOX_LOG_WARNING,
           "this node's lease ran out, and it joins anew; %zu runs in progress and %zu unsaved "
           "records are left to recovery",
           jobs->running, records);
    tb_jobs_stop_runs(jobs, TB_STOP_LOST);
    TB_LIST_EACH (link, &jobs->all) {
        struct tb_job *const job = tb_job_at(link);

        TB_LIST_EACH (work, &job->triggers)
            forfeit_work(tb_work_at(work));
        TB_LIST_EACH (work, &job->one_shots)
            forfeit_work(tb_work_at(work));
        job->has_unsaved_data = false;
        tb_job_plan(job);
    }
    tb_one_shot_answer(jobs, NULL);
    durable->wanted = true;
}

/* Returns the time until the next try. */
static tickbox_duration fail(struct tb_durable *durable, const tickbox_error *error)
{
    tickbox_duration delay = FIRST_RETRY_DELAY;

    if (durable->failures++ == 0)
        tb_log(durable->jobs->scheduler, TICKBOX_LOG_ERROR, "the store is failing: %s",
               error->message);
    durable->problem = *error;
    durable->wanted = false;
    tb_requests_fail(durable);

    for (unsigned i = 1; i < durable->failures && delay < LONGEST_RETRY_DELAY; i++)
        delay *= 2;
    return TB_MIN(delay, LONGEST_RETRY_DELAY);
}

static tickbox_duration succeed(struct tb_durable *durable, struct tb_claims *claims,
                                tb_elapsed began)
{
    tickbox_scheduler *const scheduler = durable->jobs->scheduler;
    const tickbox_exchange *const exchange = &claims->exchange;

    /* What gathered during a failure has yet to be saved, and a claim may have left more behind. */
    durable->wanted |= durable->failures > 0 || claims->items.first;
    if (durable->failures > 0) {
        tb_log(scheduler, TICKBOX_LOG_INFO, "the store works again");
        durable->jobs->store_healed_at = tickbox_scheduler_now(scheduler);
        durable->failures = 0;
    }

    /* A lease is in real time, of which a virtual clock knows nothing. */
    if (exchange->lease != TICKBOX_FOREVER && !scheduler->clock)
        durable->lease_end = tb_add(began, exchange->lease - exchange->lease / LEASE_MARGIN_SHARE);
    tb_alarm_set(scheduler, &durable->lease_alarm, durable->lease_end);
    tb_alarm_set(scheduler, &durable->due_alarm,
                 exchange->room_count > 0 ? tb_elapsed_of(scheduler, exchange->next_due)
                                          : TICKBOX_NEVER);

    tb_batch_commit(durable);
    tb_claims_accept(claims);
    return claims->crowded ? TB_MIN(exchange->revisit, CROWDED_DELAY) : exchange->revisit;
}

/* Returns the real time until the next one is needed. Drops the lock. */
static tickbox_duration make_exchange(struct tb_durable *durable, int *store_fd)
{
    const struct tb_instance *const store = &durable->store;
    const bool repeats = durable->sealed_count > durable->committed;
    tickbox_error error = {"out of memory"};
    tickbox_duration delay = 0;
    struct tb_claims claims;

    *store_fd = -1;
    if (!repeats && tb_batch_seal(durable) < 0)
        return fail(durable, &error);
    durable->wanted = repeats;

    const tb_elapsed began = tb_now(durable->jobs->scheduler);
    tb_claims_prepare(&claims, durable);
    tb_batch_present(&durable->sealed, &claims.exchange);
    claims.exchange.sequence = durable->sealed_count;

    tb_durable_take_turn(durable);
    const int result =
        durable->functions->exchange(store->host, store->state, &claims.exchange, &error);
    if (result == 0 && durable->functions->wake_fd)
        *store_fd = durable->functions->wake_fd(store->host, store->state);
    tb_durable_end_turn(durable);

    if (result == 0)
        delay = succeed(durable, &claims, began);
    else if (result == -ESTALE)
        forfeit(durable);
    else
        delay = fail(durable, &error);
    tb_claims_free(&claims);
    return delay;
}

/* Drops the lock. */
static void rest(struct tb_durable *durable, int store_fd, tickbox_duration timeout)
{
    tickbox_scheduler *const scheduler = durable->jobs->scheduler;
    struct pollfd fds[] = {{durable->wake_fd, POLLIN, 0}, {store_fd, POLLIN, 0}};
    const struct timespec limit = tb_timespec(timeout);
    eventfd_t ignored;

    durable->asleep = true;
    tb_thread_rests(scheduler);
    tb_unlock(scheduler);

    /* If it fails, an exchange comes early, which does no harm. */
    if (ppoll(fds, TB_COUNT(fds), timeout == TICKBOX_FOREVER ? NULL : &limit, NULL) > 0)
        (void)eventfd_read(durable->wake_fd, &ignored);

    tb_lock(scheduler);
    if (durable->asleep)
        scheduler->awake++;
    durable->asleep = false;
}

static bool has_unsaved_work(const struct tb_durable *durable)
{
    const struct tb_batch *const open = &durable->open;

    return durable->held > 0 || durable->sealed_count > durable->committed || open->first_record ||
           open->updates.first || open->requests.first || !tb_list_is_empty(&open->data) ||
           (durable->jobs->scheduler->started && !tb_list_is_empty(&durable->offers));
}

static bool is_done(const struct tb_durable *durable)
{
    return durable->jobs->scheduler->shutting_down && durable->jobs->running == 0 &&
           (!has_unsaved_work(durable) || durable->failures >= FAILURES_AT_SHUTDOWN);
}

static void store_main(void *argument)
{
    struct tb_durable *const durable = argument;
    tickbox_scheduler *const scheduler = durable->jobs->scheduler;
    tickbox_duration delay = TICKBOX_FOREVER;
    int store_fd = -1;

    while (!is_done(durable)) {
        if (!durable->wanted)
            rest(durable, store_fd, delay);
        if (!is_done(durable))
            delay = make_exchange(durable, &store_fd);
        if (!tb_list_is_empty(&scheduler->deferred_calls))
            tb_loop_wake(scheduler);
    }

    if (durable->held > 0 || durable->sealed.first_record || durable->open.first_record)
        tb_log(scheduler, TICKBOX_LOG_ERROR,
               "the store is still failing; the next start will recover the runs that are unsaved");
    durable->closed = true;
    tb_requests_fail(durable);
    tb_one_shot_answer(durable->jobs, NULL);
    tb_alarm_set(scheduler, &durable->lease_alarm, TICKBOX_NEVER);
    tb_alarm_set(scheduler, &durable->due_alarm, TICKBOX_NEVER);
    tb_alarm_set(scheduler, &durable->licence_alarm, TICKBOX_NEVER);
    tb_batch_free(scheduler, &durable->sealed);
    tb_batch_free(scheduler, &durable->open);
    tb_deferred_calls_run(scheduler);
    tb_engine_release_hold(scheduler);
}

void tb_durable_free(struct tb_durable *durable)
{
    if (!durable)
        return;
    if (durable->store.release)
        durable->store.release(durable->store.owner);
    if (durable->wake_fd >= 0)
        (void)close(durable->wake_fd);
    (void)pthread_cond_destroy(&durable->progress);
    free(durable);
}

static struct tb_durable *new_durable(struct tb_jobs *jobs, const struct tb_instance *store,
                                      bool read_only)
{
    struct tb_durable *const durable = calloc(1, sizeof *durable);

    if (!durable)
        return NULL;

    durable->jobs = jobs;
    durable->store = *store;
    durable->store.release = NULL; /* until it is this one's */
    durable->functions = store->functions;
    durable->read_only = read_only;
    durable->closed = read_only;
    durable->progress = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    durable->wake_fd = -1;
    durable->lease_end = TICKBOX_NEVER;
    tb_list_init(&durable->dirty);
    tb_list_init(&durable->offers);
    tb_list_init(&durable->requests);
    tb_batch_init(&durable->open);
    tb_batch_init(&durable->sealed);
    tb_alarm_init(&durable->lease_alarm, lease_ends, 0);
    tb_alarm_init(&durable->due_alarm, come_due, 0);
    tb_licences_init(durable);
    return durable;
}

struct paused_names {
    struct tb_table table;
    bool incomplete;
};

static void note_paused(const char *name, void *argument)
{
    struct paused_names *const names = argument;

    names->incomplete |= tb_pause_add_name(&names->table, name) < 0;
}

/* Without the lock. */
static int open_store(struct tb_durable *durable, struct paused_names *paused, tickbox_error *error)
{
    const struct tb_instance *const store = &durable->store;

    durable->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (durable->wake_fd < 0) {
        const int code = tb_errno();

        tb_error_set_system(error, code, "cannot open the store");
        return code;
    }
    if (durable->functions->open(store->host, store->state, durable->jobs->node, durable->read_only,
                                 error) != 0 ||
        durable->functions->paused(store->host, store->state, note_paused, paused, error) != 0)
        return -EIO;
    return paused->incomplete ? tb_fail_memory(error) : 0;
}

static int install(struct tb_durable *durable, struct paused_names *paused, tickbox_error *error)
{
    struct tb_jobs *const jobs = durable->jobs;

    if (jobs->durable || jobs->by_name.count > 0)
        return tb_fail(error, -EBUSY, "a scheduler has one store, which must come before any job");
    if (jobs->scheduler->shutting_down)
        return tb_fail(error, -ESHUTDOWN, "the scheduler is shutting down");

    if (!durable->read_only) {
        const int result = tb_thread_start(jobs->scheduler, "store", store_main, durable);

        if (result < 0) {
            tb_error_set_system(error, result, "cannot start the store's thread");
            return result;
        }
        jobs->scheduler->holds++;
    }
    jobs->durable = durable;
    tb_pause_replace(jobs, &paused->table);
    return 0;
}

int tb_jobs_open_store(tickbox_scheduler *scheduler, const struct tb_instance *store,
                       bool read_only, tickbox_error *error)
{
    struct tb_durable *const durable = new_durable(tb_jobs_of(scheduler), store, read_only);
    struct paused_names paused = {0};
    tickbox_error problem = {"the store cannot be opened"};

    if (!durable)
        return tb_fail_memory(error);

    int result = open_store(durable, &paused, &problem);
    if (result == 0) {
        tb_lock(scheduler);
        result = install(durable, &paused, &problem);
        if (result == 0)
            durable->store.release = store->release;
        tb_unlock(scheduler);
    }
    tb_pause_free_names(&paused.table);
    if (result == 0)
        return 0;

    tb_durable_free(durable);
    return tb_fail(error, result, "%s", problem.message);
}

bool tb_jobs_store_problem(tickbox_scheduler *scheduler, tickbox_error *problem)
{
    tb_lock(scheduler);
    const struct tb_durable *const durable = tb_jobs_of(scheduler)->durable;
    const bool failing = durable && durable->failures > 0;

    if (failing && problem)
        *problem = durable->problem;
    tb_unlock(scheduler);
    return failing;
}
