/*
 * Each history is played in a process of its own, so that a failed assertion or a hang is a finding
 * like any other. This is how that process tells its story and its verdict to its parent.
 */
#ifndef EXPLORER_VERDICT_H
#define EXPLORER_VERDICT_H

#include "explorer/database.h"
#include "explorer/plan.h"

struct comparison {
    uint64_t records;
    uint64_t left_out; /* of those, the ones that could not be compared */
};

struct verdict {
    char rule[64];      /* the one that was broken; empty if none was */
    char details[1024]; /* how */
    uint64_t runs;
    struct comparison comparisons[BACKENDS]; /* of each with the one before it */
    size_t story_length;
    char story[4 << 20];
};

/* Calls `play` in a new process. The result lives until the next call. */
const struct verdict *verdict_of(void (*play)(const struct plan *plan), const struct plan *plan);

/* The rest is for that process, on one thread at a time. */
void story_add(const char *format, ...) TICKBOX_PRINTF(1, 2);
void verdict_count_runs(int runs);
void verdict_count_comparison(enum backend backend, int records, int left_out);

/* Ends the process. */
_Noreturn void violation(const char *rule, const char *format, ...) TICKBOX_PRINTF(2, 3);

/* For what the explorer itself needs in order to go on. */
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : violation("the explorer works", "%s:%d: %s", __FILE__, __LINE__, #condition))

/* For a call of the library whose last argument is `&error`. */
#define EXPECT_OK(call)                                                                            \
    do {                                                                                           \
        tickbox_error error = {""};                                                                \
        if ((call) < 0)                                                                            \
            violation("valid calls succeed", "%s: %s", #call, error.message);                      \
    } while (0)

#endif
