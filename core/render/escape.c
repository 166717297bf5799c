/* Making any bytes safe to show. */
#include "render/escape.h"

#include "render/character.h"
#include "util/basics.h"

#include <stdio.h>
#include <string.h>

enum { FIRST_MULTIBYTE = 0x80, SPELLING_SIZE = 12 };

static void add(struct tb_text *text, const char *bytes, size_t length)
{
    if (text)
        tb_text_add_bytes(text, bytes, length);
}

static size_t spell_out(struct tb_text *text, struct tb_character character)
{
    static const char *const letters[] = {['\t'] = "\\t", ['\n'] = "\\n", ['\r'] = "\\r"};
    char spelling[SPELLING_SIZE];

    if (character.code < TB_COUNT(letters) && letters[character.code])
        (void)snprintf(spelling, sizeof spelling, "%s", letters[character.code]);
    else if (character.valid && character.code >= FIRST_MULTIBYTE)
        (void)snprintf(spelling, sizeof spelling, "\\u%04x", (unsigned)character.code);
    else
        (void)snprintf(spelling, sizeof spelling, "\\x%02x", (unsigned)character.code);

    add(text, spelling, strlen(spelling));
    return strlen(spelling);
}

/* The control character `special`, unless it is NUL, becomes `replacement`. */
static size_t escape(struct tb_text *text, const char *string, char special,
                     const char *replacement)
{
    size_t width = 0;

    for (;;) {
        const size_t plain = tb_plain_length(string);

        add(text, string, plain);
        width += plain;
        string += plain;
        if (!*string)
            return width;

        const struct tb_character character = tb_character_read(string);

        if (*string == special) {
            add(text, replacement, strlen(replacement));
        } else if (character.control || !character.valid) {
            width += spell_out(text, character);
        } else {
            add(text, string, character.length);
            width += character.width;
        }
        string += character.length;
    }
}

size_t tb_escape(struct tb_text *text, const char *string)
{
    return escape(text, string, '\0', "");
}

void tb_escape_keeping_tabs(struct tb_text *text, const char *string)
{
    (void)escape(text, string, '\t', "\t");
}

void tb_escape_lines(struct tb_text *text, const char *string, const char *line_break)
{
    (void)escape(text, string, '\n', line_break);
}

void tb_pad(struct tb_text *text, size_t used, size_t width)
{
    static const char spaces[] = "                ";

    for (; used < width; used += sizeof spaces - 1)
        tb_text_add_bytes(text, spaces, TB_MIN(width - used, sizeof spaces - 1));
}
