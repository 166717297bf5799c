/* Finding the habits of the shell, and of other programs, in a value. */
#include "config/syntax/slips.h"

#include "config/syntax/variables.h"
#include "time/scan.h"

#include <string.h>

static const char KEEP[] = "to keep it as it is, put the value in single quotes";

static bool is_path(const struct tb_setting *setting, enum tb_value_type type)
{
    return type == TB_VALUE_PATH || type == TB_VALUE_PATHS || type == TB_VALUE_PLUGIN ||
           setting->key == TB_KEY_INCLUDE;
}

/*
 * A password may have a "$" anywhere, so in text only a name in capitals
 * that stands apart counts.
 */
static bool looks_like_variable(const char *text, const char *dollar)
{
    const size_t length = tb_variable_name_length(dollar + 1);

    return length > 1 && strspn(dollar + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == length &&
           (dollar == text || strchr(" :/=,@-", dollar[-1]));
}

static void warn_of_dollar(const struct tb_setting *setting, bool in_path, const char *text,
                           struct tb_report *report)
{
    for (const char *dollar = strchr(text, '$'); dollar; dollar = strchr(dollar + 1, '$')) {
        struct tb_word name = {dollar + 1, tb_variable_name_length(dollar + 1)};

        if (dollar[1] == '(' && strchr(dollar, ')')) {
            tb_report_warning(report, setting->place,
                              "%s: $(...) is run only in a command; write it there or, %s",
                              setting->name, KEEP);
            return;
        }
        if (in_path ? name.length == 0 : !looks_like_variable(text, dollar))
            continue;

        /* What is not known to be a variable's name may be part of a secret. */
        if (!in_path && !tb_variable_find(name.start, name.length))
            name = (struct tb_word){"NAME", strlen("NAME")};
        tb_report_warning(report, setting->place, "%s: $%.*s is not replaced; write ${%.*s} or, %s",
                          setting->name, tb_word_shown(name), name.start, tb_word_shown(name),
                          name.start, KEEP);
        return;
    }
}

static void warn_of_tilde(const struct tb_setting *setting, bool in_path, const char *text,
                          struct tb_report *report)
{
    if ((*text == '~' && (in_path || text[1] == '/')) || strstr(text, ":~/"))
        tb_report_warning(report, setting->place,
                          "%s: ~ is not replaced; write the whole path or ${HOME} or, %s",
                          setting->name, KEEP);
}

/* systemd and ISO 8601 write months as M. In "1H30M" it is plainly minutes. */
static void warn_of_capital_m(const struct tb_setting *setting, const char *text,
                              struct tb_report *report)
{
    const struct tb_word number = {text, strspn(text, "0123456789.")};
    const char *rest = text + number.length;

    tb_scan_space(&rest);
    if (number.length > 0 && strcmp(rest, "M") == 0)
        tb_report_warning(report, setting->place,
                          "%s: M is minutes here, not months; write %.*sm for minutes, or %s",
                          setting->name, tb_word_shown(number), number.start,
                          setting->key == TB_KEY_EVERY ? "the unit mo for months"
                                                       : "a number of days, such as 30d");
}

/* These are zones of tzdata, but not the ones that people mean by them. */
static void warn_of_fixed_zone(const struct tb_setting *setting, const char *text,
                               struct tb_report *report)
{
    if (strcmp(text, "EST") == 0 || strcmp(text, "MST") == 0)
        tb_report_warning(report, setting->place,
                          "%s: %s has no daylight saving; name a place, such as America/New_York, "
                          "America/Denver or America/Phoenix",
                          setting->name, text);
}

static void warn_of_nine_to_five(const struct tb_setting *setting, const char *text,
                                 struct tb_report *report)
{
    enum { NOON = 12 };
    const char *rest = text;
    int64_t from;
    int64_t to;

    if (tb_scan_number(&rest, &from) > 0 && tb_scan_range_mark(&rest) &&
        tb_scan_number(&rest, &to) == 1 && *rest == '\0' && 0 < to && to < from && from <= NOON)
        tb_report_warning(
            report, setting->place,
            "%s: this runs through the night to 0%d:00; for the afternoon write %d:00",
            setting->name, (int)to, (int)to + NOON);
}

static void warn_of_curly_quotes(const struct tb_setting *setting, struct tb_report *report)
{
    const char *rest = setting->typed;

    if (tb_scan_literal(&rest, "\u201c") || tb_scan_literal(&rest, "\u2018"))
        tb_report_warning(report, setting->place,
                          "%s: curly quotes are part of the value; write \" or, %s", setting->name,
                          KEEP);
}

void tb_warn_of_slips(const struct tb_setting *setting, enum tb_value_type type, const char *text,
                      struct tb_report *report)
{
    const bool in_path = is_path(setting, type);

    if (type == TB_VALUE_DURATION || setting->key == TB_KEY_EVERY || setting->key == TB_KEY_AFTER)
        warn_of_capital_m(setting, text, report);
    if (setting->key == TB_KEY_TIMEZONE)
        warn_of_fixed_zone(setting, text, report);
    if (setting->key == TB_KEY_WINDOW || setting->key == TB_KEY_HOURS)
        warn_of_nine_to_five(setting, text, report);

    if (*setting->typed != '\'') {
        warn_of_dollar(setting, in_path, text, report);
        warn_of_tilde(setting, in_path, text, report);
        warn_of_curly_quotes(setting, report);
    }
}
