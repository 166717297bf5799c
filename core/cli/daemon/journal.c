/* Turning the scheduler's events and diagnostics into lines for the daemon's two writers. */
#include "cli/daemon/journal.h"

#include "cli/daemon/async_writer.h"
#include "cli/priority.h"
#include "config/config.h"
#include "render/diagnostic.h"
#include "render/json.h"
#include "render/record.h"
#include "util/error.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* No section can have this name, so no configured listener clashes with it. */
#define LISTENER_NAME "[standard output]"

/* A reader that takes nothing for this long at the exit has stalled. */
#define PATIENCE TICKBOX_SECOND

enum {
    QUEUE_BYTES = 8 << 20,

    /* The library drops events only behind a long queue, so looking this often misses none. */
    EVENTS_BETWEEN_LOOKS = 64,
};

struct tb_journal {
    tickbox_scheduler *scheduler;
    struct tb_async_writer *output;
    struct tb_async_writer *diagnostics;
    bool json;
    bool marks_output; /* with priorities, as does the next */
    bool marks_diagnostics;
    atomic_bool has_failed;

    pthread_mutex_t lock; /* guards the rest */
    struct tb_zone *zone;
    struct tb_record_view view;
    struct tb_text line;
    uint64_t events;
    int64_t dropped_by_library; /* as far as the output has been told */
};

static _Thread_local struct tb_transcript *transcript_of_thread;

static void log_diagnostic(tickbox_log_level level, const char *message, void *argument)
{
    struct tb_journal *const journal = argument;
    struct tb_transcript *const transcript = transcript_of_thread;
    struct tb_text line = {0};

    tb_render_diagnostic(&line, level, message);
    if (journal->marks_diagnostics)
        tb_mark_priority(&line, level);
    tb_async_writer_write(journal->diagnostics, &line, level == TICKBOX_LOG_ERROR);
    tb_text_free(&line);

    if (transcript && transcript->text)
        tb_render_diagnostic(transcript->text, level, message);
    if (transcript && level == TICKBOX_LOG_ERROR)
        transcript->errors++;
}

void tb_journal_say(struct tb_journal *journal, tickbox_log_level level, const char *format, ...)
{
    tickbox_error sentence;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(sentence.message, sizeof sentence.message, format, arguments);
    va_end(arguments);
    log_diagnostic(level, sentence.message, journal);
}

void tb_journal_transcribe(struct tb_transcript *transcript)
{
    transcript_of_thread = transcript;
}

static void note_library_drops(struct tb_journal *journal)
{
    const int64_t dropped =
        tickbox_scheduler_count(journal->scheduler, TICKBOX_COUNTER_DROPPED_EVENTS);

    pthread_mutex_lock(&journal->lock);
    if (dropped > journal->dropped_by_library) {
        tb_async_writer_note_gap(journal->output,
                                 (uint64_t)(dropped - journal->dropped_by_library));
        journal->dropped_by_library = dropped;
    }
    pthread_mutex_unlock(&journal->lock);
}

static tickbox_log_level level_of(tickbox_outcome outcome)
{
    switch (outcome) {
    case TICKBOX_OUTCOME_OK:
    case TICKBOX_OUTCOME_SKIPPED:
    case TICKBOX_OUTCOME_CANCELLED:
        return TICKBOX_LOG_INFO;
    case TICKBOX_OUTCOME_MISSED:
        return TICKBOX_LOG_WARNING;
    default:
        return TICKBOX_LOG_ERROR;
    }
}

static void print_event(tickbox_event event, const tickbox_record *record, void *argument)
{
    struct tb_journal *const journal = argument;

    pthread_mutex_lock(&journal->lock);
    tb_text_reset(&journal->line);
    if (event == TICKBOX_EVENT_OUTPUT)
        tb_render_output(&journal->line, &journal->view, record, record->ended);
    else
        tb_render_record(&journal->line, &journal->view, record);
    if (event == TICKBOX_EVENT_RECORD && journal->marks_output)
        tb_mark_priority(&journal->line, level_of(record->outcome));
    tb_async_writer_write(journal->output, &journal->line, event == TICKBOX_EVENT_RECORD);

    const bool look = ++journal->events % EVENTS_BETWEEN_LOOKS == 0;

    pthread_mutex_unlock(&journal->lock);
    if (look)
        note_library_drops(journal);
}

static void describe_gap(struct tb_text *text, uint64_t count, void *unused)
{
    (void)unused;
    tb_text_format(text, "tickbox: warning: dropped %" PRIu64 " lines that were not read in time\n",
                   count);
}

static void describe_output_gap(struct tb_text *text, uint64_t count, void *argument)
{
    const struct tb_journal *const journal = argument;

    if (journal->json)
        tb_render_dropped(text, count);
    else
        describe_gap(text, count, NULL);
}

/* Jobs matter more than their log, so a full disk or a reader that died does not stop them. */
static void report_failure(int code, void *argument)
{
    struct tb_journal *const journal = argument;
    tickbox_error error;

    journal->has_failed = true;
    tb_error_set_system(&error, code, "cannot write to standard output");
    tb_journal_say(journal, TICKBOX_LOG_ERROR, "%s; jobs keep running", error.message);
}

static int connect_journal(struct tb_journal *journal)
{
    const struct tb_async_writer_options diagnostics = {STDERR_FILENO, QUEUE_BYTES, describe_gap,
                                                        NULL, journal};
    const struct tb_async_writer_options output = {STDOUT_FILENO, QUEUE_BYTES, describe_output_gap,
                                                   report_failure, journal};
    int result = tb_async_writer_new(&diagnostics, &journal->diagnostics);

    if (result == 0)
        result = tb_async_writer_new(&output, &journal->output);
    if (result < 0)
        return result;

    tickbox_scheduler_set_log(journal->scheduler, log_diagnostic, journal);
    result = tickbox_listener_add_function(journal->scheduler, LISTENER_NAME,
                                           TICKBOX_EVENT_RECORD | TICKBOX_EVENT_OUTPUT, print_event,
                                           journal, NULL);
    if (result < 0)
        tickbox_scheduler_set_log(journal->scheduler, NULL, NULL);
    return result;
}

int tb_journal_new(tickbox_scheduler *scheduler, struct tb_style style, struct tb_journal **journal)
{
    struct tb_journal *const made = malloc(sizeof *made);

    if (!made)
        return -ENOMEM;
    *made = (struct tb_journal){
        .scheduler = scheduler,
        .json = style.json,
        .marks_output = tb_goes_to_journal(STDOUT_FILENO),
        .marks_diagnostics = tb_goes_to_journal(STDERR_FILENO),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .view = {.style = style, .live = true},
    };

    const int result = connect_journal(made);

    if (result < 0)
        tb_journal_free(made);
    else
        *journal = made;
    return result;
}

void tb_journal_free(struct tb_journal *journal)
{
    if (!journal)
        return;
    tb_async_writer_free(journal->output);
    tb_async_writer_free(journal->diagnostics);
    tb_zone_unref(journal->zone);
    tb_text_free(&journal->line);
    free(journal);
}

static void fit_job(const struct tb_job_spec *spec, void *view)
{
    tb_record_view_fit(view, spec->name);
}

void tb_journal_adapt(struct tb_journal *journal)
{
    struct tb_zone *const zone = tb_zone_ref(tb_config_settings(journal->scheduler).zone);
    struct tb_record_view fitted = {0};

    tb_config_each_job(journal->scheduler, fit_job, &fitted);

    pthread_mutex_lock(&journal->lock);
    tb_zone_unref(journal->zone);
    journal->zone = zone;
    journal->view.style.zone = zone;
    journal->view.job_width = fitted.job_width;
    pthread_mutex_unlock(&journal->lock);
}

struct tb_zone *tb_journal_zone(struct tb_journal *journal)
{
    pthread_mutex_lock(&journal->lock);

    struct tb_zone *const zone = tb_zone_ref(journal->zone);

    pthread_mutex_unlock(&journal->lock);
    return zone;
}

uint64_t tb_journal_dropped(struct tb_journal *journal)
{
    note_library_drops(journal);
    return tb_async_writer_dropped(journal->output) + tb_async_writer_dropped(journal->diagnostics);
}

bool tb_journal_has_failed(struct tb_journal *journal)
{
    return journal->has_failed;
}

bool tb_journal_drain(struct tb_journal *journal, tickbox_duration limit)
{
    const uint64_t left = tb_async_writer_drain(journal->output, PATIENCE, limit);

    if (left > 0)
        tb_journal_say(journal, TICKBOX_LOG_WARNING,
                       "nobody reads standard output; dropped %" PRIu64 " lines in all",
                       left + tb_async_writer_dropped(journal->output));
    return tb_async_writer_drain(journal->diagnostics, PATIENCE, limit) == 0 && left == 0;
}
