/* What pauses and interrupts apply to, and how long a pause lasts. */
#ifndef EXPLORER_SCOPE_H
#define EXPLORER_SCOPE_H

#include "explorer/evidence.h"

/* Whether a scope takes in a job's trigger, under any of its names, or key. Each may be NONE. */
bool scope_covers(const struct operation *operation, int job, int trigger, int key);

bool scope_selects(const struct request *request, const struct run *run);

/* Whether a request is a pause that may have taken effect, and that no resume is sure to have
 * ended. */
bool pause_may_stand(const struct evidence *evidence, const struct request *pause);

/* Whether a request is a pause that has taken effect, and that nothing before an order may have
 * ended. */
bool pause_must_stand(const struct evidence *evidence, const struct request *pause, uint64_t order);

#endif
