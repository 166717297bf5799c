/* The scheduler and listener that the tests of plugins share. */
#include "unit/plugin/stage.h"

#include "util/basics.h"
#include "util/text.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { MAX_SETTINGS = 16, MAX_RECORDS = 64, LOOK_AGAIN_MS = 2 };

struct kept_record {
    tickbox_record record;
    char strings[5][4096];
};

static tickbox_scheduler *scheduler;
static tickbox_clock *virtual_clock;
static bool isolating;
static struct tb_text copy;

/* The lock guards what follows it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct tb_text output;
static struct tb_text errors;
static struct tb_text diagnostics;
static struct kept_record records[MAX_RECORDS];
static size_t record_count;
static size_t taken_count;

static void keep_record(const tickbox_record *record)
{
    REQUIRE(record_count < MAX_RECORDS);

    struct kept_record *const kept = &records[record_count++];
    const char **const strings[] = {&kept->record.id, &kept->record.job, &kept->record.key,
                                    &kept->record.cause, &kept->record.output};

    kept->record = *record;
    for (size_t i = 0; i < TB_COUNT(strings); i++) {
        if (*strings[i]) {
            (void)snprintf(kept->strings[i], sizeof kept->strings[i], "%s", *strings[i]);
            *strings[i] = kept->strings[i];
        }
    }
}

static void hear(tickbox_event event, const tickbox_record *record, void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    if (event == TICKBOX_EVENT_OUTPUT)
        tb_text_format(&output, "%s\n", record->output);
    else
        keep_record(record);
    if (event == TICKBOX_EVENT_OUTPUT && record->stream == TICKBOX_STREAM_STDERR)
        tb_text_format(&errors, "%s\n", record->output);
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void note(tickbox_log_level level, const char *message, void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    tb_text_format(&diagnostics, "%d %s\n", (int)level, message);
    pthread_mutex_unlock(&lock);
}

tickbox_scheduler *stage_open(tickbox_clock **clock)
{
    record_count = taken_count = 0;
    tb_text_reset(&output);
    tb_text_reset(&errors);
    tb_text_reset(&diagnostics);

    if (clock) {
        REQUIRE(tickbox_clock_new(STAGE_START, &virtual_clock) == 0);
        *clock = virtual_clock;
    }
    REQUIRE(tickbox_scheduler_new(virtual_clock, &scheduler) == 0);
    tickbox_scheduler_set_log(scheduler, note, NULL);
    REQUIRE(tickbox_listener_add_function(scheduler, "stage",
                                          TICKBOX_EVENT_RECORD | TICKBOX_EVENT_OUTPUT, hear, NULL,
                                          NULL) == 0);
    REQUIRE(tickbox_scheduler_configure(scheduler, PAIRS("executor=non-overlapping-pool"), NULL) ==
            0);
    REQUIRE(tickbox_scheduler_start(scheduler) == 0);
    return scheduler;
}

void stage_close(void)
{
    tickbox_scheduler_free(scheduler);
    tickbox_clock_free(virtual_clock);
    virtual_clock = NULL;
    CHECK(!has_children());
}

void stage_isolate(bool isolate)
{
    isolating = isolate;
}

int stage_try_to_add(const char *job, const char *const *settings, tickbox_error *error)
{
    const char *all[MAX_SETTINGS] = {isolating ? "isolate=yes" : "isolate=no"};

    for (size_t i = 0; settings[i]; i++) {
        REQUIRE(i + 2 < MAX_SETTINGS);
        all[i + 1] = settings[i];
    }
    return tickbox_job_add(scheduler, job, all, error);
}

void stage_add(const char *job, const char *const *settings)
{
    tickbox_error error;

    REQUIRE(stage_try_to_add(job, settings, &error) == 0 || FAIL("%s", error.message));
}

void stage_begin(const char *job, const char *key, const char *const *data)
{
    const tickbox_one_shot one_shot = {.key = key, .data = data};

    pthread_mutex_lock(&lock);
    tb_text_reset(&output);
    tb_text_reset(&errors);
    pthread_mutex_unlock(&lock);

    REQUIRE((key ? tickbox_job_submit(scheduler, job, &one_shot, 1, NULL)
                 : tickbox_job_run_now(scheduler, job, NULL, NULL, NULL)) == 0);
}

const tickbox_record *stage_take_record(void)
{
    pthread_mutex_lock(&lock);
    while (taken_count == record_count)
        pthread_cond_wait(&changed, &lock);
    const tickbox_record *const record = &records[taken_count++].record;
    pthread_mutex_unlock(&lock);
    return record;
}

size_t stage_records_left(void)
{
    pthread_mutex_lock(&lock);
    const size_t left = record_count - taken_count;
    pthread_mutex_unlock(&lock);
    return left;
}

const tickbox_record *stage_run(const char *job)
{
    stage_begin(job, NULL, NULL);
    return stage_take_record();
}

static const char *copy_of(const struct tb_text *text)
{
    tb_text_reset(&copy);
    pthread_mutex_lock(&lock);
    tb_text_add(&copy, tb_text_string(text));
    pthread_mutex_unlock(&lock);
    return tb_text_string(&copy);
}

const char *stage_output(void)
{
    return copy_of(&output);
}

const char *stage_errors(void)
{
    return copy_of(&errors);
}

const char *stage_log(void)
{
    return copy_of(&diagnostics);
}

pid_t stage_await_number(const char *label)
{
    const char *found;

    pthread_mutex_lock(&lock);
    while (!(found = strstr(tb_text_string(&output), label)))
        pthread_cond_wait(&changed, &lock);
    const pid_t number = (pid_t)strtol(found + strlen(label), NULL, 10);
    pthread_mutex_unlock(&lock);

    REQUIRE(number > 1); /* tests send signals to it */
    return number;
}

bool is_alive(pid_t pid)
{
    char path[64];
    char program[PATH_MAX];

    /* A zombie has no program any more. */
    (void)snprintf(path, sizeof path, "/proc/%d/exe", (int)pid);
    return realpath(path, program) != NULL;
}

void await_death(pid_t pid)
{
    while (is_alive(pid))
        (void)poll(NULL, 0, LOOK_AGAIN_MS);
}

bool has_children(void)
{
    siginfo_t child;

    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

const char *build_path(const char *relative)
{
    static char path[PATH_MAX];
    const char *const root = getenv("TEST_BUILD_DIR");

    REQUIRE(root);
    (void)snprintf(path, sizeof path, "%s/%s", root, relative);
    return path;
}
