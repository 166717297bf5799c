/* A scheduler on the virtual clock that keeps a trace of its records, and a latch to wait on. */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include "unit/harness.h"
#include "util/text.h"

#include <errno.h>
#include <pthread.h>
#include <tickbox/tickbox.h>

#define SECONDS(count) ((count)*TICKBOX_SECOND)
#define RIG_START      SECONDS(INT64_C(1798761600)) /* 2027-01-01T00:00:00Z, a Friday */

/*
 * Times in the trace are whole seconds since RIG_START. A record is "JOB OUTCOME PLANNED", then
 * "@STARTED" if it started at another time, "xCOUNT", "#ATTEMPT" and "/KEY" where they say
 * something. A line of output is in quotes. Entries are separated by ", ".
 */
struct rig {
    tickbox_clock *clock;
    tickbox_scheduler *scheduler;
    pthread_mutex_t lock;
    struct tb_text trace;
    struct tb_text taken;
    struct tb_text log;
    char cause[256]; /* of the last record that had one */
};

/* `executor` is NULL for the hook. It is not started. */
void rig_open(struct rig *rig, const char *executor);
void rig_close(struct rig *rig);

/* Frees the scheduler and makes another, on the same clock and with the same trace. */
void rig_restart(struct rig *rig, const char *executor);

void rig_start(const struct rig *rig);
void rig_advance(const struct rig *rig, int64_t seconds);
void rig_add(const struct rig *rig, const char *job, const char *const *settings);
void rig_add_function(const struct rig *rig, const char *job, const char *const *settings,
                      tickbox_function *function, void *argument);
void rig_submit(const struct rig *rig, const char *job, const char *key, int64_t seconds,
                const char *const *data);
void rig_load(const struct rig *rig, const char *ini);

/* tickbox_config_set(), which must succeed. */
void rig_set(const struct rig *rig, const char *kind, const char *name,
             const char *const *settings);

/* Opens a SQLite store in the test's folder. The same number gives the same store. */
void rig_open_store(const struct rig *rig, int number);

/* What `why` says of a job or, unless that is NULL, of a key. It lasts as a trace does. */
const char *rig_why(struct rig *rig, const char *job, const char *key);

/* Adds an entry of the test's own, from any thread. */
void rig_note(struct rig *rig, const char *format, ...) TICKBOX_PRINTF(2, 3);

/* The trace since the last call. */
const char *rig_trace(struct rig *rig);

int64_t rig_seconds(tickbox_instant instant);

/* Only the numbers and the state are valid. */
tickbox_job_status rig_status(const struct rig *rig, const char *job);

/* A counter that threads raise and wait for. */
struct latch {
    pthread_mutex_t lock;
    pthread_cond_t raised;
    int64_t count;
};

#define LATCH_INIT                                                                                 \
    {                                                                                              \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0                                     \
    }

void latch_raise(struct latch *latch);
void latch_await(struct latch *latch, int64_t count);

#endif
