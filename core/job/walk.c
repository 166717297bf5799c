/* Walks that keep their place while the lock is dropped and their list changes. */
#include "job/walk.h"

#include "util/error.h"
#include "util/nearest.h"

#include <stdio.h>

/* Copying the status of this many jobs takes a few tenths of a millisecond at most. */
enum { BATCH = 128 };

void tb_walk_begin(struct tb_walk *walk, struct tb_jobs *jobs, const struct tb_link *list)
{
    tb_assert_locked(jobs->scheduler);
    *walk = (struct tb_walk){.jobs = jobs, .visited = list, .last = list->previous};
    tb_list_append(&jobs->walks, &walk->link);
}

void tb_walk_end(struct tb_walk *walk)
{
    tb_list_remove(&walk->link);
}

struct tb_link *tb_walk_step(struct tb_walk *walk)
{
    if (walk->visited == walk->last)
        return NULL;

    struct tb_link *const next = walk->visited->next;

    walk->visited = next;
    return next;
}

/* A mutex is not fair: without a sleep, this thread would have it back before another woke. */
void tb_jobs_yield(struct tb_jobs *jobs)
{
    tb_lock_stand_back(&jobs->scheduler->lock);
}

struct tb_link *tb_walk_next(struct tb_walk *walk)
{
    if (walk->work >= BATCH) {
        walk->work = 0;
        tb_jobs_yield(walk->jobs);
    }
    walk->work++;
    return tb_walk_step(walk);
}

struct tb_job *tb_walk_next_job(struct tb_walk *walk)
{
    struct tb_link *const link = tb_walk_next(walk);

    if (!link)
        return NULL;
    walk->work += tb_job_at(link)->triggers_by_name.count / 2;
    return tb_job_at(link);
}

void tb_walks_skip(const struct tb_jobs *jobs, const struct tb_link *link)
{
    TB_LIST_EACH (each, &jobs->walks) {
        struct tb_walk *const walk = TB_CONTAINER(each, struct tb_walk, link);

        if (walk->visited == link)
            walk->visited = link->previous;
        if (walk->last == link)
            walk->last = link->previous;
    }
}

int tb_job_find_yielding(struct tb_jobs *jobs, const char *name, struct tb_job **job,
                         tickbox_error *error)
{
    struct tb_nearest nearest = {.typed = name};
    char suggestion[sizeof error->message];
    struct tb_walk walk;

    if (!name || !error || tb_job_lookup(jobs, name))
        return tb_job_find(jobs, name, job, error);

    *job = NULL;
    tb_walk_begin(&walk, jobs, &jobs->all);
    for (const struct tb_job *other; (other = tb_walk_next_job(&walk));) {
        if (other->spec)
            tb_nearest_offer(&nearest, other->name);
        if (nearest.name == other->name) {
            (void)snprintf(suggestion, sizeof suggestion, "%s", other->name);
            nearest.name = suggestion;
        }
    }
    tb_walk_end(&walk);
    return tb_job_fail_unknown(name, nearest.name, error);
}
