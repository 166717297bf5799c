/* The users that a crontab names, or seems to. */
#ifndef TB_CLI_CRONTAB_USERS_H
#define TB_CLI_CRONTAB_USERS_H

#include <stdbool.h>
#include <sys/types.h>

enum { TB_CRONTAB_USER_SIZE = 256 };

/* Copies the name of the user that this process runs as. Returns false if it has none. */
bool tb_crontab_own_user(char name[TB_CRONTAB_USER_SIZE]);

/* Returns false if this machine has no such user. */
bool tb_crontab_find_user(const char *name, uid_t *id);

/* Whether a name is spelled as a user's can be. */
bool tb_crontab_is_user_name(const char *name);

/* Whether the first word of a command seems to be a user, and not a program in `path`. */
bool tb_crontab_begins_with_user(const char *command, const char *path);

#endif
