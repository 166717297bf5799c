/* Passing what a run prints to its log, to its record and, as lines, to the listeners. */
#include "job/run_output.h"

#include "process/lines.h"
#include "runlog/log_writer.h"
#include "util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { RECORD_OUTPUT = 2048, STREAMS = 2 };

/* A run gets this when it first prints. */
struct tb_run_output {
    struct tb_log_writer *log;
    struct tb_lines *lines[STREAMS]; /* made on demand, to cut what tickbox_run_write() gets */
    bool has_errors;
    size_t tail_length;
    char tail[2 * RECORD_OUTPUT]; /* the newest bytes; more than a record takes, if there are */
};

/* ---- The log and the record ---------------------------------------------------------------- */

struct tb_log_writer *tb_job_run_open_log(const struct tb_job_run *run)
{
    char **const *const followers = run->spec->followers;
    const struct tb_log_source source = {
        .job = run->base.job,
        .id = run->id.text,
        .continues = run->is_repeat,
        .has_followers = followers[TB_ON_SUCCESS] || followers[TB_ON_FAILURE] ||
                         followers[TB_ON_OUTPUT] || followers[TB_ON_RECOVERY],
    };

    return tb_log_writer_open(tb_logs_of(run->base.scheduler), &source);
}

static struct tb_run_output *new_output(const struct tb_job_run *run)
{
    struct tb_run_output *const output = malloc(sizeof *output);
    struct tb_log_writer *const log = output ? tb_job_run_open_log(run) : NULL;

    if (!log) {
        free(output);
        return NULL;
    }
    memset(output, 0, offsetof(struct tb_run_output, tail));
    output->log = log;
    return output;
}

static void add_to_tail(struct tb_run_output *output, const char *bytes, size_t size)
{
    const size_t taken = TB_MIN(size, (size_t)RECORD_OUTPUT + 1);

    if (output->tail_length + taken > sizeof output->tail) {
        const size_t kept = RECORD_OUTPUT + 1 - taken;

        memmove(output->tail, output->tail + output->tail_length - kept, kept);
        output->tail_length = kept;
    } else if (taken < size) {
        output->tail_length = 0;
    }
    memcpy(output->tail + output->tail_length, bytes + size - taken, taken);
    output->tail_length += taken;
}

static int keep(struct tb_job_run *run, tickbox_stream stream, const char *bytes, size_t size)
{
    run->output_size += size;
    if (!run->printed)
        run->printed = new_output(run);
    if (!run->printed)
        return -ENOMEM;

    run->printed->has_errors |= stream == TICKBOX_STREAM_STDERR;
    add_to_tail(run->printed, bytes, size);
    tb_log_writer_add(run->printed->log,
                      (tickbox_log_piece){bytes, size, stream, run->firing->attempts});
    return 0;
}

/* The last lines as a string, without the line breaks at their end. NULL if that is empty. */
static char *tail_as_text(const struct tb_run_output *output)
{
    const char *const tail = output->tail;
    size_t start = output->tail_length - TB_MIN(output->tail_length, (size_t)RECORD_OUTPUT);
    size_t end = output->tail_length;

    while (end > start && (tail[end - 1] == '\n' || tail[end - 1] == '\r'))
        end--;
    if (start > 0) {
        const char *const line_break = memchr(tail + start - 1, '\n', end - start + 1);

        start = line_break ? (size_t)(line_break - tail) + 1 : start;
        while (start < end && tb_character_start(tail, start) != start)
            start++;
    }

    char *const text = end > start ? malloc(end - start + 1) : NULL;

    if (!text)
        return NULL;
    for (size_t i = start; i < end; i++)
        text[i - start] = (char)(tail[i] ? tail[i] : '?');
    text[end - start] = '\0';
    return text;
}

/* Whether a reader gets the very bytes back from the record, which has no place for a stream. */
static bool is_all_in_record(const struct tb_job_run *run)
{
    const struct tb_run_output *const output = run->printed;
    const char *const text = run->output ? run->output : "";
    const size_t length = strlen(text);

    if (output->has_errors || run->is_repeat || run->output_size != output->tail_length)
        return false;
    return length == output->tail_length - (output->tail[output->tail_length - 1] == '\n') &&
           memcmp(text, output->tail, length) == 0;
}

/* Whether another attempt may add to this one's log. Any failure can be retried by hand. */
static bool may_be_repeated(const struct tb_job_run *run, int result)
{
    const enum tb_stop stop = run->base.run.node.out.execution->stop;

    if (stop != TB_STOP_NONE)
        return stop != TB_STOP_CANCELLED || run->spec->retries > 0;
    return result != 0 && run->verdict != TB_VERDICT_SKIPPED;
}

void tb_job_run_finish_output(struct tb_job_run *run, int result)
{
    struct tb_run_output *const output = run->printed;

    if (!output)
        return;

    for (size_t stream = 0; stream < STREAMS; stream++) {
        if (output->lines[stream])
            tb_lines_finish(output->lines[stream]);
        free(output->lines[stream]);
    }

    if (!run->output)
        run->output = tail_as_text(output);
    if (is_all_in_record(run) && !may_be_repeated(run, result))
        tb_log_writer_note_record(output->log, run->output_size);
    tb_log_writer_close(output->log);
    free(output);
    run->printed = NULL;
}

/* ---- The listeners ------------------------------------------------------------------------- */

int tb_jobs_announce_output(tickbox_scheduler *scheduler, const tickbox_record *record)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    tickbox_record event = *record;

    tb_lock(scheduler);
    tb_listeners_yield(&jobs->listeners);
    event.node = jobs->node;
    event.ended = tickbox_scheduler_now(scheduler);

    const int result = tb_listeners_announce(&jobs->listeners, TICKBOX_EVENT_OUTPUT, &event);
    tb_unlock(scheduler);
    return result;
}

/* The lock is held, and may be dropped for a listener that is behind. */
static tickbox_record begin_announcing(const struct tb_job_run *run, tickbox_stream stream)
{
    tb_listeners_yield(&tb_jobs_of(run->base.scheduler)->listeners);

    tickbox_record record;

    tb_job_run_record(run, &record);
    record.thread = run->base.run.node.out.execution->worker;
    record.ended = tickbox_scheduler_now(run->base.scheduler);
    record.stream = stream;
    return record;
}

static int announce_lines(const struct tb_job_run *run, tickbox_stream stream, char *text)
{
    tickbox_scheduler *const scheduler = run->base.scheduler;
    int result = 0;

    tb_lock(scheduler);
    tickbox_record record = begin_announcing(run, stream);

    do {
        record.output = strsep(&text, "\n");
        result =
            tb_listeners_announce(&tb_jobs_of(scheduler)->listeners, TICKBOX_EVENT_OUTPUT, &record);
    } while (result == 0 && text && *text);
    tb_unlock(scheduler);
    return result;
}

static bool has_listeners(const struct tb_job_run *run)
{
    return tb_jobs_of(run->base.scheduler)->listeners.wanted & TICKBOX_EVENT_OUTPUT;
}

static void announce_line(tickbox_stream stream, const char *line, void *argument)
{
    const struct tb_job_run *const run = argument;
    tickbox_scheduler *const scheduler = run->base.scheduler;

    tb_lock(scheduler);
    tickbox_record record = begin_announcing(run, stream);

    /* A lost event is counted. */
    record.output = line;
    (void)tb_listeners_announce(&tb_jobs_of(scheduler)->listeners, TICKBOX_EVENT_OUTPUT, &record);
    tb_unlock(scheduler);
}

static int announce_bytes(struct tb_job_run *run, tickbox_stream stream, const char *bytes,
                          size_t size)
{
    struct tb_lines **const lines = &run->printed->lines[stream];

    if (!*lines) {
        *lines = malloc(sizeof **lines);
        if (!*lines)
            return -ENOMEM;
        tb_lines_open(*lines, -1, stream, announce_line, run);
    }
    tb_lines_add(*lines, bytes, size);
    return 0;
}

/* ---- What a run calls ---------------------------------------------------------------------- */

static int check_call(const tickbox_run *run, tickbox_stream stream)
{
    if (!tb_const_job_run_of(run))
        return -ENOTSUP;
    return stream == TICKBOX_STREAM_STDOUT || stream == TICKBOX_STREAM_STDERR ? 0 : -EINVAL;
}

int tickbox_run_write(tickbox_run *run, tickbox_stream stream, const void *bytes, size_t size)
{
    struct tb_job_run *const self = tb_job_run_of(run);
    int result = check_call(run, stream);

    if (result < 0 || size == 0)
        return result;

    result = bytes ? keep(self, stream, bytes, size) : -EINVAL;
    if (result == 0 && has_listeners(self))
        result = announce_bytes(self, stream, bytes, size);
    return result;
}

TICKBOX_PRINTF(3, 0)
static int print_to(tickbox_run *run, tickbox_stream stream, const char *format, va_list arguments)
{
    struct tb_job_run *const self = tb_job_run_of(run);
    struct tb_text text = {0};
    int result = check_call(run, stream);

    if (result < 0)
        return result;

    tb_text_vformat(&text, format, arguments);
    if (text.length == 0 || text.bytes[text.length - 1] != '\n')
        tb_text_add(&text, "\n");

    result = text.failed ? -ENOMEM : keep(self, stream, text.bytes, text.length);
    if (result == 0 && has_listeners(self))
        result = announce_lines(self, stream, text.bytes);
    tb_text_free(&text);
    return result;
}

int tickbox_run_print(tickbox_run *run, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int result = print_to(run, TICKBOX_STREAM_STDOUT, format, arguments);
    va_end(arguments);
    return result;
}

int tickbox_run_print_to(tickbox_run *run, tickbox_stream stream, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int result = print_to(run, stream, format, arguments);
    va_end(arguments);
    return result;
}
