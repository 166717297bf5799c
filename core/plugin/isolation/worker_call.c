/* Waiting for a worker's answer, and using more and more force once its run is cancelled. */
#include "plugin/isolation/worker_call.h"

#include "job/jobs.h"
#include "util/error.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

enum { SOCKET, OUTPUT, EXIT, CANCEL, WATCHED };

/* A dying process closes its socket a moment before it can be reaped. */
#define DYING_TIME TICKBOX_SECOND

/* Without a pidfd, nothing announces the end of a worker. */
#define LOOK_AGAIN (10 * TICKBOX_MILLISECOND)

struct wait {
    struct tb_worker_call *call;
    int cancel_fd;
    tb_elapsed deadline;
    bool hung_up;
};

void tb_worker_call_cancel(struct tb_worker_call *call)
{
    if (call->force != TB_FORCE_NONE)
        return;

    (void)eventfd_write(call->worker->process.cancel, 1);
    call->force = TB_FORCE_ASKED;
    call->cancelled_at = tb_real_time();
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

    const tickbox_duration kill_after = tb_run_kill_after(call->run);
    return tb_add(call->cancelled_at, terminates_next(call) ? kill_after / 2 : kill_after);
}

static int act_on_time(const struct wait *wait)
{
    struct tb_worker_call *const call = wait->call;
    const tb_elapsed now = tb_real_time();

    if (now >= wait->deadline)
        return wait->hung_up ? -EPIPE : -ETIMEDOUT;
    if (now < next_force(call))
        return 0;
    if (!terminates_next(call)) {
        call->force = TB_FORCE_KILLED;
        return -ECANCELED;
    }

    tb_process_signal_group(&call->worker->process, SIGTERM);
    tb_process_signal_group(&call->worker->process, SIGCONT);
    call->force = TB_FORCE_TERMINATED;
    return 0;
}

static int poll_timeout(const struct wait *wait)
{
    const tb_elapsed until = TB_MIN(wait->deadline, next_force(wait->call));
    const bool blind = wait->call->worker->process.exit_fd < 0;

    if (until == TICKBOX_NEVER && !blind)
        return -1;

    const tickbox_duration longest = blind ? LOOK_AGAIN : TICKBOX_HOUR;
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

/* What the worker said last may be its answer, or tell why it died. */
static int hear_out(struct tb_worker_call *call)
{
    /* Whatever it left behind must not keep on talking. */
    tb_process_signal_group(&call->worker->process, SIGKILL);
    while (!call->answered && listen_to(call) == 0)
        continue;
    return call->answered ? 0 : -ESRCH;
}

static int take_turn(struct wait *wait)
{
    struct tb_worker_call *const call = wait->call;
    const struct tb_process *const process = &call->worker->process;
    const bool unsent = !wait->hung_up && tb_wire_send(&call->worker->wire) == -EAGAIN;
    struct pollfd watched[WATCHED] = {
        [SOCKET] = {wait->hung_up ? -1 : process->socket, unsent ? POLLIN | POLLOUT : POLLIN, 0},
        [OUTPUT] = {process->output, POLLIN, 0},
        [EXIT] = {process->exit_fd, POLLIN, 0},
        [CANCEL] = {call->force == TB_FORCE_NONE ? wait->cancel_fd : -1, POLLIN, 0},
    };

    if (poll(watched, WATCHED, poll_timeout(wait)) < 0 && errno != EINTR)
        return tb_errno();

    if (watched[OUTPUT].revents)
        tb_worker_call_relay_lines(call);
    if (watched[SOCKET].revents & ~POLLOUT) {
        const int result = listen_to(call);

        if (result == -EPIPE)
            note_hang_up(wait);
        else if (result < 0 && result != -EAGAIN)
            return result;
    }
    if (call->answered)
        return 0;

    if (watched[CANCEL].revents && call->outlasts_run)
        return -EINPROGRESS;
    if (watched[CANCEL].revents)
        tb_worker_call_cancel(call);
    if (watched[EXIT].revents || (process->exit_fd < 0 && tb_process_has_ended(process)))
        return hear_out(call);
    return act_on_time(wait);
}

int tb_worker_call_await(struct tb_worker_call *call)
{
    /* First, so that the worker wakes up while the descriptor is being made. */
    (void)tb_wire_send(&call->worker->wire);

    struct wait wait = {
        .call = call,
        .cancel_fd = call->run ? tickbox_run_cancel_fd(call->run) : -1,
        .deadline = tb_add(tb_real_time(), call->limit),
    };
    int result = call->run ? TB_MIN(wait.cancel_fd, 0) : 0;

    while (result == 0 && !call->answered)
        result = take_turn(&wait);
    return result;
}
