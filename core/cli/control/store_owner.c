/* Giving up root for the user whom a store's files belong to. */
#include "cli/control/store_owner.h"

#include "cli/control/address.h"
#include "util/error.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

int tb_become_store_owner(const struct tb_pairs *options, tickbox_error *error)
{
    const char *const path = tb_pairs_get(options, "path");
    struct stat status;

    if (geteuid() != 0 || !path || tb_stat_nearest(path, &status) < 0)
        return 0;

    if (status.st_uid == 0 && S_ISDIR(status.st_mode) && (status.st_mode & (S_IWGRP | S_IWOTH)))
        return tb_fail(error, -EPERM,
                       "there is no %s yet, and its folder does not tell whose it is to be; start "
                       "the daemon once, or do this as its user",
                       path);
    if (status.st_uid == 0)
        return 0;

    const struct passwd *const account = getpwuid(status.st_uid);
    const gid_t group = account ? account->pw_gid : status.st_gid;

    if ((account ? initgroups(account->pw_name, group) : setgroups(0, NULL)) < 0 ||
        setgid(group) < 0 || setuid(status.st_uid) < 0) {
        const int code = tb_errno();

        tb_error_set_system(error, code, "cannot become the owner of %s", path);
        return code;
    }
    return 0;
}
