/* The database as a file; see file.h. */
#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    LOCK_TRIES = 100,
    LOCK_PAUSE_MILLISECONDS = 20,
    RESERVE_SIZE = 2 << 20,
    GROWTH_STEP = 64 << 10,
};

/* The start of PATH-lock: the inodes of a database, its log and the lock. */
struct family {
    uint64_t database;
    uint64_t log;
    uint64_t lock;
};

struct path {
    char text[PATH_MAX + sizeof "-lock"];
};

/* Makes an entry of the folder durable. SQLite does so only for the folder of its own files. */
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

/* The name of a file beside the database. As in SQLite, every link to it leads to the same name. */
static struct path path_beside(const struct database *database, const char *suffix)
{
    char real[PATH_MAX];
    struct path path;

    (void)snprintf(path.text, sizeof path.text, "%s%s",
                   realpath(database->path, real) ? real : database->path, suffix);
    return path;
}

/* A command that changes the store while no daemon runs has the lock for a moment. */
static bool wait_for_lock(int fd)
{
    for (int tries = 1; flock(fd, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES)
            return false;
        sqlite3_sleep(LOCK_PAUSE_MILLISECONDS);
    }
    return true;
}

void file_lock(struct file *file, struct database *database)
{
    struct stat status;

    if (database->status || file->lock_fd >= 0)
        return;

    const struct path path = path_beside(database, "-lock");
    const int fd = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);

    if (fd >= 0 && wait_for_lock(fd) && stat(database->path, &status) == 0) {
        *file = (struct file){.lock_fd = fd, .device = status.st_dev, .inode = status.st_ino};
        return;
    }

    if (errno == EWOULDBLOCK)
        database_fail(database, -EBUSY,
                      "another scheduler is using this database; give each its own `path`, or "
                      "share work through the postgres store");
    database_fail_system(database, "lock the database");
    if (fd >= 0)
        close(fd);
}

void file_unlock(struct file *file)
{
    if (file->lock_fd >= 0)
        close(file->lock_fd);
    file->lock_fd = -1;
}

void file_check_path(const struct file *file, struct database *database)
{
    const bool is_locked = file->lock_fd >= 0;
    struct stat status;

    if (stat(database->path, &status) == 0) {
        if (is_locked && (status.st_dev != file->device || status.st_ino != file->inode))
            database_fail(database, -EIO,
                          "the database was replaced while in use; restart tickbox to use the "
                          "new one");
    } else if (errno == ENOENT) {
        database_fail(database, -ENOENT,
                      is_locked ? "the database is gone; put it back, or restart tickbox to begin "
                                  "with an empty one"
                                : "there is no database yet; `tickbox run` creates it");
    } else {
        database_fail_system(database, "open the database");
    }
}

/* 0 for a file that is missing or smaller than `least_size`. */
static uint64_t inode_beside(const struct database *database, const char *suffix, off_t least_size)
{
    const struct path path = path_beside(database, suffix);
    struct stat status;

    return stat(path.text, &status) == 0 && status.st_size >= least_size ? status.st_ino : 0;
}

bool file_has_log_of(const struct database *database, off_t size)
{
    return inode_beside(database, "-wal", size) != 0;
}

void file_note_log(const struct file *file, struct database *database)
{
    const struct family family = {file->inode, inode_beside(database, "-wal", 0),
                                  inode_beside(database, "-lock", 0)};

    /* A scheduler must start on a full disk, even if it has to do without this check. */
    if (!database->status && pwrite(file->lock_fd, &family, sizeof family, 0) < 0 &&
        errno != ENOSPC && errno != EDQUOT)
        database_fail_system(database, "write its lock file");
}

void file_check_log(struct database *database)
{
    const uint64_t log = inode_beside(database, "-wal", 1);
    const struct path path = path_beside(database, "-lock");
    const int fd = log ? open(path.text, O_RDONLY | O_CLOEXEC) : -1;
    struct family noted;

    if (fd < 0)
        return;

    /* If all three were copied or moved to another disk, the note says nothing about them. */
    if (read(fd, &noted, sizeof noted) == sizeof noted && noted.log == log &&
        noted.lock == inode_beside(database, "-lock", 0) &&
        noted.database != inode_beside(database, "", 0))
        database_fail(database, -EIO,
                      "the database was replaced, and the -wal file beside it is the old one's; "
                      "stop tickbox, and delete the -wal and -shm files");
    close(fd);
}

static bool has_room(const struct file *file, int64_t size)
{
    struct statvfs disk;

    return fstatvfs(file->lock_fd, &disk) == 0 &&
           (uint64_t)disk.f_bavail * disk.f_frsize >= (uint64_t)size;
}

void file_allocate(struct file *file, struct database *database)
{
    sqlite3_int64 size = database_number(database, "PRAGMA page_count", NULL, 0);
    int step = GROWTH_STEP;

    size *= database_number(database, "PRAGMA page_size", NULL, 0);
    if (database->status || size <= file->allocated)
        return;

    /* SQLite acts on the hint only if it has a step. */
    if (sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_CHUNK_SIZE, &step) ==
            SQLITE_OK &&
        sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_SIZE_HINT, &size) == SQLITE_OK)
        file->allocated = size;
    else if (!has_room(file, size - file->allocated + GROWTH_STEP))
        database_fail(database, -ENOSPC, "the disk is full");
    else
        database_fail_system(database, "make the database larger");
}

void file_take_reserve(struct file *file, int64_t room_to_leave)
{
    if (file->lock_fd >= 0 && !file->has_reserve && has_room(file, RESERVE_SIZE + room_to_leave))
        file->has_reserve = posix_fallocate(file->lock_fd, 0, RESERVE_SIZE) == 0;
}

void file_release_reserve(struct file *file)
{
    if (file->lock_fd >= 0 && ftruncate(file->lock_fd, sizeof(struct family)) == 0)
        file->has_reserve = false;
}
