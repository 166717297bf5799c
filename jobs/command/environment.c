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

/* Adds the variable whose text is `start` and then `rest`, which may be NULL, and returns it. */
static char *append(struct environment *environment, const char *start, const char *rest)
{
    char **const variables = reallocarray(environment->variables, environment->count + 2,
                                          sizeof *environment->variables);
    char *variable;

    if (variables)
        environment->variables = variables;
    if (!variables || asprintf(&variable, "%s%s", start, rest ? rest : "") < 0) {
        environment->failed = true;
        return NULL;
    }

    variables[environment->count++] = variable;
    variables[environment->count] = NULL;
    return variable;
}

/* The same, in place of any variable of that name. */
static void set(struct environment *environment, const char *start, const char *rest)
{
    char *const variable = append(environment, start, rest);
    const size_t name_length = variable ? strcspn(variable, "=") + 1 : 0;

    for (size_t i = 0; variable && i + 1 < environment->count; i++) {
        if (strncmp(environment->variables[i], variable, name_length) == 0) {
            free(environment->variables[i]);
            environment->variables[i] = variable;
            environment->variables[--environment->count] = NULL;
            return;
        }
    }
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
            (void)append(environment, *variable, NULL);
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
        set(environment, *pairs, NULL);
}

void environment_add_run(struct environment *environment, const tickbox_host *host,
                         tickbox_run *run)
{
    /* Empty rather than unset, for scripts that run under `set -u`. */
    set(environment, "TICKBOX_JOB=", host->job(run));
    set(environment, "TICKBOX_KEY=", host->key(run));
    set(environment, "TICKBOX_RUN_ID=", host->id(run));
    set(environment, "TICKBOX_CAUSE=", host->cause(run));

    /* There may be too many to search for each. Of two with one spelling, a shell takes the last.
     */
    for (const char *const *pair = host->all_data(run); *pair; pair++) {
        char *const variable = append(environment, DATA_PREFIX, *pair);

        if (variable)
            spell_for_shell(variable);
    }
}

void environment_free(struct environment *environment)
{
    for (size_t i = 0; i < environment->count; i++)
        free(environment->variables[i]);
    free(environment->variables);
}
