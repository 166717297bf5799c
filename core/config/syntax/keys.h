/*
 * The kinds of sections and their keys. Parsing, validation and
 * suggestions all read these tables.
 */
#ifndef TB_CONFIG_SYNTAX_KEYS_H
#define TB_CONFIG_SYNTAX_KEYS_H

#include "util/nearest.h"

#include <stdbool.h>
#include <stdint.h>

enum tb_section_kind {
    TB_SECTION_SCHEDULER,
    TB_SECTION_DEFAULTS,
    TB_SECTION_EXECUTOR,
    TB_SECTION_STORE,
    TB_SECTION_LISTENER,
    TB_SECTION_CALENDAR,
    TB_SECTION_LOCK,
    TB_SECTION_JOB,
    TB_SECTION_TRIGGER,
    TB_SECTION_KINDS,

    /* No file has these. */
    TB_SECTION_SCHEDULE = TB_SECTION_KINDS, /* of tickbox_schedule_new() */
    TB_SECTION_STORED_SCHEDULE,             /* a trigger without a name or a job */
};

struct tb_section_rules {
    const char *word;
    bool named;
    bool has_options; /* it names a plugin, whose options are further keys */
};

extern const struct tb_section_rules tb_section_rules[TB_SECTION_STORED_SCHEDULE + 1];

enum tb_key {
    TB_KEY_PLUGIN_PATH,
    TB_KEY_INCLUDE,
    TB_KEY_SOCKET,
    TB_KEY_SHUTDOWN_TIMEOUT,
    TB_KEY_NODE,
    TB_KEY_ALLOW_READ,
    TB_KEY_ALLOW_CONTROL,
    TB_KEY_LOG_DIR,
    TB_KEY_KEEP_LOGS,
    TB_KEY_MAX_LOG_SIZE,

    TB_KEY_PLUGIN,
    TB_KEY_EXECUTOR,
    TB_KEY_GROUP,
    TB_KEY_DESCRIPTION,
    TB_KEY_ENABLED,
    TB_KEY_DATA,
    TB_KEY_OVERLAP,
    TB_KEY_OVERLAP_SCOPE,
    TB_KEY_TIMEOUT,
    TB_KEY_KILL_AFTER,
    TB_KEY_RETRIES,
    TB_KEY_RETRY_DELAY,
    TB_KEY_RETRY_MAX_DELAY,
    TB_KEY_ISOLATE,
    TB_KEY_MEMORY_LIMIT,
    TB_KEY_RECOVER,
    TB_KEY_ON_START,
    TB_KEY_ON_SUCCESS,
    TB_KEY_ON_FAILURE,
    TB_KEY_ON_OUTPUT,
    TB_KEY_ON_OVERDUE,
    TB_KEY_ON_RECOVERY,
    TB_KEY_EXPECT_SUCCESS_EVERY,
    TB_KEY_MAX_WAIT,
    TB_KEY_ALLOW_SUBMIT,
    TB_KEY_LOCK,

    TB_KEY_JOB,
    TB_KEY_AT,
    TB_KEY_EVERY,
    TB_KEY_CRON,
    TB_KEY_NTH_DAY,
    TB_KEY_AFTER,
    TB_KEY_START,
    TB_KEY_END,
    TB_KEY_WINDOW,
    TB_KEY_MODE,
    TB_KEY_COUNT,
    TB_KEY_TIMEZONE,
    TB_KEY_EXCEPT,
    TB_KEY_JITTER,
    TB_KEY_PRIORITY,
    TB_KEY_MISFIRE,
    TB_KEY_GRACE,
    TB_KEY_MAX_CATCH_UP,

    TB_KEY_WEEKDAYS,
    TB_KEY_DATES,
    TB_KEY_YEARLY,
    TB_KEY_MONTHLY,
    TB_KEY_HOURS,

    TB_KEY_HOLDERS,
    TB_KEY_RATE,

    TB_KEYS,
    TB_KEY_OTHER = TB_KEYS, /* perhaps a plugin's option */

    TB_FIRST_JOB_KEY = TB_KEY_PLUGIN,
    TB_LAST_JOB_KEY = TB_KEY_JOB - 1,
    TB_FIRST_TRIGGER_KEY = TB_KEY_AT,
    TB_LAST_TRIGGER_KEY = TB_KEY_MAX_CATCH_UP,
};

enum tb_value_type {
    TB_VALUE_WORDS,  /* read by whatever uses them, such as a cron expression */
    TB_VALUE_NAME,   /* held to the rules for the names of sections */
    TB_VALUE_PLUGIN, /* a name or, with a slash, a path */
    TB_VALUE_PATH,
    TB_VALUE_PATHS,    /* separated by colons */
    TB_VALUE_PAIR,     /* KEY.NAME = free text */
    TB_VALUE_TEXT,     /* free text */
    TB_VALUE_VERBATIM, /* a command: exactly as typed */
    TB_VALUE_BOOLEAN,
    TB_VALUE_CHOICE,
    TB_VALUE_INTEGER,
    TB_VALUE_DURATION,
    TB_VALUE_SIZE,
};

struct tb_key_rules {
    const char *name;
    unsigned sections; /* a bit for each kind that has the key */
    enum tb_value_type type;
    int64_t fallback; /* the number that stands for an absent key */
    int64_t least;
    int64_t most;               /* of an integer */
    const char *const *choices; /* in the order of their enum, and then NULL */
    bool yields;                /* to a plugin's option of the same name */
};

extern const struct tb_key_rules tb_key_rules[TB_KEYS];

bool tb_key_is_in(enum tb_key key, enum tb_section_kind kind);

/* Finds a key of any kind of section, in lower case and with underscores; or TB_KEY_OTHER. */
enum tb_key tb_key_find(const char *name);

/* Offers each key that a kind of section has. */
void tb_keys_offer(enum tb_section_kind kind, struct tb_nearest *nearest);

#endif
