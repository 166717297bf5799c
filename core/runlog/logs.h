/*
 * The run logs of a scheduler: their settings, those that are open, and the work that no run does
 * for itself. No function here wants the scheduler's lock held.
 *
 * Locks are taken in this order: a writer's, the folder's, the scheduler's.
 */
#ifndef TB_RUNLOG_LOGS_H
#define TB_RUNLOG_LOGS_H

#include "engine/engine.h"
#include "runlog/log_folder.h"
#include "util/table.h"

/* Gets a sentence when logs begin to fail, and NULL when they work again. */
typedef void tb_log_problem_function(tickbox_scheduler *scheduler, const char *sentence);

struct tb_logs {
    tickbox_scheduler *scheduler;
    tb_log_problem_function *set_problem;
    struct tb_log_folder folder;
    bool is_failing; /* guarded by the folder's lock */

    /* The scheduler's lock guards the rest. */
    struct tb_log_settings settings;
    struct tb_table writers; /* by the name of their log */
    struct tb_link unsaved;  /* writers with output in memory, in the order that it is due in */
    struct tb_alarm alarm;   /* for the first of those, or for a sweep */
    struct tb_deferred_call call;
    bool wants_sweep;
    bool is_working;
};

static inline struct tb_logs *tb_logs_of(const tickbox_scheduler *scheduler)
{
    return scheduler->layers.logs;
}

/* Sets and clears `logs` in the scheduler's layers. Free them after tb_engine_stop(). */
int tb_logs_new(tickbox_scheduler *scheduler, tb_log_problem_function *set_problem);
void tb_logs_free(tickbox_scheduler *scheduler);

/* A scheduler that runs jobs also gets rid of what the new settings no longer allow. */
void tb_logs_configure(struct tb_logs *logs, const struct tb_log_settings *settings,
                       bool runs_jobs);

/* Copies the settings, and returns whether they name a folder. */
bool tb_logs_get_settings(struct tb_logs *logs, struct tb_log_settings *settings);

/* Has the work done at `due` at the latest. This one wants the scheduler's lock held. */
void tb_logs_plan_work(struct tb_logs *logs, tb_elapsed due);

void tb_logs_request_sweep(struct tb_logs *logs);

/* Old logs are deleted when some job runs, so that an idle scheduler never wakes for them. */
static inline void tb_logs_note_run(struct tb_logs *logs, tickbox_instant now)
{
    if (now >= atomic_load_explicit(&logs->folder.expiry, memory_order_relaxed))
        tb_logs_request_sweep(logs);
}

/* Says how a write went: `failure` is a clause, or NULL if it worked. */
void tb_logs_note_write(struct tb_logs *logs, const char *folder, const char *failure);

/* If the last write failed, finds out whether one would work now. */
void tb_logs_check_again(struct tb_logs *logs);

#endif
