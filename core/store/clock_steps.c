/* Deciding which steps of the clock the stored items follow, and when. */
#include "store/clock_steps.h"

#include "store/fields.h"
#include "store/requests.h"
#include "store/thread.h"
#include "store/triggers.h"

#include <errno.h>

/* How far the stored time of day may fall behind. */
#define CLOCK_FACT_AGE TICKBOX_HOUR

static bool is_long(tickbox_duration step)
{
    return step > TB_LONGEST_STEP_BACK || step < -TB_LONGEST_STEP_BACK;
}

/* A store with leases has a clock too, which each exchange compares with this node's. */
static bool has_own_clock(const struct tb_store *store)
{
    return store->traits.lease != TICKBOX_FOREVER;
}

static bool is_clock_believed(const struct tb_store *store)
{
    return !has_own_clock(store) ||
           (store->lease.has_joined && !store->lease.clock_is_off && store->held_step == 0);
}

/* ---- Steps while this node runs ---- */

/* A trigger that is claimed has followed in memory, and the others do when they are taken on. */
static void tell_triggers(struct tb_store *store, tickbox_duration step)
{
    const tickbox_instant now = store->jobs->clock_set_at;

    TB_LIST_EACH (job, &store->stored_jobs) {
        TB_LIST_EACH (link, &tb_stored_job_at(job)->triggers) {
            struct tb_stored_trigger *const trigger = tb_stored_trigger_at(link);

            trigger->clock_step += trigger->claim ? 0 : step;
            trigger->since = TB_MIN(trigger->since, now);
            trigger->unserved_until = TB_MIN(trigger->unserved_until, now);
        }
    }
}

static void spare_triggers(struct tb_store *store)
{
    TB_LIST_EACH (job, &store->stored_jobs) {
        TB_LIST_EACH (link, &tb_stored_job_at(job)->triggers)
            tb_stored_trigger_at(link)->clock_step = 0;
    }
}

/* Items never went by a clock that was off from the start, so they ignore its correction. */
static bool is_followed(const struct tb_store *store)
{
    return store->held_step != 0 || (store->scheduler->started && store->peers == 0 &&
                                     (store->was_in_step || !store->lease.clock_is_off));
}

void tb_clock_steps_add(struct tb_store *store, tickbox_duration step)
{
    if (!is_followed(store)) {
        store->was_in_step = store->was_in_step && !is_long(step);
        return;
    }

    if (!is_clock_believed(store) || (has_own_clock(store) && is_long(step)))
        store->held_step = tb_add(store->held_step, step);
    else
        store->clock_step = tb_add(store->clock_step, step);
    tb_requests_follow_clock(store, step);
    tell_triggers(store, step);
}

void tb_clock_steps_confirm(struct tb_store *store)
{
    const bool is_off = store->lease.clock_is_off;

    if (!store->lease.has_joined || (is_off && store->was_in_step))
        return;

    store->was_in_step = !is_off;
    if (store->held_step == 0)
        return;

    if (!is_off && store->peers == 0)
        store->clock_step = tb_add(store->clock_step, store->held_step);
    else
        spare_triggers(store);
    store->held_step = 0;
    store->news.concerns_everything = true;
    tb_store_wake(store);
}

/* ---- The facts ---- */

/* 0 if there is no such fact. */
static int64_t read_number(const struct tb_store *store, const char *word)
{
    const struct tb_fact *const fact = tb_fact_find(&store->whole, word, NULL);
    struct tb_reader reader = {.next = fact && fact->value ? fact->value : ""};

    return tb_read_number(&reader);
}

static int write_number(struct tb_store *store, const char *word, int64_t number)
{
    struct tb_text *const text = tb_batch_scratch(store);

    tb_write_number(text, number);
    return tb_fact_set_text(&store->whole, word, NULL, text);
}

tickbox_duration tb_clock_steps_sum(const struct tb_store *store)
{
    const tickbox_duration sealed = store->batch.is_sealed ? store->batch.clock_step : 0;

    return tb_add(tb_add(read_number(store, "steps"), sealed), tb_clock_steps_pending(store));
}

static bool is_far_ahead(tickbox_instant stored, tickbox_instant now)
{
    return stored > tb_add(now, TB_LONGEST_STEP_BACK);
}

/*
 * If the stored time is far ahead, the clock went back while no scheduler was running, and the
 * items that were planned by it must follow. Those that the batch saves must not.
 */
int tb_clock_steps_notice(struct tb_store *store)
{
    const tickbox_instant stored = read_number(store, "clock");

    if (store->peers == 0 && store->clock_step == 0 &&
        is_far_ahead(stored, store->batch.sealed_at) && is_clock_believed(store))
        store->clock_step = store->batch.sealed_at - stored;
    return 0;
}

static int seal_time(struct tb_store *store)
{
    const tickbox_instant stored = read_number(store, "clock");
    const tickbox_instant now = tb_add(store->batch.sealed_at, -store->held_step);
    const bool has_writes = store->batch.updates.count + store->batch.requests.count > 0;
    const bool is_old = has_writes && stored < now - CLOCK_FACT_AGE && is_clock_believed(store);

    /* Where items have not followed a step back, those written from now on must never do so. */
    const bool is_due = (has_writes && is_far_ahead(stored, now)) ||
                        (store->peers == 0 && (store->clock_step != 0 || is_old));

    return is_due ? write_number(store, "clock", now) : 0;
}

int tb_clock_steps_seal(struct tb_store *store)
{
    if (store->clock_step != 0 &&
        write_number(store, "steps", tb_add(read_number(store, "steps"), store->clock_step)) < 0)
        return -ENOMEM;
    return seal_time(store);
}
