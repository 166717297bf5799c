/* Named jobs, as the layers above see them. No lock may be held. */
#ifndef TB_JOB_JOBS_H
#define TB_JOB_JOBS_H

#include "job/spec.h"

/* Sets and clears `jobs` in the scheduler's layers. Free them after tb_engine_stop(). */
int tb_jobs_new(tickbox_scheduler *scheduler);
void tb_jobs_free(tickbox_scheduler *scheduler);

/*
 * Adds or replaces the jobs in `specs`, taking references, and removes those named in `removed`:
 * all or nothing. A replaced job keeps its data, its one-shots, and the place of each trigger with
 * the same name and schedule. If its task or executor is another one, its new runs wait for the old
 * ones to end. Fails with -ENOMEM or -ESHUTDOWN.
 */
int tb_jobs_apply(tickbox_scheduler *scheduler, struct tb_job_spec *const *specs, size_t spec_count,
                  const char *const *removed, size_t removed_count, tickbox_error *error);

/* The node's name in records and stores; the host's name until it is set. Set it before a store. */
int tb_jobs_set_node(tickbox_scheduler *scheduler, const char *node);

/* The zone of times in sentences. Takes a reference. */
void tb_jobs_set_zone(tickbox_scheduler *scheduler, struct tb_zone *zone);

/*
 * Opens a store and keeps all work in it from now on; on success it owns the instance. Fails with
 * -EBUSY if there is a job or a store already. With `read_only` the scheduler is only to look at:
 * it is never started, and explains its jobs as those of a scheduler that is down.
 */
int tb_jobs_open_store(tickbox_scheduler *scheduler, const struct tb_instance *store,
                       bool read_only, tickbox_error *error);

/* What a job's status does not tell. */
struct tb_job_facts {
    struct tb_job_spec *spec; /* a reference; NULL for a job that this scheduler lacks */
    struct tb_zone *zone;     /* a reference */
    bool down;                /* the store is only looked at: no scheduler is running here */
};

/* `job` may be NULL. Never fails. */
int tb_jobs_get_facts(tickbox_scheduler *scheduler, const char *job, struct tb_job_facts *facts);
void tb_job_facts_release(struct tb_job_facts *facts);

/* Whether the store is failing, and why. */
bool tb_jobs_store_problem(tickbox_scheduler *scheduler, tickbox_error *problem);

/* Sets a problem of a higher layer, which fails `health`, or clears it with NULL. Copies it. */
void tb_jobs_set_problem(tickbox_scheduler *scheduler, const char *sentence);

/* Whether there is such a problem, and which. */
bool tb_jobs_get_problem(tickbox_scheduler *scheduler, tickbox_error *problem);

/*
 * For an executor on lent threads, so with the lock held: a value of the data that a run, which may
 * still wait, would see now. It changes nothing in the run. NULL for a withdrawn run or a timer's.
 */
const char *tb_run_peek_data(const tickbox_run *run, const char *name);

/* For simulation: runs in progress are lost, and nothing happens while the clock leaps ahead. */
int tb_jobs_simulate_outage(tickbox_scheduler *scheduler, tickbox_duration duration);

/* For the host table and the isolation proxy, during a named job's run; see plugin.h. */
tickbox_duration tb_run_kill_after(const tickbox_run *run);
int tb_run_report_exit(tickbox_run *run, int exit_status, const char *last_output);

/* What a run means by a result other than 0. */
enum tb_verdict { TB_VERDICT_FAILED, TB_VERDICT_FAILED_FOR_GOOD, TB_VERDICT_SKIPPED };

/* tickbox_run_fail(), tickbox_run_fail_for_good() or tickbox_run_skip(). */
int tb_run_give_verdict(tickbox_run *run, enum tb_verdict verdict, const char *format, ...)
    TICKBOX_PRINTF(3, 4);

/* Announces the line in `record->output`, which a process printed after its run had ended. */
int tb_jobs_announce_output(tickbox_scheduler *scheduler, const tickbox_record *record);

/* Makes the outcome of a run that fails `crashed`; tickbox_run_fail() gives the cause. */
void tb_run_mark_crashed(tickbox_run *run);

#endif
