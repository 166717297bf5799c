/* Starting and stopping libmicrohttpd. */
#include "server.h"

#include "address.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

/* A client that stalls holds one of these connections until its time is up, and nothing else. */
enum { MAX_CONNECTIONS = 128, IDLE_SECONDS = 10 };
enum { STACK_SIZE = 2 << 20 }; /* where musl would give the thread only 128 KiB */

/* Returns 0 or an errno value. */
static int start_daemon(struct server *server, struct address *address,
                        MHD_AccessHandlerCallback answer, void *argument)
{
    /* With a channel to wake it by, the thread needs no time-out. */
    const unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                           (address->socket.ss_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0);
    sigset_t all;
    sigset_t before;

    /* The thread inherits the mask, and must not take the program's signals. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    errno = EIO;
    server->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, answer, argument, MHD_OPTION_SOCK_ADDR, &address->socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_SIZE, MHD_OPTION_END);

    const int code = server->daemon ? 0 : errno;

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

int server_start(struct server *server, const char *listen, MHD_AccessHandlerCallback answer,
                 void *argument, tickbox_error *error)
{
    struct address address;
    const int parsed = address_parse(listen, &address, error);

    if (parsed < 0)
        return parsed;

    const int code = start_daemon(server, &address, answer, argument);

    if (!server->daemon) {
        snprintf(error->message, sizeof error->message, "cannot listen on '%s': %s", listen,
                 strerror(code));
        return code == EADDRINUSE && address_port_may_be_ours(&address) ? -EADDRINUSE : -EAGAIN;
    }

    const union MHD_DaemonInfo *const info =
        MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT);

    snprintf(server->url, sizeof server->url, "http://%s:%u", address.host, info ? info->port : 0U);
    return 0;
}

void server_stop(struct server *server)
{
    MHD_stop_daemon(server->daemon);
}

bool server_method_reads(const char *method)
{
    return strcmp(method, MHD_HTTP_METHOD_GET) == 0 || strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
}
