/* Submissions and cancellations on their way to the store, and the callers who wait for them. */
#ifndef TB_STORE_REQUESTS_H
#define TB_STORE_REQUESTS_H

#include "store/node.h"

/* The backend's functions of these names. */
int tb_requests_submit(struct tb_job *job, struct tb_item *item, struct tb_request *request);
int tb_requests_cancel(struct tb_job *job, const char *key, struct tb_request *request);
int tb_requests_await(struct tb_jobs *jobs, struct tb_request *request, tickbox_error *error);
void tb_requests_keep_failed(struct tb_job *job, struct tb_item *item);

/* Retries an item that was read from the lane of failures. */
int tb_requests_revive(struct tb_stored_job *stored, const struct tb_claim *failed,
                       struct tb_request *request);

/* On success it takes the item out of the claim, and keeps it until the exchange is over. */
int tb_requests_add_verdict(struct tb_claim *proposal, bool accepts);

/*
 * Puts a stored schedule that has the failed firing back in the place of the one that is pending at
 * `replaced_due`. The caller keeps the item, and must keep it until the request is over.
 */
int tb_requests_rejoin(struct tb_stored_job *stored, const struct tb_claim *failed,
                       struct tb_item *schedule, tickbox_instant replaced_due,
                       struct tb_request *request);

/* Deletes the job's pending items and its records. */
int tb_requests_forget(struct tb_stored_job *stored, struct tb_request *request);

/* Makes the request, which may be NULL, wait for the facts that have been written so far. */
int tb_requests_add_barrier(struct tb_stored_job *stored, struct tb_request *request);

/* Has those that are not sealed yet follow a step of the clock. */
void tb_requests_follow_clock(struct tb_store *store, tickbox_duration step);

/* Steps of sealing. The first lets the store know that this node has not begun a requested key. */
int tb_requests_revoke_permits(struct tb_store *store);
int tb_requests_seal(struct tb_store *store);

/* After a commit. A request that must wait for another node goes back to be sent again. */
void tb_requests_answer(struct tb_store *store);

/* Fails those that a caller waits for. The second drops the others too. */
void tb_requests_fail(struct tb_store *store);
void tb_requests_discard(struct tb_store *store);

bool tb_requests_are_awaited(const struct tb_store *store);
bool tb_requests_wait_for_peer(const struct tb_store *store);

#endif
