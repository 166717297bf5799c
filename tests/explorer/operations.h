/* Doing the operations of a plan to the world. */
#ifndef EXPLORER_OPERATIONS_H
#define EXPLORER_OPERATIONS_H

#include "explorer/world.h"

/* Returns with the world at rest. Time passes only while a request waits for another node. */
void operation_perform(struct world *world, const struct operation *operation);

#endif
