/* Gathering the store's reports, and applying them. */
#include "store/news.h"

#include "store/claim_item.h"
#include "store/clock_steps.h"
#include "store/job_facts.h"
#include "store/lanes.h"
#include "store/locks.h"
#include "store/peers.h"

#include <errno.h>

struct superseded {
    const char *job;
    const char *key;
    uint64_t ticket;
};

struct new_claim {
    const char *job;
    struct tb_claim *claim;
};

static struct tb_news *news_of(tickbox_news *callbacks)
{
    return TB_CONTAINER(callbacks, struct tb_news, callbacks);
}

/* ---- Gathering ---- */

static int note_reset(tickbox_news *callbacks)
{
    news_of(callbacks)->is_everything = true;
    return 0;
}

static int note_fact(tickbox_news *callbacks, const tickbox_fact *fact)
{
    struct tb_news *const news = news_of(callbacks);
    tickbox_fact *const copy = tb_array_add(&news->facts, sizeof *copy);

    if (copy)
        *copy = (tickbox_fact){.job = tb_arena_string(&news->strings, fact->job),
                               .name = tb_arena_string(&news->strings, fact->name),
                               .value = tb_arena_string(&news->strings, fact->value)};
    return copy && !news->strings.failed ? 0 : -ENOMEM;
}

static int note_lane(tickbox_news *callbacks, const tickbox_lane *lane)
{
    struct tb_news *const news = news_of(callbacks);
    tickbox_lane *const copy = tb_array_add(&news->lanes, sizeof *copy);

    if (copy)
        *copy = (tickbox_lane){tb_arena_string(&news->strings, lane->job),
                               tb_arena_string(&news->strings, lane->name), lane->count,
                               lane->first_due};
    return copy && !news->strings.failed ? 0 : -ENOMEM;
}

static int note_node(tickbox_news *callbacks, uint64_t id, const tickbox_node_status *status)
{
    struct tb_news *const news = news_of(callbacks);
    struct tb_live_node *const copy = tb_array_add(&news->nodes, sizeof *copy);

    if (copy) {
        *copy = (struct tb_live_node){id, *status};
        copy->status.node = tb_arena_string(&news->node_names, status->node);
    }
    return copy && !news->node_names.failed ? 0 : -ENOMEM;
}

static int note_refusal(tickbox_news *callbacks, size_t group)
{
    size_t *const added = tb_array_add(&news_of(callbacks)->refused, sizeof *added);

    if (added)
        *added = group;
    return added ? 0 : -ENOMEM;
}

bool tb_news_has_refused(const struct tb_news *news, size_t group)
{
    for (size_t i = 0; i < news->refused.count; i++) {
        if (((const size_t *)news->refused.elements)[i] == group)
            return true;
    }
    return false;
}

static int note_claim(tickbox_news *callbacks, const tickbox_claim *claim)
{
    struct tb_news *const news = news_of(callbacks);
    struct new_claim *const added = tb_array_add(&news->claims, sizeof *added);

    if (added)
        *added = (struct new_claim){tb_arena_string(&news->strings, claim->item.job),
                                    tb_claim_of_item(claim)};
    return added && added->job && added->claim ? 0 : -ENOMEM;
}

static int note_superseded(tickbox_news *callbacks, const char *job, const char *key,
                           uint64_t ticket)
{
    struct tb_news *const news = news_of(callbacks);
    struct superseded *const added = tb_array_add(&news->superseded, sizeof *added);

    if (added)
        *added = (struct superseded){tb_arena_string(&news->strings, job),
                                     tb_arena_string(&news->strings, key), ticket};
    return added && !news->strings.failed ? 0 : -ENOMEM;
}

void tb_news_clear(struct tb_news *news)
{
    for (size_t i = 0; i < news->claims.count; i++)
        tb_claim_discard(((struct new_claim *)news->claims.elements)[i].claim);
    tb_array_free(&news->facts);
    tb_array_free(&news->lanes);
    tb_array_free(&news->nodes);
    tb_array_free(&news->claims);
    tb_array_free(&news->superseded);
    tb_array_free(&news->refused);
    tb_arena_free(&news->strings);
    tb_arena_free(&news->node_names);
    *news = (struct tb_news){
        .callbacks = {note_reset, note_fact, note_lane, note_node, note_refusal, note_claim,
                      note_superseded},
    };
}

/* ---- Applying ---- */

static bool has_node(const struct tb_array *nodes, uint64_t id)
{
    for (size_t i = 0; i < nodes->count; i++) {
        if (((const struct tb_live_node *)nodes->elements)[i].id == id)
            return true;
    }
    return false;
}

static void take_nodes(struct tb_store *store)
{
    struct tb_news *const news = &store->news;
    struct tb_live_node *const nodes = news->nodes.elements;
    struct tb_jobs *const jobs = store->jobs;

    for (size_t i = 0; i < store->nodes.count; i++) {
        if (!has_node(&news->nodes, ((const struct tb_live_node *)store->nodes.elements)[i].id))
            news->concerns_everything = true;
    }

    store->peers = 0;
    for (size_t i = 0; i < news->nodes.count; i++) {
        nodes[i].status.self = nodes[i].id == store->lease.node;
        store->peers += !nodes[i].status.self;
        if (!nodes[i].status.self && nodes[i].status.started < jobs->served_since)
            jobs->served_since = nodes[i].status.started;
    }

    tb_array_free(&store->nodes);
    tb_arena_free(&store->node_names);
    store->nodes = news->nodes;
    store->node_names = news->node_names;
    news->nodes = (struct tb_array){0};
    news->node_names = (struct tb_arena){0};
}

static int sweep(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->stored_jobs) {
        tb_lanes_sweep(tb_stored_job_at(link));
        if (tb_facts_sweep(tb_stored_job_at(link)) < 0)
            return -ENOMEM;
    }
    return tb_facts_sweep(&store->whole);
}

int tb_news_apply(struct tb_store *store)
{
    struct tb_news *const news = &store->news;
    const tickbox_fact *const facts = news->facts.elements;

    if (!news->is_complete) {
        news->is_complete = true;
        store->generation += news->is_everything;
        take_nodes(store);
        tb_clock_steps_confirm(store);
    }

    for (; news->facts_applied < news->facts.count; news->facts_applied++) {
        if (tb_fact_receive(store, &facts[news->facts_applied]) < 0)
            return -ENOMEM;
    }
    for (size_t i = 0; i < news->lanes.count; i++) {
        if (tb_lane_receive(store, (const tickbox_lane *)news->lanes.elements + i) < 0)
            return -ENOMEM;
    }
    for (size_t i = 0; i < news->claims.count; i++) {
        if (!tb_stored_job_obtain(store, ((const struct new_claim *)news->claims.elements)[i].job))
            return -ENOMEM;
    }
    if (news->is_everything && sweep(store) < 0)
        return -ENOMEM;
    return tb_job_facts_take_data(store);
}

void tb_news_accept_claims(struct tb_store *store)
{
    struct tb_news *const news = &store->news;

    for (size_t i = 0; i < news->claims.count; i++) {
        const struct new_claim *const added = (const struct new_claim *)news->claims.elements + i;

        tb_claim_accept_item(added->claim, tb_job_lookup(store->jobs, added->job));
    }
    news->claims.count = 0;

    for (size_t i = 0; i < news->superseded.count; i++) {
        const struct superseded *const hold =
            (const struct superseded *)news->superseded.elements + i;
        const struct tb_job *const job = tb_job_lookup(store->jobs, hold->job);
        struct tb_item *const item = job ? tb_item_find(job, TB_ITEM_KEY, hold->key) : NULL;

        if (item && item->claim->ticket == hold->ticket)
            tb_claim_supersede(item->claim);
    }

    if (news->concerns_everything) {
        store->has_new_planners = true;
        tb_peers_review(store);
        tb_store_review(store);
        tb_store_locks_review(store);
    }
}
