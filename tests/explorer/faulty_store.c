/* The store plugin that forwards to a real one, and injects the faults of a plan. */
#include "explorer/faulty_store.h"

#include "explorer/describe.h"
#include "explorer/loading.h"
#include "explorer/verdict.h"
#include "explorer/world.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

struct store {
    struct node *node;
    struct tb_plugin_instance *real;
    const tickbox_store_functions *functions;
    bool shared;
    uint64_t id;             /* of the node in its last exchange that reached the database */
    uint64_t sequence;       /* of that exchange */
    struct moment first_try; /* when it first reached the database */
};

/* ---- Leases -------------------------------------------------------------------------------- */

static struct lease *find_lease(struct leases *leases, uint64_t node)
{
    for (int i = 0; i < leases->count; i++) {
        if (leases->all[i].node == node)
            return &leases->all[i];
    }
    return NULL;
}

static void renew(struct node *node, const tickbox_exchange *exchange)
{
    struct leases *const leases = &node->world->leases;
    struct lease *lease = find_lease(leases, exchange->node);

    if (!lease) {
        REQUIRE(leases->count < MAX_OPERATIONS);
        lease = &leases->all[leases->count++];
        *lease = (struct lease){.node = exchange->node, .holder = node, .joined = exchange->now};
    }
    lease->renewed = node_time(node);
}

static void forget(struct leases *leases, struct lease *lease)
{
    if (lease->abandoned)
        tb_plugin_instance_free(lease->abandoned);
    *lease = leases->all[--leases->count];
}

static void notify_all_but(struct world *world, const struct node *writer)
{
    EACH_NODE (node)
        node->has_news = node->has_news || node != writer;
}

void leases_expire(struct world *world)
{
    world_lock(world);
    for (int i = world->leases.count - 1; i >= 0; i--) {
        struct lease *const lease = &world->leases.all[i];

        if (lease->renewed + LEASE > world->time)
            continue;
        evidence_tell(world->evidence, world->time, 0, "  the lease that was renewed at %.6f ends",
                      in_seconds(lease->renewed));
        if (!lease->abandoned)
            node_note_end_of_lease(lease->holder);
        database_end_lease(world->database, lease->node);
        forget(&world->leases, lease);
        notify_all_but(world, NULL);
    }
    world_unlock(world);
}

void leases_free(struct world *world)
{
    while (world->leases.count > 0)
        forget(&world->leases, world->leases.all);
}

/* ---- Exchanges ----------------------------------------------------------------------------- */

static int fail(tickbox_error *error)
{
    (void)snprintf(error->message, sizeof error->message, "the connection is cut");
    return -EIO;
}

static bool is_cut_off(struct node *node)
{
    world_lock(node->world);
    const bool cut_off = node_is_cut_off(node);
    world_unlock(node->world);
    return cut_off;
}

enum fate { FATE_PASSES, FATE_NOT_SENT, FATE_REPLY_LOST };

/* Lets the node's fault happen, if this is the exchange for it. */
static enum fate meet_fate(struct node *node)
{
    struct fault *const fault = &node->fault;
    enum fate fate = FATE_PASSES;

    world_lock(node->world);
    if (node_is_cut_off(node)) {
        fate = FATE_NOT_SENT;
    } else if (fault->kind != FAULT_NONE && !fault->point.after_a_start &&
               fault->point.exchanges-- <= 0) {
        fate = fault->point.commits ? FATE_REPLY_LOST : FATE_NOT_SENT;
        node_suffer_fault(node);
    }
    node->store_failed = fate != FATE_PASSES;
    node->failed_exchanges += node->store_failed;
    world_unlock(node->world);
    return fate;
}

/* The call of the store that this thread is making. */
static _Thread_local struct {
    struct world *world;
    tickbox_news callbacks; /* the host's */
    tickbox_instant now;
    enum fate fate;
} current;

/*
 * A shared store must learn that its news did not arrive, or it would not report them again. It
 * reports the nodes in each call, so failing here fails the call after its commit.
 */
static int report_node(tickbox_news *news, uint64_t id, const tickbox_node_status *status)
{
    tickbox_node_status in_virtual_time = *status;

    if (current.fate == FATE_REPLY_LOST)
        return -EIO;

    world_lock(current.world);
    const struct lease *const lease = find_lease(&current.world->leases, id);
    in_virtual_time.started = lease ? lease->joined : current.now;
    world_unlock(current.world);
    return current.callbacks.node(news, id, &in_virtual_time);
}

static void intercept(tickbox_news *news, const struct node *node, enum fate fate)
{
    current.world = node->world;
    current.callbacks = *news;
    current.now = tickbox_scheduler_now(node->scheduler);
    current.fate = fate;
    news->node = report_node;
}

/* Returns 0 or -ESTALE. */
static int forward_exchange(const struct store *store, tickbox_exchange *exchange,
                            tickbox_news *news, enum fate fate)
{
    tickbox_error error;

    /* No history depends on how fast the database is. */
    exchange->timeout = TICKBOX_HOUR;

    intercept(news, store->node, fate);
    const int result =
        store->functions->exchange(store->real->host, store->real->state, exchange, news, &error);
    *news = current.callbacks;

    if (result != 0 && result != -ESTALE && !(fate == FATE_REPLY_LOST && store->shared))
        violation("the store works", "%s", error.message);
    return result == -ESTALE ? result : 0;
}

static void tell_item(struct node *node, const char *what, int kind, const tickbox_item *item)
{
    node_tell(node, "      %s %d: %s/%s in '%s' [%s]", what, kind, item->job,
              item->key ? item->key : "-", item->lane ? item->lane : "",
              item->state ? item->state : "");
}

static void tell_details(struct node *node, const tickbox_exchange *exchange, int result)
{
    node_tell(node, "    exchange %" PRIu64 " of %" PRId64 " gives %d%s, step %g",
              exchange->sequence, (int64_t)exchange->node, result,
              exchange->adopt ? ", adopts" : "", in_seconds(exchange->clock_step));
    EACH_IN (tickbox_update, update, exchange->updates, exchange->update_count)
        tell_item(node, "update", (int)update->kind, &update->item);
    EACH_IN (tickbox_request, request, exchange->requests, exchange->request_count)
        tell_item(node, request->answer == TICKBOX_ANSWER_AGAIN ? "put off request" : "request",
                  (int)request->kind, &request->item);
    EACH_IN (tickbox_fact, fact, exchange->facts, exchange->fact_count)
        node_tell(node, "      fact %zu: %s, %s = %s", fact->group, fact->job, fact->name,
                  fact->value ? fact->value : "(deleted)");
    EACH_IN (tickbox_take, take, exchange->takes, exchange->take_count)
        node_tell(node, "      take %zu: %zu of %s in '%s'", take->group, take->count, take->job,
                  take->lane);
}

static void note_exchange(struct store *store, const tickbox_exchange *exchange, int result)
{
    struct node *const node = store->node;
    struct world *const world = node->world;
    const size_t writes = exchange->update_count + exchange->request_count + exchange->fact_count +
                          exchange->take_count + exchange->record_count;

    if (world->detailed)
        tell_details(node, exchange, result);
    if (exchange->node != store->id || exchange->sequence != store->sequence)
        store->first_try = (struct moment){++world->evidence->order, node_time(node)};
    store->sequence = exchange->sequence;
    if (result != 0 || !store->shared)
        return;

    if (writes > 0 || world->has_inbox || exchange->clock_step != 0 || exchange->node != store->id)
        notify_all_but(world, node);
    world->has_inbox = world->has_inbox && store->first_try.order != world->evidence->order;
    store->id = exchange->node;
    renew(node, exchange);
}

static int exchange(const tickbox_host *host, void *instance, tickbox_exchange *exchange,
                    tickbox_news *news, tickbox_error *error)
{
    struct store *const store = instance;
    struct node *const node = store->node;
    const enum fate fate = meet_fate(node);

    (void)host;
    if (fate == FATE_NOT_SENT)
        return fail(error);

    const int result = forward_exchange(store, exchange, news, fate);

    world_lock(node->world);
    note_exchange(store, exchange, result);
    node->failed_exchanges += result == -ESTALE;
    exchange->revisit = TICKBOX_FOREVER;
    if (exchange->store_time != TICKBOX_NEVER)
        exchange->store_time = START + node_time(node);
    if (fate == FATE_PASSES) {
        node->has_news = false;
        node->heard = (struct moment){++node->world->evidence->order, node_time(node)};
        node->fetched = store->first_try;
    }
    world_unlock(node->world);
    return fate == FATE_PASSES ? result : fail(error);
}

/* ---- The other functions ------------------------------------------------------------------- */

static int open_store(const tickbox_host *host, void *instance, const char *node_name,
                      tickbox_store_access access, tickbox_store_traits *traits,
                      tickbox_error *error)
{
    struct store *const store = instance;
    const int result = store->functions->open(store->real->host, store->real->state, node_name,
                                              access, traits, error);

    (void)host;
    store->shared = traits->shared;
    if (traits->shared)
        traits->lease = LEASE;
    return result;
}

static int look(const tickbox_host *host, void *instance, tickbox_news *news, tickbox_error *error)
{
    const struct store *const store = instance;

    (void)host;
    if (is_cut_off(store->node))
        return fail(error);
    intercept(news, store->node, FATE_PASSES);
    const int result = store->functions->look(store->real->host, store->real->state, news, error);
    *news = current.callbacks;
    return result;
}

static int read_records(const tickbox_host *host, void *instance, const tickbox_record_query *query,
                        tickbox_record_reader *read, void *argument, tickbox_error *error)
{
    const struct store *const store = instance;

    (void)host;
    if (is_cut_off(store->node))
        return fail(error);
    return store->functions->read_records(store->real->host, store->real->state, query, read,
                                          argument, error);
}

static int read_items(const tickbox_host *host, void *instance, const tickbox_item_query *query,
                      tickbox_item_reader *read, void *argument, tickbox_error *error)
{
    const struct store *const store = instance;

    (void)host;
    if (is_cut_off(store->node))
        return fail(error);
    return store->functions->read_items(store->real->host, store->real->state, query, read,
                                        argument, error);
}

static int no_wake_fd(const tickbox_host *host, void *instance)
{
    (void)host;
    (void)instance;
    return -1;
}

static bool no_news(const tickbox_host *host, void *instance, tickbox_sentence_visitor *expect,
                    void *argument)
{
    (void)host;
    (void)instance;
    (void)expect;
    (void)argument;
    return false;
}

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    struct store *const store = instance;

    (void)host;
    (void)name;
    (void)error;
    store->node = node_being_loaded();
    store->real = database_new_store(store->node->world->database);
    store->functions = store->real->descriptor->functions;
    return 0;
}

static void destroy(const tickbox_host *host, void *instance)
{
    const struct store *const store = instance;
    struct world *const world = store->node->world;

    (void)host;
    world_lock(world);

    struct lease *const lease = find_lease(&world->leases, store->id);
    if (!lease)
        tb_plugin_instance_free(store->real);
    else
        lease->abandoned = store->real;

    /* After a failure, the real store may have no connection on which to say that it leaves. */
    if (lease && !node_is_cut_off(store->node) && !store->node->store_failed) {
        forget(&world->leases, lease);
        notify_all_but(world, store->node);
    }
    world_unlock(world);
}

static const tickbox_store_functions functions = {
    .version = TICKBOX_STORE_VERSION,
    .open = open_store,
    .look = look,
    .exchange = exchange,
    .wake_fd = no_wake_fd,
    .has_news = no_news,
    .read_records = read_records,
    .read_items = read_items,
};

const tickbox_plugin faulty_store = {
    .abi_version = TICKBOX_ABI_VERSION,
    .size = sizeof faulty_store,
    .kind = TICKBOX_PLUGIN_STORE,
    .name = "faulty",
    .help = "a real store behind a connection that fails",
    .instance_size = sizeof(struct store),
    .init = init,
    .destroy = destroy,
    .functions = &functions,
};
