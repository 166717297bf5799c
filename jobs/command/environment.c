/* Building a command's environment, which is the only way that data reaches it. */
#include "environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DATA_PREFIX "TICKBOX_DATA_"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Takes over a variable from malloc, in place of any of the same name. */
static void adopt(struct environment *environment, char *variable)
{
    const size_t name_length = strcspn(variable, "=") + 1;

    for (size_t i = 0; i < environment->count; i++) {
        if (strncmp(environment->variables[i], variable, name_length) == 0) {
            free(environment->variables[i]);
            environment->variables[i] = variable;
            return;
        }
    }

    char **const variables = reallocarray(environment->variables, environment->count + 2,
                                          sizeof *environment->variables);
    if (!variables) {
        free(variable);
        environment->failed = true;
        return;
    }
    variables[environment->count++] = variable;
    variables[environment->count] = NULL;
    environment->variables = variables;
}

/* Makes a data name into one that a shell can read: upper case, with _ for anything odd. */
static void spell_for_shell(char *name)
{
    for (; *name && *name != '='; name++) {
        if (*name >= 'a' && *name <= 'z')
            *name = (char)(*name - 'a' + 'A');
        else if (!(*name >= 'A' && *name <= 'Z') && !(*name >= '0' && *name <= '9'))
            *name = '_';
    }
}

/* Sets the variable whose text is `start` and then `rest`, which may be NULL. */
static void set(struct environment *environment, const char *start, const char *rest)
{
    char *variable;

    if (asprintf(&variable, "%s%s", start, rest ? rest : "") < 0) {
        environment->failed = true;
        return;
    }
    if (strcmp(start, DATA_PREFIX) == 0)
        spell_for_shell(variable);
    adopt(environment, variable);
}

/* Another user must not be handed the scheduler's secrets, such as PGPASSWORD. */
static bool is_inherited(const char *variable, bool foreign)
{
    static const char *const harmless[] = {"PATH=", "TZ=", "LANG=", "LANGUAGE=", "LC_", NULL};

    if (!foreign)
        return !starts_with(variable, DATA_PREFIX);

    for (const char *const *prefix = harmless; *prefix; prefix++) {
        if (starts_with(variable, *prefix))
            return true;
    }
    return false;
}

void environment_inherit(struct environment *environment, const struct account *account)
{
    for (char *const *variable = environ; variable && *variable; variable++) {
        if (is_inherited(*variable, account->foreign))
            set(environment, "", *variable);
    }

    if (account->entry.pw_name) {
        set(environment, "HOME=", account->entry.pw_dir);
        set(environment, "USER=", account->entry.pw_name);
        set(environment, "LOGNAME=", account->entry.pw_name);
    }
}

void environment_add_pairs(struct environment *environment, const char *const *pairs)
{
    for (; *pairs; pairs++)
        set(environment, "", *pairs);
}

void environment_add_run(struct environment *environment, const tickbox_host *host,
                         tickbox_run *run)
{
    /* Empty rather than unset, for scripts that run under `set -u`. */
    set(environment, "TICKBOX_JOB=", host->job(run));
    set(environment, "TICKBOX_KEY=", host->key(run));
    set(environment, "TICKBOX_RUN_ID=", host->id(run));
    set(environment, "TICKBOX_CAUSE=", host->cause(run));

    for (const char *const *pair = host->all_data(run); *pair; pair++)
        set(environment, DATA_PREFIX, *pair);
}

void environment_free(struct environment *environment)
{
    for (size_t i = 0; i < environment->count; i++)
        free(environment->variables[i]);
    free(environment->variables);
}
