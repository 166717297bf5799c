/* Talking to the scheduler, from any thread of the plugin. */
#include "plugin/worker/uplink.h"

#include "util/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct tb_wire wire = {.fd = TB_WORKER_SOCKET};

/* Guards the outgoing message, and is held until its reply, so that replies cannot get mixed up. */
static pthread_mutex_t sending = PTHREAD_MUTEX_INITIALIZER;

static _Atomic tickbox_instant last_now = TICKBOX_NEVER;

static _Noreturn void abandon(int code)
{
    (void)fprintf(stderr, "tickbox-worker: cannot talk to the scheduler: %s\n", strerror(-code));
    _exit(EXIT_FAILURE);
}

tickbox_instant tb_uplink_now(void)
{
    return last_now;
}

void tb_uplink_set_now(tickbox_instant now)
{
    last_now = now;
}

bool tb_uplink_receive(struct tb_message *message)
{
    int result;

    while ((result = tb_wire_next(&wire, message)) == 0 && (result = tb_wire_receive(&wire)) == 0)
        continue;
    if (result < 0 && result != -EPIPE)
        abandon(result);
    return result == 1;
}

struct tb_wire *tb_uplink_begin(enum tb_message_type type)
{
    pthread_mutex_lock(&sending);
    tb_wire_begin(&wire, type);
    return &wire;
}

/* Sends the message, and with it `fd` unless that is -1. */
static int transmit(int fd)
{
    const int result = tb_wire_end(&wire);

    if (result < 0)
        return result;

    const int sent = fd < 0 ? tb_wire_send(&wire) : tb_wire_send_with(&wire, fd);
    if (sent < 0 && sent != -ETOOMANYREFS)
        abandon(sent);
    return sent;
}

int tb_uplink_post(void)
{
    const int result = transmit(-1);

    pthread_mutex_unlock(&sending);
    return result;
}

static int await_reply(tickbox_error *error)
{
    struct tb_message reply;

    if (!tb_uplink_receive(&reply) || reply.type != TB_MESSAGE_REPLY)
        abandon(-EPROTO);

    tb_uplink_set_now(tb_message_number(&reply));
    const int result = (int)tb_message_number(&reply);
    const char *const cause = tb_message_string(&reply);

    if (cause)
        tb_error_set(error, "%s", cause);
    return result;
}

int tb_uplink_take_fd(void)
{
    return tb_wire_take_fd(&wire);
}

int tb_uplink_ask(tickbox_error *error)
{
    return tb_uplink_ask_with(-1, error);
}

int tb_uplink_ask_with(int fd, tickbox_error *error)
{
    int result = transmit(fd);

    if (result == 0)
        result = await_reply(error);
    else
        tb_error_set_system(error, result, "cannot ask the scheduler");
    pthread_mutex_unlock(&sending);
    return result;
}
