/* The jobs and triggers that a history is played with, and their settings as a user writes them. */
#ifndef EXPLORER_DEFINITION_H
#define EXPLORER_DEFINITION_H

#include "util/text.h"

#define SECONDS(count) ((count)*TICKBOX_SECOND)
#define START          SECONDS(INT64_C(1798761600)) /* 2027-01-01T00:00:00Z */

enum {
    NONE = -1,       /* in place of a job, trigger, key or operation */
    CODE_JOB = 3,    /* The jobs before it are in a file, and this one is added from code. */
    JOBS = 4,        /* without the follower */
    FOLLOWER = JOBS, /* Every file has it, and it runs after the jobs that are `followed`. */
    TRIGGERS = 2,    /* for each job */
    KEYS = 3,        /* for each job */
};

enum overlap { OVERLAP_WAIT, OVERLAP_SKIP, OVERLAP_BY_KEY, OVERLAP_FREELY, OVERLAPS };

/* What stays the same about a job throughout a history, and on all nodes. */
struct job_traits {
    enum overlap overlap;
    unsigned retries;
    bool reruns; /* `recover = rerun` */
    bool times_out;
    bool followed;
};

#define FOLLOWER_TRAITS ((struct job_traits){.overlap = OVERLAP_FREELY, .reruns = true})

enum rule { RULE_NONE, RULE_EVERY, RULE_CRON, RULE_FIXED_DELAY, RULE_AFTER, RULE_AT, RULES };
enum misfire { MISFIRE_RUN_ONCE, MISFIRE_SKIP, MISFIRE_RUN_ALL, MISFIRES };

struct trigger_definition {
    enum rule rule;
    int seconds; /* its period or delay, or its instant counted from START */
    enum misfire misfire;
    int priority;
    int renames; /* part of its name */
};

enum presence { PRESENCE_ENABLED, PRESENCE_DISABLED, PRESENCE_ABSENT, PRESENCES };

/* What one node has of a job. */
struct job_definition {
    enum presence presence;
    struct trigger_definition triggers[TRIGGERS];
};

struct name {
    char text[32];
};

const char *job_name(int job);
const char *key_name(int key);
struct name trigger_name(int job, int trigger, const struct trigger_definition *definition);

/* Each takes NULL, and gives NONE for it. A trigger keeps its number when it is renamed. */
int job_named(const char *name);
int key_named(const char *name);
int trigger_named(const char *name);

bool is_exclusive(const struct job_traits *traits);
bool repeats(const struct trigger_definition *definition);

/* Whether the two have one name and fire at the same times. */
bool is_same_schedule(const struct trigger_definition *a, const struct trigger_definition *b);

/* These add "key=value" for each setting, with `separator` after each. */
void write_job(struct tb_text *text, const struct job_traits *traits, const char *separator);
void write_trigger(struct tb_text *text, int job, int trigger,
                   const struct trigger_definition *definition, const char *separator);

#endif
