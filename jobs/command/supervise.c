/* Waiting for a command, in real time whatever the scheduler's clock: processes know no other. */
#include "supervise.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    LOOK_AGAIN_MS = 20, /* for what no descriptor announces */
    LINGER_MS = 100,    /* for a `tee` that the shell did not wait for */
};

static int64_t milliseconds(void)
{
    struct timespec now;

    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / TICKBOX_MILLISECOND;
}

static size_t read_output(struct process *process, struct output *output)
{
    const size_t count = output_read(output, process->output_fd);

    if (count == 0) {
        (void)close(process->output_fd);
        process->output_fd = -1;
    }
    return count;
}

/* Waits for output or either descriptor, which may be -1. Returns whether to cancel. */
static bool watch(struct process *process, struct output *output, int exit_fd, int cancel_fd,
                  int timeout)
{
    struct pollfd watched[] = {
        {.fd = process->output_fd, .events = POLLIN},
        {.fd = cancel_fd, .events = POLLIN},
        {.fd = exit_fd, .events = POLLIN},
    };

    if (poll(watched, sizeof watched / sizeof *watched, timeout) <= 0)
        return false;
    if (watched[0].revents)
        (void)read_output(process, output);
    return watched[1].revents != 0;
}

/* Returns false if the run was cancelled first. */
static bool await_shell(struct process *process, struct output *output, int cancel_fd)
{
    const int timeout = process->exit_fd < 0 ? LOOK_AGAIN_MS : -1;

    while (!process_has_ended(process)) {
        if (watch(process, output, process->exit_fd, cancel_fd, timeout))
            return false;
    }
    return true;
}

/* The shell tends to die at once, while what it started needs the time to clean up. */
static void stop_group(struct process *process, struct output *output)
{
    const int64_t grace = output->host->kill_after(output->run) / TICKBOX_MILLISECOND;
    const int64_t deadline = milliseconds() + grace;

    (void)kill(-process->pid, SIGTERM);
    (void)kill(-process->pid, SIGCONT);
    while (milliseconds() < deadline && process_group_lives(process))
        (void)watch(process, output, -1, -1, LOOK_AGAIN_MS);

    (void)kill(-process->pid, SIGKILL);
    (void)await_shell(process, output, -1);
}

/* Something in the background may hold the pipe, and even write to it, for ever. */
static void read_the_rest(struct process *process, struct output *output)
{
    const int64_t deadline = milliseconds() + LINGER_MS;
    int written = 0;

    if (process->output_fd >= 0)
        (void)ioctl(process->output_fd, FIONREAD, &written);
    while (written > 0 && process->output_fd >= 0)
        written -= (int)read_output(process, output);

    while (process->output_fd >= 0 && milliseconds() < deadline)
        (void)watch(process, output, -1, -1, LOOK_AGAIN_MS);
}

bool supervise(struct process *process, struct output *output, int cancel_fd)
{
    const bool cancelled = !await_shell(process, output, cancel_fd);

    if (cancelled)
        stop_group(process, output);
    read_the_rest(process, output);
    return cancelled;
}
