/* JSON lines. */
#include "render/json.h"

#include "render/character.h"
#include "time/instant.h"
#include "util/basics.h"

#include <inttypes.h>
#include <string.h>

static void add_character(struct tb_text *text, const char *bytes, struct tb_character character)
{
    static const char *const short_forms[] = {
        ['\t'] = "\\t", ['\n'] = "\\n", ['\r'] = "\\r", ['"'] = "\\\"", ['\\'] = "\\\\",
    };

    if (!character.valid)
        tb_text_add(text, "\\ufffd");
    else if (character.code < TB_COUNT(short_forms) && short_forms[character.code])
        tb_text_add(text, short_forms[character.code]);
    else if (character.control)
        tb_text_format(text, "\\u%04x", (unsigned)character.code);
    else
        tb_text_add_bytes(text, bytes, character.length);
}

/* `length` must not end inside a character. */
static void add_quoted(struct tb_text *text, const char *string, size_t length)
{
    const char *const end = string + length;

    tb_text_add(text, "\"");
    while (string < end) {
        const size_t plain = tb_plain_length(string);
        const size_t taken = TB_MIN(plain, (size_t)(end - string));

        tb_text_add_bytes(text, string, taken);
        string += taken;
        if (string < end) {
            const struct tb_character character = tb_character_read(string);

            add_character(text, string, character);
            string += character.length;
        }
    }
    tb_text_add(text, "\"");
}

/* No value ends in an opening bracket, so the last byte tells whether a comma is due. */
static void add_separator(struct tb_text *text)
{
    if (text->length > 0 && !strchr("{[", text->bytes[text->length - 1]))
        tb_text_add(text, ",");
}

static void add_name(struct tb_text *text, const char *name)
{
    add_separator(text);
    if (name) {
        add_quoted(text, name, strlen(name));
        tb_text_add(text, ":");
    }
}

void tb_json_begin(struct tb_text *text)
{
    tb_text_add(text, "{");
}

void tb_json_end(struct tb_text *text)
{
    tb_text_add(text, "}\n");
}

void tb_json_string(struct tb_text *text, const char *name, const char *value)
{
    add_name(text, name);
    if (value)
        add_quoted(text, value, strlen(value));
    else
        tb_text_add(text, "null");
}

void tb_json_integer(struct tb_text *text, const char *name, int64_t value)
{
    add_name(text, name);
    tb_text_format(text, "%" PRId64, value);
}

void tb_json_boolean(struct tb_text *text, const char *name, bool value)
{
    add_name(text, name);
    tb_text_add(text, value ? "true" : "false");
}

void tb_json_instant(struct tb_text *text, const char *name, tickbox_instant value,
                     const struct tb_zone *zone)
{
    if (value == TICKBOX_NEVER)
        tb_json_string(text, name, NULL);
    else
        tb_json_string(text, name, tb_instant_format(value, zone, TB_INSTANT_MICROSECONDS).text);
}

void tb_json_seconds(struct tb_text *text, const char *name, tickbox_duration value)
{
    add_name(text, name);
    if (value == TICKBOX_FOREVER)
        tb_text_add(text, "null");
    else
        tb_text_format(text, "%.6f", (double)value / (double)TICKBOX_SECOND);
}

void tb_json_pairs(struct tb_text *text, const char *name, const char *const *pairs)
{
    tb_json_open(text, name, '{');
    for (; pairs && *pairs; pairs++) {
        const size_t length = strcspn(*pairs, "=");
        const char *const value = (*pairs)[length] ? *pairs + length + 1 : "";

        add_separator(text);
        add_quoted(text, *pairs, length);
        tb_text_add(text, ":");
        add_quoted(text, value, strlen(value));
    }
    tb_json_close(text, '}');
}

void tb_json_open(struct tb_text *text, const char *name, char bracket)
{
    add_name(text, name);
    tb_text_add_bytes(text, &bracket, 1);
}

void tb_json_close(struct tb_text *text, char bracket)
{
    tb_text_add_bytes(text, &bracket, 1);
}
