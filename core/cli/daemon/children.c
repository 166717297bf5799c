/* Finding the daemon's children, and killing them. */
#include "cli/daemon/children.h"

#include "cli/deadline.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* A process that waits for a dead disk ignores even SIGKILL. */
#define PATIENCE (500 * TICKBOX_MILLISECOND)

enum { DECIMAL = 10, PAUSE_MILLISECONDS = 2 };

/*
 * The next child, or 0. /proc only offers numbers, and the kernel says which of them are children,
 * so that a /proc from another namespace cannot make a victim of a stranger.
 */
static pid_t next_child(DIR *processes, bool *alive)
{
    const struct dirent *entry;

    while ((entry = readdir(processes))) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, DECIMAL);
        siginfo_t exit = {0};

        if (pid > 0 && waitid(P_PID, (id_t)pid, &exit, WEXITED | WNOHANG | WNOWAIT) == 0) {
            *alive = exit.si_pid == 0;
            return pid;
        }
    }
    return 0;
}

struct tb_bystanders tb_find_bystanders(void)
{
    struct tb_bystanders bystanders = {0};
    DIR *const processes = opendir("/proc");
    bool alive;
    pid_t pid;

    if (!processes)
        return bystanders;
    while (bystanders.count < TB_MAX_BYSTANDERS && (pid = next_child(processes, &alive)))
        bystanders.pids[bystanders.count++] = pid;
    (void)closedir(processes);
    return bystanders;
}

static bool is_bystander(const struct tb_bystanders *bystanders, pid_t pid)
{
    for (size_t i = 0; i < bystanders->count; i++) {
        if (bystanders->pids[i] == pid)
            return true;
    }
    return false;
}

/* Returns whether any was alive. */
static bool kill_children(DIR *processes, const struct tb_bystanders *bystanders)
{
    bool any_alive = false;
    bool alive;
    pid_t pid;

    rewinddir(processes);
    while ((pid = next_child(processes, &alive))) {
        if (is_bystander(bystanders, pid))
            continue;
        (void)kill(-pid, SIGKILL);
        (void)kill(pid, SIGKILL);
        any_alive |= alive;
    }
    return any_alive;
}

void tb_kill_descendants(const struct tb_bystanders *bystanders)
{
    const int64_t deadline = tb_deadline_in(PATIENCE);
    DIR *const processes = opendir("/proc");

    if (!processes)
        return;

    /* The children of each that dies become ours, and are found in the next round. */
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
    while (kill_children(processes, bystanders) && tb_deadline_left(deadline) > 0)
        (void)poll(NULL, 0, PAUSE_MILLISECONDS);
    (void)closedir(processes);
}
