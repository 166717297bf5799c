/*
 * Writing and deleting records. A row has a chunk of them: records of one job that came in one
 * exchange, ended at about the same time, and are all failures or none. Chunks are deleted whole.
 */
#ifndef STORES_SQLITE_HISTORY_H
#define STORES_SQLITE_HISTORY_H

#include "database.h"

struct history {
    struct database *database;
    int64_t position; /* of the newest record */
    int64_t size;     /* about the bytes that all records take in the file */
};

/* The work that one transaction may spend on deleting. It is counted in bytes of history. */
struct allowance {
    int64_t left;
};

/* Returns the work that it would take to delete them again. */
int64_t history_append(struct history *history, const tickbox_record *const *records, size_t count);

/* Each deletes as much as is allowed, and returns whether there may be more to delete. */
bool history_forget(struct history *history, const char *job, struct allowance *allowance);
bool history_prune_older(struct history *history, tickbox_instant before,
                         struct allowance *allowance);
bool history_prune_to_size(struct history *history, int64_t size, struct allowance *allowance);

#endif
