/* The characters of a string that should be UTF-8, but may hold any bytes. */
#ifndef TB_RENDER_CHARACTER_H
#define TB_RENDER_CHARACTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tb_character {
    uint32_t code; /* or the byte, if it is not valid */
    size_t length; /* in bytes; at least 1 */
    size_t width;  /* in columns of a terminal */
    bool valid;
    bool control; /* it could end a line, steer a terminal or reorder the text around it */
};

/* Reads the first character of a string that is not empty, whatever the locale. */
struct tb_character tb_character_read(const char *string);

/* How many bytes at the start are printable ASCII and neither '"' nor '\'. */
size_t tb_plain_length(const char *string);

#endif
