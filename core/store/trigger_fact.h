/*
 * The value of the fact "trigger NAME": a header that every node reads, and then the item's state.
 */
#ifndef TB_STORE_TRIGGER_FACT_H
#define TB_STORE_TRIGGER_FACT_H

#include "job/item.h"
#include "util/text.h"

/* Stores keep these numbers. */
enum tb_trigger_hold {
    TB_TRIGGER_FREE = 0,
    TB_TRIGGER_PERMITTED = 1, /* its holder has a start permit */
    TB_TRIGGER_HELD = 2,
    TB_TRIGGER_TENDED = 3,   /* held only to bring it up to date */
    TB_TRIGGER_ADOPTED = 4,  /* the same, from a node that has gone */
    TB_TRIGGER_PRESUMED = 5, /* the same, and that node had a start permit */
};

struct tb_trigger_header {
    uint64_t holder; /* or 0 */
    enum tb_trigger_hold hold;
    tickbox_instant due;
    tickbox_instant postponed_since; /* or 0 */
    bool from_file;
    bool relative;
    bool is_retrying;
    bool has_open_firings;
    struct tb_cursor cursor; /* only its state, definition, previous and changed_at */
    size_t length;           /* of the header in the value */
};

/* A value without a header that can be read gets one that says that it needs tending. */
struct tb_trigger_header tb_trigger_header_read(const char *value);

struct tb_trigger_header tb_trigger_header_of(const struct tb_item *item);
void tb_trigger_header_write(struct tb_text *text, const struct tb_trigger_header *header);

/* A word for the people who look into a store. */
const char *tb_trigger_header_status(const struct tb_trigger_header *header);

#endif
