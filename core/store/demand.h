/*
 * What this node claims, and how much. Jobs with work that is due take turns, within the room that
 * their executor has: its free workers, and what it gets through in a moment. An executor with
 * the trait `look_ahead` has room for that many runs of each job, which it chooses among.
 *
 * An exclusive job runs on the node that its fact "owner" names. A node sets that fact in the group
 * of its first claims, and deletes it when it has none left.
 */
#ifndef TB_STORE_DEMAND_H
#define TB_STORE_DEMAND_H

#include "store/facts.h"

/* Makes sure that the job's executor has a load, so that nothing later needs memory for one. */
int tb_demand_prepare(struct tb_store *store, const struct tb_executor *executor);

/* The job may have due work that it can claim, or more room, or other runs. */
void tb_demand_note(struct tb_stored_job *stored);

/* The backend's `run_changed`. */
void tb_demand_run_changed(struct tb_job_run *run, enum tb_run_state old);

/* An exchange has committed, and its claims are about to be accepted. */
void tb_demand_count_starvation(struct tb_store *store);

/* Whether the next batch would claim anything. */
bool tb_demand_has_work(const struct tb_store *store);

/* Steps of sealing. */
int tb_demand_seal(struct tb_store *store);
int tb_demand_release_ownership(struct tb_stored_job *stored);

/* Whether items of this kind need no owner, or this node is it. */
bool tb_demand_may_run(const struct tb_stored_job *stored, enum tb_item_kind kind);

/* Whether the item only waits for a worker of this node, so that another node could start it. */
bool tb_demand_is_better_elsewhere(const struct tb_item *item);

/* For the table in facts.c. */
int tb_demand_owner_changed(struct tb_fact *fact);

void tb_demand_forget(struct tb_stored_job *stored);

#endif
