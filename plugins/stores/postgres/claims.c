/* The second half of an exchange: asking for claims in a fair order, and reporting them. */
#include "store.h"

#include <errno.h>
#include <stdlib.h>

/* When work is due that another node had locked: it will have claimed it by then, or let go. */
#define CONTENDED_REVISIT (20 * TICKBOX_MILLISECOND)

/* A lease survives the failure of one renewal and a slow second one. */
enum { RENEWALS_PER_LEASE = 3, MOST_ROOM = 1 << 20 };

enum { ANSWER_MORE, ANSWER_NEXT_EXPIRY, ANSWER_PAUSES, ANSWER_CLAIMS, ANSWER_DATA, ANSWER_PAUSED };

/* A job with one-shots that are due. */
struct lane {
    const struct job *job;
    tickbox_instant due;
    size_t room;
    bool paused;
};

/* The job that has waited longest for a claim goes first, so that a backlog starves nobody. */
static int compare_lanes(const void *left, const void *right)
{
    const struct lane *const one = left;
    const struct lane *const other = right;

    if (one->job->turn != other->job->turn)
        return COMPARE(one->job->turn, other->job->turn);
    return COMPARE(one->due, other->due);
}

static struct value room_value(size_t room)
{
    return NUMBER(room < MOST_ROOM ? room : MOST_ROOM);
}

static void add_rooms(struct store *store, struct parameters *parameters,
                      const tickbox_exchange *exchange)
{
    struct buffer *const turns = &store->triggers_first;

    parameters_add_array(parameters, store->row_types[ROW_ROOM]);
    for (size_t queue = 0; queue < exchange->room_count; queue++) {
        if (queue == turns->size)
            buffer_add(turns, &(bool){true}, sizeof(bool));
        if (turns->failed) {
            turns->failed = false;
            connection_fail(&store->connection, -ENOMEM, "out of memory");
            return;
        }

        if (exchange->rooms[queue] > 0)
            parameters_add_row(parameters, WITH(NUMBER(queue), room_value(exchange->rooms[queue]),
                                                NUMBER(((const bool *)turns->bytes)[queue])));
    }
}

static void add_lanes(struct store *store, struct parameters *parameters,
                      tickbox_exchange *exchange, struct array_reader due_jobs)
{
    struct buffer lanes = {0};

    for (struct row row; array_next(&due_jobs, &row);) {
        const struct job *const job = roster_find(&store->jobs, row.texts[0]);

        if (!job || job->queue >= exchange->room_count || exchange->rooms[job->queue] == 0)
            continue;

        const struct lane lane = {job, row.numbers[1], exchange->one_shot_room(exchange, job->name),
                                  row.numbers[2] == 1};

        if (lane.room > 0)
            buffer_add(&lanes, &lane, sizeof lane);
    }
    if (lanes.failed)
        connection_fail(&store->connection, -ENOMEM, "out of memory");

    const size_t count = lanes.size / sizeof(struct lane);

    if (count > 1)
        qsort(lanes.bytes, count, sizeof(struct lane), compare_lanes);

    parameters_add_array(parameters, store->row_types[ROW_LANE]);
    for (size_t i = 0; i < count; i++) {
        const struct lane *const lane = (const struct lane *)lanes.bytes + i;
        const struct job *const job = lane->job;

        parameters_add_row(parameters, WITH(TEXT(job->name), NUMBER(job->queue),
                                            room_value(lane->room), NUMBER(job->exclusive),
                                            NUMBER(job->keys_exclusive), NUMBER(lane->paused)));
    }
    buffer_free(&lanes);
}

static void note_turn(struct store *store, const tickbox_item *item)
{
    struct job *const job = roster_find(&store->jobs, item->job);

    if (!job || job->queue >= store->triggers_first.size)
        return;

    ((bool *)store->triggers_first.bytes)[job->queue] = item->kind != TICKBOX_ITEM_TRIGGER;
    if (item->kind != TICKBOX_ITEM_TRIGGER)
        job->turn = store->attempt;
}

/* Returns the number of claims. */
static size_t report_claims(struct store *store, tickbox_exchange *exchange, PGresult *result)
{
    struct connection *const connection = &store->connection;
    struct array_reader claims = array_read(result, ANSWER_CLAIMS);
    struct array_reader data = array_read(result, ANSWER_DATA);
    struct row row;
    size_t count = 0;

    for (; !connection->status && array_next(&claims, &row); count++) {
        const tickbox_item item = {
            .job = row.texts[0],
            .kind = (tickbox_item_kind)row.numbers[1],
            .name = row.texts[2],
            .state = row.texts[3],
            .due = row.numbers[4],
            .flags = (unsigned)row.numbers[5],
            .priority = (int)row.numbers[6],
        };

        note_turn(store, &item);
        connection_check_host(connection, exchange->claimed(exchange, &item));
    }

    while (!connection->status && array_next(&data, &row))
        connection_check_host(connection,
                              exchange->datum(exchange, row.texts[0], row.texts[1], row.texts[2]));
    return count;
}

static void report_paused(struct connection *connection, tickbox_exchange *exchange,
                          struct array_reader names)
{
    for (struct row row; !connection->status && array_next(&names, &row);)
        connection_check_host(connection, exchange->paused(exchange, row.texts[0]));
    if (!connection->status)
        connection_check_host(connection, exchange->paused(exchange, NULL));
}

static tickbox_duration choose_revisit(const struct store *store, const struct row *answer,
                                       size_t claimed)
{
    const tickbox_duration renewal = store->lease / RENEWALS_PER_LEASE;
    const tickbox_duration expiry = answer->numbers[ANSWER_NEXT_EXPIRY];

    if (answer->numbers[ANSWER_MORE] && claimed > 0)
        return 0;
    if (answer->numbers[ANSWER_MORE] || expiry <= 0)
        return CONTENDED_REVISIT;
    return expiry < renewal ? expiry : renewal;
}

void claims_make(struct store *store, tickbox_exchange *exchange, struct array_reader due_jobs,
                 bool announce)
{
    struct parameters parameters = {0};
    struct row answer;

    parameters_add(&parameters, WITH(CALL_ARGUMENTS(store, exchange), NUMBER(announce),
                                     NUMBER(store->pauses_seen)));
    add_rooms(store, &parameters, exchange);
    add_lanes(store, &parameters, exchange, due_jobs);

    PGresult *const result =
        connection_call(&store->connection,
                        "CALL pg_temp.claim($1, $2, $3, $4, $5, $6, $7, $8, $9,"
                        " NULL, NULL, NULL, NULL, NULL, NULL)",
                        &parameters);

    if (!result)
        return;
    row_from_result(&answer, result, 0);

    const size_t claimed = report_claims(store, exchange, result);

    if (answer.numbers[ANSWER_PAUSES] != store->pauses_seen)
        report_paused(&store->connection, exchange, array_read(result, ANSWER_PAUSED));
    store->pauses_seen = answer.numbers[ANSWER_PAUSES];
    store->churn += claimed;
    exchange->revisit = choose_revisit(store, &answer, claimed);
    PQclear(result);
}
