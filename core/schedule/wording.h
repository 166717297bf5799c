/* The pieces of English that descriptions are made of. */
#ifndef TB_SCHEDULE_WORDING_H
#define TB_SCHEDULE_WORDING_H

#include "util/text.h"

struct tb_phrase {
    char text[80];
};

struct tb_phrase tb_phrase(const char *format, ...) TICKBOX_PRINTF(1, 2);

/* "1st", "22nd". A negative one counts from the end: "last", "2nd-last". */
struct tb_phrase tb_phrase_ordinal(int number);

/* "09:30", or "09:30:15" if it has seconds. */
struct tb_phrase tb_phrase_time(int64_t second_of_day);

/* Adds "every hour" or "every 2 hours". */
void tb_add_every(struct tb_text *text, int count, const char *unit);

/* Writes "a", "a and b" or "a, b and c". Set `text`, and leave the rest zero. */
struct tb_listing {
    struct tb_text *text;
    struct tb_phrase held; /* the newest item, until it is known whether it is the last */
    size_t count;
};

void tb_listing_add(struct tb_listing *listing, struct tb_phrase item);
void tb_listing_end(struct tb_listing *listing);

/* Adds the set bits among the first `count` in `words`. Three or more in a row are "a to c". */
void tb_listing_add_set(struct tb_listing *listing, const uint64_t *words, int count,
                        struct tb_phrase (*name)(int index));

#endif
