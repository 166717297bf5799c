/* What has failed for good, kept as items that never come due, so that it can be retried. */
#ifndef TB_JOB_FAILED_H
#define TB_JOB_FAILED_H

#include "job/backend.h"

/* Gives the backend such an item for a firing that is about to be closed. */
void tb_failed_keep(const struct tb_item *item, const struct tb_open_firing *firing,
                    const tickbox_record *record);

/* These two need no lock. The second makes the item that retries it; NULL without memory. */
bool tb_failed_is_selected(const struct tb_item *failed, const tickbox_selector *selector);
struct tb_item *tb_failed_revive(const struct tb_item *failed, tickbox_instant now);

/* The key of the stored schedule that it was a firing of, or NULL. Needs no lock. */
const char *tb_failed_schedule_key(const struct tb_item *failed);

/*
 * Retries it as an open firing of its key's item, so that the key's pause and its one run at a time
 * hold for it. It becomes the first thing that the item has due, and is due by `now`. Returns 1, or
 * 0 if the item is no stored schedule or has no room, or -ENOMEM. It does not plan the item.
 */
int tb_failed_rejoin(const struct tb_item *failed, struct tb_item *schedule, tickbox_instant now);

#endif
