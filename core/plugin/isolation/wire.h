/*
 * Messages over a stream socket, blocking or not. Reading trusts nothing: a plugin that has gone
 * wrong can write anything. One thread may write while another reads.
 */
#ifndef TB_PLUGIN_ISOLATION_WIRE_H
#define TB_PLUGIN_ISOLATION_WIRE_H

#include "plugin/isolation/protocol.h"
#include "process/channel.h"
#include "util/text.h"

#include <tickbox/tickbox.h>

enum { TB_MAX_MESSAGE = 8 << 20 };

/* Set `fd` and leave the rest zero. */
struct tb_wire {
    int fd;

    struct tb_text outgoing; /* one message */
    size_t sent;
    bool was_left_unread; /* the other side has gone without reading all that was sent */

    struct tb_text incoming;
    size_t taken;
    struct tb_fds passed; /* what came with the last message that had a descriptor */
};

/* Frees the buffers and leaves the descriptor open. */
void tb_wire_free(struct tb_wire *wire);

/* Starts a message, once the last has been sent. Strings, arrays and records may be NULL. */
void tb_wire_begin(struct tb_wire *wire, enum tb_message_type type);
void tb_wire_number(struct tb_wire *wire, int64_t number);
void tb_wire_string(struct tb_wire *wire, const char *string);
void tb_wire_substring(struct tb_wire *wire, const char *string, size_t length);
void tb_wire_strings(struct tb_wire *wire, const char *const *strings);
void tb_wire_record(struct tb_wire *wire, const tickbox_record *record);

/* Ends the message, or drops it and fails with -ENOMEM or -E2BIG. */
int tb_wire_end(struct tb_wire *wire);

/* Sends what is left to send. Fails with -EAGAIN if that is not all of it, or as send() does. */
int tb_wire_send(struct tb_wire *wire);

/* The same for a message of which nothing has been sent. It takes a copy of `fd` along. */
int tb_wire_send_with(struct tb_wire *wire, int fd);

/* After the end of input: whether the last message is of this type, and was not read whole. */
bool tb_wire_never_arrived(const struct tb_wire *wire, enum tb_message_type type);

/* Hands over the descriptor that came with the message that is being read, or returns -1. */
int tb_wire_take_fd(struct tb_wire *wire);

/* Reads once, which ends the life of earlier messages. Fails with -EPIPE at the end, or -EAGAIN. */
int tb_wire_receive(struct tb_wire *wire);

struct tb_message {
    enum tb_message_type type;
    const char *fields; /* those that have not been taken */
    size_t length;
    int fault; /* -EPROTO or -ENOMEM, once a field could not be taken; it was 0 or NULL */
};

/* Returns 1 and the next message, or 0 if it has not all been received. Fails with -EPROTO. */
int tb_wire_next(struct tb_wire *wire, struct tb_message *message);

int64_t tb_message_number(struct tb_message *message);
const char *tb_message_string(struct tb_message *message);

/* Takes what tb_wire_substring() sent, which may hold NULs. */
const char *tb_message_bytes(struct tb_message *message, size_t *length);

/* Its strings point into the message. A record that was NULL has no job. */
void tb_message_record(struct tb_message *message, tickbox_record *record);

/* The caller frees the array, but not the strings. An empty one is NULL. */
const char **tb_message_strings(struct tb_message *message);

#endif
