/* The database as a file: creating it for its owner alone, and one scheduler at a time. */
#include "store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Makes an entry of the folder durable. SQLite does so only for the folder that its files are in.
 */
static void sync_folder(struct database *database, const char *folder)
{
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 || fsync(fd) != 0)
        database_fail_system(database, "write its folder");
    if (fd >= 0)
        close(fd);
}

static void create_folders(struct database *database)
{
    const char *const path = database->path;
    char folder[PATH_MAX + sizeof "/.."];

    for (const char *end = strchr(path + 1, '/'); end && !database->status;
         end = strchr(end + 1, '/')) {
        const int length = (int)(end - path);

        (void)snprintf(folder, sizeof folder, "%.*s", length, path);
        if (mkdir(folder, S_IRWXU) == 0) {
            (void)snprintf(folder, sizeof folder, "%.*s/..", length, path);
            sync_folder(database, folder);
        } else if (errno != EEXIST) {
            database_fail_system(database, "create its folder");
        }
    }
}

void file_create(struct database *database)
{
    /* Closing a descriptor of a database in use would drop this process's locks on it. */
    if (access(database->path, F_OK) == 0)
        return;

    create_folders(database);
    if (database->status)
        return;

    const int fd = open(database->path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (fd < 0)
        database_fail_system(database, "create the database");
    else
        close(fd);
}

int file_lock(struct database *database)
{
    char path[PATH_MAX];

    if (database->status)
        return -1;

    /* SQLite's name for the file is free of symbolic links, so every way to it meets one lock. */
    (void)snprintf(path, sizeof path, "%s-lock", sqlite3_db_filename(database->handle, "main"));

    const int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;

    if (errno == EWOULDBLOCK)
        database_fail(database, -EBUSY,
                      "another scheduler is using this database; give each its own `path`, or "
                      "share work through the postgres store");
    database_fail_system(database, "lock the database");
    if (fd >= 0)
        close(fd);
    return -1;
}
