/* An exchange: its first half, the lease, and tidying up after many of them. */
#include "store.h"

#include <errno.h>
#include <sys/random.h>

enum {
    ANSWER_ALIVE,
    ANSWER_REPEATED,
    ANSWER_REAPED,
    ANSWER_NEXT_DUE,
    ANSWER_TAGS,
    ANSWER_DUE_JOBS,
    ANSWER_OUTDATED
};

/*
 * Each claim leaves dead entries at the head of an index, which every later claim wades through.
 * Autovacuum comes too seldom for that, and never to the table of offers.
 */
enum { VACUUM_CHURN = 50000, EXCHANGE_CHURN = 10 };

enum { LOCK_STRIPES = 32 };

/* The bit of the job's lock; see apply.sql. */
static int64_t stripe_of(const char *job)
{
    return INT64_C(1) << hash_text(0, job) % LOCK_STRIPES;
}

static int64_t stripes_of(const tickbox_change *changes)
{
    int64_t stripes = 0;

    for (const tickbox_change *change = changes; change; change = change->next)
        stripes |= stripe_of(change->item.job);
    return stripes;
}

static int64_t sole_stripes(const tickbox_exchange *exchange)
{
    int64_t stripes = exchange->clock_step ? -1 : stripes_of(exchange->requests);

    for (const tickbox_offer *offer = exchange->offers; offer; offer = offer->next)
        stripes |= stripe_of(offer->job);
    return stripes;
}

static bool was_applied(const struct store *store, const tickbox_exchange *exchange)
{
    return store->applied_before && store->applied_sequence == exchange->sequence;
}

static void add_scalars(const struct store *store, struct parameters *parameters,
                        const tickbox_exchange *exchange)
{
    int64_t prune_batch = PRUNE_BATCH;

    for (const tickbox_stored_record *stored = exchange->records; stored; stored = stored->next)
        prune_batch++;

    parameters_add(parameters,
                   WITH(CALL_ARGUMENTS(store, exchange), NUMBER(SCHEMA_VERSION), TEXT(store->node),
                        NUMBER(!store->joined), NUMBER(was_applied(store, exchange)),
                        NUMBER(exchange->clock_step), NUMBER(stripes_of(exchange->updates)),
                        NUMBER(sole_stripes(exchange)),
                        NUMBER(instant_add(exchange->now, -store->keep_history)),
                        NUMBER(instant_add(exchange->now, store->keep_history)),
                        NUMBER(prune_batch)));
}

static void add_updates(const struct store *store, struct parameters *parameters,
                        const tickbox_change *updates)
{
    parameters_add_array(parameters, store->row_types[ROW_UPDATE]);
    for (const tickbox_change *update = updates; update; update = update->next) {
        tickbox_item item = update->item;

        item.state = update->kind == TICKBOX_CHANGE_FINISH ? NULL : item.state;
        parameters_add_row(parameters, WITH(ITEM_FIELDS(&item), NUMBER(update->kind)));
    }
}

static void add_results(const struct store *store, struct parameters *parameters,
                        const tickbox_exchange *exchange)
{
    parameters_add_array(parameters, store->row_types[ROW_DATUM]);
    for (const tickbox_datum *datum = exchange->data; datum; datum = datum->next)
        parameters_add_row(parameters,
                           WITH(TEXT(datum->job), TEXT(datum->name), TEXT(datum->value)));

    parameters_add_array(parameters, store->row_types[ROW_RECORD]);
    for (const tickbox_stored_record *stored = exchange->records; stored; stored = stored->next) {
        struct value values[RECORD_TEXTS + RECORD_NUMBERS + 1] = {0};

        record_to_values(stored->record, values);
        parameters_add_row(parameters, values);
    }
}

static PGresult *apply(struct store *store, tickbox_exchange *exchange)
{
    struct parameters parameters = {0};
    struct requests requests = {0};

    add_scalars(store, &parameters, exchange);
    add_updates(store, &parameters, exchange->updates);
    offers_add(store, &parameters, exchange->offers);
    requests_add(store, &parameters, was_applied(store, exchange) ? NULL : exchange->requests,
                 &requests);
    add_results(store, &parameters, exchange);

    PGresult *const result = connection_call(
        &store->connection,
        "CALL pg_temp.apply($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16,"
        " $17, $18, $19, $20, $21, $22, NULL, NULL, NULL, NULL, NULL, NULL, NULL)",
        &parameters);

    if (result)
        requests_answer(&requests, array_read(result, ANSWER_TAGS));
    requests_free(&requests);
    return result;
}

/* Names need not differ, and the database may be restored from a backup, so an id is random. */
static void choose_id(struct store *store)
{
    while (!store->id && !store->connection.status) {
        if (getrandom(&store->id, sizeof store->id, 0) < 0 && errno != EINTR)
            connection_fail(&store->connection, -EIO, "cannot choose an id: %s",
                            SYSTEM_WORDS(errno));
    }
}

static void lose_lease(struct store *store, const tickbox_exchange *exchange, bool applied)
{
    if (applied) {
        store->applied_before = true;
        store->applied_sequence = exchange->sequence;
    }
    store->id = 0;
    store->joined = false;
    connection_fail(&store->connection, -ESTALE,
                    "this node's lease ran out, and other nodes have taken over its work");
}

static void report_outdated(struct connection *connection, tickbox_exchange *exchange,
                            struct array_reader triggers)
{
    for (struct row row; !connection->status && array_next(&triggers, &row);)
        connection_check_host(connection, exchange->outdated(exchange, row.texts[0], row.texts[1]));
}

/* Whether the exchange may give another node something to claim. */
static bool concerns_others(const tickbox_exchange *exchange)
{
    for (const tickbox_change *update = exchange->updates; update; update = update->next) {
        if (update->kind != TICKBOX_CHANGE_HOLD)
            return true;
    }
    return exchange->offers || exchange->requests;
}

/* The exchange is committed by now, and a failure here is none of its own. */
static void tidy_up(struct store *store)
{
    store->churn += EXCHANGE_CHURN;
    if (store->churn < VACUUM_CHURN || store->connection.status)
        return;

    store->churn = 0;
    connection_script(
        &store->connection,
        "VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON, TRUNCATE false) items, nodes, offers");
    (void)connection_finish(&store->connection, NULL);
}

void exchange_make(struct store *store, tickbox_exchange *exchange)
{
    struct row answer;

    store->attempt++;
    store->connection.notified = false;
    exchange->lease = store->lease;
    choose_id(store);

    /* A step touches every item. It must get to its end, even if only its repetition hears of it.
     */
    if (exchange->clock_step)
        connection_script(&store->connection, "SET statement_timeout = '1h'");

    PGresult *const result = apply(store, exchange);

    if (!result)
        return;
    row_from_result(&answer, result, 0);

    if (answer.numbers[ANSWER_ALIVE]) {
        /* Nodes that learn of a new one watch its lease. */
        const bool announce = !store->joined || answer.numbers[ANSWER_REPEATED] ||
                              answer.numbers[ANSWER_REAPED] || concerns_others(exchange);

        store->joined = true;
        store->offers_registered = true;
        exchange->next_due = answer.numbers[ANSWER_NEXT_DUE];
        report_outdated(&store->connection, exchange, array_read(result, ANSWER_OUTDATED));
        claims_make(store, exchange, array_read(result, ANSWER_DUE_JOBS), announce);
    } else {
        lose_lease(store, exchange, answer.numbers[ANSWER_REPEATED]);
    }
    PQclear(result);
    tidy_up(store);
}
