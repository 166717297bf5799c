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
void measure_isolation(size_t size, const char *variant);
void measure_sqlite(size_t size, const char *file);
void measure_postgres(size_t size, const char *url);
void measure_cron(size_t size, const char *expressions);

#endif
