/* What a named job is told to be. Once it is filled in, a spec is immutable and shared. */
#ifndef TB_JOB_SPEC_H
#define TB_JOB_SPEC_H

#include "engine/assembly.h"
#include "schedule/schedule.h"
#include "util/pairs.h"

#include <stdatomic.h>

/* The code of a job: a plugin's instance, a proxy for isolated ones, or an embedder's function. */
struct tb_task {
    atomic_size_t references;
    tickbox_function *run;
    tickbox_destructor *destroy; /* may be NULL */
    void *argument;
};

/* NULL without memory, and then `destroy` is not called. */
struct tb_task *tb_task_new(tickbox_function *run, void *argument, tickbox_destructor *destroy);
struct tb_task *tb_task_ref(struct tb_task *task);
void tb_task_unref(struct tb_task *task);

enum tb_misfire { TB_MISFIRE_RUN_ONCE, TB_MISFIRE_SKIP, TB_MISFIRE_RUN_ALL };
enum tb_overlap { TB_OVERLAP_WAIT, TB_OVERLAP_SKIP };
enum tb_overlap_scope { TB_SCOPE_JOB, TB_SCOPE_KEY };
enum tb_recover { TB_RECOVER_RERUN, TB_RECOVER_SKIP };

/* When a job's followers run: the `on_` keys. */
enum tb_occasion {
    TB_ON_START,
    TB_ON_SUCCESS,
    TB_ON_FAILURE,
    TB_ON_OUTPUT,
    TB_ON_OVERDUE,
    TB_ON_RECOVERY,
    TB_OCCASIONS,
};

struct tb_trigger_spec {
    char *name; /* unique in its job; the job's own trigger has the job's name */
    struct tb_schedule *schedule;
    struct tb_pairs *data;
    uint64_t count; /* 0 for no limit */
    uint64_t max_catch_up;
    tickbox_duration jitter;
    tickbox_duration grace;
    enum tb_misfire misfire;
    int priority;
    uint64_t fingerprint; /* differs between two triggers if any of their settings does */
    bool from_file;       /* so that a file which lacks it removes it from a store */
};

/* It owns what it points to: strings and `triggers` are from malloc, the rest are references. */
struct tb_job_spec {
    atomic_size_t references;
    char *name; /* has no control character, '[' or ']' */
    char *group;
    char *description;              /* free text for people, perhaps of several lines; or NULL */
    char **followers[TB_OCCASIONS]; /* for each, names and then NULL; or NULL */
    char *executor_name;            /* for records; NULL for the hook */
    struct tb_executor *executor;   /* NULL for the hook */
    struct tb_task *task; /* NULL in a job that is disabled, simulated or only looked at */
    struct tb_pairs *data;
    struct tb_trigger_spec *triggers;
    size_t trigger_count;
    char **locks;             /* names, none twice, and then NULL; or NULL */
    uint64_t fingerprint;     /* as a trigger's, and of its plugin's options too */
    tickbox_duration timeout; /* TICKBOX_FOREVER for none */
    tickbox_duration kill_after;
    tickbox_duration retry_delay;
    tickbox_duration retry_max_delay;
    tickbox_duration expect_success_every; /* TICKBOX_FOREVER for none */
    tickbox_duration max_wait;             /* the same */
    unsigned retries;
    enum tb_overlap overlap;
    enum tb_overlap_scope overlap_scope;
    enum tb_recover recover;
    bool enabled;
    bool from_file;
};

/* All zero but for one reference; NULL without memory. Drop references with no lock held. */
struct tb_job_spec *tb_job_spec_new(void);
struct tb_job_spec *tb_job_spec_ref(struct tb_job_spec *spec);
void tb_job_spec_unref(struct tb_job_spec *spec);

/* Drops a reference under the scheduler's lock. If it is the last, freeing is deferred. */
void tb_job_spec_release(tickbox_scheduler *scheduler, struct tb_job_spec *spec);

/* Compares two lists of names, either of which may be NULL. */
bool tb_names_are_equal(char *const *a, char *const *b);

/* Whether `follower` is among those that run on that occasion. */
bool tb_job_spec_leads(const struct tb_job_spec *spec, enum tb_occasion occasion,
                       const char *follower);

/* Differs between two triggers if they may fire at different times. Never 0. */
uint64_t tb_trigger_definition(const struct tb_trigger_spec *trigger);

/* What jitter is hashed from. `node` is NULL where nodes share a store, and so must agree. */
uint64_t tb_jitter_seed(const char *node, const char *job, const char *trigger);

/*
 * When a firing that could start at `from` is planned: later by a hashed part of the trigger's
 * jitter, but before the next firing, and not in time that the trigger leaves out.
 */
tickbox_instant tb_trigger_planned(const struct tb_trigger_spec *trigger, uint64_t seed,
                                   tickbox_instant anchor, tickbox_instant from);

/* Adds a trigger in plain words: its schedule, count and jitter. */
void tb_trigger_describe(const struct tb_trigger_spec *trigger, struct tb_text *text);

#endif
