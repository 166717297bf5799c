/* The variables of a crontab. A value may be a secret, so no message quotes one. */
#include "cli/crontab/variables.h"

#include "cli/crontab/write.h"
#include "config/syntax/lines.h"
#include "time/zone.h"
#include "util/basics.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 128, LONGEST_VALUE = 128 * 1024, LONGEST_DELAY = 4, MAX_ASSIGNMENTS = 1000 };

#define SHELL_NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* The variables that do not mean the same to every cron, or to us. */
static const struct {
    const char *name;
    const char *remark;
} remarks[] = {
    {"CRON_TZ", "sets the zone of the times below, as in cronie and supercronic; Debian's cron "
                "ignores it"},
    {"RANDOM_DELAY", "delays the entries below, as in cronie; Debian's cron ignores it"},
    {"TZ", "is only for the commands, as in cron; CRON_TZ sets the zone of times"},
    {"LOGNAME", "is left out, since cron does not let a crontab change it"},
    {"CONTENT_TYPE", "is not carried over to mail, which is plain text in UTF-8"},
    {"CONTENT_TRANSFER_ENCODING", "is not carried over to mail, which chooses its own"},
    {"MLS_LEVEL", "is not carried over: commands keep tickbox's SELinux context"},
};

static int set(struct tb_crontab_variables *variables, const char *name, const char *value,
               tickbox_error *error)
{
    struct tb_pairs *changed;
    char *pair;

    if (asprintf(&pair, "%s=%s", name, value) < 0)
        return -ENOMEM;

    const int result = tb_pairs_new(variables->pairs, (const char *[]){pair, NULL}, &changed);

    free(pair);
    if (result < 0)
        return tb_fail(error, result, "the variables take more than %d bytes", TB_PAIRS_MAX_BYTES);
    tb_pairs_unref(variables->pairs);
    variables->pairs = changed;
    return 0;
}

void tb_crontab_variables_begin(struct tb_crontab_variables *variables, const char *path)
{
    if (set(variables, "SHELL", "/bin/sh", NULL) < 0 || set(variables, "PATH", path, NULL) < 0)
        tb_report_no_memory(variables->report);
}

/* ---- References to other variables --------------------------------------------------------- */

/* Reads the name in "$NAME" or "${NAME}". Returns the length of all that, or 0 if it is neither. */
static size_t read_reference(const char *text, char name[LONGEST_NAME + 1])
{
    if (*text != '$')
        return 0;

    const size_t brace = text[1] == '{';
    const char *const start = text + 1 + brace;
    const size_t length = strspn(start, SHELL_NAME_LETTERS);

    if (length == 0 || length > LONGEST_NAME || (brace && start[length] != '}'))
        return 0;
    memcpy(name, start, length);
    name[length] = '\0';
    return 1 + length + 2 * brace;
}

static bool names_user(const char *name)
{
    return strcmp(name, "USER") == 0 || strcmp(name, "LOGNAME") == 0;
}

bool tb_crontab_variables_expand(const struct tb_crontab_variables *variables, const char *value,
                                 const char *user, struct tb_text *text)
{
    bool complete = true;

    tb_text_add(text, "");
    while (*value && text->length <= LONGEST_VALUE) {
        char name[LONGEST_NAME + 1];
        const size_t length = read_reference(value, name);
        const char *known = NULL;

        if (length > 0)
            known = user && names_user(name) ? user : tb_pairs_get(variables->pairs, name);
        if (known)
            tb_text_add(text, known);
        else
            tb_text_add_bytes(text, value, 1);
        complete &= known || length == 0;
        value += known ? length : 1;
    }
    return complete && *value == '\0';
}

/* Whether its author expected a shell to read the value. A password may have a "$" by chance. */
static bool expects_shell(const struct tb_crontab_variables *variables, const char *own_name,
                          const char *value)
{
    if (strncmp(value, "~/", 2) == 0 || strstr(value, ":~/") || strstr(value, "${") ||
        strstr(value, "$(") || *value == '`')
        return true;

    for (; *value; value++) {
        char name[LONGEST_NAME + 1];

        if (read_reference(value, name) > 0 &&
            (tb_pairs_get(variables->pairs, name) || names_user(name) ||
             strcmp(name, "HOME") == 0 || strcmp(name, own_name) == 0))
            return true;
    }
    return false;
}

/* ---- Assignments --------------------------------------------------------------------------- */

bool tb_crontab_is_assignment(const char *line)
{
    const size_t quote = *line == '"' || *line == '\'';
    const size_t length = strspn(line + quote, SHELL_NAME_LETTERS ".-");
    const char *const rest = line + quote + length;

    return length > 0 && (!quote || *rest == *line) &&
           rest[quote + strspn(rest + quote, TB_BLANKS)] == '=';
}

/* Cron takes a value from between quotes at both its ends. */
static char *unquote(char *text)
{
    text = tb_trim(text);

    const size_t length = strlen(text);

    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static int check(const char *name, const char *value, tickbox_error *error)
{
    struct tb_zone *zone = NULL;
    int result = 0;

    if (strlen(name) > LONGEST_NAME)
        return tb_fail(error, -EINVAL, "the name is longer than %d bytes", LONGEST_NAME);
    if (strlen(value) > LONGEST_VALUE)
        return tb_fail(error, -EINVAL, "the value is longer than %d bytes", LONGEST_VALUE);
    if (!tb_crontab_can_write(value))
        return tb_fail(error, -EINVAL,
                       "a value with both kinds of quotes cannot be written with these ends; "
                       "set it in the command");
    if (strcmp(name, "SHELL") == 0 && *value == '\0')
        return tb_fail(error, -EINVAL, "expected a program, such as /bin/sh");
    if (strcmp(name, "HOME") == 0 && *value != '\0' && *value != '/')
        return tb_fail(error, -EINVAL, "expected a folder's whole path, which begins with /");
    if (strcmp(name, "RANDOM_DELAY") == 0 &&
        (value[strspn(value, "0123456789")] || strlen(value) > LONGEST_DELAY))
        return tb_fail(error, -EINVAL, "expected a number of minutes");
    if (strcmp(name, "CRON_TZ") == 0 && *value)
        result = tb_zone_load(value, &zone, error);
    tb_zone_unref(zone);
    return result;
}

static void explain(const struct tb_crontab_variables *variables, const char *name,
                    const char *value, struct tb_place place)
{
    const bool is_address = strcmp(name, "MAILTO") == 0 || strcmp(name, "MAILFROM") == 0;

    for (size_t i = 0; i < TB_COUNT(remarks); i++) {
        if (*value && strcmp(name, remarks[i].name) == 0)
            tb_report_warning(variables->report, place, "%s %s", name, remarks[i].remark);
    }
    if (!is_address && expects_shell(variables, name, value))
        tb_report_warning(variables->report, place,
                          "%s: as in cron, $ and ~ are not expanded in a variable; write the "
                          "value out, or set it in the command",
                          name);
}

/* In cron, PATH=$PATH:/opt/bin loses the system's folders, which nobody means. */
static const char *expand_path(const struct tb_crontab_variables *variables, const char *value,
                               struct tb_place place, struct tb_text *expanded)
{
    (void)tb_crontab_variables_expand(variables, value, NULL, expanded);
    if (strcmp(tb_text_string(expanded), value) != 0)
        tb_report_warning(variables->report, place,
                          "PATH: variables such as $PATH are expanded in it here, though cron "
                          "does not expand them");
    return tb_text_string(expanded);
}

bool tb_crontab_variables_assign(struct tb_crontab_variables *variables, char *line,
                                 struct tb_place place)
{
    const char *const name = unquote(strsep(&line, "="));
    const char *const typed = tb_trim(line);
    const char *value = unquote(line);
    struct tb_text expanded = {0};
    tickbox_error error;

    if (value == typed && (strstr(value, " #") || strstr(value, "\t#")))
        tb_report_warning(variables->report, place,
                          "%.*s: as in cron, what follows \" #\" is part of the value and not a "
                          "comment",
                          LONGEST_NAME, name);
    if (strcmp(name, "PATH") == 0)
        value = expand_path(variables, value, place, &expanded);

    int result = expanded.failed ? -ENOMEM : check(name, value, &error);

    if (result == 0 && ++variables->assignments > MAX_ASSIGNMENTS)
        result = tb_fail(&error, -EINVAL, "more than %d variables are set", MAX_ASSIGNMENTS);
    if (result == 0)
        explain(variables, name, value, place);
    if (result == 0 && strcmp(name, "LOGNAME") != 0)
        result = set(variables, name, value, &error);
    if (result < 0)
        tb_report_refusal(variables->report, place, name, result, &error);

    tb_text_free(&expanded);
    return result == 0;
}
