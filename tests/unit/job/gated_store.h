/* SQLite behind a gate, at which a test can watch an exchange, hold it up or make it fail. */
#ifndef TESTS_GATED_STORE_H
#define TESTS_GATED_STORE_H

#include "plugin/plugins.h"
#include "store/requests.h"
#include "store/store.h"
#include "unit/rig.h"
#include "util/basics.h"

#include <stdio.h>
#include <string.h>
#include <tickbox/store.h>

enum { HOUR = 3600 };

static struct rig rig;
static const tickbox_store_functions *sqlite;
static atomic_bool closed;
static struct latch arrived = LATCH_INIT;
static struct latch opened = LATCH_INIT;
static int64_t closings;
static void (*after_exchange)(tickbox_exchange *exchange); /* or NULL */
static atomic_int failure;                                 /* of each exchange; or 0 */

static atomic_bool closes_at_a_start;
static const tickbox_fact *_Atomic foreign_fact; /* for the next exchange to write too; or NULL */
static tickbox_duration lease;                   /* that the store claims to have; or 0 */

static inline const tickbox_fact *find_fact(const tickbox_exchange *exchange, const char *prefix)
{
    for (size_t i = 0; i < exchange->fact_count; i++) {
        if (strncmp(exchange->facts[i].name, prefix, strlen(prefix)) == 0)
            return &exchange->facts[i];
    }
    return NULL;
}

static inline int exchange_with_foreign_fact(const tickbox_host *host, void *instance,
                                             tickbox_exchange *exchange, tickbox_news *news,
                                             tickbox_error *error)
{
    const tickbox_fact *const foreign = atomic_exchange(&foreign_fact, NULL);
    tickbox_fact facts[32];
    tickbox_exchange more = *exchange;

    if (!foreign || exchange->fact_count >= TB_COUNT(facts))
        return sqlite->exchange(host, instance, exchange, news, error);

    for (size_t i = 0; i < exchange->fact_count; i++)
        facts[i] = exchange->facts[i];
    facts[more.fact_count++] = *foreign;
    more.facts = facts;
    return sqlite->exchange(host, instance, &more, news, error);
}

static inline int exchange_at_gate(const tickbox_host *host, void *instance,
                                   tickbox_exchange *exchange, tickbox_news *news,
                                   tickbox_error *error)
{
    if (atomic_exchange(&closed, false) ||
        (find_fact(exchange, "run ") && atomic_exchange(&closes_at_a_start, false))) {
        latch_raise(&arrived);
        latch_await(&opened, closings);
    }

    int result = failure;

    if (result == 0)
        result = exchange_with_foreign_fact(host, instance, exchange, news, error);
    if (result == -ESTALE)
        failure = 0;
    if (after_exchange)
        after_exchange(exchange);
    return result;
}

static size_t items_read;
static tickbox_item_reader *host_reader;

static inline int count_item(const tickbox_claim *claim, void *argument)
{
    items_read++;
    return host_reader(claim, argument);
}

static inline int read_and_count(const tickbox_host *host, void *instance,
                                 const tickbox_item_query *query, tickbox_item_reader *read,
                                 void *argument, tickbox_error *error)
{
    host_reader = read;
    return sqlite->read_items(host, instance, query, count_item, argument, error);
}

static inline int open_with_lease(const tickbox_host *host, void *instance, const char *node_name,
                                  tickbox_store_access access, tickbox_store_traits *traits,
                                  tickbox_error *error)
{
    if (lease > 0)
        traits->lease = lease;
    return sqlite->open(host, instance, node_name, access, traits, error);
}

static inline void open_store(void)
{
    static tickbox_store_functions functions;
    static tickbox_plugin gated;
    const struct tb_plugin *plugin;
    char path[256];

    REQUIRE(tb_plugins_find(rig.scheduler, "sqlite", TICKBOX_PLUGIN_STORE, NULL, &plugin, NULL) ==
            0);
    sqlite = plugin->descriptor->functions;
    functions = *sqlite;
    functions.open = open_with_lease;
    functions.exchange = exchange_at_gate;
    functions.read_items = read_and_count;
    gated = *plugin->descriptor;
    gated.name = "gated";
    gated.functions = &functions;

    (void)snprintf(path, sizeof path, "path=%s", scratch_path("state.db"));
    REQUIRE(tickbox_plugin_register(rig.scheduler, &gated, NULL) == 0);
    REQUIRE(tickbox_store_open(rig.scheduler, PAIRS("plugin=gated", path), NULL) == 0);
    if (lease > 0 && rig.clock)
        tb_store_use_virtual_time(rig.scheduler);
}

static inline void open_store_and_start(void)
{
    open_store();
    rig_start(&rig);
}

static inline int succeed(tickbox_run *run, void *argument)
{
    (void)run;
    (void)argument;
    return 0;
}

static inline void begin(void)
{
    rig_open(&rig, "single-thread");
    open_store_and_start();
}

/* Holds up an exchange, which adding a job brings about. */
static inline void close_gate(void)
{
    closings++;
    closed = true;
    rig_add(&rig, "other", PAIRS("plugin=counter"));
    latch_await(&arrived, closings);
}

static inline void close_gate_at_a_start(void)
{
    closings++;
    closes_at_a_start = true;
}

static inline const char *trace_after_the_commit(int64_t seconds)
{
    latch_raise(&opened);
    rig_advance(&rig, seconds);
    return rig_trace(&rig);
}

static inline bool is_a_request_awaited(void)
{
    tb_lock(rig.scheduler);
    const bool is_awaited = tb_requests_are_awaited(tb_store_of(tb_jobs_of(rig.scheduler)));
    tb_unlock(rig.scheduler);
    return is_awaited;
}

static inline size_t count_in(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

#endif
