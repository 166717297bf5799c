/* Polling a scheduler; see poller.h. */
#include "bench/tickbox/poller.h"

#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct poller {
    tickbox_scheduler *scheduler;
    struct sockaddr_in address;
    pthread_t thread;
    atomic_bool stopping;
    size_t polls;
};

static struct sockaddr_in free_address(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    VERIFY(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0);
    VERIFY(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    close(fd);
    return address;
}

static void scrape(const struct sockaddr_in *address)
{
    static const char request[] = "GET /metrics HTTP/1.0\r\n\r\n";
    static const char success[] = "HTTP/1.1 200";
    static char answer[1 << 16];
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    VERIFY(fd >= 0 && connect(fd, (const struct sockaddr *)address, sizeof *address) == 0);
    VERIFY(write(fd, request, strlen(request)) == (ssize_t)strlen(request));
    VERIFY(recv(fd, answer, strlen(success), MSG_WAITALL) == (ssize_t)strlen(success));
    VERIFY(memcmp(answer, success, strlen(success)) == 0);
    while (read(fd, answer, sizeof answer) > 0)
        continue;
    close(fd);
}

static void *poll_until_stopped(void *argument)
{
    struct poller *const poller = argument;

    do {
        scrape(&poller->address);
        backlog_of(poller->scheduler);
        poller->polls++;
    } while (!atomic_load(&poller->stopping));
    return NULL;
}

struct poller *poller_start(tickbox_scheduler *scheduler)
{
    struct poller *const poller = allocate(1, sizeof *poller);
    tickbox_error error;
    char listen[NAME_SIZE];

    poller->scheduler = scheduler;
    poller->address = free_address();
    snprintf(listen, sizeof listen, "listen=%d", ntohs(poller->address.sin_port));
    VERIFY_CALL(
        tickbox_listener_add(scheduler, "metrics", SETTINGS("plugin=prometheus", listen), &error));
    VERIFY(pthread_create(&poller->thread, NULL, poll_until_stopped, poller) == 0);
    return poller;
}

size_t poller_stop(struct poller *poller)
{
    atomic_store(&poller->stopping, true);
    VERIFY(pthread_join(poller->thread, NULL) == 0);

    const size_t polls = poller->polls;

    free(poller);
    return polls;
}
