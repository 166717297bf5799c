/* One datagram to the service manager for each change of state. */
#include "cli/daemon/notify.h"

#include "util/error.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct tb_notifier tb_notifier_from_environment(void)
{
    struct tb_notifier notifier = {.address.sun_family = AF_UNIX};
    const char *const path = getenv("NOTIFY_SOCKET");
    const size_t length = path ? strlen(path) : 0;

    if (length > 0 && length <= sizeof notifier.address.sun_path) {
        memcpy(notifier.address.sun_path, path, length);
        if (path[0] == '@')
            notifier.address.sun_path[0] = '\0';
        notifier.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    }
    (void)unsetenv("NOTIFY_SOCKET");
    return notifier;
}

int tb_notifier_to_environment(const struct tb_notifier *notifier)
{
    char path[sizeof notifier->address.sun_path + 1] = "";

    if (notifier->size == 0)
        return 0;

    memcpy(path, notifier->address.sun_path, sizeof notifier->address.sun_path);
    if (path[0] == '\0')
        path[0] = '@';
    return setenv("NOTIFY_SOCKET", path, 1) < 0 ? tb_errno() : 0;
}

int tb_notify(const struct tb_notifier *notifier, const char *state)
{
    if (notifier->size == 0)
        return 0;

    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return tb_errno();

    const ssize_t sent = sendto(fd, state, strlen(state), MSG_NOSIGNAL,
                                (const struct sockaddr *)&notifier->address, notifier->size);
    const int result = sent < 0 ? tb_errno() : 0;

    (void)close(fd);
    return result;
}
