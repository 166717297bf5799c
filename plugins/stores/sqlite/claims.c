/* Claiming what is due: each queue's room is shared out among the lanes whose turn it is. */
#include "store.h"

#include <stdlib.h>
#include <string.h>

/* Each job with a claim adds pages to the commit, so much room goes to a few jobs at a time. */
enum { MOST_LANES = 16 };

struct claim {
    struct place place;
    struct job *job;
    size_t name; /* offsets in the store's `texts` */
    size_t state;
    tickbox_item_kind kind;
    unsigned flags;
};

enum {
    COLUMN_ID,
    COLUMN_DUE,
    COLUMN_PRIORITY,
    COLUMN_KIND,
    COLUMN_FLAGS,
    COLUMN_NAME,
    COLUMN_STATE
};

#define FLAGS        "flags & ~128 | iif(kind = 0 AND definition IS NULL, 128, 0)" /* removed */
#define SELECT_ITEMS "SELECT id, due, priority, kind, " FLAGS ", name, state FROM items"
#define CLAIMABLE    " WHERE job = ?1 AND claim < ?2"
#define IN_ORDER     " ORDER BY due, priority DESC, id"

/* By lane, and by whether the job is paused. A job has few triggers, so they need no index. */
static const char *const lane_queries[LANE_KINDS][2] = {
    [LANE_TRIGGERS] = {SELECT_ITEMS CLAIMABLE " AND kind = 0", SELECT_ITEMS
                       " INDEXED BY items_by_name" CLAIMABLE " AND kind = 0 AND flags & 8"},
    [LANE_ONE_SHOTS] = {SELECT_ITEMS " INDEXED BY one_shots" CLAIMABLE " AND kind > 0" IN_ORDER,
                        SELECT_ITEMS " INDEXED BY notable" CLAIMABLE
                                     " AND kind > 0 AND flags & 8 AND " SQL_NOTABLE IN_ORDER},
};

static enum lane_kind kind_of(const struct lane *lane)
{
    return (enum lane_kind)(lane - lane->job->lanes);
}

static size_t claim_count(const struct store *store)
{
    return store->claims.size / sizeof(struct claim);
}

static struct claim *claim_at(const struct store *store, size_t index)
{
    return (struct claim *)store->claims.bytes + index;
}

static int compare_claims(const void *left, const void *right)
{
    return place_compare(&((const struct claim *)left)->place,
                         &((const struct claim *)right)->place);
}

static void sort_claims(struct store *store, size_t from)
{
    if (claim_count(store) > from + 1)
        qsort(claim_at(store, from), claim_count(store) - from, sizeof(struct claim),
              compare_claims);
}

static size_t keep_text(struct store *store, sqlite3_stmt *row, int column)
{
    const char *const text = database_text(&store->database, row, column);

    return text ? buffer_add(&store->texts, text, strlen(text) + 1) : 0;
}

static void add_claim(struct store *store, struct job *job, struct place place, sqlite3_stmt *row)
{
    const struct claim claim = {
        .place = place,
        .job = job,
        .name = keep_text(store, row, COLUMN_NAME),
        .state = keep_text(store, row, COLUMN_STATE),
        .kind = (tickbox_item_kind)sqlite3_column_int(row, COLUMN_KIND),
        .flags = (unsigned)sqlite3_column_int(row, COLUMN_FLAGS),
    };

    buffer_add(&store->claims, &claim, sizeof claim);
}

static void leave_in_lane(struct lane *lane, struct place place)
{
    if (place_compare(&place, &lane->first) < 0)
        lane->first = place;
}

/* Adds the first `limit` due items of a lane to the claims, and finds the first of the rest. */
static void read_lane(struct store *store, struct lane *lane, size_t limit)
{
    const bool in_order = kind_of(lane) == LANE_ONE_SHOTS;
    const size_t start = claim_count(store);
    sqlite3_stmt *const row =
        database_query(&store->database, lane_queries[kind_of(lane)][lane->job->paused],
                       WITH(TEXT(lane->job->name), NUMBER(store->first_stamp)));

    lane->first.due = TICKBOX_NEVER;
    while (database_step(&store->database, row)) {
        const struct place place = {sqlite3_column_int64(row, COLUMN_DUE),
                                    sqlite3_column_int64(row, COLUMN_ID),
                                    sqlite3_column_int(row, COLUMN_PRIORITY)};
        const bool wanted = in_order ? claim_count(store) - start < limit : limit > 0;

        /* A lane that is left empty keeps a row number, which orders it when it fills again. */
        if (lane->first.due == TICKBOX_NEVER)
            lane->first.row = place.row;

        if (wanted && place.due <= store->agenda.now) {
            add_claim(store, lane->job, place, row);
            continue;
        }
        leave_in_lane(lane, place);
        if (in_order)
            break;
    }
    sqlite3_reset(row);

    if (claim_count(store) - start > limit) {
        sort_claims(store, start);
        leave_in_lane(lane, claim_at(store, start + limit)->place);
        store->claims.size = (start + limit) * sizeof(struct claim);
    }
}

static void settle_doubts(struct store *store)
{
    for (struct job *job; (job = agenda_take_doubtful(&store->agenda));) {
        job->paused = database_number(&store->database, "SELECT 1 FROM paused WHERE name = ?1",
                                      WITH(TEXT(job->name)), 0);

        for (size_t kind = 0; kind < LANE_KINDS; kind++) {
            read_lane(store, &job->lanes[kind], 0);
            agenda_put(&store->agenda, &job->lanes[kind]);
        }
    }
}

/* How many items the host would take from a lane, if its queue had room. */
static size_t lane_room(const struct store *store, tickbox_exchange *exchange,
                        const struct lane *lane)
{
    if (kind_of(lane) == LANE_TRIGGERS)
        return SIZE_MAX;

    const size_t room = exchange->one_shot_room(exchange, lane->job->name);
    const size_t taken = lane->job->round == store->round ? lane->job->one_shots : 0;

    return room > taken ? room - taken : 0;
}

/* Claims up to `limit` items of a lane, and returns how many there were. */
static size_t serve_lane(struct store *store, struct lane *lane, size_t limit)
{
    struct job *const job = lane->job;
    const size_t start = claim_count(store);

    read_lane(store, lane, limit);
    for (size_t i = start; i < claim_count(store); i++)
        database_run(&store->database,
                     "UPDATE OR FAIL items SET claim = ?2, presumed = flags & 1, flags = flags | ?3"
                     " WHERE id = ?1",
                     WITH(NUMBER(claim_at(store, i)->place.row), NUMBER(store->stamp),
                          NUMBER(job->presume ? TICKBOX_ITEM_PRESUMED : 0)));

    const size_t count = claim_count(store) - start;

    if (job->round != store->round)
        job->one_shots = 0;
    job->round = store->round;
    if (kind_of(lane) == LANE_ONE_SHOTS)
        job->one_shots += count;
    agenda_note_served(&store->agenda, lane);
    return count;
}

/*
 * Serves each of the first lanes of a queue once, with an equal share. Returns the claims made.
 * Lanes whose job has no room are set aside in the store's `lanes`.
 */
static size_t share_out(struct store *store, tickbox_exchange *exchange, size_t queue, size_t room)
{
    struct lane *lanes[MOST_LANES];
    size_t rooms[MOST_LANES];
    size_t count = 0;
    size_t claimed = 0;

    for (struct lane *lane;
         count < room && count < MOST_LANES && (lane = agenda_take_ready(&store->agenda, queue));) {
        rooms[count] = lane_room(store, exchange, lane);
        if (rooms[count] > 0)
            lanes[count++] = lane;
        else
            buffer_add(&store->lanes, &lane, sizeof(struct lane *));
    }

    for (size_t i = 0; i < count; i++) {
        const size_t share = (room - claimed) / (count - i);

        claimed += serve_lane(store, lanes[i], share < rooms[i] ? share : rooms[i]);
        agenda_put(&store->agenda, lanes[i]);
    }
    return claimed;
}

static void report_data(struct store *store, tickbox_exchange *exchange, const char *job)
{
    struct database *const database = &store->database;
    sqlite3_stmt *const row =
        database_query(database, "SELECT name, value FROM data WHERE job = ?1", WITH(TEXT(job)));

    while (database_step(database, row)) {
        const char *const name = database_text(database, row, 0);
        const char *const value = database_text(database, row, 1);

        if (!database->status)
            database_check_host(database, exchange->datum(exchange, job, name, value));
    }
}

static void report_claims(struct store *store, tickbox_exchange *exchange)
{
    struct database *const database = &store->database;
    const char *const texts = store->texts.bytes;

    sort_claims(store, 0);
    for (size_t i = 0; i < claim_count(store) && !database->status; i++) {
        const struct claim *const claim = claim_at(store, i);
        const tickbox_item item = {
            .job = claim->job->name,
            .name = texts + claim->name,
            .state = texts + claim->state,
            .due = claim->place.due,
            .kind = claim->kind,
            .flags = claim->flags,
            .priority = claim->place.priority,
        };

        database_check_host(database, exchange->claimed(exchange, &item));
    }

    for (size_t i = 0; i < claim_count(store); i++) {
        struct job *const job = claim_at(store, i)->job;

        if (job->round == store->round)
            report_data(store, exchange, job->name);
        job->round = 0;
    }
}

void claims_make(struct store *store, tickbox_exchange *exchange)
{
    store->round++;
    buffer_reset(&store->claims);
    buffer_reset(&store->texts);
    buffer_reset(&store->lanes);

    agenda_advance(&store->agenda, exchange->now);
    settle_doubts(store);

    for (size_t queue = 0; queue < exchange->room_count; queue++) {
        size_t claimed = 1;

        for (size_t room = exchange->rooms[queue]; room > 0 && claimed > 0; room -= claimed)
            claimed = share_out(store, exchange, queue, room);
    }
    for (size_t i = 0; i < store->lanes.size / sizeof(struct lane *); i++)
        agenda_put(&store->agenda, ((struct lane **)store->lanes.bytes)[i]);

    if (store->agenda.failed || store->claims.failed || store->texts.failed || store->lanes.failed)
        database_fail_memory(&store->database);
    report_claims(store, exchange);
    exchange->next_due = agenda_next_due(&store->agenda);
}

void claims_undo(struct store *store)
{
    database_run(&store->database,
                 "UPDATE items SET claim = 0, flags = flags & ~1 | presumed WHERE claim = ?1",
                 WITH(NUMBER(store->stamp)));
    agenda_doubt_all(&store->agenda);
}
