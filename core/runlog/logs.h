/*
 * The run logs of a scheduler: their settings, those that are open, and their health. No function
 * here wants the scheduler's lock held.
 *
 * Locks are taken in this order: a writer's disk lock; the folder's, the health's or the writer's
 * other one; the scheduler's. Only the first two are held while the disk is used.
 */
#ifndef TB_RUNLOG_LOGS_H
#define TB_RUNLOG_LOGS_H

#include "engine/engine.h"
#include "runlog/log_folder.h"
#include "util/table.h"

/* Gets a sentence when logs begin to fail, and NULL when they work again. */
typedef void tb_log_problem_function(tickbox_scheduler *scheduler, const char *sentence);

/* For all output that no disk takes. */
enum { TB_LOGS_MOST_MEMORY = 32 << 20 };

struct tb_logs {
    tickbox_scheduler *scheduler;
    tb_log_problem_function *set_problem;
    struct tb_log_folder folder;
    atomic_size_t memory; /* that the finished buffers of all writers take */

    pthread_mutex_t health_lock;
    bool is_failing;

    /* The scheduler's lock guards the rest. */
    struct tb_log_settings settings;
    struct tb_table writers; /* by the name of their log */

    /* For log_queue.c. Each list is in the order that its writers are due in. */
    struct tb_link unsaved;  /* with output in memory */
    struct tb_link awaited;  /* references, to be saved at once */
    struct tb_link retained; /* references, closed and without a folder */
    pthread_cond_t saved;
    struct tb_alarm alarm;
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

/* Says how a write went: `failure` is a clause, or NULL if it worked. */
void tb_logs_note_write(struct tb_logs *logs, const char *folder, const char *failure);

/* Says that the disk has stopped answering. */
void tb_logs_note_hang(struct tb_logs *logs);

/* If the last write failed, finds out whether one would work now. */
void tb_logs_check_again(struct tb_logs *logs);

#endif
