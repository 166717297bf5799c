/* A run of a named job: one attempt at a firing, from its executor's queue to its end. */
#ifndef TB_JOB_RUN_H
#define TB_JOB_RUN_H

#include "job/item.h"
#include "job/jobs.h"
#include "job/record.h"
#include "time/instant.h"

/*
 *     new -> queued -+-> awaiting commit -> running -+-------------+-> ended
 *                    |          |                    |             |
 *                    |          `--------------------+-> stopping -'
 *                    +-> running
 *                    `-> withdrawn
 */
enum tb_run_state {
    TB_RUN_NEW,
    TB_RUN_QUEUED,          /* in its executor, or on its way to the hook */
    TB_RUN_AWAITING_COMMIT, /* it has a thread, and its backend has yet to allow the start */
    TB_RUN_RUNNING,
    TB_RUN_STOPPING, /* it has been asked to */
    TB_RUN_ENDED,
    TB_RUN_WITHDRAWN, /* it never began; its firing stays with its item */
};

struct tb_job_run {
    struct tb_named_run base;
    enum tb_run_state state;
    struct tb_job_spec *spec; /* a reference, as is the version */
    struct tb_version *version;
    struct tb_item *item;          /* NULL once it is withdrawn */
    struct tb_open_firing *firing; /* once it has begun */
    struct tb_open_firing *spare;  /* for its firing, so that beginning needs no memory; or NULL */
    tb_elapsed noticed;            /* when the scheduler saw its item come due */
    uint64_t commit;               /* the backend's: the one that it awaits */
    bool is_published;             /* the same: other nodes know of it */

    struct tb_link link; /* in `queued_runs`, and then in its job's `runs` */

    /* From its beginning on. */
    struct tb_alarm watchdog;
    tb_elapsed started; /* TICKBOX_NEVER until it is running */
    tb_elapsed asked_to_stop;
    _Atomic tickbox_duration kill_after;
    const char *stop_cause; /* a constant, for a run that was cancelled or lost */
    bool is_suspect;
    bool is_repeat;             /* its firing has had an attempt before */
    struct tb_lock_wait *locks; /* that it holds; or NULL */
    char *progress;
    tb_elapsed progress_told; /* the backend's */
    bool needs_commit;
    bool is_taken_back; /* see held_start.h */
    tickbox_id id;

    /* These belong to the thread that executes it. */
    struct tb_pairs *snapshot; /* of the job's data */
    struct tb_pairs *view;     /* all layers of its data, made on demand */
    bool has_view;
    int data_error; /* if it could not be shown its data */
    char **changes; /* to its data, then NULL */
    size_t change_count;
    char *cause;
    char *output;
    uint64_t output_size;
    struct tb_run_output *printed; /* NULL until it prints; see run_output.c */
    int exit_status;
    bool crashed;
    enum tb_verdict verdict;
    tickbox_duration retry_after;        /* the least delay before its next attempt */
    struct tb_instant_text planned_text; /* made on demand */
};

static inline struct tb_job_run *tb_job_run_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_job_run, link);
}

/* Both give NULL for a timer's run, and need no lock. */
static inline struct tb_job_run *tb_job_run_of(tickbox_run *run)
{
    return tb_named_run_of(run) ? TB_CONTAINER(run, struct tb_job_run, base.run) : NULL;
}

static inline const struct tb_job_run *tb_const_job_run_of(const tickbox_run *run)
{
    return tb_named_run_of(run) ? TB_CONST_CONTAINER(run, struct tb_job_run, base.run) : NULL;
}

/* Submits a run of an item that is at rest. Fails only with -ENOMEM; else the item may be gone. */
int tb_job_run_submit(struct tb_item *item, tb_elapsed now);

/* Whether its next firing is to be skipped, as its job is busy and has `overlap = skip`. */
bool tb_item_would_be_skipped(const struct tb_item *item);

/* Takes back the item's queued run, if it has one. It does not plan the item. */
void tb_job_run_withdraw(struct tb_item *item);

/* For held_start.c: lets a run that awaits its commit start. */
void tb_job_run_allow(struct tb_job_run *run);

/* Asks a run that has begun to stop. `cause` is a constant for its record, or NULL. */
void tb_job_run_stop(struct tb_job_run *run, enum tb_stop reason, const char *cause);

/* The same at somebody's request, which holds even if the scheduler dies before the run ends. */
void tb_job_run_interrupt(struct tb_job_run *run);

/* Stops every run as lost, and has those that can be killed dead by `kill_by`. */
void tb_jobs_lose_runs(const struct tb_jobs *jobs, const char *cause, tb_elapsed kill_by);

bool tb_job_run_is_stuck(const struct tb_job_run *run, tb_elapsed now);

/* A record of the run as far as it has got, with no outcome. */
void tb_job_run_record(const struct tb_job_run *run, tickbox_record *record);

#endif
