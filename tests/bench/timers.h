/* The workloads on plain timers. They are the same code for tickbox and for each C peer. */
#ifndef BENCH_TIMERS_H
#define BENCH_TIMERS_H

#include "bench/driver.h"

void measure_cancel(size_t size, const char *variant);
void measure_contend(size_t size, const char *variant);
void measure_move(size_t size, const char *variant);
void measure_memory(size_t size, const char *variant);
void measure_run(size_t size, const char *variant);
void measure_pending(size_t size, const char *variant);
void measure_pause(size_t size, const char *variant);

/* clang-format off */
#define TIMER_WORKLOADS \
    {"cancel", measure_cancel}, {"contend", measure_contend}, {"memory", measure_memory}, \
    {"move", measure_move}, {"run", measure_run}, {"pending", measure_pending}, \
    {"pause", measure_pause}
/* clang-format on */

/* What a timer does when it fires. */
extern void (*on_timer)(void);

/*
 * Each driver defines the rest. A library whose callers own the timers keeps them in an array, in
 * which `slot` is free and below `capacity`; the array takes no memory until it is used.
 */
void timers_open(size_t capacity, const char *variant);
uint64_t timers_schedule(size_t slot, int64_t delay);
void timers_reschedule(uint64_t timer, int64_t delay);
bool timers_cancel(uint64_t timer); /* whether that prevented its run */
void timers_run(void);              /* until the tally reaches its goal */
void timers_close(void);

#endif
