/* Measuring the folder of the logs, and deleting from it. */
#include "runlog/log_folder.h"

#include "time/clock.h"
#include "util/arena.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/hash.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LONGEST_DISK_CALL (5 * TICKBOX_SECOND)

enum {
    DISK_BLOCK = 4096,
    MEBIBYTE = 1 << 20,

    /*
     * Logs leave a tenth of their disk free for the store, but no more
     * than a full history takes.
     */
    RESERVE_SHARE = 10,
    GREATEST_RESERVE = 1024 * MEBIBYTE,

    /* A sweep reads the whole folder, so it goes this share beyond a limit to put off the next. */
    SLACK_SHARE = 16,
};

struct log_file {
    const char *file;
    tickbox_instant written;
    int64_t size;
};

struct listing {
    DIR *directory;
    struct tb_array files; /* of struct log_file, the oldest first */
    struct tb_arena names;
    int64_t size;
};

void tb_log_folder_set_busy(struct tb_log_folder *folder, bool is_busy)
{
    folder->busy_since = is_busy ? tb_clock_read(CLOCK_MONOTONIC) : 0;
}

void tb_log_folder_note_progress(struct tb_log_folder *folder)
{
    int64_t since = folder->busy_since;

    if (since != 0)
        (void)atomic_compare_exchange_strong(&folder->busy_since, &since,
                                             tb_clock_read(CLOCK_MONOTONIC));
}

bool tb_log_folder_hangs(const struct tb_log_folder *folder)
{
    const int64_t since = folder->busy_since;

    return since != 0 && tb_clock_read(CLOCK_MONOTONIC) - since > LONGEST_DISK_CALL;
}

static int compare_ages(const void *left, const void *right)
{
    const struct log_file *const a = left;
    const struct log_file *const b = right;

    return (a->written > b->written) - (a->written < b->written);
}

/*
 * Lists the logs whose names begin with `prefix`, and tells `folder` of its progress unless that is
 * NULL. Free the listing even after a failure.
 */
static int list_logs(struct tb_log_folder *folder, const char *path, const char *prefix,
                     struct listing *listing)
{
    *listing = (struct listing){.directory = opendir(path)};
    if (!listing->directory)
        return tb_errno();

    for (const struct dirent *entry; (entry = readdir(listing->directory));) {
        struct tb_log_name name;
        struct stat status;

        if (folder)
            tb_log_folder_note_progress(folder);
        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0 ||
            !tb_log_name_of_file(entry->d_name, &name) ||
            fstatat(dirfd(listing->directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(status.st_mode))
            continue;

        const char *const copy = tb_arena_string(&listing->names, entry->d_name);
        struct log_file *const file = copy ? tb_array_add(&listing->files, sizeof *file) : NULL;
        const int64_t seconds = TB_MIN(status.st_mtim.tv_sec, INT64_MAX / TICKBOX_SECOND - 1);

        if (!file)
            return -ENOMEM;
        file->file = copy;
        file->written = TB_MAX(seconds, 0) * TICKBOX_SECOND + status.st_mtim.tv_nsec;
        file->size = (status.st_size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
        listing->size += file->size;
    }
    if (listing->files.count > 0)
        qsort(listing->files.elements, listing->files.count, sizeof(struct log_file), compare_ages);
    return 0;
}

static void free_listing(struct listing *listing)
{
    if (listing->directory)
        (void)closedir(listing->directory);
    tb_array_free(&listing->files);
    tb_arena_free(&listing->names);
}

bool tb_log_folder_find_newest(const char *path, const char *job, tickbox_instant after,
                               char id[TB_RUN_ID_DIGITS + 1])
{
    const struct tb_log_name prefix = tb_log_name_of(job, "");
    const struct log_file *newest = NULL;
    struct listing listing;

    if (list_logs(NULL, path, prefix.text, &listing) == 0 && listing.files.count > 0)
        newest = (const struct log_file *)listing.files.elements + listing.files.count - 1;

    const bool is_found = newest && newest->written > after;

    if (is_found)
        *(char *)mempcpy(id, newest->file + strlen(prefix.text), TB_RUN_ID_DIGITS) = '\0';
    free_listing(&listing);
    return is_found;
}

/* ---- Deleting ------------------------------------------------------------------------------ */

struct disk {
    int64_t reserve;
    int64_t spare; /* the free bytes beyond the reserve; may be negative */
};

static int measure_disk(const char *path, struct disk *disk)
{
    struct statvfs status;

    if (statvfs(path, &status) < 0)
        return tb_errno();

    /* Some file systems tell no size. */
    disk->reserve = (int64_t)TB_MIN(status.f_blocks / RESERVE_SHARE * status.f_frsize,
                                    (uint64_t)GREATEST_RESERVE);
    disk->spare = status.f_blocks == 0
                      ? INT64_MAX
                      : (int64_t)(status.f_bavail * status.f_frsize) - disk->reserve;
    return 0;
}

/*
 * How much the logs may take after a sweep that is to make room for `size` bytes. If deleting all
 * of them would not restore the reserve, something else has filled the disk, and they are spared.
 */
static int64_t size_to_keep(const struct tb_log_settings *settings, int64_t used, int64_t size)
{
    int64_t most = settings->max_size - settings->max_size / SLACK_SHARE - size;
    struct disk disk = {0};

    if (measure_disk(settings->folder, &disk) == 0 && disk.spare < size &&
        size - disk.spare <= used)
        most = TB_MIN(most, used - (size - disk.spare) - TB_MIN(disk.reserve, used) / SLACK_SHARE);
    return most;
}

static int sweep(struct tb_log_folder *folder, const struct tb_log_settings *settings, int64_t size,
                 tickbox_instant now)
{
    tickbox_instant oldest = TICKBOX_NEVER;
    struct listing listing;
    const int result = list_logs(folder, settings->folder, "", &listing);
    const int64_t most = size_to_keep(settings, listing.size, size);

    for (size_t i = 0; result == 0 && i < listing.files.count; i++) {
        const struct log_file *const file = (const struct log_file *)listing.files.elements + i;
        const bool must_go = listing.size > most || tb_add(file->written, settings->keep) <= now;
        struct tb_log_name name;

        tb_log_folder_note_progress(folder);
        if (must_go && tb_log_name_of_file(file->file, &name) &&
            !folder->is_in_use(folder, name.text) &&
            unlinkat(dirfd(listing.directory), file->file, 0) == 0)
            listing.size -= file->size;
        else
            oldest = TB_MIN(oldest, file->written);
    }

    const tickbox_duration rest =
        TB_MAX(TB_MIN(settings->keep / SLACK_SHARE, TICKBOX_HOUR), TICKBOX_SECOND);

    folder->used = listing.size;
    folder->measured = result == 0 ? tb_hash_text(0, settings->folder) : 0;
    folder->expiry = TB_MAX(tb_add(oldest, settings->keep), tb_add(now, rest));
    free_listing(&listing);
    return result;
}

void tb_log_folder_sweep(struct tb_log_folder *folder, const struct tb_log_settings *settings,
                         tickbox_instant now)
{
    pthread_mutex_lock(&folder->lock);
    (void)sweep(folder, settings, 0, now); /* The next write tries again, and reports a failure. */
    pthread_mutex_unlock(&folder->lock);
}

void tb_log_folder_note_log(struct tb_log_folder *folder, const struct tb_log_settings *settings,
                            tickbox_instant now)
{
    pthread_mutex_lock(&folder->lock);
    folder->expiry = TB_MIN(folder->expiry, tb_add(now, settings->keep));
    pthread_mutex_unlock(&folder->lock);
}

/* ---- Making room --------------------------------------------------------------------------- */

/* Folders above it are made as `mkdir -p` makes them, since others may need to pass through. */
static int make_folder(const char *path)
{
    char parent[PATH_MAX];

    for (const char *slash = path; (slash = strchr(slash + 1, '/')) && slash[1];) {
        *(char *)mempcpy(parent, path, (size_t)(slash - path)) = '\0';
        (void)mkdir(parent, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH);
    }
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST ? 0 : tb_errno();
}

static int make_room(struct tb_log_folder *folder, const struct tb_log_settings *settings,
                     int64_t size, tickbox_instant now, tickbox_error *error)
{
    const char *const path = settings->folder;
    struct disk disk = {0};
    int result = measure_disk(path, &disk);

    if (result == -ENOENT && (result = make_folder(path)) == 0)
        result = measure_disk(path, &disk);

    if (result == 0 &&
        (folder->measured != tb_hash_text(0, path) || folder->used + size > settings->max_size ||
         (disk.spare < size && size - disk.spare <= folder->used))) {
        result = sweep(folder, settings, size, now);
        if (result == 0)
            result = measure_disk(path, &disk);
    }

    if (result < 0)
        return tb_fail(error, result, "%s", strerror(-result));
    if (disk.spare < size)
        return tb_fail(error, -ENOSPC, "the disk is full but for the %d MiB that logs leave free",
                       (int)(disk.reserve / MEBIBYTE));
    if (folder->used + size > settings->max_size)
        return tb_fail(error, -ENOSPC, "the logs of runs in progress take all of max_log_size");

    folder->used += size;
    return 0;
}

int tb_log_folder_make_room(struct tb_log_folder *folder, const struct tb_log_settings *settings,
                            int64_t size, tickbox_instant now, tickbox_error *error)
{
    pthread_mutex_lock(&folder->lock);
    const int result = make_room(folder, settings, size + DISK_BLOCK, now, error);
    pthread_mutex_unlock(&folder->lock);
    return result;
}

bool tb_log_folder_is_writable(const char *path, int64_t size)
{
    static const char block[DISK_BLOCK];
    char name[PATH_MAX + sizeof "/.probe-XXXXXX"];
    struct disk disk = {0};

    if (make_folder(path) < 0 || measure_disk(path, &disk) < 0 || disk.spare < size + DISK_BLOCK)
        return false;
    (void)snprintf(name, sizeof name, "%s/.probe-XXXXXX", path);

    const int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0)
        return false;

    const bool is_written = write(fd, block, sizeof block) == (ssize_t)sizeof block;

    (void)unlink(name);
    (void)close(fd);
    return is_written;
}
