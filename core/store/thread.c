/* The store's thread: one exchange after another, through failures and the loss of a lease. */
#include "store/thread.h"

#include "engine/thread.h"
#include "job/held_start.h"
#include "job/run_now.h"
#include "store/claim.h"
#include "store/demand.h"
#include "store/job_facts.h"
#include "store/lanes.h"
#include "store/replan.h"
#include "store/requests.h"
#include "util/error.h"

#include <poll.h>
#include <sys/eventfd.h>

enum {
    FAILURES_AT_SHUTDOWN = 4,  /* after which what is unsaved is left to recovery */
    FAILURES_OF_A_REQUEST = 2, /* so that one dropped connection fails no caller */
    FEW_PERMITS = 8,
    SETTLING_ROUNDS = 3,
};

#define FIRST_RETRY_DELAY   (100 * TICKBOX_MILLISECOND)
#define LONGEST_RETRY_DELAY TICKBOX_SECOND

/* How long an exchange waits for the runs that have start permits, so that it saves them all. */
#define GATHERING_TIME (5 * TICKBOX_MILLISECOND)

/* How often a request is repeated that waits for another node, should no news say so sooner. */
#define REPEAT_INTERVAL (50 * TICKBOX_MILLISECOND)

/* How often a run that awaits its commit looks whether a shutdown has cancelled it. */
#define STOP_CHECK_INTERVAL (100 * TICKBOX_MILLISECOND)

struct starter {
    struct tb_link link;
    struct tb_sleeper sleeper;
};

static int64_t real_now(void)
{
    return tb_clock_read(CLOCK_MONOTONIC);
}

/* ---- Waking and waiting ---- */

static void interrupt_sleep(struct tb_store *store)
{
    if (!store->asleep)
        return;
    store->asleep = false;
    tb_thread_wakes(store->scheduler);
    (void)eventfd_write(store->wake_fd, 1); /* cannot overflow */
}

void tb_store_wake(struct tb_store *store)
{
    store->wanted = true;
    interrupt_sleep(store);
}

void tb_store_wake_soon(struct tb_store *store)
{
    if (store->permit_count <= FEW_PERMITS || store->scheduler->clock) {
        tb_store_wake(store);
    } else if (!store->wanted_soon) {
        store->wanted_soon = true;
        interrupt_sleep(store);
    }
}

void tb_store_wake_starters(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->starters)
        tb_wake(store->scheduler, &TB_CONTAINER(link, struct starter, link)->sleeper);
}

void tb_store_await_commit(struct tb_job_run *run)
{
    struct tb_store *const store = tb_store_of(run->item->job->jobs);
    struct starter starter = {0};

    tb_sleeper_init(&starter.sleeper);
    tb_list_append(&store->starters, &starter.link);
    while (run->state == TB_RUN_AWAITING_COMMIT) {
        tb_lease_enforce(store);

        const bool is_committed = store->committed >= run->commit;
        const bool gives_up =
            store->failures >= FAILURES_AT_SHUTDOWN && store->scheduler->shutting_down;

        if (tickbox_run_cancelled(&run->base.run) || (gives_up && !is_committed))
            tb_job_run_stop(run, TB_STOP_SHUTDOWN, NULL);
        else if (is_committed)
            tb_held_start_resume(run);
        else
            tb_sleep(store->scheduler, &starter.sleeper, STOP_CHECK_INTERVAL);
    }
    tb_list_remove(&starter.link);
    (void)pthread_cond_destroy(&starter.sleeper.condition);
}

void tb_store_await_exchange(struct tb_store *store)
{
    if (!store->lease.follows_virtual_clock || !tb_thread_is_own(store->scheduler)) {
        tb_wait(store->scheduler, &store->progress, TICKBOX_NEVER);
        return;
    }

    /* The exchange waits for the scheduler's other threads to rest, and this is one of them. */
    struct starter starter = {0};

    tb_sleeper_init(&starter.sleeper);
    tb_list_append(&store->starters, &starter.link);
    tb_sleep(store->scheduler, &starter.sleeper, TICKBOX_FOREVER);
    tb_list_remove(&starter.link);
    (void)pthread_cond_destroy(&starter.sleeper.condition);
}

static bool is_settled(const struct tb_store *store)
{
    return (store->lease.has_joined || !store->scheduler->started) && !store->batch.settles &&
           tb_list_is_empty(&store->unsettled_triggers) &&
           tb_list_is_empty(&store->unsettled_lanes);
}

void tb_store_settle(struct tb_jobs *jobs, tickbox_duration patience)
{
    struct tb_store *const store = tb_store_of(jobs);

    /* Nobody is in a hurry on a virtual clock. A call that is late already is not waited for. */
    const int64_t limit = store->scheduler->clock || patience == TICKBOX_FOREVER
                              ? TICKBOX_NEVER
                              : tb_add(TB_MIN(real_now(), store->calling_since), patience);

    /*
     * The first round fetches what other nodes have done, and the others save what follows from it.
     */
    for (int round = 0; round < SETTLING_ROUNDS; round++) {
        const bool is_behind = tb_batch_has_work(store) || (round == 0 && store->traits.shared);
        const uint64_t needed = is_behind ? tb_store_next_exchange(store) : 0;
        const uint64_t node = store->lease.node;

        if (is_behind && store->failures == 0)
            tb_store_wake(store);
        while (!store->closed && store->failures == 0 && store->lease.node == node &&
               (store->committed < needed || !is_settled(store))) {
            if (!tb_wait(store->scheduler, &store->progress, limit))
                return;
        }
    }
}

/* ---- One exchange ---- */

/* Returns the time until the next try. */
static tickbox_duration fail(struct tb_store *store, const tickbox_error *error)
{
    tickbox_duration delay = store->failures == 0 ? 0 : FIRST_RETRY_DELAY;

    if (store->failures++ == 0)
        tb_log(store->scheduler, TICKBOX_LOG_ERROR, "the store is failing: %s", error->message);
    store->problem = *error;
    if (store->failures >= FAILURES_OF_A_REQUEST) {
        tb_facts_fail_callers(store);
        tb_requests_fail(store);
    }
    tb_lease_enforce(store);

    for (unsigned i = 2; i < store->failures && delay < LONGEST_RETRY_DELAY; i++)
        delay *= 2;
    return TB_MIN(TB_MIN(delay, LONGEST_RETRY_DELAY), tb_lease_time_to_enforce(store));
}

static void succeed(struct tb_store *store)
{
    if (store->failures > 0) {
        tb_log(store->scheduler, TICKBOX_LOG_INFO, "the store works again");
        if (store->failures >= FAILURES_OF_A_REQUEST)
            store->jobs->backend_healed_at = tb_jobs_now(store->jobs);
        store->failures = 0;
        store->wanted = true;
    }

    store->batch.committed_at = tb_now(store->scheduler);
    tb_batch_commit(store);
    tb_news_accept_claims(store);
    tb_news_clear(&store->news);

    /* What was claimed has its alarm in the past, and the wheel puts it in order. */
    tb_deadlines_expire(store->scheduler, tb_now(store->scheduler));
    if (!tb_list_is_empty(&store->dirty_facts) || tb_demand_has_work(store) ||
        tb_replan_has_work(store) || !tb_list_is_empty(&store->unsettled_triggers) ||
        !tb_list_is_empty(&store->unsettled_lanes))
        store->wanted = true;
}

/* Drops the lock. */
static int call(struct tb_store *store, tickbox_exchange *exchange, tickbox_error *error)
{
    *exchange = (tickbox_exchange){
        .node = store->lease.node,
        .sequence = store->lease.sequence + 1,
        .timeout = tb_lease_call_timeout(store),
        .now = tb_jobs_now(store->jobs),
        .revisit = TICKBOX_FOREVER,
        .store_time = TICKBOX_NEVER,
    };
    tb_batch_present(&store->batch, exchange);
    store->calling_since = real_now();
    store->lease.called_at = tb_now(store->scheduler);

    tb_unlock(store->scheduler);
    const int result = store->functions->exchange(store->instance.host, store->instance.state,
                                                  exchange, &store->news.callbacks, error);
    if (result != 0)
        tb_news_clear(&store->news);
    tb_lock(store->scheduler);

    store->calling_since = TICKBOX_NEVER;
    return result;
}

/* Returns the time until the next one is needed. Drops the lock. */
static tickbox_duration make_exchange(struct tb_store *store)
{
    static const tickbox_error no_memory = {"out of memory"};
    tickbox_error error = {"it gives no reason"};
    tickbox_exchange exchange = {.revisit = 0};

    tb_lease_enforce(store);
    store->wanted = store->wanted_soon = false;
    if (!store->batch.is_sealed) {
        if (tb_batch_seal(store) < 0)
            return fail(store, &no_memory);
        store->batch.first_sent = tb_now(store->scheduler);
        store->wanted = store->wanted_soon = false;
    }

    if (!store->news.is_complete) {
        const int result = call(store, &exchange, &error);

        if (result == -ESTALE) {
            tb_lease_lose(store);
            tb_news_clear(&store->news);
            return 0;
        }
        if (result != 0)
            return fail(store, &error);

        /* A repeat may have been committed, and the lease renewed, as early as the first try. */
        tb_lease_renew(store, store->batch.first_sent, &exchange);
    }
    if (tb_news_apply(store) < 0)
        return fail(store, &no_memory);

    succeed(store);
    return TB_MIN(TB_MIN(exchange.revisit, tb_lease_renewal_interval(store)),
                  tb_requests_wait_for_peer(store) ? REPEAT_INTERVAL : TICKBOX_FOREVER);
}

/* ---- Between exchanges ---- */

static void expect(const char *job, void *argument)
{
    struct tb_store *const store = argument;

    tb_lock(store->scheduler);
    tb_lane_expect(store, job);
    tb_unlock(store->scheduler);
}

/* Whether the store has news; if not, `fd` becomes readable when it may have. Drops the lock. */
static bool has_news(struct tb_store *store, int *fd)
{
    const struct tb_instance *const instance = &store->instance;

    *fd = -1;
    if (!store->functions->has_news || store->failures > 0)
        return false;

    tb_unlock(store->scheduler);
    const bool any = store->functions->has_news(instance->host, instance->state, expect, store);
    *fd = store->functions->wake_fd(instance->host, instance->state);
    tb_lock(store->scheduler);
    return any;
}

/*
 * Sleeps until it is woken, `fd` is readable or the monotonic clock is at `limit`. Drops the lock.
 */
static void sleep_once(struct tb_store *store, int fd, int64_t limit)
{
    struct pollfd fds[] = {{store->wake_fd, POLLIN, 0}, {fd, POLLIN, 0}};
    const struct timespec timeout = tb_timespec(TB_MAX(limit - real_now(), 0));
    eventfd_t ignored;

    store->asleep = true;
    tb_thread_rests(store->scheduler);
    tb_unlock(store->scheduler);

    /* If it fails, the caller only looks again. */
    if (ppoll(fds, TB_COUNT(fds), limit == TICKBOX_NEVER ? NULL : &timeout, NULL) > 0 &&
        fds[0].revents != 0)
        (void)eventfd_read(store->wake_fd, &ignored);

    tb_lock(store->scheduler);
    if (store->asleep)
        tb_thread_wakes(store->scheduler);
    store->asleep = false;
}

static bool is_done(const struct tb_store *store)
{
    const bool has_unsaved_work = store->claims > 0 || tb_batch_has_work(store) ||
                                  (store->scheduler->started && !store->lease.has_joined);

    return store->scheduler->shutting_down && store->jobs->running == 0 &&
           (!has_unsaved_work || store->failures >= FAILURES_AT_SHUTDOWN);
}

static void end_rest(struct tb_alarm *alarm)
{
    struct tb_store *const store = TB_CONTAINER(alarm, struct tb_store, rest_alarm);

    store->is_retry_due = true;
    tb_store_wake(store);
}

/* While the store is failing, only a caller who waits is reason to try before the delay is over. */
static bool should_exchange(const struct tb_store *store)
{
    return store->failures == 0 ? store->wanted
                                : store->is_retry_due || tb_requests_are_awaited(store);
}

/* Returns when the next exchange is due, at the latest after `delay`. Drops the lock. */
static void rest(struct tb_store *store, tickbox_duration delay)
{
    tickbox_scheduler *const scheduler = store->scheduler;
    int64_t limit = tb_add(real_now(), delay);
    int fd;

    store->is_retry_due = false;
    while (!is_done(store) && !has_news(store, &fd) && !should_exchange(store)) {
        const bool is_virtual =
            store->lease.follows_virtual_clock && scheduler->started && delay > 0;

        /* Whoever waits for the end of a shutdown does not move the clock. */
        if (is_virtual && scheduler->shutting_down && store->failures > 0 &&
            store->jobs->running == 0)
            break;

        if (store->wanted_soon && store->failures == 0)
            limit = TB_MIN(limit, real_now() + GATHERING_TIME);
        if (is_virtual && !tb_alarm_is_set(&store->rest_alarm))
            tb_alarm_set(scheduler, &store->rest_alarm, tb_add(tb_now(scheduler), delay));
        if (is_done(store) || (!is_virtual && real_now() >= limit))
            break;
        sleep_once(store, fd, is_virtual ? TICKBOX_NEVER : limit);
    }
    tb_alarm_set(scheduler, &store->rest_alarm, TICKBOX_NEVER);

    /* What the next exchange carries then depends on no race between threads. */
    if (store->lease.follows_virtual_clock)
        tb_thread_let_others_rest(scheduler);
}

static void close_store(struct tb_store *store)
{
    if (store->claims > 0 || store->records.count + store->batch.events.count > 0)
        tb_log(store->scheduler, TICKBOX_LOG_ERROR,
               "the store is still failing; the next start will recover the runs that are unsaved");

    store->closed = true;
    tb_claims_lose(store);
    tb_batch_discard(store);
    (void)tb_job_facts_take_data(store);
    tb_news_clear(&store->news);
    tb_run_now_answer(store->jobs, NULL);
    tb_alarm_set(store->scheduler, &store->lease.alarm, TICKBOX_NEVER);
    tb_alarm_set(store->scheduler, &store->expiry_alarm, TICKBOX_NEVER);
    (void)pthread_cond_broadcast(&store->progress);
}

static void store_main(void *argument)
{
    struct tb_store *const store = argument;
    tickbox_scheduler *const scheduler = store->scheduler;

    for (rest(store, TICKBOX_FOREVER); !is_done(store);) {
        const tickbox_duration delay = make_exchange(store);

        (void)pthread_cond_broadcast(&store->progress);
        tb_store_wake_starters(store);
        if (!tb_list_is_empty(&scheduler->deferred_calls))
            tb_loop_wake(scheduler);
        rest(store, delay);
    }

    close_store(store);
    tb_deferred_calls_run(scheduler);
    tb_engine_release_hold(scheduler);
}

int tb_store_start_thread(struct tb_store *store)
{
    const int result = tb_thread_start(store->scheduler, "store", store_main, store);

    tb_alarm_init(&store->rest_alarm, end_rest, 0);
    if (result == 0)
        tb_engine_take_hold(store->scheduler);
    return result;
}
