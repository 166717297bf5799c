/* Putting any bytes into a mail so that they stay text. Lines end in LF, as sendmail wants them. */
#include "mime.h"

#include "render/character.h"

#include <string.h>

enum {
    LONGEST_SUBJECT = 200,
    ENCODED_LINE = 72, /* with room for what ends it, below the limit of 76 */
    ESCAPE_LENGTH = 3,
};

static const char REPLACEMENT[] = "\xEF\xBF\xBD";
static const char WORD_START[] = " =?UTF-8?Q?";

/* Adds text as valid UTF-8 up to `limit` bytes. Control characters but `kept` become spaces. */
static void add_clean(struct tb_text *clean, const char *text, const char *kept, size_t limit)
{
    while (*text && clean->length < limit && !clean->failed) {
        const struct tb_character character = tb_character_read(text);

        if (!character.valid)
            tb_text_add(clean, REPLACEMENT);
        else if (character.control && !strchr(kept, *text))
            tb_text_add(clean, " ");
        else
            tb_text_add_bytes(clean, text, character.length);
        text += character.length;
    }
    tb_text_add(clean, *text ? "..." : "");
}

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text <= '~')
        text++;
    return *text == '\0';
}

static bool is_visible(char byte)
{
    return (unsigned char)byte > ' ' && (unsigned char)byte <= '~';
}

/* Adds a byte as it is or as "=XX", and returns how many columns that took. */
static size_t add_byte(struct tb_text *message, char byte, bool as_it_is)
{
    if (as_it_is)
        tb_text_add_bytes(message, &byte, 1);
    else
        tb_text_format(message, "=%02X", (unsigned)(unsigned char)byte);
    return as_it_is ? 1 : ESCAPE_LENGTH;
}

/* Each encoded word has a line of its own, and holds whole characters. */
static void add_encoded_words(struct tb_text *message, const char *text, size_t column)
{
    tb_text_add(message, WORD_START);
    column += strlen(WORD_START);

    while (*text) {
        const size_t length = tb_character_read(text).length;

        if (column + length * ESCAPE_LENGTH > ENCODED_LINE) {
            tb_text_format(message, "?=\n%s", WORD_START);
            column = strlen(WORD_START);
        }
        for (const char *const end = text + length; text < end; text++) {
            if (*text == ' ')
                column += add_byte(message, '_', true);
            else
                column += add_byte(message, *text, is_visible(*text) && !strchr("=?_", *text));
        }
    }
    tb_text_add(message, "?=");
}

void mime_add_subject(struct tb_text *message, const char *subject)
{
    static const char name[] = "Subject:";
    struct tb_text clean = {0};

    add_clean(&clean, subject, "", LONGEST_SUBJECT);
    subject = tb_text_string(&clean);

    /* A reader would decode what merely looks like an encoded word. */
    tb_text_add(message, name);
    if (is_ascii(subject) && !strstr(subject, "=?"))
        tb_text_format(message, " %s", subject);
    else
        add_encoded_words(message, subject, strlen(name));
    tb_text_add(message, "\n");

    message->failed |= clean.failed;
    tb_text_free(&clean);
}

static bool has_long_line(const char *text)
{
    while (*text) {
        const size_t length = strcspn(text, "\n");

        if (length > MIME_LONGEST_LINE)
            return true;
        text += length + (text[length] == '\n');
    }
    return false;
}

static void add_quoted_printable(struct tb_text *message, const char *text)
{
    for (size_t column = 0; *text; text++) {
        const bool is_inner_space = *text == ' ' && text[1] != '\n' && text[1] != '\0';

        if (*text == '\n') {
            tb_text_add(message, "\n");
            column = 0;
            continue;
        }
        if (column >= ENCODED_LINE) {
            tb_text_add(message, "=\n");
            column = 0;
        }
        column += add_byte(message, *text, is_inner_space || (is_visible(*text) && *text != '='));
    }
}

void mime_add_body(struct tb_text *message, const char *body)
{
    struct tb_text clean = {0};

    add_clean(&clean, body, "\n\t", SIZE_MAX);
    body = tb_text_string(&clean);

    const bool is_encoded = has_long_line(body);

    tb_text_format(message,
                   "MIME-Version: 1.0\n"
                   "Content-Type: text/plain; charset=UTF-8\n"
                   "Content-Transfer-Encoding: %s\n\n",
                   is_encoded ? "quoted-printable" : "8bit");
    if (is_encoded)
        add_quoted_printable(message, body);
    else
        tb_text_add(message, body);

    message->failed |= clean.failed;
    tb_text_free(&clean);
}
