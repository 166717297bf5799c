/* Sending and receiving with SCM_RIGHTS. */
#include "process/channel.h"

#include "util/basics.h"
#include "util/error.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    char bytes[CMSG_SPACE(TB_MAX_PASSED_FDS * sizeof(int))];
    struct cmsghdr alignment;
};

void tb_close(int *fd)
{
    if (*fd >= 0)
        (void)close(*fd);
    *fd = -1;
}

void tb_fds_close(struct tb_fds *fds)
{
    while (fds->count > 0)
        tb_close(&fds->at[--fds->count]);
}

ssize_t tb_channel_send_some(int socket, const void *bytes, size_t size, const struct tb_fds *fds)
{
    const union {
        const void *given;
        void *as_iovec_wants_it;
    } data = {bytes};
    struct iovec vector = {data.as_iovec_wants_it, size};
    struct msghdr message = {.msg_iov = &vector, .msg_iovlen = 1};
    union control control = {0};

    if (fds && fds->count > 0) {
        message.msg_control = control.bytes;
        message.msg_controllen = (socklen_t)CMSG_SPACE(fds->count * sizeof(int));

        struct cmsghdr *const header = &control.alignment;
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        header->cmsg_len = (socklen_t)CMSG_LEN(fds->count * sizeof(int));
        memcpy(CMSG_DATA(header), fds->at, fds->count * sizeof(int));
    }

    const ssize_t count = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
    if (count < 0)
        return errno == ECONNRESET ? -EPIPE : tb_errno();
    return count;
}

/* Replaces `fds` with the descriptors in `header`. */
static void take_fds(struct cmsghdr *header, struct tb_fds *fds)
{
    const size_t count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);

    tb_fds_close(fds);
    fds->count = TB_MIN(count, TB_MAX_PASSED_FDS);
    memcpy(fds->at, CMSG_DATA(header), fds->count * sizeof(int));
}

ssize_t tb_channel_receive_some(int socket, void *bytes, size_t size, struct tb_fds *fds)
{
    union control control;
    struct iovec vector = {bytes, size};
    struct msghdr message = {
        .msg_iov = &vector,
        .msg_iovlen = 1,
        .msg_control = fds ? control.bytes : NULL,
        .msg_controllen = fds ? CMSG_LEN(sizeof fds->at) : 0,
    };
    const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

    if (count <= 0)
        return count == 0 ? -EPIPE : tb_errno();

    struct cmsghdr *const header = CMSG_FIRSTHDR(&message);
    if (fds && header && header->cmsg_type == SCM_RIGHTS)
        take_fds(header, fds);
    return count;
}

int tb_channel_send(int socket, const void *bytes, size_t size, const struct tb_fds *fds)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = tb_channel_send_some(socket, (const char *)bytes + done, size - done,
                                                   done == 0 ? fds : NULL);
        if (count < 0)
            return (int)count;
        done += (size_t)count;
    }
    return 0;
}

int tb_channel_receive(int socket, void *bytes, size_t size, struct tb_fds *fds)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            tb_channel_receive_some(socket, (char *)bytes + done, size - done, fds);

        if (count < 0)
            return count == -ECONNRESET ? -EPIPE : (int)count;
        done += (size_t)count;
    }
    return 0;
}
