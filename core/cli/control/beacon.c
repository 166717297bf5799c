/* The names of beacons, and both sides of a call to one. */
#include "cli/control/beacon.h"

#include "cli/control/frame.h"
#include "util/error.h"
#include "util/hash.h"

#include <inttypes.h>
#include <libgen.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { ACCOUNT_BYTES = 4096 };

/* Folds in the parts of a path, without the slashes and dots that change nothing. */
static uint64_t hash_path(uint64_t hash, const char *path)
{
    struct tb_path copy;
    char *rest = copy.text;

    (void)snprintf(copy.text, sizeof copy.text, "%s", path);
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (*part && strcmp(part, ".") != 0)
            hash = tb_hash_text(hash, part);
    }
    return hash;
}

/* The shell's name for the working directory keeps its links, which getcwd() would follow. */
static uint64_t hash_as_given(uint64_t hash, const char *config)
{
    char *const working = config[0] == '/' ? NULL : get_current_dir_name();

    hash = hash_path(working ? hash_path(hash, working) : hash, config);
    free(working);
    return hash;
}

uint64_t tb_beacon_number(const char *config, enum tb_beacon_name name)
{
    const char *const slash = strrchr(config, '/');
    struct tb_path given;
    struct tb_path real;
    struct stat root = {0};

    /* Containers that share a network each have a file of their own at the same path. */
    (void)stat("/", &root);

    const uint64_t hash = tb_hash_number(root.st_dev, root.st_ino);

    (void)snprintf(given.text, sizeof given.text, "%s", config);
    if (name == TB_BEACON_REAL_FILE && realpath(config, real.text))
        return hash_path(hash, real.text);
    if (name != TB_BEACON_AS_GIVEN && realpath(dirname(given.text), real.text))
        return hash_path(hash_path(hash, real.text), slash ? slash : config);
    return hash_as_given(hash, config);
}

static socklen_t make_address(uint64_t number, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};

    const int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                                "tickbox/%016" PRIx64, number);

    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static int close_after_failure(int fd, int code)
{
    (void)close(fd);
    return code;
}

int tb_beacon_open(uint64_t number)
{
    struct sockaddr_un address;
    const socklen_t size = make_address(number, &address);
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return tb_errno();
    if (bind(fd, (const struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0)
        return close_after_failure(fd, tb_errno());
    return fd;
}

void tb_beacon_answer(int beacon, const char *socket_path)
{
    const int caller = tb_socket_accept(beacon);

    if (caller < 0)
        return;
    (void)send(caller, socket_path, strlen(socket_path) + 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    (void)close(caller);
}

int tb_beacon_call(uint64_t number, int seconds, struct ucred *holder)
{
    struct sockaddr_un address;
    const socklen_t size = make_address(number, &address);
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return tb_errno();

    int result = tb_socket_set_patience(fd, SO_SNDTIMEO, seconds);

    if (result == 0)
        result = tb_socket_set_patience(fd, SO_RCVTIMEO, seconds);
    if (result == 0 && connect(fd, (const struct sockaddr *)&address, size) < 0)
        result = tb_errno();
    if (result == 0)
        result = tb_socket_peer(fd, holder);

    /* A child that a plugin forked keeps the beacon open after the daemon has died. */
    if (result == 0 && holder->pid > 0 && kill(holder->pid, 0) < 0 && errno == ESRCH)
        result = -ECONNREFUSED;
    return result < 0 ? close_after_failure(fd, result) : fd;
}

int tb_beacon_read(int connection, struct tb_path *socket_path)
{
    const ssize_t length =
        recv(connection, socket_path->text, sizeof socket_path->text, MSG_WAITALL);

    if (length < 0)
        return errno == EAGAIN ? -ETIMEDOUT : tb_errno();
    return length > 0 && socket_path->text[length - 1] == '\0' ? 0 : -EPIPE;
}

struct tb_holder_text tb_describe_holder(const struct ucred *holder)
{
    struct tb_holder_text description;
    char storage[ACCOUNT_BYTES];
    struct passwd account;
    struct passwd *found = NULL;

    if (getpwuid_r(holder->uid, &account, storage, sizeof storage, &found) == 0 && found)
        (void)snprintf(description.text, sizeof description.text, "process %jd of user %.64s",
                       (intmax_t)holder->pid, found->pw_name);
    else
        (void)snprintf(description.text, sizeof description.text, "process %jd of user %ju",
                       (intmax_t)holder->pid, (uintmax_t)holder->uid);
    return description;
}
