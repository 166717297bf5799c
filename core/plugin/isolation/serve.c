/* Doing in the scheduler what a plugin in a worker asks of its host. */
#include "job/jobs.h"
#include "plugin/background.h"
#include "plugin/isolation/worker_call.h"
#include "util/error.h"

#include <limits.h>
#include <stdlib.h>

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

/* Takes a string, and gives "" in place of NULL. */
static const char *text_of(struct tb_message *message)
{
    const char *const text = tb_message_string(message);

    return text ? text : "";
}

static int serve_done(struct tb_worker_call *call, struct tb_message *message)
{
    call->result = (int)tb_message_number(message);
    call->has_forked = tb_message_number(message) != 0;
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

static int serve_print(struct tb_worker_call *call, struct tb_message *message)
{
    const tickbox_stream stream = (tickbox_stream)tb_message_number(message);

    (void)tickbox_run_print_to(call->run, stream, "%s", text_of(message));
    return 0;
}

static int serve_write(struct tb_worker_call *call, struct tb_message *message)
{
    const tickbox_stream stream = (tickbox_stream)tb_message_number(message);
    size_t size;
    const char *const bytes = tb_message_bytes(message, &size);

    (void)tickbox_run_write(call->run, stream, bytes, size);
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

/* A plugin that asks for kill_after stops its own processes. */
static int serve_kill_after(struct tb_worker_call *call, struct tb_message *message)
{
    const tickbox_duration milliseconds = tb_worker_call_grace(call) / TICKBOX_MILLISECOND;

    (void)message;
    call->uses_force = true;
    return reply(call, (int)TB_MIN(milliseconds, INT_MAX), NULL);
}

static int serve_adopt_output(struct tb_worker_call *call, struct tb_message *message)
{
    const tickbox_stream stream = (tickbox_stream)tb_message_number(message);

    return reply(call, tb_run_adopt_output(call->run, stream, tb_wire_take_fd(&call->worker->wire)),
                 NULL);
}

static int serve_retry_after(struct tb_worker_call *call, struct tb_message *message)
{
    return reply(call, tickbox_run_retry_after(call->run, tb_message_number(message)), NULL);
}

static int serve_progress(struct tb_worker_call *call, struct tb_message *message)
{
    (void)tb_message_number(message);
    (void)tickbox_run_progress(call->run, "%s", text_of(message));
    return 0;
}

static int serve_checkpoint(struct tb_worker_call *call, struct tb_message *message)
{
    tickbox_error error = {""};

    (void)message;
    return reply(call, tickbox_run_checkpoint(call->run, &error), error.message);
}

static int serve_pause(struct tb_worker_call *call, struct tb_message *message)
{
    const bool whole_job = tb_message_number(message) != 0;
    tickbox_error error = {""};

    if (message->fault < 0)
        return message->fault;
    return reply(call, tickbox_run_pause(call->run, whole_job, &error), error.message);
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

    /* This comes before the reply, so that the plugin finds its run cancelled when it wakes. */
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
    [TB_MESSAGE_PRINT] = {serve_print, true},
    [TB_MESSAGE_WRITE] = {serve_write, true},
    [TB_MESSAGE_FAIL] = {serve_fail, true},
    [TB_MESSAGE_REPORT_EXIT] = {serve_report_exit, true},
    [TB_MESSAGE_SET_DATA] = {serve_set_data, true},
    [TB_MESSAGE_SUBMIT] = {serve_submit, true},
    [TB_MESSAGE_CANCEL] = {serve_cancel, true},
    [TB_MESSAGE_SLEEP] = {serve_sleep, true},
    [TB_MESSAGE_KILL_AFTER] = {serve_kill_after, true},
    [TB_MESSAGE_ADOPT_OUTPUT] = {serve_adopt_output, true},
    [TB_MESSAGE_RETRY_AFTER] = {serve_retry_after, true},
    [TB_MESSAGE_CHECKPOINT] = {serve_checkpoint, true},
    [TB_MESSAGE_PROGRESS] = {serve_progress, true},
    [TB_MESSAGE_PAUSE] = {serve_pause, true},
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
