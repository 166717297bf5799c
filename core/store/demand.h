/*
 * What this node claims, and how much. Jobs with work that is due take turns, within the room that
 * their executor has: its free workers, and what it gets through in a moment. An executor with
 * the trait `look_ahead` has room for that many runs of each job, which it chooses among.
 */
#ifndef TB_STORE_DEMAND_H
#define TB_STORE_DEMAND_H

#include "store/claim.h"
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

/* The claim came without a start permit, and is to get one if its executor proves to be quick. */
void tb_demand_add_candidate(struct tb_claim *claim);

/* Steps of sealing. */
int tb_demand_grant_permits(struct tb_store *store);
int tb_demand_seal(struct tb_store *store);

/* Whether the item only waits for a worker of this node, so that another node could start it. */
bool tb_demand_is_better_elsewhere(const struct tb_item *item);

void tb_demand_forget(struct tb_stored_job *stored);

#endif
