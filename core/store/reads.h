/*
 * Reading what the node has no copy of. Reads wait for no exchange, and no exchange waits for them.
 */
#ifndef TB_STORE_READS_H
#define TB_STORE_READS_H

#include "store/node.h"

/* The backend's functions of these names, which are called without the lock. */
int tb_store_read_records(struct tb_jobs *jobs, const tickbox_selector *selector,
                          tickbox_record_visitor *visit, void *argument, tickbox_error *error);
int tb_store_read_nodes(struct tb_jobs *jobs, tickbox_node_visitor *visit, void *argument);

#endif
