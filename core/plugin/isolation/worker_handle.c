/* The life of a worker: start, runs, and an end that is either asked for or must be explained. */
#include "plugin/isolation/worker_handle.h"

#include "job/jobs.h"
#include "plugin/isolation/worker_call.h"
#include "plugin/isolation/worker_process.h"
#include "plugin/plugins.h"
#include "process/signal_name.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#define INIT_LIMIT    TICKBOX_MINUTE
#define DESTROY_LIMIT (5 * TICKBOX_SECOND)

/* Kills the worker, frees it, and returns how it ended. */
static int kill_and_free(struct tb_worker *worker)
{
    const int ending = tb_worker_process_kill(worker);

    tb_wire_free(&worker->wire);
    free(worker);
    return ending;
}

/* Ends a call that the worker has answered. What it has written so far belongs to that call. */
static void finish_call(struct tb_worker *worker)
{
    tb_process_drain(&worker->process);
    worker->run = NULL;
}

static tickbox_duration grace_of(void *call)
{
    return tb_worker_call_grace(call);
}

/* The worker stays, since it has heeded the cancellation. What the run has started must go. */
static void stop_processes_of_run(struct tb_worker_call *call)
{
    struct tb_process *const process = &call->worker->process;

    if (call->uses_force)
        tb_process_kill(process, TB_REACH_CURRENT_RUN);
    else
        tb_process_stop(process, TB_REACH_CURRENT_RUN, grace_of, call);
}

static void describe_ending(int ending, tickbox_error *error)
{
    const char *const name = ending < 0 ? tb_signal_name(-ending) : NULL;

    if (ending == TB_ENDING_UNKNOWN)
        tb_error_set(error, "the worker was killed together with its " TB_KEEPER_NAME " process");
    else if (ending >= 0)
        tb_error_set(error, "the worker exited with status %d", ending);
    else if (name)
        tb_error_set(error, "the worker was killed by %s (%s)", name, strsignal(-ending));
    else
        tb_error_set(error, "the worker was killed by signal %d", -ending);
}

/* Frees a worker that did not answer, and says why from what tb_worker_call_await() returned. */
static void give_up(const struct tb_worker_call *call, int reason, tickbox_error *error)
{
    const uint64_t memory_limit = call->worker->config->memory_limit;
    const int ending = kill_and_free(call->worker);

    if (call->force == TB_FORCE_KILLED)
        tb_error_set(error, "it did not stop when asked, so its worker was ended with SIGKILL");
    else if (call->force == TB_FORCE_TERMINATED)
        tb_error_set(error, "it did not stop when asked, so its worker was ended with SIGTERM");
    else if (reason == -ESRCH)
        describe_ending(ending, error);
    else if (reason == -ETIMEDOUT)
        tb_error_set(error, "the worker did not answer within a minute");
    else if (reason == -EPIPE || reason == -EPROTO)
        tb_error_set(error, "the plugin %s descriptor %d, which is the worker's own",
                     reason == -EPIPE ? "closed" : "wrote to", TB_WORKER_SOCKET);
    else
        tb_error_set_system(error, reason, "cannot talk to the worker");

    /* Most code meets a refused allocation with a crash that does not mention memory. */
    if (error && reason == -ESRCH && call->force == TB_FORCE_NONE && memory_limit > 0) {
        const tickbox_error cause = *error;

        tb_error_set(error, "%s; its memory_limit is %" PRIu64 " KiB", cause.message,
                     memory_limit / 1024);
    }
}

static int write_start(struct tb_wire *wire, const struct tb_worker_config *config)
{
    tb_wire_begin(wire, TB_MESSAGE_START);
    tb_wire_number(wire, TB_PROTOCOL_VERSION);
    tb_wire_number(wire, tb_worker_config_now(config));
    tb_wire_number(wire, (int64_t)TB_MIN(config->memory_limit, INT64_MAX));
    tb_wire_string(wire, config->plugin->path);
    tb_wire_string(wire, tb_plugin_code_path(config->plugin, (char[PATH_MAX]){0}));
    tb_wire_number(wire, (int64_t)config->plugin->file.version);
    tb_wire_string(wire, config->job);
    tb_wire_strings(wire, tb_pairs_all(config->settings));
    return tb_wire_end(wire);
}

static int write_run(struct tb_wire *wire, const struct tb_worker_config *config, tickbox_run *run)
{
    tb_wire_begin(wire, TB_MESSAGE_RUN);
    tb_wire_number(wire, tb_worker_config_now(config));
    tb_wire_number(wire, tickbox_run_planned(run));
    tb_wire_number(wire, tickbox_run_attempt(run));
    tb_wire_string(wire, tickbox_run_id(run));
    tb_wire_string(wire, tickbox_run_trigger(run));
    tb_wire_string(wire, tickbox_run_key(run));
    tb_wire_string(wire, tickbox_run_cause(run));
    tb_wire_string(wire, tickbox_run_planned_text(run));
    tb_wire_record(wire, tickbox_run_parent(run));
    tb_wire_strings(wire, tickbox_run_all_data(run));
    return tb_wire_end(wire);
}

int tb_worker_start(const struct tb_worker_config *config, struct tb_worker **worker,
                    tickbox_error *error)
{
    struct tb_worker *const started = calloc(1, sizeof *started);

    if (!started)
        return tb_fail_memory(error);
    started->config = config;
    started->init_deadline = tb_real_time() + INIT_LIMIT;

    const int result = write_start(&started->wire, config) == 0
                           ? tb_worker_process_start(started, error)
                           : tb_fail_memory(error);
    if (result < 0) {
        tb_wire_free(&started->wire);
        free(started);
        return result;
    }

    *worker = started;
    return 0;
}

int tb_worker_await_init(struct tb_worker **worker, tickbox_run *run, tickbox_error *error)
{
    if ((*worker)->init_deadline == TICKBOX_NEVER)
        return 0;

    const char *const path = (*worker)->config->plugin->path;
    struct tb_worker_call call = {
        .worker = *worker,
        .run = run,
        .limit = (*worker)->init_deadline - tb_real_time(),
        .error = error,
        .outlasts_run = true,
    };
    const int result = tb_worker_call_await(&call);

    if (result == -EINPROGRESS) {
        finish_call(*worker);
        return tb_fail(error, result, "its worker was still starting");
    }
    if (result == 0 && call.result >= 0) {
        (*worker)->init_deadline = TICKBOX_NEVER;
        if (call.has_forked)
            (void)tb_process_pass(&(*worker)->process, TB_MILESTONE_READY);
        finish_call(*worker);
        return 0;
    }

    *worker = NULL;
    if (result == 0) {
        (void)kill_and_free(call.worker);
        return call.result;
    }
    give_up(&call, result, error);
    tb_error_prefix(error, "%s: init failed", path);
    return result == -ENOMEM ? result : -EINVAL;
}

static void finish_run(struct tb_worker_call *call)
{
    eventfd_t unused;

    /* A run that was stopped just as it answered counts as stopped. */
    if (call->has_forked && tickbox_run_cancelled(call->run)) {
        tb_worker_call_cancel(call);
        stop_processes_of_run(call);
    }
    if (call->force == TB_FORCE_ASKED)
        (void)eventfd_read(call->worker->cancel_fd, &unused);

    finish_call(call->worker);
    tb_worker_process_end_run(call->worker, call->run, call->has_forked);
}

/* Frees the worker, and fails the run with the cause. */
static int fail_run(const struct tb_worker_call *call, int reason)
{
    const struct tb_worker_config *const config = call->worker->config;
    tickbox_error cause;

    give_up(call, reason, &cause);

    /* The record of a cancelled run says only why it was cancelled. */
    if (call->force != TB_FORCE_NONE)
        tb_log(config->scheduler, TICKBOX_LOG_WARNING, "job %s: %s", config->job, cause.message);
    if (reason == -ESRCH || reason == -EPIPE || reason == -EPROTO)
        tb_run_mark_crashed(call->run);
    return tickbox_run_fail(call->run, "%s", cause.message);
}

/* A new worker does not count, or a plugin that dies after each init would be started for ever. */
static bool has_died_idle(const struct tb_worker_call *call, int reason)
{
    return (reason == -ESRCH || reason == -EPIPE) && call->force == TB_FORCE_NONE &&
           call->worker->idle_since != 0 &&
           tb_wire_never_arrived(&call->worker->wire, TB_MESSAGE_RUN);
}

bool tb_worker_run(struct tb_worker **worker, tickbox_run *run, int *returned)
{
    struct tb_worker_call call = {.worker = *worker, .run = run, .limit = TICKBOX_FOREVER};

    if (write_run(&call.worker->wire, call.worker->config, run) < 0) {
        *returned = tickbox_run_fail(run, "out of memory");
        return true;
    }

    tb_worker_process_begin_run(call.worker);

    const int result = tb_worker_call_await(&call);
    if (result == 0 && call.force < TB_FORCE_TERMINATED) {
        finish_run(&call);
        *returned = call.result;
        return true;
    }

    /* A worker that answered after SIGTERM goes too: the signal may have harmed the rest of it. */
    *worker = NULL;
    if (has_died_idle(&call, result)) {
        tb_worker_stop(call.worker);
        return false;
    }
    *returned = fail_run(&call, result);
    return true;
}

void tb_worker_stop(struct tb_worker *worker)
{
    const struct tb_worker_config *const config = worker->config;
    tickbox_error cause = {""};
    struct tb_worker_call call = {.worker = worker, .limit = DESTROY_LIMIT, .error = &cause};

    (void)shutdown(worker->wire.fd, SHUT_WR);
    int result = tb_worker_call_await(&call);

    /* That was the answer of an init that no run had waited for. */
    if (result == 0 && call.result >= 0) {
        call.answered = false;
        result = tb_worker_call_await(&call);
    }

    const int ending = kill_and_free(worker);
    if (result == -ETIMEDOUT)
        tb_error_set(&cause, "the worker was killed, since it did not stop in time");
    else if (result == -ESRCH && ending != 0 && ending != TB_ENDING_UNKNOWN)
        describe_ending(ending, &cause);

    if (cause.message[0])
        tb_log(config->scheduler, TICKBOX_LOG_WARNING, "job %s: between runs, %s", config->job,
               cause.message);
}
