/*
 * What the tests of the configuration share: a scheduler on a virtual
 * clock, and plugins to watch.
 */
#ifndef TESTS_CONFIG_FIXTURE_H
#define TESTS_CONFIG_FIXTURE_H

#include "config/config.h"
#include "unit/harness.h"

#include <errno.h>

#define MONDAY_NOON (INT64_C(1799064000) * TICKBOX_SECOND) /* 2027-01-04T12:00:00Z */

/*
 * The job "probe" has the options text, raw (verbatim), file, number, pin (a secret number), env.*
 * and fail (in init). The listener "port" fails to start while another has its `port`.
 */
struct fixture {
    tickbox_clock *clock;
    tickbox_scheduler *scheduler;
    tickbox_error error;
    struct tb_text log;
    char *options; /* of the last probe to start: "text|raw|file|number|env..." */
    atomic_int inits;
    atomic_int destroys;
    atomic_int runs;
    atomic_bool ports[10];
    atomic_int events[10];
};

extern struct fixture fixture;

/* The scheduler is in UTC, and not started. */
void set_up(void);

/* Checks that every instance was destroyed. */
void tear_down(void);

/* Each writes main.ini and loads it. */
int load(const char *text);
int load_for(enum tb_purpose purpose, const char *text);

/* Starts the scheduler if need be, and lets time pass. */
void pass(tickbox_duration duration);

/* A job's spec, or NULL. It lasts until the configuration changes. */
const struct tb_job_spec *spec_of(const char *job);

/* A trigger of a job in words, which last until the next call. */
const char *words_of(const char *job, size_t trigger);

const char *logged(void);

struct refusal {
    const char *text;
    const char *message;
};

/* Checks that each file is refused with its message, and leaves no job behind. */
void check_refusals(const struct refusal *refusals, size_t count);

#endif
