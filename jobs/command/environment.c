/* Building a command's environment, which is the only way that data reaches it. */
#include "environment.h"

#include "process/shortage.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DATA_PREFIX "TICKBOX_DATA_"
#define SEPARATORS  " \t,"

/* Another user must not be handed the scheduler's secrets, such as PGPASSWORD. */
#define HARMLESS "PATH TZ LANG LANGUAGE LC_*"

enum { FIRST_CAPACITY = 64, LONGEST_NAME = 255 };

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool make_room(struct environment *environment)
{
    if (environment->count + 1 < environment->capacity)
        return true;

    const size_t capacity = environment->capacity ? 2 * environment->capacity : FIRST_CAPACITY;
    char **const variables = reallocarray(environment->variables, capacity, sizeof *variables);

    if (!variables)
        return false;
    environment->variables = variables;
    environment->capacity = capacity;
    return true;
}

void environment_set(struct environment *environment, const char *start, const char *rest)
{
    const char *const end = rest ? rest : "";
    char *const variable = make_room(environment) ? malloc(strlen(start) + strlen(end) + 1) : NULL;

    if (!variable) {
        environment->failed = true;
        return;
    }
    (void)stpcpy(stpcpy(variable, start), end);
    environment->variables[environment->count++] = variable;
    environment->variables[environment->count] = NULL;
}

/* Whether the variable's name matches one of the patterns in `list`, which may be NULL. */
static bool is_listed(const char *variable, const char *list)
{
    char name[LONGEST_NAME + 1];
    char pattern[LONGEST_NAME + 1];

    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(variable, "="), variable);
    while (list && *(list += strspn(list, SEPARATORS))) {
        const size_t length = strcspn(list, SEPARATORS);

        (void)snprintf(pattern, sizeof pattern, "%.*s", (int)length, list);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
        list += length;
    }
    return false;
}

static bool is_inherited(const char *variable, bool foreign, const char *pass_env)
{
    if (starts_with(variable, DATA_PREFIX) ||
        starts_with(variable, TB_DESCRIPTOR_LIMIT_VARIABLE "="))
        return false;
    return !foreign || is_listed(variable, HARMLESS) || is_listed(variable, pass_env);
}

static void set_user(struct environment *environment, const struct passwd *entry)
{
    environment_set(environment, "HOME=", entry->pw_dir);
    environment_set(environment, "USER=", entry->pw_name);
    environment_set(environment, "LOGNAME=", entry->pw_name);
}

/* A service manager may start the scheduler with no HOME, and a container with an unknown user. */
static void set_own_user(struct environment *environment)
{
    char number[sizeof "4294967295"];
    struct account own;
    tickbox_error unused;

    (void)snprintf(number, sizeof number, "%u", (unsigned)geteuid());
    if (account_find(number, &own, &unused) == 0)
        set_user(environment, &own.entry);
    else
        environment_set(environment, "HOME=/", NULL);
    account_free(&own);
}

void environment_inherit(struct environment *environment, const struct account *account,
                         const char *pass_env)
{
    for (char *const *variable = environ; variable && *variable; variable++) {
        if (is_inherited(*variable, account->foreign, pass_env))
            environment_set(environment, *variable, NULL);
    }

    const char *const home = getenv("HOME");
    if (account->entry.pw_name)
        set_user(environment, &account->entry);
    else if (!home || !*home)
        set_own_user(environment);
}

void environment_add_pairs(struct environment *environment, const char *const *pairs)
{
    for (; *pairs; pairs++)
        environment_set(environment, *pairs, NULL);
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

/* They are empty in a run that follows none, even if the scheduler was itself started by one. */
static void set_parent(struct environment *environment, const tickbox_host *host,
                       const tickbox_record *parent)
{
    static const tickbox_record none = {.ended = TICKBOX_NEVER, .exit_status = -1};
    const tickbox_record *const record = parent ? parent : &none;
    char status[sizeof "2147483647"] = "";

    if (record->exit_status >= 0)
        (void)snprintf(status, sizeof status, "%d", record->exit_status);

    environment_set(environment, "TICKBOX_PARENT_JOB=", record->job);
    environment_set(environment, "TICKBOX_PARENT_KEY=", record->key);
    environment_set(environment, "TICKBOX_PARENT_RUN_ID=", record->id);
    environment_set(environment, "TICKBOX_PARENT_OUTCOME=",
                    record->ended != TICKBOX_NEVER ? host->outcome_name(record->outcome) : NULL);
    environment_set(environment, "TICKBOX_PARENT_EXIT_STATUS=", status);
    environment_set(environment, "TICKBOX_PARENT_OUTPUT=", record->output);
}

void environment_add_run(struct environment *environment, const tickbox_host *host,
                         tickbox_run *run)
{
    char attempt[sizeof "4294967295"];

    (void)snprintf(attempt, sizeof attempt, "%u", host->attempt(run));

    /* What does not apply is empty rather than unset, for scripts that run under `set -u`. */
    environment_set(environment, "TICKBOX_JOB=", host->job(run));
    environment_set(environment, "TICKBOX_KEY=", host->key(run));
    environment_set(environment, "TICKBOX_RUN_ID=", host->id(run));
    environment_set(environment, "TICKBOX_CAUSE=", host->cause(run));
    environment_set(environment, "TICKBOX_PLANNED=", host->planned_text(run));
    environment_set(environment, "TICKBOX_ATTEMPT=", attempt);
    environment_set(environment, "TICKBOX_TRIGGER=", host->trigger(run));
    set_parent(environment, host, host->parent(run));

    for (const char *const *pair = host->all_data(run); *pair; pair++) {
        environment_set(environment, DATA_PREFIX, *pair);
        if (!environment->failed)
            spell_for_shell(environment->variables[environment->count - 1]);
    }
}

static int compare_names(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(a, "=") + 1);
}

/* Orders places in the array by their variable's name, and those of one name as they were set. */
static int compare_places(const void *left, const void *right)
{
    char **const a = *(char **const *)left;
    char **const b = *(char **const *)right;
    const int order = compare_names(*a, *b);

    return order != 0 ? order : (a > b) - (a < b);
}

void environment_finish(struct environment *environment)
{
    char **const variables = environment->variables;
    char ***const places = environment->failed ? NULL : calloc(environment->count, sizeof *places);
    size_t kept = 0;

    if (!places) {
        environment->failed = true;
        return;
    }

    for (size_t i = 0; i < environment->count; i++)
        places[i] = &variables[i];
    qsort(places, environment->count, sizeof *places, compare_places);
    for (size_t i = 1; i < environment->count; i++) {
        if (compare_names(*places[i - 1], *places[i]) == 0) {
            free(*places[i - 1]);
            *places[i - 1] = NULL;
        }
    }
    free(places);

    for (size_t i = 0; i < environment->count; i++) {
        if (variables[i])
            variables[kept++] = variables[i];
    }
    variables[kept] = NULL;
    environment->count = kept;
}

void environment_free(struct environment *environment)
{
    for (size_t i = 0; i < environment->count; i++)
        free(environment->variables[i]);
    free(environment->variables);
    *environment = (struct environment){0};
}
