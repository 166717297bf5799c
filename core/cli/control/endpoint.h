/*
 * The daemon's claim to a configuration: its locks, its beacons, and the
 * socket that it listens on.
 */
#ifndef TB_CLI_CONTROL_ENDPOINT_H
#define TB_CLI_CONTROL_ENDPOINT_H

#include "cli/control/beacon.h"

struct tb_lock_file {
    char *path; /* NULL unless it is held */
    int fd;
};

struct tb_beacon {
    uint64_t number;
    int fd; /* -1 unless it is held */
};

/* One for each name, and one for the file that a swapped link has led to since. */
enum { TB_BEACONS = TB_BEACON_NAMES + 1 };

struct tb_endpoint {
    char *path; /* NULL unless it listens */
    int socket;
    struct tb_lock_file config_lock;
    struct tb_lock_file socket_lock; /* only if the configuration names the socket */
    struct tb_beacon beacons[TB_BEACONS];
};

/*
 * Listens at `socket`, or at the configuration's default for NULL. Fails with -EBUSY if another
 * daemon has either. Close the endpoint even after a failure.
 *
 * Any user can start a daemon on a file that they can read. That does not keep out a daemon that
 * names its socket, or one that has `precedence`.
 *
 * It takes `inherited`, a listening socket or -1, and goes on using it if that is at the same path.
 */
int tb_endpoint_open(struct tb_endpoint *endpoint, const char *config, const char *socket,
                     bool precedence, int inherited, tickbox_error *error);

/* Lets every user connect, for the daemon to check who it is; or again only the owner and root. */
int tb_endpoint_share(const struct tb_endpoint *endpoint, bool is_shared, tickbox_error *error);

/* After a reload: also claims the file that `config` leads to now, if that is free. */
void tb_endpoint_follow(struct tb_endpoint *endpoint, const char *config);

/* Removes the files that it made. */
void tb_endpoint_close(struct tb_endpoint *endpoint);

#endif
