/* Looking up a user and its groups, which must be done before the child process exists. */
#include "account.h"

#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ENTRY_BYTES = 16384, USUAL_GROUPS = 32 };

/* These two return a negated errno value. */
static int find_entry(const char *user, struct account *account)
{
    struct passwd *found = NULL;
    char *end;

    account->strings = malloc(ENTRY_BYTES);
    if (!account->strings)
        return -ENOMEM;

    int code = getpwnam_r(user, &account->entry, account->strings, ENTRY_BYTES, &found);
    const unsigned long long number = strtoull(user, &end, 10);

    if (!found && end != user && *end == '\0' && number == (uid_t)number)
        code = getpwuid_r((uid_t)number, &account->entry, account->strings, ENTRY_BYTES, &found);
    if (found)
        return 0;
    return code != 0 ? -code : -ENOENT;
}

static int find_groups(struct account *account)
{
    /* A call with too little room says how much it needs. */
    for (int room = USUAL_GROUPS;; room = account->group_count) {
        free(account->groups);
        account->groups = calloc((size_t)room, sizeof *account->groups);
        if (!account->groups)
            return -ENOMEM;

        account->group_count = room;
        if (getgrouplist(account->entry.pw_name, account->entry.pw_gid, account->groups,
                         &account->group_count) >= 0)
            return 0;
        if (account->group_count <= room)
            return -ENOMEM;
    }
}

int account_find(const char *user, struct account *account, tickbox_error *error)
{
    const char *reason;

    *account = (struct account){0};
    if (!user)
        return 0;

    int result = find_entry(user, account);
    account->foreign = result == 0 && account->entry.pw_uid != geteuid();
    if (account->foreign)
        result = geteuid() == 0 ? find_groups(account) : -EPERM;

    if (result == 0)
        return 0;
    if (result == -ENOENT)
        reason = "there is no such user";
    else if (result == -EPERM)
        reason = "only root can change to another user";
    else
        reason = strerror(-result);
    (void)snprintf(error->message, sizeof error->message, "cannot run as \"%s\": %s", user, reason);
    return result;
}

void account_free(struct account *account)
{
    free(account->strings);
    free(account->groups);
}
