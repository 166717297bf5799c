/* Triggers in a store: the node's copy of each, and what this node says of it. */
#ifndef TB_STORE_TRIGGERS_H
#define TB_STORE_TRIGGERS_H

#include "store/facts.h"
#include "store/trigger_fact.h"

struct tb_stored_trigger {
    struct tb_entry entry;
    struct tb_link link;
    struct tb_link wait_link; /* while it is due, unsettled or sent */
    struct tb_stored_job *stored;
    struct tb_fact *state;
    struct tb_fact *definition; /* NULL unless the store is shared */
    struct tb_trigger_header header;
    struct tb_claim *claim;
    struct tb_alarm alarm;
    tb_elapsed noticed; /* when it came due; or TICKBOX_NEVER */
    bool is_sent;
    bool
        is_wanted; /* it is to be claimed once before its time, as a run of it may be interrupted */
    bool is_ours;  /* this node has the definition in force */
    bool is_retiring;  /* counted in its job's `retiring` */
    bool is_overruled; /* the same, in `overruled` */

    /* What this node says of it. */
    struct tb_trigger *own; /* or NULL */
    uint64_t own_definition;
    enum tb_cursor_state removal; /* how this node removed it; NEW if it has not */
    tickbox_instant since;
    bool is_newly_loaded; /* so that it overrules other nodes, once */
    bool was_paused;      /* when it was removed */
    bool is_prepared;     /* a trigger points to it that is not defined yet */
    tickbox_instant unserved_until;
    tickbox_duration clock_step; /* that it has yet to follow */

    /* References: to its latest definition here, and to an earlier one that planned its cursor. */
    struct tb_job_spec *last_owner;
    const struct tb_trigger_spec *last_spec;
    struct tb_job_spec *old_owner;
    const struct tb_trigger_spec *old_spec;

    char name[];
};

static inline struct tb_stored_trigger *tb_stored_trigger_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_stored_trigger, link);
}

static inline struct tb_stored_trigger *tb_waiting_trigger_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_stored_trigger, wait_link);
}

/* Whether one of the job's triggers has the run that is selected by its id: 1, 0 or -ENOMEM. */
int tb_stored_triggers_have_run(const struct tb_stored_job *stored,
                                const tickbox_selector *selector);

/* While news comes in: has the job's triggers that wait for a retry claimed before their time. */
void tb_stored_triggers_fetch_retrying(struct tb_stored_job *stored);

/* The backend's functions of these names. */
int tb_stored_trigger_prepare(struct tb_trigger *own);
void tb_stored_trigger_forget(struct tb_trigger *own);
void tb_stored_trigger_define(struct tb_trigger *own);
void tb_stored_trigger_remove(struct tb_trigger *own, enum tb_removal removal);
struct tb_trigger_progress tb_stored_trigger_progress(const struct tb_trigger *own);
bool tb_stored_trigger_read_cursor(const struct tb_trigger *own, struct tb_cursor *cursor,
                                   tickbox_instant *due);

/*
 * The job has been loaded, or removed by a call: that speaks for the triggers that it lacks, too.
 */
void tb_stored_triggers_note_load(struct tb_stored_job *stored);

/* For the table in facts.c. */
int tb_stored_trigger_changed(struct tb_fact *fact);

/* Has it looked at when the exchange is over, and not before. */
void tb_stored_trigger_list_as_sent(struct tb_stored_trigger *trigger);

void tb_stored_triggers_summarize(const struct tb_stored_job *stored, struct tb_summary *summary);

void tb_stored_trigger_free(struct tb_stored_trigger *trigger);

#endif
