/* Measuring the room that executors and jobs have, and filling it with claims. */
#include "store/demand.h"

#include "engine/executor.h"
#include "job/pause.h"
#include "store/lanes.h"
#include "store/owner.h"
#include "store/peers.h"
#include "store/thread.h"
#include "store/trigger_steps.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MOST_AHEAD = 4096,

    /* An executor then works on one take of a backlog while the store is busy with the next. */
    MOST_IN_A_TAKE = MOST_AHEAD / 2,

    /* The most runs that are expected of a window, for each that it has already got through. */
    MOST_GROWTH = 8,

    /* With no peers to leave work to, a node lets its executors choose among more. */
    LONE_AHEAD_OF_A_JOB = 2,
    LONE_AHEAD_WITHOUT_PERMIT = 64,

    /* A node that looks ahead claims up to the first multiple of a peer's claims. */
    LEAD_TO_CLAIM = 2,
    LEAD_TO_KEEP = 4, /* past this one, it hands back what is waiting */
};

/* A node claims ahead what it gets through in this time. */
#define RATE_WINDOW (50 * TICKBOX_MILLISECOND)

/* How many more claims there is room for. */
struct room {
    size_t claims;
    size_t permits; /* of those, the ones that are likely to start before a permit would lapse */
};

static size_t minus(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

static size_t at_most(int64_t number)
{
    return (size_t)TB_MIN(number, MOST_AHEAD);
}

/* ---- Rates and loads ---- */

/*
 * Rates are measured on a clock that stops while an executor only waits for the store. Otherwise
 * a slow exchange would lower the rate, the next would claim less, and the rate would fall further.
 */
static tb_elapsed rate_time(const struct tb_executor_load *load, tb_elapsed now)
{
    return now - load->starved;
}

void tb_demand_count_starvation(struct tb_store *store)
{
    for (size_t i = 0; i < TB_QUEUES; i++) {
        struct tb_executor_load *const load = store->load_of[i];

        if (load && load->runs == 0)
            load->starved +=
                store->batch.committed_at - TB_MAX(load->idle_since, store->batch.first_sent);
    }
}

static void count_start(struct tb_start_rate *rate, tb_elapsed now)
{
    if (now - rate->since >= RATE_WINDOW)
        *rate =
            (struct tb_start_rate){now, 0, now - rate->since < 2 * RATE_WINDOW ? rate->current : 0};
    rate->current++;
}

static size_t started_lately(const struct tb_start_rate *rate, tb_elapsed now)
{
    const tickbox_duration age = now - rate->since;

    return age < RATE_WINDOW       ? TB_MAX(rate->current, rate->previous)
           : age < 2 * RATE_WINDOW ? rate->current
                                   : 0;
}

/*
 * How many runs are likely to start within a window. Starts beyond the first on each thread prove
 * that runs have ended, and their pace is taken to go on, so a backlog needs few small exchanges.
 */
static size_t ahead(const struct tb_start_rate *rate, size_t threads, tb_elapsed now)
{
    const tickbox_duration age = TB_MAX(now - rate->since, RATE_WINDOW / MOST_GROWTH);
    const int64_t ended = (int64_t)minus(rate->current, threads);
    const int64_t at_this_pace = age < RATE_WINDOW ? ended * RATE_WINDOW / age : 0;

    return at_most(TB_MAX((int64_t)started_lately(rate, now), at_this_pace));
}

/* The hook is taken to have one thread. */
static size_t threads_of(const struct tb_executor *executor)
{
    return executor ? at_most(executor->traits.threads) : 1;
}

static size_t look_ahead_of(const struct tb_executor *executor)
{
    return executor ? (size_t)TB_MAX(TB_MIN(executor->traits.look_ahead, INT32_MAX), 0) : 0;
}

/* The most runs of the job that can be in progress here. */
static size_t threads_for(const struct tb_job *job)
{
    const struct tb_executor *const executor = job->spec->executor;

    if (tb_owner_is_needed(job, TB_ITEM_KEY) || !executor)
        return 1;
    return TB_MIN(threads_of(executor), at_most(executor->traits.threads_per_job));
}

static unsigned index_of(const struct tb_executor *executor)
{
    return executor ? executor->index : 0;
}

int tb_demand_prepare(struct tb_store *store, const struct tb_executor *executor)
{
    struct tb_executor_load **const load = &store->load_of[index_of(executor)];

    if (*load)
        return 0;

    *load = calloc(1, sizeof **load);
    if (!*load)
        return -ENOMEM;
    tb_list_init(&(*load)->wanting);
    tb_list_init(&(*load)->link);
    tb_list_init(&(*load)->candidates);
    return 0;
}

static void stop_wanting(struct tb_stored_job *stored)
{
    if (!tb_link_is_listed(&stored->wanting_link))
        return;
    tb_list_remove(&stored->wanting_link);
    if (--stored->load->wanting_count == 0)
        tb_list_remove(&stored->load->link);
}

void tb_demand_forget(struct tb_stored_job *stored)
{
    stop_wanting(stored);
    if (stored->load)
        stored->load->runs -= stored->runs;
    stored->load = NULL;
    stored->runs = 0;
}

/* What waits for the job's own runs takes no room from other jobs. */
static void update_load(struct tb_stored_job *stored)
{
    const struct tb_job *const job = stored->job;
    struct tb_executor_load *const load =
        job->spec ? stored->store->load_of[index_of(job->spec->executor)] : NULL;

    if (load != stored->load) {
        tb_demand_forget(stored);
        stored->rate = (struct tb_start_rate){0};
    }
    stored->load = load;
    if (!load)
        return;

    /* Of an exclusive job's runs, only those of keys can go on side by side. */
    const size_t most = tb_job_is_exclusive(job) ? stored->key_claims + 1 : SIZE_MAX;
    const size_t runs = TB_MIN(TB_MIN(job->running + job->queued_count, most), threads_for(job));

    load->runs += runs - stored->runs;
    if (load->runs == 0 && stored->runs > 0)
        load->idle_since = tb_now(stored->store->scheduler);
    stored->runs = runs;
}

void tb_demand_run_changed(struct tb_job_run *run, enum tb_run_state old)
{
    struct tb_stored_job *const stored = run->item->job->kept;
    struct tb_store *const store = stored->store;
    struct tb_executor_load *const load = store->load_of[index_of(run->base.executor)];

    if (old == TB_RUN_QUEUED && run->state != TB_RUN_WITHDRAWN) {
        const tb_elapsed now = tb_elapsed_of(store->scheduler, stored->job->last_started);

        count_start(&load->rate, rate_time(load, now));
        if (load == stored->load)
            count_start(&stored->rate, rate_time(load, now));
        load->running++;
    } else if (old == TB_RUN_AWAITING_COMMIT && run->state == TB_RUN_STOPPING) {
        tb_store_wake_starters(store);
    } else if (run->state == TB_RUN_ENDED) {
        load->running--;
        tb_peers_retract_run(run);
    }
    update_load(stored);

    if (run->state >= TB_RUN_ENDED && load->wanting_count > 0)
        tb_store_wake_soon(store);
}

/* ---- Sharing with peers ---- */

/*
 * How many more items this node may hold before it has `factor` times as many as some peer. Nodes
 * that look ahead take turns to double what they hold, so none hoards what another could start.
 */
static size_t lead_left(const struct tb_store *store, size_t factor)
{
    const struct tb_live_node *const nodes = store->nodes.elements;
    size_t own = 0;
    size_t most = SIZE_MAX;

    for (size_t i = 0; i < store->nodes.count; i++) {
        if (nodes[i].id == store->lease.node)
            own = (size_t)nodes[i].status.claimed;
        else
            most = TB_MIN(most, factor * (size_t)nodes[i].status.claimed);
    }
    return minus(most, own);
}

bool tb_demand_is_better_elsewhere(const struct tb_item *item)
{
    const struct tb_job *const job = item->job;
    const struct tb_stored_job *const stored = job->kept;

    if (!stored->load || (item->origin && item->origin->node) ||
        (tb_owner_is_needed(job, item->kind) && job->running > 0))
        return false;
    if (look_ahead_of(job->spec->executor) > 0 && lead_left(stored->store, LEAD_TO_KEEP) > 0)
        return false;
    return stored->load->running >= threads_of(job->spec->executor) ||
           job->running >= threads_for(job) || job->running_old > 0;
}

/* ---- Room ---- */

static struct room room_of_load(const struct tb_store *store, const struct tb_executor_load *load,
                                tb_elapsed now)
{
    const struct tb_stored_job *const first =
        TB_CONTAINER(load->wanting.next, struct tb_stored_job, wanting_link);
    const size_t threads = threads_of(first->job->spec->executor);

    /* Only an executor that looks ahead knows which runs start soon, so none gets a permit. */
    if (look_ahead_of(first->job->spec->executor) > 0) {
        const size_t beyond = TB_MIN(lead_left(store, LEAD_TO_CLAIM), (size_t)MOST_AHEAD);

        return (struct room){TB_MAX(minus(threads, load->runs), beyond), 0};
    }

    const size_t lately = ahead(&load->rate, threads, rate_time(load, now));
    const size_t soon = threads + lately;

    /* A claim without a permit costs an exchange before its start, which quick runs would feel. */
    const bool offers_choice = store->peers == 0 && lately <= threads;
    const size_t in_all = soon + (offers_choice ? LONE_AHEAD_WITHOUT_PERMIT : 0);

    return (struct room){minus(in_all, load->runs), minus(soon, load->runs)};
}

static enum tb_item_kind kind_in(const struct tb_lane *lane)
{
    return lane->class == TB_LANE_KEYS ? TB_ITEM_KEY : TB_ITEM_RUN;
}

/* Runs that wait for their turn in an exclusive job take no room from keys that need no turn. */
static size_t claims_beside(const struct tb_lane *lane)
{
    const struct tb_stored_job *const stored = lane->stored;

    if (!tb_job_is_exclusive(stored->job) || tb_owner_is_needed(stored->job, kind_in(lane)))
        return stored->one_shot_claims;
    return TB_MIN(stored->one_shot_claims, stored->key_claims + 1);
}

/* For the items of lanes. A trigger has one run waiting at most, and needs no room of its job's. */
static size_t room_of_job(const struct tb_lane *lane, tb_elapsed now)
{
    const struct tb_stored_job *const stored = lane->stored;
    const size_t alone = stored->store->peers == 0 ? LONE_AHEAD_OF_A_JOB : 0;
    const size_t least = TB_MAX(look_ahead_of(stored->job->spec->executor), alone);
    const size_t threads = threads_for(stored->job);
    const size_t lately = ahead(&stored->rate, threads, rate_time(stored->load, now));

    return minus(threads + TB_MAX(lately, least), claims_beside(lane));
}

static bool may_take(const struct tb_lane *lane)
{
    return !tb_job_is_paused(lane->stored->job, tb_lane_urgency(lane)) &&
           tb_owner_allows_claim(lane->stored, kind_in(lane));
}

static bool wants_triggers(const struct tb_stored_job *stored)
{
    return !tb_list_is_empty(&stored->due_triggers) &&
           !tb_job_is_paused(stored->job, TB_URGENCY_NORMAL) &&
           tb_owner_allows_claim(stored, TB_ITEM_TRIGGER);
}

static bool wants_items(const struct tb_stored_job *stored, tb_elapsed now)
{
    TB_LIST_EACH (link, &stored->due_lanes) {
        if (may_take(tb_waiting_lane_at(link)) && room_of_job(tb_waiting_lane_at(link), now) > 0)
            return true;
    }
    return false;
}

static bool is_claiming(const struct tb_store *store)
{
    return tb_store_is_working(store) && !store->scheduler->shutting_down;
}

void tb_demand_note(struct tb_stored_job *stored)
{
    struct tb_store *const store = stored->store;

    update_load(stored);
    if (tb_owner_is_idle(stored) && !tb_link_is_listed(&stored->sent_link))
        tb_store_wake_soon(store);

    if (!tb_job_is_active(stored->job) || !is_claiming(store)) {
        stop_wanting(stored);
        return;
    }
    if (tb_link_is_listed(&stored->wanting_link) || tb_link_is_listed(&stored->sent_link))
        return;

    const tb_elapsed now = tb_now(store->scheduler);

    if (!wants_triggers(stored) && !wants_items(stored, now))
        return;

    tb_list_append(&stored->load->wanting, &stored->wanting_link);
    if (stored->load->wanting_count++ == 0)
        tb_list_append(&store->loads, &stored->load->link);
    if (room_of_load(store, stored->load, now).claims > 0)
        tb_store_wake_soon(store);
}

bool tb_demand_has_work(const struct tb_store *store)
{
    const tb_elapsed now = tb_now(store->scheduler);

    TB_LIST_EACH (link, &store->loads) {
        if (room_of_load(store, TB_CONTAINER(link, struct tb_executor_load, link), now).claims > 0)
            return is_claiming(store);
    }
    return false;
}

/* ---- Permits for earlier claims ---- */

static bool allows_permits(const struct tb_stored_job *stored, tb_elapsed now)
{
    const struct tb_job_spec *const spec = stored->job->spec;

    return spec && spec->recover == TB_RECOVER_RERUN && look_ahead_of(spec->executor) == 0 &&
           now >= stored->recalled_until;
}

void tb_demand_add_candidate(struct tb_claim *claim)
{
    const struct tb_stored_job *const stored = claim->stored;

    if (stored->load && allows_permits(stored, claim->claimed_at))
        tb_list_append(&stored->load->candidates, &claim->candidate_link);
}

/* Without these permits, quick runs would go at the pace of one commit for each. */
static void grant_permits(struct tb_executor_load *load, tb_elapsed now)
{
    for (size_t granted = 0; !tb_list_is_empty(&load->candidates); granted++) {
        struct tb_claim *const claim =
            TB_CONTAINER(load->candidates.next, struct tb_claim, candidate_link);

        if (claim->stored->load != load || !allows_permits(claim->stored, now)) {
            tb_list_remove(&claim->candidate_link);
            continue;
        }

        const size_t threads = threads_of(claim->stored->job->spec->executor);
        const size_t lately = ahead(&load->rate, threads, rate_time(load, now));

        if (lately <= threads || granted >= lately)
            return;
        tb_list_remove(&claim->candidate_link);
        tb_claim_grant_permit(claim);
    }
}

int tb_demand_grant_permits(struct tb_store *store)
{
    const tb_elapsed now = tb_now(store->scheduler);

    for (size_t i = 0; i < TB_QUEUES && is_claiming(store); i++) {
        if (store->load_of[i])
            grant_permits(store->load_of[i], now);
    }
    return 0;
}

/* ---- Claiming ---- */

/* Uses up room for `count` claims, and returns whether they get start permits. */
static bool spend(struct room *room, const struct tb_stored_job *stored, size_t count,
                  tb_elapsed now)
{
    const bool has_permit = room->permits > 0 && allows_permits(stored, now);

    room->claims = minus(room->claims, count);
    room->permits = minus(room->permits, count);
    return has_permit;
}

static int claim_triggers(struct tb_stored_job *stored, size_t share, struct room *room,
                          tb_elapsed now)
{
    size_t group;

    for (; share > 0 && wants_triggers(stored); share--) {
        struct tb_stored_trigger *const trigger = tb_waiting_trigger_at(stored->due_triggers.next);

        if (tb_fact_is_changing(trigger->state) ||
            tb_name_is_paused(stored->job, TB_ITEM_TRIGGER, trigger->name)) {
            tb_list_remove(&trigger->wait_link);
            continue;
        }
        if (tb_owner_claim(stored, TB_ITEM_TRIGGER, &group) < 0 ||
            tb_stored_trigger_claim(trigger, spend(room, stored, 1, now)) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int claim_items(struct tb_stored_job *stored, size_t share, struct room *room,
                       tb_elapsed now)
{
    size_t group;

    /* Which lane has the oldest items is not known, so each may have the whole share. */
    TB_LIST_EACH (link, &stored->due_lanes) {
        struct tb_lane *const lane = tb_waiting_lane_at(link);
        const size_t most = TB_MIN(TB_MIN(share, (size_t)MOST_IN_A_TAKE), room_of_job(lane, now));
        const size_t count = room->permits > 0 ? TB_MIN(most, room->permits) : most;
        const size_t likely = TB_MIN(count, lane->is_expected ? count : (size_t)lane->count);

        if (count == 0 || !may_take(lane))
            continue;
        if (tb_owner_claim(stored, kind_in(lane), &group) < 0 ||
            tb_lane_take(lane, stored->store->batch.sealed_at, count,
                         spend(room, stored, likely, now) ? TICKBOX_HOLD_PERMITTED
                                                          : TICKBOX_HOLD_WAITING,
                         group) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int fill(struct tb_store *store, struct tb_executor_load *load, tb_elapsed now)
{
    struct room room = room_of_load(store, load, now);

    /* A job that has had its turn is listed again, at the end, when the exchange is over. */
    while (room.claims > 0 && load->wanting_count > 0) {
        struct tb_stored_job *const stored =
            TB_CONTAINER(load->wanting.next, struct tb_stored_job, wanting_link);
        const size_t share = (room.claims - 1) / load->wanting_count + 1;

        if (claim_triggers(stored, share, &room, now) < 0 ||
            claim_items(stored, share, &room, now) < 0)
            return -ENOMEM;
        stop_wanting(stored);
        if (wants_triggers(stored))
            tb_batch_note_job(stored);
    }
    return 0;
}

int tb_demand_seal(struct tb_store *store)
{
    const tb_elapsed now = tb_now(store->scheduler);

    TB_LIST_EACH (link, &store->loads) {
        if (is_claiming(store) &&
            fill(store, TB_CONTAINER(link, struct tb_executor_load, link), now) < 0)
            return -ENOMEM;
    }
    return 0;
}
