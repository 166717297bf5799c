/*
 * The tables of sections and keys. Released plugins may use any other word for an option, so a job
 * key that is added here must set `yields`.
 */
#include "config/syntax/keys.h"

#include "job/spec.h"

#include <limits.h>
#include <string.h>

const struct tb_section_rules tb_section_rules[] = {
    [TB_SECTION_SCHEDULER] = {"scheduler", .named = false, .has_options = false},
    [TB_SECTION_DEFAULTS] = {"defaults", .named = false, .has_options = true},
    [TB_SECTION_EXECUTOR] = {"executor", .named = true, .has_options = true},
    [TB_SECTION_STORE] = {"store", .named = false, .has_options = true},
    [TB_SECTION_LISTENER] = {"listener", .named = true, .has_options = true},
    [TB_SECTION_CALENDAR] = {"calendar", .named = true, .has_options = false},
    [TB_SECTION_LOCK] = {"lock", .named = true, .has_options = false},
    [TB_SECTION_JOB] = {"job", .named = true, .has_options = true},
    [TB_SECTION_TRIGGER] = {"trigger", .named = true, .has_options = false},
    [TB_SECTION_SCHEDULE] = {"schedule", .named = false, .has_options = false},
    [TB_SECTION_STORED_SCHEDULE] = {"schedule", .named = false, .has_options = false},
};

#define IN(kind) (1U << TB_SECTION_##kind)

enum {
    SCHEDULER = IN(SCHEDULER),
    CALENDAR = IN(CALENDAR),
    JOB = IN(JOB) | IN(DEFAULTS),
    TRIGGER = JOB | IN(TRIGGER) | IN(STORED_SCHEDULE),
    SCHEDULE = TRIGGER | IN(SCHEDULE),
    PLUGIN = JOB | IN(EXECUTOR) | IN(STORE) | IN(LISTENER),
};

enum { MILLION = 1000 * 1000, MEBIBYTE = 1 << 20 };

static const char *const overlaps[] = {
    [TB_OVERLAP_WAIT] = "wait", [TB_OVERLAP_SKIP] = "skip", NULL};
static const char *const scopes[] = {[TB_SCOPE_JOB] = "job", [TB_SCOPE_KEY] = "key", NULL};
static const char *const recoveries[] = {
    [TB_RECOVER_RERUN] = "rerun", [TB_RECOVER_SKIP] = "skip", NULL};
static const char *const modes[] = {[TICKBOX_FIXED_RATE] = "fixed-rate",
                                    [TICKBOX_FIXED_DELAY] = "fixed-delay",
                                    [TICKBOX_FROM_START] = "from-start",
                                    NULL};
static const char *const misfires[] = {[TB_MISFIRE_RUN_ONCE] = "run-once",
                                       [TB_MISFIRE_SKIP] = "skip",
                                       [TB_MISFIRE_RUN_ALL] = "run-all",
                                       NULL};

const struct tb_key_rules tb_key_rules[] = {
    [TB_KEY_PLUGIN_PATH] = {"plugin_path", SCHEDULER, .type = TB_VALUE_PATHS},
    [TB_KEY_INCLUDE] = {"include", SCHEDULER, .type = TB_VALUE_WORDS},
    [TB_KEY_SOCKET] = {"socket", SCHEDULER, .type = TB_VALUE_PATH},
    [TB_KEY_SHUTDOWN_TIMEOUT] = {"shutdown_timeout", SCHEDULER, TB_VALUE_DURATION,
                                 .fallback = 30 * TICKBOX_SECOND},
    [TB_KEY_NODE] = {"node", SCHEDULER, .type = TB_VALUE_NAME},
    [TB_KEY_ALLOW_READ] = {"allow_read", SCHEDULER, .type = TB_VALUE_WORDS},
    [TB_KEY_ALLOW_CONTROL] = {"allow_control", SCHEDULER, .type = TB_VALUE_WORDS},
    [TB_KEY_LOG_DIR] = {"log_dir", SCHEDULER, .type = TB_VALUE_PATH},
    [TB_KEY_KEEP_LOGS] = {"keep_logs", SCHEDULER, TB_VALUE_DURATION, TICKBOX_HOUR * 24 * 14,
                          .least = 1},
    [TB_KEY_MAX_LOG_SIZE] = {"max_log_size", SCHEDULER, TB_VALUE_SIZE, INT64_C(1024) * MEBIBYTE,
                             .least = MEBIBYTE},

    [TB_KEY_PLUGIN] = {"plugin", PLUGIN, .type = TB_VALUE_PLUGIN},
    [TB_KEY_EXECUTOR] = {"executor", SCHEDULER | JOB, .type = TB_VALUE_NAME},
    [TB_KEY_GROUP] = {"group", JOB, .type = TB_VALUE_NAME},
    [TB_KEY_DESCRIPTION] = {"description", JOB, TB_VALUE_TEXT, .yields = true},
    [TB_KEY_ENABLED] = {"enabled", JOB, TB_VALUE_BOOLEAN, .fallback = true},
    [TB_KEY_DATA] = {"data", TRIGGER, .type = TB_VALUE_PAIR},
    [TB_KEY_OVERLAP] = {"overlap", JOB, TB_VALUE_CHOICE, .choices = overlaps},
    [TB_KEY_OVERLAP_SCOPE] = {"overlap_scope", JOB, TB_VALUE_CHOICE, .choices = scopes},
    [TB_KEY_TIMEOUT] = {"timeout", JOB, TB_VALUE_DURATION, TICKBOX_FOREVER, .least = 1},
    [TB_KEY_KILL_AFTER] = {"kill_after", JOB, TB_VALUE_DURATION, .fallback = 5 * TICKBOX_SECOND},
    [TB_KEY_RETRIES] = {"retries", JOB, TB_VALUE_INTEGER, .most = MILLION},
    [TB_KEY_RETRY_DELAY] = {"retry_delay", JOB, TB_VALUE_DURATION, .fallback = TICKBOX_SECOND},
    [TB_KEY_RETRY_MAX_DELAY] = {"retry_max_delay", JOB, TB_VALUE_DURATION,
                                .fallback = TICKBOX_HOUR},
    [TB_KEY_ISOLATE] = {"isolate", JOB, .type = TB_VALUE_BOOLEAN},
    [TB_KEY_MEMORY_LIMIT] = {"memory_limit", JOB, TB_VALUE_SIZE, .least = MEBIBYTE},
    [TB_KEY_RECOVER] = {"recover", JOB, TB_VALUE_CHOICE, .choices = recoveries},
    [TB_KEY_ON_START] = {"on_start", JOB, TB_VALUE_WORDS, .yields = true},
    [TB_KEY_ON_SUCCESS] = {"on_success", JOB, .type = TB_VALUE_WORDS},
    [TB_KEY_ON_FAILURE] = {"on_failure", JOB, .type = TB_VALUE_WORDS},
    [TB_KEY_ON_OUTPUT] = {"on_output", JOB, TB_VALUE_WORDS, .yields = true},
    [TB_KEY_ON_OVERDUE] = {"on_overdue", JOB, TB_VALUE_WORDS, .yields = true},
    [TB_KEY_ON_RECOVERY] = {"on_recovery", JOB, TB_VALUE_WORDS, .yields = true},
    [TB_KEY_EXPECT_SUCCESS_EVERY] = {"expect_success_every", JOB, TB_VALUE_DURATION,
                                     TICKBOX_FOREVER, .least = 1},
    [TB_KEY_MAX_WAIT] = {"max_wait", JOB, TB_VALUE_DURATION, TICKBOX_HOUR, .least = 1,
                         .yields = true},
    [TB_KEY_ALLOW_SUBMIT] = {"allow_submit", JOB, TB_VALUE_WORDS, .yields = true},
    [TB_KEY_LOCK] = {"lock", JOB, TB_VALUE_WORDS, .yields = true},

    [TB_KEY_JOB] = {"job", IN(TRIGGER), .type = TB_VALUE_WORDS},
    [TB_KEY_AT] = {"at", SCHEDULE, .type = TB_VALUE_WORDS},
    [TB_KEY_EVERY] = {"every", SCHEDULE, .type = TB_VALUE_WORDS},
    [TB_KEY_CRON] = {"cron", SCHEDULE | CALENDAR, .type = TB_VALUE_WORDS},
    [TB_KEY_NTH_DAY] = {"nth_day", SCHEDULE, .type = TB_VALUE_WORDS},
    [TB_KEY_AFTER] = {"after", SCHEDULE, .type = TB_VALUE_WORDS},
    [TB_KEY_START] = {"start", SCHEDULE, .type = TB_VALUE_WORDS},
    [TB_KEY_END] = {"end", SCHEDULE, .type = TB_VALUE_WORDS},
    [TB_KEY_WINDOW] = {"window", SCHEDULE, .type = TB_VALUE_WORDS},
    [TB_KEY_MODE] = {"mode", SCHEDULE, TB_VALUE_CHOICE, .choices = modes},
    [TB_KEY_COUNT] = {"count", SCHEDULE, TB_VALUE_INTEGER, .least = 1, .most = INT64_MAX},
    [TB_KEY_TIMEZONE] = {"timezone", SCHEDULER | SCHEDULE, .type = TB_VALUE_WORDS},
    [TB_KEY_EXCEPT] = {"except", TRIGGER, .type = TB_VALUE_WORDS},
    [TB_KEY_JITTER] = {"jitter", TRIGGER, .type = TB_VALUE_DURATION},
    [TB_KEY_PRIORITY] = {"priority", TRIGGER, TB_VALUE_INTEGER, .least = -MILLION, .most = MILLION},
    [TB_KEY_MISFIRE] = {"misfire", TRIGGER, TB_VALUE_CHOICE, .choices = misfires},
    [TB_KEY_GRACE] = {"grace", TRIGGER, TB_VALUE_DURATION, .fallback = TICKBOX_MINUTE},
    [TB_KEY_MAX_CATCH_UP] = {"max_catch_up", TRIGGER, TB_VALUE_INTEGER, .fallback = 1000,
                             .least = 1, .most = INT_MAX},

    [TB_KEY_WEEKDAYS] = {"weekdays", CALENDAR, .type = TB_VALUE_WORDS},
    [TB_KEY_DATES] = {"dates", CALENDAR, .type = TB_VALUE_WORDS},
    [TB_KEY_YEARLY] = {"yearly", CALENDAR, .type = TB_VALUE_WORDS},
    [TB_KEY_MONTHLY] = {"monthly", CALENDAR, .type = TB_VALUE_WORDS},
    [TB_KEY_HOURS] = {"hours", CALENDAR, .type = TB_VALUE_WORDS},

    [TB_KEY_HOLDERS] = {"holders", IN(LOCK), TB_VALUE_INTEGER, .fallback = 1, .least = 1,
                        .most = MILLION},
    [TB_KEY_RATE] = {"rate", IN(LOCK), .type = TB_VALUE_WORDS},
};

bool tb_key_is_in(enum tb_key key, enum tb_section_kind kind)
{
    return key < TB_KEYS && (tb_key_rules[key].sections & (1U << kind)) != 0;
}

enum tb_key tb_key_find(const char *name)
{
    const size_t length = strcspn(name, ".");

    for (enum tb_key key = 0; key < TB_KEYS; key++) {
        const struct tb_key_rules *const rules = &tb_key_rules[key];

        if (rules->name[0] == name[0] && strncmp(rules->name, name, length) == 0 &&
            rules->name[length] == '\0' && (name[length] == '\0' || rules->type == TB_VALUE_PAIR))
            return key;
    }
    return TB_KEY_OTHER;
}

void tb_keys_offer(enum tb_section_kind kind, struct tb_nearest *nearest)
{
    for (enum tb_key key = 0; key < TB_KEYS; key++) {
        if (tb_key_is_in(key, kind))
            tb_nearest_offer(nearest, tb_key_rules[key].name);
    }
}
