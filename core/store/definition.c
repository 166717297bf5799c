/*
 * Judging and proposing definitions. The value of the fact is, in the fields of fields.h:
 *
 *     cursor-state definition since is-fallback number-of-nodes {node}...
 */
#include "store/definition.h"

#include "store/fields.h"
#include "store/live_nodes.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

struct in_force {
    enum tb_cursor_state state; /* NEW if there is no fact */
    uint64_t definition;
    tickbox_instant since;
    bool is_fallback;
    bool has_this_node;
    size_t others;     /* that are live */
    const char *nodes; /* the rest of the value, from their number on */
};

static struct in_force read_fact(const struct tb_stored_trigger *trigger)
{
    const struct tb_store *const store = trigger->stored->store;
    const char *const value = trigger->definition ? trigger->definition->value : NULL;
    struct tb_reader reader = {.next = value ? value : ""};
    struct in_force fact = {0};

    fact.state = (enum tb_cursor_state)tb_read_below(&reader, TB_CURSOR_REMOVED + 1);
    fact.definition = (uint64_t)tb_read_number(&reader);
    fact.since = tb_read_number(&reader);
    fact.is_fallback = tb_read_number(&reader) != 0;
    fact.nodes = reader.next;

    for (int64_t left = tb_read_below(&reader, INT_MAX); left > 0 && reader.result == 0; left--) {
        const uint64_t node = (uint64_t)tb_read_number(&reader);

        fact.has_this_node |= node == store->lease.node;
        fact.others += node != store->lease.node && tb_node_is_live(store, node);
    }
    return reader.result == 0 ? fact : (struct in_force){.nodes = ""};
}

/* A job's settings speak for its own trigger, and a file for all triggers that came from a file. */
static bool is_lacked(const struct tb_stored_trigger *trigger)
{
    const struct tb_job_spec *const spec = trigger->stored->job->spec;

    return spec && trigger->state->value &&
           ((spec->from_file && trigger->header.from_file) ||
            strcmp(trigger->name, spec->name) == 0);
}

/* What this node would have the cursor be, or NEW if it has no opinion. */
static enum tb_cursor_state opinion_of(const struct tb_stored_trigger *trigger)
{
    if (trigger->own && !tb_schedule_is_at_startup(trigger->own->spec->schedule))
        return trigger->stored->job->spec->enabled ? TB_CURSOR_ACTIVE : TB_CURSOR_DORMANT;
    if (trigger->removal == TB_CURSOR_REMOVED)
        return trigger->removal;

    /* Files that are not in force must not keep each other's triggers away, or none might fire. */
    if (trigger->stored->overruled > 0 && !trigger->is_newly_loaded)
        return TB_CURSOR_NEW;
    return trigger->removal == TB_CURSOR_DROPPED || trigger->own || is_lacked(trigger)
               ? TB_CURSOR_DROPPED
               : TB_CURSOR_NEW;
}

static bool is_removal(enum tb_cursor_state state)
{
    return state == TB_CURSOR_DROPPED || state == TB_CURSOR_REMOVED;
}

static bool agrees(const struct tb_stored_trigger *trigger, enum tb_cursor_state opinion,
                   const struct in_force *fact)
{
    if (opinion == TB_CURSOR_ACTIVE)
        return fact->state == opinion && fact->definition == trigger->own_definition;
    return is_removal(opinion) && is_removal(fact->state);
}

static tickbox_instant own_since(const struct tb_stored_trigger *trigger)
{
    return TB_MAX(trigger->since, trigger->stored->store->jobs->up_since);
}

/*
 * Whether the other nodes deleted a trigger of this node's file while it had no lease. One that
 * only they have may be the same under another name, so it stays away while there is such a one.
 */
static bool was_overruled_while_away(const struct tb_stored_trigger *trigger)
{
    if (trigger->is_newly_loaded || !trigger->own->spec->from_file)
        return false;

    TB_LIST_EACH (link, &trigger->stored->triggers) {
        const struct tb_stored_trigger *const other = tb_stored_trigger_at(link);

        if (!other->own && tb_definition_is_served_elsewhere(other))
            return true;
    }
    return false;
}

struct tb_ruling tb_definition_judge(struct tb_stored_trigger *trigger)
{
    const struct tb_store *const store = trigger->stored->store;
    const enum tb_cursor_state opinion = opinion_of(trigger);

    if (!store->traits.shared)
        return (struct tb_ruling){.state = opinion,
                                  .since = own_since(trigger),
                                  .is_unanimous = true,
                                  .is_being_removed = is_removal(opinion)};

    const struct in_force fact = read_fact(trigger);
    const bool is_stored = trigger->state->value || trigger->definition->value;
    struct tb_ruling ruling = {
        .state = is_removal(fact.state) && fact.others > 0 ? fact.state : TB_CURSOR_NEW,
        .since = fact.since,
        .is_fallback = fact.is_fallback,
    };

    if (opinion == TB_CURSOR_NEW || opinion == TB_CURSOR_DORMANT) {
        /* A job that is disabled on one node goes on firing on those that have it enabled. */
        trigger->is_newly_loaded &= fact.others == 0;
        ruling.needs_proposal =
            fact.has_this_node || (!trigger->state->value && is_stored && fact.others == 0);
        if (opinion == TB_CURSOR_DORMANT && trigger->is_newly_loaded) {
            ruling.state = opinion;
            ruling.since = own_since(trigger);
        }
    } else if (agrees(trigger, opinion, &fact) && fact.has_this_node) {
        trigger->is_newly_loaded = false;
        ruling.state = fact.state;
        ruling.is_unanimous = fact.others == store->peers;
    } else if (agrees(trigger, opinion, &fact) || trigger->is_newly_loaded || fact.others == 0) {
        ruling.needs_proposal =
            is_stored || (opinion == TB_CURSOR_ACTIVE && !was_overruled_while_away(trigger));
        ruling.is_being_removed = is_removal(opinion);
        ruling.overrules_removal =
            opinion == TB_CURSOR_ACTIVE && is_removal(fact.state) && fact.others > 0;
        if (opinion == TB_CURSOR_ACTIVE)
            ruling.state = TB_CURSOR_NEW;
    } else {
        ruling.is_overruled = opinion == TB_CURSOR_ACTIVE && is_removal(fact.state);
    }
    ruling.is_being_removed |= is_removal(ruling.state);
    return ruling;
}

static void write_live_others(struct tb_text *text, const struct tb_store *store,
                              const struct in_force *fact)
{
    struct tb_reader reader = {.next = fact->nodes};

    for (int64_t left = tb_read_number(&reader); left > 0; left--) {
        const uint64_t node = (uint64_t)tb_read_number(&reader);

        if (node != store->lease.node && tb_node_is_live(store, node))
            tb_write_number(text, (int64_t)node);
    }
}

int tb_definition_propose(struct tb_stored_trigger *trigger)
{
    struct tb_store *const store = trigger->stored->store;
    const enum tb_cursor_state opinion = opinion_of(trigger);
    const bool supports = opinion == TB_CURSOR_ACTIVE || is_removal(opinion);
    struct in_force fact = read_fact(trigger);

    if (supports && !(agrees(trigger, opinion, &fact) && fact.others > 0)) {
        const tickbox_instant since =
            trigger->is_newly_loaded ? own_since(trigger) : store->batch.sealed_at;

        if (fact.others == 0 && !fact.has_this_node)
            trigger->unserved_until = since;
        fact = (struct in_force){opinion, trigger->own_definition, since, !trigger->is_newly_loaded,
                                 .nodes = ""};
    }
    if (!supports && fact.others == 0)
        return tb_fact_propose(trigger->definition, NULL);

    struct tb_text *const text = tb_batch_scratch(store);

    tb_write_number(text, fact.state);
    tb_write_number(text, (int64_t)fact.definition);
    tb_write_number(text, fact.since);
    tb_write_number(text, fact.is_fallback);
    tb_write_number(text, (int64_t)fact.others + supports);
    write_live_others(text, store, &fact);
    if (supports)
        tb_write_number(text, (int64_t)store->lease.node);
    return text->failed ? -ENOMEM : tb_fact_propose(trigger->definition, text->bytes);
}

bool tb_definition_is_served_elsewhere(const struct tb_stored_trigger *trigger)
{
    const struct in_force fact = read_fact(trigger);

    return fact.state == TB_CURSOR_ACTIVE && fact.others > 0;
}

bool tb_definition_is_overruled(const struct tb_stored_trigger *trigger)
{
    const enum tb_cursor_state opinion = opinion_of(trigger);
    const struct in_force fact = read_fact(trigger);

    return opinion != TB_CURSOR_NEW && fact.others > 0 && !agrees(trigger, opinion, &fact);
}
