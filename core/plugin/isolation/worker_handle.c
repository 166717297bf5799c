/* The life of a worker: start, runs, and an end that is either asked for or must be explained. */
#include "plugin/isolation/worker_handle.h"

#include "job/jobs.h"
#include "plugin/isolation/worker_call.h"
#include "plugin/plugins.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#define INIT_LIMIT    TICKBOX_MINUTE
#define DESTROY_LIMIT (5 * TICKBOX_SECOND)

/* Kills the worker's group, frees it, and returns how it ended. */
static int reap(const struct tb_worker_call *call)
{
    struct tb_worker *const worker = call->worker;
    int ending = tb_process_reap(&worker->process);

    if (ending == TB_ENDING_UNKNOWN)
        ending = worker->last_words;

    tb_worker_call_relay_all(call);
    tb_process_close(&worker->process);
    tb_wire_free(&worker->wire);
    free(worker);
    return ending;
}

static void describe_ending(int ending, tickbox_error *error)
{
    const char *const name = ending < 0 ? sigabbrev_np(-ending) : NULL;

    if (ending == TB_ENDING_UNKNOWN)
        tb_error_set(error, "the worker died, and this program discarded its exit status");
    else if (ending >= 0)
        tb_error_set(error, "the worker exited with status %d", ending);
    else if (name)
        tb_error_set(error, "the worker was killed by SIG%s (%s)", name, sigdescr_np(-ending));
    else
        tb_error_set(error, "the worker was killed by signal %d", -ending);
}

/* Reaps a worker that did not answer, and says why from what tb_worker_call_await() returned. */
static void give_up(const struct tb_worker_call *call, int reason, tickbox_error *error)
{
    const uint64_t memory_limit = call->worker->config->memory_limit;
    const int ending = reap(call);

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
    tb_wire_number(wire, tb_process_endings_are_discarded());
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
    tb_wire_number(wire, tb_run_kill_after(run));
    tb_wire_string(wire, tickbox_run_id(run));
    tb_wire_string(wire, tickbox_run_trigger(run));
    tb_wire_string(wire, tickbox_run_key(run));
    tb_wire_string(wire, tickbox_run_cause(run));
    tb_wire_string(wire, tickbox_run_planned_text(run));
    tb_wire_strings(wire, tickbox_run_all_data(run));
    return tb_wire_end(wire);
}

int tb_worker_start(const struct tb_worker_config *config, struct tb_worker **worker,
                    tickbox_error *error)
{
    struct tb_worker *const started = malloc(sizeof *started);
    struct tb_wire wire = {0};
    int result = started && write_start(&wire, config) == 0 ? 0 : tb_fail_memory(error);

    if (result == 0)
        result = tb_process_start(config->job, &started->process, error);
    if (result != 0) {
        tb_wire_free(&wire);
        free(started);
        return result;
    }

    started->config = config;
    started->wire = wire;
    started->wire.fd = started->process.socket;
    started->init_deadline = tb_real_time() + INIT_LIMIT;
    started->last_words = TB_ENDING_UNKNOWN;
    started->line_length = 0;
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

    if (result == -EINPROGRESS)
        return tb_fail(error, result, "its worker was still starting");
    if (result == 0 && call.result >= 0) {
        (*worker)->init_deadline = TICKBOX_NEVER;
        tb_worker_call_relay_all(&call);
        return 0;
    }

    *worker = NULL;
    if (result == 0) {
        (void)reap(&call);
        return call.result;
    }
    give_up(&call, result, error);
    tb_error_prefix(error, "%s: init failed", path);
    return result == -ENOMEM ? result : -EINVAL;
}

int tb_worker_run(struct tb_worker **worker, tickbox_run *run)
{
    const struct tb_worker_config *const config = (*worker)->config;
    struct tb_worker_call call = {.worker = *worker, .run = run, .limit = TICKBOX_FOREVER};
    tickbox_error cause;
    eventfd_t unused;

    if (write_run(&call.worker->wire, config, run) < 0)
        return tickbox_run_fail(run, "out of memory");

    const int result = tb_worker_call_await(&call);
    if (result == 0 && call.force < TB_FORCE_TERMINATED) {
        tb_worker_call_relay_all(&call);
        if (call.force == TB_FORCE_ASKED)
            (void)eventfd_read(call.worker->process.cancel, &unused);
        return call.result;
    }

    /* Even if it answered: nobody knows what SIGTERM has done to the rest of it. */
    *worker = NULL;
    give_up(&call, result, &cause);

    /* The record of a cancelled run says only why it was cancelled. */
    if (call.force != TB_FORCE_NONE)
        tb_log(config->scheduler, TICKBOX_LOG_WARNING, "job %s: %s", config->job, cause.message);
    if (result == -ESRCH || result == -EPIPE || result == -EPROTO)
        tb_run_mark_crashed(run);
    return tickbox_run_fail(run, "%s", cause.message);
}

void tb_worker_stop(struct tb_worker *worker)
{
    const struct tb_worker_config *const config = worker->config;
    tickbox_error cause = {""};
    struct tb_worker_call call = {.worker = worker, .limit = DESTROY_LIMIT, .error = &cause};

    (void)shutdown(worker->process.socket, SHUT_WR);
    int result = tb_worker_call_await(&call);

    /* That was the answer of an init that no run had waited for. */
    if (result == 0 && call.result >= 0) {
        call.answered = false;
        result = tb_worker_call_await(&call);
    }

    const int ending = reap(&call);
    if (result == -ETIMEDOUT)
        tb_error_set(&cause, "the worker was killed, since it did not stop in time");
    else if (result == -ESRCH && ending != 0 && ending != TB_ENDING_UNKNOWN)
        describe_ending(ending, &cause);

    if (cause.message[0])
        tb_log(config->scheduler, TICKBOX_LOG_WARNING, "job %s: between runs, %s", config->job,
               cause.message);
}
