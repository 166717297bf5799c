/* The paths of control sockets, and sockets at such paths. */
#include "cli/control/address.h"

#include "cli/control/frame.h"
#include "util/error.h"
#include "util/hash.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { RETRY_MILLISECONDS = 50 };

static struct tb_path copy_path(const char *path)
{
    struct tb_path copy;

    (void)snprintf(copy.text, sizeof copy.text, "%s", path);
    return copy;
}

static const char *last_name(const char *path)
{
    const char *const slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

struct tb_path tb_folder_path(enum tb_folder folder)
{
    struct tb_path path = {"/run/tickbox"};

    if (folder == TB_FOLDER_USER)
        (void)snprintf(path.text, sizeof path.text, "/tmp/tickbox-%ju", (uintmax_t)geteuid());
    return path;
}

int tb_folder_check(const char *folder, bool make, tickbox_error *error)
{
    struct stat status;

    if ((make && mkdir(folder, S_IRWXU) < 0 && errno != EEXIST) || lstat(folder, &status) < 0) {
        const int code = tb_errno();

        tb_error_set_system(error, code, "cannot use the folder %s", folder);
        return code;
    }
    if (!S_ISDIR(status.st_mode))
        return tb_fail(error, -ENOTDIR, "%s is not a folder", folder);
    if (status.st_uid != geteuid())
        return tb_fail(error, -EPERM, "the folder %s belongs to another user", folder);
    if (status.st_mode & (S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH))
        return tb_fail(error, -EPERM, "the folder %s is open to other users", folder);
    return 0;
}

int tb_stat_nearest(const char *path, struct stat *status)
{
    struct tb_path copy = copy_path(path);

    for (char *name = copy.text; stat(name, status) < 0; name = dirname(name)) {
        if (strcmp(name, ".") == 0 || strcmp(name, "/") == 0)
            return tb_errno();
    }
    return 0;
}

/* A file that has been deleted keeps its identity, so that its daemon can still be reached. */
static uint64_t identify(const char *config)
{
    struct tb_path given = copy_path(config);
    struct tb_path file;
    struct tb_path folder;

    if (realpath(config, file.text)) {
        folder = file;
        return tb_hash_text(tb_hash_text(0, dirname(folder.text)), last_name(file.text));
    }
    if (realpath(dirname(given.text), folder.text))
        return tb_hash_text(tb_hash_text(0, folder.text), last_name(config));
    return tb_hash_text(0, config);
}

struct tb_path tb_default_socket(enum tb_folder folder, const char *config)
{
    struct tb_path path = tb_folder_path(folder);
    const size_t length = strlen(path.text);

    (void)snprintf(path.text + length, sizeof path.text - length, "/%016" PRIx64 ".sock",
                   identify(config));
    return path;
}

typedef int attachment(int socket, const struct sockaddr_un *address);

static int bind_and_listen(int socket, const struct sockaddr_un *address)
{
    /* The file gets the socket's mode, so it is never open to others, even for a moment. */
    if (fchmod(socket, S_IRUSR | S_IWUSR) < 0 ||
        bind(socket, (const struct sockaddr *)address, sizeof *address) < 0 ||
        listen(socket, SOMAXCONN) < 0)
        return tb_errno();
    return 0;
}

static int connect_to(int socket, const struct sockaddr_un *address)
{
    return connect(socket, (const struct sockaddr *)address, sizeof *address) < 0 ? tb_errno() : 0;
}

/* A path that is too long for an address is reached through a descriptor of its folder. */
static int attach(int socket, const char *path, attachment *how)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (strlen(path) < sizeof address.sun_path) {
        memcpy(address.sun_path, path, strlen(path) + 1);
        return how(socket, &address);
    }

    struct tb_path copy = copy_path(path);
    const int folder = open(dirname(copy.text), O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return tb_errno();

    const int length = snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s",
                                folder, last_name(path));
    const int result =
        (size_t)length < sizeof address.sun_path ? how(socket, &address) : -ENAMETOOLONG;

    (void)close(folder);
    return result;
}

static int open_socket(const char *path, int flags, int seconds, attachment *how)
{
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);

    if (fd < 0)
        return tb_errno();

    int result = tb_socket_set_patience(fd, SO_SNDTIMEO, seconds);

    if (result == 0)
        result = tb_socket_set_patience(fd, SO_RCVTIMEO, seconds);
    if (result == 0)
        result = attach(fd, path, how);
    if (result < 0)
        (void)close(fd);
    return result < 0 ? result : fd;
}

int tb_socket_listen(const char *path)
{
    return open_socket(path, SOCK_NONBLOCK, 0, bind_and_listen);
}

int tb_socket_connect(const char *path, int seconds)
{
    return open_socket(path, 0, seconds, connect_to);
}

int tb_socket_accept(int listening)
{
    const int socket = accept4(listening, NULL, NULL, SOCK_CLOEXEC);
    const int result = socket < 0 ? tb_errno() : socket;

    /* Without a descriptor to spare the caller stays in line, and a loop around poll would spin. */
    if (result < 0 && result != -EAGAIN && result != -EINTR)
        (void)poll(NULL, 0, RETRY_MILLISECONDS);
    return result;
}

int tb_socket_peer(int socket, struct ucred *peer)
{
    socklen_t size = sizeof *peer;

    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, peer, &size) < 0 ? tb_errno() : 0;
}
