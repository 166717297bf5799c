/*
 * Where the work of jobs is kept: in memory, or in a store. Policy calls this table, and never asks
 * which it is. The lock is held, and only the functions that say so drop it.
 */
#ifndef TB_JOB_BACKEND_H
#define TB_JOB_BACKEND_H

#include "job/run.h"

/*
 * Changes that one caller waits for. Start with all zero; NULL in its place means that nobody does.
 */
struct tb_request {
    tickbox_instant now; /* for submissions: when the caller last read the clock */
    size_t unanswered;
    size_t effective; /* the cancellations that prevented a run, and the retries that plan one */
    int failure;      /* or 0 */
};

/* Why a job or a trigger goes. */
enum tb_removal {
    TB_REMOVAL_BY_FILE,  /* the file no longer has the trigger */
    TB_REMOVAL_WITH_JOB, /* the file no longer has the job */
    TB_REMOVAL_BY_CALL,
};

/* What a job has that is not in this scheduler's memory. A backend adds to it. */
struct tb_summary {
    tickbox_instant next;
    uint64_t running;
    uint64_t waiting;
    uint64_t one_shots;
    uint64_t retrying;
    uint64_t failing;
    uint64_t failed;
    const char *node;                /* one that is running it; valid until the lock is dropped */
    tickbox_instant lock_wait_since; /* of a run that waits for its locks on another node; or 0 */
    bool is_served;                  /* another live node has the job */
    bool has_due_one_shots;
    bool differs; /* another live node has put other triggers in force than this one has */
};

/* Where a trigger stands whose item is not in memory. */
struct tb_trigger_progress {
    tickbox_instant due;      /* or TICKBOX_NEVER */
    tickbox_instant previous; /* or 0 */
    bool is_running;
    bool is_retrying;
    tickbox_instant postponed_since; /* or 0 */
};

struct tb_backend {
    /* Of a run that a shutdown cuts short: `lost` if a later start can run it again. */
    tickbox_outcome outcome_at_shutdown;

    /* ---- The scheduler's life ---- */

    void (*start)(struct tb_jobs *jobs);
    void (*shut_down)(struct tb_jobs *jobs);
    void (*follow_clock)(struct tb_jobs *jobs, tickbox_duration step); /* for items not in memory */
    bool (*note_boot)(struct tb_jobs *jobs, const char *boot); /* true unless it knew this one */
    void (*close)(struct tb_jobs *jobs);                       /* before the jobs are freed */

    /* ---- Definitions ---- */

    /* These two allocate all that the others need, and `forget_trigger` undoes the second. */
    int (*prepare_job)(struct tb_job *job, const struct tb_job_spec *spec);
    int (*prepare_trigger)(struct tb_trigger *trigger);
    void (*forget_trigger)(struct tb_trigger *trigger);

    /* Its spec is new, or has been loaded again. A job comes after its triggers. */
    void (*define_trigger)(struct tb_trigger *trigger);
    void (*define_job)(struct tb_job *job);

    /* The trigger is about to be freed; the job has just lost its spec and triggers. */
    void (*remove_trigger)(struct tb_trigger *trigger, enum tb_removal removal);
    void (*remove_job)(struct tb_job *job, enum tb_removal removal);

    /* ---- Requests ---- */

    /* Takes an item that belongs to no job, also on failure. It replaces one of the same key. */
    int (*submit)(struct tb_job *job, struct tb_item *item, struct tb_request *request);
    int (*cancel)(struct tb_job *job, const char *key, struct tb_request *request);

    /* `job` is NULL for a scope of the whole scheduler. It ends in tb_pause_apply(). */
    int (*set_pause)(struct tb_jobs *jobs, struct tb_job *job, const char *scope, bool paused,
                     struct tb_request *request);

    /* Keeps changes that are about to be made to the job's data. */
    int (*save_data)(struct tb_job *job, const char *const *changes, struct tb_request *request);

    /* Asks other nodes to stop the job's runs that are selected, and returns how many there are. */
    int (*interrupt)(struct tb_job *job, const tickbox_selector *selector,
                     struct tb_request *request);

    /* Ends the run that is selected by its id between attempts, and returns 1 or 0. Drops the lock.
     */
    int (*interrupt_retry)(struct tb_jobs *jobs, const tickbox_selector *selector,
                           tickbox_error *error);

    /* Takes an item that has failed for good and belongs to no job, to keep for `retry`. */
    void (*keep_failed)(struct tb_job *job, struct tb_item *item);

    /* Submits those that are selected again, through tb_failed_revive(). Drops the lock. */
    int (*retry)(struct tb_jobs *jobs, const tickbox_selector *selector, tickbox_error *error);

    /* For a job that is absent. Fails with -EBUSY if another node has it. */
    int (*forget)(struct tb_job *job, struct tb_request *request);

    /* The settings of stored schedules may mean something else now. */
    void (*reread_schedules)(struct tb_jobs *jobs);

    /* ---- What nodes must agree on ---- */

    /* These end, perhaps later, in tb_alerts_next() and in tb_locks_grant(). */
    void (*decide_alerts)(struct tb_job *job);
    void (*decide_locks)(struct tb_jobs *jobs);

    /* Has another node that ends this run pass its record to tb_run_now_answer(), or no longer. */
    int (*watch_run)(struct tb_job *job, const char *id, bool watches);

    /*
     * Returns once the request's changes are durable, or says why they may not be. Drops the lock.
     */
    int (*await)(struct tb_jobs *jobs, struct tb_request *request, tickbox_error *error);

    /* ---- Items and runs ---- */

    /* For an item at rest. If it returns false, the item is the backend's, and may be gone. */
    bool (*keeps_in_memory)(struct tb_item *item);

    /* A run of it has begun or ended, or its next firing was dropped or put off. */
    void (*item_changed)(struct tb_item *item);

    /* Whether this scheduler may start its runs now, and whether what they do still counts. */
    bool (*may_run)(const struct tb_item *item);
    bool (*owns)(const struct tb_item *item);

    void (*run_changed)(struct tb_job_run *run, enum tb_run_state old);
    void (*run_progressed)(struct tb_job_run *run);

    /* For a run that begins. If so, its thread waits until it is allowed or stopped. */
    bool (*needs_commit)(struct tb_job_run *run);
    void (*await_commit)(struct tb_job_run *run); /* drops the lock */

    /* It ends in tb_record_publish(). */
    int (*save_record)(struct tb_job *job, struct tb_event *record);

    /* ---- Looking ---- */

    /*
     * Waits, for at most `patience` in real time and not while it is failing, until it has caught
     * up with this scheduler's definitions and with other nodes. Drops the lock.
     */
    void (*settle)(struct tb_jobs *jobs, tickbox_duration patience);

    /* Whether it is failing, and why. */
    bool (*problem)(const struct tb_jobs *jobs, tickbox_error *problem);

    /* Whether it is only looked at, and no scheduler is working on it. */
    bool (*is_down)(const struct tb_jobs *jobs);

    void (*summarize)(const struct tb_job *job, struct tb_summary *summary);

    /* For a trigger whose item is not in memory. */
    struct tb_trigger_progress (*trigger_progress)(const struct tb_trigger *trigger);

    /* The same: copies its cursor, which has no references. Returns false if there is none. */
    bool (*read_cursor)(const struct tb_trigger *trigger, struct tb_cursor *cursor,
                        tickbox_instant *due);

    /* Shows the runs that other nodes have in progress. The lock stays held. */
    int (*each_remote_run)(const struct tb_job *job, tickbox_record_visitor *visit, void *argument);

    /*
     * The rest are called without the lock, and with a `limit`. Records are shown oldest first.
     * Items are those of one job but for its triggers, and the result is how many were shown.
     */
    int (*read_records)(struct tb_jobs *jobs, const tickbox_selector *selector,
                        tickbox_record_visitor *visit, void *argument, tickbox_error *error);
    int64_t (*read_items)(struct tb_jobs *jobs, const tickbox_selector *selector,
                          tickbox_pending_visitor *visit, void *argument, tickbox_error *error);
    int (*read_nodes)(struct tb_jobs *jobs, tickbox_node_visitor *visit, void *argument);
};

/* For those functions: takes the lock, as a store may be opened at any time. */
static inline const struct tb_backend *tb_backend_to_read(const struct tb_jobs *jobs)
{
    tb_lock(jobs->scheduler);
    const struct tb_backend *const backend = jobs->backend;
    tb_unlock(jobs->scheduler);
    return backend;
}

#endif
