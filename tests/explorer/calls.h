/* The calls, of the library or in SQL, that carry out requests. */
#ifndef EXPLORER_CALLS_H
#define EXPLORER_CALLS_H

#include "explorer/world.h"

/* Returns what the library does. It may wait for another node. */
int call_library(struct node *node, const struct request *request, tickbox_error *error);

void call_sql(struct world *world, const struct request *request);

#endif
