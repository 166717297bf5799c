/* Bringing a database of schema version 1 up to date. */
#ifndef STORES_SQLITE_UPGRADE_H
#define STORES_SQLITE_UPGRADE_H

#include "store.h"

/* Moves everything from the old tables to the new ones, in the transaction in progress. */
void upgrade_from_1(struct store *store);

#endif
