/* Choosing and taking the next step for a stored trigger. */
#include "store/trigger_steps.h"

#include "job/lock.h"
#include "job/outcome.h"
#include "job/plan.h"
#include "store/claim.h"
#include "store/definition.h"
#include "store/demand.h"
#include "store/live_nodes.h"
#include "store/peers.h"
#include "store/state.h"
#include "store/thread.h"
#include "store/tombstone.h"

#include <errno.h>

enum {
    MOST_STEPS_IN_A_BATCH = 2048,
    UNUSED_NODE_ID = 2, /* the ids of nodes are odd */
};

enum step {
    STEP_NONE,
    STEP_WAIT,    /* for its time, and then claim it */
    STEP_TAKE_ON, /* this node's claim of it has been committed */
    STEP_PROPOSE, /* a definition */
    STEP_CREATE,
    STEP_TEND, /* claim it to bring it up to date, and give it back */
    STEP_DELETE,
    STEP_GIVE_BACK, /* a claim that this node cannot take on */
};

static bool is_removed(enum tb_cursor_state state)
{
    return state == TB_CURSOR_DROPPED || state == TB_CURSOR_REMOVED;
}

/* ---- Choosing ---- */

static bool is_up_to_date(const struct tb_stored_trigger *trigger)
{
    const struct tb_trigger_header *const header = &trigger->header;
    const tickbox_instant now = tb_jobs_now(trigger->stored->store->jobs);
    const bool has_undecided_loss = header->has_open_firings && !header->is_retrying;

    return header->cursor.state == TB_CURSOR_ACTIVE &&
           header->cursor.definition == trigger->own_definition &&
           tb_cursor_is_believed(&header->cursor, now) &&
           header->from_file == trigger->own->spec->from_file && !has_undecided_loss &&
           trigger->clock_step == 0 && !trigger->is_wanted;
}

static enum step choose_step(const struct tb_stored_trigger *trigger,
                             const struct tb_ruling *ruling)
{
    const struct tb_store *const store = trigger->stored->store;
    const struct tb_trigger_header *const header = &trigger->header;
    const bool is_stored = trigger->state->value != NULL;

    if (tb_fact_is_changing(trigger->state) && !trigger->claim)
        return STEP_NONE;
    if (header->holder == store->lease.node && !trigger->claim)
        return STEP_TAKE_ON;
    if (ruling->needs_proposal)
        return tb_fact_is_changing(trigger->definition) ? STEP_NONE : STEP_PROPOSE;
    if (trigger->claim)
        return STEP_NONE;
    if (header->holder != 0)
        return tb_node_is_live(store, header->holder) || store->scheduler->shutting_down
                   ? STEP_NONE
                   : STEP_TEND;

    if (ruling->state == TB_CURSOR_ACTIVE) {
        if (is_stored && is_up_to_date(trigger))
            return STEP_WAIT;

        /* It may be a removed trigger under a new name, and must know that one's last firing. */
        if (trigger->stored->retiring > 0 && (!is_stored || is_removed(header->cursor.state)))
            return STEP_NONE;
        return is_stored ? STEP_TEND : STEP_CREATE;
    }
    if (is_removed(ruling->state)) {
        if (is_stored && (!is_removed(header->cursor.state) || header->has_open_firings))
            return STEP_TEND;
        return ruling->is_unanimous && (is_stored || trigger->definition) ? STEP_DELETE : STEP_NONE;
    }

    /* A state from version 1 may have a run in it that nobody has recorded as lost. */
    const bool is_to_sleep =
        ruling->state == TB_CURSOR_DORMANT && header->cursor.state == TB_CURSOR_ACTIVE;
    return is_stored && (is_to_sleep || header->cursor.state == TB_CURSOR_NEW) ? STEP_TEND
                                                                               : STEP_NONE;
}

/* Lets a removed cursor keep its phase and count, and pass over what fired under another name. */
static void carry_on(struct tb_item *item, tickbox_instant since)
{
    const struct tb_removed_triggers *const removed = &item->job->removed_triggers;

    item->cursor->state = TB_CURSOR_DORMANT;
    if (removed->removed_at >= since && removed->last_firing >= since)
        item->cursor->previous = TB_MAX(item->cursor->previous, removed->last_firing);
}

/* Makes a claimed item what the ruling says. Returns whether that changed its cursor. */
static bool bring_up_to_date(struct tb_stored_trigger *trigger, const struct tb_ruling *ruling)
{
    struct tb_item *const item = trigger->claim->item;
    struct tb_cursor *const cursor = item->cursor;
    const struct tb_cursor old = *cursor;
    const tickbox_instant since = TB_MIN(ruling->since, tb_jobs_now(item->job->jobs));

    if (ruling->state == TB_CURSOR_ACTIVE) {
        if (is_removed(cursor->state) && trigger->stored->retiring > 0)
            return false;

        /* One that only some nodes have removed, or a node that has gone, carries on. */
        if (is_removed(cursor->state) &&
            (ruling->is_fallback ||
             (cursor->state == TB_CURSOR_DROPPED && trigger->stored->store->peers > 0)))
            carry_on(item, since);
        tb_cursor_follow(item, trigger->own->owner, trigger->own->spec, since);
    } else if (is_removed(ruling->state)
                   ? !is_removed(cursor->state) || tb_item_next_retry(item)
                   : ruling->state == TB_CURSOR_DORMANT && cursor->state == TB_CURSOR_ACTIVE) {
        tb_cursor_retire(item, ruling->state, since);
        return true;
    }
    return cursor->state != old.state || cursor->definition != old.definition ||
           cursor->changed_at != old.changed_at;
}

/* ---- Taking a claim on ---- */

static int read_item(const struct tb_stored_trigger *trigger, struct tb_item **item, bool *presumed)
{
    *item = tb_item_new(TB_ITEM_TRIGGER, trigger->name, true);

    const int result =
        *item ? tb_state_read(trigger->state->value + trigger->header.length, *item, presumed)
              : -ENOMEM;
    if (result == 0)
        return 0;

    tb_item_free(*item);
    *item = result == -ENOMEM ? NULL : tb_item_new(TB_ITEM_TRIGGER, trigger->name, true);
    if (!*item)
        return -ENOMEM;

    tb_log(trigger->stored->store->scheduler, TICKBOX_LOG_ERROR,
           "job '%s': what the store has for trigger '%s' cannot be read; it starts afresh",
           trigger->stored->name, trigger->name);
    (*item)->cursor->state = TB_CURSOR_REMOVED;
    *presumed = false;
    return 0;
}

/* Gives the cursor the definition that it was planned by, if this node has or had that. */
static void bind_definition(struct tb_stored_trigger *trigger, struct tb_item *item)
{
    const uint64_t definition = item->cursor->definition;

    if (trigger->own && definition == trigger->own_definition)
        tb_cursor_bind(item, trigger->own->owner, trigger->own->spec);
    else if (trigger->old_owner && definition == tb_trigger_definition(trigger->old_spec))
        tb_cursor_bind(item, trigger->old_owner, trigger->old_spec);
    else if (trigger->own)
        item->data = item->data ? item->data : tb_pairs_ref(trigger->own->spec->data);

    /* Version 1 kept no data with the firings of triggers. */
    TB_LIST_EACH (link, &item->firings) {
        if (trigger->header.cursor.state == TB_CURSOR_NEW && !tb_firing_at(link)->data)
            tb_firing_at(link)->data = tb_pairs_ref(item->data);
    }
}

static int take_on(struct tb_stored_trigger *trigger, const struct tb_ruling *ruling)
{
    const enum tb_trigger_hold hold = trigger->header.hold;
    struct tb_item *item;
    bool presumed;

    if (read_item(trigger, &item, &presumed) < 0)
        return -ENOMEM;

    struct tb_claim *const claim = tb_claim_new(item);
    if (!claim) {
        tb_item_free(item);
        return -ENOMEM;
    }

    claim->trigger = trigger;
    trigger->claim = claim;
    tb_claim_begin(claim, trigger->stored->job, hold == TB_TRIGGER_PERMITTED);
    bind_definition(trigger, item);
    item->noticed = trigger->noticed;

    if ((presumed || hold == TB_TRIGGER_PRESUMED) && tb_item_presume_begun(item) < 0)
        tb_log(trigger->stored->store->scheduler, TICKBOX_LOG_ERROR,
               "out of memory: job '%s' may repeat a run without a record", trigger->stored->name);
    if (item->cursor->delay == TB_DELAY_NONE && hold >= TB_TRIGGER_ADOPTED &&
        item->due <= tb_jobs_now(item->job->jobs))
        item->cursor->delay = TB_DELAY_NODE_GONE;
    if (item->cursor->delay == TB_DELAY_NONE && item->due < trigger->stored->owner_gone_at)
        item->cursor->delay = TB_DELAY_NODE_GONE;
    if (item->cursor->delay == TB_DELAY_NONE && item->due < trigger->unserved_until)
        item->cursor->delay = TB_DELAY_UNDEFINED;
    if (!trigger->own && trigger->was_paused)
        item->cursor->delay = TB_DELAY_PAUSED;

    if (trigger->clock_step != 0)
        tb_item_follow_clock(item, trigger->clock_step);
    trigger->clock_step = 0;
    trigger->is_wanted = false;

    const bool was_stopped = tb_peers_apply_stops(item);

    /* The rerun of a removed trigger's run is cancelled, so the loss is recorded first. */
    const bool has_recovered = tb_item_recover(item);

    if (bring_up_to_date(trigger, ruling) || has_recovered || was_stopped ||
        hold >= TB_TRIGGER_TENDED)
        tb_claim_set_state(claim, TB_CLAIM_STALE);
    tb_item_plan(item);
    return 0;
}

/* ---- Reviewing ---- */

/* Has the next batch look at the job's other idle triggers: those that this node has, or lacks. */
static void unsettle_others(const struct tb_stored_trigger *trigger, bool own)
{
    struct tb_stored_job *const stored = trigger->stored;

    TB_LIST_EACH (link, &stored->triggers) {
        struct tb_stored_trigger *const other = tb_stored_trigger_at(link);

        if (other != trigger && (other->own != NULL) == own && !other->is_sent &&
            !tb_link_is_listed(&other->wait_link) && !tb_alarm_is_set(&other->alarm))
            tb_list_append(&stored->store->unsettled_triggers, &other->wait_link);
    }
    tb_store_wake(stored->store);
}

/* Keeps the job's counts, on which the steps for its other triggers depend. */
static void count(struct tb_stored_trigger *trigger, const struct tb_ruling *ruling)
{
    struct tb_stored_job *const stored = trigger->stored;
    const bool had_overruled = stored->overruled > 0;
    const bool is_retiring = ruling->is_being_removed && trigger->state->value &&
                             !is_removed(trigger->header.cursor.state);

    stored->retiring += (size_t)is_retiring - (size_t)trigger->is_retiring;
    if (trigger->is_retiring && stored->retiring == 0)
        unsettle_others(trigger, true);
    trigger->is_retiring = is_retiring;

    stored->overruled += (size_t)ruling->is_overruled - (size_t)trigger->is_overruled;
    trigger->is_overruled = ruling->is_overruled;
    if (had_overruled != (stored->overruled > 0))
        unsettle_others(trigger, false);
}

static void wait_for_time(struct tb_stored_trigger *trigger)
{
    struct tb_store *const store = trigger->stored->store;
    const tb_elapsed due = tb_elapsed_of(store->scheduler, trigger->header.due);
    const tb_elapsed now = tb_now(store->scheduler);

    if (due > now) {
        tb_alarm_set(store->scheduler, &trigger->alarm, due);
        return;
    }
    trigger->noticed = TB_MIN(trigger->noticed, now);
    tb_list_append(&trigger->stored->due_triggers, &trigger->wait_link);
    tb_demand_note(trigger->stored);
}

static bool is_unused(const struct tb_stored_trigger *trigger)
{
    return !trigger->own && !trigger->is_prepared && !trigger->claim && !trigger->state->value &&
           !tb_fact_is_changing(trigger->state) &&
           !(trigger->definition &&
             (trigger->definition->value || tb_fact_is_changing(trigger->definition)));
}

static void drop_old_definition(struct tb_stored_trigger *trigger)
{
    tb_job_spec_release(trigger->stored->store->scheduler, trigger->old_owner);
    trigger->old_owner = NULL;
}

/* A clock that is off makes triggers due, so the exchange that reveals it has claims of them. */
static bool is_held_in_vain(const struct tb_stored_trigger *trigger)
{
    const struct tb_store *const store = trigger->stored->store;

    return store->lease.clock_is_off && !store->closed && !trigger->claim &&
           trigger->header.holder == store->lease.node && !tb_fact_is_changing(trigger->state);
}

/* Does all that needs no write, and returns the step that needs one, or STEP_NONE. */
static enum step review(struct tb_stored_trigger *trigger)
{
    struct tb_store *const store = trigger->stored->store;
    const struct tb_ruling ruling = tb_definition_judge(trigger);

    tb_list_remove(&trigger->wait_link);
    tb_alarm_set(store->scheduler, &trigger->alarm, TICKBOX_NEVER);
    trigger->is_ours = ruling.state == TB_CURSOR_ACTIVE;
    if (!tb_store_is_working(store)) {
        drop_old_definition(trigger);
        return is_held_in_vain(trigger) ? STEP_GIVE_BACK : STEP_NONE;
    }

    count(trigger, &ruling);
    if (trigger->claim) {
        struct tb_item *const item = trigger->claim->item;
        const bool has_changed = bring_up_to_date(trigger, &ruling);

        if (has_changed)
            tb_claim_item_changed(item);
        if (has_changed || !tb_locks_keep_in_line(item))
            tb_item_plan(item);
    }
    if (!trigger->header.relative && trigger->clock_step >= -TB_LONGEST_STEP_BACK &&
        !tb_fact_is_changing(trigger->state))
        trigger->clock_step = 0;

    const enum step step = choose_step(trigger, &ruling);

    if (step == STEP_TAKE_ON && take_on(trigger, &ruling) < 0)
        return step;
    if (step == STEP_TAKE_ON)
        return ruling.needs_proposal ? STEP_PROPOSE : STEP_NONE;
    if (step == STEP_WAIT)
        wait_for_time(trigger);

    /* It would keep the job's code from being destroyed. */
    if (step <= STEP_WAIT && trigger->header.holder == 0)
        drop_old_definition(trigger);
    return step == STEP_WAIT ? STEP_NONE : step;
}

void tb_stored_trigger_review(struct tb_stored_trigger *trigger)
{
    struct tb_stored_job *const stored = trigger->stored;

    if (trigger->is_sent)
        return;

    if (review(trigger) != STEP_NONE) {
        tb_list_append(&stored->store->unsettled_triggers, &trigger->wait_link);
        tb_store_wake(stored->store);
    } else if (is_unused(trigger)) {
        tb_stored_trigger_free(trigger);
        tb_stored_job_touch(stored);
    }
}

void tb_stored_triggers_unseal(struct tb_store *store)
{
    struct tb_link *const sent = &store->batch.sent_triggers;

    /* A new trigger waits for those that are retiring, so all of them are counted first. */
    TB_LIST_EACH (link, sent) {
        const struct tb_ruling ruling = tb_definition_judge(tb_waiting_trigger_at(link));

        if (tb_store_is_working(store))
            count(tb_waiting_trigger_at(link), &ruling);
    }
    for (struct tb_link *link; (link = tb_list_take(sent));) {
        tb_waiting_trigger_at(link)->is_sent = false;
        tb_stored_trigger_review(tb_waiting_trigger_at(link));
    }
}

/* ---- Writing ---- */

/* `item` is NULL to keep the state that is there. */
static const char *value_of(struct tb_stored_trigger *trigger,
                            const struct tb_trigger_header *header, const struct tb_item *item)
{
    struct tb_text *const text = tb_batch_scratch(trigger->stored->store);

    tb_trigger_header_write(text, header);
    if (item)
        tb_state_write(text, item);
    else
        tb_text_add(text, trigger->state->value + trigger->header.length);

    trigger->state->status = tb_trigger_header_status(header);
    trigger->state->next = header->due;
    return text->failed ? NULL : text->bytes;
}

static int hold(struct tb_stored_trigger *trigger, enum tb_trigger_hold how)
{
    struct tb_trigger_header header = trigger->header;

    header.holder = trigger->stored->store->lease.node;
    header.hold = how;

    const char *const value = value_of(trigger, &header, NULL);
    return value ? tb_fact_propose(trigger->state, value) : -ENOMEM;
}

int tb_stored_trigger_claim(struct tb_stored_trigger *trigger, bool has_permit)
{
    const int result = hold(trigger, has_permit ? TB_TRIGGER_PERMITTED : TB_TRIGGER_HELD);

    if (result == 0)
        tb_stored_trigger_list_as_sent(trigger);
    return result;
}

int tb_stored_trigger_save(struct tb_stored_trigger *trigger, bool is_kept)
{
    const struct tb_item *const item = trigger->claim->item;
    struct tb_trigger_header header = tb_trigger_header_of(item);

    header.from_file = trigger->is_ours ? trigger->own->spec->from_file : trigger->header.from_file;
    header.holder = is_kept ? trigger->stored->store->lease.node : 0;
    header.hold = is_kept ? TB_TRIGGER_HELD : TB_TRIGGER_FREE;

    const char *const value = value_of(trigger, &header, item);
    return value ? tb_fact_write(trigger->state, value) : -ENOMEM;
}

/*
 * A file comes into force whole. Since this one was loaded, another node may have put the trigger
 * under a new name, so this node also drops again the triggers that its file lacks.
 */
static int propose(struct tb_stored_trigger *trigger)
{
    if (tb_definition_judge(trigger).overrules_removal && trigger->own->spec->from_file) {
        TB_LIST_EACH (link, &trigger->stored->triggers)
            tb_stored_trigger_at(link)->is_newly_loaded |= !tb_stored_trigger_at(link)->own;
        unsettle_others(trigger, false);
    }
    return tb_definition_propose(trigger);
}

static int create(struct tb_stored_trigger *trigger)
{
    const tickbox_instant since = tb_definition_judge(trigger).since;
    struct tb_item *const item = tb_tombstone_revive(trigger);

    if (!item)
        return -ENOMEM;

    tb_item_attach(item, trigger->stored->job);
    if (item->cursor->state != TB_CURSOR_NEW)
        carry_on(item, since);
    tb_cursor_follow(item, trigger->own->owner, trigger->own->spec, since);

    struct tb_trigger_header header = tb_trigger_header_of(item);

    header.from_file = trigger->own->spec->from_file;
    trigger->unserved_until = 0;

    const char *const value = value_of(trigger, &header, item);

    tb_item_free(item);
    return value ? tb_fact_propose(trigger->state, value) : -ENOMEM;
}

static int tend(struct tb_stored_trigger *trigger)
{
    const enum tb_trigger_hold old = trigger->header.hold;

    if (old == TB_TRIGGER_PERMITTED || old == TB_TRIGGER_PRESUMED)
        return hold(trigger, TB_TRIGGER_PRESUMED);
    return hold(trigger, old == TB_TRIGGER_FREE ? TB_TRIGGER_TENDED : TB_TRIGGER_ADOPTED);
}

/* What came from a node that has gone is left to one that never lived, for another to adopt. */
static int give_back(struct tb_stored_trigger *trigger)
{
    struct tb_trigger_header header = trigger->header;
    const bool is_adopted = header.hold >= TB_TRIGGER_ADOPTED;

    header.holder = is_adopted ? UNUSED_NODE_ID : 0;
    header.hold = is_adopted ? header.hold : TB_TRIGGER_FREE;

    const char *const value = value_of(trigger, &header, NULL);
    return value ? tb_fact_propose(trigger->state, value) : -ENOMEM;
}

static int delete_facts(struct tb_stored_trigger *trigger)
{
    if (tb_tombstone_leave(trigger) < 0 ||
        (trigger->definition && tb_fact_propose(trigger->definition, NULL) < 0))
        return -ENOMEM;
    return tb_fact_propose(trigger->state, NULL);
}

int tb_stored_triggers_settle(struct tb_store *store)
{
    static int (*const actions[])(struct tb_stored_trigger * trigger) = {
        [STEP_PROPOSE] = propose,     [STEP_CREATE] = create,       [STEP_TEND] = tend,
        [STEP_DELETE] = delete_facts, [STEP_GIVE_BACK] = give_back,
    };

    for (size_t i = 0; i < MOST_STEPS_IN_A_BATCH && !tb_list_is_empty(&store->unsettled_triggers);
         i++) {
        struct tb_stored_trigger *const trigger =
            tb_waiting_trigger_at(store->unsettled_triggers.next);
        const enum step step = review(trigger);

        if (step == STEP_NONE && !is_unused(trigger))
            continue;

        /* After a failure it is looked at again when the batch is over, as after a refusal. */
        const int result = step == STEP_TAKE_ON ? -ENOMEM
                           : actions[step]      ? actions[step](trigger)
                                                : 0;

        tb_stored_trigger_list_as_sent(trigger);
        store->batch.settles = true;
        if (result < 0)
            return result;
    }
    return 0;
}
