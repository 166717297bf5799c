/*
 * The bytes of a message: a header, then fields in the machine's own byte order. A string is its
 * size with the NUL, or 0 for NULL, and then its bytes; an array is a count and then strings.
 */
#include "plugin/isolation/wire.h"

#include "util/error.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { RECEIVED_AT_ONCE = 16384 };

struct header {
    uint32_t length; /* of the fields */
    uint32_t type;
};

void tb_wire_free(struct tb_wire *wire)
{
    tb_text_free(&wire->outgoing);
    tb_text_free(&wire->incoming);
    tb_fds_close(&wire->passed);
}

static void forget_outgoing(struct tb_wire *wire)
{
    tb_text_reset(&wire->outgoing);
    wire->sent = 0;
}

void tb_wire_begin(struct tb_wire *wire, enum tb_message_type type)
{
    const struct header header = {.type = type};

    forget_outgoing(wire);
    tb_text_add_bytes(&wire->outgoing, (const char *)&header, sizeof header);
}

void tb_wire_number(struct tb_wire *wire, int64_t number)
{
    tb_text_add_bytes(&wire->outgoing, (const char *)&number, sizeof number);
}

void tb_wire_substring(struct tb_wire *wire, const char *string, size_t length)
{
    tb_wire_number(wire, (int64_t)length + 1);
    tb_text_add_bytes(&wire->outgoing, string, length);
    tb_text_add_bytes(&wire->outgoing, "", 1);
}

void tb_wire_string(struct tb_wire *wire, const char *string)
{
    if (string)
        tb_wire_substring(wire, string, strlen(string));
    else
        tb_wire_number(wire, 0);
}

void tb_wire_strings(struct tb_wire *wire, const char *const *strings)
{
    size_t count = 0;

    while (strings && strings[count])
        count++;
    tb_wire_number(wire, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        tb_wire_string(wire, strings[i]);
}

void tb_wire_record(struct tb_wire *wire, const tickbox_record *record)
{
    tb_wire_string(wire, record ? record->job : NULL);
    if (!record)
        return;

    tb_wire_string(wire, record->id);
    tb_wire_string(wire, record->key);
    tb_wire_string(wire, record->trigger);
    tb_wire_string(wire, record->executor);
    tb_wire_string(wire, record->thread);
    tb_wire_string(wire, record->node);
    tb_wire_string(wire, record->cause);
    tb_wire_string(wire, record->output);
    tb_wire_number(wire, record->planned);
    tb_wire_number(wire, record->started);
    tb_wire_number(wire, record->ended);
    tb_wire_number(wire, (int64_t)record->count);
    tb_wire_number(wire, record->outcome);
    tb_wire_number(wire, record->attempt);
    tb_wire_number(wire, record->exit_status);
    tb_wire_number(wire, (int64_t)record->output_size);
}

int tb_wire_end(struct tb_wire *wire)
{
    struct tb_text *const outgoing = &wire->outgoing;

    if (outgoing->failed || outgoing->length > TB_MAX_MESSAGE) {
        const int result = outgoing->failed ? -ENOMEM : -E2BIG;

        tb_text_free(outgoing);
        return result;
    }

    const uint32_t length = (uint32_t)(outgoing->length - sizeof(struct header));
    memcpy(outgoing->bytes + offsetof(struct header, length), &length, sizeof length);
    return 0;
}

int tb_wire_send(struct tb_wire *wire)
{
    while (wire->sent < wire->outgoing.length) {
        const ssize_t count = send(wire->fd, wire->outgoing.bytes + wire->sent,
                                   wire->outgoing.length - wire->sent, MSG_NOSIGNAL);

        if (count >= 0)
            wire->sent += (size_t)count;
        else if (errno != EINTR)
            return tb_errno();
    }
    return 0;
}

int tb_wire_send_with(struct tb_wire *wire, int fd)
{
    const ssize_t count = tb_channel_send_some(wire->fd, wire->outgoing.bytes,
                                               wire->outgoing.length, &(struct tb_fds){{fd}, 1});

    if (count < 0)
        return (int)count;
    wire->sent = (size_t)count;
    return tb_wire_send(wire);
}

bool tb_wire_never_arrived(const struct tb_wire *wire, enum tb_message_type type)
{
    struct header header;

    if (wire->outgoing.length < sizeof header)
        return false;
    memcpy(&header, wire->outgoing.bytes, sizeof header);
    return header.type == (uint32_t)type &&
           (wire->sent < wire->outgoing.length || wire->was_left_unread);
}

int tb_wire_take_fd(struct tb_wire *wire)
{
    return wire->passed.count > 0 ? wire->passed.at[--wire->passed.count] : -1;
}

int tb_wire_receive(struct tb_wire *wire)
{
    struct tb_text *const incoming = &wire->incoming;
    char bytes[RECEIVED_AT_ONCE];
    const ssize_t count = tb_channel_receive_some(wire->fd, bytes, sizeof bytes, &wire->passed);

    if (count == -ECONNRESET)
        wire->was_left_unread = true;
    if (count < 0)
        return count == -EAGAIN ? -EAGAIN : -EPIPE;

    if (wire->taken > 0) {
        incoming->length -= wire->taken;
        memmove(incoming->bytes, incoming->bytes + wire->taken, incoming->length);
        wire->taken = 0;
    }
    tb_text_add_bytes(incoming, bytes, (size_t)count);
    return incoming->failed ? -ENOMEM : 0;
}

int tb_wire_next(struct tb_wire *wire, struct tb_message *message)
{
    const size_t available = wire->incoming.length - wire->taken;
    struct header header;

    if (available < sizeof header)
        return 0;

    const char *const start = wire->incoming.bytes + wire->taken;
    memcpy(&header, start, sizeof header);
    if (header.length > TB_MAX_MESSAGE)
        return -EPROTO;
    if (available - sizeof header < header.length)
        return 0;

    *message = (struct tb_message){(enum tb_message_type)header.type, start + sizeof header,
                                   header.length, 0};
    wire->taken += sizeof header + header.length;
    return 1;
}

/* The next `size` bytes of the fields, or NULL. */
static const char *take(struct tb_message *message, uint64_t size)
{
    const char *const start = message->fields;

    if (message->fault == 0 && size > message->length)
        message->fault = -EPROTO;
    if (message->fault < 0)
        return NULL;

    message->fields += (size_t)size;
    message->length -= (size_t)size;
    return start;
}

int64_t tb_message_number(struct tb_message *message)
{
    const char *const bytes = take(message, sizeof(int64_t));
    int64_t number = 0;

    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return number;
}

const char *tb_message_bytes(struct tb_message *message, size_t *length)
{
    const uint64_t size = (uint64_t)tb_message_number(message);
    const char *const string = size > 0 ? take(message, size) : NULL;

    *length = string ? (size_t)size - 1 : 0;
    if (!string || string[size - 1] == '\0')
        return string;
    message->fault = -EPROTO;
    return NULL;
}

const char *tb_message_string(struct tb_message *message)
{
    size_t length;

    return tb_message_bytes(message, &length);
}

void tb_message_record(struct tb_message *message, tickbox_record *record)
{
    *record = (tickbox_record){.job = tb_message_string(message)};
    if (!record->job)
        return;

    record->id = tb_message_string(message);
    record->key = tb_message_string(message);
    record->trigger = tb_message_string(message);
    record->executor = tb_message_string(message);
    record->thread = tb_message_string(message);
    record->node = tb_message_string(message);
    record->cause = tb_message_string(message);
    record->output = tb_message_string(message);
    record->planned = tb_message_number(message);
    record->started = tb_message_number(message);
    record->ended = tb_message_number(message);
    record->count = (uint64_t)tb_message_number(message);
    record->outcome = (tickbox_outcome)tb_message_number(message);
    record->attempt = (unsigned)tb_message_number(message);
    record->exit_status = (int)tb_message_number(message);
    record->output_size = (uint64_t)tb_message_number(message);
}

const char **tb_message_strings(struct tb_message *message)
{
    const uint64_t count = (uint64_t)tb_message_number(message);

    if (count > message->length / sizeof(int64_t))
        message->fault = -EPROTO;
    if (count == 0 || message->fault < 0)
        return NULL;

    const char **const strings = calloc((size_t)count + 1, sizeof *strings);
    if (!strings)
        message->fault = -ENOMEM;
    for (size_t i = 0; strings && i < count; i++)
        strings[i] = tb_message_string(message);
    return strings;
}
