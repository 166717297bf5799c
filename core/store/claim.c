/* The state machine of a claim, and its start permit. Lanes' items come and go in claim_item.c. */
#include "store/claim.h"

#include "job/plan.h"
#include "store/claim_item.h"
#include "store/demand.h"
#include "store/owner.h"
#include "store/peers.h"
#include "store/thread.h"
#include "store/trigger_steps.h"

#include <errno.h>
#include <stdlib.h>

/*
 * After this, a claim that is still unused loses its permit, and goes to a node with a free worker.
 */
#define LAPSE_TIME (250 * TICKBOX_MILLISECOND)

static void mark_dirty(struct tb_claim *claim)
{
    if (!tb_link_is_listed(&claim->dirty_link))
        tb_list_append(&claim->stored->store->dirty_claims, &claim->dirty_link);
}

static void drop_permit(struct tb_claim *claim)
{
    claim->stored->store->permit_count -= tb_link_is_listed(&claim->permit_link);
    tb_list_remove(&claim->permit_link);
    tb_list_remove(&claim->candidate_link);
}

static void add_permit(struct tb_claim *claim)
{
    tb_list_append(&claim->stored->store->permits, &claim->permit_link);
    claim->stored->store->permit_count++;
}

static bool is_held(enum tb_claim_state state)
{
    return state != TB_CLAIM_NONE && state != TB_CLAIM_LOST;
}

void tb_claim_set_state(struct tb_claim *claim, enum tb_claim_state state)
{
    struct tb_stored_job *const stored = claim->stored;
    struct tb_store *const store = stored->store;
    const enum tb_item_kind kind = claim->item->kind;

    tb_assert_locked(store->scheduler);
    assert(state == TB_CLAIM_NONE ? claim->item->running == 0 : state >= claim->state);

    if (is_held(state) != is_held(claim->state)) {
        const size_t step = is_held(state) ? 1 : SIZE_MAX;

        store->claims += step;
        stored->claims += step;
        stored->key_claims += kind == TB_ITEM_KEY ? step : 0;
        stored->one_shot_claims += kind != TB_ITEM_TRIGGER ? step : 0;
        tb_stored_job_touch(stored);
    }
    claim->state = state;

    if (state != TB_CLAIM_UNUSED) {
        drop_permit(claim);
        tb_list_remove(&claim->unused_link);
    }
    if (!is_held(state)) {
        tb_list_remove(&claim->dirty_link);
        if (claim->trigger)
            claim->trigger->claim = NULL;
        claim->trigger = NULL;
    } else if (state != TB_CLAIM_UNUSED) {
        mark_dirty(claim);
        tb_store_wake_soon(store);
    }
}

struct tb_claim *tb_claim_new(struct tb_item *item)
{
    struct tb_claim *const claim = malloc(sizeof *claim);

    if (!claim)
        return NULL;
    *claim = (struct tb_claim){.item = item};
    tb_list_init(&claim->dirty_link);
    tb_list_init(&claim->permit_link);
    tb_list_init(&claim->unused_link);
    tb_list_init(&claim->candidate_link);
    item->claim = claim;
    return claim;
}

void tb_claim_discard(struct tb_claim *claim)
{
    if (!claim)
        return;
    tb_item_free(claim->item);
    free(claim->unreadable_state);
    free(claim);
}

/* Frees it with its item. */
static void end(struct tb_claim *claim)
{
    struct tb_stored_job *const stored = claim->stored;

    tb_job_run_withdraw(claim->item);
    tb_claim_set_state(claim, TB_CLAIM_NONE);
    tb_claim_discard(claim);
    tb_stored_job_touch(stored);
    tb_demand_note(stored);
}

static void await_lapse(struct tb_claim *claim, tb_elapsed since)
{
    struct tb_store *const store = claim->stored->store;

    claim->claimed_at = since;
    tb_list_append(&store->unused, &claim->unused_link);
    if (!tb_alarm_is_set(&store->lapse_alarm))
        tb_alarm_set(store->scheduler, &store->lapse_alarm, since + LAPSE_TIME);
}

void tb_claim_begin(struct tb_claim *claim, struct tb_job *job, bool has_permit)
{
    struct tb_stored_job *const stored = job->kept;
    struct tb_store *const store = stored->store;

    claim->stored = stored;
    tb_item_attach(claim->item, job);
    tb_claim_set_state(claim, TB_CLAIM_UNUSED);
    await_lapse(claim, store->batch.committed_at);
    if (!has_permit)
        return;

    add_permit(claim);
    if (claim->claimed_at < stored->recalled_until)
        tb_claim_revoke_permit(claim);
}

/* ---- Permits ---- */

void tb_claim_grant_permit(struct tb_claim *claim)
{
    claim->permitted_in = tb_store_next_exchange(claim->stored->store);
    add_permit(claim);
    mark_dirty(claim);
}

static bool has_uncommitted_permit(const struct tb_claim *claim)
{
    return tb_link_is_listed(&claim->permit_link) &&
           claim->permitted_in > claim->stored->store->committed;
}

void tb_claim_revoke_permit(struct tb_claim *claim)
{
    tb_list_remove(&claim->candidate_link);
    if (!tb_link_is_listed(&claim->permit_link))
        return;
    drop_permit(claim);
    mark_dirty(claim);
    tb_store_wake(claim->stored->store);
}

void tb_claims_recall_permits(struct tb_stored_job *stored)
{
    stored->recalled_until = tb_now(stored->store->scheduler) + LAPSE_TIME;
    TB_LIST_EACH (link, &stored->job->one_shots)
        tb_claim_revoke_permit(tb_item_at(link)->claim);
}

void tb_claims_lapse(struct tb_alarm *alarm)
{
    struct tb_store *const store = TB_CONTAINER(alarm, struct tb_store, lapse_alarm);
    const tb_elapsed now = tb_now(store->scheduler);

    while (!tb_list_is_empty(&store->unused)) {
        struct tb_claim *const claim =
            TB_CONTAINER(store->unused.next, struct tb_claim, unused_link);

        if (now < claim->claimed_at + LAPSE_TIME) {
            tb_alarm_set(store->scheduler, alarm, claim->claimed_at + LAPSE_TIME);
            return;
        }
        tb_list_remove(&claim->unused_link);
        tb_claim_revoke_permit(claim);

        if (store->peers > 0 && tb_demand_is_better_elsewhere(claim->item)) {
            tb_claim_set_state(claim, TB_CLAIM_STALE);
            tb_item_plan(claim->item);
        } else if (store->traits.shared) {
            /* A peer may join, or this node's workers may all become busy. */
            claim->claimed_at = now;
            tb_list_append(&store->unused, &claim->unused_link);
        }
    }
}

bool tb_claim_needs_commit(struct tb_job_run *run)
{
    struct tb_claim *const claim = run->item->claim;

    /* After a crash, the permit is taken to have been used for the oldest firing, by no suspect. */
    if (tb_link_is_listed(&claim->permit_link) && !has_uncommitted_permit(claim) &&
        run->firing->planned == run->base.planned && !run->is_suspect)
        return false;

    run->commit = tb_store_next_exchange(claim->stored->store);
    tb_store_wake(claim->stored->store);
    return true;
}

/* ---- What policy asks ---- */

bool tb_claim_owns(const struct tb_item *item)
{
    return item->claim->state != TB_CLAIM_LOST;
}

bool tb_claim_may_run(const struct tb_item *item)
{
    const struct tb_claim *const claim = item->claim;
    const struct tb_store *const store = claim->stored->store;

    return (claim->state == TB_CLAIM_UNUSED || claim->state == TB_CLAIM_USED) &&
           (!claim->trigger || claim->trigger->is_ours) && !store->lease.clock_is_off &&
           tb_owner_allows_run(claim->stored, item->kind) && tb_lease_is_valid(store);
}

void tb_claim_item_changed(struct tb_item *item)
{
    struct tb_claim *const claim = item->claim;

    if (!is_held(claim->state))
        return;
    tb_claim_set_state(claim, TB_MAX(claim->state, TB_CLAIM_USED));

    /* The next run was queued behind the last, and may now wait for a worker that others have. */
    if (claim->state == TB_CLAIM_USED && item->running == 0 && (item->queued || item->lock_wait) &&
        claim->stored->store->traits.shared)
        await_lapse(claim, tb_now(claim->stored->store->scheduler));
}

bool tb_claim_keeps_in_memory(struct tb_item *item)
{
    struct tb_claim *const claim = item->claim;

    if (claim->state == TB_CLAIM_LOST) {
        tb_store_wake(claim->stored->store);
        if (item->running == 0)
            end(claim);
        return false;
    }
    if (item->running > 0)
        return true;

    /* One that went back to the store would lose its place in the line for its locks. */
    const bool is_wanted =
        claim->state == TB_CLAIM_UNUSED || (claim->state == TB_CLAIM_USED && item->lock_wait);

    if (is_wanted && !tb_item_is_halted(item) && tb_item_due(item) <= tb_jobs_now(item->job->jobs))
        return true;

    tb_claim_set_state(claim, TB_CLAIM_STALE);
    return false;
}

bool tb_claim_stop_unstarted_run(const struct tb_claim *claim)
{
    const struct tb_item *const item = claim->item;
    bool any = false;

    if (item->running == 0)
        return false;

    /* If an earlier exchange said that it had begun, whoever asked was told so. */
    TB_LIST_EACH (link, &item->job->runs) {
        struct tb_job_run *const run = tb_job_run_at(link);

        if (run->item == item && run->state == TB_RUN_AWAITING_COMMIT &&
            run->commit >= claim->stored->store->committed) {
            tb_job_run_stop(run, TB_STOP_CANCELLED, "its key was cancelled or submitted again");
            any = true;
        }
    }
    return any;
}

void tb_claim_supersede(struct tb_claim *claim)
{
    struct tb_item *const item = claim->item;

    (void)tb_claim_stop_unstarted_run(claim);
    tb_item_cancel(item, NULL);
    tb_claim_set_state(claim, TB_CLAIM_STALE);
    tb_item_plan(item);
}

static void lose_each(struct tb_link *items)
{
    TB_LIST_EACH (link, items) {
        struct tb_item *const item = tb_item_at(link);

        tb_claim_set_state(item->claim, TB_CLAIM_LOST);
        tb_item_unname(item);
        tb_item_plan(item);
    }
}

void tb_claims_lose(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->stored_jobs) {
        struct tb_stored_job *const stored = tb_stored_job_at(link);

        lose_each(&stored->job->trigger_items);
        lose_each(&stored->job->one_shots);
        stored->has_new_record = stored->has_new_success = false;
    }
    tb_alarm_set(store->scheduler, &store->lapse_alarm, TICKBOX_NEVER);
}

/* ---- Saving ---- */

static tickbox_update_kind update_for(const struct tb_claim *claim)
{
    const struct tb_item *const item = claim->item;

    if (item->running > 0)
        return TICKBOX_UPDATE_RUNNING;
    if (item->state != TB_ITEM_RESTING)
        return has_uncommitted_permit(claim) ? TICKBOX_UPDATE_PERMITTED : TICKBOX_UPDATE_WAITING;

    const bool is_over = tb_item_due(item) == TICKBOX_NEVER && tb_list_is_empty(&item->firings) &&
                         !claim->unreadable_state;
    return is_over ? TICKBOX_UPDATE_FINISH : TICKBOX_UPDATE_RELEASE;
}

int tb_claims_seal(struct tb_store *store)
{
    while (!tb_list_is_empty(&store->dirty_claims)) {
        struct tb_claim *const claim =
            TB_CONTAINER(store->dirty_claims.next, struct tb_claim, dirty_link);
        const tickbox_update_kind kind = update_for(claim);
        const bool is_kept = kind != TICKBOX_UPDATE_RELEASE && kind != TICKBOX_UPDATE_FINISH;
        const int result = claim->trigger ? tb_stored_trigger_save(claim->trigger, is_kept)
                                          : tb_claim_save_item(claim, kind);

        if (result < 0 || tb_peers_publish_runs(claim->item) < 0)
            return -ENOMEM;

        if (kind != TICKBOX_UPDATE_PERMITTED)
            drop_permit(claim);
        tb_list_remove(&claim->dirty_link);
        tb_stored_job_touch(claim->stored);
        if (!is_kept)
            end(claim);
    }
    return 0;
}
