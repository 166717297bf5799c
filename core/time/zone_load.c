/* Finding a zone's file: by its name, or as the C library finds the system's. */
#include "time/zone.h"

#include "time/scan.h"
#include "time/zone_data.h"
#include "util/error.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_NAME = 255, LARGEST_FILE = 1 << 20 };

static const char system_file[] = "/etc/localtime";

static const char *zone_folder(void)
{
    const char *const folder = secure_getenv("TZDIR");

    return folder && *folder ? folder : "/usr/share/zoneinfo";
}

/* Frees the changes. */
static int finish(const char *name, struct tb_zone_changes *changes, struct tb_zone **zone,
                  tickbox_error *error)
{
    const int result = tb_zone_new(name, changes, zone);

    free(changes->all);
    return result < 0 ? tb_fail_memory(error) : 0;
}

static int load_utc(struct tb_zone **zone, tickbox_error *error)
{
    return finish("UTC", &(struct tb_zone_changes){0}, zone, error);
}

static int system_failure(tickbox_error *error)
{
    const int code = tb_errno();

    tb_error_set_system(error, code, "cannot read it");
    return code == -ENOTDIR ? -ENOENT : code;
}

static int read_changes(int file, struct tb_zone_changes *changes, tickbox_error *error)
{
    struct stat status;

    if (fstat(file, &status) < 0)
        return system_failure(error);
    if (!S_ISREG(status.st_mode))
        return tb_fail(error, -ENOENT, "it is not a file");
    if (status.st_size > LARGEST_FILE)
        return tb_fail(error, -EINVAL, "it is larger than 1 MiB");

    unsigned char *const bytes = malloc((size_t)status.st_size + 1);

    if (!bytes)
        return tb_fail_memory(error);

    const ssize_t size = read(file, bytes, (size_t)status.st_size);
    const int result =
        size < 0 ? system_failure(error) : tb_tzif_read(bytes, (size_t)size, changes, error);

    free(bytes);
    return result;
}

/* Fails with -ENOENT if there is no such file. */
static int load_file(const char *path, const char *name, struct tb_zone **zone,
                     tickbox_error *error)
{
    struct tb_zone_changes changes = {0};
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    const int result = file < 0 ? system_failure(error) : read_changes(file, &changes, error);

    if (file >= 0)
        close(file);
    if (result == 0)
        return finish(name, &changes, zone, error);

    free(changes.all);
    tb_error_prefix(error, "time zone file %s", path);
    return result;
}

/* These need no tzdata, which small containers lack. */
static bool is_utc(const char *name)
{
    const struct tb_word word = {name, strlen(name)};

    return tb_word_is(word, "UTC") || tb_word_is(word, "Etc/UTC") || tb_word_is(word, "Z");
}

/* Fails with -ENOENT for a name that is unknown. */
static int load_named(const char *name, struct tb_zone **zone, tickbox_error *error)
{
    char path[PATH_MAX];

    if (is_utc(name))
        return load_utc(zone, error);
    if (*name == '/' || strstr(name, ".."))
        return tb_fail(error, -EINVAL,
                       "time zone " TB_QUOTED " is a path; use a name such as Europe/Berlin", name);
    if (strncmp(name, "right/", strlen("right/")) == 0)
        return tb_fail(error, -EINVAL,
                       "time zone " TB_QUOTED " counts leap seconds; leave out \"right/\"", name);
    if (strlen(name) > LONGEST_NAME ||
        snprintf(path, sizeof path, "%s/%s", zone_folder(), name) >= (int)sizeof path)
        return tb_fail(error, -EINVAL, "the name of time zone " TB_QUOTED " is too long", name);
    return load_file(path, name, zone, error);
}

static int fail_unknown(const char *name, tickbox_error *error)
{
    tb_error_set(error, "unknown time zone " TB_QUOTED, name);
    tb_zone_suggest(zone_folder(), name, error);
    return -EINVAL;
}

/* A file's name as a zone is what follows "zoneinfo/" in its path, or in the target of its link. */
static int load_path(const char *path, struct tb_zone **zone, tickbox_error *error)
{
    static const char marker[] = "zoneinfo/";
    char target[PATH_MAX] = "";
    const bool is_link = !strstr(path, marker) && readlink(path, target, sizeof target - 1) > 0;
    const char *const found = strstr(is_link ? target : path, marker);
    const char *const name = found ? found + strlen(marker) : "local time";

    return load_file(path, is_utc(name) ? "UTC" : name, zone, error);
}

static int load_variable(const char *value, struct tb_zone **zone, tickbox_error *error)
{
    struct tb_zone_changes changes = {0};

    tb_scan_literal(&value, ":");
    if (*value == '\0')
        return load_utc(zone, error);
    if (*value == '/')
        return load_path(value, zone, error);

    const int result = load_named(value, zone, error);

    if (result != -ENOENT)
        return result;
    if (tb_posix_rule_read(value, INT64_MIN, &changes))
        return finish(value, &changes, zone, error);
    return fail_unknown(value, error);
}

static int load_system(struct tb_zone **zone, tickbox_error *error)
{
    const char *const variable = secure_getenv("TZ");
    const int result =
        variable ? load_variable(variable, zone, error) : load_path(system_file, zone, error);

    if (result == -ENOENT && !variable)
        return load_utc(zone, error);
    if (result < 0 && variable)
        tb_error_prefix(error, "the TZ variable");
    return result == -ENOENT ? -EINVAL : result;
}

int tb_zone_load(const char *name, struct tb_zone **zone, tickbox_error *error)
{
    if (!name)
        return load_system(zone, error);

    const int result = load_named(name, zone, error);

    return result == -ENOENT ? fail_unknown(name, error) : result;
}

bool tb_zone_file(const char *name, char path[static PATH_MAX])
{
    const char *const variable = secure_getenv("TZ");

    if (!name) {
        name = variable ? variable : system_file;
        tb_scan_literal(&name, ":");
    }
    if (*name == '\0' || is_utc(name))
        return false;
    if (*name == '/')
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX;
    return snprintf(path, PATH_MAX, "%s/%s", zone_folder(), name) < PATH_MAX;
}

bool tb_zone_has_file(const char *name)
{
    char path[PATH_MAX];

    return tb_zone_file(name, path) && access(path, F_OK) == 0;
}
