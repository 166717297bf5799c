/* The calls that only read. They need no routines, so they work for a node that only looks. */
#include "store.h"

enum {
    SUMMARY_JOB,
    SUMMARY_NODE,
    SUMMARY_LAST_SUCCESS,
    SUMMARY_NEXT_DUE,
    SUMMARY_RUNNING,
    SUMMARY_RETRYING,
    SUMMARY_ONE_SHOTS,
    SUMMARY_RECORD_ID,
    SUMMARY_RECORD,
};

struct looking {
    struct store *store;
    PGresult *result;
    int index;
    struct row row;
};

static struct looking look(struct store *store, const char *sql, const struct value *values)
{
    session_begin(store, MOST_PATIENCE);
    return (struct looking){.store = store,
                            .result = connection_query(&store->connection, sql, values)};
}

static bool next_row(struct looking *looking)
{
    if (looking->index >= PQntuples(looking->result))
        return false;
    row_from_result(&looking->row, looking->result, looking->index++);
    return true;
}

static int finish(struct looking *looking, tickbox_error *error)
{
    PQclear(looking->result);
    return connection_finish(&looking->store->connection, error);
}

static tickbox_record record_at(const struct row *row, size_t first)
{
    struct record_row fields;

    memcpy(fields.texts, row->texts + first, sizeof fields.texts);
    memcpy(fields.numbers, row->numbers + first + RECORD_TEXTS, sizeof fields.numbers);
    return record_from_row(&fields);
}

int show_history(const tickbox_host *host, void *instance, const char *job, size_t limit,
                 tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    static const char of_all[] =
        "SELECT " RECORD_COLUMNS " FROM (SELECT * FROM history WHERE $1::bytea IS NULL"
        " ORDER BY id DESC LIMIT $2) newest ORDER BY id";
    static const char of_job[] =
        "SELECT " RECORD_COLUMNS " FROM (SELECT h.* FROM generate_series(0, 1) failed, LATERAL ("
        " SELECT * FROM history WHERE job = $1 AND least(outcome, 1) = failed ORDER BY -id LIMIT $2"
        ") h ORDER BY id DESC LIMIT $2) newest ORDER BY id";
    struct looking looking = look(instance, job ? of_job : of_all,
                                  WITH(TEXT(job), NUMBER(limit < INT64_MAX ? limit : INT64_MAX)));

    (void)host;
    while (next_row(&looking)) {
        const tickbox_record record = record_at(&looking.row, 0);

        visit(&record, argument);
    }
    return finish(&looking, error);
}

int show_summaries(const tickbox_host *host, void *instance, const char *job,
                   tickbox_summary_visitor *visit, void *argument, tickbox_error *error)
{
    struct looking looking = look(instance, summary_sql, WITH(TEXT(job)));
    const struct row *const row = &looking.row;

    (void)host;
    while (next_row(&looking)) {
        const tickbox_record last = record_at(row, SUMMARY_RECORD);
        const tickbox_summary summary = {
            .job = row->texts[SUMMARY_JOB],
            .node = row->texts[SUMMARY_NODE],
            .last = row->texts[SUMMARY_RECORD_ID] ? &last : NULL,
            .last_success = row->numbers[SUMMARY_LAST_SUCCESS],
            .next_due = row->numbers[SUMMARY_NEXT_DUE],
            .running = (uint64_t)row->numbers[SUMMARY_RUNNING],
            .retrying = (uint64_t)row->numbers[SUMMARY_RETRYING],
            .one_shots = (uint64_t)row->numbers[SUMMARY_ONE_SHOTS],
        };

        visit(&summary, argument);
    }
    return finish(&looking, error);
}

int show_paused(const tickbox_host *host, void *instance, tickbox_sentence_visitor *visit,
                void *argument, tickbox_error *error)
{
    struct looking looking =
        look(instance, "SELECT name FROM jobs WHERE paused ORDER BY name", NULL);

    (void)host;
    while (next_row(&looking))
        visit(looking.row.texts[0], argument);
    return finish(&looking, error);
}

int show_nodes(const tickbox_host *host, void *instance, tickbox_node_visitor *visit,
               void *argument, tickbox_error *error)
{
    struct looking looking = look(
        instance,
        "SELECT name, (extract(epoch FROM started) * 1e9)::bigint,"
        " (extract(epoch FROM seen) * 1e9)::bigint,"
        " (SELECT count(*) FROM items WHERE holder = id), id"
        " FROM nodes WHERE state = 'alive' AND expires > clock_timestamp() ORDER BY name, started",
        NULL);
    const struct row *const row = &looking.row;

    (void)host;
    while (next_row(&looking)) {
        const tickbox_node_status status = {
            .node = row->texts[0],
            .started = row->numbers[1],
            .seen = row->numbers[2],
            .claimed = (uint64_t)row->numbers[3],
            .self = row->numbers[4] == looking.store->id,
        };

        visit(&status, argument);
    }
    return finish(&looking, error);
}
