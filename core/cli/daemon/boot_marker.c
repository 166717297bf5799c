/* Files that hold the identity of the boot in which a configuration's @reboot triggers fired. */
#include "cli/daemon/boot_marker.h"

#include "cli/control/beacon.h"
#include "config/config.h"
#include "job/jobs.h"
#include "util/boot.h"
#include "util/error.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The sticky bit tells cleaners of /tmp to leave an old file alone. */
#define MARKER_MODE (S_ISVTX | S_IRUSR | S_IWUSR)

static void look_for_reboot(const struct tb_job_spec *spec, void *argument)
{
    bool *const found = argument;

    for (size_t i = 0; spec->enabled && i < spec->trigger_count; i++)
        *found |= tb_schedule_timing(spec->triggers[i].schedule) == TB_TIMING_REBOOT;
}

/* A marker lies in the user's own folder or, where there is none, beside the socket. */
static void add_path(struct tb_text *path, const char *config, enum tb_beacon_name name,
                     const char *socket)
{
    for (enum tb_folder folder = 0; folder < TB_FOLDER_COUNT; folder++) {
        if (tb_folder_check(tb_folder_path(folder).text, false, NULL) == 0) {
            tb_text_format(path, "%s/%016" PRIx64 ".boot", tb_folder_path(folder).text,
                           tb_beacon_number(config, name));
            return;
        }
    }
    tb_text_format(path, "%s.boot", socket);
}

/* Returns 1 if the marker had this boot already, and 0 once it has been given it. */
static int mark(const char *path, const struct tb_boot_identity *boot)
{
    const int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, MARKER_MODE);
    const size_t size = strlen(boot->text) + 1;
    struct tb_boot_identity known;
    struct stat status;
    int result = 0;

    if (fd < 0)
        return tb_errno();

    errno = ENOSPC; /* A short write does not set it. */
    if (fstat(fd, &status) < 0 || status.st_uid != geteuid() || status.st_nlink != 1)
        result = -EPERM;
    else if (read(fd, known.text, size) == (ssize_t)size && !memcmp(known.text, boot->text, size))
        result = 1;
    else if (pwrite(fd, boot->text, size, 0) != (ssize_t)size)
        result = tb_errno();
    (void)close(fd);
    return result;
}

int tb_boot_marker_apply(tickbox_scheduler *scheduler, const char *config, const char *socket,
                         tickbox_error *error)
{
    bool is_needed = false;
    struct tb_text paths[TB_BEACON_NAMES] = {0};
    int result = 0;

    tb_config_each_job(scheduler, look_for_reboot, &is_needed);
    if (!is_needed)
        return 0;

    const struct tb_boot_identity boot = tb_boot_identity();

    if (!*boot.text)
        return tb_fail(error, -ENOENT, "/proc does not tell one boot from another");

    /* There is one for each name of the file, so that the swap of a link does not hide them all. */
    for (enum tb_beacon_name name = 0; name < TB_BEACON_NAMES && result >= 0; name++) {
        bool is_repeat = false;

        add_path(&paths[name], config, name, socket);

        const char *const path = tb_text_string(&paths[name]);

        for (enum tb_beacon_name earlier = 0; earlier < name; earlier++)
            is_repeat |= strcmp(tb_text_string(&paths[earlier]), path) == 0;
        if (is_repeat)
            continue;

        result = paths[name].failed ? -ENOMEM : mark(path, &boot);
        if (result > 0)
            tb_jobs_skip_reboot(scheduler);
        if (result < 0)
            tb_error_set_system(error, result, "cannot write %s", path);
    }
    for (enum tb_beacon_name name = 0; name < TB_BEACON_NAMES; name++)
        tb_text_free(&paths[name]);
    return result < 0 ? result : 0;
}
