/* Telling a service manager how the daemon is doing, as sd_notify(3) describes. */
#ifndef TB_CLI_DAEMON_NOTIFY_H
#define TB_CLI_DAEMON_NOTIFY_H

#include <sys/socket.h>
#include <sys/un.h>

struct tb_notifier {
    struct sockaddr_un address;
    socklen_t size; /* 0 if there is no manager */
};

/* Takes NOTIFY_SOCKET out of the environment, which jobs inherit. Call it before any thread. */
struct tb_notifier tb_notifier_from_environment(void);

/* Puts it back, for the program that this process is about to become. */
int tb_notifier_to_environment(const struct tb_notifier *notifier);

/* Never waits. Without a manager it succeeds. */
int tb_notify(const struct tb_notifier *notifier, const char *state);

#endif
