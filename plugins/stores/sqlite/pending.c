/* Pending items; see pending.h. */
#include "pending.h"

/*
 * To compare a row that does not fit on its page, SQLite reads all of it. So a larger body is kept
 * apart, where it slows no search for its neighbours.
 */
enum { LARGEST_INLINE_BODY = 600 };

enum { COLUMN_DUE, COLUMN_TICKET, COLUMN_KEY, COLUMN_RELATIVE, COLUMN_BODY, COLUMN_LANE };

#define ITEM_COLUMNS "due, ticket, key, relative, body"
#define OF_THE_KEY   " FROM pending JOIN lanes ON id = lane WHERE pending.job = ?1 AND key = ?2"

/* No host can read this state, so it sets the item aside, and the rest of the lane goes on. */
static const char damaged_state[] = "damaged";

static void delete_large_body(struct database *database, uint64_t ticket)
{
    database_run(database, "DELETE FROM large_bodies WHERE ticket = ?1", WITH(NUMBER(ticket)));
}

static bool insert(struct pending *pending, const struct lane *lane, const tickbox_item *item)
{
    const struct buffer *const body = &pending->body;
    const uint64_t failed_id = strcmp(item->lane, TICKBOX_LANE_FAILED) == 0 ? item->id : 0;

    return database_run(
        pending->database,
        "INSERT OR IGNORE INTO pending VALUES (?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?)",
        WITH(NUMBER(lane->id), NUMBER(item->due), NUMBER(item->ticket), TEXT(item->job),
             TEXT(item->key), NUMBER(item->relative), NUMBER(item->schedule != NULL),
             BYTES(body->size > LARGEST_INLINE_BODY ? NULL : body->bytes, body->size),
             NUMBER(failed_id), TEXT(item->failed_key), TEXT(item->failed_trigger)));
}

void pending_put(struct pending *pending, const tickbox_item *item)
{
    struct lane *const lane = lanes_make(&pending->lanes, item->job, item->lane);
    struct buffer *const body = &pending->body;

    buffer_reset(body);
    encode_body(body, item);
    if (!lane || !database_check_buffer(pending->database, body))
        return;

    if (!insert(pending, lane, item) &&
        !(pending_delete_key(pending, item->job, item->key) && insert(pending, lane, item)))
        database_fail_corrupt(pending->database);
    if (body->size > LARGEST_INLINE_BODY)
        database_run(pending->database, "INSERT OR FAIL INTO large_bodies VALUES (?1, ?2)",
                     WITH(NUMBER(item->ticket), BYTES(body->bytes, body->size)));
    lane_change(lane, 1);
}

/* What finds an item's row. */
struct place {
    struct lane *lane; /* NULL if there is no such item */
    tickbox_instant due;
    uint64_t ticket;
};

#define AT_THE_PLACE   " WHERE lane = ?1 AND due = ?2 AND ticket = ?3"
#define FROM_THE_PLACE " WHERE lane = ?1 AND (due, ticket) >= (?2, ?3)"
#define PLACE(place)   NUMBER((place).lane->id), NUMBER((place).due), NUMBER((place).ticket)

static struct place find_key(struct pending *pending, const char *job, const char *key)
{
    sqlite3_stmt *const row =
        database_query(pending->database, "SELECT lanes.job, name, due, ticket" OF_THE_KEY,
                       WITH(TEXT(job), TEXT(key)));
    struct place place = {0};

    if (database_step(pending->database, row)) {
        place.lane = lanes_of_row(&pending->lanes, row);
        place.due = sqlite3_column_int64(row, 2);
        place.ticket = (uint64_t)sqlite3_column_int64(row, 3);
        sqlite3_reset(row);
    }
    return place;
}

static bool delete_at(struct pending *pending, struct place place)
{
    if (!place.lane ||
        !database_run(pending->database, "DELETE FROM pending" AT_THE_PLACE, WITH(PLACE(place))))
        return false;

    delete_large_body(pending->database, place.ticket);
    lane_change(place.lane, -1);
    return true;
}

bool pending_has_key(struct pending *pending, const char *job, const char *key)
{
    return find_key(pending, job, key).lane;
}

bool pending_delete_key(struct pending *pending, const char *job, const char *key)
{
    return delete_at(pending, find_key(pending, job, key));
}

bool pending_delete_failed(struct pending *pending, const char *job, tickbox_instant due,
                           uint64_t ticket)
{
    struct lane *const lane = lanes_get(&pending->lanes, job, TICKBOX_LANE_FAILED);

    return delete_at(pending, (struct place){lane, due, ticket});
}

void pending_promote(struct pending *pending, const char *job, const char *key)
{
    const struct place place = find_key(pending, job, key);
    struct lane *const keys =
        place.lane ? lanes_make(&pending->lanes, job, TICKBOX_LANE_KEYS) : NULL;

    if (!keys)
        return;
    database_run(pending->database, "UPDATE OR FAIL pending SET lane = ?4" AT_THE_PLACE,
                 WITH(PLACE(place), NUMBER(keys->id)));
    lane_change(place.lane, -1);
    lane_change(keys, 1);
}

/* Shows the items in rows that begin with ITEM_COLUMNS. */
struct item_output {
    struct database *database;
    struct buffer *lists;
    tickbox_item_reader *read;
    void *argument;
    tickbox_claim claim; /* its job and lane are set beforehand */
};

/* Returns whether the item's body is a large one. */
static bool show_row(struct item_output *output, sqlite3_stmt *row)
{
    struct database *const database = output->database;
    tickbox_item *const item = &output->claim.item;
    struct decoder body = database_bytes(database, row, COLUMN_BODY);
    const bool is_large = !decoder_has_more(&body);
    sqlite3_stmt *large = NULL;

    item->due = sqlite3_column_int64(row, COLUMN_DUE);
    item->ticket = (uint64_t)sqlite3_column_int64(row, COLUMN_TICKET);
    if (!output->read)
        return is_large;

    item->key = database_text(database, row, COLUMN_KEY);
    item->relative = sqlite3_column_int(row, COLUMN_RELATIVE);
    if (is_large) {
        large = database_query(database, "SELECT body FROM large_bodies WHERE ticket = ?1",
                               WITH(NUMBER(item->ticket)));
        if (database_step(database, large))
            body = database_bytes(database, large, 0);
    }

    decode_body(&body, item, output->lists);
    if (body.failed) {
        item->state = damaged_state;
        item->data = item->schedule = NULL;
    }
    if (database_check_buffer(database, output->lists))
        database_check_host(database, output->read(&output->claim, output->argument));
    sqlite3_reset(large);
    return is_large;
}

size_t pending_take(struct pending *pending, struct lane *lane, const tickbox_take *take,
                    tickbox_item_reader *read, void *argument)
{
    if (!lane || lane->state.count == 0)
        return 0;

    struct database *const database = pending->database;
    struct item_output output = {database,
                                 &pending->lists,
                                 read,
                                 argument,
                                 {.item = {.job = lane->state.job, .lane = lane->state.name}}};
    const tickbox_item *const last = &output.claim.item;
    const struct place from = {lane, take->from_ticket ? take->until : INT64_MIN,
                               take->from_ticket};
    sqlite3_stmt *const row =
        database_query(database,
                       "SELECT " ITEM_COLUMNS " FROM pending" FROM_THE_PLACE " AND due <= ?4"
                       " ORDER BY due, ticket",
                       WITH(PLACE(from), NUMBER(take->until)));
    size_t taken = 0;

    for (; taken < take->count && database_step(database, row); taken++) {
        if (show_row(&output, row))
            delete_large_body(database, last->ticket);
    }
    sqlite3_reset(row);

    if (taken > 0) {
        database_run(database,
                     "DELETE FROM pending" FROM_THE_PLACE " AND (due, ticket) <= (?4, ?5)",
                     WITH(PLACE(from), NUMBER(last->due), NUMBER(last->ticket)));
        lane_change(lane, -(int64_t)taken);
    }
    return taken;
}

static void hasten_successors(struct pending *pending, const tickbox_take *take)
{
    struct lane *const lane = lanes_get(&pending->lanes, take->job, TICKBOX_LANE_SUCCESSORS);

    if (lane && database_run(pending->database,
                             "UPDATE OR FAIL pending SET due = ?2"
                             " WHERE lane = ?1 AND due > ?2 AND scheduled",
                             WITH(NUMBER(lane->id), NUMBER(take->until))))
        lane_change(lane, 0);
}

void pending_take_schedules(struct pending *pending, const tickbox_take *take,
                            tickbox_item_reader *read, void *argument)
{
    struct database *const database = pending->database;
    struct item_output output = {
        database,
        &pending->lists,
        read,
        argument,
        {.item = {.job = take->job, .lane = take->lane, .ticket = take->from_ticket}}};
    const tickbox_item *const last = &output.claim.item;

    if (take->from_ticket == 0)
        hasten_successors(pending, take);

    for (size_t taken = 0; taken < take->count; taken++) {
        sqlite3_stmt *const row = database_query(
            database,
            "SELECT " ITEM_COLUMNS ", name FROM pending CROSS JOIN lanes ON id = lane"
            " WHERE pending.job = ?1 AND scheduled AND ticket >= ?2"
            " AND name <> '" TICKBOX_LANE_SUCCESSORS "' ORDER BY ticket",
            WITH(TEXT(take->job), NUMBER(at_most_int64(last->ticket + (taken > 0)))));

        if (!database_step(database, row))
            return;

        struct lane *const lane =
            lanes_get(&pending->lanes, take->job, database_text(database, row, COLUMN_LANE));

        show_row(&output, row);
        sqlite3_reset(row);
        delete_at(pending, (struct place){lane, last->due, last->ticket});
    }
}

/* Deletes from the lanes that a query names. Returns whether it reached the limit. */
static bool delete_from_lanes(struct pending *pending, sqlite3_stmt *row, tickbox_instant until,
                              size_t limit)
{
    while (limit > 0 && database_step(pending->database, row))
        limit -= pending_take(pending, lanes_of_row(&pending->lanes, row),
                              &(tickbox_take){.until = until, .count = limit}, NULL, NULL);
    sqlite3_reset(row);
    return limit == 0;
}

bool pending_forget(struct pending *pending, const char *job, size_t limit)
{
    sqlite3_stmt *const lanes = database_query(
        pending->database, "SELECT job, name FROM lanes WHERE job = ?1", WITH(TEXT(job)));

    return delete_from_lanes(pending, lanes, TICKBOX_NEVER, limit);
}

bool pending_prune_failed(struct pending *pending, tickbox_instant before, size_t limit)
{
    sqlite3_stmt *const lanes = database_query(
        pending->database,
        "SELECT job, name FROM lanes WHERE name = '" TICKBOX_LANE_FAILED "' AND first_due < ?1",
        WITH(NUMBER(before)));

    return delete_from_lanes(pending, lanes, instant_add(before, -1), limit);
}

static void change_all_lanes(struct pending *pending)
{
    sqlite3_stmt *const row =
        database_query(pending->database, "SELECT job, name FROM lanes", NULL);

    while (database_step(pending->database, row)) {
        struct lane *const lane = lanes_of_row(&pending->lanes, row);

        if (lane)
            lane_change(lane, 0);
    }
}

void pending_step_clock(struct pending *pending, tickbox_duration step)
{
    /* A sum that overflows becomes a real number, and the cast brings it back to the limit. */
    if (database_run(pending->database,
                     "UPDATE OR FAIL pending SET due = CAST(due + ?1 AS INTEGER)"
                     " WHERE relative AND due <> ?2",
                     WITH(NUMBER(step), NUMBER(TICKBOX_NEVER))))
        change_all_lanes(pending);
}

#define SELECT_IN_LANE(index, condition)                                                           \
    "SELECT " ITEM_COLUMNS ", ?2 FROM pending " index                                              \
    " WHERE lane = (SELECT id FROM lanes WHERE job = ?1 AND name = ?2)"                            \
    " AND (due, ticket) > (?3, ?4) AND " condition " ORDER BY due, ticket"

static const char *lane_query(const tickbox_item_query *query)
{
    if (query->failed_id)
        return SELECT_IN_LANE("INDEXED BY failed_ids", "failed_id = ?5 AND ?6 IS NULL");
    if (query->failed_key)
        return SELECT_IN_LANE("INDEXED BY failed_keys", "failed_key = ?6");
    if (query->failed_trigger)
        return SELECT_IN_LANE("INDEXED BY failed_triggers", "failed_trigger = ?6");
    return SELECT_IN_LANE("", "?6 IS NULL");
}

static sqlite3_stmt *select_items(struct database *database, const tickbox_item_query *query)
{
    if (query->key)
        return database_query(database, "SELECT " ITEM_COLUMNS ", name" OF_THE_KEY,
                              WITH(TEXT(query->job), TEXT(query->key)));

    return database_query(
        database, lane_query(query),
        WITH(TEXT(query->job), TEXT(query->lane), NUMBER(query->after_due),
             NUMBER(at_most_int64(query->after_ticket)), NUMBER(query->failed_id),
             TEXT(query->failed_key ? query->failed_key : query->failed_trigger)));
}

size_t pending_read(struct database *database, const tickbox_item_query *query,
                    tickbox_item_reader *read, void *argument)
{
    struct buffer lists = {0};
    struct item_output output = {database, &lists, read, argument, {.item.job = query->job}};
    sqlite3_stmt *const row = select_items(database, query);
    size_t count = 0;

    for (; count < query->limit && database_step(database, row); count++) {
        output.claim.item.lane = database_text(database, row, COLUMN_LANE);
        show_row(&output, row);
    }
    sqlite3_reset(row);
    buffer_free(&lists);
    return count;
}

void pending_free(struct pending *pending)
{
    lanes_clear(&pending->lanes);
    buffer_free(&pending->body);
    buffer_free(&pending->lists);
}
