/*
 * The SQLite store's instance, and what its files do for each other. They leave failures in
 * `database`.
 *
 * Exchanges have stamps, which rise over the whole life of the database. A claim writes its stamp
 * in the item, and the item is held if that stamp is one of this scheduler's. So a new scheduler
 * finds everything let go without touching a row, and a failed exchange's claims can be found.
 */
#ifndef STORES_SQLITE_STORE_H
#define STORES_SQLITE_STORE_H

#include "agenda.h"
#include "database.h"

struct store {
    const char *path;
    tickbox_duration keep_history;

    struct database database;
    struct agenda agenda;
    char *node;
    bool read_only;
    int lock_fd; /* keeps other schedulers away; or -1 */

    int64_t first_stamp;     /* this scheduler's; 0 before its first exchange */
    uint64_t first_sequence; /* of the exchange with that stamp */
    int64_t stamp;           /* of the exchange in progress */
    int64_t committed_stamp; /* the newest that the database is known to have */

    int64_t future_until; /* the id of the last record that pruning has passed over */

    uint64_t round;       /* counts attempts at an exchange */
    struct buffer claims; /* those of the current round; see claims.c */
    struct buffer texts;  /* their names and states */
    struct buffer lanes;  /* set aside from the agenda */
};

/* Items that are few at any time, and have an index to themselves. */
#define SQL_NOTABLE "(flags & 14 OR next_due IS NOT NULL)"

/* file.c: creates the file if it is missing, and keeps other schedulers from using it. */
void file_create(struct database *database);
int file_lock(struct database *database);

/* schema.c: refuses a database that is not ours to use; brings an older one up to date. */
void schema_check(struct database *database, bool read_only);
void schema_migrate(struct database *database);

/* changes.c: applies an exchange's clock step, updates, offers, requests and data. */
void changes_apply(struct store *store, tickbox_exchange *exchange);

/* claims.c: claims and reports what is due; undoes the claims with the current stamp. */
void claims_make(struct store *store, tickbox_exchange *exchange);
void claims_undo(struct store *store);

/* history.c */
void history_append(struct store *store, const tickbox_exchange *exchange);
void history_show(struct database *database, const char *job, size_t limit,
                  tickbox_record_visitor *visit, void *argument);

/* summary.c */
void summary_show(struct store *store, const char *job, tickbox_summary_visitor *visit,
                  void *argument);

#endif
