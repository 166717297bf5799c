/* Keeping the lease, and what happens when it cannot be kept. */
#include "store/lease.h"

#include "job/run_now.h"
#include "store/claim.h"
#include "store/job_facts.h"
#include "time/duration.h"
#include "util/error.h"
#include "util/hash.h"

#include <unistd.h>

enum {
    RENEW_PERCENT = 20,
    CALL_PERCENT = 20,
    STOP_PERCENT = 60,
    KILL_PERCENT = 92,
    QUICK_ATTEMPTS = 2, /* after which the store may merely be slow, and gets longer */
    MOST_DOUBLINGS = 4,
};

#define LONGEST_FIRST_CALL (10 * TICKBOX_SECOND)

#define CAUSE_LEASE "its node could not renew its lease"

static tickbox_duration part(const struct tb_store *store, int percent)
{
    const tickbox_duration lease = store->traits.lease;

    return lease == TICKBOX_FOREVER ? lease : lease / 100 * percent;
}

static void ring(struct tb_alarm *alarm)
{
    tb_lease_enforce(TB_CONTAINER(alarm, struct tb_store, lease.alarm));
}

/* A store may keep ids as signed numbers, and 0 stands for no node. */
static uint64_t as_node_id(uint64_t random)
{
    return random >> 1 | 1;
}

int tb_lease_init(struct tb_lease *lease)
{
    uint64_t random;

    if (getentropy(&random, sizeof random) < 0)
        return tb_errno();
    *lease = (struct tb_lease){.node = as_node_id(random), .stop_at = TICKBOX_NEVER};
    tb_alarm_init(&lease->alarm, ring, 0);
    return 0;
}

bool tb_lease_is_valid(const struct tb_store *store)
{
    return store->lease.stop_at == TICKBOX_NEVER || tb_now(store->scheduler) < store->lease.stop_at;
}

/* The node's clock may have been set during the call, and counts as it is now. */
static void check_clock(struct tb_store *store, const tickbox_exchange *exchange)
{
    const tickbox_duration ahead =
        tb_instant_of(store->scheduler, store->lease.called_at) - exchange->store_time;
    const bool is_compared = !store->scheduler->clock || store->lease.compares_virtual_clock;
    const bool is_off = is_compared && exchange->store_time != TICKBOX_NEVER &&
                        (ahead > TB_LONGEST_STEP_BACK || ahead < -TB_LONGEST_STEP_BACK);

    if (is_off)
        tb_error_set(&store->problem,
                     "this node's clock is %s %s the database's, so it runs nothing",
                     tb_duration_format_roughly(ahead > 0 ? ahead : -ahead).text,
                     ahead > 0 ? "ahead of" : "behind");
    if (is_off && !store->lease.clock_is_off)
        tb_log(store->scheduler, TICKBOX_LOG_ERROR, "%s", store->problem.message);
    store->news.concerns_everything |= is_off != store->lease.clock_is_off;
    store->lease.clock_is_off = is_off;
}

void tb_lease_renew(struct tb_store *store, tb_elapsed began, const tickbox_exchange *exchange)
{
    struct tb_lease *const lease = &store->lease;

    lease->sequence++;
    store->news.concerns_everything |= !lease->has_joined;
    lease->has_joined = true;
    check_clock(store, exchange);

    /* A lease is in real time, of which a virtual clock knows nothing. */
    if (store->traits.lease == TICKBOX_FOREVER ||
        (store->scheduler->clock && !lease->follows_virtual_clock))
        return;

    lease->knows_store_clock = exchange->store_time != TICKBOX_NEVER;
    lease->lead = (struct tb_lead){exchange->store_time - tb_now(store->scheduler),
                                   exchange->store_time - lease->called_at};
    lease->stop_at = tb_add(began, part(store, STOP_PERCENT));
    lease->kill_by = tb_add(began, part(store, KILL_PERCENT));
    tb_alarm_set(store->scheduler, &lease->alarm, lease->stop_at);
}

tickbox_duration tb_lease_time_to_enforce(const struct tb_store *store)
{
    const tb_elapsed now = tb_now(store->scheduler);
    const tb_elapsed stop_at = store->lease.stop_at;

    return stop_at == TICKBOX_NEVER || stop_at <= now ? TICKBOX_FOREVER : stop_at - now;
}

tickbox_duration tb_lease_call_timeout(const struct tb_store *store)
{
    const unsigned slow =
        store->failures < QUICK_ATTEMPTS ? 0 : store->failures - QUICK_ATTEMPTS + 1;

    const tickbox_duration quick = TB_MIN(part(store, CALL_PERCENT), LONGEST_FIRST_CALL);

    return TB_MIN(quick << TB_MIN(slow, MOST_DOUBLINGS), tb_lease_time_to_enforce(store));
}

tickbox_duration tb_lease_renewal_interval(const struct tb_store *store)
{
    return store->lease.has_joined ? part(store, RENEW_PERCENT) : TICKBOX_FOREVER;
}

void tb_lease_enforce(struct tb_store *store)
{
    if (tb_lease_is_valid(store) || store->jobs->running == 0)
        return;

    if (store->lease.enforced_for != store->lease.stop_at)
        tb_log(store->scheduler, TICKBOX_LOG_WARNING,
               "this node could not renew its lease, so it cancels its runs");
    store->lease.enforced_for = store->lease.stop_at;
    tb_jobs_lose_runs(store->jobs, CAUSE_LEASE, store->lease.kill_by);
}

void tb_lease_lose(struct tb_store *store)
{
    struct tb_lease *const lease = &store->lease;

    lease->node = as_node_id(tb_hash_number(lease->node, store->jobs->process_id));
    lease->sequence = 0;
    lease->has_joined = false;
    lease->stop_at = TICKBOX_NEVER;
    tb_alarm_set(store->scheduler, &lease->alarm, TICKBOX_NEVER);

    tb_jobs_lose_runs(store->jobs, CAUSE_LEASE, tb_now(store->scheduler));
    tb_claims_lose(store);
    tb_error_set(&store->problem, "this node's lease ran out");

    const size_t records = tb_batch_discard(store);

    /* Unsaved data is put back, if memory allows. The changes point into news that is to go. */
    if (tb_job_facts_take_data(store) < 0) {
        TB_LIST_EACH (link, &store->stored_jobs)
            tb_array_free(&tb_stored_job_at(link)->data_changes);
    }
    tb_run_now_answer(store->jobs, NULL);
    tb_log(store->scheduler, TICKBOX_LOG_WARNING,
           "this node's lease ran out, and it joins anew; %zu runs in progress and %zu unsaved "
           "records are left to recovery",
           store->jobs->running, records);
}
