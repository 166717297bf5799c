/*
 * Keeping the copy of each stored trigger in step with its facts and with this node's definitions.
 */
#include "store/triggers.h"

#include "job/pause.h"
#include "job/selector.h"
#include "store/definition.h"
#include "store/state.h"
#include "store/trigger_steps.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void ring(struct tb_alarm *alarm)
{
    tb_stored_trigger_review(TB_CONTAINER(alarm, struct tb_stored_trigger, alarm));
}

static void let_go(struct tb_fact *fact)
{
    if (fact) {
        fact->users--;
        tb_fact_free_if_unused(fact);
    }
}

static struct tb_fact *use(struct tb_stored_job *stored, const char *word, const char *name)
{
    struct tb_fact *const fact = tb_fact_obtain(stored, word, name);

    if (fact)
        fact->users++;
    return fact;
}

void tb_stored_trigger_free(struct tb_stored_trigger *trigger)
{
    struct tb_stored_job *const stored = trigger->stored;

    tb_alarm_set(stored->store->scheduler, &trigger->alarm, TICKBOX_NEVER);
    tb_job_spec_release(stored->store->scheduler, trigger->old_owner);
    tb_job_spec_release(stored->store->scheduler, trigger->last_owner);
    stored->overruled -= trigger->is_overruled;
    let_go(trigger->state);
    let_go(trigger->definition);
    tb_table_remove(&stored->triggers_by_name, &trigger->entry);
    tb_list_remove(&trigger->link);
    tb_list_remove(&trigger->wait_link);
    free(trigger);
}

static struct tb_stored_trigger *obtain(struct tb_stored_job *stored, const char *name)
{
    struct tb_entry *const entry = tb_table_find(&stored->triggers_by_name, name);

    if (entry)
        return TB_CONTAINER(entry, struct tb_stored_trigger, entry);

    struct tb_stored_trigger *const trigger = calloc(1, sizeof *trigger + strlen(name) + 1);
    if (!trigger)
        return NULL;

    stpcpy(trigger->name, name);
    trigger->stored = stored;
    trigger->noticed = TICKBOX_NEVER;
    trigger->header.due = TICKBOX_NEVER;
    tb_list_init(&trigger->wait_link);
    tb_alarm_init(&trigger->alarm, ring, 0);
    tb_table_add(&stored->triggers_by_name, &trigger->entry, trigger->name);
    tb_list_append(&stored->triggers, &trigger->link);

    trigger->state = use(stored, "trigger", name);
    trigger->definition = stored->store->traits.shared ? use(stored, "definition", name) : NULL;
    if (trigger->state && (trigger->definition || !stored->store->traits.shared))
        return trigger;

    tb_stored_trigger_free(trigger);
    return NULL;
}

int tb_stored_trigger_changed(struct tb_fact *fact)
{
    struct tb_stored_trigger *const trigger = obtain(fact->stored, tb_fact_argument(fact));

    if (!trigger)
        return -ENOMEM;

    if (fact == trigger->state) {
        const tickbox_instant old_due = trigger->header.due;

        trigger->header = fact->value ? tb_trigger_header_read(fact->value)
                                      : (struct tb_trigger_header){.due = TICKBOX_NEVER};
        tb_cursor_bequeath(&trigger->header.cursor, fact->stored->job);
        if (trigger->header.due != old_due)
            trigger->noticed = TICKBOX_NEVER;
    }

    /* It is looked at once all the news is in. */
    tb_stored_trigger_list_as_sent(trigger);
    return 0;
}

void tb_stored_trigger_list_as_sent(struct tb_stored_trigger *trigger)
{
    trigger->is_sent = true;
    tb_list_remove(&trigger->wait_link);
    tb_list_append(&trigger->stored->store->batch.sent_triggers, &trigger->wait_link);
}

void tb_stored_triggers_fetch_retrying(struct tb_stored_job *stored)
{
    TB_LIST_EACH (link, &stored->triggers) {
        struct tb_stored_trigger *const trigger = tb_stored_trigger_at(link);

        if (trigger->header.is_retrying) {
            trigger->is_wanted = true;
            tb_stored_trigger_list_as_sent(trigger);
        }
    }
}

/* ---- What this node says ---- */

int tb_stored_trigger_prepare(struct tb_trigger *own)
{
    struct tb_stored_trigger *const trigger = obtain(own->job->kept, own->name);

    own->kept = trigger;
    if (!trigger)
        return -ENOMEM;
    trigger->is_prepared = true;
    return 0;
}

void tb_stored_trigger_forget(struct tb_trigger *own)
{
    struct tb_stored_trigger *const trigger = own->kept;

    if (trigger) {
        trigger->is_prepared = false;
        tb_stored_trigger_review(trigger);
    }
}

/* Keeps the definition that the cursor was planned by, as only that can count what it owes. */
static void keep_old_definition(struct tb_stored_trigger *trigger)
{
    tickbox_scheduler *const scheduler = trigger->stored->store->scheduler;

    if (trigger->last_owner && trigger->own_definition == trigger->header.cursor.definition) {
        tb_job_spec_release(scheduler, trigger->old_owner);
        trigger->old_owner = trigger->last_owner;
        trigger->old_spec = trigger->last_spec;
    } else {
        tb_job_spec_release(scheduler, trigger->last_owner);
    }
    trigger->last_owner = NULL;
}

void tb_stored_trigger_define(struct tb_trigger *own)
{
    struct tb_stored_trigger *const trigger = own->kept;
    const struct tb_job *const job = own->job;
    const uint64_t definition = tb_trigger_definition(own->spec);

    if (!trigger->own && !trigger->stored->store->traits.shared)
        trigger->unserved_until = job->jobs->changed_at;
    if (!trigger->is_ours || !job->spec->enabled || definition != trigger->own_definition)
        trigger->since = job->jobs->changed_at;

    keep_old_definition(trigger);
    trigger->last_owner = tb_job_spec_ref(own->owner);
    trigger->last_spec = own->spec;
    trigger->own = own;
    trigger->own_definition = definition;
    trigger->removal = TB_CURSOR_NEW;
    trigger->is_prepared = false;
    trigger->is_newly_loaded = true;

    /* The wheel orders alarms by priority, which therefore must not change while one is set. */
    tb_alarm_set(job->jobs->scheduler, &trigger->alarm, TICKBOX_NEVER);
    trigger->alarm.priority = own->spec->priority;
    tb_stored_trigger_review(trigger);
}

void tb_stored_trigger_remove(struct tb_trigger *own, enum tb_removal removal)
{
    static const enum tb_cursor_state states[] = {
        [TB_REMOVAL_BY_FILE] = TB_CURSOR_DROPPED,
        [TB_REMOVAL_WITH_JOB] = TB_CURSOR_NEW,
        [TB_REMOVAL_BY_CALL] = TB_CURSOR_REMOVED,
    };
    struct tb_stored_trigger *const trigger = own->kept;

    keep_old_definition(trigger);
    trigger->own = NULL;
    trigger->is_ours = false;
    trigger->was_paused = tb_name_is_paused(own->job, TB_ITEM_TRIGGER, trigger->name);
    trigger->removal = states[removal];
    trigger->since = own->job->jobs->changed_at;
    trigger->is_newly_loaded = true;

    /* With its job, it is looked at when the job has gone. */
    if (removal != TB_REMOVAL_WITH_JOB)
        tb_stored_trigger_review(trigger);
}

void tb_stored_triggers_note_load(struct tb_stored_job *stored)
{
    TB_LIST_EACH (link, &stored->triggers) {
        struct tb_stored_trigger *const trigger = tb_stored_trigger_at(link);

        if (trigger->own)
            continue;
        if (stored->is_being_emptied)
            trigger->removal = TB_CURSOR_REMOVED;
        trigger->since = stored->store->jobs->changed_at;
        trigger->is_newly_loaded = true;
        tb_stored_trigger_review(trigger);
    }
}

/* ---- Looking ---- */

static bool is_pending(const struct tb_stored_trigger *trigger)
{
    return !trigger->claim && trigger->state->value &&
           (trigger->own || !trigger->stored->job->spec ||
            tb_definition_is_served_elsewhere(trigger));
}

struct tb_trigger_progress tb_stored_trigger_progress(const struct tb_trigger *own)
{
    const struct tb_stored_trigger *const trigger = own->kept;
    const struct tb_trigger_header *const header = &trigger->header;

    return (struct tb_trigger_progress){
        .due = is_pending(trigger) ? header->due : TICKBOX_NEVER,
        .previous = header->cursor.previous,
        .is_running = header->holder != 0 && header->has_open_firings && !header->is_retrying,
        .is_retrying = header->is_retrying,
        .postponed_since = is_pending(trigger) ? header->postponed_since : 0,
    };
}

bool tb_stored_trigger_read_cursor(const struct tb_trigger *own, struct tb_cursor *cursor,
                                   tickbox_instant *due)
{
    const struct tb_stored_trigger *const trigger = own->kept;
    const char *const value = trigger->state->value;
    struct tb_item *const item = value ? tb_item_new(TB_ITEM_TRIGGER, trigger->name, true) : NULL;
    bool presumed;
    const bool is_read =
        item && tb_state_read(value + trigger->header.length, item, &presumed) == 0;

    if (is_read) {
        *cursor = *item->cursor;
        *due = item->due;
    }
    tb_item_free(item);
    return is_read;
}

int tb_stored_triggers_have_run(const struct tb_stored_job *stored,
                                const tickbox_selector *selector)
{
    TB_LIST_EACH (link, &stored->triggers) {
        const struct tb_stored_trigger *const trigger = tb_stored_trigger_at(link);

        if (!trigger->header.has_open_firings)
            continue;

        struct tb_item *const item = tb_item_new(TB_ITEM_TRIGGER, trigger->name, true);
        bool presumed;
        const int result =
            item ? tb_state_read(trigger->state->value + trigger->header.length, item, &presumed)
                 : -ENOMEM;
        const bool has_run = result == 0 && tb_selector_find_firing(selector, item);

        tb_item_free(item);
        if (has_run || result == -ENOMEM)
            return has_run ? 1 : result;
    }
    return 0;
}

void tb_stored_triggers_summarize(const struct tb_stored_job *stored, struct tb_summary *summary)
{
    const tickbox_instant now = tb_jobs_now(stored->store->jobs);

    TB_LIST_EACH (link, &stored->triggers) {
        const struct tb_stored_trigger *const trigger = tb_stored_trigger_at(link);

        summary->is_served |= tb_definition_is_served_elsewhere(trigger);
        summary->differs |= tb_definition_is_overruled(trigger);
        if (!is_pending(trigger) || tb_name_is_paused(stored->job, TB_ITEM_TRIGGER, trigger->name))
            continue;
        summary->next = TB_MIN(summary->next, trigger->header.due);
        summary->waiting += trigger->header.due <= now;
        summary->retrying += trigger->header.is_retrying;
    }
}
