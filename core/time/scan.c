/* Reading typed text with a cursor. */
#include "time/scan.h"

#include "util/basics.h"

#include <string.h>

enum { MOST_SHOWN = 200 };

/* Text that was copied from a web page often has one. */
static const char no_break_space[] = "\xc2\xa0";

bool tb_scan_space(const char **cursor)
{
    const char *const start = *cursor;

    do
        *cursor += strspn(*cursor, " \t\r\n");
    while (tb_scan_literal(cursor, no_break_space));
    return *cursor != start;
}

bool tb_scan_end(const char **cursor)
{
    tb_scan_space(cursor);
    return **cursor == '\0';
}

bool tb_scan_literal(const char **cursor, const char *literal)
{
    const char *text = *cursor;

    for (; *literal; literal++, text++) {
        if (tb_lower(*text) != tb_lower(*literal))
            return false;
    }
    *cursor = text;
    return true;
}

bool tb_scan_keyword(const char **cursor, const char *keyword)
{
    const char *text = *cursor;

    tb_scan_space(&text);
    if (!tb_word_is(tb_scan_word(&text), keyword))
        return false;

    tb_scan_space(&text);
    *cursor = text;
    return true;
}

bool tb_scan_range_mark(const char **cursor)
{
    static const char en_dash[] = "\xe2\x80\x93";
    const char *text = *cursor;

    tb_scan_space(&text);
    if (!tb_scan_literal(&text, "..") && !tb_scan_literal(&text, "-") &&
        !tb_scan_literal(&text, en_dash) && !tb_scan_keyword(&text, "to"))
        return false;

    tb_scan_space(&text);
    *cursor = text;
    return true;
}

size_t tb_scan_number(const char **cursor, int64_t *number)
{
    size_t digits = 0;

    for (*number = 0; tb_is_digit(**cursor); ++*cursor, digits++)
        *number = *number > INT64_MAX / 10 ? INT64_MAX : tb_add(*number * 10, **cursor - '0');
    return digits;
}

int64_t tb_scan_fraction(const char **cursor, int64_t whole)
{
    const size_t digits = strspn(*cursor, "0123456789");
    int64_t part = 0;

    /* From the last digit to the first, any number of them is exact without overflow. */
    for (size_t i = digits; i > 0; i--)
        part = (((*cursor)[i - 1] - '0') * whole + part) / 10;
    *cursor += digits;
    return part;
}

static bool is_at_letter(const char *text)
{
    const char c = tb_lower(*text);

    return (c >= 'a' && c <= 'z') || ((c & 0x80) && !tb_scan_literal(&text, no_break_space));
}

struct tb_word tb_scan_word(const char **cursor)
{
    const char *const start = *cursor;

    while (is_at_letter(*cursor))
        ++*cursor;
    return (struct tb_word){start, (size_t)(*cursor - start)};
}

/* Whether the word is the beginning of `name`, or all of it. */
static bool begins(struct tb_word word, const char *name)
{
    for (size_t i = 0; i < word.length; i++) {
        if (tb_lower(word.start[i]) != tb_lower(name[i]))
            return false;
    }
    return true;
}

bool tb_word_is(struct tb_word word, const char *name)
{
    return begins(word, name) && name[word.length] == '\0';
}

int tb_word_shown(struct tb_word word)
{
    return (int)TB_MIN(word.length, (size_t)MOST_SHOWN);
}
