/* Lanes. Those that a transaction uses are counted in memory, and written once at its end. */
#ifndef STORES_SQLITE_LANES_H
#define STORES_SQLITE_LANES_H

#include "database.h"
#include "table.h"

struct lane {
    struct table_entry entry;
    struct lane *next;
    tickbox_lane state;
    int64_t id; /* 0 while it has no row */
    bool changed;
    char names[];
};

struct lanes {
    struct database *database;
    struct table by_name;
    struct lane *first;
};

/* Finds a lane, also one that is empty. NULL after a failure. */
struct lane *lanes_get(struct lanes *lanes, const char *job, const char *name);

/* The same, for a lane that is to get an item: it has an id. */
struct lane *lanes_make(struct lanes *lanes, const char *job, const char *name);

/* The same, for the job and name in the first two columns of a row. */
struct lane *lanes_of_row(struct lanes *lanes, sqlite3_stmt *row);

/* Notes that the lane's items have changed, and by how many they have grown. */
void lane_change(struct lane *lane, int64_t growth);

/* Brings the rows of the changed lanes up to date. */
void lanes_write(struct lanes *lanes);

void lanes_report_changed(const struct lanes *lanes, tickbox_news *news);
void lanes_report_all(struct database *database, tickbox_news *news);

/* Frees what is in memory, as each transaction must before it uses a lane. */
void lanes_clear(struct lanes *lanes);

#endif
