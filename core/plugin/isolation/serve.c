/* Doing in the scheduler what a plugin in a worker asks of its host. */
#include "job/jobs.h"
#include "plugin/isolation/worker_call.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Enough to empty a pipe, and no more: a thread of the plugin may write for ever. */
enum { READS_TO_DRAIN = 64 };

tickbox_instant tb_worker_config_now(const struct tb_worker_config *config)
{
    return tb_engine_has_virtual_clock(config->scheduler) ? tickbox_scheduler_now(config->scheduler)
                                                          : TICKBOX_NEVER;
}

static int reply(const struct tb_worker_call *call, int result, const char *error)
{
    struct tb_wire *const wire = &call->worker->wire;

    tb_wire_begin(wire, TB_MESSAGE_REPLY);
    tb_wire_number(wire, tb_worker_config_now(call->worker->config));
    tb_wire_number(wire, result);
    tb_wire_string(wire, result < 0 ? error : NULL);
    return tb_wire_end(wire);
}

/* A string that must be there. */
static const char *text_of(struct tb_message *message)
{
    const char *const text = tb_message_string(message);

    return text ? text : "";
}

static int serve_done(struct tb_worker_call *call, struct tb_message *message)
{
    call->result = (int)tb_message_number(message);
    tb_error_set(call->error, "%s", text_of(message));
    call->answered = message->fault == 0;
    return 0;
}

static int serve_log(struct tb_worker_call *call, struct tb_message *message)
{
    const uint64_t level = (uint64_t)tb_message_number(message);

    tb_log(call->worker->config->scheduler, (tickbox_log_level)TB_MIN(level, TICKBOX_LOG_INFO),
           "%s", text_of(message));
    return 0;
}

static int serve_last_words(struct tb_worker_call *call, struct tb_message *message)
{
    call->worker->last_words = (int16_t)tb_message_number(message);
    return 0;
}

static int serve_print(struct tb_worker_call *call, struct tb_message *message)
{
    const tickbox_stream stream = (tickbox_stream)tb_message_number(message);

    (void)tickbox_run_print_to(call->run, stream, "%s", text_of(message));
    return 0;
}

static int serve_fail(struct tb_worker_call *call, struct tb_message *message)
{
    const enum tb_verdict verdict = (enum tb_verdict)tb_message_number(message);

    (void)tb_run_give_verdict(call->run, verdict, "%s", text_of(message));
    return 0;
}

static int serve_report_exit(struct tb_worker_call *call, struct tb_message *message)
{
    const int exit_status = (int)tb_message_number(message);

    (void)tb_run_report_exit(call->run, exit_status, tb_message_string(message));
    return 0;
}

static int serve_uses_force(struct tb_worker_call *call, struct tb_message *message)
{
    (void)message;
    call->uses_force = true;
    return 0;
}

static int serve_set_data(struct tb_worker_call *call, struct tb_message *message)
{
    const char *const name = text_of(message);
    const char *const value = tb_message_string(message);

    if (message->fault < 0)
        return message->fault;
    return reply(call, tickbox_run_set_data(call->run, name, value), NULL);
}

static int serve_submit(struct tb_worker_call *call, struct tb_message *message)
{
    tickbox_one_shot one_shot = {0};
    tickbox_error error = {"out of memory"};

    one_shot.delay = tb_message_number(message);
    one_shot.at = tb_message_number(message);
    const char *const job = tb_message_string(message);
    one_shot.key = tb_message_string(message);
    const char **const data = tb_message_strings(message);
    one_shot.data = data;

    int result = message->fault;
    if (result == 0)
        result = tickbox_job_submit(call->worker->config->scheduler, job, &one_shot, 1, &error);
    free(data);
    return reply(call, result, error.message);
}

static int serve_cancel(struct tb_worker_call *call, struct tb_message *message)
{
    const char *const job = tb_message_string(message);
    const char *const key = tb_message_string(message);
    tickbox_error error = {""};

    if (message->fault < 0)
        return message->fault;
    return reply(call, tickbox_job_cancel(call->worker->config->scheduler, job, key, &error),
                 error.message);
}

static int serve_sleep(struct tb_worker_call *call, struct tb_message *message)
{
    const int result = tickbox_run_sleep(call->run, tb_message_number(message));

    /* Before the reply, so that the plugin finds its run cancelled when it wakes. */
    if (result == -ECANCELED)
        tb_worker_call_cancel(call);
    return reply(call, result, NULL);
}

static const struct service {
    int (*serve)(struct tb_worker_call *call, struct tb_message *message);
    bool needs_run;
} services[] = {
    [TB_MESSAGE_DONE] = {serve_done, false},
    [TB_MESSAGE_LOG] = {serve_log, false},
    [TB_MESSAGE_LAST_WORDS] = {serve_last_words, false},
    [TB_MESSAGE_PRINT] = {serve_print, true},
    [TB_MESSAGE_FAIL] = {serve_fail, true},
    [TB_MESSAGE_REPORT_EXIT] = {serve_report_exit, true},
    [TB_MESSAGE_USES_FORCE] = {serve_uses_force, true},
    [TB_MESSAGE_SET_DATA] = {serve_set_data, true},
    [TB_MESSAGE_SUBMIT] = {serve_submit, true},
    [TB_MESSAGE_CANCEL] = {serve_cancel, true},
    [TB_MESSAGE_SLEEP] = {serve_sleep, true},
};

int tb_worker_call_serve(struct tb_worker_call *call, struct tb_message *message)
{
    if ((size_t)message->type >= TB_COUNT(services))
        return -EPROTO;

    const struct service *const service = &services[message->type];
    if (!service->serve || (service->needs_run && !call->run))
        return -EPROTO;

    const int result = service->serve(call, message);
    return result < 0 ? result : message->fault;
}

/* Passes on the first `length` bytes of the worker's line buffer. */
static void relay(const struct tb_worker_call *call, size_t length)
{
    struct tb_worker *const worker = call->worker;
    const char *const end = worker->line + length;

    for (const char *line = worker->line; line < end;) {
        const char *const newline = memchr(line, '\n', (size_t)(end - line));
        const int width = (int)((newline ? newline : end) - line);

        if (call->run)
            (void)tickbox_run_print(call->run, "%.*s\n", width, line);
        else
            tb_log(worker->config->scheduler, TICKBOX_LOG_INFO, "job %s wrote: %.*s",
                   worker->config->job, width, line);
        line += width + (newline != NULL);
    }

    worker->line_length -= length;
    memmove(worker->line, end, worker->line_length);
}

/* Returns whether there was anything to read. */
static bool read_and_relay(const struct tb_worker_call *call)
{
    struct tb_worker *const worker = call->worker;
    char *const fresh = worker->line + worker->line_length;
    const size_t room = sizeof worker->line - worker->line_length;
    const ssize_t count = read(worker->process.output, fresh, room);

    if (count == 0) {
        (void)close(worker->process.output);
        worker->process.output = -1;
    }
    if (count <= 0)
        return false;

    /* A NUL would hide the rest of its line. */
    for (char *nul = fresh; (nul = memchr(nul, '\0', (size_t)(fresh + count - nul)));)
        *nul = '?';
    worker->line_length += (size_t)count;

    const char *const newline = memrchr(fresh, '\n', (size_t)count);
    if (newline)
        relay(call, (size_t)(newline + 1 - worker->line));
    else if ((size_t)count == room)
        relay(call, worker->line_length);
    return true;
}

void tb_worker_call_relay_lines(const struct tb_worker_call *call)
{
    (void)read_and_relay(call);
}

void tb_worker_call_relay_all(const struct tb_worker_call *call)
{
    for (int i = 0; i < READS_TO_DRAIN && call->worker->process.output >= 0; i++) {
        if (!read_and_relay(call))
            break;
    }
    relay(call, call->worker->line_length);
}
