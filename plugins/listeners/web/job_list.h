/*
 * A copy of the health and of every job's status, in the order of the overview. Taking it needs the
 * scheduler's lock, so all visitors share one. Only the server's thread uses it.
 */
#ifndef WEB_JOB_LIST_H
#define WEB_JOB_LIST_H

#include "util/arena.h"

#include <tickbox/plugin.h>

/* In the order of the overview. A job is in the first that fits it. */
enum job_class { JOB_FAILING, JOB_RUNNING, JOB_WAITING, JOB_FINE, JOB_PAUSED, JOB_CLASSES };

enum { SHOWN_PROBLEMS = 5 };

struct listed_job {
    tickbox_job_status status; /* with only the strings that the overview shows */
    enum job_class class;
};

/* All zero is an empty one. */
struct job_list {
    struct tb_array jobs; /* of struct listed_job */
    const char *problems[SHOWN_PROBLEMS];
    size_t problem_count; /* also of those that are not kept */
    struct tb_arena memory;
    int64_t good_until; /* on the monotonic clock */
};

/* Takes a new copy, unless the last one is recent for what it cost. */
int job_list_update(struct job_list *list, const tickbox_host *host, tickbox_error *error);

void job_list_free(struct job_list *list);

#endif
