/* Each byte from the scheduler comes with a socket, and asks for a keeper at its other end. */
#include "process/keeper/spawner.h"

#include "process/channel.h"
#include "process/keeper/keeper.h"
#include "process/protocol.h"
#include "util/error.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Idle keepers end with the spawner. Those that relay output go on, and are not waited for. */
enum { LAST_WAIT_MS = 50 };

static void refuse(int socket, int code)
{
    const struct tb_keeper_report report = {
        .is_answer = true, .result = code, .step = TB_STEP_KEEPER};

    (void)tb_channel_send(socket, &report, sizeof report, NULL);
}

static void fork_keeper(int socket, int signals)
{
    const pid_t pid = fork();

    if (pid < 0)
        refuse(socket, tb_errno());
    if (pid != 0)
        return;

    if (dup3(socket, TB_KEEPER_SOCKET, O_CLOEXEC) < 0 || close(socket) != 0 || close(signals) != 0)
        _exit(EXIT_FAILURE);
    _exit(tb_keeper_main());
}

/* Returns whether any keeper is left. */
static bool reap_keepers(int signals)
{
    struct signalfd_siginfo unused;
    pid_t pid;

    while (read(signals, &unused, sizeof unused) > 0)
        continue;
    while ((pid = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return pid == 0;
}

/* Returns false once the scheduler has hung up. */
static bool serve_order(bool understood, int signals)
{
    struct tb_fds fds = {0};
    char unused;

    if (tb_channel_receive(TB_KEEPER_SOCKET, &unused, 1, &fds) < 0)
        return false;
    if (fds.count == 1 && understood)
        fork_keeper(fds.at[0], signals);
    else if (fds.count == 1)
        refuse(fds.at[0], -EPROTO);
    tb_fds_close(&fds);
    return true;
}

/* Closes what the scheduler's program has open without O_CLOEXEC, so that no job inherits it. */
static bool close_inherited_descriptors(void)
{
    if (syscall(SYS_close_range, TB_KEEPER_SOCKET + 1, ~0U, 0) == 0)
        return true;

    /* Linux has that call from 5.9 on. */
    DIR *const folder = opendir("/proc/self/fd");

    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const long fd = strtol(entry->d_name, NULL, 10);

        if (fd > TB_KEEPER_SOCKET && fd != dirfd(folder))
            (void)close((int)fd);
    }
    return closedir(folder) == 0;
}

int tb_spawner_main(const char *version)
{
    enum { SIGNALS, SCHEDULER, WATCHED };
    const bool understood = strcmp(version, TB_KEEPER_VERSION) == 0;
    const int signals = close_inherited_descriptors() ? tb_keeper_open_signals() : -1;
    struct pollfd watched[WATCHED] = {
        [SIGNALS] = {signals, POLLIN, 0},
        [SCHEDULER] = {TB_KEEPER_SOCKET, POLLIN, 0},
    };

    if (signals < 0 || prctl(PR_SET_NAME, TB_KEEPER_NAME) != 0)
        return EXIT_FAILURE;

    for (bool connected = true; connected;) {
        if (poll(watched, WATCHED, -1) <= 0)
            continue;
        if (watched[SIGNALS].revents)
            (void)reap_keepers(signals);
        if (watched[SCHEDULER].revents)
            connected = serve_order(understood, signals);
    }

    while (reap_keepers(signals) && poll(&watched[SIGNALS], 1, LAST_WAIT_MS) > 0)
        continue;
    return EXIT_SUCCESS;
}
