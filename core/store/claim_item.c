/* Taking on the items of lanes, and describing them for the store. */
#include "store/claim_item.h"

#include "job/outcome.h"
#include "job/plan.h"
#include "job/startup.h"
#include "job/stored_schedule.h"
#include "store/clock_steps.h"
#include "store/demand.h"
#include "store/lanes.h"
#include "store/live_nodes.h"
#include "store/peers.h"
#include "store/proposals.h"
#include "store/state.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static struct tb_item *new_item(const tickbox_item *stored)
{
    struct tb_item *const item =
        tb_item_new(stored->key ? TB_ITEM_KEY : TB_ITEM_RUN, stored->key ? stored->key : "",
                    stored->key && stored->schedule);

    if (!item)
        return NULL;

    item->due = stored->due;
    item->relative = stored->relative;
    item->id = stored->id;
    item->has_failed = strcmp(stored->lane, TICKBOX_LANE_FAILED) == 0;
    return item;
}

static int read_item(const tickbox_item *stored, struct tb_item *item, bool *presumed)
{
    const int result = item->cursor   ? tb_stored_schedule_set(item, stored->schedule)
                       : stored->data ? tb_pairs_new(NULL, stored->data, &item->data)
                                      : 0;

    return result < 0 ? result : tb_state_read(stored->state, item, presumed);
}

static enum tb_claim_purpose purpose_of(const tickbox_claim *reported)
{
    static const char *const lanes[] = {
        [TB_CLAIM_TO_REPLAN] = TICKBOX_LANE_SCHEDULES,
        [TB_CLAIM_TO_JUDGE] = TICKBOX_LANE_PROPOSALS,
        [TB_CLAIM_TO_CANCEL] = TICKBOX_LANE_SUCCESSORS,
    };

    /* None of these comes with a start permit. */
    if (reported->hold != TICKBOX_HOLD_WAITING)
        return TB_CLAIM_TO_RUN;

    for (size_t i = TB_CLAIM_TO_RUN + 1; i < TB_COUNT(lanes); i++) {
        if (strcmp(reported->item.lane, lanes[i]) == 0)
            return (enum tb_claim_purpose)i;
    }
    return TB_CLAIM_TO_RUN;
}

struct tb_claim *tb_claim_of_item(const tickbox_claim *reported)
{
    struct tb_item *const item = new_item(&reported->item);
    struct tb_claim *const claim = item ? tb_claim_new(item) : NULL;

    if (!claim) {
        tb_item_free(item);
        return NULL;
    }
    claim->purpose = purpose_of(reported);
    claim->ticket = reported->item.ticket;
    claim->stored_due = reported->item.due;
    claim->hold = reported->hold;
    claim->adopted = reported->adopted;
    claim->superseded = reported->superseded;
    claim->was_paused = item->cursor && strstr(reported->item.lane, " paused:");

    int result = read_item(&reported->item, item, &claim->presumed);

    if (result < 0 && result != -ENOMEM) {
        claim->unreadable_state = strdup(reported->item.state);
        result = claim->unreadable_state ? 0 : -ENOMEM;
    }
    if (result < 0) {
        tb_claim_discard(claim);
        return NULL;
    }
    claim->presumed |= reported->adopted && reported->hold == TICKBOX_HOLD_PERMITTED;
    return claim;
}

/*
 * It gets no run. Unless it is to go, it waits for somebody to cancel it or to submit its key
 * again.
 */
static void set_aside(struct tb_claim *claim)
{
    struct tb_item *const item = claim->item;

    TB_LIST_EACH (link, &item->firings)
        tb_item_close_firing(item, tb_firing_at(link));
    item->due = TICKBOX_NEVER;

    if (claim->stored->is_being_emptied || item->has_failed) {
        free(claim->unreadable_state);
        claim->unreadable_state = NULL;
        return;
    }
    tb_log(claim->stored->store->scheduler, TICKBOX_LOG_ERROR,
           "job '%s': what the store has for '%s' cannot be read; it is set aside", item->job->name,
           item->kind == TB_ITEM_KEY ? item->name : tb_id_format(item->id).text);
}

/*
 * Deals with what the last holder left, and with what is no longer to run. Returns whether any did.
 */
static bool tidy(struct tb_claim *claim)
{
    struct tb_item *const item = claim->item;
    const struct tb_store *const store = claim->stored->store;
    const char *const node = item->origin ? item->origin->node : NULL;
    const char *const cause =
        claim->stored->is_being_emptied || claim->purpose == TB_CLAIM_TO_CANCEL
            ? "its job was removed"
        : node && !tb_startup_is_ours(store->jobs, node) && !tb_node_is_named(store, node)
            ? "it was for the start of a node that has gone"
            : NULL;

    if (claim->superseded)
        tb_item_cancel(item, NULL);

    const bool was_stopped = tb_peers_apply_stops(item);
    const bool has_recovered = tb_item_recover(item);

    if (cause)
        tb_item_cancel(item, cause);
    return was_stopped || has_recovered || claim->adopted || claim->superseded || cause;
}

/*
 * Brings a stored schedule up to date with its settings and the clock. Returns whether that changed
 * it.
 */
static bool replan(struct tb_claim *claim)
{
    struct tb_item *const item = claim->item;
    const tickbox_duration step =
        tb_add(tb_clock_steps_sum(claim->stored->store), -item->cursor->clock_steps);
    const bool has_changed = tb_stored_schedule_take_on(item, claim->stored_due);

    if (step != 0)
        tb_item_follow_clock(item, step);
    return has_changed || step != 0;
}

/* Notes what has kept a stored schedule from this node, to explain missed firings with. */
static void note_delay(const struct tb_claim *claim)
{
    const struct tb_item *const item = claim->item;

    if (item->cursor->delay != TB_DELAY_NONE || item->due > tb_jobs_now(item->job->jobs))
        return;
    if (claim->was_paused && item->due < claim->stored->key_resumed_at)
        item->cursor->delay = TB_DELAY_PAUSED;
    else if (claim->adopted || item->due < claim->stored->owner_gone_at)
        item->cursor->delay = TB_DELAY_NODE_GONE;
}

void tb_claim_accept_item(struct tb_claim *claim, struct tb_job *job)
{
    struct tb_stored_job *const stored = job->kept;
    struct tb_item *const item = claim->item;

    if (claim->purpose == TB_CLAIM_TO_JUDGE) {
        tb_proposals_add(stored, claim);
        return;
    }
    if (claim->purpose == TB_CLAIM_TO_REPLAN && !claim->adopted)
        stored->replanned_to = TB_MAX(stored->replanned_to, claim->ticket);

    tb_claim_begin(claim, job, claim->hold == TICKBOX_HOLD_PERMITTED && !claim->adopted);
    if (claim->hold == TICKBOX_HOLD_WAITING && !claim->adopted)
        tb_demand_add_candidate(claim);

    /* The key's name belongs to the item whose run is in progress. */
    if (claim->purpose == TB_CLAIM_TO_CANCEL)
        tb_item_unname(item);

    /* What has failed for good is claimed only to be deleted. */
    if (claim->unreadable_state || item->has_failed) {
        set_aside(claim);
        tb_item_plan(item);
        return;
    }

    /* The store moves an item's time when the clock is set, but cannot move its state. */
    const tickbox_instant due = tb_item_due(item);
    const tickbox_duration moved =
        claim->adopted || due == TICKBOX_NEVER ? 0 : claim->stored_due - due;
    const tickbox_duration step = tb_add(moved, tb_clock_steps_pending(stored->store));

    if (!item->cursor && step != 0)
        tb_item_follow_clock(item, step);

    /* That firing may have run by the old plan. An item has room for one without more memory. */
    if (claim->presumed)
        (void)tb_item_presume_begun(item);

    const bool is_replanned = item->cursor && replan(claim);

    if (item->cursor)
        note_delay(claim);
    if (tidy(claim) || is_replanned || claim->purpose != TB_CLAIM_TO_RUN)
        tb_claim_set_state(claim, TB_CLAIM_STALE);
    tb_item_plan(item);
}

int tb_claim_describe(struct tb_stored_job *stored, const struct tb_item *item,
                      const struct tb_claim *claim, tickbox_item *description)
{
    struct tb_arena *const strings = &stored->store->batch.strings;
    const bool is_unreadable = claim && claim->unreadable_state;
    const char *const lane = claim && claim->purpose == TB_CLAIM_TO_JUDGE ? TICKBOX_LANE_PROPOSALS
                             : is_unreadable                              ? TB_LANE_NAME_UNREADABLE
                                             : tb_lane_name_for(stored, item);
    struct tb_text *const state = tb_batch_scratch(stored->store);
    const bool is_relative =
        !item->cursor && !item->has_failed && (item->relative || tb_item_next_retry(item));
    const tickbox_duration held_step = stored->store->held_step;
    tickbox_instant due = tb_item_due(item);

    /* In memory it has followed each step as it came. */
    if (claim && item->cursor)
        item->cursor->clock_steps = tb_clock_steps_sum(stored->store);

    /* A schedule may be early, as it is planned again when it is claimed. */
    if (due != TICKBOX_NEVER && (is_relative || (item->cursor && held_step > 0)))
        due = tb_add(due, -held_step);

    if (is_unreadable)
        tb_text_add(state, claim->unreadable_state);
    else
        tb_state_write(state, item);

    /* A firing that is running, or waits for a scheduler that has its job, is as due as it was. */
    if (claim && due == TICKBOX_NEVER)
        due = claim->stored_due;

    strings->failed = false;
    *description = (tickbox_item){
        .job = stored->name,
        .lane = lane,
        .key = item->kind == TB_ITEM_KEY ? tb_arena_string(strings, item->name) : NULL,
        .data = item->data && !item->cursor ? tb_arena_strings(strings, tb_pairs_all(item->data))
                                            : NULL,
        .schedule =
            item->cursor ? tb_arena_strings(strings, tb_pairs_all(item->cursor->settings)) : NULL,
        .state = state->length > 0 ? tb_arena_string(strings, state->bytes) : "",
        .id = item->id,
        .ticket = claim ? claim->ticket : 0,
        .due = due,
        .relative = is_relative,
    };
    if (item->has_failed && item->origin) {
        const struct tb_origin *const origin = item->origin;

        description->failed_key = origin->key ? tb_arena_string(strings, origin->key) : NULL;
        description->failed_trigger =
            origin->trigger ? tb_arena_string(strings, origin->trigger) : NULL;
    }
    return !lane || state->failed || strings->failed ? -ENOMEM : 0;
}

int tb_claim_save_item(struct tb_claim *claim, tickbox_update_kind kind)
{
    struct tb_store *const store = claim->stored->store;
    struct tb_batch *const batch = &store->batch;
    const struct tb_item *const item = claim->item;
    tickbox_update update = {{.ticket = claim->ticket}, kind};

    if (kind != TICKBOX_UPDATE_FINISH) {
        if (tb_claim_describe(claim->stored, item, claim, &update.item) < 0)
            return -ENOMEM;
    } else if (item->kind == TB_ITEM_KEY) {
        update.item.key = tb_arena_string(&batch->strings, item->name);
        if (!update.item.key)
            return -ENOMEM;
    }

    /* A job that is absent may be freed with its last claim, before the batch is sent. */
    update.item.job = tb_arena_string(&batch->strings, claim->stored->name);
    if (!update.item.job)
        return -ENOMEM;

    /* It has an update already if sealing had to be resumed. */
    if (claim->updated_in != tb_store_next_exchange(store)) {
        if (!tb_array_add(&batch->updates, sizeof update))
            return -ENOMEM;
        claim->updated_in = tb_store_next_exchange(store);
        claim->update_index = batch->updates.count - 1;
    }
    ((tickbox_update *)batch->updates.elements)[claim->update_index] = update;
    return 0;
}
