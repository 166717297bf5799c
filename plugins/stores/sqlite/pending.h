/* Pending items: one row for each, in the order of its lane, so that a take is one range. */
#ifndef STORES_SQLITE_PENDING_H
#define STORES_SQLITE_PENDING_H

#include "lanes.h"

struct pending {
    struct database *database;
    struct lanes lanes;
    struct buffer body;  /* of the item that is being written */
    struct buffer lists; /* the arrays of the item that is being read */
};

/* Adds an item as it is, in place of any that is pending with its key. */
void pending_put(struct pending *pending, const tickbox_item *item);

bool pending_has_key(struct pending *pending, const char *job, const char *key);

/* Each returns whether there was such an item. */
bool pending_delete_key(struct pending *pending, const char *job, const char *key);
bool pending_delete_failed(struct pending *pending, const char *job, tickbox_instant due,
                           uint64_t ticket);

/* Moves the item with this key, if there is one, to TICKBOX_LANE_KEYS. */
void pending_promote(struct pending *pending, const char *job, const char *key);

/*
 * Deletes the items of a lane that a take is for, and returns their number.
 * It shows each to `read` first, unless that is NULL. A NULL lane is empty.
 */
size_t pending_take(struct pending *pending, struct lane *lane, const tickbox_take *take,
                    tickbox_item_reader *read, void *argument);

/* The same for a take from TICKBOX_LANE_SCHEDULES. */
void pending_take_schedules(struct pending *pending, const tickbox_take *take,
                            tickbox_item_reader *read, void *argument);

/* Each deletes at most `limit` items, and returns whether there may be more. */
bool pending_forget(struct pending *pending, const char *job, size_t limit);
bool pending_prune_failed(struct pending *pending, tickbox_instant before, size_t limit);

/* This passes over all items. */
void pending_step_clock(struct pending *pending, tickbox_duration step);

/* Shows what a query for a key or a lane selects, and returns how many items that was. */
size_t pending_read(struct database *database, const tickbox_item_query *query,
                    tickbox_item_reader *read, void *argument);

void pending_free(struct pending *pending);

#endif
