/* A string that grows. */
#include "util/text.h"

#include "util/basics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

bool tb_text_reserve(struct tb_text *text, size_t length)
{
    if (text->failed)
        return false;
    if (length < text->capacity - text->length)
        return true;

    const size_t needed = TB_MAX(text->length + length + 1, (size_t)FIRST_CAPACITY);
    const size_t capacity = TB_MAX(needed, text->capacity * 2);
    char *const bytes = realloc(text->bytes, capacity);

    if (!bytes) {
        text->failed = true;
        return false;
    }
    bytes[text->length] = '\0';
    text->bytes = bytes;
    text->capacity = capacity;
    return true;
}

void tb_text_add_bytes(struct tb_text *text, const char *bytes, size_t length)
{
    if (!tb_text_reserve(text, length))
        return;

    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void tb_text_add(struct tb_text *text, const char *string)
{
    tb_text_add_bytes(text, string, strlen(string));
}

void tb_text_vformat(struct tb_text *text, const char *format, va_list arguments)
{
    int length = 0;

    /* The first try tells how much room a second one needs. */
    while (tb_text_reserve(text, (size_t)length)) {
        const size_t room = text->capacity - text->length;
        va_list copy;

        va_copy(copy, arguments);
        length = vsnprintf(text->bytes + text->length, room, format, copy);
        va_end(copy);

        if (length >= 0 && (size_t)length < room) {
            text->length += (size_t)length;
            return;
        }
        text->bytes[text->length] = '\0';
        text->failed = length < 0;
    }
}

void tb_text_format(struct tb_text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(text, format, arguments);
    va_end(arguments);
}

const char *tb_text_string(const struct tb_text *text)
{
    return text->bytes ? text->bytes : "";
}

void tb_text_reset(struct tb_text *text)
{
    text->length = 0;
    text->failed = false;
    if (text->bytes)
        text->bytes[0] = '\0';
}

char *tb_text_take(struct tb_text *text)
{
    char *string = NULL;

    if (tb_text_reserve(text, 0)) {
        string = text->bytes;
        text->bytes = NULL;
    }
    tb_text_free(text);
    return string;
}

void tb_text_free(struct tb_text *text)
{
    free(text->bytes);
    *text = (struct tb_text){0};
}
