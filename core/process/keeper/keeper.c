/* A keeper's loop: the scheduler's requests, the ends of children, and output to relay. */
#include "process/keeper/keeper.h"

#include "process/keeper/child.h"
#include "process/keeper/relay.h"
#include "process/keeper/tree.h"
#include "util/basics.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct keeper {
    int socket; /* -1 once the scheduler is gone */
    int signals;
    struct tb_tether tether;
    struct tb_relays relays;
    struct tb_tree tree;
    struct tb_tree_state reported;
    bool is_service;
    bool released;
};

int tb_keeper_open_signals(void)
{
    sigset_t signals;

    (void)sigemptyset(&signals);
    (void)sigaddset(&signals, SIGCHLD);
    (void)sigaddset(&signals, TB_KEEPER_KILL_SIGNAL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void kill_tree(struct keeper *keeper)
{
    while (!keeper->released && tb_tree_signal(&keeper->tree, TB_REACH_TREE, SIGKILL) > 0)
        continue;
}

/* A failure to send shows as the socket's end in the next round. */
static void send_report(struct keeper *keeper, struct tb_keeper_report report)
{
    if (keeper->is_service && keeper->tree.state.ended && !keeper->reported.ended)
        kill_tree(keeper);

    report.state = keeper->reported = keeper->tree.state;
    report.immune = keeper->tree.immune;
    (void)tb_channel_send(keeper->socket, &report, sizeof report, NULL);
}

static void answer(struct keeper *keeper, int result)
{
    send_report(keeper, (struct tb_keeper_report){.is_answer = true, .result = result});
}

static void start(struct keeper *keeper, const struct tb_request *request, struct tb_fds *fds)
{
    struct tb_keeper_report report = {
        .is_answer = true, .result = -ENOMEM, .step = TB_STEP_PREPARE};
    char *const packed = malloc(request->launch_size);
    struct tb_launch *launch = NULL;

    if (packed && tb_channel_receive(keeper->socket, packed, request->launch_size, NULL) == 0)
        launch = tb_launch_unpack(packed);
    if (launch)
        report.result = tb_child_start(launch, fds, &keeper->tether, &report.step);

    if (launch && report.result > 0) {
        tb_tree_begin(&keeper->tree, report.result);
        keeper->is_service = launch->settings.is_service;
        report.result = 0;
    }
    tb_fds_close(fds);
    send_report(keeper, report);

    /* The rest of a launch that there was no memory for must not be taken for requests. */
    if (!packed)
        tb_close(&keeper->socket);
    free(launch);
    free(packed);
}

static void serve_request(struct keeper *keeper)
{
    struct tb_request request;
    struct tb_fds fds = {0};

    if (tb_channel_receive(keeper->socket, &request, sizeof request, &fds) < 0) {
        kill_tree(keeper);
        tb_close(&keeper->socket);
        return;
    }

    switch (request.type) {
    case TB_REQUEST_START:
        start(keeper, &request, &fds);
        break;
    case TB_REQUEST_SIGNAL:
        answer(keeper, tb_tree_signal(&keeper->tree, request.reach, request.signal));
        break;
    case TB_REQUEST_MILESTONE:
        answer(keeper, tb_tree_pass(&keeper->tree, request.milestone));
        break;
    case TB_REQUEST_RELAY:
        tb_relays_add(&keeper->relays, &fds);
        break;
    case TB_REQUEST_RELEASE:
        keeper->released = true;
        break;
    }
    tb_fds_close(&fds);
}

static void serve_signal(struct keeper *keeper)
{
    struct signalfd_siginfo info;

    if (read(keeper->signals, &info, sizeof info) == sizeof info &&
        info.ssi_signo == TB_KEEPER_KILL_SIGNAL && keeper->socket >= 0)
        kill_tree(keeper);
    tb_tree_reap(&keeper->tree);

    const struct tb_tree_state *const state = &keeper->tree.state;
    if (state->ended != keeper->reported.ended || state->empty != keeper->reported.empty)
        send_report(keeper, (struct tb_keeper_report){0});
}

static void take_turn(struct keeper *keeper)
{
    enum { SIGNALS, SCHEDULER, RELAYS, WATCHED };
    struct pollfd watched[WATCHED] = {
        [SIGNALS] = {keeper->signals, POLLIN, 0},
        [SCHEDULER] = {keeper->socket, POLLIN, 0},
        [RELAYS] = {keeper->relays.epoll, POLLIN, 0},
    };

    if (poll(watched, WATCHED, -1) <= 0)
        return;
    if (watched[SIGNALS].revents)
        serve_signal(keeper);
    if (watched[SCHEDULER].revents)
        serve_request(keeper);
    if (watched[RELAYS].revents)
        tb_relays_copy(&keeper->relays);
}

int tb_keeper_main(void)
{
    /* The signalfd is first, so that no descriptor that arrives has a number that a child needs. */
    struct keeper keeper = {
        .socket = TB_KEEPER_SOCKET,
        .signals = tb_keeper_open_signals(),
        .relays = {.epoll = -1},
        .tree = {.state = {.ended = true, .empty = true}},
        .reported = {.ended = true, .empty = true},
    };

    if (keeper.signals < 0 || !tb_tether_open(&keeper.tether))
        return EXIT_FAILURE;

    /* An old gVisor refuses this. There, only the process group holds on to orphans. */
    keeper.tree.adopts_orphans = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;

    while (keeper.socket >= 0)
        take_turn(&keeper);

    /* Only what was meant to live on is left. It must not keep a file system busy through us. */
    tb_tether_cut(&keeper.tether);
    const int status = chdir("/") == 0 ? EXIT_SUCCESS : EXIT_FAILURE;

    while (keeper.relays.count > 0)
        take_turn(&keeper);
    return status;
}
