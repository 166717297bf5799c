/* Waiting for a worker's answer, and using more and more force once its run is cancelled. */
#include "plugin/isolation/worker_call.h"

#include "engine/run.h"
#include "job/jobs.h"
#include "util/error.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    STDOUT = TICKBOX_STREAM_STDOUT,
    STDERR = TICKBOX_STREAM_STDERR,
    SOCKET,
    KEEPER,
    CANCEL,
    WATCHED
};

/* A dying process closes its socket a moment before its keeper can report its end. */
#define DYING_TIME TICKBOX_SECOND

struct wait {
    struct tb_worker_call *call;
    int cancel_fd; /* negative outside a run, or in a shortage of descriptors */
    tb_elapsed deadline;
    bool hung_up;
};

void tb_worker_call_cancel(struct tb_worker_call *call)
{
    if (call->force != TB_FORCE_NONE)
        return;

    (void)eventfd_write(call->worker->cancel_fd, 1);
    call->force = TB_FORCE_ASKED;
    call->cancelled_at = tb_real_time();
    call->kill_at = tb_add(call->cancelled_at, tb_run_kill_after(call->run));
}

/* The run is asked each time, because a lease that ends can shorten its kill_after at any time. */
tickbox_duration tb_worker_call_grace(struct tb_worker_call *call)
{
    const tickbox_duration kill_after = tb_run_kill_after(call->run);
    const tb_elapsed now = tb_real_time();

    if (call->force == TB_FORCE_NONE)
        return kill_after;
    call->kill_at = TB_MIN(call->kill_at, tb_add(now, kill_after));
    return TB_MAX(call->kill_at - now, 0);
}

static bool terminates_next(const struct tb_worker_call *call)
{
    return call->force == TB_FORCE_ASKED && !call->uses_force;
}

/* A run has half of kill_after to heed the request, and the other half to heed SIGTERM. */
static tb_elapsed next_force(const struct tb_worker_call *call)
{
    if (call->force == TB_FORCE_NONE)
        return TICKBOX_NEVER;
    if (terminates_next(call))
        return call->cancelled_at + (call->kill_at - call->cancelled_at) / 2;
    return call->kill_at;
}

static int act_on_time(const struct wait *wait)
{
    struct tb_worker_call *const call = wait->call;
    const tb_elapsed now = tb_real_time();

    if (call->force != TB_FORCE_NONE)
        (void)tb_worker_call_grace(call);
    if (now >= wait->deadline)
        return wait->hung_up ? -EPIPE : -ETIMEDOUT;
    if (now < next_force(call))
        return 0;
    if (!terminates_next(call)) {
        call->force = TB_FORCE_KILLED;
        return -ECANCELED;
    }

    (void)tb_process_signal(&call->worker->process, TB_REACH_TREE, SIGTERM);
    call->force = TB_FORCE_TERMINATED;
    return 0;
}

static int poll_timeout(const struct wait *wait)
{
    const tb_elapsed until = TB_MIN(wait->deadline, next_force(wait->call));
    const bool must_poll =
        wait->call->run && (wait->cancel_fd < 0 || wait->call->force != TB_FORCE_NONE);

    if (until == TICKBOX_NEVER && !must_poll)
        return -1;

    const tickbox_duration longest = must_poll ? TB_PROCESS_POLL_INTERVAL : TICKBOX_HOUR;
    const tickbox_duration left = until - tb_real_time();
    return left > 0 ? (int)(TB_MIN(left, longest) / TICKBOX_MILLISECOND) + 1 : 0;
}

/* Reads once, and serves the messages that are then whole. Fails with -EAGAIN for nothing new. */
static int listen_to(struct tb_worker_call *call)
{
    struct tb_wire *const wire = &call->worker->wire;
    struct tb_message message;
    int result = tb_wire_receive(wire);

    while (result == 0 && (result = tb_wire_next(wire, &message)) == 1)
        result = tb_worker_call_serve(call, &message);
    return result;
}

static void note_hang_up(struct wait *wait)
{
    wait->hung_up = true;
    wait->deadline = TB_MIN(wait->deadline, tb_real_time() + DYING_TIME);
}

/* The worker is dead, and so is all that could write to its socket. Its answer may be in there. */
static int read_last_messages(struct tb_worker_call *call)
{
    struct pollfd hang_up = {call->worker->wire.fd, 0, 0};

    /* A worker whose keeper was killed dies a moment later. */
    if (call->worker->process.state.ending == TB_ENDING_UNKNOWN)
        (void)TEMP_FAILURE_RETRY(poll(&hang_up, 1, (int)(DYING_TIME / TICKBOX_MILLISECOND)));
    while (!call->answered && listen_to(call) == 0)
        continue;
    return call->answered ? 0 : -ESRCH;
}

static bool is_newly_cancelled(const struct wait *wait, const struct pollfd *cancel)
{
    const struct tb_worker_call *const call = wait->call;

    if (!call->run || call->force != TB_FORCE_NONE)
        return false;
    return wait->cancel_fd < 0 ? tickbox_run_cancelled(call->run) : cancel->revents != 0;
}

static int take_turn(struct wait *wait)
{
    struct tb_worker_call *const call = wait->call;
    struct tb_process *const process = &call->worker->process;
    struct tb_wire *const wire = &call->worker->wire;

    if (process->state.ended)
        return read_last_messages(call);

    const bool unsent = !wait->hung_up && tb_wire_send(wire) == -EAGAIN;
    struct pollfd watched[WATCHED] = {
        [STDOUT] = {process->output[STDOUT].fd, POLLIN, 0},
        [STDERR] = {process->output[STDERR].fd, POLLIN, 0},
        [SOCKET] = {wait->hung_up ? -1 : wire->fd, unsent ? POLLIN | POLLOUT : POLLIN, 0},
        [KEEPER] = {process->keeper.socket, POLLIN, 0},
        [CANCEL] = {call->force == TB_FORCE_NONE ? wait->cancel_fd : -1, POLLIN, 0},
    };

    if (poll(watched, WATCHED, poll_timeout(wait)) < 0 && errno != EINTR)
        return tb_errno();

    if (watched[STDOUT].revents || watched[STDERR].revents || watched[KEEPER].revents)
        (void)tb_process_watch(process, -1, 0);
    if (watched[SOCKET].revents & ~POLLOUT) {
        const int result = listen_to(call);

        if (result == -EPIPE)
            note_hang_up(wait);
        else if (result < 0 && result != -EAGAIN)
            return result;
    }
    if (call->answered)
        return 0;

    if (is_newly_cancelled(wait, &watched[CANCEL])) {
        if (call->outlasts_run)
            return -EINPROGRESS;
        tb_worker_call_cancel(call);
    }
    return process->state.ended ? 0 : act_on_time(wait);
}

int tb_worker_call_await(struct tb_worker_call *call)
{
    /* This comes first, so that the worker wakes up meanwhile. */
    (void)tb_wire_send(&call->worker->wire);

    struct wait wait = {
        .call = call,
        .cancel_fd = call->run ? tickbox_run_cancel_fd(call->run) : -1,
        .deadline = tb_add(tb_real_time(), call->limit),
    };
    int result = 0;

    call->worker->run = call->run;
    while (result == 0 && !call->answered)
        result = take_turn(&wait);
    if (call->run)
        tb_run_give_back_cancel_fd(call->run);
    return result;
}
