/* Reading one value of a plugin's option, and holding it to the option's flags and rule. */
#include "plugin/option_value.h"

#include "plugin/loader.h"
#include "plugin/plugins.h"
#include "time/duration.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/size.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t\n"

static int parse_text(const char *text, union tb_option_value *value, tickbox_error *error)
{
    (void)error;
    value->text = text;
    return 0;
}

static int parse_integer(const char *text, union tb_option_value *value, tickbox_error *error)
{
    char *end;

    errno = 0;
    value->number = strtoimax(text, &end, 10);
    if (end == text || *end != '\0')
        return tb_fail(error, -EINVAL, "\"%s\" is not a whole number", text);
    return errno == ERANGE ? tb_fail(error, -EINVAL, "%s is out of range", text) : 0;
}

static int parse_boolean(const char *text, union tb_option_value *value, tickbox_error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};

    for (size_t i = 0; i < TB_COUNT(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            value->truth = i % 2 == 1;
            return 0;
        }
    }
    return tb_fail(error, -EINVAL, "\"%s\" is neither yes nor no", text);
}

static int parse_duration(const char *text, union tb_option_value *value, tickbox_error *error)
{
    return tb_duration_parse(text, &value->number, error);
}

static int parse_size(const char *text, union tb_option_value *value, tickbox_error *error)
{
    return tb_size_parse(text, 0, &value->number, error);
}

static const struct type {
    const char *name;
    size_t size;
    int (*parse)(const char *text, union tb_option_value *value, tickbox_error *error);
    bool is_number;
} types[] = {
    [TICKBOX_OPTION_TEXT] = {"text", sizeof(char *), parse_text, false},
    [TICKBOX_OPTION_INTEGER] = {"integer", sizeof(int64_t), parse_integer, true},
    [TICKBOX_OPTION_BOOLEAN] = {"boolean", sizeof(bool), parse_boolean, false},
    [TICKBOX_OPTION_DURATION] = {"duration", sizeof(tickbox_duration), parse_duration, true},
    [TICKBOX_OPTION_PATH] = {"path", sizeof(char *), parse_text, false},
    [TICKBOX_OPTION_VERBATIM] = {"verbatim", sizeof(char *), parse_text, false},
    [TICKBOX_OPTION_PAIRS] = {"pairs", sizeof(char **), parse_text, false},
    [TICKBOX_OPTION_SIZE] = {"size", sizeof(int64_t), parse_size, true},
    [TICKBOX_OPTION_CHOICE] = {"choice", sizeof(int), parse_text, false},
    [TICKBOX_OPTION_LIST] = {"list", sizeof(char **), parse_text, false},
};

const char *tb_option_type_name(tickbox_option_type type)
{
    return (size_t)type < TB_COUNT(types) ? types[type].name : NULL;
}

size_t tb_option_size(const tickbox_option *option)
{
    return types[option->type].size;
}

bool tb_option_is_number(const tickbox_option *option)
{
    return types[option->type].is_number;
}

size_t tb_option_next_item(const char **text)
{
    *text += strspn(*text, "," BLANKS);

    size_t length = strcspn(*text, ",\n");
    while (length > 0 && strchr(BLANKS, (*text)[length - 1]))
        length--;
    return length;
}

const tickbox_option_rule *tb_option_rule(const tickbox_plugin *descriptor,
                                          const tickbox_option *option)
{
    const tickbox_option_rule *rule = TB_DESCRIPTOR_FIELD(descriptor, rules);

    for (; rule && rule->option; rule++) {
        if (strcmp(rule->option, option->name) == 0)
            return rule;
    }
    return NULL;
}

static void format_bound(const tickbox_option *option, int64_t bound, char *text, size_t size)
{
    if (option->type == TICKBOX_OPTION_DURATION)
        (void)snprintf(text, size, "%s", tb_duration_format(bound).text);
    else
        (void)snprintf(text, size, "%" PRId64, bound);
}

struct tb_range_text tb_option_range(const tickbox_option *option, const tickbox_option_rule *rule)
{
    const char *const unit = option->type == TICKBOX_OPTION_SIZE ? " bytes" : "";
    struct tb_range_text range;
    char least[sizeof range.text / 3];
    char most[sizeof range.text / 3];

    format_bound(option, rule->least, least, sizeof least);
    format_bound(option, rule->most, most, sizeof most);
    if (rule->most == INT64_MAX)
        (void)snprintf(range.text, sizeof range.text, "from %s%s up", least, unit);
    else
        (void)snprintf(range.text, sizeof range.text, "from %s to %s%s", least, most, unit);
    return range;
}

static int find_choice(const char *choices, const char *text, int *choice, tickbox_error *error)
{
    const char *word = choices;
    size_t length;

    for (*choice = 0; (length = tb_option_next_item(&word)) > 0; word += length, ++*choice) {
        if (strncasecmp(word, text, length) == 0 && text[length] == '\0')
            return 0;
    }
    return tb_fail(error, -EINVAL, "the value must be one of: %s", choices);
}

int tb_option_parse(const tickbox_plugin *descriptor, const tickbox_option *option,
                    const char *text, union tb_option_value *value, tickbox_error *error)
{
    const struct type *const type = &types[option->type];
    const tickbox_option_rule *const rule = tb_option_rule(descriptor, option);
    const char *first = text;
    const bool is_empty =
        option->type == TICKBOX_OPTION_LIST ? tb_option_next_item(&first) == 0 : *text == '\0';

    if (is_empty && (option->flags & TICKBOX_OPTION_REQUIRED))
        return tb_fail(error, -EINVAL, "the value is missing");
    if (type->parse(text, value, error) < 0) {
        if (option->flags & TICKBOX_OPTION_SECRET)
            tb_error_set(error, "the value is not a valid %s", type->name);
        return -EINVAL;
    }

    if (rule && rule->choices)
        return find_choice(rule->choices, text, &value->choice, error);
    if (rule && (value->number < rule->least || value->number > rule->most))
        return tb_fail(error, -EINVAL, "the value must be %s", tb_option_range(option, rule).text);
    if (type->is_number && (option->flags & TICKBOX_OPTION_POSITIVE) && value->number <= 0)
        return tb_fail(error, -EINVAL, "the value must be above zero");
    return 0;
}

int tb_plugin_check_value(const tickbox_plugin *descriptor, const tickbox_option *option,
                          const char *value, tickbox_error *error)
{
    union tb_option_value unused;

    return tb_option_parse(descriptor, option, value, &unused, error);
}
