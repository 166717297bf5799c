/* The user that a command runs as. */
#ifndef COMMAND_ACCOUNT_H
#define COMMAND_ACCOUNT_H

#include <pwd.h>
#include <sys/types.h>
#include <tickbox/plugin.h>

struct account {
    struct passwd entry; /* its pw_name is NULL if the job names no user */
    char *strings;       /* what `entry` points into */
    bool foreign;        /* it is not the scheduler's own user; only then are there `groups` */
    gid_t *groups;
    int group_count;
};

/* Looks up a name or a number; `user` may be NULL. Free the account also after a failure. */
int account_find(const char *user, struct account *account, tickbox_error *error);
void account_free(struct account *account);

#endif
