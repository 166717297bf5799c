/* A job that can be broken, and the answers of a scheduler as text, for tests of pending work. */
#ifndef TESTS_WORK_RIG_H
#define TESTS_WORK_RIG_H

#include "unit/job/either_backend.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#define AT(seconds) (RIG_START + SECONDS(seconds))

static atomic_bool is_broken;
static char seen[4096];
static tickbox_id seen_id;

/* Prints the time of day that it was planned for and its datum `v`, and takes a second. */
static inline int work(tickbox_run *run, void *argument)
{
    const char *const datum = tickbox_run_data(run, "v");

    (void)argument;
    CHECK_INT(tickbox_run_print(run, "%.8s %s",
                                tickbox_run_planned_text(run) + strlen("2027-01-01T"),
                                datum ? datum : "-"),
              0);
    (void)tickbox_run_sleep(run, SECONDS(1));
    return is_broken ? tickbox_run_fail(run, "it is broken") : 0;
}

static inline void add_work(const char *job, const char *const *settings)
{
    rig_add_function(&rig, job, settings, work, NULL);
}

static inline void add_trigger(const char *name, const char *const *settings)
{
    tickbox_error error = {""};

    CHECK_INT(tickbox_trigger_add(rig.scheduler, name, settings, &error), 0);
    CHECK_TEXT(error.message, "");
}

static inline void see(const char *format, ...) TICKBOX_PRINTF(1, 2);
static inline void see(const char *format, ...)
{
    const size_t length = strlen(seen);
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(seen + length, sizeof seen - length, format, arguments);
    va_end(arguments);
}

static inline void see_pending(const tickbox_pending *pending, void *argument)
{
    (void)argument;
    see("%s%s %s %s", *seen ? ", " : "", pending->kind, pending->name, pending->state);
    if (pending->next != TICKBOX_NEVER)
        see(" %" PRId64, rig_seconds(pending->next));
    for (const char *const *pair = pending->data; *pair; pair++)
        see(" %s", *pair);
    (void)snprintf(seen_id.text, sizeof seen_id.text, "%s", pending->id ? pending->id : "");
}

static inline void see_record(const tickbox_record *record, void *argument)
{
    (void)argument;
    see("%s%s/%s %s", *seen ? ", " : "", record->job, record->key ? record->key : "",
        tickbox_outcome_name(record->outcome));
    (void)snprintf(seen_id.text, sizeof seen_id.text, "%s", record->id);
}

static inline void see_run(const tickbox_record *run, void *argument)
{
    (void)argument;
    see("%s%s/%s %s", *seen ? ", " : "", run->job, run->key ? run->key : "",
        run->output ? run->output : "-");
    (void)snprintf(seen_id.text, sizeof seen_id.text, "%s", run->id);
}

static inline void see_sentence(const char *sentence, void *argument)
{
    (void)argument;
    see("%s\n", sentence);
}

/* Each of these describes what it finds, and leaves the last id in `seen_id`. */

static inline const char *pending(const tickbox_selector *selector)
{
    *seen = '\0';
    CHECK_INT(tickbox_get_pending(rig.scheduler, selector, see_pending, NULL, NULL), 0);
    return seen;
}

static inline const char *history(const tickbox_selector *selector)
{
    *seen = '\0';
    CHECK_INT(tickbox_get_history(rig.scheduler, selector, see_record, NULL, NULL), 0);
    return seen;
}

static inline const char *runs(const tickbox_selector *selector)
{
    *seen = '\0';
    CHECK_INT(tickbox_get_runs(rig.scheduler, selector, see_run, NULL, NULL), 0);
    return seen;
}

static inline const char *why(const char *key)
{
    *seen = '\0';
    CHECK_INT(tickbox_job_explain_key(rig.scheduler, "a", key, see_sentence, NULL, NULL), 0);
    return seen;
}

static inline int retry(const tickbox_selector *selector)
{
    return tickbox_retry(rig.scheduler, selector, NULL);
}

static inline void end(void)
{
    CHECK_TEXT(tb_text_string(&rig.log), "");
    is_broken = false;
    rig_close(&rig);
}

#endif
