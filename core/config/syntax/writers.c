/* Comparing those who can write a file with those who can write the main one. */
#include "config/syntax/writers.h"

#include "util/error.h"
#include "util/hash.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { ACCESS_LIST_BYTES = 4096 };

/* A list that is too long to read stands for itself alone. */
static uint64_t hash_access_list(int file, const struct stat *status)
{
    unsigned char list[ACCESS_LIST_BYTES];
    const ssize_t size = fgetxattr(file, "system.posix_acl_access", list, sizeof list);
    uint64_t hash = size < 0 && errno == ERANGE ? tb_hash_number(1, status->st_ino) : 0;

    for (ssize_t i = 0; i < size; i++)
        hash = tb_hash_number(hash, list[i]);
    return hash;
}

static int find_writers(int file, struct tb_writers *writers)
{
    struct stat status;

    if (fstat(file, &status) < 0)
        return tb_errno();

    /* In a sticky folder, nobody can replace another's file. */
    const bool is_guarded = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX);

    *writers = (struct tb_writers){
        .owner = status.st_uid,
        .group = status.st_gid,
        .group_writes = !is_guarded && (status.st_mode & S_IWGRP),
        .all_write = !is_guarded && (status.st_mode & S_IWOTH),
        .access_list = hash_access_list(file, &status),
    };
    return 0;
}

static int find_writers_at(const char *path, struct tb_writers *writers)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    const int result = file < 0 ? tb_errno() : find_writers(file, writers);

    if (file >= 0)
        (void)close(file);
    return result;
}

struct tb_trusted tb_trusted_of(int file, const char *folder)
{
    struct tb_trusted trusted = {0};

    if (geteuid() == 0) {
        (void)find_writers(file, &trusted.file);
        (void)find_writers_at(folder, &trusted.folder);
    }
    return trusted;
}

static int compare(const struct tb_writers *trusted, const struct tb_writers *writers,
                   const char *what, tickbox_error *error)
{
    const bool shares_group = trusted->group_writes && trusted->group == writers->group &&
                              trusted->access_list == writers->access_list;

    if (writers->all_write)
        return tb_fail(error, -EPERM,
                       "%s is world-writable, so anyone could run commands as root; mend that "
                       "with chmod o-w",
                       what);
    if (writers->owner != 0 && writers->owner != trusted->owner)
        return tb_fail(error, -EPERM,
                       "%s belongs to user %ju, who could so run commands as root; its owner must "
                       "be root or the main file's, so mend that with chown",
                       what, (uintmax_t)writers->owner);
    if (writers->group_writes && !shares_group)
        return tb_fail(error, -EPERM,
                       "%s is writable by group %ju%s, unlike the main file, so others could run "
                       "commands as root; mend that with chmod g-w",
                       what, (uintmax_t)writers->group,
                       writers->access_list ? " or through its access list" : "");
    return 0;
}

/* Whether any user could put a file there. */
static bool is_open_to_all(const char *folder)
{
    struct stat status;

    return stat(folder, &status) == 0 && (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH;
}

int tb_check_main_writers(const struct stat *status, const char *folder, tickbox_error *error)
{
    if (geteuid() == 0 && S_ISREG(status->st_mode) && (status->st_mode & S_IWOTH))
        return tb_fail(error, -EINVAL,
                       "the file is world-writable, so anyone could run commands as root; "
                       "mend that with chmod o-w");
    if (geteuid() == 0 && status->st_uid != 0 && is_open_to_all(folder))
        return tb_fail(error, -EINVAL,
                       "the file is another user's and its folder is world-writable, so anyone "
                       "could run commands as root; mend the folder with chmod o-w");
    return 0;
}

int tb_check_included_writers(const struct tb_trusted *trusted, int file, tickbox_error *error)
{
    struct tb_writers writers;

    if (geteuid() != 0)
        return 0;

    const int result = find_writers(file, &writers);
    if (result < 0) {
        tb_error_set_system(error, result, "cannot read the file");
        return result;
    }
    return compare(&trusted->file, &writers, "the file", error);
}

/* `path` is changed. */
static int check_folder_of(const struct tb_trusted *trusted, char *path, tickbox_error *error)
{
    const char *const folder = dirname(path);
    struct tb_writers writers;
    tickbox_error what;

    if (find_writers_at(folder, &writers) < 0 || compare(&trusted->folder, &writers, "", NULL) == 0)
        return 0;

    tb_error_set(&what, "its folder %.300s", folder);
    return compare(&trusted->file, &writers, what.message, error);
}

int tb_check_plugin_writers(const struct tb_trusted *trusted, const char *path,
                            tickbox_error *error)
{
    char named[PATH_MAX];
    char real[PATH_MAX];
    struct tb_writers writers;

    if (geteuid() != 0 || !realpath(path, real) || find_writers_at(real, &writers) < 0)
        return 0;

    (void)snprintf(named, sizeof named, "%s", path);

    int result = compare(&trusted->file, &writers, "the plugin", error);
    if (result == 0)
        result = check_folder_of(trusted, named, error);
    if (result == 0)
        result = check_folder_of(trusted, real, error);
    if (result < 0)
        tb_error_prefix(error, "%s", path);
    return result;
}
