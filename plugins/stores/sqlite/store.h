/* The SQLite store's instance, and its connections and transactions. */
#ifndef STORES_SQLITE_STORE_H
#define STORES_SQLITE_STORE_H

#include "file.h"
#include "history.h"
#include "holds.h"
#include "pending.h"

/*
 * What came of the newest exchange, from which it is reported, and reported again if it is
 * repeated. Only its own process can repeat it, so the database needs to keep no more than the
 * stamp.
 */
struct outcome {
    uint64_t node;
    uint64_t sequence;
    bool complete;            /* it came as far as its commit */
    int64_t stamp;            /* that the database has if it was committed */
    struct buffer refused;    /* groups, as size_t, in order */
    struct buffer answers;    /* struct answer, in order of tags; none for DONE */
    struct buffer superseded; /* tickets, as uint64_t, like the next two */
    struct buffer taken;
    struct buffer adopted;
    bool has_more_to_prune;
};

struct answer {
    size_t tag;
    tickbox_answer answer;
};

struct store {
    const char *path;
    struct history_limits limits;
    tickbox_store_access access;

    /* Only the two reads use this connection, and they change nothing else in here. */
    struct database reader;

    struct database database;
    struct file file;
    struct pending pending;
    struct holds holds;
    struct history history;
    struct outcome outcome;

    /* With those in `history`, these are the counters of the transaction in progress. */
    int64_t stamp;
    uint64_t ticket;

    int64_t known_stamp; /* that the database had after the last transaction; or -1 */
    bool is_compact;     /* it has not changed since there was found to be no space to give back */
    bool has_reported;   /* the host has had news of this database */
    bool is_in_step;     /* the host has had news of every commit */
};

void store_init(struct store *store);
void store_free(struct store *store);

/*
 * Makes the database ready for use: creates, locks and upgrades it, unless it is only to be read.
 */
int store_open(struct store *store, tickbox_error *error);

/*
 * Begins a transaction that takes no lock until it writes, on either connection. database_end()
 * ends it.
 */
void store_begin_read(struct store *store, struct database *database);

/* Begins a transaction that may write, and reads the counters. */
void store_begin(struct store *store);

/* Writes all that is changed only in memory, if `changed`, and ends the transaction. */
int store_commit(struct store *store, bool changed, tickbox_error *error);

#endif
