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

/* A row of `batches`, at its next item. */
struct batch {
    const char *job;
    const char *lane;
    tickbox_hold hold;
    struct reader tickets, ids, dues, relatives, keys, states, data, schedules;
};

struct batch get_batch(struct reader fields);

/* Reads the next item, while `tickets` has more. Returns false if there is no memory for it. */
bool get_batched_claim(struct batch *batch, struct item_room *room, tickbox_claim *claim);

void item_room_free(struct item_room *room);

void put_hold(struct writer *writer, tickbox_hold hold);

/* Reads a `run`, which has no job. */
tickbox_record get_run(struct reader fields, const char *job);

#endif
