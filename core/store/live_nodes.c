/* Looking up the nodes of the last news, and reading the names of facts that go with a node. */
#include "store/live_nodes.h"

#include "job/startup.h"

#include <stdlib.h>
#include <string.h>

enum { HEXADECIMAL = 16 };

const struct tb_live_node *tb_node_find(const struct tb_store *store, uint64_t id)
{
    const struct tb_live_node *const nodes = store->nodes.elements;

    for (size_t i = 0; i < store->nodes.count; i++) {
        if (nodes[i].id == id)
            return &nodes[i];
    }
    return NULL;
}

bool tb_node_is_live(const struct tb_store *store, uint64_t id)
{
    return id == store->lease.node || tb_node_find(store, id);
}

const char *tb_node_name(const struct tb_store *store, uint64_t id)
{
    const struct tb_live_node *const node = tb_node_find(store, id);

    return node ? node->status.node : NULL;
}

bool tb_node_is_named(const struct tb_store *store, const char *name)
{
    const struct tb_live_node *const nodes = store->nodes.elements;

    for (size_t i = 0; i < store->nodes.count; i++) {
        if (nodes[i].id != store->lease.node && tb_startup_names_node(name, nodes[i].status.node))
            return true;
    }
    return false;
}

struct tb_fact *tb_node_fact_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_fact, node_link);
}

uint64_t tb_node_fact_node(const struct tb_fact *fact)
{
    return strtoull(tb_fact_argument(fact), NULL, HEXADECIMAL);
}

const char *tb_node_fact_subject(const struct tb_fact *fact)
{
    const char *const end = strchrnul(tb_fact_argument(fact), ' ');

    return *end == ' ' ? end + 1 : end;
}
