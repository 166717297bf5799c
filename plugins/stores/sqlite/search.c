/*
 * Reading the history; see search.h. Chunks are read in the order of their last records, the newest
 * first. Their positions interleave within a block, so a record waits until no chunk that is still
 * to come can have a newer one.
 */
#include "search.h"

#include "blocks.h"

#include <stdlib.h>

/* A copy of a chunk's job and records, for its waiting records to point into. */
struct copy {
    struct copy *next;
    char bytes[];
};

struct search {
    struct database *database;
    const tickbox_record_query *query;
    tickbox_record_reader *read;
    void *argument;
    size_t left;    /* of the query's limit */
    int64_t before; /* the query's */

    int64_t block;               /* of the records that wait */
    int64_t next_offset;         /* in the block: every higher one has been shown */
    uint16_t places[BLOCK_SIZE]; /* by offset: the record's place in `waiting` from 1, or 0 */
    struct buffer waiting;       /* of tickbox_record */
    size_t waiting_count;        /* those of them that have not been shown */
    struct copy *copies;
};

#define SELECT_CHUNKS(index, condition)                                                            \
    "SELECT position, job, records FROM chunks " index " WHERE position BETWEEN ?1 AND ?2"         \
    " AND first_position < ?3 AND ended >= ?4" condition " ORDER BY position DESC"

/* By whether the query has a job, and whether it is for failures. */
static const char *const chunk_queries[2][2] = {
    {SELECT_CHUNKS("NOT INDEXED", " AND ?5 IS NULL"),
     SELECT_CHUNKS("INDEXED BY failures", " AND ?5 IS NULL AND failed")},
    {SELECT_CHUNKS("INDEXED BY chunks_by_job", " AND job = ?5"),
     SELECT_CHUNKS("INDEXED BY failures_by_job", " AND job = ?5 AND failed")},
};

static bool wants_more(const struct search *search)
{
    return search->left > 0 && !search->database->status;
}

static void drop_copies(struct search *search)
{
    for (struct copy *copy = search->copies, *next; copy; copy = next) {
        next = copy->next;
        free(copy);
    }
    search->copies = NULL;
    buffer_reset(&search->waiting);
}

/* Shows the waiting records that are newer than `position`. */
static void show_newer(struct search *search, int64_t position)
{
    const tickbox_record *const records = search->waiting.bytes;
    const int64_t first = block_first(search->block);

    for (;
         search->waiting_count > 0 && first + search->next_offset > position && wants_more(search);
         search->next_offset--) {
        uint16_t *const place = &search->places[search->next_offset];

        if (*place == 0)
            continue;
        database_check_host(search->database, search->read(&records[*place - 1],
                                                           (uint64_t)(first + search->next_offset),
                                                           search->argument));
        *place = 0;
        search->waiting_count--;
        search->left--;
    }
    if (search->waiting_count == 0)
        drop_copies(search);
}

static bool selects(const struct search *search, const struct placed_record *placed)
{
    const tickbox_record_query *const query = search->query;
    const char *const key = placed->record.key;
    const char *const id = placed->record.id;

    return placed->position < search->before && placed->record.ended >= query->since &&
           (!query->key || (key && strcmp(key, query->key) == 0)) &&
           (!query->run || (id && strcmp(id, query->run) == 0));
}

static void add_waiting(struct search *search, const struct placed_record *placed)
{
    const int64_t first = block_first(search->block);

    if (placed->position < first || placed->position > first + search->next_offset ||
        search->places[placed->position - first]) {
        database_fail_corrupt(search->database);
        return;
    }

    buffer_add(&search->waiting, &placed->record, sizeof placed->record);
    search->places[placed->position - first] =
        (uint16_t)(search->waiting.size / sizeof placed->record);
    search->waiting_count++;
    database_check_buffer(search->database, &search->waiting);
}

static void read_chunk(struct search *search, sqlite3_stmt *row)
{
    struct database *const database = search->database;
    const int64_t position = sqlite3_column_int64(row, 0);

    show_newer(search, position);
    if (!wants_more(search))
        return;
    search->block = block_of(position);
    search->next_offset = position - block_first(search->block);

    const char *const job = database_text(database, row, 1);
    const struct decoder stored = database_bytes(database, row, 2);
    const size_t size = (size_t)(stored.end - stored.next);
    const size_t job_size = job ? strlen(job) + 1 : 0;
    struct copy *const copy = job ? malloc(sizeof *copy + size + job_size) : NULL;

    if (!copy) {
        database_fail_memory(database);
        return;
    }
    copy->next = search->copies;
    search->copies = copy;

    struct decoder records = decoder_of(memcpy(copy->bytes, stored.next, size), size);
    struct placed_record last = {.record.job = memcpy(copy->bytes + size, job, job_size)};

    while (decoder_has_more(&records)) {
        decode_record(&records, &last);
        if (database_check_decoder(database, &records) && selects(search, &last))
            add_waiting(search, &last);
    }
}

static bool read_range(int64_t first, int64_t last, void *argument)
{
    struct search *const search = argument;
    const tickbox_record_query *const query = search->query;
    sqlite3_stmt *const row =
        database_query(search->database, chunk_queries[query->job != NULL][query->failures],
                       WITH(NUMBER(first), NUMBER(last), NUMBER(search->before),
                            NUMBER(query->since), TEXT(query->job)));

    while (wants_more(search) && database_step(search->database, row))
        read_chunk(search, row);
    sqlite3_reset(row);

    show_newer(search, first - 1);
    return wants_more(search);
}

void search_records(struct database *database, const tickbox_record_query *query,
                    tickbox_record_reader *read, void *argument)
{
    struct search search = {
        .database = database,
        .query = query,
        .read = read,
        .argument = argument,
        .left = query->limit,
        .before = at_most_int64(query->before),
    };
    const int64_t next = database_number(database, "SELECT position + 1 FROM counters", NULL, 1);
    const int64_t newest = block_of(search.before < next ? search.before : next);
    const bool is_indexed = newest < block_of(next);

    if (!query->key && !query->run && query->since <= 0)
        read_range(0, block_last(newest), &search);
    else if (is_indexed || read_range(block_first(newest), block_last(newest), &search))
        blocks_search(database, query, newest, read_range, &search);

    show_newer(&search, 0);
    drop_copies(&search);
    buffer_free(&search.waiting);
}
