/*
 * The fact "trouble", through which one node starts the followers of a job that is overdue or has
 * recovered. The node whose change is accepted owes them, and clears that as it submits them.
 */
#ifndef TB_STORE_ALERTS_H
#define TB_STORE_ALERTS_H

#include "store/facts.h"

/* The backend's `decide_alerts`. */
void tb_store_alerts_decide(struct tb_job *job);

/* A part of sealing, for a job that was touched. */
int tb_store_alerts_seal(struct tb_stored_job *stored);

/* For the table in facts.c. */
int tb_store_alerts_changed(struct tb_fact *fact);

#endif
