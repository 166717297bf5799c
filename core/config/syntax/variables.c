/* Replacing variables in a value of a file. */
#include "config/syntax/variables.h"

#include "config/syntax/lines.h"
#include "time/scan.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 255 };

struct expansion {
    const char *cursor;
    struct tb_text *result;
    tickbox_error *error;
};

static int read_text(struct expansion *expansion, unsigned depth, bool is_used);

size_t tb_variable_name_length(const char *text)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

    return tb_is_digit(*text) ? 0 : strspn(text, letters);
}

const char *tb_variable_find(const char *name, size_t length)
{
    char copy[LONGEST_NAME + 1];

    if (length > LONGEST_NAME)
        return NULL;
    (void)snprintf(copy, sizeof copy, "%.*s", (int)length, name);
    return secure_getenv(copy);
}

static int fail_malformed(const struct expansion *expansion)
{
    return tb_fail(expansion->error, -EINVAL,
                   "a variable is written ${NAME} or ${NAME:-DEFAULT}; for a plain \"${\" write "
                   "\"$${\"");
}

/* Reads what follows "${". In a default that is not needed, `is_used` is false. */
static int read_variable(struct expansion *expansion, unsigned depth, bool is_used)
{
    const struct tb_word name = {expansion->cursor, tb_variable_name_length(expansion->cursor)};
    const char *value = tb_variable_find(name.start, name.length);

    if (name.length == 0)
        return fail_malformed(expansion);
    if (depth == TB_MAX_VARIABLE_DEPTH)
        return tb_fail(expansion->error, -EINVAL, "variables are nested more than %d deep",
                       TB_MAX_VARIABLE_DEPTH);

    expansion->cursor += name.length;
    if (tb_scan_literal(&expansion->cursor, ":-")) {
        /* As in the shell, the default also stands in for a variable that is empty. */
        value = value ? value : "";

        const int result = read_text(expansion, depth + 1, is_used && *value == '\0');
        if (result < 0)
            return result;
    }
    if (!tb_scan_literal(&expansion->cursor, "}"))
        return fail_malformed(expansion);
    if (!is_used)
        return 0;

    if (!value)
        return tb_fail(expansion->error, -EINVAL,
                       "the environment has no variable %.*s; set it, or write ${%.*s:-DEFAULT}",
                       tb_word_shown(name), name.start, tb_word_shown(name), name.start);
    if (expansion->result->length + strlen(value) > TB_MAX_LINE_BYTES)
        return tb_fail(expansion->error, -EINVAL,
                       "with its variables the value is longer than %d bytes", TB_MAX_LINE_BYTES);
    tb_text_add(expansion->result, value);
    return 0;
}

/* Reads to the end of the text or, inside a default, to its closing brace. */
static int read_text(struct expansion *expansion, unsigned depth, bool is_used)
{
    const char **const cursor = &expansion->cursor;
    int result = 0;

    while (result == 0 && **cursor != '\0' && !(depth > 0 && **cursor == '}')) {
        if (tb_scan_literal(cursor, "$${")) {
            tb_text_add(expansion->result, is_used ? "${" : "");
        } else if (tb_scan_literal(cursor, "${")) {
            result = read_variable(expansion, depth, is_used);
        } else {
            const size_t length = 1 + strcspn(*cursor + 1, "$}");

            tb_text_add_bytes(expansion->result, *cursor, is_used ? length : 0);
            *cursor += length;
        }
    }
    return result;
}

int tb_variables_expand(const char *text, struct tb_text *result, tickbox_error *error)
{
    return read_text(&(struct expansion){text, result, error}, 0, true);
}
