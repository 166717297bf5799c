/* The tables, and telling a database that has them from any other. */
#ifndef STORES_SQLITE_SCHEMA_H
#define STORES_SQLITE_SCHEMA_H

#include "database.h"

enum { SCHEMA_VERSION = 2 };

/* Refuses a database that is not ours to use. Returns its version, which is 0 if it is blank. */
int64_t schema_check(struct database *database, tickbox_store_access access);

/* Adds the tables, beside those of version 1 if it has them. */
void schema_create(struct database *database);

#endif
