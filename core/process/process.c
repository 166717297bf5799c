/* The scheduler's side of the talk with a keeper. */
#include "process/process.h"

#include "process/shortage.h"
#include "util/basics.h"
#include "util/error.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Enough to get past every idle keeper and the spawner, if somebody has killed them all. */
enum { MOST_TRIES = 20 };

static const struct tb_tree_state keeper_lost = {TB_ENDING_UNKNOWN, true, true};

static int receive_report(struct tb_process *process, struct tb_keeper_report *report)
{
    const int result = tb_channel_receive(process->keeper.socket, report, sizeof *report, NULL);

    if (result == 0) {
        process->state = report->state;
        return 0;
    }

    tb_close(&process->keeper.socket);
    if (!process->state.ended)
        process->state = keeper_lost;
    process->state.empty = true;
    return result;
}

/* Brings `state` up to date with the keeper's next report. */
static void hear_keeper(struct tb_process *process)
{
    struct tb_keeper_report report;

    (void)receive_report(process, &report);
}

/* Fails with -EPIPE if the keeper is gone. One that could not be forked has left its answer. */
static int ask(struct tb_process *process, const void *request, size_t size,
               const struct tb_fds *fds)
{
    struct tb_keeper_report report = {0};
    int result = tb_channel_send(process->keeper.socket, request, size, fds);

    if (result == -EPIPE)
        result = 0;
    while (result == 0 && !report.is_answer)
        result = receive_report(process, &report);
    if (result < 0)
        return result;

    process->failed_step = report.step;
    process->immune = report.immune;
    return report.result;
}

int tb_process_renew_output(struct tb_process *process, tickbox_stream stream)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return tb_errno();
    (void)fcntl(ends[0], F_SETFL, O_NONBLOCK); /* This cannot fail on a new pipe. */
    process->output[stream].fd = ends[0];
    return ends[1];
}

/* The keeper may be older than the scheduler's last change of directory, so that is sent along. */
static int send_launch(struct tb_process *process, const struct tb_launch *launch,
                       struct tb_fds fds)
{
    struct tb_request request = {.type = TB_REQUEST_START};
    struct tb_launch complete = *launch;

    complete.settings.descriptor_limit = tb_child_descriptor_limit();
    complete.settings.fd_count = fds.count;

    char *const message = tb_launch_pack(&complete, sizeof request, &request.launch_size);
    if (!message)
        return -ENOMEM;
    memcpy(message, &request, sizeof request);

    int here = open(".", O_PATH | O_CLOEXEC);
    int result = here < 0 && tb_is_shortage(-errno) ? tb_errno() : -EPIPE;
    if (here >= 0)
        fds.at[fds.count++] = here;

    for (int tries = 0; result == -EPIPE && tries < MOST_TRIES; tries++) {
        process->failed_step = TB_STEP_KEEPER;
        result = tb_keeper_pool_take(&process->keeper);
        if (result < 0)
            continue;

        result = ask(process, message, sizeof request + request.launch_size, &fds);
        if (result < 0)
            tb_keeper_pool_give_back(&process->keeper, false);
    }

    tb_close(&here);
    free(message);
    return result;
}

int tb_process_start(struct tb_process *process, const struct tb_launch *launch,
                     const struct tb_fds *extra, tb_line_function *print, void *argument)
{
    struct tb_fds fds = {0};
    int result = 0;

    process->state = (struct tb_tree_state){0};
    process->failed_step = TB_STEP_PREPARE;
    for (tickbox_stream stream = 0; stream < (int)TB_STREAMS; stream++) {
        tb_lines_open(&process->output[stream], -1, stream, print, argument);
        fds.at[fds.count] = tb_process_renew_output(process, stream);
        result = TB_MIN(result, fds.at[fds.count]);
        fds.count++;
    }
    for (size_t i = 0; extra && i < extra->count; i++)
        fds.at[fds.count++] = extra->at[i];

    if (result == 0)
        result = send_launch(process, launch, fds);

    for (size_t i = 0; i < TB_STREAMS; i++) {
        tb_close(&fds.at[i]);
        if (result < 0)
            tb_close(&process->output[i].fd);
    }
    return result;
}

bool tb_process_watch(struct tb_process *process, int fd, tickbox_duration timeout)
{
    enum { KEEPER = TB_STREAMS, OTHER, WATCHED };
    struct pollfd watched[WATCHED] = {
        [TICKBOX_STREAM_STDOUT] = {process->output[TICKBOX_STREAM_STDOUT].fd, POLLIN, 0},
        [TICKBOX_STREAM_STDERR] = {process->output[TICKBOX_STREAM_STDERR].fd, POLLIN, 0},
        [KEEPER] = {process->keeper.socket, POLLIN, 0},
        [OTHER] = {fd, POLLIN, 0},
    };
    const tickbox_duration limited = TB_MAX(TB_MIN(timeout, TICKBOX_HOUR), 0);
    const int milliseconds = (int)((limited + TICKBOX_MILLISECOND - 1) / TICKBOX_MILLISECOND);

    if (poll(watched, WATCHED, timeout == TICKBOX_FOREVER ? -1 : milliseconds) <= 0)
        return false;

    /* Standard output goes first even if it became readable just after poll() had looked at it. */
    if (watched[TICKBOX_STREAM_STDOUT].revents || watched[TICKBOX_STREAM_STDERR].revents & POLLIN)
        (void)tb_lines_read(&process->output[TICKBOX_STREAM_STDOUT]);
    if (watched[TICKBOX_STREAM_STDERR].revents)
        (void)tb_lines_read(&process->output[TICKBOX_STREAM_STDERR]);
    if (watched[KEEPER].revents)
        hear_keeper(process);
    return watched[OTHER].revents != 0;
}

void tb_process_drain(struct tb_process *process)
{
    struct pollfd pipes[TB_STREAMS];

    /* Most runs of an isolated job write nothing, and one system call tells that of both pipes. */
    for (size_t i = 0; i < TB_STREAMS; i++)
        pipes[i] = (struct pollfd){process->output[i].fd, POLLIN, 0};

    const bool is_quiet = poll(pipes, TB_STREAMS, 0) == 0;
    for (size_t i = 0; i < TB_STREAMS; i++) {
        if (!is_quiet || process->output[i].length > 0)
            tb_lines_drain(&process->output[i]);
    }
}

bool tb_process_signal(struct tb_process *process, enum tb_reach reach, int signal_number)
{
    const struct tb_request request = {
        .type = TB_REQUEST_SIGNAL, .reach = reach, .signal = signal_number};

    return !process->state.empty && ask(process, &request, sizeof request, NULL) > 0;
}

void tb_process_kill(struct tb_process *process, enum tb_reach reach)
{
    /* A process that waits for a dead disk outlasts SIGKILL. Its run is not over until it is. */
    while (tb_process_signal(process, reach, SIGKILL))
        (void)tb_process_watch(process, -1, TB_PROCESS_POLL_INTERVAL);
}

/* A shell tends to die at once, while what it started needs the time to clean up. */
void tb_process_stop(struct tb_process *process, enum tb_reach reach, tb_grace_function *grace,
                     void *argument)
{
    int64_t deadline = tb_add(tb_real_time(), grace(argument));
    bool alive = tb_process_signal(process, reach, SIGTERM);

    /* The keeper announces the end of a whole tree, so only a part of one needs asking about. */
    while (alive && tb_real_time() < deadline) {
        const int64_t next_look = TB_MIN(deadline, tb_real_time() + TB_PROCESS_POLL_INTERVAL);

        while (!process->state.empty && tb_real_time() < next_look)
            (void)tb_process_watch(process, -1, next_look - tb_real_time());
        alive =
            reach == TB_REACH_TREE ? !process->state.empty : tb_process_signal(process, reach, 0);

        const int64_t latest = tb_add(tb_real_time(), grace(argument));
        deadline = TB_MIN(deadline, latest);
    }
    tb_process_kill(process, reach);
}

bool tb_process_pass(struct tb_process *process, enum tb_milestone milestone)
{
    const struct tb_request request = {.type = TB_REQUEST_MILESTONE, .milestone = milestone};

    return !process->state.empty && ask(process, &request, sizeof request, NULL) > 0;
}

int tb_process_detach_output(struct tb_process *process, tickbox_stream stream)
{
    const struct tb_request request = {.type = TB_REQUEST_RELAY};
    struct tb_fds fds = {{process->output[stream].fd}, 1};
    int ends[2] = {-1, -1};

    if (fds.at[0] < 0)
        return -1;

    /* Without a pipe to copy to, the keeper drops the output, which at least spares the writers. */
    if (pipe2(ends, O_CLOEXEC) == 0)
        fds.at[fds.count++] = ends[1];
    (void)tb_channel_send(process->keeper.socket, &request, sizeof request, &fds);

    tb_fds_close(&fds);
    process->output[stream].fd = -1;
    return ends[0];
}

void tb_process_close(struct tb_process *process)
{
    const struct tb_request request = {.type = TB_REQUEST_RELEASE};

    for (size_t i = 0; i < TB_STREAMS; i++)
        tb_close(&process->output[i].fd);
    if (!process->state.empty)
        (void)tb_channel_send(process->keeper.socket, &request, sizeof request, NULL);
    tb_keeper_pool_give_back(&process->keeper, process->state.empty);
}
