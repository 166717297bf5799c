/* Frames on a stream socket. */
#include "cli/control/frame.h"

#include "util/basics.h"
#include "util/error.h"

#include <sys/socket.h>
#include <sys/time.h>

enum { CHUNK_BYTES = 16 << 10 };

struct header {
    uint32_t kind;
    uint32_t length;
};

static int socket_error(void)
{
    if (errno == EAGAIN)
        return -ETIMEDOUT;
    return errno == ECONNRESET ? -EPIPE : tb_errno();
}

static int send_all(int socket, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        const ssize_t sent = send(socket, (const char *)bytes + done, length - done, MSG_NOSIGNAL);

        if (sent < 0 && errno != EINTR)
            return socket_error();
        done += sent > 0 ? (size_t)sent : 0;
    }
    return 0;
}

static int receive_all(int socket, void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        const ssize_t received = recv(socket, (char *)bytes + done, length - done, 0);

        if (received == 0)
            return -EPIPE;
        if (received < 0 && errno != EINTR)
            return socket_error();
        done += received > 0 ? (size_t)received : 0;
    }
    return 0;
}

int tb_frame_send(int socket, enum tb_frame_kind kind, const char *bytes, size_t length)
{
    const struct header header = {kind, (uint32_t)length};

    if (length > TB_FRAME_MAX_BYTES)
        return -EMSGSIZE;

    const int result = send_all(socket, &header, sizeof header);

    return result < 0 ? result : send_all(socket, bytes, length);
}

int tb_frame_send_text(int socket, enum tb_frame_kind kind, const struct tb_text *text)
{
    int result = 0;

    for (size_t done = 0; done < text->length && result == 0; done += TB_FRAME_MAX_BYTES) {
        result = tb_frame_send(socket, kind, text->bytes + done,
                               TB_MIN(text->length - done, (size_t)TB_FRAME_MAX_BYTES));
    }
    return result;
}

int tb_frame_receive(int socket, struct tb_text *text)
{
    struct header header;
    int result = receive_all(socket, &header, sizeof header);

    if (result < 0)
        return result;
    if (header.kind < TB_FRAME_GREETING || header.kind > TB_FRAME_NOTICE ||
        header.length > TB_FRAME_MAX_BYTES)
        return -EPROTO;

    /* Memory follows what has arrived, and not what the header promises. */
    for (size_t left = header.length; left > 0;) {
        char chunk[CHUNK_BYTES];
        const size_t length = TB_MIN(left, sizeof chunk);

        result = receive_all(socket, chunk, length);
        if (result < 0)
            return result;
        tb_text_add_bytes(text, chunk, length);
        left -= length;
    }
    return text->failed ? -ENOMEM : (int)header.kind;
}

int tb_socket_set_patience(int socket, int option, int seconds)
{
    const struct timeval patience = {.tv_sec = seconds};

    return setsockopt(socket, SOL_SOCKET, option, &patience, sizeof patience) < 0 ? tb_errno() : 0;
}
