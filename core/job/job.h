/*
 * Named jobs, from inside. The scheduler's lock guards all of this, and every function wants it
 * held unless it says otherwise.
 *
 * A job has pieces of work: its triggers and its one-shots. A piece of work knows only its next
 * firing. Whatever came due since is worked out when that one is about to start, so a backlog needs
 * no memory and no wake-ups. A firing that starts becomes an attempt, which stays open through its
 * retries. A run is what an executor sees: one try at the next firing or attempt of a piece of
 * work.
 *
 * With a store, a piece of work is in memory only while this node holds it; see durable.h.
 */
#ifndef TB_JOB_JOB_H
#define TB_JOB_JOB_H

#include "engine/run.h"
#include "job/event.h"
#include "job/jobs.h"
#include "time/instant.h"
#include "util/table.h"

enum { TB_ID_SIZE = 17, TB_RECENT_RECORDS = 4 };

/* How many runs started lately, which tells how many are worth claiming ahead. */
struct tb_pace {
    tb_elapsed since;
    size_t current;
    size_t previous;
};

struct tb_jobs {
    tickbox_scheduler *scheduler;
    struct tb_table by_name;
    struct tb_link all; /* in the order that they were added in */
    struct tb_table paused;
    struct tb_link waiters; /* for the record of a run-now */
    struct tb_events events;
    struct tb_durable *durable; /* NULL without a store */
    struct tb_zone *zone;
    char *node;
    tickbox_error problem; /* see tb_jobs_set_problem(); empty if there is none */
    uint64_t next_id;
    size_t running;
    bool down; /* in a simulated outage */

    /* When the latest hindrance of each kind ended, to explain missed firings with. */
    tickbox_instant up_since;
    tickbox_instant clock_set_at;
    tickbox_instant store_healed_at;
};

/* What the runs of one version of a job share. */
struct tb_version {
    size_t references;
    tickbox_run *scope; /* this and the next are the executor's */
    struct tb_job_memory memory;
};

struct tb_job {
    struct tb_entry entry;
    struct tb_link link;
    struct tb_jobs *jobs;
    struct tb_job_spec *spec;
    struct tb_version *version;
    struct tb_pairs *data;

    struct tb_link triggers;
    struct tb_link one_shots;
    struct tb_table triggers_by_name;
    struct tb_table keys;
    size_t one_shot_count;

    struct tb_link runs; /* in progress, the oldest first */
    size_t running;
    size_t outdated; /* of those, the ones of an earlier version */
    size_t queued;
    bool paused;
    bool removed; /* it lingers until its work is gone, so that it cannot overlap a namesake */

    tickbox_instant added_at;
    tickbox_instant resumed_at;
    tickbox_instant last_ended;
    tickbox_instant last_success;
    struct tb_event *recent[TB_RECENT_RECORDS]; /* a ring */
    size_t record_count;

    /* With a store. */
    struct tb_link offer_link; /* listed while the store has yet to hear of its spec */
    tickbox_instant offered_at;
    struct tb_pace pace;
    bool has_unsaved_data;

    char name[];
};

/* A firing that has started, and has not had its last try. */
struct tb_attempt {
    struct tb_link link;
    struct tb_pairs *data; /* of its trigger or one-shot */
    uint64_t id;
    tickbox_instant planned;
    tickbox_duration jitter; /* the part of `planned` that is jitter */
    tickbox_instant due;     /* of the next try, unless it is running */
    unsigned number;         /* the tries that have started */
    unsigned failures;
    bool running;
};

/* A one-shot's firing, or a trigger's next. */
struct tb_firing {
    tickbox_instant due; /* TICKBOX_NEVER if there is none */
    unsigned flags;      /* of TICKBOX_ITEM_URGENT, _LOCAL and _RELATIVE */

    /* For a trigger. */
    tickbox_instant nominal;  /* `due` without its jitter */
    tickbox_instant previous; /* the nominal time of the last firing that was used up */
    tickbox_instant anchor;
    uint64_t fired;      /* the firings before it */
    uint64_t phase_hash; /* of the schedule that the last two belong to */

    /* For a one-shot. */
    uint64_t id;
    struct tb_pairs *data;
    const char *cause;
    const char *origin; /* the trigger that it stands in for */
};

struct tb_work {
    struct tb_link link;
    struct tb_entry entry; /* its name is NULL while it is in no table */
    struct tb_job *job;
    tickbox_item_kind kind;
    const struct tb_trigger_spec *trigger; /* in the job's spec; NULL once it has left it */
    struct tb_firing next;
    struct tb_link attempts;
    size_t running;
    struct tb_job_run *queued; /* its one run that waits */
    struct tb_alarm alarm;
    bool catching_up; /* under `misfire = run-all` */

    /* With a store. */
    bool held;
    bool outdated;               /* the store has another definition, and is to have it back */
    bool forfeited;              /* it was held when the node lost its lease */
    bool fresh;                  /* claimed, and no run has begun */
    struct tb_link dirty_link;   /* listed while the store has an older state */
    struct tb_link licence_link; /* listed while one run may begin before the store knows */
    tb_elapsed claimed_at;

    char name[]; /* then the cause and the origin */
};

struct tb_job_run {
    struct tb_named_run base;
    struct tb_job_spec *spec; /* a reference, as is the version */
    struct tb_version *version;
    struct tb_job *job;   /* valid while there is a work */
    struct tb_work *work; /* NULL once it is withdrawn */
    struct tb_attempt *attempt;
    tb_elapsed submitted;

    /* While it is in progress. */
    struct tb_link link;
    struct tb_alarm watchdog;
    tb_elapsed started;
    tb_elapsed asked_to_stop; /* or TICKBOX_NEVER */
    uint64_t needs_exchange;  /* that must be committed before the job's code runs; or 0 */
    char id[TB_ID_SIZE];

    /* These belong to the thread that executes it. */
    struct tb_pairs *snapshot;
    struct tb_pairs *view; /* all layers of its data, made on demand */
    bool has_view;
    int data_error; /* if it could not be shown its data */
    char **changes; /* to its data, then NULL */
    size_t change_count;
    char *cause;
    char *output;
    int exit_status;
    bool crashed;
    enum tb_verdict verdict;
    struct tb_instant_text planned_text; /* made on demand */
};

static inline struct tb_jobs *tb_jobs_of(const tickbox_scheduler *scheduler)
{
    return scheduler->layers.jobs;
}

static inline struct tb_job *tb_job_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_job, link);
}

static inline struct tb_work *tb_work_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_work, link);
}

static inline struct tb_attempt *tb_attempt_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_attempt, link);
}

static inline struct tb_job_run *tb_job_run_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_job_run, link);
}

/* ---- spec.c ---- */

/* Drops a reference under the lock: if it is the last, freeing becomes a deferred call. */
void tb_job_spec_release(tickbox_scheduler *scheduler, struct tb_job_spec *spec);

/* Differs between two triggers if they may fire at different times. */
uint64_t tb_trigger_definition(const struct tb_trigger_spec *trigger);

/* ---- jobs.c ---- */

/* Whether the item of this name is the @reboot firing of a node with another name. */
bool tb_is_reboot_of_another_node(const struct tb_work *work, const char *name);

/* Also finds one that is removed. */
struct tb_job *tb_job_lookup(const struct tb_jobs *jobs, const char *name);

/* For the public functions: fails with -ENOENT, and says so. */
int tb_job_find(const struct tb_jobs *jobs, const char *name, struct tb_job **job,
                tickbox_error *error);

static inline bool tb_job_is_active(const struct tb_job *job)
{
    return !job->removed && job->spec->enabled;
}

/* Whether no two of its runs overlap. Nothing is known of a hook, so it is taken to be. */
bool tb_job_is_exclusive(const struct tb_job *job);

/* The work of its keyed one-shot or of its trigger, or NULL. */
struct tb_work *tb_job_key(const struct tb_job *job, const char *key);
struct tb_work *tb_job_trigger(const struct tb_job *job, const char *name);

/* Frees it if it is removed and nothing is left of it. */
void tb_job_check_end(struct tb_job *job);

void tb_version_release(struct tb_version *version);

/* ---- work.c ---- */

/* Copies the firing and takes a reference to its data. It belongs to no job yet. NULL: no memory.
 */
struct tb_work *tb_work_new(tickbox_item_kind kind, const char *name, const struct tb_firing *next);
void tb_work_attach(struct tb_work *work, struct tb_job *job);

/* Takes it out of its job's table, so that its name is free for another. */
void tb_work_unname(struct tb_work *work);

/* Parts it from its trigger: it sees its runs and retries through, and fires no more. */
void tb_work_retire(struct tb_work *work);

/* It must have no run in progress. */
void tb_work_free(struct tb_work *work);

/* The attempt that is to be tried again first, or NULL. */
struct tb_attempt *tb_work_next_retry(const struct tb_work *work);

/* When it next wants a run, whatever may hinder that; or TICKBOX_NEVER. */
tickbox_instant tb_work_due(const struct tb_work *work);

bool tb_work_may_start(const struct tb_work *work);

/*
 * After any change, one of these decides what the work does next: wait for its alarm, go back to
 * the store, or be freed. The second submits a run that is due by `now` without an alarm.
 */
void tb_work_plan(struct tb_work *work);
void tb_work_proceed(struct tb_work *work, tb_elapsed now);

/* Ends its next firing; one that is owed gets a `cancelled` record. It does not plan the work. */
void tb_work_cancel_firing(struct tb_work *work, const char *cause);

/* The same, and for its retries too. */
void tb_work_cancel_pending(struct tb_work *work, const char *cause);

/* Plans all of a job's work. */
void tb_job_plan(struct tb_job *job);

/* Moves what should move when the clock is set. */
void tb_work_follow_clock(struct tb_work *work, tickbox_duration step);

void tb_attempt_free(struct tb_attempt *attempt);

/* A record with all that the work knows, and a count of 1. */
tickbox_record tb_work_record(const struct tb_work *work, const char *id);

/* Records firings that never started. */
void tb_work_give_up(const struct tb_work *work, uint64_t id, tickbox_instant planned,
                     uint64_t count, tickbox_outcome outcome, const char *cause);

void tb_id_format(uint64_t id, char text[TB_ID_SIZE]);

/* ---- trigger.c ---- */

#define TB_CAUSE_EDITED "its trigger was changed or removed"

/* The first firing of a trigger that is first seen at `now`. */
struct tb_firing tb_trigger_first(const char *job, const struct tb_trigger_spec *trigger,
                                  tickbox_instant now);

/*
 * Plans the next firing again, for a trigger that was changed at `since`. It keeps its phase and
 * count unless the schedule has another rhythm. It does not plan the work.
 */
void tb_trigger_revise(struct tb_work *work, tickbox_instant since);

/* Retires the work of a trigger that a store says was removed at `since`. */
void tb_trigger_abandon(struct tb_work *work, tickbox_instant since);

/* The id that the work's next run will have. */
uint64_t tb_firing_id(const struct tb_work *work);

/* The number of firings that are past, with the next one, which must be. */
uint64_t tb_trigger_backlog(const struct tb_work *work, tickbox_instant now);

/*
 * Applies the misfire policy to what is past, and returns whether that leaves a firing to run now,
 * which is then the work's next. Its run was submitted at `submitted`.
 */
bool tb_trigger_settle(struct tb_work *work, tickbox_instant submitted, tickbox_instant now);

/* Moves on from the work's next firing, which starts or else is dropped. */
void tb_firing_consume(struct tb_work *work, tickbox_instant now, bool starts);

/* A firing has had its last try. */
void tb_firing_conclude(struct tb_work *work, tickbox_instant now);

void tb_trigger_follow_clock(struct tb_work *work, tickbox_duration step, tickbox_instant now);

/* ---- job_run.c ---- */

/* Submits the work's run. Fails only with -ENOMEM. The work may be gone when this succeeds. */
int tb_job_run_submit(struct tb_work *work, tb_elapsed now);

/* Takes back the work's run that waits, if any. */
void tb_job_run_withdraw(struct tb_work *work);

void tb_job_run_stop(struct tb_job_run *run, enum tb_stop reason);
bool tb_job_run_is_stuck(const struct tb_job_run *run, tb_elapsed now);

/* Stops every run of every job. */
void tb_jobs_stop_runs(const struct tb_jobs *jobs, enum tb_stop reason);

/* Opens `attempt`, which is all zero, for the work's next firing, and consumes that. */
void tb_attempt_open(struct tb_work *work, struct tb_attempt *attempt, uint64_t id,
                     tickbox_instant now);

/* ---- outcome.c ---- */

/* Records how a run ended, and decides on retries and follow-ups. It does not plan the work. */
void tb_job_run_conclude(struct tb_job_run *run, const struct tb_execution *execution,
                         tb_elapsed now);

/* The same for an attempt that was running when its scheduler went away. */
void tb_attempt_lose(struct tb_work *work, struct tb_attempt *attempt, tickbox_instant now);

/* ---- run_data.c ---- */

/* Lays the run's changes over its job's data. */
int tb_job_run_commit_data(const struct tb_job_run *run);
void tb_job_run_free_data(struct tb_job_run *run);

/* ---- one_shot.c ---- */

/* Adds a run that nobody waits for, such as a follow-up; `name` may be NULL. Logs a failure. */
void tb_one_shot_add(struct tb_job *job, const char *name, struct tb_firing firing);

/* Ends the wait of whoever asked for this run, or of everybody for NULL. */
void tb_one_shot_answer(struct tb_jobs *jobs, struct tb_event *record);

/* Ends the wait of those who asked for a run of this job that has not begun. */
void tb_one_shot_turn_away(const struct tb_job *job);

/* ---- pause.c ---- */

/* Notes that a name is paused, or not, and plans the job if it is one. */
int tb_pause_set(struct tb_jobs *jobs, const char *name, bool paused);

/* Replaces the paused names with `names`, which it empties. */
void tb_pause_replace(struct tb_jobs *jobs, struct tb_table *names);
int tb_pause_add_name(struct tb_table *names, const char *text);
void tb_pause_free_names(struct tb_table *names);

/* For a job that is new or changed: pauses it if its group, or everything, is paused. */
void tb_pause_inherit(struct tb_job *job);

#endif
