/*
 * The daemon's side of the control socket. Each client, and each reload, gets a thread that lasts
 * as long as it does, so the main thread never waits for one. Only the main thread calls these.
 */
#ifndef TB_CLI_DAEMON_SERVER_H
#define TB_CLI_DAEMON_SERVER_H

#include "cli/daemon/service.h"

enum {
    TB_MAX_CLIENTS = 256,
    TB_MAX_LINGERING = 224, /* of those; the rest is kept for looking at a hang and ending it */
    TB_MAX_GUESTS = 192,    /* of those, for users other than root and the daemon's own */
    TB_MAX_PER_GUEST = 64,
};

enum tb_background_work { TB_WORK_RELOAD = 1 << 0, TB_WORK_REFRESH_ZONES = 1 << 1 };

struct tb_server {
    struct tb_service *service;
    int ended_fd; /* readable when tb_server_collect() has something to do */

    struct tb_client *calls[TB_MAX_CLIENTS + 1]; /* oldest first; one more for a reload */
    size_t call_count;
    bool reloading;
    unsigned wanted; /* a sum of enum tb_background_work, for when that has ended */
};

int tb_server_open(struct tb_server *server, struct tb_service *service);

/* Takes one client from a listening socket that is readable. */
void tb_server_accept(struct tb_server *server, int listening);

/* Does a sum of enum tb_background_work, after any such work that is under way. */
void tb_server_work(struct tb_server *server, unsigned work);

/* Clears up after the threads that have ended. */
void tb_server_collect(struct tb_server *server);

/* Lets replies go out for up to `patience`, and hangs up. Returns false if a thread is stuck. */
bool tb_server_close(struct tb_server *server, tickbox_duration patience);

#endif
