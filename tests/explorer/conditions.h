/*
 * The explorer's own view of when work could run. It looks at the nodes' definitions, the requests
 * and the runs after each tick, and keeps the spans in which each condition held.
 */
#ifndef EXPLORER_CONDITIONS_H
#define EXPLORER_CONDITIONS_H

#include "explorer/evidence.h"

struct world;

struct conditions {
    struct span
        *open[SPAN_KINDS][JOBS][TRIGGERS]; /* in the evidence; NULL while it does not hold */
};

void conditions_observe(struct world *world);

/* Ends the spans of a job whose definition changes or, for NONE, of all jobs. */
void conditions_interrupt(struct world *world, int job);

/* Notes which jobs can run as the history ends. */
void conditions_close(struct world *world);

/* Whether a pause of the job itself or, for JOBS, of all jobs may be in effect. */
bool conditions_may_be_paused(const struct world *world, int job);

#endif
