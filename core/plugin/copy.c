/*
 * Private copies of plugins' files. Writing into a loaded file crashes the process, and the dynamic
 * linker never loads one path or inode twice. A copy for each version avoids both.
 *
 * A copy is TEMPORARY/tickbox-plugins-UID/IDENTITY/ORIGINAL_PATH. It is a real file and outlasts
 * the process, so that debuggers, profilers and core dumps find its symbols. Anybody may delete it,
 * since it is made again when it is needed.
 */
#include "plugin/copy.h"

#include "util/basics.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { UNUSED_SECONDS = 30 * 24 * 3600, WALK_DESCRIPTORS = 8 };

/* Returns whether the path fitted. */
TICKBOX_PRINTF(2, 3)
static bool format_path(char path[static PATH_MAX], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return length >= 0 && length < PATH_MAX;
}

static bool write_contents(int fd, const struct tb_plugin_file *file)
{
    struct rlimit limit;

    /* Going past that limit would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < file->size)
        return false;

    for (size_t done = 0; done < file->size;) {
        const ssize_t written = write(fd, (const char *)file->bytes + done, file->size - done);

        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)TB_MAX(written, 0);
    }
    return true;
}

/* Whether the copy is whole, and neither its mount nor a security policy forbids running it. */
static bool is_loadable(const char *path, const struct tb_plugin_file *file)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    bool loadable = false;

    if (fd < 0)
        return false;
    if (fstat(fd, &status) == 0 && (uint64_t)status.st_size == file->size) {
        void *const bytes = mmap(NULL, file->size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

        if (bytes != MAP_FAILED) {
            loadable = memcmp(bytes, file->bytes, file->size) == 0;
            (void)munmap(bytes, file->size);
        }
    }
    (void)close(fd);
    return loadable;
}

/* ---- The files beside a plugin ---- */

/*
 * How many folders, from the plugin's own upwards, it may look into for libraries or data: one if
 * it knows where it is, and one more for each "/.." after $ORIGIN.
 */
static size_t count_reach(const struct tb_plugin_file *file)
{
    static const char *const signs[] = {"$ORIGIN", "${ORIGIN}", "dladdr", "dlinfo"};
    const char *const end = (const char *)file->bytes + file->size;
    size_t reach = 0;

    for (size_t i = 0; i < TB_COUNT(signs); i++) {
        const size_t length = strlen(signs[i]);

        for (const char *at = file->bytes;
             (at = memmem(at, (size_t)(end - at), signs[i], length));) {
            size_t folders = 1;

            for (at += length; end - at >= 3 && memcmp(at, "/..", 3) == 0; at += 3)
                folders++;
            reach = TB_MAX(reach, folders);
        }
    }
    return reach;
}

/* Gives the folder `mirror` a symbolic link to each entry of `original` that it lacks. */
static void link_entries(const char *original, const char *mirror)
{
    DIR *const listing = opendir(*original ? original : "/");
    char target[PATH_MAX];
    char link[PATH_MAX];

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (format_path(target, "%s/%s", original, entry->d_name) &&
            format_path(link, "%s/%s", mirror, entry->d_name) && symlink(target, link) < 0 &&
            errno != EEXIST)
            break; /* the dynamic linker will name what is missing */
    }
    (void)closedir(listing);
}

/* The copy's path is `root` bytes and then the original's. */
static void link_neighbours(const struct tb_plugin_file *file, const char *path, size_t root)
{
    char folder[PATH_MAX];

    memcpy(folder, path, strlen(path) + 1);
    for (size_t reach = count_reach(file); reach > 0 && folder[root] != '\0'; reach--) {
        *strrchr(folder, '/') = '\0';
        link_entries(folder + root, folder);
    }
}

/* ---- A copy in a folder ---- */

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static void remove_unused(const char *cache)
{
    DIR *const listing = opendir(cache);
    char path[PATH_MAX];
    struct stat status;

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_name[0] != '.' && format_path(path, "%s/%s", cache, entry->d_name) &&
            lstat(path, &status) == 0 && time(NULL) - status.st_mtime > UNUSED_SECONDS)
            (void)nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    }
    (void)closedir(listing);
}

/* Nobody else may be able to write into the cache, or to put another folder in its place. */
static bool open_cache(const char *temporary, char cache[static PATH_MAX])
{
    const uid_t user = geteuid();
    struct stat status;

    if (!temporary || temporary[0] != '/' || stat(temporary, &status) < 0 ||
        (status.st_uid != 0 && status.st_uid != user) ||
        ((status.st_mode & (S_IWGRP | S_IWOTH)) && !(status.st_mode & S_ISVTX)))
        return false;

    return format_path(cache, "%s/tickbox-plugins-%ju", temporary, (uintmax_t)user) &&
           (mkdir(cache, S_IRWXU) == 0 || errno == EEXIST) && lstat(cache, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == user &&
           !(status.st_mode & (S_IRWXG | S_IRWXO));
}

/* Makes the folders of `path` that follow its first `known` bytes. It follows no link in them. */
static bool make_folders(char *path, size_t known)
{
    struct stat status;
    bool made = true;

    for (char *slash = path + known; made && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        made = mkdir(path, S_IRWXU) == 0 || (lstat(path, &status) == 0 && S_ISDIR(status.st_mode));
        *slash = '/';
    }
    return made;
}

/* The copy appears all at once, since another process may be about to load it. */
static bool write_copy(const struct tb_plugin_file *file, const char *path)
{
    char draft[PATH_MAX];
    const int fd = format_path(draft, "%s.XXXXXX", path) ? mkostemp(draft, O_CLOEXEC) : -1;

    if (fd < 0)
        return false;

    bool written = write_contents(fd, file);

    written = close(fd) == 0 && written && is_loadable(draft, file) && rename(draft, path) == 0;
    if (!written)
        (void)unlink(draft);
    return written;
}

static bool copy_into(const char *temporary, const struct tb_plugin_file *file,
                      char path[static PATH_MAX])
{
    char cache[PATH_MAX];
    char root[PATH_MAX];

    if (!open_cache(temporary, cache) ||
        !format_path(root, "%s/%016" PRIx64, cache, file->identity) ||
        !format_path(path, "%s%s", root, file->place))
        return false;

    (void)utimensat(AT_FDCWD, root, NULL, 0); /* marks it as used, if it is there */
    if (!is_loadable(path, file)) {
        remove_unused(cache);
        if (!make_folders(path, strlen(cache)) || !write_copy(file, path))
            return false;
    }
    link_neighbours(file, path, strlen(root));
    return true;
}

/* ---- A copy in memory, where no folder will do ---- */

/* Like loaded code, these last as long as the process: a descriptor's number is a copy's name. */
static struct memory_copy {
    struct memory_copy *next;
    uint64_t identity;
    int fd;
} * memory_copies;

static pthread_mutex_t memory_lock = PTHREAD_MUTEX_INITIALIZER;

static bool name_descriptor(int fd, char path[static PATH_MAX])
{
    return format_path(path, "/proc/%jd/fd/%d", (intmax_t)getpid(), fd);
}

static bool add_memory_copy(const struct tb_plugin_file *file, char path[static PATH_MAX])
{
    struct memory_copy *const copy = malloc(sizeof *copy);
    const int fd = copy ? memfd_create(strrchr(file->place, '/') + 1, MFD_CLOEXEC) : -1;

    if (fd >= 0 && fchmod(fd, S_IRUSR) == 0 && write_contents(fd, file) &&
        name_descriptor(fd, path) && is_loadable(path, file)) {
        *copy = (struct memory_copy){memory_copies, file->identity, fd};
        memory_copies = copy;
        return true;
    }
    if (fd >= 0)
        (void)close(fd);
    free(copy);
    return false;
}

static bool copy_into_memory(const struct tb_plugin_file *file, char path[static PATH_MAX])
{
    pthread_mutex_lock(&memory_lock);

    const struct memory_copy *copy = memory_copies;

    while (copy && copy->identity != file->identity)
        copy = copy->next;

    const bool copied = copy ? name_descriptor(copy->fd, path) : add_memory_copy(file, path);

    pthread_mutex_unlock(&memory_lock);
    return copied;
}

bool tb_plugin_copy(const struct tb_plugin_file *file, char path[static PATH_MAX])
{
    const char *const temporaries[] = {secure_getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};

    for (size_t i = 0; i < TB_COUNT(temporaries); i++) {
        if (copy_into(temporaries[i], file, path))
            return true;
    }

    /* In memory it would not find the files beside it. */
    return count_reach(file) == 0 && copy_into_memory(file, path);
}

void tb_plugin_copy_share(const struct tb_plugin_file *file, const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return;
    (void)mmap(file->bytes, file->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0);
    (void)close(fd);
}
