/* The address to listen on, as users write it. */
#include "address.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char loopback[] = "127.0.0.1";

static int refuse(const char *text, const char *reason, tickbox_error *error)
{
    snprintf(error->message, sizeof error->message, "listen: cannot listen on '%s': %s", text,
             reason);
    return -EINVAL;
}

static bool is_port(const char *text)
{
    const size_t digits = strspn(text, "0123456789");

    return digits > 0 && text[digits] == '\0' && strtoul(text, NULL, 10) <= UINT16_MAX;
}

/* Returns NULL, or why it failed. */
static const char *resolve(const char *host, const char *port, struct sockaddr_storage *socket)
{
    const struct addrinfo hints = {
        .ai_flags = AI_NUMERICSERV | (strchr(host, ':') ? AI_NUMERICHOST : 0),
        .ai_socktype = SOCK_STREAM,
    };
    const size_t length = strlen(host);
    const bool bracketed = host[0] == '[' && host[length - 1] == ']';
    char bare[NI_MAXHOST];
    struct addrinfo *found;

    if (!bracketed && strchr(host, ':'))
        return "an IPv6 address goes in brackets, as in [::1]:9847";
    snprintf(bare, sizeof bare, "%.*s", (int)length - 2 * bracketed, host + bracketed);

    const int result = getaddrinfo(bare, port, &hints, &found);

    if (result != 0)
        return gai_strerror(result);
    memcpy(socket, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return NULL;
}

static int parse(const char *text, bool may_look_up, struct address *address, tickbox_error *error)
{
    const char *const colon = strrchr(text, ':');
    const char *const port = colon ? colon + 1 : text;
    const char *const host = colon ? text : loopback;
    const size_t length = colon ? (size_t)(colon - text) : strlen(loopback);

    if (!is_port(port))
        return refuse(text, "write PORT or HOST:PORT, with a port from 0 to 65535", error);
    /* Other programs take ":PORT" for every interface, which nobody should get by accident. */
    if (length == 0)
        return refuse(text, "write PORT for loopback, or 0.0.0.0:PORT for every interface", error);
    if (length >= sizeof address->host)
        return refuse(text, "the host's name is too long", error);

    *address = (struct address){0};
    memcpy(address->host, host, length);
    if (!may_look_up && !strchr(address->host, ':'))
        return 0;

    const char *const reason = resolve(address->host, port, &address->socket);

    if (!reason)
        return 0;

    /* A name may resolve once the network is up. */
    (void)refuse(text, reason, error);
    return strchr(address->host, ':') ? -EINVAL : -EAGAIN;
}

int address_parse(const char *text, struct address *address, tickbox_error *error)
{
    return parse(text, true, address, error);
}

int address_check(const char *text, tickbox_error *error)
{
    struct address unused;

    return parse(text, false, &unused, error);
}

static in_port_t port_of(const struct sockaddr_storage *socket)
{
    if (socket->ss_family == AF_INET)
        return ((const struct sockaddr_in *)socket)->sin_port;
    return socket->ss_family == AF_INET6 ? ((const struct sockaddr_in6 *)socket)->sin6_port : 0;
}

bool address_port_may_be_ours(const struct address *address)
{
    DIR *const descriptors = opendir("/proc/self/fd");
    bool ours = false;

    if (!descriptors)
        return true;
    for (const struct dirent *entry; !ours && (entry = readdir(descriptors));) {
        struct sockaddr_storage bound = {0};
        socklen_t size = sizeof bound;

        ours = getsockname((int)strtol(entry->d_name, NULL, 10), (struct sockaddr *)&bound,
                           &size) == 0 &&
               port_of(&bound) == port_of(&address->socket);
    }
    (void)closedir(descriptors);
    return ours;
}
