/* A scheduler on the virtual clock that keeps a trace of its records. */
#include "unit/rig.h"

#include <inttypes.h>
#include <stdio.h>

#define REQUIRE_OK(call)                                                                           \
    do {                                                                                           \
        tickbox_error error = {""};                                                                \
        if ((call) < 0)                                                                            \
            check_abandon(error.message, __FILE__, __LINE__);                                      \
    } while (0)

int64_t rig_seconds(tickbox_instant instant)
{
    return (instant - RIG_START) / TICKBOX_SECOND;
}

void rig_note(struct rig *rig, const char *format, ...)
{
    va_list arguments;

    pthread_mutex_lock(&rig->lock);
    tb_text_add(&rig->trace, rig->trace.length > 0 ? ", " : "");
    va_start(arguments, format);
    tb_text_vformat(&rig->trace, format, arguments);
    va_end(arguments);
    pthread_mutex_unlock(&rig->lock);
}

const char *rig_trace(struct rig *rig)
{
    pthread_mutex_lock(&rig->lock);
    tb_text_free(&rig->taken);
    rig->taken = rig->trace;
    rig->trace = (struct tb_text){0};
    pthread_mutex_unlock(&rig->lock);
    return tb_text_string(&rig->taken);
}

static void trace(tickbox_event event, const tickbox_record *record, void *argument)
{
    struct rig *const rig = argument;
    struct tb_text entry = {0};

    if (event == TICKBOX_EVENT_OUTPUT) {
        CHECK(record->ended >= record->started && record->ended != TICKBOX_NEVER);
        rig_note(rig, "\"%s\"", record->output);
        return;
    }

    tb_text_format(&entry, "%s %s %" PRId64, record->job, tickbox_outcome_name(record->outcome),
                   rig_seconds(record->planned));
    if (record->started != TICKBOX_NEVER && record->started != record->planned)
        tb_text_format(&entry, "@%" PRId64, rig_seconds(record->started));
    if (record->count > 1)
        tb_text_format(&entry, "x%" PRIu64, record->count);
    if (record->attempt > 1)
        tb_text_format(&entry, "#%u", record->attempt);
    if (record->key)
        tb_text_format(&entry, "/%s", record->key);
    if (record->cause)
        (void)snprintf(rig->cause, sizeof rig->cause, "%s", record->cause);
    rig_note(rig, "%s", tb_text_string(&entry));
    tb_text_free(&entry);
}

static void keep_log(tickbox_log_level level, const char *message, void *argument)
{
    struct rig *const rig = argument;

    (void)level;
    pthread_mutex_lock(&rig->lock);
    tb_text_format(&rig->log, "%s\n", message);
    pthread_mutex_unlock(&rig->lock);
}

void rig_restart(struct rig *rig, const char *executor)
{
    char setting[64];

    tickbox_scheduler_free(rig->scheduler);
    REQUIRE(tickbox_scheduler_new(rig->clock, &rig->scheduler) == 0);
    tickbox_scheduler_set_log(rig->scheduler, keep_log, rig);
    REQUIRE(tickbox_listener_add_function(rig->scheduler, "trace",
                                          TICKBOX_EVENT_RECORD | TICKBOX_EVENT_OUTPUT, trace, rig,
                                          NULL) == 0);
    if (executor) {
        (void)snprintf(setting, sizeof setting, "executor=%s", executor);
        REQUIRE_OK(tickbox_scheduler_configure(rig->scheduler, PAIRS(setting), &error));
    }
}

void rig_open(struct rig *rig, const char *executor)
{
    *rig = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    REQUIRE(tickbox_clock_new(RIG_START, &rig->clock) == 0);
    rig_restart(rig, executor);
}

void rig_close(struct rig *rig)
{
    tickbox_scheduler_free(rig->scheduler);
    tickbox_clock_free(rig->clock);
    tb_text_free(&rig->trace);
    tb_text_free(&rig->taken);
    tb_text_free(&rig->log);
}

void rig_start(const struct rig *rig)
{
    REQUIRE(tickbox_scheduler_start(rig->scheduler) == 0);
}

void rig_advance(const struct rig *rig, int64_t seconds)
{
    REQUIRE(tickbox_clock_advance(rig->clock, SECONDS(seconds)) == 0);
}

void rig_add(const struct rig *rig, const char *job, const char *const *settings)
{
    REQUIRE_OK(tickbox_job_add(rig->scheduler, job, settings, &error));
}

void rig_add_function(const struct rig *rig, const char *job, const char *const *settings,
                      tickbox_function *function, void *argument)
{
    REQUIRE_OK(
        tickbox_job_add_function(rig->scheduler, job, settings, function, argument, NULL, &error));
}

void rig_submit(const struct rig *rig, const char *job, const char *key, int64_t seconds,
                const char *const *data)
{
    const tickbox_one_shot one_shot = {.key = key, .delay = SECONDS(seconds), .data = data};

    REQUIRE_OK(tickbox_job_submit(rig->scheduler, job, &one_shot, 1, &error));
}

void rig_load(const struct rig *rig, const char *ini)
{
    REQUIRE_OK(tickbox_config_load(rig->scheduler, scratch_file("rig.ini", ini), &error));
}

void rig_set(const struct rig *rig, const char *kind, const char *name, const char *const *settings)
{
    REQUIRE_OK(tickbox_config_set(rig->scheduler, kind, name, settings, &error));
}

void rig_open_store(const struct rig *rig, int number)
{
    char path[256];

    (void)snprintf(path, sizeof path, "path=%s%d", scratch_path("store"), number);
    REQUIRE_OK(tickbox_store_open(rig->scheduler, PAIRS("plugin=sqlite", path), &error));
}

static void add_sentence(const char *sentence, void *argument)
{
    tb_text_format(argument, "%s\n", sentence);
}

const char *rig_why(struct rig *rig, const char *job, const char *key)
{
    struct tb_text *const text = &rig->taken;

    tb_text_reset(text);
    REQUIRE_OK(key ? tickbox_job_explain_key(rig->scheduler, job, key, add_sentence, text, &error)
                   : tickbox_job_explain(rig->scheduler, job, add_sentence, text, &error));
    return tb_text_string(text);
}

static void copy_status(const tickbox_job_status *status, void *argument)
{
    *(tickbox_job_status *)argument = *status;
}

tickbox_job_status rig_status(const struct rig *rig, const char *job)
{
    tickbox_job_status status = {0};

    REQUIRE_OK(tickbox_job_get_status(rig->scheduler, job, copy_status, &status, &error));
    return status;
}

void latch_raise(struct latch *latch)
{
    pthread_mutex_lock(&latch->lock);
    latch->count++;
    pthread_cond_broadcast(&latch->raised);
    pthread_mutex_unlock(&latch->lock);
}

void latch_await(struct latch *latch, int64_t count)
{
    pthread_mutex_lock(&latch->lock);
    while (latch->count < count)
        pthread_cond_wait(&latch->raised, &latch->lock);
    pthread_mutex_unlock(&latch->lock);
}
