/* Getting by on a full disk, where even deleting needs space, and giving unused space back. */
#ifndef STORES_SQLITE_SPACE_H
#define STORES_SQLITE_SPACE_H

#include "store.h"

/*
 * Tries a way to make room for a transaction that found the disk full. They are numbered from 0,
 * the mildest first. Returns false if there is no such way.
 */
bool space_make(const tickbox_host *host, struct store *store, tickbox_instant now, size_t way);

/* Takes one step in making a file that is largely unused smaller. Returns whether more are due. */
bool space_give_back(struct store *store);

#endif
