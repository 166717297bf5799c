/* Reading the `reply` of sql/exchange.sql, and reporting it to the host. */
#ifndef STORES_POSTGRES_REPLY_H
#define STORES_POSTGRES_REPLY_H

#include "store.h"

enum standing { STANDING_GONE, STANDING_CURRENT, STANDING_BEHIND };

struct reply {
    /* The caller sets these. */
    struct connection *connection;
    tickbox_news *news;
    tickbox_exchange *exchange; /* NULL for a look */
    uint64_t self;
    bool without_nodes;

    enum standing standing;
    struct version version;
    int64_t written;
};

/* A row_visitor for a struct reply. It reports only to a node whose standing is current. */
void reply_read(struct reader fields, void *argument);

#endif
