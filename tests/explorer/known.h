/* Small histories, written out, each of which guards against one fault. */
#ifndef EXPLORER_KNOWN_H
#define EXPLORER_KNOWN_H

#include "explorer/plan.h"

/* Fills in the plan with that number, from 1, and returns its name; or NULL if there is none. */
const char *known_plan(struct plan *plan, uint64_t number);

#endif
