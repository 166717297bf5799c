/*
 * The rules that every history must keep. Each function calls violation()
 * for one that is broken.
 */
#ifndef EXPLORER_CHECKS_H
#define EXPLORER_CHECKS_H

#include "explorer/evidence.h"

/* Nothing happened that must not. */
void check_safety(const struct evidence *evidence);

/* The history tells the truth, and all of it. */
void check_records(const struct evidence *evidence);

/* What was due, and could run, did. */
void check_progress(const struct evidence *evidence);

/* One plan left the same records on a store as it did in memory. */
void check_sameness(const struct evidence *in_memory, const struct evidence *in_store);

#endif
