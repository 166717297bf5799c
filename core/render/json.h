/*
 * JSON, one object a line: begin, add members, end. The result is valid whatever the bytes were;
 * one that is not UTF-8 becomes U+FFFD. In an array, a member's `name` is NULL.
 */
#ifndef TB_RENDER_JSON_H
#define TB_RENDER_JSON_H

#include "time/zone.h"
#include "util/text.h"

void tb_json_begin(struct tb_text *text);
void tb_json_end(struct tb_text *text);

/* A NULL `value` gives null. */
void tb_json_string(struct tb_text *text, const char *name, const char *value);
void tb_json_integer(struct tb_text *text, const char *name, int64_t value);
void tb_json_boolean(struct tb_text *text, const char *name, bool value);

/* With microseconds and an offset; TICKBOX_NEVER gives null. */
void tb_json_instant(struct tb_text *text, const char *name, tickbox_instant value,
                     const struct tb_zone *zone);

/* A number of seconds, with six decimals; TICKBOX_FOREVER gives null. */
void tb_json_seconds(struct tb_text *text, const char *name, tickbox_duration value);

/* An object of "key=value" strings, which end with NULL or are NULL. */
void tb_json_pairs(struct tb_text *text, const char *name, const char *const *pairs);

/* A nested object or array: `bracket` is '{' or '[', and then '}' or ']'. */
void tb_json_open(struct tb_text *text, const char *name, char bracket);
void tb_json_close(struct tb_text *text, char bracket);

#endif
