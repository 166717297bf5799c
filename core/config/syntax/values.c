/* From what follows "=" to a value. */
#include "config/syntax/values.h"

#include "config/syntax/lines.h"
#include "config/syntax/report.h"
#include "time/duration.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/size.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DECIMAL = 10 };

static char *find_comment(char *text)
{
    for (char *place = text; *place; place++) {
        if (place > text && strchr(";#", *place) && strchr(TB_BLANKS, place[-1]))
            return place;
    }
    return NULL;
}

/* The inside of text that is one pair of quotes and perhaps a comment; otherwise NULL. */
static char *unquote(char *text)
{
    char *const closing = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;

    if (!closing)
        return NULL;

    const char *const rest = closing + 1 + strspn(closing + 1, TB_BLANKS);
    if (*rest && rest != find_comment(closing))
        return NULL;
    *closing = '\0';
    return text + 1;
}

char *tb_value_typed(char *text)
{
    char *const inside = unquote(text);

    if (inside)
        return inside;

    char *const comment = *text == ';' || *text == '#' ? text : find_comment(text);
    if (comment)
        *comment = '\0';
    return tb_trim(text);
}

char *tb_value_free_text(char *text, bool *doubtful)
{
    char *const inside = unquote(text);

    *doubtful = !inside && find_comment(text);
    return inside ? inside : text;
}

int tb_name_check(const char *name, tickbox_error *error)
{
    if (*name == '\0')
        return tb_fail(error, -EINVAL, "the name is empty");
    if (strlen(name) > TB_MAX_NAME_BYTES)
        return tb_fail(error, -EINVAL, "the name is longer than %d bytes", TB_MAX_NAME_BYTES);
    for (; *name; name++) {
        if ((unsigned char)*name < ' ' || strchr("[]\x7f", *name))
            return tb_fail(error, -EINVAL, "a name cannot have a bracket or a control character");
    }
    return 0;
}

/* The index of `text` in `words`, whatever its case and with '_' as '-'; or -1. */
static int find_word(const char *const *words, const char *text, struct tb_nearest *nearest)
{
    *nearest = (struct tb_nearest){.typed = text};
    for (int i = 0; words[i]; i++) {
        if (strcmp(words[i], text) == 0)
            return i;
    }
    for (int i = 0; words[i]; i++) {
        tb_nearest_offer(nearest, words[i]);
        if (nearest->name && nearest->distance == 0)
            return i;
    }
    return -1;
}

static int parse_boolean(const char *text, int64_t *number, tickbox_error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1", NULL};
    struct tb_nearest nearest;
    const int index = find_word(words, text, &nearest);

    if (index < 0)
        return tb_fail(error, -EINVAL, "\"%.80s\" is neither yes nor no", text);
    *number = index % 2;
    return 0;
}

static int parse_choice(const struct tb_key_rules *rules, const char *text, int64_t *number,
                        tickbox_error *error)
{
    struct tb_nearest nearest;
    struct tb_text list = {0};
    const int index = find_word(rules->choices, text, &nearest);

    if (index >= 0) {
        *number = index;
        return 0;
    }

    tb_text_add(&list, rules->choices[0]);
    for (const char *const *choice = rules->choices + 1; *choice; choice++)
        tb_text_format(&list, "%s%s", choice[1] ? ", " : " or ", *choice);
    tb_error_set(error, "\"%.80s\" is not %s%s", text, tb_text_string(&list),
                 tb_hint_nearest(&nearest).text);
    tb_text_free(&list);
    return -EINVAL;
}

static int parse_integer(const struct tb_key_rules *rules, const char *text, int64_t *number,
                         tickbox_error *error)
{
    char *end;

    errno = 0;
    *number = strtoll(text, &end, DECIMAL);
    if (end == text || *end)
        return tb_fail(error, -EINVAL, "\"%.80s\" is not a whole number", text);
    if (*number < rules->least)
        return tb_fail(error, -EINVAL, "it must be at least %" PRId64, rules->least);
    if (*number > rules->most || errno == ERANGE)
        return tb_fail(error, -EINVAL, "it must be at most %" PRId64, rules->most);
    return 0;
}

static int parse_duration(const struct tb_key_rules *rules, const char *text, int64_t *number,
                          tickbox_error *error)
{
    const int result = tb_duration_parse(text, number, error);

    if (result == 0 && *number < rules->least)
        return tb_fail(error, -EINVAL, "it must be above zero; leave the key out for no limit");
    return result;
}

int tb_value_parse(enum tb_key key, const char *text, int64_t *number, tickbox_error *error)
{
    const struct tb_key_rules *const rules = &tb_key_rules[key];

    switch (rules->type) {
    case TB_VALUE_NAME:
        return tb_name_check(text, error);
    case TB_VALUE_BOOLEAN:
        return parse_boolean(text, number, error);
    case TB_VALUE_CHOICE:
        return parse_choice(rules, text, number, error);
    case TB_VALUE_INTEGER:
        return parse_integer(rules, text, number, error);
    case TB_VALUE_DURATION:
        return parse_duration(rules, text, number, error);
    case TB_VALUE_SIZE:
        return tb_size_parse(text, rules->least, number, error);
    default:
        return 0;
    }
}
