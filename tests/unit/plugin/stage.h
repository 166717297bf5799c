/* One started scheduler with a listener, for tests that run plugins and look at what came of it. */
#ifndef TESTS_PLUGIN_STAGE_H
#define TESTS_PLUGIN_STAGE_H

#include "unit/harness.h"

#include <sys/types.h>
#include <tickbox/plugin.h>

#define STAGE_START (1800000000 * TICKBOX_SECOND)

/* With a `clock`, the scheduler is on a new virtual one, at STAGE_START. */
tickbox_scheduler *stage_open(tickbox_clock **clock);

/* Frees the scheduler, after which the log can still be read. */
void stage_close(void);

/* Whether the jobs that are added from now on are isolated. */
void stage_isolate(bool isolate);

int stage_try_to_add(const char *job, const char *const *settings, tickbox_error *error);
void stage_add(const char *job, const char *const *settings);

/* Forgets the output so far, and makes a run due: a one-shot if there is a `key`. */
void stage_begin(const char *job, const char *key, const char *const *data);

/* Waits for the oldest record that has not been taken. It lives until the stage is next opened. */
const tickbox_record *stage_take_record(void);
size_t stage_records_left(void);

/* stage_begin() without a key, and stage_take_record(). */
const tickbox_record *stage_run(const char *job);

/* Copies, each valid until the next call of any. Every line ends with a newline. */
const char *stage_output(void);
const char *stage_errors(void); /* the part of the output that was for standard error */
const char *stage_log(void);

/* Waits for output that has `label`, and returns the number after that. */
pid_t stage_await_number(const char *label);

/* Whether a process that need not be ours is running. A zombie is not. */
bool is_alive(pid_t pid);

/* Waits until a process that need not be ours has ended. */
void await_death(pid_t pid);

/* Whether this process has a child, living or not. */
bool has_children(void);

const char *build_path(const char *relative);

/* Defines two tests for each ROW(scenario) of a list. The file's own play() plays a scenario. */
/* clang-format off */
#define TESTS_BOTH_WAYS(LIST) \
    LIST(STAGE_FUNCTIONS) const struct test tests[] = {LIST(STAGE_ENTRIES) {NULL, NULL}}
#define STAGE_FUNCTIONS(scenario) \
    static void scenario##_in_process(void) { stage_isolate(false); play(scenario); } \
    static void scenario##_isolated(void) { stage_isolate(true); play(scenario); }
#define STAGE_ENTRIES(scenario) TEST(scenario##_in_process), TEST(scenario##_isolated),
/* clang-format on */

#endif
