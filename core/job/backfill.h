/* A backfill: one keyed item that goes through a job's past firings, one run after another. */
#ifndef TB_JOB_BACKFILL_H
#define TB_JOB_BACKFILL_H

#include "job/item.h"

#define TB_BACKFILL_KEY "backfill"

/* If the item is one, moves it on from its firing at `planned`. It does not plan the item. */
void tb_backfill_advance(struct tb_item *item, tickbox_instant planned);

/* Without the lock. Whether the job has a backfill that is neither over nor cancelled. */
bool tb_backfill_is_pending(struct tb_jobs *jobs, const char *job);

/* Without the lock: fails with -EEXIST if work under this key would replace a backfill. */
int tb_backfill_guard_key(struct tb_jobs *jobs, const char *job, const char *key,
                          tickbox_error *error);

#endif
