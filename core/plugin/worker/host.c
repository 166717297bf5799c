/* The host table in a worker: answered from what came with the run, or else by the scheduler. */
#include "plugin/worker/host.h"

#include "job/jobs.h"
#include "plugin/worker/uplink.h"
#include "time/clock.h"
#include "util/basics.h"
#include "util/error.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TEXT = 1 << 20 };

/* What a run that uses force itself has left for its report, before its worker is killed. */
#define TIME_TO_REPORT (200 * TICKBOX_MILLISECOND)

static const struct tb_remote_run *remote(const tickbox_run *run)
{
    return (const struct tb_remote_run *)(const void *)run;
}

/* Posts a message of a number and a text, cut short if need be. */
TICKBOX_PRINTF(3, 0)
static void post_text(enum tb_message_type type, int64_t number, const char *format,
                      va_list arguments)
{
    struct tb_text text = {0};

    tb_text_vformat(&text, format, arguments);

    struct tb_wire *const wire = tb_uplink_begin(type);
    tb_wire_number(wire, number);
    if (text.failed)
        tb_wire_string(wire, "out of memory");
    else
        tb_wire_substring(wire, tb_text_string(&text), TB_MIN(text.length, LONGEST_TEXT));
    (void)tb_uplink_post();
    tb_text_free(&text);
}

TICKBOX_PRINTF(3, 4)
static void remote_log(const tickbox_host *host, tickbox_log_level level, const char *format, ...)
{
    va_list arguments;

    (void)host;
    va_start(arguments, format);
    post_text(TB_MESSAGE_LOG, level, format, arguments);
    va_end(arguments);
}

TICKBOX_PRINTF(2, 3)
static int remote_fail(tickbox_run *run, const char *format, ...)
{
    va_list arguments;

    (void)run;
    va_start(arguments, format);
    post_text(TB_MESSAGE_FAIL, TB_VERDICT_FAILED, format, arguments);
    va_end(arguments);
    return 1;
}

TICKBOX_PRINTF(2, 3)
static int remote_fail_for_good(tickbox_run *run, const char *format, ...)
{
    va_list arguments;

    (void)run;
    va_start(arguments, format);
    post_text(TB_MESSAGE_FAIL, TB_VERDICT_FAILED_FOR_GOOD, format, arguments);
    va_end(arguments);
    return 1;
}

TICKBOX_PRINTF(2, 3)
static int remote_skip(tickbox_run *run, const char *format, ...)
{
    va_list arguments;

    (void)run;
    va_start(arguments, format);
    post_text(TB_MESSAGE_FAIL, TB_VERDICT_SKIPPED, format, arguments);
    va_end(arguments);
    return 1;
}

static int remote_retry_after(tickbox_run *run, tickbox_duration delay)
{
    (void)run;
    tb_wire_number(tb_uplink_begin(TB_MESSAGE_RETRY_AFTER), delay);
    return tb_uplink_ask(NULL);
}

TICKBOX_PRINTF(3, 4)
static int remote_postpone(tickbox_run *run, tickbox_duration delay, const char *format, ...)
{
    const int result = remote_retry_after(run, delay);
    va_list arguments;

    if (result < 0)
        return result;

    va_start(arguments, format);
    post_text(TB_MESSAGE_FAIL, TB_VERDICT_POSTPONED, format, arguments);
    va_end(arguments);
    return 1;
}

TICKBOX_PRINTF(2, 3)
static int remote_progress(tickbox_run *run, const char *format, ...)
{
    va_list arguments;

    (void)run;
    va_start(arguments, format);
    post_text(TB_MESSAGE_PROGRESS, 0, format, arguments);
    va_end(arguments);
    return 0;
}

/* Sends a text of any length in pieces, each of whole lines if it can be. */
static int post_output(enum tb_message_type type, tickbox_stream stream, const char *text,
                       size_t left)
{
    int result;

    do {
        const char *const newline = left > LONGEST_TEXT ? memrchr(text, '\n', LONGEST_TEXT) : NULL;
        const size_t length = newline ? (size_t)(newline + 1 - text) : TB_MIN(left, LONGEST_TEXT);
        struct tb_wire *const wire = tb_uplink_begin(type);

        tb_wire_number(wire, stream);
        tb_wire_substring(wire, text, length);
        result = tb_uplink_post();
        text += length;
        left -= length;
    } while (result == 0 && left > 0);
    return result;
}

TICKBOX_PRINTF(2, 0)
static int print_to(tickbox_stream stream, const char *format, va_list arguments)
{
    struct tb_text text = {0};

    if (stream != TICKBOX_STREAM_STDOUT && stream != TICKBOX_STREAM_STDERR)
        return -EINVAL;
    tb_text_vformat(&text, format, arguments);

    const int result =
        text.failed ? -ENOMEM
                    : post_output(TB_MESSAGE_PRINT, stream, tb_text_string(&text), text.length);
    tb_text_free(&text);
    return result;
}

TICKBOX_PRINTF(2, 3)
static int remote_print(tickbox_run *run, const char *format, ...)
{
    va_list arguments;

    (void)run;
    va_start(arguments, format);
    const int result = print_to(TICKBOX_STREAM_STDOUT, format, arguments);
    va_end(arguments);
    return result;
}

TICKBOX_PRINTF(3, 4)
static int remote_print_to(tickbox_run *run, tickbox_stream stream, const char *format, ...)
{
    va_list arguments;

    (void)run;
    va_start(arguments, format);
    const int result = print_to(stream, format, arguments);
    va_end(arguments);
    return result;
}

static int remote_write(tickbox_run *run, tickbox_stream stream, const void *bytes, size_t size)
{
    (void)run;
    if ((stream != TICKBOX_STREAM_STDOUT && stream != TICKBOX_STREAM_STDERR) || (size && !bytes))
        return -EINVAL;
    return size > 0 ? post_output(TB_MESSAGE_WRITE, stream, bytes, size) : 0;
}

static tickbox_instant remote_now(const tickbox_host *host)
{
    const tickbox_instant virtual_now = tb_uplink_now();

    (void)host;
    return virtual_now != TICKBOX_NEVER ? virtual_now : tb_clock_read(CLOCK_REALTIME);
}

static const char *remote_job(const tickbox_run *run)
{
    return remote(run)->job;
}

static tickbox_instant remote_planned(const tickbox_run *run)
{
    return remote(run)->planned;
}

static const char *remote_id(const tickbox_run *run)
{
    return remote(run)->id;
}

static const char *remote_trigger(const tickbox_run *run)
{
    return remote(run)->trigger;
}

static const char *remote_key(const tickbox_run *run)
{
    return remote(run)->key;
}

static const char *remote_cause(const tickbox_run *run)
{
    return remote(run)->cause;
}

static const char *remote_planned_text(tickbox_run *run)
{
    return remote(run)->planned_text;
}

static const tickbox_record *remote_parent(const tickbox_run *run)
{
    return remote(run)->parent.job ? &remote(run)->parent : NULL;
}

static unsigned remote_attempt(const tickbox_run *run)
{
    return remote(run)->attempt;
}

/* May return false early, for a signal. */
static bool is_cancelled_within(tickbox_duration duration)
{
    const struct timespec timeout = tb_timespec(duration);
    struct pollfd cancel = {.fd = TB_WORKER_CANCEL, .events = POLLIN};

    return ppoll(&cancel, 1, &timeout, NULL) > 0;
}

static bool remote_cancelled(tickbox_run *run)
{
    (void)run;
    return is_cancelled_within(0);
}

static int remote_cancel_fd(tickbox_run *run)
{
    (void)run;
    return TB_WORKER_CANCEL;
}

/* Real time passes here, so that the scheduler's thread stays free to notice a crash. */
static int remote_sleep(tickbox_run *run, tickbox_duration duration)
{
    (void)run;
    if (duration < 0)
        return -EINVAL;
    if (tb_uplink_now() != TICKBOX_NEVER) {
        tb_wire_number(tb_uplink_begin(TB_MESSAGE_SLEEP), duration);
        return tb_uplink_ask(NULL);
    }

    const tb_elapsed end = tb_add(tb_clock_read(CLOCK_MONOTONIC), duration);
    do {
        if (is_cancelled_within(duration))
            return -ECANCELED;
        duration = end - tb_clock_read(CLOCK_MONOTONIC);
    } while (duration > 0);
    return 0;
}

static const char *remote_data(tickbox_run *run, const char *name)
{
    return name ? tb_pairs_get(remote(run)->data, name) : NULL;
}

static const char *const *remote_all_data(tickbox_run *run)
{
    return tb_pairs_all(remote(run)->data);
}

static int remote_set_data(tickbox_run *run, const char *name, const char *value)
{
    struct tb_remote_run *const own = (struct tb_remote_run *)(void *)run;
    struct tb_pairs *changed;
    char *change;

    if (!name || strchr(name, '='))
        return -EINVAL;
    if (asprintf(&change, "%s%s%s", name, value ? "=" : "", value ? value : "") < 0)
        return -ENOMEM;

    int result = tb_pairs_new(own->data, (const char *const[]){change, NULL}, &changed);
    free(change);
    if (result < 0)
        return result;

    struct tb_wire *const wire = tb_uplink_begin(TB_MESSAGE_SET_DATA);
    tb_wire_string(wire, name);
    tb_wire_string(wire, value);
    result = tb_uplink_ask(NULL);

    tb_pairs_unref(result < 0 ? changed : own->data);
    if (result >= 0)
        own->data = changed;
    return result;
}

static int remote_checkpoint(tickbox_run *run, tickbox_error *error)
{
    (void)run;
    (void)tb_uplink_begin(TB_MESSAGE_CHECKPOINT);
    return tb_uplink_ask(error);
}

static int remote_pause(tickbox_run *run, bool whole_job, tickbox_error *error)
{
    (void)run;
    tb_wire_number(tb_uplink_begin(TB_MESSAGE_PAUSE), whole_job);
    return tb_uplink_ask(error);
}

static tickbox_duration remote_kill_after(const tickbox_run *run)
{
    (void)run;
    (void)tb_uplink_begin(TB_MESSAGE_KILL_AFTER);

    const int milliseconds = tb_uplink_ask(NULL);
    const tickbox_duration kill_after = TB_MAX(milliseconds, 0) * TICKBOX_MILLISECOND;
    return kill_after - TB_MIN(kill_after / 2, TIME_TO_REPORT);
}

static int remote_adopt_output(tickbox_run *run, tickbox_stream stream, int fd)
{
    (void)run;
    if (fcntl(fd, F_GETFD) < 0)
        return -EINVAL;

    tb_wire_number(tb_uplink_begin(TB_MESSAGE_ADOPT_OUTPUT), stream);

    const int result = tb_uplink_ask_with(fd, NULL);
    tb_close(&fd);
    return result;
}

static int remote_report_exit(tickbox_run *run, int exit_status, const char *last_output)
{
    struct tb_wire *const wire = tb_uplink_begin(TB_MESSAGE_REPORT_EXIT);

    (void)run;
    tb_wire_number(wire, exit_status);
    tb_wire_string(wire, last_output);
    return tb_uplink_post();
}

static int remote_submit(tickbox_run *run, const char *job, const tickbox_one_shot *one_shot,
                         tickbox_error *error)
{
    (void)run;
    if (!one_shot || one_shot->reserved[0] || one_shot->reserved[1])
        return tb_fail(error, -EINVAL, "the one-shot is NULL, or a reserved field is not zero");

    struct tb_wire *const wire = tb_uplink_begin(TB_MESSAGE_SUBMIT);
    tb_wire_number(wire, one_shot->delay);
    tb_wire_number(wire, one_shot->at);
    tb_wire_string(wire, job);
    tb_wire_string(wire, one_shot->key);
    tb_wire_strings(wire, one_shot->data);
    return tb_uplink_ask(error);
}

static int remote_cancel(tickbox_run *run, const char *job, const char *key, tickbox_error *error)
{
    struct tb_wire *const wire = tb_uplink_begin(TB_MESSAGE_CANCEL);

    (void)run;
    tb_wire_string(wire, job);
    tb_wire_string(wire, key);
    return tb_uplink_ask(error);
}

const tickbox_host tb_worker_host = {
    .abi_version = TICKBOX_ABI_VERSION,
    .size = sizeof(tickbox_host),
    .log = remote_log,
    .now = remote_now,
    .job = remote_job,
    .planned = remote_planned,
    .id = remote_id,
    .trigger = remote_trigger,
    .key = remote_key,
    .cause = remote_cause,
    .attempt = remote_attempt,
    .cancelled = remote_cancelled,
    .sleep = remote_sleep,
    .cancel_fd = remote_cancel_fd,
    .print = remote_print,
    .fail = remote_fail,
    .data = remote_data,
    .all_data = remote_all_data,
    .set_data = remote_set_data,
    .kill_after = remote_kill_after,
    .report_exit = remote_report_exit,
    .submit = remote_submit,
    .cancel = remote_cancel,
    .outcome_name = tickbox_outcome_name,
    .planned_text = remote_planned_text,
    .print_to = remote_print_to,
    .fail_for_good = remote_fail_for_good,
    .skip = remote_skip,
    .postpone = remote_postpone,
    .retry_after = remote_retry_after,
    .parent = remote_parent,
    .checkpoint = remote_checkpoint,
    .progress = remote_progress,
    .pause = remote_pause,
    .adopt_output = remote_adopt_output,
    .write = remote_write,
};
