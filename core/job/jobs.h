/* Named jobs, as the layers above see them. No lock may be held. */
#ifndef TB_JOB_JOBS_H
#define TB_JOB_JOBS_H

#include "job/spec.h"

/* Sets and clears `jobs` in the scheduler's layers. Free them after tb_engine_stop(). */
int tb_jobs_new(tickbox_scheduler *scheduler);
void tb_jobs_free(tickbox_scheduler *scheduler);

/*
 * Adds or replaces the jobs in `specs`, taking references, and takes out those named in `gone`,
 * which a file no longer has: all or nothing. A replaced job keeps its data, its one-shots, and the
 * place of each trigger with the same name. If its task or executor is another one, its new runs
 * wait for the old ones to end. Fails with -ENOMEM or -ESHUTDOWN.
 */
int tb_jobs_apply(tickbox_scheduler *scheduler, struct tb_job_spec *const *specs, size_t spec_count,
                  const char *const *gone, size_t gone_count, tickbox_error *error);

/*
 * Adds the triggers of each spec to the job of its name, or replaces those of the same name, in
 * time that does not depend on the job's other triggers. Nothing else of the specs is read. All or
 * nothing; fails as above, or with -ENOENT.
 */
int tb_jobs_add_triggers(tickbox_scheduler *scheduler, struct tb_job_spec *const *specs,
                         size_t spec_count, tickbox_error *error);

/*
 * Remove a job with all its work, or a trigger from each of some jobs. Unlike a job that leaves a
 * file, nothing of them stays in a store. Unknown names are ignored. Fail with -ESHUTDOWN.
 */
int tb_jobs_remove(tickbox_scheduler *scheduler, const char *job, tickbox_error *error);
int tb_jobs_remove_trigger(tickbox_scheduler *scheduler, const char *const *jobs, size_t job_count,
                           const char *trigger, tickbox_error *error);

/* A [lock] section. */
struct tb_lock_spec {
    const char *name;
    uint64_t holders;
    uint64_t rate; /* starts in any `rate_period`; 0 for no limit */
    tickbox_duration rate_period;
};

enum { TB_MOST_LOCK_RATE = 100000 };

/* Replaces the settings of all locks. Any other has one holder and no rate. All or nothing. */
int tb_jobs_set_locks(tickbox_scheduler *scheduler, const struct tb_lock_spec *locks, size_t count);

/* What the settings of stored schedules are read with. */
struct tb_schedule_reader {
    /* Called under the scheduler's lock. Makes a spec that has only one trigger. */
    int (*read)(void *context, const char *const *settings, struct tb_job_spec **spec,
                tickbox_error *error);
    tickbox_destructor *destroy;
    void *context;
    uint64_t fingerprint; /* of the calendars and the zone that it knows */
};

/*
 * Takes the context. The stored schedules that are in memory are read again; those in a store are
 * planned again if the fingerprint is another one.
 */
void tb_jobs_set_schedule_reader(tickbox_scheduler *scheduler,
                                 const struct tb_schedule_reader *reader);

/* The node's name in records and stores; the host's name until it is set. Set it before a store. */
int tb_jobs_set_node(tickbox_scheduler *scheduler, const char *node);

/* The zone of times in sentences. Takes a reference. */
void tb_jobs_set_zone(tickbox_scheduler *scheduler, struct tb_zone *zone);

/* Keeps @reboot triggers from firing at the start, as they have fired since the machine's. */
void tb_jobs_skip_reboot(tickbox_scheduler *scheduler);

/* Makes jitter the same on every node, as a shared store does. For a scheduler that opens none. */
void tb_jobs_share_jitter(tickbox_scheduler *scheduler);

/* tb_jitter_seed() as this scheduler would call it. */
uint64_t tb_jobs_jitter_seed(tickbox_scheduler *scheduler, const char *job, const char *trigger);

/* Whether the store is failing, and why. */
bool tb_jobs_store_problem(tickbox_scheduler *scheduler, tickbox_error *problem);

/* Who has a problem. Each has one at a time. */
enum tb_problem_source { TB_PROBLEM_RELOAD, TB_PROBLEM_LOGS, TB_PROBLEM_SOURCES };

/* Sets a problem of another layer, which fails `health`, or clears it with NULL. Copies it. */
void tb_jobs_set_problem(tickbox_scheduler *scheduler, enum tb_problem_source source,
                         const char *sentence);

/* Whether there is such a problem, and which. */
bool tb_jobs_get_problem(tickbox_scheduler *scheduler, enum tb_problem_source source,
                         tickbox_error *problem);

/*
 * For an executor on lent threads, so with the lock held: a value of the data that a run, which may
 * still wait, would see now. It changes nothing in the run. NULL for a withdrawn run or a timer's.
 */
const char *tb_run_peek_data(const tickbox_run *run, const char *name);

/* For simulation: runs in progress are lost, and nothing happens while the clock leaps ahead. */
int tb_jobs_simulate_outage(tickbox_scheduler *scheduler, tickbox_duration duration);

/*
 * For the host table and the isolation proxy, during a named job's run; see plugin.h. The first
 * counts from the request to stop, and can shrink at any time, when a lease is about to end.
 */
tickbox_duration tb_run_kill_after(const tickbox_run *run);
int tb_run_report_exit(tickbox_run *run, int exit_status, const char *last_output);

/* What a run means by a result other than 0. */
enum tb_verdict {
    TB_VERDICT_FAILED,
    TB_VERDICT_FAILED_FOR_GOOD,
    TB_VERDICT_SKIPPED,
    TB_VERDICT_POSTPONED,
};

/* How the cause in the record of a postponed run begins. */
#define TB_CAUSE_POSTPONED "it was postponed"

/* tickbox_run_fail(), tickbox_run_fail_for_good() or tickbox_run_skip(). */
int tb_run_give_verdict(tickbox_run *run, enum tb_verdict verdict, const char *format, ...)
    TICKBOX_PRINTF(3, 4);

/* Announces the line in `record->output`, which a process printed after its run had ended. */
int tb_jobs_announce_output(tickbox_scheduler *scheduler, const tickbox_record *record);

/* Makes the outcome of a run that fails `crashed`; tickbox_run_fail() gives the cause. */
void tb_run_mark_crashed(tickbox_run *run);

#endif
