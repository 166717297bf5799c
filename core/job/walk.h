/*
 * Going through a long list of jobs or items without keeping the lock for all of it. A walk comes
 * once, in order, to each member that was in the list when it began and has not left since.
 */
#ifndef TB_JOB_WALK_H
#define TB_JOB_WALK_H

#include "job/job.h"

struct tb_walk {
    struct tb_link link; /* among the walks in progress */
    struct tb_jobs *jobs;
    const struct tb_link *visited; /* the list itself, before the first step */
    const struct tb_link *last;
    size_t work; /* since the lock was last left to others */
};

/* The list may be freed during the walk, once all its members have left it. */
void tb_walk_begin(struct tb_walk *walk, struct tb_jobs *jobs, const struct tb_link *list);
void tb_walk_end(struct tb_walk *walk);

/* The next member, or NULL. It keeps the lock. */
struct tb_link *tb_walk_step(struct tb_walk *walk);

/* The same, but after every few members it first drops the lock for a moment. */
struct tb_link *tb_walk_next(struct tb_walk *walk);

/* tb_walk_next() for a list of jobs, where one that has many triggers counts for more. */
struct tb_job *tb_walk_next_job(struct tb_walk *walk);

/* Drops the lock for long enough that a thread which waits for it gets it. */
void tb_jobs_yield(struct tb_jobs *jobs);

/* tb_job_find() for those that only look. It drops the lock if `*job` is NULL. */
int tb_job_find_yielding(struct tb_jobs *jobs, const char *name, struct tb_job **job,
                         tickbox_error *error);

void tb_walks_skip(const struct tb_jobs *jobs, const struct tb_link *link);

/* The only way to take a job or an item out of its list. */
static inline void tb_jobs_unlist(const struct tb_jobs *jobs, struct tb_link *link)
{
    if (!tb_list_is_empty(&jobs->walks))
        tb_walks_skip(jobs, link);
    tb_list_remove(link);
}

#endif
