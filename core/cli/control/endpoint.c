/* The daemon's locks, its beacons and its listening socket. */
#include "cli/control/endpoint.h"

#include "cli/control/address.h"
#include "util/basics.h"
#include "util/error.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* The sticky bit tells cleaners of /tmp to leave an old file alone. */
#define LOCK_MODE (S_ISVTX | S_IRUSR | S_IWUSR)

enum { PROBE_SECONDS = 1 };

static int refuse(tickbox_error *error, int code, const char *action, const char *path)
{
    tb_error_set_system(error, code, "cannot %s %s", action, path);
    return code;
}

/*
 * A record lock ends with its process and no child inherits it, so it is never stale. Fails with
 * -EAGAIN if it is worth another try, because the holder has just left and taken the file along.
 */
static int lock_open_file(int fd, const char *path, const char *guarded, tickbox_error *error)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    struct stat held;
    struct stat named;

    if (fcntl(fd, F_SETLK, &lock) < 0) {
        if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_GETLK, &lock) < 0)
            return refuse(error, tb_errno(), "lock", path);
        if (lock.l_type == F_UNLCK)
            return -EAGAIN;
        return tb_fail(error, -EBUSY, "a daemon is already running on %s (process %jd)", guarded,
                       (intmax_t)lock.l_pid);
    }
    if (fstat(fd, &held) < 0)
        return refuse(error, tb_errno(), "lock", path);
    if (!S_ISREG(held.st_mode) || held.st_size > 0)
        return tb_fail(error, -EEXIST, "%s is in the way, and is not a lock", path);
    return lstat(path, &named) == 0 && named.st_ino == held.st_ino ? 0 : -EAGAIN;
}

static int take_lock(struct tb_lock_file *lock, const char *socket, const char *guarded,
                     tickbox_error *error)
{
    char *path;
    int result = -EAGAIN;

    if (asprintf(&path, "%s.lock", socket) < 0)
        return tb_fail_memory(error);

    while (result == -EAGAIN) {
        lock->fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, LOCK_MODE);
        result = lock->fd < 0 ? refuse(error, tb_errno(), "create", path)
                              : lock_open_file(lock->fd, path, guarded, error);
        if (result < 0 && lock->fd >= 0)
            (void)close(lock->fd);
    }
    if (result < 0)
        free(path);
    else
        lock->path = path;
    return result;
}

static void release_lock(struct tb_lock_file *lock)
{
    if (!lock->path)
        return;
    (void)unlink(lock->path);
    (void)close(lock->fd);
    free(lock->path);
    lock->path = NULL;
}

/* Locks the configuration in the best folder that is private, and gives the socket there. */
static int claim_config(struct tb_endpoint *endpoint, const char *config, struct tb_path *socket,
                        tickbox_error *error)
{
    int result = 0;

    for (enum tb_folder folder = 0; folder < TB_FOLDER_COUNT; folder++) {
        result = tb_folder_check(tb_folder_path(folder).text, true, error);
        if (result == 0) {
            *socket = tb_default_socket(folder, config);
            return take_lock(&endpoint->config_lock, socket->text, config, error);
        }
    }
    tb_error_prefix(error, "no place for the control socket, so set 'socket' in [scheduler]");
    return result;
}

static bool holds_beacon(const struct tb_endpoint *endpoint, uint64_t number)
{
    for (size_t i = 0; i < TB_BEACONS; i++) {
        if (endpoint->beacons[i].fd >= 0 && endpoint->beacons[i].number == number)
            return true;
    }
    return false;
}

static void close_beacon(struct tb_beacon *beacon)
{
    if (beacon->fd >= 0)
        (void)close(beacon->fd);
    beacon->fd = -1;
}

/* Returns whether a living process has the beacon, and then says who. */
static bool find_holder(uint64_t number, struct ucred *holder)
{
    const int connection = tb_beacon_call(number, PROBE_SECONDS, holder);

    if (connection >= 0)
        (void)close(connection);
    return connection >= 0;
}

/* A beacon that cannot be had is done without, unless it shows that there is a daemon already. */
static int claim_beacons(struct tb_endpoint *endpoint, const char *config, bool ignore_other_users,
                         tickbox_error *error)
{
    for (enum tb_beacon_name name = 0; name < TB_BEACON_NAMES; name++) {
        const uint64_t number = tb_beacon_number(config, name);
        struct ucred holder;

        if (holds_beacon(endpoint, number))
            continue;

        const int fd = tb_beacon_open(number);

        endpoint->beacons[name] = (struct tb_beacon){number, TB_MAX(fd, -1)};
        if (fd == -EADDRINUSE && find_holder(number, &holder) &&
            (!ignore_other_users || tb_may_control(holder.uid, geteuid())))
            return tb_fail(error, -EBUSY, "a daemon is already running on %s (%s)", config,
                           tb_describe_holder(&holder).text);
    }
    return 0;
}

void tb_endpoint_follow(struct tb_endpoint *endpoint, const char *config)
{
    struct tb_beacon *const latest = &endpoint->beacons[TB_BEACON_NAMES];
    const uint64_t number = tb_beacon_number(config, TB_BEACON_REAL_FILE);

    if (holds_beacon(endpoint, number))
        return;
    close_beacon(latest);

    const int fd = tb_beacon_open(number);

    *latest = (struct tb_beacon){number, TB_MAX(fd, -1)};
}

/* Removes a socket that nobody listens on, and nothing else. */
static int clear_path(const char *path, tickbox_error *error)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return tb_fail(error, -EEXIST, "%s is in the way, and is not a socket", path);

    const int probe = tb_socket_connect(path, PROBE_SECONDS);

    if (probe >= 0) {
        (void)close(probe);
        return tb_fail(error, -EBUSY, "another program is listening on %s", path);
    }
    if (probe != -ECONNREFUSED)
        return refuse(error, probe, "take over the socket", path);
    return unlink(path) < 0 ? refuse(error, tb_errno(), "remove the stale socket", path) : 0;
}

/* A path that is too long for an address is never recognised, and gets a new socket. */
static bool is_listening_at(int socket, const char *path)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address - 1;

    return getsockname(socket, (struct sockaddr *)&address, &size) == 0 &&
           strcmp(address.sun_path, path) == 0 && access(path, F_OK) == 0;
}

static int listen_at(struct tb_endpoint *endpoint, const char *path, int inherited,
                     tickbox_error *error)
{
    const bool inherits = inherited >= 0 && is_listening_at(inherited, path);

    if (inherited >= 0 && !inherits)
        (void)close(inherited);

    const int result = inherits ? 0 : clear_path(path, error);

    if (result < 0)
        return result;

    char *const copy = strdup(path);

    if (!copy)
        return tb_fail_memory(error);

    endpoint->socket = inherits ? inherited : tb_socket_listen(path);
    if (endpoint->socket < 0) {
        free(copy);
        return refuse(error, endpoint->socket, "listen on", path);
    }
    endpoint->path = copy;
    return 0;
}

int tb_endpoint_open(struct tb_endpoint *endpoint, const char *config, const char *socket,
                     bool precedence, int inherited, tickbox_error *error)
{
    struct tb_path default_socket;

    *endpoint = (struct tb_endpoint){.socket = -1};
    for (size_t i = 0; i < TB_BEACONS; i++)
        endpoint->beacons[i].fd = -1;

    int result = claim_config(endpoint, config, &default_socket, error);

    /* Naming a socket is the way out where no default folder can be had. */
    if (socket && result != -EBUSY)
        result = take_lock(&endpoint->socket_lock, socket, socket, error);
    if (result == 0)
        result = claim_beacons(endpoint, config, socket || precedence, error);
    if (result == 0)
        return listen_at(endpoint, socket ? socket : default_socket.text, inherited, error);
    if (inherited >= 0)
        (void)close(inherited);
    return result;
}

/* A default folder stays open to pass through, since other daemons may have their sockets there. */
int tb_endpoint_share(const struct tb_endpoint *endpoint, bool is_shared, tickbox_error *error)
{
    const mode_t mode = is_shared ? 0666 : 0600;
    struct stat status;

    for (enum tb_folder folder = 0; is_shared && folder < TB_FOLDER_COUNT; folder++) {
        const struct tb_path path = tb_folder_path(folder);
        const size_t length = strlen(path.text);
        const bool holds_socket =
            strncmp(endpoint->path, path.text, length) == 0 && endpoint->path[length] == '/';

        if (holds_socket && tb_folder_check(path.text, false, NULL) == 0 &&
            chmod(path.text, S_IRWXU | S_IXGRP | S_IXOTH) < 0)
            return refuse(error, tb_errno(), "let other users into", path.text);
    }

    if (lstat(endpoint->path, &status) < 0 || !S_ISSOCK(status.st_mode) ||
        (status.st_mode & 0777) == mode)
        return 0;
    if (fchmodat(AT_FDCWD, endpoint->path, mode, AT_SYMLINK_NOFOLLOW) < 0)
        return refuse(error, tb_errno(), "change the mode of", endpoint->path);
    return 0;
}

void tb_endpoint_close(struct tb_endpoint *endpoint)
{
    for (size_t i = 0; i < TB_BEACONS; i++)
        close_beacon(&endpoint->beacons[i]);
    if (endpoint->path) {
        (void)unlink(endpoint->path);
        (void)close(endpoint->socket);
        free(endpoint->path);
        endpoint->path = NULL;
    }
    release_lock(&endpoint->socket_lock);
    release_lock(&endpoint->config_lock);
}
