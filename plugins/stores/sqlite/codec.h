/*
 * Items and records as the bytes that a database keeps. A number takes seven bits in a byte, lowest
 * first, with its sign in the lowest bit. A text ends with its NUL, so it is read where it lies.
 */
#ifndef STORES_SQLITE_CODEC_H
#define STORES_SQLITE_CODEC_H

#include "../common.h"

/* Reads bytes that may be damaged. It remembers a failure, and gives 0 and "" from then on. */
struct decoder {
    const char *next;
    const char *end;
    bool failed;
};

struct decoder decoder_of(const void *bytes, size_t size);
bool decoder_has_more(const struct decoder *decoder);

/* The body of an item is its id, state, data and schedule. The arrays of pairs go to `lists`. */
void encode_body(struct buffer *bytes, const tickbox_item *item);
void decode_body(struct decoder *decoder, tickbox_item *item, struct buffer *lists);

/* A held item, without its job and `adopted`. */
void encode_claim(struct buffer *bytes, const tickbox_claim *claim);
void decode_claim(struct decoder *decoder, tickbox_claim *claim, struct buffer *lists);

/* Changes the bytes of encode_claim() in place. */
void encode_superseded(char *claim);

struct placed_record {
    tickbox_record record;
    int64_t position;
};

/*
 * A record, without its job, is kept as its difference from the one before, which is all zero for
 * the first. Each of these moves `last` on to the record.
 */
void encode_record(struct buffer *bytes, struct placed_record *last, const tickbox_record *record,
                   int64_t position);
void decode_record(struct decoder *decoder, struct placed_record *last);

#endif
