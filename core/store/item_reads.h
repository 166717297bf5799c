/* Reading the items in a store, to show them, to retry those that failed or to find a run. */
#ifndef TB_STORE_ITEM_READS_H
#define TB_STORE_ITEM_READS_H

#include "store/node.h"

/* The backend's functions of these names. The first is called without the lock. */
int64_t tb_store_read_items(struct tb_jobs *jobs, const tickbox_selector *selector,
                            tickbox_pending_visitor *visit, void *argument, tickbox_error *error);
int tb_store_retry(struct tb_jobs *jobs, const tickbox_selector *selector, tickbox_error *error);
int tb_store_interrupt_retry(struct tb_jobs *jobs, const tickbox_selector *selector,
                             tickbox_error *error);

#endif
