/* A small host for store plugins: a node gathers changes, exchanges them, and writes down answers.
 */
#ifndef TESTS_STORES_NODE_H
#define TESTS_STORES_NODE_H

#include "unit/harness.h"
#include "util/text.h"

#include <tickbox/plugin.h>

/* What each store's file under test provides: with_sqlite.c or with_postgres.c. */
extern const char store_name[];
extern const char store_option[]; /* the one that says where the database is */
const char *store_location(void);
void store_wipe(void);
bool store_accepts(const char *sql); /* runs statements behind the back of the store */

extern const tickbox_host test_host;

enum { QUEUES = 2, PLENTY = 10000 };

struct node {
    tickbox_exchange exchange; /* what the next exchange will bring */
    const tickbox_plugin *plugin;
    const tickbox_store_functions *store;
    void *instance;
    tickbox_error error;
    tickbox_change **last_update;
    tickbox_change **last_request;
    const tickbox_datum **last_datum;
    const tickbox_stored_record **last_record;
    struct kept *kept;

    size_t rooms[QUEUES];
    size_t one_shot_room;
    bool refuse_claims;

    /* Each is a list with spaces. A claim is JOB/NAME=STATE@DUE, then +FLAGS unless they are 0. */
    struct tb_text claims; /* also has JOB/NAME:outdated */
    struct tb_text data;
    struct tb_text paused; /* ends with "." if it was reported */
    struct tb_text shown;
    size_t claim_count;
};

/* Makes an instance that is not open yet; options may be changed until it is. */
struct node *node_new(void);
void *node_option(struct node *node, const char *name);
int node_try_open(struct node *node, const char *name, bool read_only);

struct node *node_open(const char *name);
struct node *node_open_empty(void);
void node_close(struct node *node);
struct node *node_restart(struct node *node);

/* Each adds to the next exchange. What they return may be changed until then. */
tickbox_offer *offer(struct node *node, const char *job);
tickbox_offered_trigger *trigger(struct node *node, tickbox_offer *job, const char *name,
                                 tickbox_instant due);
tickbox_change *change(struct node *node, tickbox_change_kind kind, tickbox_item item);
tickbox_change *submit(struct node *node, const char *job, const char *key, const char *state,
                       tickbox_instant due);
tickbox_change *cancel(struct node *node, const char *job, const char *key);
void finish(struct node *node, const char *job, const char *key);
void set_paused(struct node *node, const char *name, bool paused);
void set_datum(struct node *node, const char *job, const char *name, const char *value);
tickbox_record *record(struct node *node, const char *job, const char *id, tickbox_outcome outcome,
                       tickbox_instant ended);

/* A copy that lasts as long as the node. */
const char *node_format(struct node *node, const char *format, ...) TICKBOX_PRINTF(2, 3);

/* clang-format off */
#define ITEM(kind_, job_, name_, ...) \
    ((tickbox_item){.kind = TICKBOX_ITEM_##kind_, .job = (job_), .name = (name_), __VA_ARGS__})
/* clang-format on */

/* Makes the exchange and keeps it, as a host does that has not heard of a success. */
int attempt(struct node *node, tickbox_instant now);

/* Makes the exchange, which must succeed, begins the next one, and returns the claims. */
const char *exchange(struct node *node, tickbox_instant now);

/* These return what the store shows, as a list; "failed" if it fails. */
const char *history(struct node *node, const char *job, size_t limit);
const char *summary(struct node *node, const char *job);
const char *paused_names(struct node *node);
const char *live_nodes(struct node *node);

#endif
