/* Finding the daemon's children, and killing them. */
#include "cli/daemon/children.h"

#include "cli/deadline.h"
#include "process/protocol.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A process that waits for a dead disk ignores even SIGKILL. */
#define PATIENCE (500 * TICKBOX_MILLISECOND)

enum { DECIMAL = 10, PAUSE_MILLISECONDS = 2 };

/*
 * Returns the next child, or 0. /proc only offers numbers, and the kernel says which of them are
 * children, so that a /proc from another namespace cannot make a victim of a stranger.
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

static bool is_keeper(pid_t pid)
{
    char text[sizeof "/proc/4294967295/comm"];

    (void)snprintf(text, sizeof text, "/proc/%d/comm", (int)pid);
    FILE *const file = fopen(text, "re");
    if (!file)
        return false;

    const bool matches = fgets(text, sizeof text, file) && strcmp(text, TB_KEEPER_NAME "\n") == 0;
    (void)fclose(file);
    return matches;
}

/* Keepers know which processes belong to a run in progress, and which are meant to live on. */
static void alert_keepers(pid_t keeper)
{
    const pid_t group = getpgid(keeper);

    if (group > 1 && group != getpgrp())
        (void)kill(-group, TB_KEEPER_KILL_SIGNAL);
}

/* Returns whether any child that it has killed was alive. */
static bool kill_children(DIR *processes, const struct tb_bystanders *bystanders)
{
    bool any_alive = false;
    bool alive;
    pid_t pid;

    rewinddir(processes);
    while ((pid = next_child(processes, &alive))) {
        if (is_bystander(bystanders, pid))
            continue;
        if (is_keeper(pid)) {
            alert_keepers(pid);
            continue;
        }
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
    (void)prctl(PR_SET_CHILD_SUBREAPER, 0);
    (void)closedir(processes);
}
