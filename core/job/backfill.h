/* A backfill: one keyed item that goes through a job's past firings, one run after another. */
#ifndef TB_JOB_BACKFILL_H
#define TB_JOB_BACKFILL_H

#include "job/item.h"

/* If the item is one, moves it on from its firing at `planned`. It does not plan the item. */
void tb_backfill_advance(struct tb_item *item, tickbox_instant planned);

#endif
