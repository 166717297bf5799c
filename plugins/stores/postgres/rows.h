/* Items and records as the rows of sql/schema.sql, and the labels of its enums. */
#ifndef STORES_POSTGRES_ROWS_H
#define STORES_POSTGRES_ROWS_H

#include "wire.h"

#include <tickbox/store.h>

/* Holds the lists of pairs of one item at a time. All zero is empty. */
struct item_room {
    struct buffer data;
    struct buffer schedule;
};

/* Reads a row of `items`. Returns false if there is no memory for it. */
bool get_claim(struct reader fields, struct item_room *room, tickbox_claim *claim);
void item_room_free(struct item_room *room);

void put_hold(struct writer *writer, tickbox_hold hold);

/* Writes and reads a `run`, which has no job. */
void put_run(struct writer *writer, const tickbox_record *record, size_t place);
tickbox_record get_run(struct reader fields, const char *job);

#endif
