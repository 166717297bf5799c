/*
 * A claim: this node's hold on an item, which is in memory for as long as the claim lasts.
 *
 *     none -+-> unused -+-> used -+-> stale        Any of the three in the middle becomes `none`
 *           |           |         |                when the item goes back to the store, and `lost`
 *           `-----------+---------'                when the node loses its lease.
 *
 * No run may begin without a trace in the store, or a crash could repeat it unrecorded. Waiting for
 * a commit before each would be slow, so under `recover = rerun` the claim itself says that one run
 * may have begun: it carries a start permit. A permit lapses soon, so that a crash does not report
 * as lost what was only waiting, and so that other nodes can move or cancel the item. A claim
 * that came without one gets one later, should the runs before it prove to be quick.
 */
#ifndef TB_STORE_CLAIM_H
#define TB_STORE_CLAIM_H

#include "store/node.h"

enum tb_claim_state {
    TB_CLAIM_NONE,
    TB_CLAIM_UNUSED, /* no run has begun on it */
    TB_CLAIM_USED,   /* it lasts while the item has a run or awaits locks, and more may start */
    TB_CLAIM_STALE,  /* it lasts while the item has a run, and no more may start */
    TB_CLAIM_LOST,   /* another node has the item, and what its runs do here counts for nothing */
};

/* What an item of a lane is claimed for. */
enum tb_claim_purpose {
    TB_CLAIM_TO_RUN,
    TB_CLAIM_TO_REPLAN, /* see replan.h */
    TB_CLAIM_TO_JUDGE,  /* see proposals.h */
    TB_CLAIM_TO_CANCEL, /* it is a successor, and its job was removed */
};

struct tb_claim {
    enum tb_claim_state state;
    struct tb_item *item;
    struct tb_stored_job *stored;
    struct tb_stored_trigger *trigger; /* NULL for an item of a lane */
    tb_elapsed claimed_at;
    struct tb_link dirty_link;     /* while the store has an older state */
    struct tb_link permit_link;    /* while one run may begin before the store knows */
    struct tb_link unused_link;    /* while it has no run in progress, and may yet lapse */
    struct tb_link candidate_link; /* while it may yet get a permit */
    uint64_t permitted_in; /* the exchange that must be committed before its permit counts */
    uint64_t updated_in;   /* the exchange whose update of it is at `update_index` */
    size_t update_index;

    /* Of an item of a lane, as the store reported it. */
    enum tb_claim_purpose purpose;
    uint64_t ticket;
    tickbox_instant stored_due;
    tickbox_hold hold;
    bool adopted;
    bool superseded;
    bool presumed;
    bool was_paused;        /* it comes from the lane of a key that had a pause */
    char *unreadable_state; /* to give back as it was; or NULL */
};

/*
 * Both need no lock. The first makes a claim on an item that belongs to no job; the second frees
 * both.
 */
struct tb_claim *tb_claim_new(struct tb_item *item);
void tb_claim_discard(struct tb_claim *claim);

/* Attaches the item to its job, and leaves planning it to the caller. */
void tb_claim_begin(struct tb_claim *claim, struct tb_job *job, bool has_permit);

/* The one setter of its state. */
void tb_claim_set_state(struct tb_claim *claim, enum tb_claim_state state);

/* Its key was submitted again or cancelled, so it gets no further run. */
void tb_claim_supersede(struct tb_claim *claim);

/* Part of that: stops a run whose start no earlier exchange has committed. Returns whether any. */
bool tb_claim_stop_unstarted_run(const struct tb_claim *claim);

/* For a candidate, while sealing. The permit counts once the batch is committed. */
void tb_claim_grant_permit(struct tb_claim *claim);

/* It also ceases to be a candidate for one. */
void tb_claim_revoke_permit(struct tb_claim *claim);

/* Revokes the job's permits, and grants none for a moment. */
void tb_claims_recall_permits(struct tb_stored_job *stored);

void tb_claims_lose(struct tb_store *store);

/*
 * A step of sealing: saves the claimed items that have changed, and gives back those that are idle.
 */
int tb_claims_seal(struct tb_store *store);

/* The function of the store's `lapse_alarm`. */
void tb_claims_lapse(struct tb_alarm *alarm);

/* The backend's functions of these names. */
bool tb_claim_keeps_in_memory(struct tb_item *item);
void tb_claim_item_changed(struct tb_item *item);
bool tb_claim_may_run(const struct tb_item *item);
bool tb_claim_owns(const struct tb_item *item);
bool tb_claim_needs_commit(struct tb_job_run *run);

#endif
