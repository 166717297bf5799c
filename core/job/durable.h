/*
 * Work that lives in a store. The scheduler's lock is held unless a function says otherwise.
 *
 * One thread makes exchange after exchange. Each saves all that has changed since the one before,
 * in one transaction, and claims what is due. Claimed work follows the same rules in memory as any
 * other, and goes back to the store as soon as it has no run.
 *
 * No run may begin without a trace in the store, or a crash could repeat it unrecorded. Waiting for
 * a commit before each would be slow, so under `recover = rerun` the claim itself says that one run
 * may have begun: it is a licence. A licence lapses when it is used or soon after the claim, so
 * that a crash does not report as lost what was only waiting. Without one, a run waits for its
 * commit.
 */
#ifndef TB_JOB_DURABLE_H
#define TB_JOB_DURABLE_H

#include "engine/executor.h"
#include "job/job.h"

enum { TB_QUEUES = TB_MAX_EXECUTOR_NAMES + 1 };

struct tb_write {
    tickbox_change change;
    struct tb_request *request; /* of the thread that waits for it, or NULL */
    char strings[];
};

/* All zero is an empty list. */
struct tb_writes {
    tickbox_change *first;
    tickbox_change *last;
};

/* Changes that are stored together. Start with all zero. */
struct tb_request {
    struct tb_writes changes;
    struct tb_link link; /* while it waits */
    uint64_t exchange;   /* the one that carries it */
    bool failed;
    bool removed; /* by one of its cancellations */
};

/* What one exchange saves. */
struct tb_batch {
    tickbox_duration clock_step;
    struct tb_writes updates;
    struct tb_writes requests;
    struct tb_link offers;
    struct tb_link data;
    struct tb_event *first_record; /* references */
    struct tb_event *last_record;
};

/* What one executor has of the claimed work. */
struct tb_queue {
    size_t waiting;
    size_t running;
    struct tb_pace pace;
};

struct tb_durable {
    struct tb_jobs *jobs;
    struct tb_instance store;
    const tickbox_store_functions *functions;
    bool read_only;
    bool closed; /* there will be no more exchanges */

    /* Callers of the store take turns, in order. */
    uint64_t tickets;
    uint64_t serving;
    pthread_cond_t progress; /* a turn or an exchange has ended */

    int wake_fd;
    bool asleep;
    bool wanted; /* there is reason for an exchange */

    struct tb_link dirty;    /* work */
    struct tb_link licensed; /* work, in order of claim */
    struct tb_link offers;   /* jobs */
    struct tb_link requests;
    struct tb_batch open;   /* still gathering */
    struct tb_batch sealed; /* being saved, if `sealed_count` is above `committed` */
    uint64_t sealed_count;
    uint64_t committed;
    size_t held;

    unsigned failures; /* in a row */
    tickbox_error problem;
    tb_elapsed lease_end;
    struct tb_alarm lease_alarm;
    struct tb_alarm due_alarm;
    struct tb_alarm licence_alarm;
    struct tb_queue queues[TB_QUEUES];
};

static inline unsigned tb_queue_index(const struct tb_executor *executor)
{
    return executor ? executor->index : 0;
}

/* ---- durable.c: the thread ---- */

void tb_durable_wake(struct tb_durable *durable);
bool tb_durable_has_lease(const struct tb_durable *durable);
void tb_durable_follow_clock(struct tb_durable *durable, tickbox_duration step);

/* Waits until the store has heard of the jobs as they are now, or is failing. Drops the lock. */
void tb_durable_await_offers(struct tb_durable *durable);

/* Between these two, the caller may call the store, and does not hold the lock. */
void tb_durable_take_turn(struct tb_durable *durable);
void tb_durable_end_turn(struct tb_durable *durable);

/* Without the lock. NULL is allowed. */
void tb_durable_free(struct tb_durable *durable);

/* ---- batch.c: what is to be saved. Given a job or its work, they do nothing without a store ----
 */

void tb_durable_offer(struct tb_job *job);
void tb_durable_touch(struct tb_work *work);
void tb_durable_revise(struct tb_work *work); /* its next firing is not the one that was claimed */
void tb_durable_let_go(struct tb_work *work);
int tb_durable_save_data(struct tb_job *job, const char *const *changes);
void tb_durable_save_record(struct tb_durable *durable, struct tb_event *record);

void tb_batch_init(struct tb_batch *batch);
void tb_batch_free(tickbox_scheduler *scheduler, struct tb_batch *batch);

/* Drops what rests on claims: updates, data, records and follow-ups. Returns the records' number.
 */
size_t tb_batch_forfeit(struct tb_batch *batch);

/* Turns the open batch, the dirty work and the offers into the sealed batch; or fails unchanged. */
int tb_batch_seal(struct tb_durable *durable);

/* Points an exchange at the batch's contents. */
void tb_batch_present(struct tb_batch *batch, tickbox_exchange *exchange);

/* The sealed batch is committed: publishes its records and makes its pauses take effect. */
void tb_batch_commit(struct tb_durable *durable);

/* ---- request.c ---- */

/* Copies the item's strings. NULL without memory. */
struct tb_write *tb_write_new(tickbox_change_kind kind, const tickbox_item *item);
void tb_writes_add(struct tb_writes *changes, struct tb_write *change);
struct tb_write *tb_writes_take(struct tb_writes *changes);
void tb_writes_splice(struct tb_writes *changes, struct tb_writes *more);
void tb_writes_free(struct tb_writes *changes);
void tb_writes_drop_if(struct tb_writes *changes, bool (*drop)(const struct tb_write *change));

int tb_request_add(struct tb_request *request, tickbox_change_kind kind, const char *job,
                   const char *key);
int tb_request_add_submit(struct tb_request *request, const char *job, tickbox_item_kind kind,
                          const char *name, const struct tb_firing *firing);

/* Sends it off without waiting. It is tried until it is stored. */
void tb_request_post(struct tb_jobs *jobs, struct tb_request *request);

/* If `result` is 0, waits until it is stored, dropping the lock. Otherwise only discards it. */
int tb_request_finish(struct tb_jobs *jobs, struct tb_request *request, int result,
                      tickbox_error *error);

/* Ends the wait of those that are committed, or of all as failed. */
void tb_requests_answer(struct tb_durable *durable);
void tb_requests_fail(struct tb_durable *durable);

/* ---- claim.c: taking on work ---- */

/* An exchange and what the store has reported during it. */
struct tb_claims {
    tickbox_exchange exchange;
    struct tb_durable *durable;
    size_t rooms[TB_QUEUES];
    bool crowded; /* a queue had no room, though it has a free worker */
    struct tb_writes items;
    struct tb_writes outdated;
    struct tb_table data;
    struct tb_table paused;
    bool has_paused;
};

/* Fills in the claiming half of the exchange. */
void tb_claims_prepare(struct tb_claims *claims, struct tb_durable *durable);
void tb_claims_accept(struct tb_claims *claims);
void tb_claims_free(struct tb_claims *claims);

void tb_licences_init(struct tb_durable *durable);

/* These three do nothing without a store. */
void tb_durable_count_waiting(const struct tb_job_run *run, bool waits);
void tb_durable_note_start(struct tb_job_run *run, tb_elapsed now);
void tb_durable_note_end(const struct tb_job_run *run, tb_elapsed now);

/* Waits for the exchange that the run needs, dropping the lock. False if it is stopped first. */
bool tb_durable_await_start(struct tb_job_run *run);

/* ---- item.c: work as a store's item ---- */

/* The item's strings are the caller's, and `state`, to which it adds the text. */
tickbox_item tb_item_of_firing(const char *job, tickbox_item_kind kind, const char *name,
                               const struct tb_firing *firing, struct tb_text *state);
tickbox_item tb_item_of_work(const struct tb_work *work, struct tb_text *state);

/* Makes work that belongs to no job yet. Fails with -EINVAL for a state that cannot be read. */
int tb_item_to_work(const tickbox_item *item, struct tb_work **result);

#endif
