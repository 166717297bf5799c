/* The rig of a test program that is built twice: to run in memory, and WITH_STORE on SQLite. */
#ifndef TESTS_EITHER_BACKEND_H
#define TESTS_EITHER_BACKEND_H

#include "unit/rig.h"

#include <stdio.h>

static struct rig rig;
static int store_number;

static inline void open_store(void)
{
#ifdef WITH_STORE
    char path[256];

    (void)snprintf(path, sizeof path, "path=%s%d", scratch_path("store"), store_number);
    REQUIRE(tickbox_store_open(rig.scheduler, PAIRS("plugin=sqlite", path), NULL) == 0);
#endif
}

static inline void begin(void)
{
    store_number++;
    rig_open(&rig, "thread-pool");
    open_store();
    rig_start(&rig);
}

/* The new scheduler has the same store, and no jobs yet. */
static inline void restart(void)
{
    rig_restart(&rig, "thread-pool");
    open_store();
    rig_start(&rig);
}

#define SELECT(...) (&(tickbox_selector){__VA_ARGS__})

#endif
