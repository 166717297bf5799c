/* Whether a named lock has room for another run, given what each node has of it. */
#ifndef TB_JOB_LOCK_ROOM_H
#define TB_JOB_LOCK_ROOM_H

#include "job/lock.h"

/* What one node has of a lock. */
struct tb_lock_share {
    uint64_t held;
    uint64_t reserved;             /* of those, by runs that have not started */
    tickbox_instant waiting_since; /* of its first waiter; or TICKBOX_NEVER */
    const tickbox_instant *starts; /* within the rate's period, the oldest first */
    size_t start_count;
    tickbox_duration lead;   /* of the clock of `starts` over this node's, at least */
    tickbox_duration period; /* of the rate, as that node has it; 0 for none */
    const char *holder;      /* the job that has held it longest; or NULL */
    const char *node;
    bool wins_ties; /* against this node */
};

/* This node's share. It points into the lock. */
struct tb_lock_share tb_lock_own_share(struct tb_named_lock *lock, tickbox_instant now);

/* Whether the wait is first and may have the lock. If the rate is used up, it sets `rate_alarm`. */
bool tb_lock_has_room(struct tb_named_lock *lock, const struct tb_lock_wait *wait,
                      tickbox_instant now);

/*
 * Adds what keeps a run that waits from the job's locks, such as "lock 'db', which job 'a' holds".
 * Returns the time until which a rate is used up, if that is the reason; or TICKBOX_NEVER.
 */
tickbox_instant tb_locks_describe(const struct tb_job *job, tickbox_instant since,
                                  struct tb_text *text);

#endif
