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
};

/* It owns what it points to: strings and `triggers` are from malloc, the rest are references. */
struct tb_job_spec {
    atomic_size_t references;
    char *name; /* has no control character, '[' or ']' */
    char *group;
    char *description; /* free text for people, perhaps of several lines; or NULL */
    char *on_success;
    char *on_failure;
    char *executor_name;          /* for records; NULL for the hook */
    struct tb_executor *executor; /* NULL for the hook */
    struct tb_task *task;         /* NULL in a job that is disabled, simulated or only looked at */
    struct tb_pairs *data;
    struct tb_trigger_spec *triggers;
    size_t trigger_count;
    tickbox_duration timeout; /* TICKBOX_FOREVER for none */
    tickbox_duration kill_after;
    tickbox_duration retry_delay;
    tickbox_duration retry_max_delay;
    tickbox_duration expect_success_every; /* TICKBOX_FOREVER for none */
    unsigned retries;
    enum tb_overlap overlap;
    enum tb_overlap_scope overlap_scope;
    enum tb_recover recover;
    bool enabled;
};

/* All zero but for one reference; NULL without memory. Drop references with no lock held. */
struct tb_job_spec *tb_job_spec_new(void);
struct tb_job_spec *tb_job_spec_ref(struct tb_job_spec *spec);
void tb_job_spec_unref(struct tb_job_spec *spec);

/* When the firing at `nominal` is planned: later by a hashed part of the trigger's jitter. */
tickbox_instant tb_trigger_planned(const char *job, const struct tb_trigger_spec *trigger,
                                   tickbox_instant anchor, tickbox_instant nominal);

/* Adds a trigger in plain words: its schedule, count and jitter. */
void tb_trigger_describe(const struct tb_trigger_spec *trigger, struct tb_text *text);

#endif
