/*
 * What was seen while a plan was played, which is all that the checks may look at: the runs as the
 * jobs themselves saw them, the answers to requests, the scheduler's history, and the conditions
 * that held meanwhile. The story tells the same in words.
 */
#ifndef EXPLORER_EVIDENCE_H
#define EXPLORER_EVIDENCE_H

#include "explorer/plan.h"

#include <pthread.h>

enum { MAX_RUNS = 2048, MAX_RECORDS = 4096, MAX_SPANS = 8192, MAX_REQUESTS = 8 * MAX_OPERATIONS };

/*
 * Nodes take turns to play each tick, so their times differ by up to a tick, and only `order` says
 * what came first.
 */
#define TICK TICKBOX_SECOND

struct moment {
    uint64_t order;
    tickbox_duration time; /* since the history began; steps of the clock do not change it */
};

#define NOT_YET ((struct moment){UINT64_MAX, TICKBOX_FOREVER})

enum run_end { RUN_GOING, RUN_SUCCEEDED, RUN_FAILED, RUN_POSTPONED, RUN_STOPPED, RUN_KILLED };

struct run {
    struct name id;
    int node;
    int job;
    int trigger;              /* or NONE, also in a backfill */
    int key;                  /* or NONE */
    int request;              /* the submit, schedule or backfill that it is for; or NONE */
    struct name trigger_name; /* or "" */
    unsigned attempt;
    struct trigger_definition definition; /* of its trigger, on its node */
    tickbox_instant planned;
    tickbox_instant started;
    struct moment began;
    long successes;  /* of its job so far, according to the job's data */
    long checkpoint; /* the number of the run that made the last, by the job's data; or NONE */
    struct lock_definition limits[LOCKS]; /* the widest by which it may have been given its locks */
    struct moment stopped;                /* when it was asked to stop, or else when it ended */
    struct moment ended;
    struct moment fetched; /* as `heard`, but a repeated exchange counts as of its first try */
    struct moment heard;   /* when its node had last heard from the store, as it began */
    enum run_end end;
    bool enabled;                /* its node had the job enabled */
    bool outlived_lease;         /* it was in progress when that of its node ended */
    bool was_suspended;          /* then, so that nothing could stop it */
    bool has_checkpoint;         /* it made one, and was told that it is durable */
    const struct record *record; /* from link_records(); or NULL */
};

enum answer {
    ANSWER_DONE,
    ANSWER_REFUSED,
    ANSWER_UNCERTAIN, /* the store failed or the node crashed, so it may have taken effect */
};

/*
 * An operation that was carried out. OPERATION_SET_PRESENCE stands for tickbox_job_remove(), and
 * OPERATION_SET_TRIGGER for any change to a node's definition of a job.
 */
struct request {
    struct operation operation;
    struct moment asked;
    struct moment answered;
    enum answer answer;
    int result;         /* or 0 after a failure */
    bool calm;          /* no fault was in effect */
    struct name target; /* the trigger or run that its scope names */
};

struct record {
    struct name id;
    int job;
    int trigger;
    int key;
    tickbox_outcome outcome;
    unsigned attempt;
    uint64_t count;
    tickbox_instant planned;
    tickbox_instant started;
    tickbox_instant ended;
    tickbox_duration announced; /* the time at which a listener got it, if this is its copy */
    char words[256];

    /* link_records() works these out from the earlier records with the same id. */
    bool is_first;
    bool is_last;
    bool failed_for_good;
    unsigned failures; /* since it was last retried by hand, this one included */
    unsigned revivals; /* the times that it went on after it had failed for good */
};

enum span_kind {
    SPAN_CALM,    /* no fault was in effect */
    SPAN_IN_LINE, /* nothing but its locks kept a run of the key from starting, and no operation
                     came */
    SPAN_READY,   /* nothing kept a run of the key from starting */
    SPAN_FIRING,  /* the same for a trigger, and every node with the job had it as one that repeats
                   */
    SPAN_AGREED,  /* every node that was up had the trigger alike, and no clock was set */
    SPAN_KINDS,
};

/* A stretch of time in which a condition held. */
struct span {
    enum span_kind kind;
    int job;
    int trigger;                          /* or NONE */
    int key;                              /* or NONE */
    struct trigger_definition definition; /* where nodes differ, that with the longest period */
    tickbox_duration from;
    tickbox_duration to;
    tickbox_instant zero; /* what the clocks would have shown at the time 0 */
};

/* How the history ended, after it had been calm for a while. */
struct ending {
    tickbox_duration time;
    tickbox_instant instant;
    bool runnable[JOBS + 1]; /* some node had the job enabled, and none disabled */
    uint64_t pending_keys[JOBS + 1];
    int health_problems;
    bool may_have_orphans; /* triggers from code that no node has, and none has removed */
};

struct evidence {
    const struct plan *plan;

    pthread_mutex_t lock; /* guards all below while the plan is played */
    uint64_t order;
    struct run runs[MAX_RUNS]; /* in the order in which they began */
    int run_count;
    struct request requests[MAX_REQUESTS];
    int request_count;
    struct record announced[MAX_RECORDS]; /* to listeners */
    int announced_count;
    struct record records[MAX_RECORDS]; /* the history at the end, oldest first */
    int record_count;
    int refusal_count; /* the records of wrong schedules, which are kept out of both */
    struct span spans[MAX_SPANS];
    int span_count;
    struct ending ending;
};

/* These walk the arrays of `evidence`. */
#define EACH_IN(type, each, array, count)                                                          \
    for (const type *(each) = (array); (each) < (array) + (count); (each)++)
#define EACH_ANNOUNCED(each)                                                                       \
    EACH_IN (struct record, each, evidence->announced, evidence->announced_count)
#define EACH_RUN(each)    EACH_IN (struct run, each, evidence->runs, evidence->run_count)
#define EACH_RECORD(each) EACH_IN (struct record, each, evidence->records, evidence->record_count)
#define EACH_SPAN(each)   EACH_IN (struct span, each, evidence->spans, evidence->span_count)
#define EACH_REQUEST(each)                                                                         \
    EACH_IN (struct request, each, evidence->requests, evidence->request_count)

struct evidence *evidence_new(const struct plan *plan);
void evidence_free(struct evidence *evidence);

/* Adds a line to the story, and returns its moment. The caller holds the lock. */
struct moment evidence_tell(struct evidence *evidence, tickbox_duration time, int node,
                            const char *format, ...) TICKBOX_PRINTF(4, 5);

struct record record_copy(const tickbox_record *record);

/* Whether a request may have taken effect. */
bool may_count(const struct request *request);

/* Whether a request gives the key work, cancels it, or removes its job. */
bool concerns_key(const struct request *request, int job, int key);

/* How long after a submit, schedule or backfill its first run is due, at the earliest. */
tickbox_duration first_delay(const struct operation *operation);

/* The first request after `submit` that may have replaced or cancelled it, or NULL. */
const struct request *next_for_key(const struct evidence *evidence, const struct request *submit);

/* The sum of the steps of the clock in one direction (1 or -1) since a moment, as a positive. */
tickbox_duration steps_since(const struct evidence *evidence, struct moment since, int direction);

/* The steps back that are too short to have schedules planned afresh, as a positive sum. */
tickbox_duration short_steps_back(const struct evidence *evidence);

bool was_clock_set(const struct evidence *evidence);
bool went_back_for_days(const struct evidence *evidence);

/* The last request of a kind that may count, for a job or for NONE any, before an order; or NULL.
 */
const struct request *last_request(const struct evidence *evidence, enum operation_kind kind,
                                   int job, uint64_t before);

/* The calendar that all nodes had at a time. */
enum calendar calendar_at(const struct evidence *evidence, tickbox_duration time);

bool is_same_id(const struct name *a, const struct name *b);

/* Sets of outcomes, as bits. */
#define OUTCOME(name) (1U << TICKBOX_OUTCOME_##name)
#define FAILURES      (OUTCOME(FAILED) | OUTCOME(TIMED_OUT))
bool has_outcome(const struct record *record, unsigned outcomes);

/* Whether a record's cause has these words. */
bool says(const struct record *record, const char *words);

/* The causes that the explorer's jobs give. */
#define CAUSE_GIVES_UP  "it gives up"
#define CAUSE_POSTPONED "it comes back later"

#endif
