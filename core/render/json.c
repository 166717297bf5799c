/*
 * JSON lines. The daemon writes one for each run, so the usual member, which has nothing to escape,
 * is copied straight into the text.
 */
#include "render/json.h"

#include "render/character.h"
#include "time/instant.h"
#include "util/basics.h"

#include <limits.h>
#include <string.h>

enum { WORD = sizeof(uint64_t), DECIMAL = 10 };

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Whether all eight bytes are printable ASCII, and none is a quotation mark or a backslash. */
static inline bool is_plain_word(uint64_t word)
{
    /* Each term sets the top bit of some byte if, and only if, one of its kind is there. */
    const uint64_t high = word | (word + EACH_BYTE(1));
    const uint64_t control = word - EACH_BYTE(' ');
    const uint64_t quote = (word ^ EACH_BYTE('"')) - EACH_BYTE(1);
    const uint64_t backslash = (word ^ EACH_BYTE('\\')) - EACH_BYTE(1);

    return ((high | control | quote | backslash) & EACH_BYTE(0x80)) == 0;
}

/* Copies `length` bytes, a word at a time, unless one of them may need an escape. */
static inline bool copy_plain(char *to, const char *from, size_t length)
{
    uint64_t word = EACH_BYTE(' ');

    if (length < WORD) {
        for (size_t i = 0; i < length; i++) {
            to[i] = from[i];
            word = word << CHAR_BIT | (unsigned char)from[i];
        }
        return is_plain_word(word);
    }

    /* The last word may overlap the one before it. */
    for (size_t at = 0;; at = TB_MIN(at + WORD, length - WORD)) {
        memcpy(&word, from + at, WORD);
        memcpy(to + at, &word, WORD);
        if (!is_plain_word(word) || at == length - WORD)
            return is_plain_word(word);
    }
}

static inline void add_bytes(struct tb_text *text, const char *bytes, size_t length)
{
    char *const place = tb_text_room(text, length);

    if (place)
        tb_text_end_at(text, mempcpy(place, bytes, length));
}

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
static void add_escaped(struct tb_text *text, const char *string, size_t length)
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

/* Adds a string in quotes, with `before` and `after` around it unless they are NUL. */
static inline void add_quoted(struct tb_text *text, char before, const char *string, size_t length,
                              char after)
{
    char *place = tb_text_room(text, length + sizeof ",\"\":");

    if (!place)
        return;

    *place = before;
    place += before != '\0';
    if (copy_plain(place + 1, string, length)) {
        place[0] = place[length + 1] = '"';
        place[length + 2] = after;
        tb_text_end_at(text, place + length + 2 + (after != '\0'));
    } else {
        tb_text_end_at(text, place);
        add_escaped(text, string, length);
        add_bytes(text, &after, after != '\0');
    }
}

/* No value ends in an opening bracket, so the last byte tells whether a comma is due. */
static inline char separator(const struct tb_text *text)
{
    const bool is_first = text->length == 0 || text->bytes[text->length - 1] == '{' ||
                          text->bytes[text->length - 1] == '[';

    return is_first ? '\0' : ',';
}

static void add_name(struct tb_text *text, const char *name)
{
    if (name)
        add_quoted(text, separator(text), name, strlen(name), ':');
    else if (separator(text))
        add_bytes(text, ",", 1);
}

static void add_null(struct tb_text *text)
{
    add_bytes(text, "null", strlen("null"));
}

void tb_json_begin(struct tb_text *text)
{
    add_bytes(text, "{", 1);
}

void tb_json_end(struct tb_text *text)
{
    add_bytes(text, "}\n", 2);
}

void tb_json_string(struct tb_text *text, const char *name, const char *value)
{
    add_name(text, name);
    if (value)
        add_quoted(text, '\0', value, strlen(value), '\0');
    else
        add_null(text);
}

void tb_json_integer(struct tb_text *text, const char *name, int64_t value)
{
    char digits[sizeof "-9223372036854775808"];
    char *const end = digits + sizeof digits;
    char *start = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

    do
        *--start = (char)('0' + rest % DECIMAL);
    while ((rest /= DECIMAL) > 0);
    if (value < 0)
        *--start = '-';

    add_name(text, name);
    add_bytes(text, start, (size_t)(end - start));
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
        add_null(text);
    else
        tb_text_format(text, "%.6f", (double)value / (double)TICKBOX_SECOND);
}

void tb_json_pairs(struct tb_text *text, const char *name, const char *const *pairs)
{
    tb_json_open(text, name, '{');
    for (; pairs && *pairs; pairs++) {
        const size_t length = strcspn(*pairs, "=");
        const char *const value = (*pairs)[length] ? *pairs + length + 1 : "";

        add_quoted(text, separator(text), *pairs, length, ':');
        add_quoted(text, '\0', value, strlen(value), '\0');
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
