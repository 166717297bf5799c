/* A backfill: one keyed item that goes through a job's past firings, one run after another. */
#ifndef TB_JOB_BACKFILL_H
#define TB_JOB_BACKFILL_H

#include "job/item.h"

#define TB_BACKFILL_KEY "backfill"

/* If the item is one, moves it on from its firing at `planned`. It does not plan the item. */
void tb_backfill_advance(struct tb_item *item, tickbox_instant planned);

/* Without the lock. Whether the job has a backfill that is neither over nor cancelled. */
bool tb_backfill_is_pending(struct tb_jobs *jobs, const char *job);

/* Keeps this scheduler's other calls off the key of a backfill while one is under way. */
struct tb_key_guard {
    struct tb_link link;
    const char *job; /* NULL while it guards nothing */
    bool is_for_backfill;
};

/*
 * Without the lock. The first fails with -EEXIST if work under this key would replace a backfill.
 * The guard begins all zero, may serve several keys, and is ended whatever the result.
 */
int tb_backfill_guard_key(struct tb_jobs *jobs, const char *job, const char *key,
                          struct tb_key_guard *guard, tickbox_error *error);
void tb_backfill_end_guard(struct tb_jobs *jobs, struct tb_key_guard *guard);

#endif
