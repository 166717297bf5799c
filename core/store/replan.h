/*
 * Planning the stored schedules again after the calendars or the zone have changed, or the clock
 * has been set. Each exchange claims a few of them, and the next gives them back with their
 * new plan, so other work goes on meanwhile. These facts let any node finish what another has
 * begun:
 *
 *     calendars    of the whole scheduler: the fingerprint of what schedules are planned by
 *     planner NODE of the whole scheduler, if the store is shared: the one that this node plans by
 *     replan       of each job that is not done yet: how far it has got, and which node is at it
 */
#ifndef TB_STORE_REPLAN_H
#define TB_STORE_REPLAN_H

#include "store/facts.h"

/* A step of sealing: notices a change, and does the next part of the work. */
int tb_replan_seal(struct tb_store *store);

/* Whether that step has something to do. */
bool tb_replan_has_work(const struct tb_store *store);

/* For the table in facts.c. */
int tb_replan_changed(struct tb_fact *fact);
int tb_replan_planner_changed(struct tb_fact *fact);

#endif
