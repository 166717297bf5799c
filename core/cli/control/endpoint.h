/* The daemon's claim to a configuration: its locks, and the socket that it listens on. */
#ifndef TB_CLI_CONTROL_ENDPOINT_H
#define TB_CLI_CONTROL_ENDPOINT_H

#include <tickbox/tickbox.h>

struct tb_lock_file {
    char *path; /* NULL unless it is held */
    int fd;
};

struct tb_endpoint {
    char *path; /* NULL unless it listens */
    int socket;
    struct tb_lock_file config_lock;
    struct tb_lock_file socket_lock; /* only if the configuration names the socket */
};

/*
 * Listens at `socket`, or at the configuration's default for NULL. Fails with -EBUSY if another
 * daemon has either. Close the endpoint even after a failure.
 */
int tb_endpoint_open(struct tb_endpoint *endpoint, const char *config, const char *socket,
                     tickbox_error *error);

/* Removes the files that it made. */
void tb_endpoint_close(struct tb_endpoint *endpoint);

#endif
