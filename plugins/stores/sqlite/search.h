/* Reading the history. */
#ifndef STORES_SQLITE_SEARCH_H
#define STORES_SQLITE_SEARCH_H

#include "database.h"

void search_records(struct database *database, const tickbox_record_query *query,
                    tickbox_record_reader *read, void *argument);

#endif
