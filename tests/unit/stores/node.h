/*
 * A small host for store plugins. A node gathers an exchange, makes it, and keeps the copy of facts
 * and lanes that a host would. What it has learnt is shown as lists, with ", " between entries.
 */
#ifndef TESTS_STORES_NODE_H
#define TESTS_STORES_NODE_H

#include "unit/harness.h"
#include "util/text.h"

#include <tickbox/store.h>

/* What each store's file under test provides: with_sqlite.c or with_postgres.c. */
extern const char store_name[];
extern const char store_option[]; /* the one that says where the database is */
const char *store_location(void);
void store_wipe(void);
bool store_accepts(const char *sql); /* runs statements behind the back of the store */

extern const tickbox_host test_host;

/* What the stores have logged since the last call. */
const char *logged(void);

#define DAY          (24 * TICKBOX_HOUR)
#define KEEP_HISTORY (30 * DAY)

enum { PLENTY = 5000 }; /* also the most of each kind of thing in one exchange */

struct node {
    tickbox_exchange exchange; /* the next one; its `now` stays as a test sets it */
    tickbox_news news;
    const tickbox_plugin *plugin;
    const tickbox_store_functions *store;
    void *instance;
    tickbox_store_traits traits;
    tickbox_error error;
    const char *failing; /* the name of a callback that is to fail, such as "claimed" */

    /* What the last call reported. */
    tickbox_claim *claims; /* their strings last as long as the node */
    size_t claim_count;
    struct tb_text claimed;    /* as describe() has them */
    struct tb_text answers;    /* "done", "nothing" or "again" for each request */
    struct tb_text refused;    /* groups */
    struct tb_text superseded; /* JOB/KEY */
    struct tb_text live;       /* NAME:CLAIMED for each node, and "*" after its own */
    size_t news_count;         /* facts and lanes */
    bool was_reset;

    /* What the last read reported. */
    size_t read_count;
    uint64_t last_position;
    tickbox_record last_record;
    tickbox_claim last_item;

    struct node_memory *memory;
};

/* Makes an instance that is not open yet; options may be changed until it is. */
struct node *node_new(void);
void *node_option(struct node *node, const char *name);
int node_try_open(struct node *node, const char *name, bool read_only);

/* Each opens a node for writing, and looks. */
struct node *node_open(const char *name);
struct node *node_open_empty(void);
struct node *node_restart(struct node *node);

void node_close(struct node *node);

/* Takes a new id, as a host does that has been told that it has gone. */
void node_renew(struct node *node);

/* A copy that lasts as long as the node. */
const char *node_format(struct node *node, const char *format, ...) TICKBOX_PRINTF(2, 3);

/* Each adds to the next exchange. What they return may be changed until then. */
tickbox_request *request(struct node *node, tickbox_request_kind kind, const char *job,
                         const char *key);
tickbox_request *submit(struct node *node, const char *job, const char *key, tickbox_instant due);
tickbox_request *submit_to(struct node *node, const char *job, const char *lane,
                           tickbox_instant due); /* with no key */
tickbox_request *cancel(struct node *node, const char *job, const char *key);
tickbox_fact *set_fact(struct node *node, const char *job, const char *name, const char *value);
tickbox_take *take(struct node *node, const char *job, const char *lane,
                   size_t count); /* PERMITTED, however late they are due */
tickbox_item *update(struct node *node, tickbox_update_kind kind, tickbox_item item);
tickbox_record *record(struct node *node, const char *job, const char *id, tickbox_outcome outcome,
                       tickbox_instant ended);

/* Makes the exchange and keeps it, as a host does that has not heard of a success. */
int attempt(struct node *node);

/* Makes the exchange, which must succeed, begins the next one, and returns the claims. */
const char *exchange(struct node *node);

/* Makes exchanges until the store has nothing left to do soon, and returns how many. */
size_t settle(struct node *node);

int look(struct node *node);

/* Submits a key that is due at 1, and claims it. */
tickbox_item hold_key(struct node *node, const char *job, const char *key, tickbox_hold hold);

/* The node's copy, in order: JOB/NAME=VALUE, and JOB/LANE:COUNT@FIRST_DUE. */
const char *facts(struct node *node);
const char *lanes(struct node *node);

/*
 * JOB/KEY@DUE, with "-" for no key; then "=STATE" if it has one, its hold unless it is PERMITTED or
 * pending, "adopted" and "superseded". Reads also give the lane of one that is pending, after "in".
 */
void describe(struct tb_text *list, const tickbox_claim *claim);

/* Checks all that the host gives of an item. */
void check_item(const tickbox_item *actual, const tickbox_item *expected);

/* These return what a read shows, or "failed": the ids of records, and items as described. */
const char *records(struct node *node, tickbox_record_query query);
const char *items(struct node *node, tickbox_item_query query);

/* In a query, `before` and `limit` are taken for no bound if they are 0. */
#define RECORDS(node, ...) records(node, (tickbox_record_query){__VA_ARGS__})
#define ITEMS(node, ...)   items(node, (tickbox_item_query){__VA_ARGS__})

#endif
