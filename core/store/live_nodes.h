/* Which nodes are alive, as far as this one has heard, and which node a fact goes with. */
#ifndef TB_STORE_LIVE_NODES_H
#define TB_STORE_LIVE_NODES_H

#include "store/facts.h"

/* NULL unless the store has reported it as live. */
const struct tb_live_node *tb_node_find(const struct tb_store *store, uint64_t id);

bool tb_node_is_live(const struct tb_store *store, uint64_t id);
const char *tb_node_name(const struct tb_store *store, uint64_t id); /* NULL unless it is live */

/* For a fact that goes with a node: from its `node_link`; that node; and the rest of its name. */
struct tb_fact *tb_node_fact_at(struct tb_link *link);
uint64_t tb_node_fact_node(const struct tb_fact *fact);
const char *tb_node_fact_subject(const struct tb_fact *fact);

/* Whether a live node has the name that a run of @reboot or @start is for. */
bool tb_node_is_named(const struct tb_store *store, const char *name);

#endif
