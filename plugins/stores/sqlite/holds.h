/*
 * Held items. They are few, and only one scheduler writes, so it finds them in memory. In the
 * database a row has a pack of them, of one job and node, which fills a page at most or is a single
 * item. So a batch costs a few rows, and changing an item costs little more than its own size.
 */
#ifndef STORES_SQLITE_HOLDS_H
#define STORES_SQLITE_HOLDS_H

#include "database.h"
#include "table.h"

struct hold;
struct pack;

struct holds {
    struct database *database;
    bool loaded; /* memory has what the database has */
    struct table by_ticket;
    struct table by_key;
    struct pack *packs;
    struct pack *changed; /* those to be written; the first takes new items if it is new itself */
    struct buffer bytes;  /* of the item or pack that is being written */
    struct buffer lists;  /* the arrays of the item that is being read */
};

/* Reads them from the database, unless they are loaded. */
void holds_load(struct holds *holds);

/* Frees what is in memory, as is needed after a transaction that failed. */
void holds_unload(struct holds *holds);

void holds_add(struct holds *holds, uint64_t node, const tickbox_claim *claim);

/* Puts a claim, which may point into the hold, in its place. Frees the hold. */
void holds_replace(struct holds *holds, struct hold *hold, uint64_t node,
                   const tickbox_claim *claim);

/* Frees the hold. */
void holds_delete(struct holds *holds, struct hold *hold);

void holds_supersede(struct holds *holds, struct hold *hold);

/* NULL if there is none. */
struct hold *holds_find(const struct holds *holds, const char *job, uint64_t ticket);
struct hold *holds_find_key(const struct holds *holds, const char *job, const char *key);

/* The same, in whichever job. */
struct hold *holds_find_ticket(const struct holds *holds, uint64_t ticket);

/* Adds the tickets of all that other nodes hold to `tickets`, as uint64_t. */
void holds_list_others(const struct holds *holds, uint64_t node, struct buffer *tickets);

uint64_t hold_node(const struct hold *hold);
bool hold_is_superseded(const struct hold *hold);

/* The result lasts as long as the hold, and its arrays until the next call. */
tickbox_claim holds_claim(struct holds *holds, const struct hold *hold);

/* Brings the rows of the changed packs up to date. */
void holds_write(struct holds *holds);

/* Shows at most `limit` of the held items that a query selects, from the database. */
void holds_read(struct database *database, const tickbox_item_query *query, size_t limit,
                tickbox_item_reader *read, void *argument);

#endif
