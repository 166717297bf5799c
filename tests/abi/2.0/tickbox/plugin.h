/*
 * The plugin ABI: what a job, executor or listener gives to tickbox, and what it may ask. A store
 * also needs store.h.
 *
 * A plugin is a shared object NAME.so that exports one function, tickbox_plugin_describe(), which
 * one of the TICKBOX_*_PLUGIN macros defines. It links nothing of tickbox: it takes types from
 * tickbox.h, whose rules hold here too, and calls the host through a table. Tables and structs
 * only grow at their end, so a plugin keeps working with every later host. No function of a plugin
 * may let a C++ exception escape.
 */
#ifndef TICKBOX_PLUGIN_H
#define TICKBOX_PLUGIN_H

#include "tickbox.h"

#ifdef __cplusplus
#define TICKBOX_EXPORT extern "C" __attribute__((visibility("default")))
extern "C" {
#else
#define TICKBOX_EXPORT __attribute__((visibility("default")))
#endif

/* Rises when this header gains something. A host refuses a plugin that is newer than itself. */
#define TICKBOX_ABI_VERSION 2

/* ---- The host ------------------------------------------------------------------------------ */

/* The table outlives every instance that it is given to. */
typedef struct tickbox_host tickbox_host;

struct tickbox_host {
    uint32_t abi_version;
    uint32_t size;

    /* Writes a diagnostic. For every kind of plugin, at any time. */
    void (*log)(const tickbox_host *host, tickbox_log_level level, const char *format, ...)
        TICKBOX_PRINTF(3, 4);

    /* The time on the scheduler's clock. For every kind of plugin, at any time. */
    tickbox_instant (*now)(const tickbox_host *host);

    /*
     * For jobs and executors; each is the tickbox_run_* function of its name. An executor also
     * gets timers, whose job is NULL, and must not keep a job's name once it has given the run out.
     */
    const char *(*job)(const tickbox_run *run);
    tickbox_instant (*planned)(const tickbox_run *run);

    /* For jobs; each is the tickbox_run_* function of its name. */
    const char *(*id)(const tickbox_run *run);
    const char *(*trigger)(const tickbox_run *run);
    const char *(*key)(const tickbox_run *run);
    const char *(*cause)(const tickbox_run *run);
    unsigned (*attempt)(const tickbox_run *run);
    bool (*cancelled)(tickbox_run *run);
    int (*sleep)(tickbox_run *run, tickbox_duration duration);
    int (*cancel_fd)(tickbox_run *run);
    int (*print)(tickbox_run *run, const char *format, ...) TICKBOX_PRINTF(2, 3);
    int (*fail)(tickbox_run *run, const char *format, ...) TICKBOX_PRINTF(2, 3);
    const char *(*data)(tickbox_run *run, const char *name);
    const char *const *(*all_data)(tickbox_run *run);
    int (*set_data)(tickbox_run *run, const char *name, const char *value);

    /*
     * For jobs that start a process: how long a cancelled run has before it must use force. Ask
     * once the run is cancelled, because the reason for that can shorten it.
     */
    tickbox_duration (*kill_after)(const tickbox_run *run);

    /* For the same: puts an exit status (or -1) and the last output (or NULL) in the record. */
    int (*report_exit)(tickbox_run *run, int exit_status, const char *last_output);

    /* For jobs, during a run: tickbox_job_submit() of one one-shot, and tickbox_job_cancel(). */
    int (*submit)(tickbox_run *run, const char *job, const tickbox_one_shot *one_shot,
                  tickbox_error *error);
    int (*cancel)(tickbox_run *run, const char *job, const char *key, tickbox_error *error);

    /* For executors: a pointer in the run that is theirs while they own it, to make lists with. */
    tickbox_run **(*link)(tickbox_run *run);

    /*
     * For executors: a pointer that is theirs, and the same for all runs that should not overlap.
     * It starts as NULL, and must be NULL again once they own no such run. A run that overlaps
     * nothing in any case, such as a timer's, has none: the result is NULL.
     */
    tickbox_run **(*scope)(tickbox_run *run);

    /* For executors: whether its job is busy, and prefers it dropped to delayed (`overlap`). */
    bool (*skippable)(const tickbox_run *run);

    /* For executors: the `priority` of the run's trigger, or 0. */
    int (*priority)(const tickbox_run *run);

    /* For executors with threads of their own: tickbox_run_execute() and tickbox_run_decline(). */
    void (*execute)(tickbox_run *run);
    void (*decline)(tickbox_run *run);

    /*
     * For listeners, from any thread, from init until destroy returns: tickbox_job_get_status(),
     * tickbox_scheduler_get_health(), tickbox_scheduler_count() and tickbox_outcome_name(). Jobs
     * may call the last one too.
     */
    int (*get_status)(const tickbox_host *host, const char *job, tickbox_status_visitor *visit,
                      void *argument, tickbox_error *error);
    int (*get_health)(const tickbox_host *host, tickbox_sentence_visitor *visit, void *argument);
    int64_t (*count)(const tickbox_host *host, tickbox_counter counter);
    const char *(*outcome_name)(tickbox_outcome outcome);

    /* For jobs, since version 2; each is the tickbox_run_* function of its name. */
    const char *(*planned_text)(tickbox_run *run);
    int (*print_to)(tickbox_run *run, tickbox_stream stream, const char *format, ...)
        TICKBOX_PRINTF(3, 4);
    int (*fail_for_good)(tickbox_run *run, const char *format, ...) TICKBOX_PRINTF(2, 3);
    int (*skip)(tickbox_run *run, const char *format, ...) TICKBOX_PRINTF(2, 3);
    int (*postpone)(tickbox_run *run, tickbox_duration delay, const char *format, ...)
        TICKBOX_PRINTF(3, 4);
    int (*retry_after)(tickbox_run *run, tickbox_duration delay);
    const tickbox_record *(*parent)(const tickbox_run *run);
    int (*checkpoint)(tickbox_run *run, tickbox_error *error);
    int (*progress)(tickbox_run *run, const char *format, ...) TICKBOX_PRINTF(2, 3);
    int (*pause)(tickbox_run *run, bool whole_job, tickbox_error *error);

    /*
     * For jobs that leave a process in the background, since version 2: takes the reading end of a
     * pipe, even on failure, and prints its lines as the run's output, also after the run's end.
     */
    int (*adopt_output)(tickbox_run *run, tickbox_stream stream, int fd);

    /*
     * For executors, since version 2: memory that is theirs and starts as zeros, or NULL for a
     * timer's run. The first is the run's own. All runs of a job share the second, which may go or
     * be zeroed whenever the executor owns none of them.
     */
    void *(*run_memory)(tickbox_run *run); /* TICKBOX_RUN_MEMORY_SIZE bytes */
    void *(*job_memory)(tickbox_run *run); /* TICKBOX_JOB_MEMORY_SIZE bytes */

    /* Since version 2: tickbox_job_read_log(), for listeners and runs. NULL under `isolate`. */
    int (*read_log)(const tickbox_host *host, const char *job, tickbox_log_cursor *cursor,
                    size_t limit, tickbox_log_visitor *visit, void *argument, tickbox_error *error);

    /*
     * For listeners, as `get_status` is, since version 2: tickbox_get_history(),
     * tickbox_get_pending(), tickbox_get_runs() and tickbox_job_explain().
     */
    int (*get_history)(const tickbox_host *host, const tickbox_selector *selector,
                       tickbox_record_visitor *visit, void *argument, tickbox_error *error);
    int (*get_pending)(const tickbox_host *host, const tickbox_selector *selector,
                       tickbox_pending_visitor *visit, void *argument, tickbox_error *error);
    int (*get_runs)(const tickbox_host *host, const tickbox_selector *selector,
                    tickbox_record_visitor *visit, void *argument, tickbox_error *error);
    int (*explain)(const tickbox_host *host, const char *job, tickbox_sentence_visitor *visit,
                   void *argument, tickbox_error *error);

    /* For the same: writes the name of the scheduler's time zone, and returns as snprintf(). */
    int (*get_timezone)(const tickbox_host *host, char *name, size_t size);

    /* For jobs, since version 2: tickbox_run_write(). */
    int (*write)(tickbox_run *run, tickbox_stream stream, const void *bytes, size_t size);
};

/* ---- Options ------------------------------------------------------------------------------- */

/* The type of an option, and of the field that gets its value. */
typedef enum tickbox_option_type {
    TICKBOX_OPTION_TEXT,     /* const char * */
    TICKBOX_OPTION_INTEGER,  /* int64_t */
    TICKBOX_OPTION_BOOLEAN,  /* bool */
    TICKBOX_OPTION_DURATION, /* tickbox_duration */
    TICKBOX_OPTION_PATH,     /* const char *, made absolute from the file that names it */
    TICKBOX_OPTION_VERBATIM, /* const char *, exactly as typed, with any quotes and semicolons */
    TICKBOX_OPTION_PAIRS,    /* const char *const *, never NULL: NAME.KEY = VALUE as "KEY=VALUE" */
    TICKBOX_OPTION_SIZE,   /* int64_t, in bytes, from such as 512M; since version 2, as the rest */
    TICKBOX_OPTION_CHOICE, /* int, the place of the value among its rule's choices, from 0 */
    TICKBOX_OPTION_LIST,   /* const char *const *, never NULL: the items between commas */
} tickbox_option_type;

enum {
    TICKBOX_OPTION_REQUIRED = 1 << 0,
    TICKBOX_OPTION_POSITIVE = 1 << 1, /* an integer, duration or size above zero */
    TICKBOX_OPTION_SECRET = 1 << 2,   /* the host never prints the value */
};

/* The host checks the value and stores it in the instance, where it lives until after destroy. */
typedef struct tickbox_option {
    const char *name; /* in lower case, with underscores */
    tickbox_option_type type;
    unsigned flags;
    size_t offset;             /* of its field in the instance */
    const char *default_value; /* as a user would type it; with NULL, the field stays zero */
    const char *help;
} tickbox_option;

/* The last entry of a table of options. */
#define TICKBOX_OPTIONS_END                                                                        \
    {                                                                                              \
        NULL, TICKBOX_OPTION_TEXT, 0, 0, NULL, NULL                                                \
    }

/* Narrows the values of one option. Write it with one of the macros below. Since version 2. */
typedef struct tickbox_option_rule {
    const char *option;
    const char *choices; /* for a choice: words with commas between them, such as "csv, json" */
    int64_t least;       /* for an integer, duration or size */
    int64_t most;
} tickbox_option_rule;

/* clang-format off */
#define TICKBOX_CHOICES(option, choices)   {option, choices, 0, 0}
#define TICKBOX_RANGE(option, least, most) {option, NULL, least, most}
#define TICKBOX_RULES_END                  {NULL, NULL, 0, 0}
/* clang-format on */

/* ---- Jobs ---------------------------------------------------------------------------------- */

typedef struct tickbox_job_functions {
    /*
     * Does the work, on the executor's thread, and returns 0 for success. Runs that overlap call
     * one instance at the same time.
     */
    int (*run)(const tickbox_host *host, void *instance, tickbox_run *run);
} tickbox_job_functions;

/* ---- Executors ----------------------------------------------------------------------------- */

enum { TICKBOX_RUN_MEMORY_SIZE = 16, TICKBOX_JOB_MEMORY_SIZE = 64 };

/* The host sets the defaults: one thread, kept for ever, and zero for the rest. */
typedef struct tickbox_executor_traits {
    int64_t threads;               /* the most runs at one time */
    tickbox_duration idle_timeout; /* after which the host retires an idle worker */
    bool exclusive;                /* it never overlaps runs of one scope; a cluster upholds that */

    /* Since version 2. */
    int64_t threads_per_job; /* the most runs of one job that it gives out; 0 for `threads` */
    bool resizable;          /* tickbox_executor_resize() may change `threads` */

    /*
     * With a store, how many of each job's due one-shots it needs to see to choose well. With 0 it
     * gets only what will start soon. With more, each start first waits for a commit.
     */
    int64_t look_ahead;
} tickbox_executor_traits;

/* Who acts on a job's `overlap = skip`. */
typedef enum tickbox_overlap_support {
    TICKBOX_OVERLAP_BY_HOST,     /* the host drops a skippable run before the executor sees it */
    TICKBOX_OVERLAP_BY_EXECUTOR, /* the executor asks host->skippable() */
    TICKBOX_OVERLAP_UNSUPPORTED, /* nobody: its jobs may not set `overlap` or `overlap_scope` */
} tickbox_overlap_support;

/*
 * An executor decides what runs when, and the host lends it worker threads. It is a queue: the
 * host makes one call at a time, under its own lock, so the executor needs no lock and must not
 * block. It must give out every run that it took and that is not withdrawn, also after a shutdown
 * has begun. During a call it may ask the host for the `key`, `trigger` and `data` of its runs;
 * those strings live until the call returns.
 *
 * An executor without `next_run` has threads of its own. Its `execute_in_a_box` is called as a
 * tickbox_hook is, and gives each run that it takes to host->execute() or host->decline(), at the
 * latest in its destroy function.
 */
typedef struct tickbox_executor_functions {
    /* Called once, after init. May be NULL. */
    void (*describe)(const void *instance, tickbox_executor_traits *traits);

    /* Takes a run that is due and returns true, or declines it and returns false. */
    bool (*execute_in_a_box)(const tickbox_host *host, void *instance, tickbox_run *run);

    /* Gives a run to a worker that is free, or returns NULL if none may start now. */
    tickbox_run *(*next_run)(const tickbox_host *host, void *instance);

    /* A run from `next_run` is over, and is gone when this returns. May be NULL. */
    void (*finished)(const tickbox_host *host, void *instance, tickbox_run *run);

    /*
     * The rest is since version 2, and may be zero. The functions are for executors with
     * `next_run`.
     */
    tickbox_overlap_support overlap;

    /*
     * A named job's run that it has not given out is no longer wanted, and is gone when this
     * returns. Without this function the executor keeps the run, and gives it out as any other.
     */
    void (*withdraw)(const tickbox_host *host, void *instance, tickbox_run *run);

    /* After `next_run` returned NULL: the instant at which to ask again, or TICKBOX_NEVER. */
    tickbox_instant (*ask_again_at)(const tickbox_host *host, void *instance);

    /* A shutdown has begun, which waits for the runs that it has. Called once. */
    void (*shutting_down)(const tickbox_host *host, void *instance);

    /*
     * Why it holds back a named job's run: a clause such as "its tenant has 4 runs in progress",
     * which lives until the next call. NULL if the run only waits for a thread.
     */
    const char *(*why_waiting)(const tickbox_host *host, void *instance, tickbox_run *run);
} tickbox_executor_functions;

/* ---- Listeners ----------------------------------------------------------------------------- */

typedef struct tickbox_listener_functions {
    unsigned events; /* a sum of tickbox_event */

    /* Called as a tickbox_listener is. */
    void (*event)(const tickbox_host *host, void *instance, tickbox_event event,
                  const tickbox_record *record);
} tickbox_listener_functions;

/* ---- The descriptor ------------------------------------------------------------------------ */

typedef enum tickbox_plugin_kind {
    TICKBOX_PLUGIN_JOB = 1,
    TICKBOX_PLUGIN_EXECUTOR,
    TICKBOX_PLUGIN_STORE,
    TICKBOX_PLUGIN_LISTENER,
} tickbox_plugin_kind;

typedef struct tickbox_plugin {
    uint32_t abi_version; /* TICKBOX_ABI_VERSION; it fixes the size of every struct of the plugin */
    uint32_t size;        /* sizeof(tickbox_plugin) */
    tickbox_plugin_kind kind;
    const char *name;
    const char *help;              /* one line */
    size_t instance_size;          /* each configured use gets this much memory, zeroed */
    const tickbox_option *options; /* may be NULL */

    /*
     * Prepares an instance whose options are filled in; `name` is that of its section. Called on
     * the thread that configures. On failure it frees what it took, explains itself in `error`,
     * which is never NULL, and returns a value other than 0. May be NULL.
     *
     * -EINVAL says that the options are at fault, so that a service manager does not try again.
     * After any other value but -EAGAIN or -ENOMEM from a listener, a reload stops the listeners
     * that it is to replace, in case one of them has the port, and calls init once more.
     */
    int (*init)(const tickbox_host *host, void *instance, const char *name, tickbox_error *error);

    /* Undoes a successful init, on any thread, after the instance's last use. May be NULL. */
    void (*destroy)(const tickbox_host *host, void *instance);

    const void *functions; /* the tickbox_*_functions of its kind */

    /* The rest is since version 2, and may be NULL. */
    const tickbox_option_rule *rules;

    /*
     * Judges an instance that has only its options filled in, before init and also in place of it,
     * so that `tickbox check` refuses what `tickbox run` would. It has no side effect, and is
     * called on any thread, in the scheduler's process too if the job is isolated. It fails as init
     * does; a message that begins with "OPTION: " is reported at that option's line.
     */
    int (*validate)(const void *instance, tickbox_error *error);
} tickbox_plugin;

/*
 * The one export. Its result is constant and lives for ever. To link several plugins into one
 * program, compile each with its own -DTICKBOX_PLUGIN_SYMBOL=NAME, and give what that function
 * returns to tickbox_plugin_register().
 */
#ifndef TICKBOX_PLUGIN_SYMBOL
#define TICKBOX_PLUGIN_SYMBOL tickbox_plugin_describe
#endif
__attribute__((visibility("default"))) const tickbox_plugin *TICKBOX_PLUGIN_SYMBOL(void);

/* Each macro from here on defines the export. `type` is the instance's. */
#define TICKBOX_PLUGIN_WITH_RULES(kind, name, help, type, options, rules, validate, init, destroy, \
                                  functions)                                                       \
    TICKBOX_EXPORT const tickbox_plugin *TICKBOX_PLUGIN_SYMBOL(void)                               \
    {                                                                                              \
        static const tickbox_plugin tickbox_descriptor = {TICKBOX_ABI_VERSION,                     \
                                                          sizeof(tickbox_plugin),                  \
                                                          kind,                                    \
                                                          name,                                    \
                                                          help,                                    \
                                                          sizeof(type),                            \
                                                          options,                                 \
                                                          init,                                    \
                                                          destroy,                                 \
                                                          functions,                               \
                                                          rules,                                   \
                                                          validate};                               \
        return &tickbox_descriptor;                                                                \
    }

#define TICKBOX_PLUGIN(kind, name, help, type, options, init, destroy, functions)                  \
    TICKBOX_PLUGIN_WITH_RULES(kind, name, help, type, options, NULL, NULL, init, destroy, functions)

/* The last argument of these is a function or a table, and no pointer to a table. */
#define TICKBOX_JOB_PLUGIN_WITH_RULES(name, help, type, options, rules, validate, init, destroy,   \
                                      run)                                                         \
    static const tickbox_job_functions tickbox_job_table = {run};                                  \
    TICKBOX_PLUGIN_WITH_RULES(TICKBOX_PLUGIN_JOB, name, help, type, options, rules, validate,      \
                              init, destroy, &tickbox_job_table)

#define TICKBOX_JOB_PLUGIN(name, help, type, options, init, destroy, run)                          \
    TICKBOX_JOB_PLUGIN_WITH_RULES(name, help, type, options, NULL, NULL, init, destroy, run)

#define TICKBOX_EXECUTOR_PLUGIN(name, help, type, options, init, destroy, functions)               \
    TICKBOX_PLUGIN(TICKBOX_PLUGIN_EXECUTOR, name, help, type, options, init, destroy, &(functions))

#define TICKBOX_LISTENER_PLUGIN(name, help, type, options, init, destroy, functions)               \
    TICKBOX_PLUGIN(TICKBOX_PLUGIN_LISTENER, name, help, type, options, init, destroy, &(functions))

#ifdef __cplusplus
}
#endif

#endif
