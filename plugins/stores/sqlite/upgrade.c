/*
 * Bringing a database of schema version 1 up to date; see upgrade.h.
 *
 * This writes values for the host, which are fields that each end with a space. A number is
 * decimal, and a text is its length, a colon and its bytes. The old state of an item has the same
 * form, and is handed on behind the fields "0 FLAGS DUE DEFINITION ".
 */
#include "upgrade.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The kinds and flags of items in version 1. */
enum { KIND_TRIGGER, KIND_KEY, KIND_RUN };
enum { PRESUMED = 1, RUNNING = 2, RETRYING = 4, URGENT = 8, RELATIVE = 32, REMOVED = 128 };

enum { GONE_NODE = 0, DECIMAL = 10 };

#define FIELD(text)                                                                                \
    "length(CAST(coalesce(" text ", '') AS BLOB)) || ':' || coalesce(" text ", '') || ' '"
#define OUTPUT_SIZE "length(CAST(coalesce(output, '') AS BLOB))"

/* clang-format off */
static const char move_facts[] =
    "INSERT INTO facts (job, name, value)"
    " SELECT job, 'data ' || name, value FROM data"
    " UNION ALL"
    " SELECT name, 'success', last_success || ' ' FROM jobs WHERE last_success IS NOT NULL"
    " UNION ALL"
    " SELECT name, 'last', " FIELD("run") " || " FIELD("key") " || " FIELD("trigger_name")
    "  || " FIELD("executor") " || " FIELD("thread") " || " FIELD("node") " || " FIELD("cause")
    "  || " FIELD("output") " || printf('%d %d %d %d %d %d %d %d ', planned, started, ended,"
    "  firings, outcome, attempt, exit_status, " OUTPUT_SIZE ")"
    "  FROM jobs JOIN history ON id = last_record"
    " UNION ALL"
    " SELECT '', 'paused', 'migrated' FROM paused WHERE name = '[all]'"
    " UNION ALL"
    " SELECT '', 'paused group ' || substr(name, 9), 'migrated' FROM paused"
    "  WHERE substr(name, 1, 8) = '[group] '"
    " UNION ALL"
    " SELECT name, 'paused', 'migrated' FROM paused"
    "  WHERE name <> '[all]' AND substr(name, 1, 8) <> '[group] '";
/* clang-format on */

static void move_triggers(struct database *database)
{
    database_run(database,
                 "INSERT INTO facts (job, name, status, next, value)"
                 " SELECT job, 'trigger ' || name, 'scheduled', nullif(due, ?3),"
                 "  printf('0 %d %d %d ', flags & ~?2 | iif(definition IS NULL, ?2, 0), due,"
                 "   coalesce(definition, 0)) || state"
                 " FROM items WHERE kind = ?1",
                 WITH(NUMBER(KIND_TRIGGER), NUMBER(REMOVED), NUMBER(TICKBOX_NEVER)));
}

/* ---- One-shots ----------------------------------------------------------------------------- */

/* Reads a copy of an old state, in which it ends the texts. It remembers a failure. */
struct parser {
    char *next;
    const char *end;
    bool failed;
};

static int64_t parse_number(struct parser *parser, char separator)
{
    char *end;
    const int64_t number = strtoll(parser->next, &end, DECIMAL);

    parser->failed |= end == parser->next || *end != separator;
    if (parser->failed)
        return 0;
    parser->next = end + 1;
    return number;
}

/* A count of things that follow, which cannot be more than the bytes that do. */
static size_t parse_count(struct parser *parser, char separator)
{
    const int64_t count = parse_number(parser, separator);

    parser->failed |= count < 0 || (count > 0 && count >= parser->end - parser->next);
    return parser->failed ? 0 : (size_t)count;
}

static const char *parse_text(struct parser *parser)
{
    const size_t length = parse_count(parser, ':');
    char *const text = parser->next;

    parser->failed |= text[length] != ' ';
    if (parser->failed)
        return "";
    text[length] = '\0';
    parser->next += length + 1;
    return text;
}

static void skip_numbers(struct parser *parser, size_t count)
{
    for (size_t i = 0; i < count; i++)
        parse_number(parser, ' ');
}

struct one_shot {
    tickbox_item item;
    unsigned flags;
    bool readable;
    struct buffer copy;  /* of the old state, which the data points into */
    struct buffer data;  /* the array of pairs */
    struct buffer state; /* the new one */
};

/*
 * Sets the item's id and data, and returns its number of attempts, or -1. The old state is:
 *
 *     1 due flags nominal previous anchor fired rhythm id cause origin
 *     number-of-pairs {pair}... number-of-attempts {id planned due number failures running}...
 */
static int64_t parse_state(struct one_shot *one_shot, const char *state)
{
    enum { NUMBERS_BEFORE_ID = 7, NUMBERS_OF_ATTEMPT = 6 };
    const size_t length = strlen(state);

    buffer_reset(&one_shot->data);
    buffer_reset(&one_shot->copy);
    buffer_add(&one_shot->copy, state, length + 1);
    if (one_shot->copy.failed)
        return -1;

    char *const copy = one_shot->copy.bytes;
    struct parser parser = {copy, copy + length, false};

    if (parse_number(&parser, ' ') != 1)
        return -1;
    skip_numbers(&parser, NUMBERS_BEFORE_ID);
    one_shot->item.id = (uint64_t)parse_number(&parser, ' ');
    parse_text(&parser);
    parse_text(&parser);

    const size_t pairs = parse_count(&parser, ' ');

    for (size_t i = 0; i <= pairs; i++) {
        const char *const pair = i < pairs ? parse_text(&parser) : NULL;

        buffer_add(&one_shot->data, &pair, sizeof pair);
    }

    const size_t attempts = parse_count(&parser, ' ');

    skip_numbers(&parser, attempts * NUMBERS_OF_ATTEMPT);
    if (parser.failed || one_shot->data.failed)
        return -1;
    one_shot->item.data = pairs > 0 ? one_shot->data.bytes : NULL;
    return (int64_t)attempts;
}

static const char *lane_of(const struct one_shot *one_shot)
{
    static const char *const lanes[][2] = {
        {"runs", "runs retrying"},
        {TICKBOX_LANE_KEYS, TICKBOX_LANE_KEYS " retrying"},
        {"urgent", "urgent retrying"},
    };
    const size_t class = one_shot->flags & URGENT ? 2 : one_shot->item.key != NULL;

    return one_shot->readable ? lanes[class][(one_shot->flags & RETRYING) != 0] : "unreadable";
}

/* The row has a due time, flags and a state from `column` on: an item's own, or its successor's. */
static void read_one_shot(struct store *store, struct one_shot *one_shot, sqlite3_stmt *row,
                          int column)
{
    struct database *const database = &store->database;
    const unsigned flags = (unsigned)sqlite3_column_int(row, column + 1) & ~(unsigned)REMOVED;
    const char *const state = database_text(database, row, column + 2);
    tickbox_item *const item = &one_shot->item;
    char envelope[64];

    *item = (tickbox_item){
        .job = database_text(database, row, 0),
        .key = database_text(database, row, 1),
        .state = "",
        .ticket = ++store->ticket,
        .due = sqlite3_column_int64(row, column),
        .relative = flags & RELATIVE,
    };
    if (database->status)
        return;

    const int64_t attempts = parse_state(one_shot, state);

    one_shot->flags = flags;
    one_shot->readable = attempts >= 0 && item->due != TICKBOX_NEVER;
    item->lane = lane_of(one_shot);

    if (!one_shot->readable || !item->key || attempts > 0 || (flags & ~(unsigned)RELATIVE)) {
        (void)snprintf(envelope, sizeof envelope, "0 %u %" PRId64 " 0 ", flags, item->due);
        buffer_reset(&one_shot->state);
        buffer_add(&one_shot->state, envelope, strlen(envelope));
        buffer_add(&one_shot->state, state, strlen(state) + 1);
        item->state = one_shot->state.bytes;
    }
    database_check_buffer(database, &one_shot->copy);
    database_check_buffer(database, &one_shot->data);
    database_check_buffer(database, &one_shot->state);
}

static void move_one_shot(struct store *store, struct one_shot *one_shot, sqlite3_stmt *row)
{
    enum { OWN_COLUMNS = 2, SUCCESSOR_COLUMNS = 5 };
    const bool has_successor = sqlite3_column_type(row, SUCCESSOR_COLUMNS) != SQLITE_NULL;

    read_one_shot(store, one_shot, row, OWN_COLUMNS);
    if (store->database.status)
        return;

    const bool is_held = one_shot->readable && (one_shot->flags & (RUNNING | PRESUMED));
    const tickbox_claim claim = {
        .item = one_shot->item,
        .hold = one_shot->flags & RUNNING ? TICKBOX_HOLD_RUNNING : TICKBOX_HOLD_PERMITTED,
        .superseded = has_successor,
    };

    /* A successor takes the place of an item that had not begun, as a submit does now. */
    if (is_held)
        holds_add(&store->holds, GONE_NODE, &claim);
    else
        pending_put(&store->pending, &one_shot->item);
    if (!has_successor)
        return;

    read_one_shot(store, one_shot, row, SUCCESSOR_COLUMNS);
    if (is_held && one_shot->item.key)
        one_shot->item.lane = TICKBOX_LANE_SUCCESSORS;
    if (!store->database.status)
        pending_put(&store->pending, &one_shot->item);
}

static void move_one_shots(struct store *store)
{
    sqlite3_stmt *const row =
        database_query(&store->database,
                       "SELECT job, iif(kind = ?1, name, NULL), due, flags, state,"
                       " next_due, next_flags, coalesce(next_state, '')"
                       " FROM items NOT INDEXED WHERE kind <> ?2 ORDER BY id",
                       WITH(NUMBER(KIND_KEY), NUMBER(KIND_TRIGGER)));
    struct one_shot one_shot = {0};

    while (database_step(&store->database, row))
        move_one_shot(store, &one_shot, row);
    buffer_free(&one_shot.copy);
    buffer_free(&one_shot.data);
    buffer_free(&one_shot.state);
}

/* ---- History ------------------------------------------------------------------------------- */

enum { TEXT_COLUMNS = 9 };

/* A record with its texts, in one allocation. NULL after a failure. */
static tickbox_record *copy_record(struct database *database, sqlite3_stmt *row)
{
    const char *texts[TEXT_COLUMNS];
    size_t size = sizeof(tickbox_record);

    for (int i = 0; i < TEXT_COLUMNS; i++) {
        texts[i] = database_text(database, row, i);
        size += texts[i] ? strlen(texts[i]) + 1 : 0;
    }

    tickbox_record *const record = database->status ? NULL : malloc(size);

    if (!record) {
        database_fail_memory(database);
        return NULL;
    }

    char *next = (char *)(record + 1);

    for (int i = 0; i < TEXT_COLUMNS; i++) {
        const char *const text = texts[i];

        if (text) {
            texts[i] = next;
            next = stpcpy(next, text) + 1;
        }
    }

    *record = (tickbox_record){
        .id = texts[0],
        .job = texts[1],
        .key = texts[2],
        .trigger = texts[3],
        .executor = texts[4],
        .thread = texts[5],
        .node = texts[6],
        .cause = texts[7],
        .output = texts[8],
        .planned = sqlite3_column_int64(row, TEXT_COLUMNS),
        .started = sqlite3_column_int64(row, TEXT_COLUMNS + 1),
        .ended = sqlite3_column_int64(row, TEXT_COLUMNS + 2),
        .count = (uint64_t)sqlite3_column_int64(row, TEXT_COLUMNS + 3),
        .outcome = (tickbox_outcome)sqlite3_column_int(row, TEXT_COLUMNS + 4),
        .attempt = (unsigned)sqlite3_column_int64(row, TEXT_COLUMNS + 5),
        .exit_status = sqlite3_column_int(row, TEXT_COLUMNS + 6),
        .output_size = texts[8] ? strlen(texts[8]) : 0,
    };
    return record;
}

/* Each batch is deleted once it has moved, so that the next can have its pages. */
static void move_history(struct store *store)
{
    enum { BATCH = 1024, COLUMN_ID = TEXT_COLUMNS + 7 };
    struct database *const database = &store->database;
    tickbox_record *records[BATCH];

    for (size_t count = BATCH; count == BATCH;) {
        sqlite3_stmt *const row = database_query(
            database,
            "SELECT run, job, key, trigger_name, executor, thread, node, cause, output, planned,"
            " started, ended, firings, outcome, attempt, exit_status, id FROM history ORDER BY id",
            NULL);
        int64_t last = 0;

        for (count = 0; count < BATCH && database_step(database, row); count++) {
            records[count] = copy_record(database, row);
            last = sqlite3_column_int64(row, COLUMN_ID);
        }
        sqlite3_reset(row);

        history_append(&store->history, (const tickbox_record *const *)records, count);
        database_run(database, "DELETE FROM history WHERE id <= ?1", WITH(NUMBER(last)));
        for (size_t i = 0; i < count; i++)
            free(records[i]);
    }
}

void upgrade_from_1(struct store *store)
{
    struct database *const database = &store->database;

    database_script(database, "DROP INDEX items_by_name; DROP INDEX one_shots; DROP INDEX notable");
    database_script(database, move_facts);
    move_triggers(database);
    holds_load(&store->holds);
    move_one_shots(store);
    database_script(database, "DROP TABLE items");
    move_history(store);
    database_script(database, "DROP TABLE history; DROP TABLE jobs; DROP TABLE data;"
                              "DROP TABLE paused; DROP TABLE progress");
}
