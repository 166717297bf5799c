/* The users that a crontab names, or seems to. A reload calls this while jobs look up users too. */
#include "cli/crontab/users.h"

#include "config/syntax/lines.h"
#include "util/basics.h"

#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

enum { ENTRY_SIZE = 16384 };

static const char NAME_LETTERS[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-@$\\";

bool tb_crontab_own_user(char name[TB_CRONTAB_USER_SIZE])
{
    char strings[ENTRY_SIZE];
    struct passwd entry;
    struct passwd *found;

    return getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found) == 0 && found &&
           snprintf(name, TB_CRONTAB_USER_SIZE, "%s", found->pw_name) < TB_CRONTAB_USER_SIZE;
}

bool tb_crontab_find_user(const char *name, uid_t *id)
{
    char strings[ENTRY_SIZE];
    struct passwd entry;
    struct passwd *found;

    if (getpwnam_r(name, &entry, strings, sizeof strings, &found) != 0 || !found)
        return false;
    *id = found->pw_uid;
    return true;
}

bool tb_crontab_is_user_name(const char *name)
{
    const size_t length = strspn(name, NAME_LETTERS);

    return name[length] == '\0' && length > 0 && length < TB_CRONTAB_USER_SIZE &&
           !strchr("-$.", *name);
}

static bool is_program(const char *name, const char *path)
{
    while (*path) {
        const size_t length = strcspn(path, ":");
        char file[PATH_MAX];

        if (length < sizeof file &&
            snprintf(file, sizeof file, "%.*s/%s", (int)length, path, name) < (int)sizeof file &&
            access(file, X_OK) == 0)
            return true;
        path += length + (path[length] == ':');
    }
    return false;
}

/* The crontab may come from a machine that has other users than this one. */
static bool is_well_known(const char *name)
{
    static const char *const names[] = {"root",  "www-data", "nobody", "apache",
                                        "nginx", "postgres", "ubuntu", "ec2-user"};

    for (size_t i = 0; i < TB_COUNT(names); i++) {
        if (strcmp(names[i], name) == 0)
            return true;
    }
    return false;
}

bool tb_crontab_begins_with_user(const char *command, const char *path)
{
    const size_t length = strspn(command, NAME_LETTERS);
    const size_t blanks = strspn(command + length, TB_BLANKS);
    char name[TB_CRONTAB_USER_SIZE];
    uid_t id;

    /* A command follows a user, and no command begins with one of these. */
    if (blanks == 0 || length >= sizeof name || strchr("-><|&;#", command[length + blanks]))
        return false;

    memcpy(name, command, length);
    name[length] = '\0';
    return (is_well_known(name) || tb_crontab_find_user(name, &id)) && !is_program(name, path);
}
