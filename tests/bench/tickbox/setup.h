/* What the files of tickbox's driver share. It uses only the public API and the real plugins. */
#ifndef BENCH_TICKBOX_SETUP_H
#define BENCH_TICKBOX_SETUP_H

#include "bench/driver.h"

#include <tickbox/tickbox.h>

#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* For a call that explains its failure in a tickbox_error named `error`. */
#define VERIFY_CALL(call) ((call) >= 0 ? (void)0 : fail("%s: %s", #call, error.message))

/* Not yet started. `executor` is a plugin, which gets two workers; "" is the base scheduler. */
tickbox_scheduler *new_scheduler(const char *executor);

void measure_slow(size_t size, const char *executor);
void measure_one_shots(size_t size, const char *executor);
void measure_repeating(size_t size, const char *executor);
void measure_path(size_t size, const char *variant);
void measure_isolation(size_t size, const char *variant);
void measure_cron(size_t size, const char *expressions);

/* With a store. `location` is a PostgreSQL URL, or else the path of an SQLite file. */
void open_store(tickbox_scheduler *scheduler, const char *location);

void measure_drain(size_t size, const char *location);
void measure_exclusive(size_t size, const char *location);
void measure_again(size_t size, const char *location);
void measure_snapshot(size_t size, const char *location);
void measure_schedules(size_t size, const char *location);
void measure_polled(size_t size, const char *location);
void measure_three_nodes(size_t size, const char *location);
void measure_triggers(size_t size, const char *location);
void measure_latency(size_t size, const char *location);
void measure_submit(size_t size, const char *location);
void measure_submit_many(size_t size, const char *location);

#endif
