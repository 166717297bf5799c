/*
 * The explorer's own view of when work could run. It looks at the nodes' definitions, the requests
 * and the runs after each tick, and keeps the spans in which each condition held.
 */
#ifndef EXPLORER_CONDITIONS_H
#define EXPLORER_CONDITIONS_H

#include "explorer/evidence.h"

struct world;

/* Whether nodes differed on a trigger when that was last observed. */
struct dispute {
    bool is_open;
    int changes;
};

struct conditions {
    /* In the evidence, by job and by trigger or key; NULL while the condition does not hold. */
    struct span *open[SPAN_KINDS][JOBS][ALL_KEYS];
    struct dispute disputes[JOBS][TRIGGERS];
};

void conditions_observe(struct world *world);

/* Ends the spans of a job whose definition changes or, for NONE, of all jobs. */
void conditions_interrupt(struct world *world, int job);

/* Ends the spans that last only until the next operation. */
void conditions_note_operation(struct world *world);

/* Notes which jobs can run as the history ends. */
void conditions_close(struct world *world);

#endif
