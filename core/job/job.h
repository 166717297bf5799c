/*
 * Named jobs, from inside. The scheduler's lock guards everything in this folder, and every
 * function wants it held unless it says otherwise.
 *
 *     a job          has triggers, which are definitions, and items
 *     an item        is what can come due: a trigger's cursor, a keyed one-shot or a single run
 *     a firing       is one time that an item comes due, open from its first attempt to its last
 *     a run          is what an executor sees: one attempt at a firing
 *
 * This folder is policy. Where items, records and pauses are kept is up to the backend.
 */
#ifndef TB_JOB_JOB_H
#define TB_JOB_JOB_H

#include "engine/run.h"
#include "event/listeners.h"
#include "job/jobs.h"
#include "job/spec.h"
#include "util/heap.h"
#include "util/spares.h"
#include "util/table.h"

/* All the jobs of a scheduler. */
struct tb_jobs {
    tickbox_scheduler *scheduler;
    const struct tb_backend *backend;
    void *kept; /* the backend's */
    struct tb_listeners listeners;

    struct tb_table by_name;
    struct tb_link all;         /* in the order that they were added in */
    struct tb_table pauses;     /* of groups and of everything; see pause.h */
    struct tb_link walks;       /* in progress; see walk.h */
    struct tb_link waiters;     /* for the record of a run-now */
    struct tb_link key_guards;  /* see backfill.h */
    struct tb_link queued_runs; /* in the order that they were submitted in */
    struct tb_spares spare_runs;
    struct tb_spares spare_items;
    size_t running_suspects; /* see tb_item_is_suspect() */
    size_t running;
    uint64_t record_count;
    uint64_t next_id;
    tickbox_instant changed_at; /* of the latest change of definitions, for all of its parts */

    struct tb_zone *zone;
    struct tb_schedule_reader schedule_reader;
    struct tb_table read_schedules; /* see stored_schedule.c */
    struct tb_table locks;          /* this and the next two are for lock.h */
    struct tb_link changed_locks;
    struct tb_alarm lock_alarm;
    char *node;
    uint64_t process_id; /* random; tells this start of the node from others */
    bool shares_jitter;  /* with other nodes */
    bool has_run_this_boot;
    bool down;                                  /* in a simulated outage, or held for a handover */
    tickbox_error problems[TB_PROBLEM_SOURCES]; /* see tb_jobs_set_problem(); empty for none */

    /* When the latest obstacle of each kind ended, to explain missed firings with. */
    tickbox_instant taken_over_at; /* see tb_jobs_take_over(); or 0 */
    tickbox_instant up_since;
    tickbox_instant down_since;   /* the start of the last simulated outage; or 0 */
    tickbox_instant served_since; /* by this scheduler or by its peers, without a gap */
    tickbox_instant clock_set_at;
    tickbox_instant backend_healed_at;
};

/* What the runs of one version of a job share. */
struct tb_version {
    size_t references;
    tickbox_run *scope; /* this and the next are the executor's */
    struct tb_job_memory memory;
};

/* What the triggers that a job has lost leave to those that take their place. */
struct tb_removed_triggers {
    tickbox_instant last_firing; /* or 0 */
    tickbox_instant removed_at;  /* when a file last dropped one; or 0 */
};

/* What has been wrong with a job since it last succeeded, as far as its followers have to know. */
struct tb_trouble {
    tickbox_instant since; /* 0 if nothing is */
    bool is_overdue;
};

enum { TB_RECENT_RECORDS = 4 };

struct tb_job {
    struct tb_entry entry;
    struct tb_link link;
    struct tb_jobs *jobs;
    void *kept; /* the backend's; the job lasts as long as this is set */

    /* NULL while the job is absent: it was removed and has work left, or only a store knows it. */
    struct tb_job_spec *spec;
    struct tb_version *version;
    const char *executor_name; /* of its latest spec, for records */
    struct tb_pairs *data;     /* what its runs have changed */

    struct tb_link triggers;
    struct tb_table triggers_by_name;
    struct tb_removed_triggers removed_triggers;

    struct tb_link trigger_items;
    struct tb_link one_shots; /* the other items */
    struct tb_table trigger_items_by_name;
    struct tb_table keys;
    struct tb_heap sleeping; /* when its one-shots come due */
    struct tb_link queued;   /* items, in the order that they came due in; as is the next */
    struct tb_link blocked;
    size_t queued_count;
    size_t blocked_count;
    size_t pending_keys;
    size_t retrying;
    size_t failing;
    size_t lock_waits;
    struct tb_link failed; /* the backend's: items that failed for good, the oldest first */
    size_t failed_count;

    struct tb_link runs; /* in progress, the oldest first */
    size_t running;
    size_t running_old;                         /* of those, the ones of an earlier version */
    struct tb_event *recent[TB_RECENT_RECORDS]; /* a ring of its newest records */
    size_t record_count;

    struct tb_table pauses; /* of itself, its triggers and its keys */
    unsigned paused_by;     /* a bit for each tickbox_selection that holds the whole job */

    tickbox_instant active_since;
    tickbox_instant paused_at; /* this and the next are of the last pause that has ended */
    tickbox_instant resumed_at;
    tickbox_instant lock_waited_until; /* when one of its runs last ended a long wait for locks */
    tickbox_instant queued_until; /* when one was last withdrawn after a long wait in its queue */
    tickbox_instant enabled_at;   /* on this scheduler */
    tickbox_instant taken_until;  /* by another node, if it is exclusive; TICKBOX_NEVER meanwhile */
    tickbox_instant replanning_since; /* while its backend has schedules to plan again; or 0 */
    tickbox_instant last_started;
    tickbox_instant last_ended;
    tickbox_instant last_success;
    struct tb_trouble trouble;
    tickbox_instant unnoted_failure; /* one for good that is not in `trouble` yet; or 0 */
    struct tb_alarm overdue_alarm;

    char name[];
};

/* A trigger as this scheduler defines it. Where it has got to is in the item of the same name. */
struct tb_trigger {
    struct tb_entry entry;
    struct tb_link link;
    struct tb_job *job;
    void *kept;                /* the backend's */
    struct tb_job_spec *owner; /* a reference, which keeps `spec` alive */
    const struct tb_trigger_spec *spec;
    tickbox_instant paused_at; /* this and the next are of its own last pause that has ended */
    tickbox_instant resumed_at;
    char name[];
};

static inline struct tb_jobs *tb_jobs_of(const tickbox_scheduler *scheduler)
{
    return scheduler->layers.jobs;
}

static inline struct tb_job *tb_job_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_job, link);
}

static inline struct tb_trigger *tb_trigger_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_trigger, link);
}

static inline tickbox_instant tb_jobs_now(const struct tb_jobs *jobs)
{
    return tb_instant_of(jobs->scheduler, tb_now(jobs->scheduler));
}

static inline bool tb_job_is_active(const struct tb_job *job)
{
    return job->spec && job->spec->enabled;
}

/* Its newest record, or NULL. */
static inline struct tb_event *tb_job_last_record(const struct tb_job *job)
{
    return job->recent[(job->record_count - 1) % TB_RECENT_RECORDS];
}

/* Also finds one that is absent. */
struct tb_job *tb_job_lookup(const struct tb_jobs *jobs, const char *name);

/* The same, but makes an absent one if there is none. NULL without memory. */
struct tb_job *tb_job_obtain(struct tb_jobs *jobs, const char *name);

/* For the public functions: finds one that is not absent, or fails with -ENOENT and says so. */
int tb_job_find(const struct tb_jobs *jobs, const char *name, struct tb_job **job,
                tickbox_error *error);

/* How that fails. `suggestion` may be NULL. Needs no lock. */
int tb_job_fail_unknown(const char *name, const char *suggestion, tickbox_error *error);

/* NULL if it has none of that name. */
struct tb_trigger *tb_job_trigger(const struct tb_job *job, const char *name);

/* Whether no two of its runs overlap. Nothing is known of a hook, so it is taken to be. */
bool tb_job_is_exclusive(const struct tb_job *job);

/* Frees it if it is absent and nothing is left of it. */
void tb_job_free_if_unused(struct tb_job *job);

/* Frees it with its triggers and items. It must have no run in progress. */
void tb_job_free(struct tb_job *job);

/* Takes it out of its job, if it is in one. */
void tb_trigger_free(struct tb_trigger *trigger);

void tb_version_release(struct tb_version *version);

#endif
