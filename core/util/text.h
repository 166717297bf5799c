/*
 * A string that grows. All zero is an empty one. Running out of memory is remembered in `failed`,
 * so that a writer checks once, at the end.
 */
#ifndef TB_UTIL_TEXT_H
#define TB_UTIL_TEXT_H

#include <stdarg.h>
#include <tickbox/tickbox.h>

struct tb_text {
    char *bytes; /* ends with NUL, unless it is NULL */
    size_t length;
    size_t capacity;
    bool failed;
};

void tb_text_add_bytes(struct tb_text *text, const char *bytes, size_t length);
void tb_text_add(struct tb_text *text, const char *string);
void tb_text_format(struct tb_text *text, const char *format, ...) TICKBOX_PRINTF(2, 3);
void tb_text_vformat(struct tb_text *text, const char *format, va_list arguments)
    TICKBOX_PRINTF(2, 0);

/* Makes room for `length` more bytes and a NUL. Returns false if the text has failed. */
bool tb_text_reserve(struct tb_text *text, size_t length);

/*
 * For writing in place: where up to `length` more bytes may go, or NULL.
 * Then say where they end.
 */
static inline char *tb_text_room(struct tb_text *text, size_t length)
{
    const bool fits = !text->failed && length < text->capacity - text->length;

    return fits || tb_text_reserve(text, length) ? text->bytes + text->length : NULL;
}

static inline void tb_text_end_at(struct tb_text *text, char *end)
{
    text->length = (size_t)(end - text->bytes);
    *end = '\0';
}

/* The text so far; never NULL. */
const char *tb_text_string(const struct tb_text *text);

/* Empties the text and keeps its memory. */
void tb_text_reset(struct tb_text *text);

/* Hands the string to the caller, to free, and leaves the text all zero. NULL if it had failed. */
char *tb_text_take(struct tb_text *text);

void tb_text_free(struct tb_text *text);

#endif
