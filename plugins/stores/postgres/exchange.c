/* The calls on a node's main connection: opening, looking, exchanging, listening and leaving. */
#include "exchange.h"

#include "connect.h"
#include "input.h"
#include "reply.h"
#include "schema.h"

#include <errno.h>
#include <stdlib.h>

/* How often a node asks for news when it cannot listen for them. */
#define POLLING_INTERVAL (100 * TICKBOX_MILLISECOND)

#define LEAVING_PATIENCE (2 * TICKBOX_SECOND)

/* The server keeps the news for a node that it has found behind, so a second look is enough. */
enum { MOST_LOOKS = 3 };

/* Makes sure of a connection that is ready for use. */
static void prepare(struct store *store, tickbox_duration patience, enum schema_use use)
{
    struct connection *const connection = &store->connection;

    connection_allow(connection, patience);
    connection_drain(connection);
    if (connection->handle)
        return;

    connect_to(connection, store->url, !store->read_only);
    schema_check(connection, store->read_only ? SCHEMA_READ : use);
    if (store->read_only)
        return;

    /*
     * A pooler makes up the process id that it tells its client. Behind one, LISTEN could stay on a
     * connection that goes to somebody else after this transaction.
     */
    store->pooled = connection_number(connection, "SELECT ROW(pg_backend_pid()::bigint)") !=
                    PQbackendPID(connection->handle);
    if (!store->pooled)
        connection_script(connection, "SET idle_session_timeout = 0; LISTEN tickbox");
    store->unheard = use == SCHEMA_RESUME;
}

int store_open(const tickbox_host *host, void *instance, const char *node_name,
               tickbox_store_access access, tickbox_store_traits *traits, tickbox_error *error)
{
    struct store *const store = instance;

    (void)host;
    traits->shared = true;
    traits->lease = store->lease;
    store->read_only = access == TICKBOX_STORE_TO_READ;
    free(store->name);
    store->name = strdup(node_name);
    if (!store->name)
        return store_fail(error, -ENOMEM, "out of memory");

    prepare(store, PATIENCE, access == TICKBOX_STORE_TO_RUN ? SCHEMA_MIGRATE : SCHEMA_CREATE);
    return connection_finish(&store->connection, error);
}

/* Reports every fact and lane, and returns their version. */
static struct version look(struct store *store, tickbox_news *news, bool without_nodes)
{
    struct reply reply = {.connection = &store->connection,
                          .news = news,
                          .self = store->node,
                          .without_nodes = without_nodes};

    if (!store->connection.status)
        connection_check_host(&store->connection, news->reset(news));
    connection_call(&store->connection, "SELECT tickbox.look()", NULL, reply_read, &reply);
    return reply.version;
}

int store_look(const tickbox_host *host, void *instance, tickbox_news *news, tickbox_error *error)
{
    struct store *const store = instance;

    (void)host;
    prepare(store, PATIENCE, SCHEMA_RESUME);

    const struct version version = look(store, news, false);

    if (!store->connection.status) {
        if (version.era != store->news.era)
            store->exchanged = -1;
        store->news = version;
    }
    return connection_finish(&store->connection, error);
}

/* Discards the notifications so far, as the exchange that follows sees all that they tell of. */
static void forget_notifications(const struct connection *connection)
{
    for (PGnotify *note; connection->handle && (note = PQnotifies(connection->handle));)
        PQfreemem(note);
}

/* Calls until the node is no longer behind, with a look before each call that needs one. */
static void call_exchange(struct store *store, struct reply *reply)
{
    struct connection *const connection = &store->connection;
    struct version informed = store->news;
    bool behind = informed.era == 0;

    for (int looks = 0; !connection->status && looks < MOST_LOOKS; looks += behind) {
        struct writer input = {0};

        if (behind)
            informed = look(store, reply->news, true);
        put_exchange(&input, store, reply->exchange, informed);
        connection_call(connection, "CALL tickbox.exchange($1, $2, $3, $4, $5, $6, $7, NULL)",
                        &input, reply_read, reply);

        behind = reply->standing == STANDING_BEHIND;
        if (!behind)
            return;
    }
    connection_fail(connection, -EAGAIN, "this node cannot keep up with the others' changes");
}

int store_exchange(const tickbox_host *host, void *instance, tickbox_exchange *exchange,
                   tickbox_news *news, tickbox_error *error)
{
    struct store *const store = instance;
    struct connection *const connection = &store->connection;
    struct reply reply = {
        .connection = connection, .news = news, .exchange = exchange, .self = exchange->node};

    (void)host;
    if (store->node != exchange->node) {
        store->node = exchange->node;
        store->exchanged = -1;
        store->written = 0;
    }

    prepare(store, exchange->timeout, SCHEMA_RESUME);
    forget_notifications(connection);
    call_exchange(store, &reply);
    if (reply.standing == STANDING_GONE)
        connection_fail(connection, -ESTALE,
                        "this node's lease ran out, and other nodes have taken over its work");

    store->failed = connection->status != 0;
    if (!store->failed) {
        store->news = reply.version;
        store->exchanged = reply.version.number;
        store->written = reply.written;
        store->unheard = false;
        if (store->pooled && exchange->revisit > POLLING_INTERVAL)
            exchange->revisit = POLLING_INTERVAL;
    }
    return connection_finish(connection, error);
}

int store_wake_fd(const tickbox_host *host, void *instance)
{
    const struct store *const store = instance;

    (void)host;
    return store->connection.handle ? PQsocket(store->connection.handle) : -1;
}

bool store_has_news(const tickbox_host *host, void *instance, tickbox_sentence_visitor *expect,
                    void *argument)
{
    struct store *const store = instance;
    struct connection *const connection = &store->connection;
    bool has_news = store->unheard;

    (void)host;
    if (!connection->handle)
        return false;

    /* After a loss, an exchange connects again. If that fails, the host repeats it by itself. */
    connection_drain(connection);
    if (!connection->handle)
        return true;

    for (PGnotify *note; (note = PQnotifies(connection->handle)); PQfreemem(note)) {
        if (note->be_pid == PQbackendPID(connection->handle))
            continue;
        has_news = true;
        if (note->extra[0] && expect)
            expect(note->extra, argument);
    }
    return has_news;
}

/* If the server cannot be told, the lease runs out and has the same effect. */
void store_leave(struct store *store)
{
    if (store->node && store->connection.handle) {
        struct writer node = {0};

        prepare(store, LEAVING_PATIENCE, SCHEMA_RESUME);
        put_number(&node, (int64_t)store->node);
        connection_call(&store->connection, "CALL tickbox.leave($1)", &node, NULL, NULL);
    }
    connection_close(&store->connection);
}
