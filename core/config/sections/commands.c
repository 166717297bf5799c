/*
 * Looking at a command before it is due. These are warnings: a user or a folder may be there by
 * then, and one job's fault must not keep the others from running.
 */
#include "config/sections/commands.h"

#include "config/syntax/lines.h"
#include "util/error.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USER_ENTRY_BYTES = 16384, DECIMAL = 10 };

/* Returns whether something is wrong with an option's value, and then says what. */
typedef bool inspection(const char *value, tickbox_error *fault);

#define FAULT(fault, ...) (tb_error_set(fault, __VA_ARGS__), true)

/* Quotes are right around the path of a program that has blanks in it. */
static bool is_wholly_quoted(const char *command, tickbox_error *fault)
{
    const size_t length = strlen(command);
    char inside[PATH_MAX];

    if (length == 0 || !strchr("\"'", *command) ||
        strchr(command + 1, *command) != command + length - 1)
        return false;

    (void)snprintf(inside, sizeof inside, "%.*s", (int)length - 2, command + 1);
    return strpbrk(inside, TB_BLANKS) && access(inside, F_OK) < 0 &&
           FAULT(fault, "it is wholly in quotes, so the shell takes all of it for the name of a "
                        "program; leave the quotes out");
}

static bool ends_in_backslash(const char *command, tickbox_error *fault)
{
    size_t backslashes = 0;

    for (const char *end = command + strlen(command); end > command && end[-1] == '\\'; end--)
        backslashes++;
    return backslashes % 2 == 1 &&
           FAULT(fault, "it ends in a backslash, which does not join the next line; a command of "
                        "several lines stands between <<END and a line END");
}

static bool is_list(const char *command, tickbox_error *fault)
{
    return command[0] == '[' && command[1] != '\0' && strchr("\"'", command[1]) &&
           FAULT(fault,
                 "it is a list, as Docker and Kubernetes write it; write a line for the shell");
}

static bool begins_with_time(const char *command, tickbox_error *fault)
{
    static const char fields[] = "0123456789*/,-" TB_BLANKS;

    return (*command == '@' || memchr(command, '*', strspn(command, fields))) &&
           strspn(command, "/") == 0 &&
           FAULT(fault, "it begins like a line of a crontab; the time belongs in the key cron");
}

/* Inside real quotes they are likely meant as text. */
static bool has_curly_quotes(const char *command, tickbox_error *fault)
{
    return (strstr(command, "\u201c") || strstr(command, "\u2018")) && !strpbrk(command, "\"'\n") &&
           FAULT(fault, "it has curly quotes, which are no quotes to the shell; write \" or '");
}

static bool has_pasted_marks(const char *command, tickbox_error *fault)
{
    return (strstr(command, "\u00a0") || strstr(command, " \u2013") ||
            strstr(command, " \u2014")) &&
           !strpbrk(command, "\"'\n") &&
           FAULT(fault,
                 "it has a no-break space or a long dash, as pasted text does; type them again");
}

/* The name comes before the number, as when the command is run. */
static bool is_not_our_user(const char *user, tickbox_error *fault)
{
    char strings[USER_ENTRY_BYTES];
    struct passwd entry;
    struct passwd *found = NULL;
    char *end;
    const unsigned long long number = strtoull(user, &end, DECIMAL);

    (void)getpwnam_r(user, &entry, strings, sizeof strings, &found);
    if (!found && end != user && *end == '\0' && number == (uid_t)number)
        (void)getpwuid_r((uid_t)number, &entry, strings, sizeof strings, &found);

    if (!found)
        return FAULT(fault, "there is no user \"%.200s\", so the job's runs will fail", user);
    return geteuid() != 0 && found->pw_uid != geteuid() &&
           FAULT(fault, "the job's runs will fail unless tickbox runs as root or as \"%.200s\"",
                 user);
}

/* What we may not look at, the job's user perhaps may. */
static bool is_missing(const char *path, bool is_folder, tickbox_error *fault)
{
    struct stat status;
    const bool is_wrong =
        stat(path, &status) == 0 ? S_ISDIR(status.st_mode) != is_folder : errno != EACCES;

    return is_wrong && FAULT(fault, "there is no %s %.500s, so the job's runs will fail",
                             is_folder ? "directory" : "file", path);
}

static bool is_no_folder(const char *path, tickbox_error *fault)
{
    return is_missing(path, true, fault);
}

static bool is_no_file(const char *path, tickbox_error *fault)
{
    return is_missing(path, false, fault);
}

/* Arguments may follow the shell. One without a folder is looked for only when it is run. */
static bool is_no_shell(const char *shell, tickbox_error *fault)
{
    char program[PATH_MAX];

    (void)snprintf(program, sizeof program, "%.*s", (int)strcspn(shell, TB_BLANKS), shell);
    return *shell == '/' && access(shell, F_OK) < 0 && is_no_file(program, fault);
}

static const struct {
    const char *option;
    inspection *finds;
} inspections[] = {
    {"command", is_wholly_quoted}, {"command", ends_in_backslash}, {"command", is_list},
    {"command", begins_with_time}, {"command", has_curly_quotes},  {"command", has_pasted_marks},
    {"only_if", is_wholly_quoted}, {"only_if", ends_in_backslash}, {"user", is_not_our_user},
    {"directory", is_no_folder},   {"env_file", is_no_file},       {"shell", is_no_shell},
};

void tb_change_check_command(struct tb_change *change, const struct tb_definition *job,
                             const struct tb_section *defaults)
{
    for (size_t i = 0; i < TB_COUNT(inspections); i++) {
        const char *const option = inspections[i].option;
        const char *const value = tb_pairs_get(job->use.options, option);
        const struct tb_setting *const own = tb_section_find(job->section, option);
        const struct tb_setting *const setting = own ? own : tb_section_find(defaults, option);
        tickbox_error fault;

        if (setting && value && *value && inspections[i].finds(value, &fault))
            tb_report_warning(&change->report, setting->place, "%s: %s", option, fault.message);
    }
}
