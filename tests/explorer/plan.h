/*
 * A plan: the jobs that a history begins with, and the operations that follow. It comes from a seed
 * alone. An operation that does not apply when its turn comes does nothing, so any may be left out.
 */
#ifndef EXPLORER_PLAN_H
#define EXPLORER_PLAN_H

#include "explorer/definition.h"

enum { MAX_NODES = 3, MAX_OPERATIONS = 48 };

enum operation_kind {
    OPERATION_SUBMIT,
    OPERATION_SCHEDULE,
    OPERATION_BACKFILL,
    OPERATION_CANCEL,
    OPERATION_RUN_NOW,
    OPERATION_RETRY,
    OPERATION_INTERRUPT,
    OPERATION_PAUSE,
    OPERATION_RESUME,
    OPERATION_LOOK,
    OPERATION_BEHAVE,
    OPERATION_SET_TRIGGER,
    OPERATION_SET_PRIORITY,
    OPERATION_RENAME_TRIGGER,
    OPERATION_SET_PRESENCE,
    OPERATION_COPY_JOBS,

    /* From here on they are done to the machines, and kept as requests too. */
    OPERATION_SET_LOCK,
    OPERATION_SET_CALENDAR,
    OPERATION_STEP_CLOCK,
    OPERATION_START,
    OPERATION_STOP,
    OPERATION_CRASH,
    OPERATION_CUT,
    OPERATION_DEAFEN,
    OPERATION_SUSPEND,
    OPERATION_KINDS,
};

/* What a pause, a resume or an interrupt is for. */
enum scope { SCOPE_JOB, SCOPE_ALL, SCOPE_GROUP, SCOPE_TRIGGER, SCOPE_KEY, SCOPE_RUN };

/* How the runs of a job go. */
struct behaviour {
    tickbox_duration takes;
    unsigned failures; /* the attempts that fail before one succeeds */
    bool gives_up;     /* a failure is for good */
    bool postpones;    /* the first run of each firing asks to come back later */
    bool checkpoints;  /* as it begins */
    bool lingers;      /* once it is asked to stop, it goes on until it would be killed */
};

#define POSTPONEMENT SECONDS(4)

/* The exchange at which a crash or a cut happens. */
struct fault_point {
    int exchanges;      /* those that pass before it; NONE for a crash that does not wait for one */
    bool commits;       /* the store commits it, and the node does not learn that */
    bool after_a_start; /* exchanges count from the next start of a run on the node */
};

/* Each kind reads the fields that it needs. */
struct operation {
    enum operation_kind kind;
    int node;
    int other_node; /* whose jobs are copied */
    int job;
    int trigger;
    int key;
    enum scope scope;
    bool by_sql;   /* a submit, schedule or cancel goes to the database and not to a node */
    bool absolute; /* a submit names an instant, and no delay */
    bool deadly;   /* each run of a submit crashes its node, which then starts again */
    bool is_wrong; /* a schedule from SQL names a zone that there is not */
    bool at_once;  /* a stop cancels the runs in progress */
    tickbox_duration amount; /* a submit's delay, a step of the clock, or how long a fault lasts */
    struct behaviour behaviour;
    struct trigger_definition definition;
    enum presence presence;
    int lock;
    struct lock_definition limits;
    enum calendar calendar;
    struct fault_point point;
    tickbox_duration then_wait;
};

enum plan_kind {
    PLAN_SAME,    /* one node without faults, to be played on each backend */
    PLAN_ALONE,   /* one node with faults, on SQLite */
    PLAN_CLUSTER, /* one to three nodes with faults, on PostgreSQL */
    PLAN_KINDS,
};

struct plan {
    uint64_t seed;
    enum plan_kind kind;
    int nodes;
    int threads; /* of each executor on each node */
    struct job_traits traits[JOBS + 1];
    struct job_definition jobs[JOBS];
    struct common_sections common;
    struct operation operations[MAX_OPERATIONS];
    int operation_count;
};

void plan_make(struct plan *plan, enum plan_kind kind, uint64_t seed);

#endif
