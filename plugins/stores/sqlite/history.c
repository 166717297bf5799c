/* Writing and deleting records; see history.h. */
#include "history.h"

#include "blocks.h"
#include "table.h"

#include <stdlib.h>

enum {
    CHUNK_BYTES = 8000, /* a chunk ends with the record that takes it past this */
    ROW_BYTES = 56,     /* what a chunk's other columns and index entries take, without its job */
    KEY_BYTES = 4,      /* what a record takes in the index of its block */
    ROW_WORK = 2048,    /* deleting a row takes about as long as deleting this many bytes */
};

/* A record outlives `keep_history` by no more than this, for the sake of the rest of its chunk. */
#define CHUNK_SPAN (TICKBOX_SECOND / 2)

static int64_t size_of_chunk(const char *job, int64_t count, int64_t bytes)
{
    return ROW_BYTES + 2 * (int64_t)strlen(job) + KEY_BYTES * count + bytes;
}

static void change_size(struct history *history, const char *job, int64_t growth)
{
    history->size += growth;
    database_run(history->database,
                 "INSERT OR FAIL INTO history_sizes VALUES (?1, ?2)"
                 " ON CONFLICT DO UPDATE SET size = size + ?2",
                 WITH(TEXT(job), NUMBER(growth)));
    if (growth < 0)
        database_run(history->database, "DELETE FROM history_sizes WHERE job = ?1 AND size <= 0",
                     WITH(TEXT(job)));
}

/* ---- Appending ----------------------------------------------------------------------------- */

/* Links the records that may share a chunk. There is one for each record that is being appended. */
struct link {
    struct table_entry entry; /* of the first in a chain */
    const tickbox_record *record;
    int64_t position;
    struct link *next;
    struct link *last; /* in the first of a chain; otherwise NULL */
};

static bool join_chain(struct table *chains, struct link *link)
{
    const bool failed = record_is_failure(link->record);
    const uint64_t hash = hash_texts(link->record->job, "") + failed;

    for (struct table_entry *entry = NULL; (entry = table_find(chains, hash, entry));) {
        struct link *const first = CONTAINER(entry, struct link, entry);

        if (strcmp(first->record->job, link->record->job) == 0) {
            first->last = first->last->next = link;
            return true;
        }
    }
    link->last = link;
    return table_add(chains, &link->entry, hash);
}

/* A chunk that is ready to be written. */
struct chunk {
    const struct link *first;
    int64_t position;
    int64_t count;
    tickbox_instant ended;
    size_t offset; /* of its records, in the bytes of all chunks */
    size_t size;
};

/* Makes a chunk of the first records of a chain, and returns the rest of the chain. */
static const struct link *encode_chunk(const struct link *link, struct buffer *bytes,
                                       struct chunk *chunk)
{
    struct placed_record last = {0};
    tickbox_instant earliest = link->record->ended;

    *chunk = (struct chunk){.first = link, .ended = earliest, .offset = bytes->size};
    for (; link && chunk->size < CHUNK_BYTES; link = link->next) {
        const tickbox_instant ended = link->record->ended;

        if (ended > instant_add(earliest, CHUNK_SPAN) ||
            ended < instant_add(chunk->ended, -CHUNK_SPAN))
            break;
        earliest = ended < earliest ? ended : earliest;
        chunk->ended = ended > chunk->ended ? ended : chunk->ended;

        encode_record(bytes, &last, link->record, link->position);
        chunk->position = link->position;
        chunk->size = bytes->size - chunk->offset;
        chunk->count++;
    }
    return link;
}

/* Returns the work that it would take to delete the chain's chunks. */
static int64_t encode_chain(struct history *history, const struct link *link, struct buffer *bytes,
                            struct buffer *chunks)
{
    const char *const job = link->record->job;
    int64_t size = 0;
    int64_t rows = 0;

    for (struct chunk chunk; link; rows++) {
        link = encode_chunk(link, bytes, &chunk);
        buffer_add(chunks, &chunk, sizeof chunk);
        size += size_of_chunk(job, chunk.count, (int64_t)chunk.size);
    }
    change_size(history, job, size);
    return size + rows * ROW_WORK;
}

static int compare_chunks(const void *left, const void *right)
{
    return COMPARE(((const struct chunk *)left)->position, ((const struct chunk *)right)->position);
}

/* SQLite adds rows fastest, and fills its pages best, in the order of their ids. */
static void write_chunks(struct database *database, const struct buffer *list, const char *bytes)
{
    struct chunk *const chunks = list->bytes;
    const size_t count = list->size / sizeof *chunks;

    if (count > 1)
        qsort(chunks, count, sizeof *chunks, compare_chunks);
    for (size_t i = 0; i < count; i++) {
        const struct chunk *const chunk = &chunks[i];
        const tickbox_record *const first = chunk->first->record;

        database_run(database, "INSERT OR FAIL INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)",
                     WITH(NUMBER(chunk->position), NUMBER(chunk->first->position),
                          NUMBER(chunk->count), TEXT(first->job), NUMBER(record_is_failure(first)),
                          NUMBER(chunk->ended), BYTES(bytes + chunk->offset, chunk->size)));
    }
}

static int64_t append_to_block(struct history *history, const tickbox_record *const *records,
                               size_t count)
{
    struct database *const database = history->database;
    struct link *const links = calloc(count, sizeof *links);
    struct table chains = {0};
    struct buffer chunks = {0};
    struct buffer bytes = {0};
    bool linked = links;
    int64_t work = 0;

    for (size_t i = 0; linked && i < count; i++) {
        links[i].record = records[i];
        links[i].position = ++history->position;
        linked = join_chain(&chains, &links[i]);
    }
    for (size_t i = 0; linked && i < count; i++) {
        if (links[i].last)
            work += encode_chain(history, &links[i], &bytes, &chunks);
    }

    if (!linked || chunks.failed || bytes.failed)
        database_fail_memory(database);
    else
        write_chunks(database, &chunks, bytes.bytes);

    buffer_free(&bytes);
    buffer_free(&chunks);
    table_free(&chains);
    free(links);
    return work;
}

int64_t history_append(struct history *history, const tickbox_record *const *records, size_t count)
{
    int64_t work = 0;

    while (count > 0 && !history->database->status) {
        const int64_t block = block_of(history->position + 1);
        const size_t room = (size_t)(block_last(block) - history->position);
        const size_t part = count < room ? count : room;

        work += append_to_block(history, records, part);
        if (part == room)
            blocks_index(history->database, block);
        records += part;
        count -= part;
    }
    return work;
}

/* ---- Deleting ------------------------------------------------------------------------------ */

#define SELECT_CHUNKS "SELECT position, job, count, length(records) FROM chunks"

/*
 * Deletes the chunks that a query selects, until they make up `wanted` bytes or the allowance is
 * spent. Returns whether it deleted any.
 */
static bool delete_chunks(struct history *history, sqlite3_stmt *row, int64_t wanted,
                          struct allowance *allowance)
{
    struct database *const database = history->database;
    int64_t block = 0;
    int64_t deleted = 0; /* the records of `block` that its index has not been told of */

    while (wanted > 0 && allowance->left > 0 && database_step(database, row)) {
        const int64_t position = sqlite3_column_int64(row, 0);
        const char *const job = database_text(database, row, 1);
        const int64_t count = sqlite3_column_int64(row, 2);
        const int64_t size = job ? size_of_chunk(job, count, sqlite3_column_int64(row, 3)) : 0;

        if (deleted > 0 && block_of(position) != block) {
            blocks_note_deleted(database, block, deleted);
            deleted = 0;
        }
        change_size(history, job, -size);
        database_run(database, "DELETE FROM chunks WHERE position = ?1", WITH(NUMBER(position)));

        block = block_of(position);
        deleted += count;
        wanted -= size;
        allowance->left -= size + ROW_WORK;
    }
    sqlite3_reset(row);

    if (deleted > 0)
        blocks_note_deleted(database, block, deleted);
    return deleted > 0;
}

static bool delete_oldest_of(struct history *history, const char *job, int64_t wanted,
                             struct allowance *allowance)
{
    sqlite3_stmt *const chunks = database_query(
        history->database, SELECT_CHUNKS " WHERE job = ?1 ORDER BY position", WITH(TEXT(job)));

    return delete_chunks(history, chunks, wanted, allowance);
}

bool history_forget(struct history *history, const char *job, struct allowance *allowance)
{
    delete_oldest_of(history, job, INT64_MAX, allowance);
    return database_number(history->database, "SELECT 1 FROM chunks WHERE job = ?1",
                           WITH(TEXT(job)), 0);
}

bool history_prune_older(struct history *history, tickbox_instant before,
                         struct allowance *allowance)
{
    sqlite3_stmt *const chunks = database_query(
        history->database, SELECT_CHUNKS " WHERE ended < ?1 ORDER BY ended", WITH(NUMBER(before)));

    delete_chunks(history, chunks, INT64_MAX, allowance);
    return allowance->left <= 0;
}

/* Copies the name of the job with the most history, and returns by how much it has the most. */
static int64_t find_largest(struct database *database, struct buffer *job)
{
    sqlite3_stmt *const row =
        database_query(database, "SELECT job, size FROM history_sizes ORDER BY size DESC", NULL);
    const char *const name = database_step(database, row) ? database_text(database, row, 0) : NULL;
    int64_t lead = 0;

    buffer_reset(job);
    if (name) {
        buffer_add(job, name, strlen(name) + 1);
        lead = sqlite3_column_int64(row, 1);
        if (database_step(database, row))
            lead -= sqlite3_column_int64(row, 1);
    }
    sqlite3_reset(row);
    database_check_buffer(database, job);
    return lead;
}

bool history_prune_to_size(struct history *history, int64_t size, struct allowance *allowance)
{
    struct buffer job = {0};
    bool deleted = true;

    while (deleted && history->size > size && allowance->left > 0) {
        const int64_t lead = find_largest(history->database, &job);
        const int64_t excess = history->size - size;

        deleted = job.size > 0 && delete_oldest_of(history, job.bytes,
                                                   lead < excess ? lead + 1 : excess, allowance);
    }
    buffer_free(&job);
    return deleted && history->size > size;
}
