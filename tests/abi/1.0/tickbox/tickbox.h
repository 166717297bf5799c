/*
 * libtickbox: timers and named jobs for a program that embeds the scheduler.
 *
 * These rules hold wherever a declaration does not say otherwise.
 *
 * Threads.    Every function may be called from any thread, also from inside a run.
 * Errors.     A function that returns int gives 0 or more on success, and a negated errno value on
 *             failure, in which case it has changed nothing, unless that is -EIO from a store.
 *             Any of them may give -ENOMEM, and -EINVAL for an argument that breaks its contract.
 *             An `error` parameter may be NULL; otherwise a failure leaves a sentence in it.
 * Ownership.  The library copies what it keeps. What it hands to a callback lives until that
 *             callback returns.
 * Growth.     A struct that the library hands out may gain fields at its end, and an enum may gain
 *             values. A `reserved` field must be zero.
 * Pairs.      Settings and data are arrays of "key=value" strings that end with NULL. NULL alone
 *             is the empty array.
 */
#ifndef TICKBOX_TICKBOX_H
#define TICKBOX_TICKBOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TICKBOX_PRINTF(text, first) __attribute__((__format__(__printf__, text, first)))

/* The library's version, such as "1.0.0". The string is never freed. */
const char *tickbox_version(void);

/* ---- Time ---------------------------------------------------------------------------------- */

typedef int64_t tickbox_duration; /* nanoseconds */
typedef int64_t tickbox_instant;  /* nanoseconds since 1970-01-01T00:00:00Z */

#define TICKBOX_MICROSECOND INT64_C(1000)
#define TICKBOX_MILLISECOND (1000 * TICKBOX_MICROSECOND)
#define TICKBOX_SECOND      (1000 * TICKBOX_MILLISECOND)
#define TICKBOX_MINUTE      (60 * TICKBOX_SECOND)
#define TICKBOX_HOUR        (60 * TICKBOX_MINUTE)
#define TICKBOX_FOREVER     INT64_MAX /* the duration of a wait without a time-out */
#define TICKBOX_NEVER       INT64_MAX /* the instant of something that did not or will not happen */

/*
 * A virtual clock stands still until it is moved, so that a test can play a week in a moment. It
 * serves one scheduler at a time and must outlive it. Move it from one thread, outside any run.
 */
typedef struct tickbox_clock tickbox_clock;

int tickbox_clock_new(tickbox_instant start, tickbox_clock **clock);
void tickbox_clock_free(tickbox_clock *clock);

/*
 * Lets time pass. The clock stops at everything that comes due, and goes on once each run on the
 * scheduler's threads has ended or is in tickbox_run_sleep(), and the listeners have caught up. A
 * threadless scheduler is dispatched on the calling thread, where a run that sleeps moves the
 * clock itself, perhaps beyond `duration`. Fails with -EDEADLK inside a callback, or -EBUSY while
 * another thread dispatches.
 */
int tickbox_clock_advance(tickbox_clock *clock, tickbox_duration duration);

/* Lets time pass in one leap, as a suspended machine sees it. Waits for nothing. */
int tickbox_clock_jump(tickbox_clock *clock, tickbox_duration duration);

/* Sets the date and time, as an operator would. No time passes. Waits for nothing. */
int tickbox_clock_set(tickbox_clock *clock, tickbox_instant instant);

/* ---- The scheduler ------------------------------------------------------------------------- */

typedef struct tickbox_scheduler tickbox_scheduler;

/* One execution of a timer or of a named job. */
typedef struct tickbox_run tickbox_run;

typedef struct tickbox_error {
    char message[1024];
} tickbox_error;

/* The work of a timer or job. It returns 0 for success. A failure never stops later runs. */
typedef int tickbox_function(tickbox_run *run, void *argument);

/* Frees an argument. Called exactly once, after its last use, on any thread, with no lock held. */
typedef void tickbox_destructor(void *argument);

/*
 * Makes a scheduler that takes timers and jobs at once, and runs them once it is started. `clock`
 * is NULL for the system's. Fails with -EBUSY if the clock serves another scheduler.
 */
int tickbox_scheduler_new(tickbox_clock *clock, tickbox_scheduler **scheduler);

/*
 * Shuts down with TICKBOX_SHUTDOWN_NOW, waits for the runs in progress, and frees everything. It
 * must be the last call, and not from a callback. NULL is allowed. A process may also just exit.
 */
void tickbox_scheduler_free(tickbox_scheduler *scheduler);

typedef enum tickbox_log_level {
    TICKBOX_LOG_ERROR,
    TICKBOX_LOG_WARNING,
    TICKBOX_LOG_INFO,
} tickbox_log_level;

/* Called on any thread, perhaps with a lock held: it must not block or call this library. */
typedef void tickbox_log_function(tickbox_log_level level, const char *message, void *argument);

/* Asks for diagnostics; the library prints nothing itself. Call it before any other function. */
void tickbox_scheduler_set_log(tickbox_scheduler *scheduler, tickbox_log_function *log,
                               void *argument);

/*
 * The hook that every run passes through, unless it names an executor. It is called on the
 * scheduler's thread with no lock held, and owns the run until it gives it, exactly once and on any
 * thread, to tickbox_run_execute() or tickbox_run_decline(). The default executes it on the spot.
 * A shutdown waits for every run that the hook owns. In a cluster, its jobs count as exclusive.
 */
typedef void tickbox_hook(tickbox_run *run, void *argument);

/*
 * Overrides the hook; NULL restores the default. Call it before a file is loaded, whose jobs get an
 * executor otherwise. Fails with -EBUSY after the start.
 */
int tickbox_scheduler_set_hook(tickbox_scheduler *scheduler, tickbox_hook *execute_in_a_box,
                               void *argument);

/* Starts the scheduler on a thread of its own. Fails with -EALREADY, or -ESHUTDOWN. */
int tickbox_scheduler_start(tickbox_scheduler *scheduler);

/*
 * Starts the scheduler without a thread, and returns a descriptor that the scheduler owns. Call
 * tickbox_scheduler_dispatch() whenever it is readable. Fails like tickbox_scheduler_start().
 */
int tickbox_scheduler_start_threadless(tickbox_scheduler *scheduler);

/*
 * Does what is due, on the calling thread, which counts as the scheduler's; it never waits for a
 * timer. Fails with -EINVAL unless the scheduler is threadless, and -EBUSY inside another call.
 */
int tickbox_scheduler_dispatch(tickbox_scheduler *scheduler);

typedef enum tickbox_shutdown {
    TICKBOX_SHUTDOWN_AFTER_ONE_SHOTS, /* as graceful, but one-shot timers still run when due */
    TICKBOX_SHUTDOWN_GRACEFUL,        /* runs in progress finish; nothing else starts */
    TICKBOX_SHUTDOWN_NOW,             /* as graceful, and runs in progress are cancelled */
} tickbox_shutdown;

/*
 * Begins the shutdown and does not wait for it. From then on, new timers and jobs are refused with
 * -ESHUTDOWN. A later call may choose a harsher way.
 */
int tickbox_scheduler_shutdown(tickbox_scheduler *scheduler, tickbox_shutdown how);

/*
 * Waits until a shutdown has completed: every run has ended, and the store and the listeners have
 * its record. A threadless scheduler is dispatched meanwhile. Like all time-outs of waiting
 * functions, this one is in real time. Fails with -ETIMEDOUT, or -EDEADLK inside a callback. A
 * destructor must not call it.
 */
int tickbox_scheduler_await(tickbox_scheduler *scheduler, tickbox_duration timeout);

/* The time on the scheduler's clock. */
tickbox_instant tickbox_scheduler_now(const tickbox_scheduler *scheduler);

typedef enum tickbox_counter {
    TICKBOX_COUNTER_TIMERS,         /* timers that have not ended */
    TICKBOX_COUNTER_RUNNING,        /* runs in progress */
    TICKBOX_COUNTER_WAITING,        /* runs that are due and wait in an executor or the hook */
    TICKBOX_COUNTER_COMPLETED,      /* runs that have ended, in all */
    TICKBOX_COUNTER_DROPPED_EVENTS, /* events that a listener was too far behind for, in all */
} tickbox_counter;

/* Returns the counter's value, or -EINVAL. */
int64_t tickbox_scheduler_count(tickbox_scheduler *scheduler, tickbox_counter counter);

/* ---- Timers -------------------------------------------------------------------------------- */

/* A handle, never 0. Once its timer has ended, every function fails on it with -ENOENT. */
typedef uint64_t tickbox_timer;

typedef enum tickbox_mode {
    TICKBOX_FIXED_RATE,  /* first time + n periods, without drift */
    TICKBOX_FIXED_DELAY, /* a period after the last run ended */
    TICKBOX_FROM_START,  /* a period after the last run started */
} tickbox_mode;

enum {
    TICKBOX_TIMER_AT = 1 << 0,          /* start at `at` and not after `delay` */
    TICKBOX_TIMER_REPEAT = 1 << 1,      /* repeat every `period` */
    TICKBOX_TIMER_SKIP_MISSED = 1 << 2, /* at a fixed rate, run once for several past periods */
    TICKBOX_TIMER_KEEP_RESULT = 1 << 3, /* a one-shot lasts until it is waited for or cancelled */
};

/* All zero is a one-shot that is due at once. */
typedef struct tickbox_timer_options {
    unsigned flags;              /* TICKBOX_TIMER_* */
    tickbox_mode mode;           /* how a repeating timer counts its period */
    tickbox_duration delay;      /* not negative */
    tickbox_instant at;          /* follows the clock when that is set; a past one is due at once */
    tickbox_duration period;     /* above zero with TICKBOX_TIMER_REPEAT, otherwise zero */
    uint32_t count;              /* firings of a repeating timer in all; 0 for no limit */
    const char *executor;        /* an executor's name; NULL for the scheduler's */
    tickbox_destructor *destroy; /* for the argument; not called if scheduling fails */
    void *reserved[2];
} tickbox_timer_options;

/*
 * Schedules `function`. A timer never runs early and never overlaps itself. `timer` may be NULL,
 * and is set before the first run. Fails with -ESHUTDOWN, or -ENOENT for an unknown executor.
 */
int tickbox_timer_schedule(tickbox_scheduler *scheduler, const tickbox_timer_options *options,
                           tickbox_function *function, void *argument, tickbox_timer *timer);

/* Short for tickbox_timer_schedule(): once, after `delay`. */
int tickbox_timer_after(tickbox_scheduler *scheduler, tickbox_duration delay,
                        tickbox_function *function, void *argument, tickbox_timer *timer);

/* Short for tickbox_timer_schedule(): after `delay`, and from then on at a fixed rate. */
int tickbox_timer_every(tickbox_scheduler *scheduler, tickbox_duration delay,
                        tickbox_duration period, tickbox_function *function, void *argument,
                        tickbox_timer *timer);

#define TICKBOX_TOO_LATE 1

/*
 * Ends a timer. Returns 0 if that prevented its next run. Returns TICKBOX_TOO_LATE if a run is in
 * progress, which is cancelled and will be the last, or if only a kept result was left to discard.
 */
int tickbox_timer_cancel(tickbox_scheduler *scheduler, tickbox_timer timer);

/*
 * As tickbox_timer_cancel(), then waits until the run in progress and the destructor have
 * returned. Fails with -ETIMEDOUT, or -EDEADLK in the timer's own run; it is cancelled even then.
 */
int tickbox_timer_cancel_and_wait(tickbox_scheduler *scheduler, tickbox_timer timer,
                                  tickbox_duration timeout);

/*
 * Moves the next run; a repeating timer goes on from there. During a run it sets the following
 * one, also for a one-shot. Fails with -ESHUTDOWN.
 */
int tickbox_timer_reschedule(tickbox_scheduler *scheduler, tickbox_timer timer,
                             tickbox_duration delay);
int tickbox_timer_reschedule_at(tickbox_scheduler *scheduler, tickbox_timer timer,
                                tickbox_instant instant);

/* Changes a repeating timer's period. A run that is already planned keeps its time. */
int tickbox_timer_set_period(tickbox_scheduler *scheduler, tickbox_timer timer,
                             tickbox_duration period);

/* Gives the planned time of the run that is pending or in progress. */
int tickbox_timer_planned(tickbox_scheduler *scheduler, tickbox_timer timer,
                          tickbox_instant *planned);

/*
 * Waits for a one-shot with TICKBOX_TIMER_KEEP_RESULT, stores what its function returned in
 * `result` unless that is NULL, and ends the timer. Fails with -ETIMEDOUT, -ECANCELED if it is
 * cancelled or declined meanwhile, or -EDEADLK inside a run on the thread that would have to run
 * it. It starts and dispatches nothing.
 */
int tickbox_timer_wait(tickbox_scheduler *scheduler, tickbox_timer timer, tickbox_duration timeout,
                       int *result);

/* ---- Runs ---------------------------------------------------------------------------------- */

/* For the hook: runs the job on this thread. The run is gone when the call returns. */
void tickbox_run_execute(tickbox_run *run);

/* For the hook: drops the run, which is then gone. A named job's record says `skipped`. */
void tickbox_run_decline(tickbox_run *run);

/* For the hook and the run. The job's name is NULL for a timer. */
tickbox_scheduler *tickbox_run_scheduler(const tickbox_run *run);
tickbox_instant tickbox_run_planned(const tickbox_run *run);
const char *tickbox_run_job(const tickbox_run *run);

/* The remaining functions are for the run itself, while it is in progress. */

/* Whether the run should stop: it was cancelled or interrupted, or its time-out has passed. */
bool tickbox_run_cancelled(tickbox_run *run);

/*
 * Sleeps on the scheduler's clock. Fails with -ECANCELED as soon as the run should stop, or with
 * -EDEADLK if nothing could ever end the sleep.
 */
int tickbox_run_sleep(tickbox_run *run, tickbox_duration duration);

/* Returns a descriptor that becomes readable when the run should stop. Only poll it. */
int tickbox_run_cancel_fd(tickbox_run *run);

/*
 * What follows is for named jobs, from one thread at a time. In a timer's run, it gives NULL or 0,
 * or fails with -ENOTSUP. Strings live until the run ends.
 */

const char *tickbox_run_id(const tickbox_run *run);      /* the same for every attempt */
const char *tickbox_run_trigger(const tickbox_run *run); /* NULL unless a trigger fired it */
const char *tickbox_run_key(const tickbox_run *run);     /* NULL unless it is a keyed one-shot */
const char *tickbox_run_cause(const tickbox_run *run);   /* NULL unless it follows another job */
unsigned tickbox_run_attempt(const tickbox_run *run);    /* from 1 */

/* Sends text to the listeners, one event for each line. */
int tickbox_run_print(tickbox_run *run, const char *format, ...) TICKBOX_PRINTF(2, 3);

/* Says why the run fails, for its record, and returns a value other than 0 to fail it with. */
int tickbox_run_fail(tickbox_run *run, const char *format, ...) TICKBOX_PRINTF(2, 3);

/*
 * The run's data: the job's as it was when the run began, under that of its trigger or one-shot,
 * under its own changes. What these two return lives until the run next changes its data.
 */
const char *tickbox_run_data(tickbox_run *run, const char *name); /* NULL if there is none */
const char *const *tickbox_run_all_data(tickbox_run *run);        /* pairs, never NULL */

/*
 * Changes a value, or removes it with NULL. The job keeps the change if the run ends `ok`; a
 * removed value then has its configured one again. A name is not empty and has no '='. Fails with
 * -E2BIG past 1 MiB of data.
 */
int tickbox_run_set_data(tickbox_run *run, const char *name, const char *value);

/* ---- Configuration ------------------------------------------------------------------------- */

/*
 * Applies an INI file, all or nothing. A later call applies the difference from the file before,
 * and leaves alone what was added from code. Every error and warning goes to the log, and `error`
 * gets as many errors as fit. Fails with -EINVAL for a fault in the configuration.
 *
 * No function of this section may be called from a plugin's init, or from any destructor.
 */
int tickbox_config_load(tickbox_scheduler *scheduler, const char *path, tickbox_error *error);

/* Loads the last file again. Fails with -ENOENT if there was none. */
int tickbox_config_reload(tickbox_scheduler *scheduler, tickbox_error *error);

/*
 * Each of these does what a section of the file does; `settings` are its keys, see tickbox.ini(5).
 * They work before and after the start, except for the store, which must come before any job.
 * They fail with -EEXIST for a name that is taken.
 */
int tickbox_scheduler_configure(tickbox_scheduler *scheduler, const char *const *settings,
                                tickbox_error *error);
int tickbox_store_open(tickbox_scheduler *scheduler, const char *const *settings,
                       tickbox_error *error);
int tickbox_executor_add(tickbox_scheduler *scheduler, const char *name,
                         const char *const *settings, tickbox_error *error);
int tickbox_listener_add(tickbox_scheduler *scheduler, const char *name,
                         const char *const *settings, tickbox_error *error);
int tickbox_calendar_add(tickbox_scheduler *scheduler, const char *name,
                         const char *const *settings, tickbox_error *error);
int tickbox_job_add(tickbox_scheduler *scheduler, const char *name, const char *const *settings,
                    tickbox_error *error);
int tickbox_trigger_add(tickbox_scheduler *scheduler, const char *name, const char *const *settings,
                        tickbox_error *error);

/* Adds a job that is a function and not a plugin. `destroy` may be NULL; a failure skips it. */
int tickbox_job_add_function(tickbox_scheduler *scheduler, const char *name,
                             const char *const *settings, tickbox_function *function,
                             void *argument, tickbox_destructor *destroy, tickbox_error *error);

/*
 * Runs in progress finish. A job takes along the triggers that only it has. They fail with -ENOENT,
 * or -EBUSY for a job that another job, or a trigger with further jobs, names.
 */
int tickbox_job_remove(tickbox_scheduler *scheduler, const char *name, tickbox_error *error);
int tickbox_trigger_remove(tickbox_scheduler *scheduler, const char *name, tickbox_error *error);

/* Makes a plugin that is linked into the program known by its name. The descriptor is not copied.
 */
struct tickbox_plugin;
int tickbox_plugin_register(tickbox_scheduler *scheduler, const struct tickbox_plugin *plugin,
                            tickbox_error *error);

/* ---- Schedules, without a scheduler -------------------------------------------------------- */

typedef struct tickbox_schedule tickbox_schedule;

/*
 * Makes an immutable schedule from the keys that say when a trigger fires, such as `cron` and
 * `timezone`, as if the trigger had been added at `now`.
 */
int tickbox_schedule_new(const char *const *settings, tickbox_instant now,
                         tickbox_schedule **schedule, tickbox_error *error);
void tickbox_schedule_free(tickbox_schedule *schedule);

/* The first firing strictly after `after`, or TICKBOX_NEVER. */
tickbox_instant tickbox_schedule_next(const tickbox_schedule *schedule, tickbox_instant after);

/* The schedule in plain words. The text lives as long as the schedule. */
const char *tickbox_schedule_describe(const tickbox_schedule *schedule);

/* ---- Records and listeners ----------------------------------------------------------------- */

typedef enum tickbox_outcome {
    TICKBOX_OUTCOME_OK,
    TICKBOX_OUTCOME_FAILED,
    TICKBOX_OUTCOME_TIMED_OUT,
    TICKBOX_OUTCOME_CRASHED,
    TICKBOX_OUTCOME_CANCELLED,
    TICKBOX_OUTCOME_SKIPPED, /* declined by the executor or the hook */
    TICKBOX_OUTCOME_MISSED,  /* dropped by the misfire policy */
    TICKBOX_OUTCOME_LOST,    /* cut short when its scheduler went away */
} tickbox_outcome;

/* "ok", "timed-out" and so on. The string is never freed. */
const char *tickbox_outcome_name(tickbox_outcome outcome);

/* What became of a firing. A string that does not apply is NULL, an instant TICKBOX_NEVER. */
typedef struct tickbox_record {
    const char *id;
    const char *job;
    const char *key;
    const char *trigger;
    const char *executor;
    const char *thread;
    const char *node;
    const char *cause;       /* why the outcome is not `ok` */
    const char *output;      /* the last output of a command */
    tickbox_instant planned; /* of the first firing that the record stands for */
    tickbox_instant started;
    tickbox_instant ended; /* or, if it never started, when it was given up */
    uint64_t count;        /* the firings that it stands for */
    tickbox_outcome outcome;
    unsigned attempt;
    int exit_status; /* of a command; otherwise -1 */
} tickbox_record;

typedef enum tickbox_event {
    TICKBOX_EVENT_RECORD = 1 << 0, /* a record is final and, if there is a store, stored */
    TICKBOX_EVENT_OUTPUT = 1 << 1, /* a run printed the line in `output`, at `ended`; no outcome */
    TICKBOX_EVENT_START = 1 << 2,  /* a run started; it has no outcome yet */
} tickbox_event;

/*
 * Called in order, with no lock held, on a thread that each listener has to itself, or by
 * tickbox_scheduler_dispatch(). A run that floods it with output waits up to 0.1 s for it, once;
 * after that a listener delays nobody, and loses events when it is 16 MiB behind.
 */
typedef void tickbox_listener(tickbox_event event, const tickbox_record *record, void *argument);

/*
 * `events` is a sum of tickbox_event. `destroy` may be NULL; a failure skips it. Fails with
 * -EEXIST or -ESHUTDOWN.
 */
int tickbox_listener_add_function(tickbox_scheduler *scheduler, const char *name, unsigned events,
                                  tickbox_listener *listener, void *argument,
                                  tickbox_destructor *destroy);

/* The listener still gets the events from before this call. Fails with -ENOENT. */
int tickbox_listener_remove(tickbox_scheduler *scheduler, const char *name);

/* ---- Acting on named jobs ------------------------------------------------------------------ */

/*
 * These fail with -ENOENT for an unknown job. With a store, they return once the change is
 * durable, and fail with -EIO while the store is failing, and -ESHUTDOWN once the last run of a
 * shutdown has ended. Those that add work fail with -EPERM for a disabled job, and with -ESHUTDOWN
 * during a shutdown, unless a store keeps a one-shot for the next start.
 */

/* Called on the thread that asked, with no lock held. */
typedef void tickbox_record_visitor(const tickbox_record *record, void *argument);

/*
 * Runs a job once, even if it is paused. Unless `visit` is NULL, waits for the last attempt and
 * shows its record; that fails with -EDEADLK inside a run, and -ECANCELED if it is left unrun. It
 * starts and dispatches nothing, so some other thread must.
 */
int tickbox_job_run_now(tickbox_scheduler *scheduler, const char *job,
                        tickbox_record_visitor *visit, void *argument, tickbox_error *error);

/* Cancels the job's runs in progress on this node, and returns how many there were. */
int tickbox_job_interrupt(tickbox_scheduler *scheduler, const char *job, tickbox_error *error);

typedef enum tickbox_selection {
    TICKBOX_SELECT_JOB,
    TICKBOX_SELECT_GROUP, /* it must have a job; also those that join it later */
    TICKBOX_SELECT_ALL,   /* also the jobs that are added later; `name` is ignored */
} tickbox_selection;

/* Hold and release all work but run-now. They return the number of jobs selected. */
int tickbox_job_pause(tickbox_scheduler *scheduler, tickbox_selection selection, const char *name,
                      tickbox_error *error);
int tickbox_job_resume(tickbox_scheduler *scheduler, tickbox_selection selection, const char *name,
                       tickbox_error *error);

typedef struct tickbox_one_shot {
    const char *key;         /* 1 to 1,024 bytes */
    tickbox_duration delay;  /* from now; not negative */
    tickbox_instant at;      /* in place of `delay`, unless it is 0; from 1970, and may be past */
    const char *const *data; /* pairs, laid over the job's data */
    void *reserved[2];
} tickbox_one_shot;

/*
 * Plans one run for each of `count` one-shots. A key that is pending, or waits for a retry, is
 * moved and gets the new data; one that is running gets one successor. After a failure, some may
 * have been planned.
 */
int tickbox_job_submit(tickbox_scheduler *scheduler, const char *job,
                       const tickbox_one_shot *one_shots, size_t count, tickbox_error *error);

/*
 * Removes a key's pending run or retry, also one that a store keeps for a job that has gone.
 * Returns 1 if there was one, and otherwise 0.
 */
int tickbox_job_cancel(tickbox_scheduler *scheduler, const char *job, const char *key,
                       tickbox_error *error);

/* ---- Looking at named jobs ----------------------------------------------------------------- */

/*
 * Visitors are called on the thread that asked, with no lock held. These functions fail with
 * -ENOENT for an unknown job, and -EIO if they need the store and it is failing.
 */

typedef enum tickbox_state {
    TICKBOX_STATE_SCHEDULED, /* its next run is planned */
    TICKBOX_STATE_IDLE,      /* nothing is planned; it runs on demand */
    TICKBOX_STATE_WAITING,   /* a run is due and waits for its turn */
    TICKBOX_STATE_RUNNING,
    TICKBOX_STATE_STUCK, /* a run was cancelled and has not ended within `kill_after` */
    TICKBOX_STATE_RETRYING,
    TICKBOX_STATE_PAUSED,
    TICKBOX_STATE_DISABLED,
    TICKBOX_STATE_ORPHANED, /* the store has work for it, but this scheduler lacks the job */
} tickbox_state;

/* "scheduled", "stuck" and so on. The string is never freed. */
const char *tickbox_state_name(tickbox_state state);

/* A string that does not apply is NULL, an instant TICKBOX_NEVER. */
typedef struct tickbox_job_status {
    const char *job;
    const char *group;
    const char *executor;
    const char *schedule;       /* its triggers, in words */
    const char *node;           /* where it is running */
    const char *const *data;    /* pairs, as this node last saw them */
    const tickbox_record *last; /* the newest record, or NULL */
    tickbox_instant last_success;
    tickbox_instant running_since; /* of the oldest run in progress on this node */
    tickbox_instant next;          /* in the past while a run waits or the job is paused */
    uint64_t running;
    uint64_t waiting;   /* due, and not started */
    uint64_t one_shots; /* keyed ones that are pending */
    tickbox_state state;
    bool paused;
    bool overdue; /* it has not succeeded within `expect_success_every` */
} tickbox_job_status;

typedef void tickbox_status_visitor(const tickbox_job_status *status, void *argument);

/* Shows one job or, for NULL, every job. */
int tickbox_job_get_status(tickbox_scheduler *scheduler, const char *job,
                           tickbox_status_visitor *visit, void *argument, tickbox_error *error);

/* Shows the newest `limit` records, oldest first, of one job or, for NULL, of every job. */
int tickbox_job_get_history(tickbox_scheduler *scheduler, const char *job, size_t limit,
                            tickbox_record_visitor *visit, void *argument, tickbox_error *error);

typedef void tickbox_sentence_visitor(const char *sentence, void *argument);

/* Tells what the job is doing, why its last firings did or did not run, and what happens next. */
int tickbox_job_explain(tickbox_scheduler *scheduler, const char *job,
                        tickbox_sentence_visitor *visit, void *argument, tickbox_error *error);

/*
 * Returns the number of problems: overdue jobs, stuck runs and a failing store. Each is described
 * to `visit`, unless that is NULL.
 */
int tickbox_scheduler_get_health(tickbox_scheduler *scheduler, tickbox_sentence_visitor *visit,
                                 void *argument);

typedef struct tickbox_node_status {
    const char *node;
    tickbox_instant started;
    tickbox_instant seen; /* when it last renewed its lease */
    uint64_t claimed;     /* the triggers and one-shots that it is working on */
    bool self;
} tickbox_node_status;

typedef void tickbox_node_visitor(const tickbox_node_status *status, void *argument);

/* Shows the nodes that share the store. There are none unless it is a store for clusters. */
int tickbox_scheduler_get_nodes(tickbox_scheduler *scheduler, tickbox_node_visitor *visit,
                                void *argument, tickbox_error *error);

#ifdef __cplusplus
}
#endif

#endif
