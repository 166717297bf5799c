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

/* No lock had too many holders or starts, and nobody starved for one. */
void check_locks(const struct evidence *evidence);

/* Requests did what they answered. */
void check_answers(const struct evidence *evidence);

/* Each schedule had the firings that it should, each of them once. */
void check_firings(const struct evidence *evidence);

/*
 * One plan left the same records on two backends, of which the second is a store. Returns how many
 * of the first's follow a choice among waiting runs, and so could not be compared.
 */
int check_sameness(const struct evidence *first, const struct evidence *second);

#endif
