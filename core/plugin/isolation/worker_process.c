/*
 * A worker is a service of its keeper; see process/protocol.h. Most runs start no process, and
 * then the keeper hears nothing of them.
 */
#include "plugin/isolation/worker_process.h"

#include "engine/assembly.h"
#include "plugin/background.h"
#include "util/error.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

static void pass_to_run(tickbox_stream stream, const char *bytes, size_t size, void *argument)
{
    const struct tb_worker *const worker = argument;

    if (worker->run)
        (void)tickbox_run_write(worker->run, stream, bytes, size);
}

/* What a worker prints between runs belongs to none of them. */
static void log_line(tickbox_stream stream, const char *line, void *argument)
{
    const struct tb_worker *const worker = argument;

    (void)stream;
    if (!worker->run)
        tb_log(worker->config->scheduler, TICKBOX_LOG_INFO, "job %s wrote: %s", worker->config->job,
               line);
}

int tb_worker_process_start(struct tb_worker *worker, tickbox_error *error)
{
    const struct tb_launch launch = {
        .settings = {.is_service = true},
        .program = tb_worker_program(),
        .arguments = (const char *const[]){"tickbox-worker", worker->config->job, NULL},
        .environment = (const char *const *)environ,
    };
    int ends[2] = {-1, -1};
    int result;

    worker->cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->cancel_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0)
        result = tb_errno();
    else
        result =
            tb_process_start(&worker->process, &launch,
                             &(struct tb_fds){{ends[1], worker->cancel_fd}, 2}, log_line, worker);

    tb_close(&ends[1]);
    worker->wire.fd = ends[0];
    if (result == 0) {
        tb_process_copy_output(&worker->process, pass_to_run);
        return 0;
    }

    tb_close(&worker->wire.fd);
    tb_close(&worker->cancel_fd);
    if (result == -EPROTO)
        return tb_fail(error, result, "tickbox-worker is of another version; restart tickbox");
    tb_error_set_system(error, result, "cannot start the worker %s", launch.program);
    return result;
}

/* An answer this recent saves a look at the process. tb_worker_run() notices a death since. */
#define JUST_ANSWERED (50 * TICKBOX_MICROSECOND)

/* Between runs, all that a keeper can have to report is the worker's end. */
bool tb_worker_process_has_ended(const struct tb_worker *worker)
{
    struct pollfd watched[] = {{worker->process.keeper.socket, POLLIN, 0}, {worker->wire.fd, 0, 0}};

    return worker->process.state.ended || (tb_real_time() - worker->idle_since >= JUST_ANSWERED &&
                                           poll(watched, TB_COUNT(watched), 0) > 0);
}

void tb_worker_process_begin_run(struct tb_worker *worker)
{
    if (worker->between_runs)
        (void)tb_process_pass(&worker->process, TB_MILESTONE_RUN_BEGINS);
    worker->between_runs = false;
}

/* The old pipe stays with those that were left behind, so that their lines stay their run's. */
static void renew_stream(struct tb_worker *worker, tickbox_run *run, tickbox_stream stream)
{
    const int old = tb_process_detach_output(&worker->process, stream);

    if (old >= 0)
        (void)tb_run_adopt_output(run, stream, old);

    /* Without a new pipe, the worker goes on writing to the old one, which is still read. */
    int fresh = tb_process_renew_output(&worker->process, stream);
    if (fresh < 0)
        return;

    tb_wire_begin(&worker->wire, TB_MESSAGE_NEW_STREAM);
    tb_wire_number(&worker->wire, stream);
    if (tb_wire_end(&worker->wire) == 0)
        (void)tb_wire_send_with(&worker->wire, fresh);
    tb_close(&fresh);
}

void tb_worker_process_end_run(struct tb_worker *worker, tickbox_run *run, bool has_forked)
{
    worker->has_ever_forked |= has_forked;
    if (!worker->has_ever_forked)
        return;

    worker->between_runs = true;
    if (tb_process_pass(&worker->process, TB_MILESTONE_RUN_ENDED)) {
        renew_stream(worker, run, TICKBOX_STREAM_STDOUT);
        renew_stream(worker, run, TICKBOX_STREAM_STDERR);
    }
}

int tb_worker_process_kill(struct tb_worker *worker)
{
    tb_process_kill(&worker->process, TB_REACH_TREE);
    tb_process_drain(&worker->process);

    const int ending =
        worker->process.state.ended ? worker->process.state.ending : TB_ENDING_UNKNOWN;

    tb_process_close(&worker->process);
    tb_close(&worker->wire.fd);
    tb_close(&worker->cancel_fd);
    return ending;
}
