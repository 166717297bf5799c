/*
 * The value of the fact "replan" is, in the fields of fields.h:
 *
 *     since ticket node
 *
 * The schedules up to the ticket are done. The node, unless it is 0, claimed the next ones in the
 * exchange that wrote the value; if it goes, they are planned by the node that adopts them.
 */
#include "store/replan.h"

#include "store/fields.h"
#include "store/live_nodes.h"

#include <errno.h>
#include <string.h>

/* Few enough that a firing does not notice the exchange which carries them. */
enum { SCHEDULES_IN_A_STEP = 256 };

struct progress {
    tickbox_instant since;
    uint64_t ticket;
    uint64_t node;
};

static struct tb_fact *fact_of(const struct tb_stored_job *stored)
{
    return tb_fact_find(stored, "replan", NULL);
}

static struct progress read_progress(const struct tb_fact *fact)
{
    struct tb_reader reader = {.next = fact && fact->value ? fact->value : ""};
    struct progress progress;

    progress.since = tb_read_number(&reader);
    progress.ticket = (uint64_t)tb_read_number(&reader);
    progress.node = (uint64_t)tb_read_number(&reader);
    return progress;
}

static const struct tb_text *write_progress(struct tb_store *store, struct progress progress)
{
    struct tb_text *const text = tb_batch_scratch(store);

    tb_write_number(text, progress.since);
    tb_write_number(text, (int64_t)progress.ticket);
    tb_write_number(text, (int64_t)progress.node);
    return text;
}

static int propose(struct tb_fact *fact, struct progress progress)
{
    const struct tb_text *const text = write_progress(fact->stored->store, progress);

    return text->failed ? -ENOMEM : tb_fact_propose(fact, text->bytes);
}

int tb_replan_changed(struct tb_fact *fact)
{
    struct tb_stored_job *const stored = fact->stored;

    stored->job->replanning_since = read_progress(fact).since;
    tb_list_remove(&stored->replan_link);
    if (fact->value)
        tb_list_append(&stored->store->replanning_jobs, &stored->replan_link);
    return 0;
}

/* ---- Beginning ---- */

static int begin(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->stored_jobs) {
        struct tb_stored_job *const stored = tb_stored_job_at(link);
        const tickbox_instant earlier = stored->job->replanning_since;
        const struct progress progress = {.since = earlier != 0 ? earlier : store->batch.sealed_at};

        if ((stored->has_had_items || stored->changes > 0) &&
            tb_fact_set_text(stored, "replan", NULL, write_progress(store, progress)) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool has_value(const struct tb_fact *fact, const char *value)
{
    return fact && fact->value && strcmp(fact->value, value) == 0;
}

static bool is_in_force(const struct tb_store *store, const char *fingerprint)
{
    return has_value(tb_fact_find(&store->whole, "calendars", NULL), fingerprint);
}

static tickbox_id own_calendars(const struct tb_store *store)
{
    return tb_id_format(store->jobs->schedule_reader.fingerprint);
}

static int put_calendars_in_force(struct tb_store *store)
{
    const tickbox_id own = own_calendars(store);

    if (!is_in_force(store, own.text) &&
        ((tb_fact_find(&store->whole, "calendars", NULL) && begin(store) < 0) ||
         tb_fact_set(&store->whole, "calendars", NULL, own.text) < 0))
        return -ENOMEM;

    store->has_new_calendars = false;
    store->has_new_planners = true;
    store->batch.notes_calendars = true;
    return 0;
}

int tb_replan_planner_changed(struct tb_fact *fact)
{
    struct tb_store *const store = fact->stored->store;

    store->has_new_planners |= fact->value && !tb_node_is_live(store, tb_node_fact_node(fact));
    return 0;
}

/* A node that reloads after the others has planned by the old calendars meanwhile. */
static int note_own_planner(struct tb_store *store)
{
    const tickbox_id node = tb_id_format(store->lease.node);
    const tickbox_id own = own_calendars(store);
    const struct tb_fact *const fact = tb_fact_find(&store->whole, "planner", node.text);

    if (has_value(fact, own.text))
        return 0;
    if (fact && begin(store) < 0)
        return -ENOMEM;
    return tb_fact_set(&store->whole, "planner", node.text, own.text);
}

/* So has one that goes without a reload, as in a restart of one node after another. */
static int forget_gone_planners(struct tb_store *store)
{
    const struct tb_table *const facts = &store->whole.facts;

    for (struct tb_entry *entry = tb_table_next(facts, NULL); entry;
         entry = tb_table_next(facts, entry)) {
        struct tb_fact *const fact = TB_CONTAINER(entry, struct tb_fact, entry);

        if (!fact->value || !tb_fact_has_word(fact, "planner") ||
            tb_node_is_live(store, tb_node_fact_node(fact)))
            continue;
        if (!is_in_force(store, fact->value) && begin(store) < 0)
            return -ENOMEM;
        (void)tb_fact_write(fact, NULL);
    }
    return 0;
}

/* Whether the calendars in force are those of nodes that have all gone. */
static bool are_calendars_abandoned(const struct tb_store *store)
{
    const struct tb_table *const facts = &store->whole.facts;

    for (struct tb_entry *entry = tb_table_next(facts, NULL); entry;
         entry = tb_table_next(facts, entry)) {
        const struct tb_fact *const fact = TB_CONTAINER(entry, struct tb_fact, entry);

        if (fact->value && tb_fact_has_word(fact, "planner") && is_in_force(store, fact->value) &&
            tb_node_is_live(store, tb_node_fact_node(fact)))
            return false;
    }
    return !is_in_force(store, own_calendars(store).text);
}

static bool has_calendars_to_note(const struct tb_store *store)
{
    return tb_store_is_working(store) &&
           (store->has_new_calendars || (store->has_new_planners && store->traits.shared));
}

static int note_calendars(struct tb_store *store)
{
    if ((store->has_new_calendars || are_calendars_abandoned(store)) &&
        put_calendars_in_force(store) < 0)
        return -ENOMEM;
    if (store->traits.shared && (note_own_planner(store) < 0 || forget_gone_planners(store) < 0))
        return -ENOMEM;
    store->has_new_planners = false;
    return 0;
}

/* ---- Going on ---- */

enum step { STEP_NONE, STEP_CLAIM, STEP_LEAVE, STEP_END };

static enum step choose_step(const struct tb_stored_job *stored)
{
    const struct tb_store *const store = stored->store;
    const struct tb_fact *const fact = fact_of(stored);
    const struct progress progress = read_progress(fact);
    const bool is_ours = progress.node == store->lease.node;

    if (tb_fact_is_changing(fact) || (!is_ours && tb_node_is_live(store, progress.node)))
        return STEP_NONE;
    if (is_ours ? stored->replanned_to <= progress.ticket : tb_list_is_empty(&stored->lanes))
        return STEP_END;
    if (stored->job->spec && is_in_force(store, own_calendars(store).text))
        return STEP_CLAIM;
    return is_ours ? STEP_LEAVE : STEP_NONE;
}

static int claim_next(struct tb_stored_job *stored, struct progress progress)
{
    struct tb_store *const store = stored->store;
    struct tb_batch *const batch = &store->batch;
    tickbox_take *const take = tb_array_add(&batch->takes, sizeof *take);

    if (!take)
        return -ENOMEM;

    if (progress.node == store->lease.node)
        progress.ticket = stored->replanned_to;
    progress.node = store->lease.node;
    *take = (tickbox_take){
        .job = stored->name,
        .lane = TICKBOX_LANE_SCHEDULES,
        .until = batch->sealed_at,
        .count = SCHEDULES_IN_A_STEP,
        .hold = TICKBOX_HOLD_WAITING,
        .group = tb_batch_group(stored),
        .from_ticket = progress.ticket == 0 ? 0 : progress.ticket + 1,
    };
    if (propose(fact_of(stored), progress) < 0) {
        batch->takes.count--;
        return -ENOMEM;
    }
    stored->replanned_to = progress.ticket;
    batch->takes_schedules = true;
    return 0;
}

static struct tb_stored_job *replanning_job_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_stored_job, replan_link);
}

static bool may_go_on(const struct tb_store *store)
{
    return tb_store_is_working(store) && !store->scheduler->shutting_down;
}

int tb_replan_seal(struct tb_store *store)
{
    if (store->clock_step != 0 && begin(store) < 0)
        return -ENOMEM;
    if (has_calendars_to_note(store) && note_calendars(store) < 0)
        return -ENOMEM;

    TB_LIST_EACH (link, &store->replanning_jobs) {
        struct tb_stored_job *const stored = replanning_job_at(link);
        const struct progress progress = read_progress(fact_of(stored));

        if (store->batch.takes_schedules || !may_go_on(store))
            break;

        const enum step step = choose_step(stored);

        if ((step == STEP_CLAIM && claim_next(stored, progress) < 0) ||
            (step == STEP_END && tb_fact_propose(fact_of(stored), NULL) < 0) ||
            (step == STEP_LEAVE &&
             propose(fact_of(stored), (struct progress){progress.since, progress.ticket, 0}) < 0))
            return -ENOMEM;
    }
    return 0;
}

bool tb_replan_has_work(const struct tb_store *store)
{
    TB_LIST_EACH (link, &store->replanning_jobs) {
        if (may_go_on(store) && choose_step(replanning_job_at(link)) != STEP_NONE)
            return true;
    }
    return has_calendars_to_note(store);
}
