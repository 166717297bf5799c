/* The two reads. They have a connection of their own, and ask for a page of rows at a time. */
#include "read.h"

#include "connect.h"
#include "rows.h"
#include "schema.h"

#include <errno.h>

#define READING_PATIENCE (5 * TICKBOX_SECOND)

enum { PAGE_ROWS = 4096 };

struct paging {
    struct connection *connection;
    size_t left;    /* of the query's limit */
    size_t missing; /* of the page that was asked for */
};

static struct paging begin_paging(struct store *store, size_t limit)
{
    struct connection *const connection = &store->reading;

    connection_allow(connection, READING_PATIENCE);
    connection_drain(connection);
    if (!connection->handle) {
        connect_to(connection, store->url, false);
        schema_check(connection, store->read_only ? SCHEMA_READ : SCHEMA_RESUME);
    }
    return (struct paging){connection, limit, 0};
}

/* Sets the size of the next page. There is none after one that was not full. */
static bool next_page(struct paging *paging)
{
    if (paging->connection->status || paging->missing > 0 || paging->left == 0)
        return false;
    paging->missing = paging->left < PAGE_ROWS ? paging->left : PAGE_ROWS;
    paging->left -= paging->missing;
    connection_extend(paging->connection);
    return true;
}

static void put_unsigned(struct writer *writer, uint64_t number)
{
    put_number(writer, number < INT64_MAX ? (int64_t)number : INT64_MAX);
}

struct record_reading {
    struct paging paging;
    tickbox_record_reader *read;
    void *argument;
    uint64_t before;
};

static void visit_record(struct reader fields, void *argument)
{
    struct record_reading *const reading = argument;
    const uint64_t position = (uint64_t)get_number(&fields);
    const char *const job = get_string(&fields);
    const tickbox_record record = get_run(get_row(&fields), job);

    reading->paging.missing--;
    reading->before = position;
    connection_check_host(reading->paging.connection,
                          reading->read(&record, position, reading->argument));
}

int store_read_records(const tickbox_host *host, void *instance, const tickbox_record_query *query,
                       tickbox_record_reader *read, void *argument, tickbox_error *error)
{
    struct record_reading reading = {begin_paging(instance, query->limit), read, argument,
                                     query->before};

    (void)host;
    while (next_page(&reading.paging)) {
        struct writer values = {0};

        put_string(&values, query->job);
        put_string(&values, query->key);
        put_string(&values, query->run);
        put_number(&values, query->since);
        put_boolean(&values, query->failures);
        put_unsigned(&values, reading.before);
        put_unsigned(&values, reading.paging.missing);
        connection_call(reading.paging.connection,
                        "SELECT tickbox.read_records($1, $2, $3, $4, $5, $6, $7)", &values,
                        visit_record, &reading);
    }
    return connection_finish(reading.paging.connection, error);
}

struct item_reading {
    struct paging paging;
    tickbox_item_reader *read;
    void *argument;
    tickbox_instant after_due;
    uint64_t after_ticket;
    struct item_room room;
};

static void visit_item(struct reader fields, void *argument)
{
    struct item_reading *const reading = argument;
    tickbox_claim claim;
    const bool complete = get_claim(fields, &reading->room, &claim);

    claim.adopted = false;
    reading->paging.missing--;
    reading->after_due = claim.item.due;
    reading->after_ticket = claim.item.ticket;
    connection_check_host(reading->paging.connection,
                          complete ? reading->read(&claim, reading->argument) : -ENOMEM);
}

int store_read_items(const tickbox_host *host, void *instance, const tickbox_item_query *query,
                     tickbox_item_reader *read, void *argument, tickbox_error *error)
{
    struct item_reading reading = {.paging = begin_paging(instance, query->limit),
                                   .read = read,
                                   .argument = argument,
                                   .after_due = query->after_due,
                                   .after_ticket = query->after_ticket};

    (void)host;
    while (next_page(&reading.paging)) {
        struct writer values = {0};

        put_string(&values, query->job);
        put_string(&values, query->key);
        put_string(&values, query->lane);
        put_number(&values, reading.after_due);
        put_unsigned(&values, reading.after_ticket);
        put_unsigned(&values, reading.paging.missing);
        put_number(&values, (int64_t)query->failed_id);
        put_string(&values, query->failed_key);
        put_string(&values, query->failed_trigger);
        connection_call(reading.paging.connection,
                        "SELECT tickbox.read_items($1, $2, $3, $4, $5, $6, $7, $8, $9)", &values,
                        visit_item, &reading);
    }
    item_room_free(&reading.room);
    return connection_finish(reading.paging.connection, error);
}
