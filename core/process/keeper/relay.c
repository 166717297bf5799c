/* A relay is a pair of descriptors, and lives in the data of its entry in the epoll set. */
#include "process/keeper/relay.h"

#include <errno.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { CHUNK = 16384 };

union relay {
    struct {
        int from;
        int to; /* or -1 */
    };
    uint64_t packed;
};

void tb_relays_add(struct tb_relays *relays, struct tb_fds *fds)
{
    if (fds->count == 0)
        return;
    if (relays->epoll < 0)
        relays->epoll = epoll_create1(EPOLL_CLOEXEC);

    const union relay relay = {{fds->at[0], fds->count > 1 ? fds->at[1] : -1}};
    struct epoll_event event = {.events = EPOLLIN, .data.u64 = relay.packed};

    if (epoll_ctl(relays->epoll, EPOLL_CTL_ADD, relay.from, &event) == 0) {
        relays->count++;
        fds->count = 0;
    }
}

void tb_relays_copy(struct tb_relays *relays)
{
    struct epoll_event event;
    char chunk[CHUNK];

    if (epoll_wait(relays->epoll, &event, 1, 0) != 1)
        return;

    union relay relay = {.packed = event.data.u64};
    const ssize_t count = read(relay.from, chunk, sizeof chunk);

    if (count == 0 || (count < 0 && errno != EAGAIN)) {
        (void)epoll_ctl(relays->epoll, EPOLL_CTL_DEL, relay.from, NULL);
        tb_close(&relay.from);
        tb_close(&relay.to);
        relays->count--;
    }
    for (ssize_t done = 0, written = 0; done < count && written >= 0; done += written)
        written = write(relay.to, chunk + done, (size_t)(count - done));
}
