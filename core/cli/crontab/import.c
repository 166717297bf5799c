/*
 * Turning a crontab into INI. Each job gets all of its keys and there is no [defaults] section, so
 * that the result can be included beside any other file.
 */
#include "cli/crontab/import.h"

#include "cli/crontab/command.h"
#include "config/syntax/lines.h"
#include "config/syntax/values.h"
#include "schedule/schedule.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/owned_table.h"
#include "util/pairs.h"

#include <stdlib.h>
#include <string.h>

enum { TIME_FIELDS = 5, LONGEST_VARIABLE_NAME = 128, MAX_VARIABLES = 1000 };

static const char DIGITS[] = "0123456789";
static const char NAME_LETTERS[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-";
static const char DEFAULT_SHELL[] = "/bin/sh";

struct import {
    const struct tb_crontab *crontab;
    struct tb_text *ini;
    struct tb_report *report;
    struct tb_place place;
    struct tb_pairs *variables;
    size_t assignments;
    struct tb_table names;
};

struct used_name {
    struct tb_entry entry;
    size_t repeats;
};

/* ---- Writing ------------------------------------------------------------------------------- */

/* The quote, perhaps none, inside which our reader finds `value` again; NULL if there is none. */
static const char *choose_quote(const char *value)
{
    const size_t length = strlen(value);
    const bool plain_ends =
        length > 0 && !strchr(TB_BLANKS "\"';#", value[0]) && !strchr(TB_BLANKS, value[length - 1]);

    if (plain_ends && !strpbrk(value, ";#"))
        return "";
    if (!strchr(value, '"'))
        return "\"";
    if (!strchr(value, '\''))
        return "'";
    return plain_ends ? "" : NULL;
}

static void add_value(struct import *import, const char *value)
{
    const char *const quote = choose_quote(value);

    tb_text_format(import->ini, " = %s%s%s\n", quote ? quote : "", value, quote ? quote : "");
}

static void add_key(struct import *import, const char *key, const char *value)
{
    if (!value || !*value)
        return;
    tb_text_add(import->ini, key);
    add_value(import, value);
}

/* Adds the header of a job. A name that is taken gets a number. */
static void add_header(struct import *import, const char *command)
{
    struct tb_text name = {0};
    struct used_name *used;

    tb_crontab_job_name(command, &name);
    while (!name.failed && (used = tb_owned_table_find(&import->names, name.bytes)))
        tb_text_format(&name, "-%zu", ++used->repeats + 1);

    if (name.failed || !tb_owned_table_add(&import->names, name.bytes, sizeof *used))
        tb_report_no_memory(import->report);
    tb_text_format(import->ini, "[job %s]\n", tb_text_string(&name));
    tb_text_free(&name);
}

static void add_job(struct import *import, const char *times, const char *user, const char *typed)
{
    struct tb_text *const ini = import->ini;
    const char *const shell = tb_pairs_get(import->variables, "SHELL");
    const char *const home = tb_pairs_get(import->variables, "HOME");
    const char *const delay = tb_pairs_get(import->variables, "RANDOM_DELAY");

    add_header(import, typed);
    tb_text_format(ini, "cron = %s\n", times);
    add_key(import, "timezone", tb_pairs_get(import->variables, "CRON_TZ"));
    if (delay && *delay)
        tb_text_format(ini, "jitter = %sm\n", delay);

    tb_text_add(ini, "command = ");
    const bool piped = tb_crontab_command(typed, ini);
    tb_text_add(ini, "\n");

    if (!piped && strcmp(shell, DEFAULT_SHELL) != 0)
        add_key(import, "shell", shell);
    add_key(import, "user", user);
    add_key(import, "directory", home || user ? home : import->crontab->home);
    for (const char *const *pair = tb_pairs_all(import->variables); *pair; pair++) {
        const size_t length = strcspn(*pair, "=");

        tb_text_format(ini, "env.%.*s", (int)length, *pair);
        add_value(import, *pair + length + 1);
    }
    tb_text_add(ini, "executor = thread-pool\nmisfire = skip\nrecover = skip\n\n");
}

/* ---- Entries ------------------------------------------------------------------------------- */

/* Adds the next word and steps over it, and the blanks after it. False if there is none. */
static bool take_word(const char **place, struct tb_text *text)
{
    const size_t length = strcspn(*place, TB_BLANKS);

    tb_text_add(text, text->length > 0 ? " " : "");
    tb_text_add_bytes(text, *place, length);
    *place += length + strspn(*place + length, TB_BLANKS);
    return length > 0;
}

static void complain(void *argument, tickbox_log_level level, const char *key, const char *message)
{
    struct import *const import = argument;

    (void)key;
    if (level == TICKBOX_LOG_ERROR)
        tb_report_error(import->report, import->place, "%s", message);
    else
        tb_report_warning(import->report, import->place, "%s", message);
}

static bool check_times(struct import *import, const char *times)
{
    struct tb_schedule *schedule;
    const int result =
        tb_schedule_new(&(struct tb_schedule_spec){.cron = times}, complain, import, &schedule);

    if (result == 0)
        tb_schedule_unref(schedule);
    else if (result == -ENOMEM)
        tb_report_no_memory(import->report);
    return result == 0;
}

static bool import_entry(struct import *import, const char *line)
{
    const bool is_system = import->crontab->is_system;
    struct tb_text times = {0};
    struct tb_text user = {0};
    bool imported = false;

    /* A dash before an entry only keeps it out of cron's log. */
    line += *line == '-';
    for (int fields = *line == '@' ? 1 : TIME_FIELDS; fields > 0 && take_word(&line, &times);)
        fields--;
    if (is_system)
        take_word(&line, &user);

    if (times.failed || user.failed)
        tb_report_no_memory(import->report);
    else if (*line == '\0' || *line == '%')
        tb_report_error(import->report, import->place,
                        "expected five time fields or a macro such as @daily, %sand a command",
                        is_system ? "a user " : "");
    else if (is_system && strpbrk(user.bytes, "/*=\"'"))
        tb_report_error(import->report, import->place,
                        "the field after the times is no user; is --system right for this file?");
    else
        imported = check_times(import, times.bytes);

    if (imported && !is_system && strncmp(line, "root", 4) == 0 && strchr(TB_BLANKS, line[4]))
        tb_report_warning(import->report, import->place,
                          "the command begins with \"root\"; if that is its user, add --system");
    if (imported)
        add_job(import, times.bytes, is_system ? user.bytes : import->crontab->owner, line);
    tb_text_free(&times);
    tb_text_free(&user);
    return imported;
}

/* ---- Variables ----------------------------------------------------------------------------- */

static void note(struct import *import, const char *name, const char *remark)
{
    tb_report_warning(import->report, import->place, "%s %s", name, remark);
    tb_text_format(import->ini, "# %s %s.\n\n", name, remark);
}

/* Says what a variable means to cron and not to us. Returns whether commands get it. */
static bool explain_variable(struct import *import, const char *name, const char *value)
{
    static const char *const for_mail[] = {"MAILTO", "MAILFROM", "CONTENT_TYPE",
                                           "CONTENT_TRANSFER_ENCODING"};

    for (size_t i = 0; i < TB_COUNT(for_mail); i++) {
        if (*value && strcmp(name, for_mail[i]) == 0)
            note(import, name, "is not carried over: output is logged, not mailed; see on_failure");
    }
    if (strcmp(name, "TZ") == 0)
        note(import, name, "is only for the commands, as in cron; CRON_TZ sets the zone of times");
    if (strcmp(name, "LOGNAME") != 0)
        return true;

    note(import, name, "is left out, since cron does not let a crontab change it");
    return false;
}

static int check_variable(struct import *import, const char *name, const char *value,
                          tickbox_error *error)
{
    struct tb_zone *zone = NULL;
    int result = 0;

    if (++import->assignments > MAX_VARIABLES)
        return tb_fail(error, -EINVAL, "more than %d variables are set", MAX_VARIABLES);
    if (strlen(name) > LONGEST_VARIABLE_NAME)
        return tb_fail(error, -EINVAL, "the name is longer than %d bytes", LONGEST_VARIABLE_NAME);
    if (!choose_quote(value))
        return tb_fail(error, -EINVAL,
                       "a value with both kinds of quotes cannot be written with these ends; "
                       "set it in the command");
    if (strcmp(name, "RANDOM_DELAY") == 0 && (value[strspn(value, DIGITS)] || strlen(value) > 4))
        return tb_fail(error, -EINVAL, "expected a number of minutes");
    if (strcmp(name, "CRON_TZ") == 0 && *value)
        result = tb_zone_load(value, &zone, error);
    tb_zone_unref(zone);
    return result;
}

static int set_variable(struct import *import, const char *name, const char *value,
                        tickbox_error *error)
{
    struct tb_pairs *changed;
    char *pair;

    if (asprintf(&pair, "%s=%s", name, value) < 0)
        return -ENOMEM;

    const int result = tb_pairs_new(import->variables, (const char *[]){pair, NULL}, &changed);
    free(pair);
    if (result < 0)
        return tb_fail(error, result, "the variables take more than %d bytes", TB_PAIRS_MAX_BYTES);
    tb_pairs_unref(import->variables);
    import->variables = changed;
    return 0;
}

/* Cron takes a value from between quotes at both its ends, and expands nothing in it. */
static char *unquote(char *text)
{
    text = tb_trim(text);

    const size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static bool is_assignment(const char *line)
{
    const size_t quote = *line == '"' || *line == '\'';
    const size_t length = strspn(line + quote, NAME_LETTERS);
    const char *const rest = line + quote + length;

    return length > 0 && (!quote || *rest == *line) &&
           rest[quote + strspn(rest + quote, TB_BLANKS)] == '=';
}

static void import_variable(struct import *import, char *line)
{
    const char *const name = unquote(strsep(&line, "="));
    const char *const value = unquote(line);
    tickbox_error error;
    int result = check_variable(import, name, value, &error);

    if (result == 0 && explain_variable(import, name, value))
        result = set_variable(import, name, value, &error);
    if (result < 0) {
        tb_report_refusal(import->report, import->place, name, result, &error);
        tb_text_format(import->ini, "# Not imported: %s=%s\n\n", name, value);
    }
}

/* ---- The file ------------------------------------------------------------------------------ */

static void import_line(struct import *import, char *line)
{
    struct tb_text *const ini = import->ini;

    if (*line == '#')
        tb_text_format(ini, "%s\n", line);
    else if (*line == '\0')
        tb_text_add(ini, ini->length > 1 && ini->bytes[ini->length - 2] != '\n' ? "\n" : "");
    else if (is_assignment(line))
        import_variable(import, line);
    else if (!import_entry(import, line))
        tb_text_format(ini, "# Not imported: %s\n\n", line);
}

void tb_crontab_import(const struct tb_crontab *crontab, struct tb_text *ini,
                       struct tb_report *report)
{
    struct import import = {.crontab = crontab, .ini = ini, .report = report};
    struct tb_lines lines = {.file = crontab->file};
    tickbox_error error;

    if (set_variable(&import, "SHELL", DEFAULT_SHELL, &error) < 0 ||
        set_variable(&import, "PATH", "/usr/bin:/bin", &error) < 0)
        tb_report_no_memory(report);

    tb_text_add(ini,
                "# Imported from a crontab. As in cron, a job may overlap itself (thread-pool),\n"
                "# and what is missed or cut short is not made up for (skip). Unlike there,\n"
                "# output is logged and not mailed, and commands inherit tickbox's variables.\n\n");

    for (int result = 1; result > 0 && !tb_report_is_full(report);) {
        char *line;

        result = tb_lines_next(&lines, &line, &error);
        import.place = (struct tb_place){crontab->source, lines.number};
        if (result > 0)
            import_line(&import, tb_trim(line));
        else if (result < 0)
            tb_report_failure(report, result, import.place, "%s", error.message);
    }

    tb_lines_free(&lines);
    tb_pairs_unref(import.variables);
    tb_owned_table_clear(&import.names);
}
