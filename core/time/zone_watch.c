/*
 * Watching zone files with inotify. An update may write a file in place, rename another over it,
 * point a link elsewhere or swap a whole folder, so each step of the path is watched. Only the
 * folders that hold a file or a link report on their entries, so a busy /usr wakes nobody.
 */
#include "time/zone_watch.h"

#include "time/zone_data.h"
#include "util/error.h"

#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40,
    EVENT_BYTES = 16384,
    GOES = IN_DELETE_SELF | IN_MOVE_SELF,
    ENTRY_COMES = IN_CREATE | IN_MOVED_TO,
};

int tb_zone_watch_new(void)
{
    const int watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

    return watch < 0 ? tb_errno() : watch;
}

/* What cannot be watched is read again at the next reload, like any zone. */
static void watch_start_of(int watch, const char *path, size_t length, uint32_t events)
{
    char start[PATH_MAX];

    (void)snprintf(start, sizeof start, "%.*s", (int)length, path);
    (void)inotify_add_watch(watch, length > 0 ? start : ".", events | IN_MASK_ADD);
}

/*
 * Watches a path up to its first link. If there is one, it puts the path that this leads to in
 * `next`, and returns true.
 */
static bool watch_up_to_link(int watch, const char *path, char next[static PATH_MAX])
{
    for (size_t folder = strspn(path, "/"); path[folder] != '\0';) {
        const size_t end = folder + strcspn(path + folder, "/");
        char step[PATH_MAX];
        char target[PATH_MAX];
        struct stat status;

        (void)snprintf(step, sizeof step, "%.*s", (int)end, path);
        if (lstat(step, &status) < 0 || !S_ISDIR(status.st_mode))
            watch_start_of(watch, path, folder, ENTRY_COMES);

        /* Only now, so that what comes in the meantime is either seen or reported. */
        const ssize_t length = readlink(step, target, sizeof target);

        if (length > 0)
            return snprintf(next, PATH_MAX, "%.*s%.*s%s", *target == '/' ? 0 : (int)folder, path,
                            (int)length, target, path + end) < PATH_MAX;
        if (errno != EINVAL)
            return false;

        watch_start_of(watch, path, end,
                       path[end] != '\0' ? GOES : GOES | IN_CLOSE_WRITE | IN_ATTRIB);
        folder = end + strspn(path + end, "/");
    }
    return false;
}

void tb_zone_watch_add(int watch, const char *name)
{
    char path[PATH_MAX];
    char next[PATH_MAX];

    if (!tb_zone_file(name, path))
        return;
    for (int links = 0; links <= MOST_LINKS && watch_up_to_link(watch, path, next); links++)
        memcpy(path, next, strlen(next) + 1);
}

void tb_zone_watch_clear(int watch)
{
    char events[EVENT_BYTES];

    /* What they say does not matter. If there are more, the descriptor stays readable. */
    while (read(watch, events, sizeof events) < 0 && errno == EINTR)
        continue;
}
