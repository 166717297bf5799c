/*
 * What nodes tell and ask each other about a job. All but the last of these facts go with the node
 * that they name, and are deleted by another once it has gone.
 *
 *     has NODE          it has the job, and so many keys that it has claimed are waiting
 *     waits NODE        a run of the job has waited there for its locks since this instant
 *     run NODE ID       it has this run in progress, with this record so far
 *     stop NODE ID      it is asked to interrupt that run; the value says when
 *     stop 0 ID         whichever node has or next claims that run is to end it; the value says
 *                       when it is due, in which lane, and its place there
 *     await NODE ID     it waits for the run's last record, which whoever has it writes here
 *     recall            every node is asked to give up its start permits for the job
 */
#ifndef TB_STORE_PEERS_H
#define TB_STORE_PEERS_H

#include "store/facts.h"
#include "store/lanes.h"

/* Tells of the item's runs in progress, or that one has ended. */
int tb_peers_publish_runs(struct tb_item *item);
void tb_peers_retract_run(const struct tb_job_run *run);

/* Passes a last record to another node that waits for it. */
void tb_peers_answer(struct tb_stored_job *stored, const tickbox_record *record);

/*
 * Before an item is recovered: notes which of its lost runs had been interrupted, and ends those
 * that were interrupted between attempts. Returns whether it ended any.
 */
bool tb_peers_apply_stops(struct tb_item *item);

/* Asks every node to give up its start permits for the job. */
int tb_peers_recall(struct tb_stored_job *stored);

/* Asks for a run to be ended wherever it is. `lane` is NULL unless it is in one. */
int tb_peers_stop_anywhere(struct tb_stored_job *stored, const char *id, const char *lane,
                           struct tb_lane_place place, struct tb_request *request);

/* The backend's functions of these names. */
int tb_peers_interrupt(struct tb_job *job, const tickbox_selector *selector,
                       struct tb_request *request);
int tb_peers_each_run(const struct tb_job *job, tickbox_record_visitor *visit, void *argument);
void tb_peers_run_progressed(struct tb_job_run *run);
int tb_peers_watch_run(struct tb_job *job, const char *id, bool watches);

/* Adds what other nodes have of the job. */
void tb_peers_summarize(const struct tb_stored_job *stored, struct tb_summary *summary);

/* Has the next batch look for facts of nodes that have gone. The second is for `expiry_alarm`. */
void tb_peers_review(struct tb_store *store);
void tb_peers_expire_stops(struct tb_alarm *alarm);

/*
 * Brings this node's `has` and `waits` up to date, and deletes the facts of nodes that have gone.
 */
int tb_peers_seal(struct tb_stored_job *stored);

/* For the table in facts.c. */
int tb_peers_fact_changed(struct tb_fact *fact);
int tb_peers_stop_changed(struct tb_fact *fact);
int tb_peers_await_changed(struct tb_fact *fact);
int tb_peers_recall_changed(struct tb_fact *fact);

#endif
