/* The jobs and triggers that a history is played with, and their settings as a user writes them. */
#ifndef EXPLORER_DEFINITION_H
#define EXPLORER_DEFINITION_H

#include "util/text.h"

#define SECONDS(count) ((count)*TICKBOX_SECOND)
#define DAY            (24 * TICKBOX_HOUR)
#define GROUP          "pair"
#define RATE_PERIOD    SECONDS(8)
#define GRACE          SECONDS(3)                   /* under `misfire = skip` */
#define START          SECONDS(INT64_C(1798761600)) /* 2027-01-01T00:00:00Z */

enum {
    NONE = -1,       /* in place of a job, trigger, key or operation */
    CODE_JOB = 3,    /* The jobs before it are in a file, and this one is added from code. */
    JOBS = 4,        /* without the follower */
    FOLLOWER = JOBS, /* Every file has it, and it runs after the jobs that are `followed`. */
    TRIGGERS = 2,    /* for each job */
    KEYS = 3,        /* for each job, that are submitted and scheduled */
    BACKFILL_KEY = KEYS,
    ALL_KEYS = KEYS + 1,
    GROUPED_JOBS = 2, /* the first ones are in the group GROUP */
    LOCKS = 2,
};

enum overlap { OVERLAP_WAIT, OVERLAP_SKIP, OVERLAP_BY_KEY, OVERLAP_FREELY, OVERLAPS };

/* What stays the same about a job throughout a history, and on all nodes. */
struct job_traits {
    enum overlap overlap;
    unsigned retries;
    bool reruns; /* `recover = rerun` */
    bool times_out;
    bool followed;
    unsigned locks; /* a bit for each */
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
    int excepts; /* not 0 if it names the calendar */
};

enum presence { PRESENCE_ENABLED, PRESENCE_DISABLED, PRESENCE_ABSENT, PRESENCES };

/* What one node has of a job. */
struct job_definition {
    enum presence presence;
    struct trigger_definition triggers[TRIGGERS];
};

/* A lock has a rate throughout a history, or never. */
struct lock_definition {
    int holders;
    int rate; /* the starts in RATE_PERIOD, or 0 */
};

/* What the calendar leaves out of each minute. */
enum calendar { CALENDAR_NOTHING, CALENDAR_FIRST_HALF, CALENDAR_SECOND_HALF, CALENDARS };

/* The sections that all nodes have alike, as the manual asks. */
struct common_sections {
    struct lock_definition locks[LOCKS];
    enum calendar calendar;
};

struct name {
    char text[32];
};

const char *job_name(int job);
const char *key_name(int key);
struct name trigger_name(int job, int trigger, const struct trigger_definition *definition);

/* Each takes NULL, and gives NONE for it. A trigger keeps its number when it is renamed. */
int job_named(const char *name);
int trigger_named(const char *name);

/* The key of a run or record of a job. That of a backfill has none, but its planned time tells. */
int key_of(int job, const char *key, tickbox_instant planned);

/* Each backfill has a range of its own, by the number of its request. */
#define BACKFILL_LENGTH SECONDS(40)
tickbox_instant start_of_backfill(int request);
int request_of_backfill(tickbox_instant planned);

bool is_exclusive(const struct job_traits *traits);
bool repeats(const struct trigger_definition *definition);

bool has_rate(const struct trigger_definition *definition); /* it fires once in each period */
bool has_lock(const struct job_traits *traits, int lock);
bool leaves_out(enum calendar calendar, tickbox_instant instant);

/* Whether the two have one name and fire at the same times. */
bool is_same_schedule(const struct trigger_definition *a, const struct trigger_definition *b);

/* These add "key=value" for each setting, with `separator` after each. */
void write_job(struct tb_text *text, int job, const struct job_traits *traits,
               const char *separator);
void write_schedule(struct tb_text *text, int key, const struct trigger_definition *definition,
                    const char *separator);
void write_common_sections(struct tb_text *text, const struct common_sections *sections,
                           const char *separator);
void write_trigger(struct tb_text *text, int job, int trigger,
                   const struct trigger_definition *definition, const char *separator);

#endif
