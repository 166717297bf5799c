/*
 * The plugin ABI: what a job, executor, store or listener gives to tickbox, and what it may ask.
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
#define TICKBOX_ABI_VERSION 1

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

    /* For jobs that start a process: how long a cancelled run has before it must use force. */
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
     * tickbox_scheduler_get_health(), tickbox_scheduler_count() and tickbox_outcome_name().
     */
    int (*get_status)(const tickbox_host *host, const char *job, tickbox_status_visitor *visit,
                      void *argument, tickbox_error *error);
    int (*get_health)(const tickbox_host *host, tickbox_sentence_visitor *visit, void *argument);
    int64_t (*count)(const tickbox_host *host, tickbox_counter counter);
    const char *(*outcome_name)(tickbox_outcome outcome);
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
} tickbox_option_type;

enum {
    TICKBOX_OPTION_REQUIRED = 1 << 0,
    TICKBOX_OPTION_POSITIVE = 1 << 1, /* an integer or duration above zero */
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

/* ---- Jobs ---------------------------------------------------------------------------------- */

typedef struct tickbox_job_functions {
    /*
     * Does the work, on the executor's thread, and returns 0 for success. Runs that overlap call
     * one instance at the same time.
     */
    int (*run)(const tickbox_host *host, void *instance, tickbox_run *run);
} tickbox_job_functions;

/* ---- Executors ----------------------------------------------------------------------------- */

/* The host sets the defaults: one thread, kept for ever, not exclusive. */
typedef struct tickbox_executor_traits {
    int64_t threads;               /* the most runs at one time */
    tickbox_duration idle_timeout; /* after which the host retires an idle worker */
    bool exclusive;                /* it never overlaps runs of one scope; a cluster upholds that */
} tickbox_executor_traits;

/*
 * An executor decides what runs when, and the host lends it worker threads. It is a queue: the
 * host makes one call at a time, under its own lock, so the executor needs no lock and must not
 * block. It must give out every run that it took, also after a shutdown has begun.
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
} tickbox_executor_functions;

/* ---- Listeners ----------------------------------------------------------------------------- */

typedef struct tickbox_listener_functions {
    unsigned events; /* a sum of tickbox_event */

    /* Called as a tickbox_listener is. */
    void (*event)(const tickbox_host *host, void *instance, tickbox_event event,
                  const tickbox_record *record);
} tickbox_listener_functions;

/* ---- Stores -------------------------------------------------------------------------------- */

/*
 * A store keeps items of work and lets one node at a time hold each. It knows no scheduling
 * policy: all of that is in an item's `state`, which only the host reads. Strings are any bytes
 * but NUL. Lists end with a NULL `next`.
 */

typedef enum tickbox_item_kind {
    TICKBOX_ITEM_TRIGGER,
    TICKBOX_ITEM_KEY, /* a keyed one-shot */
    TICKBOX_ITEM_RUN, /* any other single run */
} tickbox_item_kind;

enum {
    TICKBOX_ITEM_PRESUMED = 1 << 0, /* set by a claim: a run may have begun without an update */
    TICKBOX_ITEM_RUNNING = 1 << 1,  /* `state` has a run in progress */
    TICKBOX_ITEM_RETRYING = 1 << 2, /* `state` has a run that waits for another attempt */
    TICKBOX_ITEM_URGENT = 1 << 3,   /* claimed even when its job is paused */
    TICKBOX_ITEM_LOCAL = 1 << 4,    /* only for the node that submitted it, while that one lives */
    TICKBOX_ITEM_RELATIVE = 1 << 5, /* `due` moves along when the clock is set */
    TICKBOX_ITEM_OUTDATED = 1 << 6, /* `state` is that of another definition; see tickbox_offer */
    TICKBOX_ITEM_REMOVED = 1 << 7, /* reported by a claim, exactly if a trigger has no definition */
};

/* Job, kind and name identify an item. It is busy while it is held, presumed or running. */
typedef struct tickbox_item {
    const char *job;
    const char *name;
    const char *state;
    tickbox_instant due; /* TICKBOX_NEVER for one that is kept and never claimed */
    tickbox_item_kind kind;
    unsigned flags;
    int priority; /* among those due at one instant, the highest goes first */
} tickbox_item;

typedef struct tickbox_offered_trigger {
    const struct tickbox_offered_trigger *next;
    uint64_t definition; /* a hash of its schedule */
    tickbox_item item;
} tickbox_offered_trigger;

/*
 * A job that this node has, replacing any earlier offer of it. Its stored triggers are compared
 * with the offered ones by name:
 *
 *     offered, and not stored      is stored, held by nobody
 *     with the same definition     stays as it is
 *     with another definition      takes that and the priority, and is outdated
 *     stored, and not offered      is deleted; or, if busy or retrying, has no definition any more
 *                                  and is outdated
 *
 * To be outdated, a trigger keeps its state and holder, gains the flags OUTDATED and URGENT, and is
 * due at the exchange's `now`. A node claims a trigger only as it offered it, or with no
 * definition.
 */
typedef struct tickbox_offer {
    const struct tickbox_offer *next;
    const char *job;
    const tickbox_offered_trigger *triggers;
    unsigned queue;      /* the index into `rooms` that its claims count against */
    bool withdrawn;      /* the node no longer has the job; all of its items are kept */
    bool exclusive;      /* claim none of its items while another node holds one */
    bool keys_exclusive; /* whether that rule takes in its keyed one-shots */
    bool presume;        /* a claim adds TICKBOX_ITEM_PRESUMED */
} tickbox_offer;

typedef enum tickbox_change_kind {
    /*
     * Updates, of an item that this node holds. They are ignored if it does not. A trigger that
     * another node has outdated keeps its due time and those two flags, until this one offers it
     * as it now is. One with no definition is deleted when it is released with the flag REMOVED,
     * and neither busy nor retrying.
     */
    TICKBOX_CHANGE_HOLD,    /* store its state, due time and flags */
    TICKBOX_CHANGE_RELEASE, /* the same, and let go of it */
    TICKBOX_CHANGE_FINISH,  /* delete it, or replace it with its successor, held by nobody */

    /* Requests. */
    TICKBOX_CHANGE_SUBMIT, /* store it, with no successor; if it is busy, as its one successor */
    TICKBOX_CHANGE_CANCEL, /* delete it with any successor; if it is busy, only the successor */
    TICKBOX_CHANGE_PAUSE,  /* of `item.job`, which need not be a job that was ever offered */
    TICKBOX_CHANGE_RESUME,
} tickbox_change_kind;

typedef struct tickbox_change {
    struct tickbox_change *next;
    tickbox_item item;
    tickbox_change_kind kind;
    bool removed; /* cancel: the store sets it if it deleted anything */
} tickbox_change;

typedef struct tickbox_datum {
    const struct tickbox_datum *next;
    const char *job;
    const char *name;
    const char *value; /* NULL deletes it */
} tickbox_datum;

typedef struct tickbox_stored_record {
    const struct tickbox_stored_record *next;
    const tickbox_record *record;
} tickbox_stored_record;

/* One durable transaction, done in the order of these fields. */
typedef struct tickbox_exchange tickbox_exchange;

struct tickbox_exchange {
    /*
     * Rises after each success. After a failure the host repeats the exchange with this number and
     * without the requests that it gave up on. If the failed one was in fact committed, the store
     * must not apply it twice, and must undo the claims that the host never heard of.
     */
    uint64_t sequence;
    tickbox_instant now; /* decides what is due and how old history is; leases ignore it */

    /* On a lone node, it is added to `due` of what is relative: successors, and items not held. */
    tickbox_duration clock_step;

    const tickbox_change *updates; /* at most one for an item */
    const tickbox_offer *offers;   /* at most one for a job */
    tickbox_change *requests;      /* in order; several may name one item */
    const tickbox_datum *data;     /* in order */
    const tickbox_stored_record *records;

    /*
     * Then the store claims items that are due, held by nobody, and of offered jobs that are not
     * paused: the oldest first, at most rooms[queue] for each queue, and for each job at most
     * one_shot_room() that are not triggers. No job's backlog may starve another job.
     */
    const size_t *rooms;
    size_t room_count; /* 0 to claim nothing */
    size_t (*one_shot_room)(tickbox_exchange *exchange, const char *job);

    /*
     * The store reports through these, before it commits. If one fails, so must the exchange.
     * claimed:  each claim in order, with the flags that it had before.
     * datum:    all the data of each job with a claim.
     * paused:   every paused name and then NULL; in the first exchange and after another node's
     *           pause or resume, or more often.
     * outdated: each trigger that an update goes on holding, and that stays outdated by another
     *           node; unless the exchange was committed before.
     */
    int (*claimed)(tickbox_exchange *exchange, const tickbox_item *item);
    int (*datum)(tickbox_exchange *exchange, const char *job, const char *name, const char *value);
    int (*paused)(tickbox_exchange *exchange, const char *name);
    int (*outdated)(tickbox_exchange *exchange, const char *job, const char *trigger);

    /* The store sets these. */
    tickbox_instant next_due; /* the first after `now` that it might claim, or TICKBOX_NEVER */
    tickbox_duration lease;   /* how long claims last without an exchange, or TICKBOX_FOREVER */
    tickbox_duration revisit; /* the real time until it needs an exchange, or TICKBOX_FOREVER */
};

/* What a store has for one job, on all nodes. */
typedef struct tickbox_summary {
    const char *job;
    const char *node;             /* one that has an item running, or NULL */
    const tickbox_record *last;   /* or NULL */
    tickbox_instant last_success; /* kept for longer than history; or TICKBOX_NEVER */
    tickbox_instant next_due;     /* of items, or if running of successors; or TICKBOX_NEVER */
    uint64_t running;             /* items with that flag */
    uint64_t retrying;            /* items with that flag */
    uint64_t one_shots;           /* keyed items that are not running, and successors */
} tickbox_summary;

typedef void tickbox_summary_visitor(const tickbox_summary *summary, void *argument);

/*
 * The host makes one call at a time, never under a lock, and `open` comes first. No call may block
 * for more than some seconds. After a failure, the next call tries afresh. Destroying the instance
 * lets go of all that the node holds.
 */
typedef struct tickbox_store_functions {
    /* With `read_only`, the node only looks: it joins nothing, and makes no exchange. */
    int (*open)(const tickbox_host *host, void *instance, const char *node, bool read_only,
                tickbox_error *error);

    /*
     * Fails with -ESTALE, having done nothing, if the node's lease ran out and its claims were
     * taken away. Its earlier offers stand, and its next exchange begins a new lease.
     */
    int (*exchange)(const tickbox_host *host, void *instance, tickbox_exchange *exchange,
                    tickbox_error *error);

    /*
     * Asked before each wait: a descriptor that is readable when another node has changed
     * something, until the next exchange; or -1. May be NULL.
     */
    int (*wake_fd)(const tickbox_host *host, void *instance);

    /* Shows the newest `limit` records, oldest first, of one job or, for NULL, of all. */
    int (*history)(const tickbox_host *host, void *instance, const char *job, size_t limit,
                   tickbox_record_visitor *visit, void *argument, tickbox_error *error);

    /* Shows one job or, for NULL, each one; but none that has neither items nor records. */
    int (*summarize)(const tickbox_host *host, void *instance, const char *job,
                     tickbox_summary_visitor *visit, void *argument, tickbox_error *error);

    /* Shows every paused name. */
    int (*paused)(const tickbox_host *host, void *instance, tickbox_sentence_visitor *visit,
                  void *argument, tickbox_error *error);

    /* Shows the nodes that are alive. NULL in a store for one node. */
    int (*nodes)(const tickbox_host *host, void *instance, tickbox_node_visitor *visit,
                 void *argument, tickbox_error *error);
} tickbox_store_functions;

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
     */
    int (*init)(const tickbox_host *host, void *instance, const char *name, tickbox_error *error);

    /* Undoes a successful init, on any thread, after the instance's last use. May be NULL. */
    void (*destroy)(const tickbox_host *host, void *instance);

    const void *functions; /* the tickbox_*_functions of its kind */
} tickbox_plugin;

/* The one export. Its result is constant and lives for ever. */
__attribute__((visibility("default"))) const tickbox_plugin *tickbox_plugin_describe(void);

#define TICKBOX_PLUGIN(kind, name, help, type, options, init, destroy, functions)                  \
    TICKBOX_EXPORT const tickbox_plugin *tickbox_plugin_describe(void)                             \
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
                                                          functions};                              \
        return &tickbox_descriptor;                                                                \
    }

/* Each defines the export. `type` is the instance's; the last argument is a function or a table. */
#define TICKBOX_JOB_PLUGIN(name, help, type, options, init, destroy, run)                          \
    static const tickbox_job_functions tickbox_job_table = {run};                                  \
    TICKBOX_PLUGIN(TICKBOX_PLUGIN_JOB, name, help, type, options, init, destroy, &tickbox_job_table)

#define TICKBOX_EXECUTOR_PLUGIN(name, help, type, options, init, destroy, functions)               \
    TICKBOX_PLUGIN(TICKBOX_PLUGIN_EXECUTOR, name, help, type, options, init, destroy, &(functions))

#define TICKBOX_STORE_PLUGIN(name, help, type, options, init, destroy, functions)                  \
    TICKBOX_PLUGIN(TICKBOX_PLUGIN_STORE, name, help, type, options, init, destroy, &(functions))

#define TICKBOX_LISTENER_PLUGIN(name, help, type, options, init, destroy, functions)               \
    TICKBOX_PLUGIN(TICKBOX_PLUGIN_LISTENER, name, help, type, options, init, destroy, &(functions))

#ifdef __cplusplus
}
#endif

#endif
