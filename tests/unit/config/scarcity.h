/* Counting the allocations, mappings and threads that the library asks for, and failing one. */
#ifndef TESTS_SCARCITY_H
#define TESTS_SCARCITY_H

#include <stdatomic.h>

extern atomic_long allocations; /* so far; a test may reset it */
extern atomic_long doomed;      /* the one that fails, counted from 0; or -1 */

#endif
