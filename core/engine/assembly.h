/* The base scheduler, as the layers that assemble a whole one see it. No lock may be held. */
#ifndef TB_ENGINE_ASSEMBLY_H
#define TB_ENGINE_ASSEMBLY_H

#include <stdarg.h>
#include <tickbox/plugin.h>

/* What the higher layers hang on a scheduler. The engine never looks inside. */
struct tb_layers {
    struct tb_listeners *listeners;
    struct tb_logs *logs;
    struct tb_jobs *jobs;
    struct tb_plugins *plugins;
    struct tb_config *config;
};

int tb_engine_new(tickbox_clock *clock, tickbox_scheduler **result);
struct tb_layers *tb_engine_layers(tickbox_scheduler *scheduler);

/* Shuts down at once and waits. After it, what is released is destroyed by tb_engine_free(). */
void tb_engine_stop(tickbox_scheduler *scheduler);
void tb_engine_free(tickbox_scheduler *scheduler);

/* Whether tickbox_scheduler_set_hook() has overridden the hook. */
bool tb_engine_has_hook(tickbox_scheduler *scheduler);

/*
 * For a program with a handler for each signal that it expects: its threads block none, so neither
 * does a process that a job starts with system() or posix_spawn(). Call it before any thread
 * starts.
 */
void tb_engine_let_threads_take_signals(tickbox_scheduler *scheduler);

bool tb_engine_has_virtual_clock(const tickbox_scheduler *scheduler);

/* These two may be called with or without the lock. */
void tb_log(const tickbox_scheduler *scheduler, tickbox_log_level level, const char *format, ...)
    TICKBOX_PRINTF(3, 4);
void tb_vlog(const tickbox_scheduler *scheduler, tickbox_log_level level, const char *format,
             va_list arguments) TICKBOX_PRINTF(3, 0);

/* An initialised instance of a plugin, for a layer that cannot know how it was made. */
struct tb_instance {
    const tickbox_host *host;
    const void *functions; /* the table of its kind */
    void *state;           /* what the functions get as `instance` */
    tickbox_destructor *release;
    void *owner;          /* what `release` gets, to destroy the instance; no lock is held */
    uint32_t abi_version; /* of the plugin, which tells where `functions` ends */
};

enum { TB_MAX_EXECUTOR_NAMES = 255 };

struct tb_executor;

/* A copy of an executor plugin's table, with zeros for what its ABI version did not have. */
tickbox_executor_functions tb_executor_functions(const void *table, uint32_t abi_version);

/*
 * Makes an executor that nothing uses yet; on success it owns the instance. Fails if the scheduler
 * has seen TB_MAX_EXECUTOR_NAMES other names, or has simulated workers and the executor its own
 * threads.
 */
int tb_executor_new(tickbox_scheduler *scheduler, const char *name,
                    const struct tb_instance *instance, struct tb_executor **result,
                    tickbox_error *error);

/* An executor ends once it has neither references nor runs. Both allow NULL. */
struct tb_executor *tb_executor_ref(struct tb_executor *executor);
void tb_executor_unref(struct tb_executor *executor);

/* Lets timers find the executor by its name, in place of any other, for as long as it lasts. */
void tb_executor_publish(struct tb_executor *executor);

/* Sends timers that name no executor to this one, for as long as it lasts; NULL for the hook. */
void tb_engine_set_default_executor(tickbox_scheduler *scheduler, struct tb_executor *executor);

/* The name of an executor on lent threads that has yet to give out a run, or NULL. */
const char *tb_engine_executor_with_runs(tickbox_scheduler *scheduler);

/* Whether a named run's executor is on lent threads, and so is called with the lock held. */
bool tb_run_is_on_lent_threads(const tickbox_run *run);

/* The host's functions for executors; see plugin.h. */
tickbox_run **tb_run_link(tickbox_run *run);
tickbox_run **tb_run_scope(tickbox_run *run);
void *tb_run_memory(tickbox_run *run);
void *tb_run_job_memory(tickbox_run *run);
bool tb_run_skippable(const tickbox_run *run);
int tb_run_priority(const tickbox_run *run);

/* How long a run is taken to last. Called under the lock: it may only ask tickbox_run_job(). */
typedef tickbox_duration tb_run_time_model(const tickbox_run *run, void *argument);

/*
 * For simulation, on a virtual clock, threadless, before there is an executor: the executors get
 * no threads, and their runs do nothing for as long as `takes` says.
 */
void tb_engine_simulate_workers(tickbox_scheduler *scheduler, tb_run_time_model *takes,
                                void *argument);

/* For code that may call in from threads of its own: a single-threaded scheduler takes its lock. */
void tb_engine_expect_threads(tickbox_scheduler *scheduler);

#endif
