/* Where the daemon of a configuration is to be found, and sockets at such a path. */
#ifndef TB_CLI_CONTROL_ADDRESS_H
#define TB_CLI_CONTROL_ADDRESS_H

#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <tickbox/tickbox.h>

/*
 * The folders for default sockets, best first. They depend on the user alone and not on the
 * environment, so that they are the same under systemd, under cron and in a login shell.
 */
enum tb_folder { TB_FOLDER_SYSTEM, TB_FOLDER_USER, TB_FOLDER_COUNT };

struct tb_path {
    char text[PATH_MAX];
};

struct tb_path tb_folder_path(enum tb_folder folder);

/* Succeeds for a real folder that is this user's and that others can at most pass through; may make
 * it first. */
int tb_folder_check(const char *folder, bool make, tickbox_error *error);

/* As stat(), but of the nearest folder above if the file is missing or out of reach. */
int tb_stat_nearest(const char *path, struct stat *status);

/* The default socket of a configuration, however its path is spelled. */
struct tb_path tb_default_socket(enum tb_folder folder, const char *config);

/*
 * These return a descriptor, and are not held to the 107 bytes of a socket's address. A listening
 * socket is for its owner alone and does not block. A connection waits `seconds` at most, also for
 * each send and receive.
 */
int tb_socket_listen(const char *path);
int tb_socket_connect(const char *path, int seconds);

/*
 * Takes a caller from a listening socket that is readable. After a failure
 * it pauses for a moment.
 */
int tb_socket_accept(int listening);

/* Who is at the other end. */
int tb_socket_peer(int socket, struct ucred *peer);

/* Whether a process of user `client` may control a daemon of user `daemon`. */
static inline bool tb_may_control(uid_t client, uid_t daemon)
{
    return client == daemon || client == 0;
}

#endif
