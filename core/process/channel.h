/* Bytes and descriptors over a Unix stream socket. Failures are negated errno values. */
#ifndef TB_PROCESS_CHANNEL_H
#define TB_PROCESS_CHANNEL_H

#include <stddef.h>
#include <sys/types.h>

enum { TB_MAX_PASSED_FDS = 5 };

/* Descriptors that travel with the first byte of a message. They arrive with FD_CLOEXEC. */
struct tb_fds {
    int at[TB_MAX_PASSED_FDS];
    size_t count;
};

/*
 * Each makes one system call and returns the number of bytes. `fds` may be NULL. At the end of its
 * input the second fails with -EPIPE, or once with -ECONNRESET if the other side left bytes unread.
 */
ssize_t tb_channel_send_some(int socket, const void *bytes, size_t size, const struct tb_fds *fds);
ssize_t tb_channel_receive_some(int socket, void *bytes, size_t size, struct tb_fds *fds);

/* These block until all bytes are through, and fail with -EPIPE if the other side is gone. */
int tb_channel_send(int socket, const void *bytes, size_t size, const struct tb_fds *fds);
int tb_channel_receive(int socket, void *bytes, size_t size, struct tb_fds *fds);

/* Closes a descriptor unless it is -1, and sets it to -1. */
void tb_close(int *fd);
void tb_fds_close(struct tb_fds *fds);

#endif
