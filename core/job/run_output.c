/* What a named job's run prints. */
#include "job/run.h"
#include "util/text.h"

#include <errno.h>
#include <string.h>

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

static int announce_lines(const struct tb_job_run *run, tickbox_stream stream, char *text)
{
    tickbox_scheduler *const scheduler = run->base.scheduler;
    int result = 0;

    tb_lock(scheduler);
    tb_listeners_yield(&tb_jobs_of(scheduler)->listeners);

    tickbox_record record = tb_job_run_record(run);

    record.thread = run->base.run.node.out.execution->worker;
    record.ended = tickbox_scheduler_now(scheduler);
    record.stream = stream;
    do {
        record.output = strsep(&text, "\n");
        result =
            tb_listeners_announce(&tb_jobs_of(scheduler)->listeners, TICKBOX_EVENT_OUTPUT, &record);
    } while (result == 0 && text && *text);
    tb_unlock(scheduler);
    return result;
}

TICKBOX_PRINTF(3, 0)
static int print_to(tickbox_run *run, tickbox_stream stream, const char *format, va_list arguments)
{
    struct tb_job_run *const self = tb_job_run_of(run);
    struct tb_text text = {0};

    if (!self)
        return -ENOTSUP;
    if (stream != TICKBOX_STREAM_STDOUT && stream != TICKBOX_STREAM_STDERR)
        return -EINVAL;

    tb_text_vformat(&text, format, arguments);

    int result = text.failed ? -ENOMEM : 0;

    /* The last line ends with a line break, whether or not the text has it. */
    if (result == 0)
        self->output_size +=
            text.length + (text.length == 0 || text.bytes[text.length - 1] != '\n');
    if (result == 0 && tb_jobs_of(self->base.scheduler)->listeners.wanted & TICKBOX_EVENT_OUTPUT)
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
