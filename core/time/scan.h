/*
 * Reading typed text with a cursor. Each function moves the cursor only past what it accepts. The
 * C library's own would follow the locale of whatever program we are in.
 */
#ifndef TB_TIME_SCAN_H
#define TB_TIME_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How much of a user's text a message quotes, so that the cause after it is never cut off. */
#define TB_QUOTED "\"%.200s\""

struct tb_word {
    const char *start;
    size_t length;
};

static inline bool tb_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char tb_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Returns whether there was any. */
bool tb_scan_space(const char **cursor);

/* Passes any space, and returns whether the text ends there. */
bool tb_scan_end(const char **cursor);

/* Accepts exactly `literal`, in any letter case. */
bool tb_scan_literal(const char **cursor, const char *literal);

/* Accepts a whole word in any letter case, and the space around it. */
bool tb_scan_keyword(const char **cursor, const char *keyword);

/* Accepts what joins the ends of a range, such as "-", ".." or "to", and the space around it. */
bool tb_scan_range_mark(const char **cursor);

/* Accepts decimal digits and returns how many. A number that is too large reads as INT64_MAX. */
size_t tb_scan_number(const char **cursor, int64_t *number);

/* Accepts the digits after a decimal point, and returns that part of `whole`, rounded down. */
int64_t tb_scan_fraction(const char **cursor, int64_t whole);

/* Accepts letters, and anything outside ASCII. The word may be empty. */
struct tb_word tb_scan_word(const char **cursor);

/* Whether the word is `name`, in any letter case. */
bool tb_word_is(struct tb_word word, const char *name);

/* The precision with which to quote a word by "%.*s". */
int tb_word_shown(struct tb_word word);

#endif
