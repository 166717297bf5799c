/*
 * Named locks, which keep jobs apart and limit how often they start.
 *
 * An item whose job has locks waits in the queue of each, holding nothing and no thread. It gets
 * all of them at once, when it is first in every queue and each has room. The queues share one
 * order, so the oldest waiter is first in all of its own: there is no deadlock, and nobody starves.
 */
#ifndef TB_JOB_LOCK_H
#define TB_JOB_LOCK_H

#include "job/item.h"

struct tb_named_lock {
    struct tb_entry entry;
    struct tb_link changed_link;
    struct tb_jobs *jobs;
    struct tb_lock_spec spec;
    struct tb_link waiters;
    struct tb_link holders;
    uint64_t held;
    uint64_t reserved;
    struct tb_array starts; /* instants; those before `first_start` have left the period */
    size_t first_start;
    uint64_t start_total; /* that have ever been added to those */
    struct tb_alarm rate_alarm;

    /* The backend keeps these up to date. */
    void *kept;
    struct tb_array other_shares;
    struct tb_arena other_memory;
    char name[];
};

enum tb_lock_wait_state {
    TB_LOCKS_WAITING,
    TB_LOCKS_PROPOSED, /* it has them, unless the backend finds that another node was quicker */
    TB_LOCKS_GRANTED,
    TB_LOCKS_STARTED,
};

struct tb_lock_wait {
    struct tb_link link; /* while it is proposed */
    struct tb_item *item;
    enum tb_lock_wait_state state;
    tickbox_instant since;
    size_t count;
    struct tb_lock_place {
        struct tb_link link; /* among the lock's waiters or holders */
        struct tb_named_lock *lock;
        struct tb_lock_wait *wait;
    } places[];
};

/* The wait that is first among a lock's waiters or holders; or NULL. */
static inline struct tb_lock_wait *tb_lock_first_wait(const struct tb_link *places)
{
    return tb_list_is_empty(places) ? NULL
                                    : TB_CONTAINER(places->next, struct tb_lock_place, link)->wait;
}

void tb_locks_init(struct tb_jobs *jobs);
void tb_locks_free(struct tb_jobs *jobs);
void tb_locks_follow_clock(struct tb_jobs *jobs, tickbox_duration step);

/* ---- For items and runs ---- */

/* Whether the item has its job's locks. If not, it waits for them, and is planned when it has. */
bool tb_locks_acquire(struct tb_item *item);

static inline bool tb_locks_are_granted(const struct tb_item *item)
{
    return item->lock_wait && item->lock_wait->state == TB_LOCKS_GRANTED;
}

/* Whether its next firing has been behind another item of its job that waited for locks. */
bool tb_locks_have_delayed(const struct tb_item *item);

/* Ends the wait of an item, or of all the job's, and lets go of what it was granted. */
void tb_locks_leave(struct tb_item *item);
void tb_locks_leave_all(struct tb_job *job);

void tb_locks_note_start(struct tb_lock_wait *wait, tickbox_instant now);

/* Frees the wait. */
void tb_locks_release(struct tb_lock_wait *wait);

/* Lets the next item of a job that runs one at a time begin to wait, if it is its turn. */
void tb_locks_admit_next(struct tb_job *job);

/* ---- For the backend ---- */

/* Whether it only waits for its locks, or its turn at them. Planning it would cost it its place. */
bool tb_locks_keep_in_line(struct tb_item *item);

/* NULL if there is none. */
struct tb_named_lock *tb_lock_find(const struct tb_jobs *jobs, const char *name);

/* Makes it if there is none. NULL without memory. */
struct tb_named_lock *tb_lock_obtain(struct tb_jobs *jobs, const char *name);

/* Has the backend's `decide_locks` called soon. */
void tb_lock_mark_changed(struct tb_named_lock *lock);

/*
 * Proposes every wait that has room, and adds it to `proposed`. `changed` may be NULL; otherwise it
 * gets the locks whose share may have changed, by their `changed_link`.
 */
void tb_locks_grant(struct tb_jobs *jobs, struct tb_link *proposed, struct tb_link *changed);

/* Grants the proposed waits, or puts them back at the head of their queues. */
void tb_locks_confirm(struct tb_link *proposed, bool is_accepted);

/* The wait of the first of the job's blocked items that has one; or NULL. */
const struct tb_lock_wait *tb_job_first_lock_wait(const struct tb_job *job);

#endif
