/*
 * The text in which facts and the states of items are kept. Each field ends with a space. A number
 * is decimal; a string is its length, a colon and its bytes, and an empty one stands for NULL.
 * None of this needs the lock.
 */
#ifndef TB_STORE_FIELDS_H
#define TB_STORE_FIELDS_H

#include "event/event.h"
#include "util/arena.h"
#include "util/pairs.h"
#include "util/text.h"

void tb_write_number(struct tb_text *text, int64_t number);
void tb_write_string(struct tb_text *text, const char *string);
void tb_write_pairs(struct tb_text *text, const struct tb_pairs *pairs); /* a count, then strings */
void tb_write_record(struct tb_text *text, const tickbox_record *record); /* all but its job */

/* Remembers the first failure, -EINVAL or -ENOMEM, after which everything reads as zero. */
struct tb_reader {
    const char *next;
    int result;
    struct tb_arena strings; /* that it has read */
};

int64_t tb_read_number(struct tb_reader *reader);
int64_t tb_read_below(struct tb_reader *reader, int64_t bound); /* and not negative */
const char *tb_read_string(struct tb_reader *reader);

/* Both give a reference, or NULL. */
struct tb_pairs *tb_read_pairs(struct tb_reader *reader);
struct tb_event *tb_read_record(struct tb_reader *reader, const char *job);

/* Frees the strings that it has read, and returns its result. */
int tb_reader_finish(struct tb_reader *reader);

#endif
