/*
 * The index of the history; see blocks.h.
 *
 * A record has an entry for its id, and one for its key. The hash of the job and that name chooses
 * one of a few buckets, and a block has a row of `block_keys` for each. Rows of one bucket lie
 * together, so a search reads one range of them. An entry has four bytes, lowest first: more bits
 * of the hash, and the offset of the record's chunk in the block. Entries are in the order of their
 * chunks, the newest first.
 */
#include "blocks.h"

#include "table.h"

enum { BUCKETS = 16, ENTRY_SIZE = 4, BLOCK_ID_BITS = 52 };

static int64_t row_of(uint64_t bucket, int64_t block)
{
    return (int64_t)(bucket << BLOCK_ID_BITS) + block;
}

/* The entry for a key in a chunk at the start of a block. */
static uint32_t fingerprint_of(uint64_t hash)
{
    return (uint32_t)hash / BLOCK_SIZE * BLOCK_SIZE;
}

static void put_entry(struct buffer *entries, uint32_t entry)
{
    const unsigned char bytes[ENTRY_SIZE] = {(unsigned char)entry, (unsigned char)(entry >> 8),
                                             (unsigned char)(entry >> 16),
                                             (unsigned char)(entry >> 24)};

    buffer_add(entries, bytes, sizeof bytes);
}

static uint32_t get_entry(const char *at)
{
    const unsigned char *const bytes = (const unsigned char *)at;

    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static void index_name(struct buffer *buckets, const char *job, const char *name, uint32_t offset)
{
    if (!name)
        return;

    const uint64_t hash = hash_texts(job, name);

    put_entry(&buckets[hash % BUCKETS], fingerprint_of(hash) + offset);
}

/* A damaged chunk fails only the reads that come to it, so this passes over the damage. */
static void index_chunk(struct database *database, sqlite3_stmt *row, struct buffer *buckets)
{
    const uint32_t offset = (uint32_t)(sqlite3_column_int64(row, 0) % BLOCK_SIZE);
    const char *const job = database_text(database, row, 1);
    struct decoder records = database_bytes(database, row, 4);
    struct placed_record last = {0};

    while (job && decoder_has_more(&records)) {
        decode_record(&records, &last);
        index_name(buckets, job, last.record.id, offset);
        index_name(buckets, job, last.record.key, offset);
    }
}

void blocks_index(struct database *database, int64_t block)
{
    sqlite3_stmt *const row =
        database_query(database,
                       "SELECT position, job, count, ended, records FROM chunks"
                       " WHERE position BETWEEN ?1 AND ?2 ORDER BY position DESC",
                       WITH(NUMBER(block_first(block)), NUMBER(block_last(block))));
    struct buffer buckets[BUCKETS] = {0};
    tickbox_instant latest = INT64_MIN;
    int64_t count = 0;

    while (database_step(database, row)) {
        const tickbox_instant ended = sqlite3_column_int64(row, 3);

        latest = ended > latest ? ended : latest;
        count += sqlite3_column_int64(row, 2);
        index_chunk(database, row, buckets);
    }

    if (count > 0)
        database_run(database, "INSERT OR FAIL INTO blocks VALUES (?1, ?2, ?3, 0)",
                     WITH(NUMBER(block), NUMBER(latest), NUMBER(count)));
    for (size_t i = 0; i < BUCKETS; i++) {
        if (database_check_buffer(database, &buckets[i]) && buckets[i].size > 0)
            database_run(database, "INSERT OR FAIL INTO block_keys VALUES (?1, ?2)",
                         WITH(NUMBER(row_of(i, block)), BYTES(buckets[i].bytes, buckets[i].size)));
        buffer_free(&buckets[i]);
    }
}

void blocks_note_deleted(struct database *database, int64_t block, int64_t count)
{
    database_run(database, "UPDATE OR FAIL blocks SET deleted = deleted + ?2 WHERE id = ?1",
                 WITH(NUMBER(block), NUMBER(count)));

    /* Indexing it anew only when most of it has gone keeps that work in proportion. */
    if (!database_run(database, "DELETE FROM blocks WHERE id = ?1 AND 4 * deleted >= 3 * indexed",
                      WITH(NUMBER(block))))
        return;

    for (size_t i = 0; i < BUCKETS; i++)
        database_run(database, "DELETE FROM block_keys WHERE id = ?1",
                     WITH(NUMBER(row_of(i, block))));
    blocks_index(database, block);
}

static bool search_entries(struct decoder entries, int64_t block, uint32_t fingerprint,
                           chunk_range_visitor *visit, void *argument)
{
    uint32_t shown = BLOCK_SIZE;

    for (; entries.end - entries.next >= ENTRY_SIZE; entries.next += ENTRY_SIZE) {
        const uint32_t offset = get_entry(entries.next) ^ fingerprint;

        if (offset >= shown)
            continue;
        shown = offset;
        if (!visit(block_first(block) + offset, block_first(block) + offset, argument))
            return false;
    }
    return true;
}

static void search_key(struct database *database, const tickbox_record_query *query, int64_t newest,
                       chunk_range_visitor *visit, void *argument)
{
    const uint64_t hash = hash_texts(query->job, query->run ? query->run : query->key);
    const int64_t first_row = row_of(hash % BUCKETS, 0);
    sqlite3_stmt *const row = database_query(
        database, "SELECT id, entries FROM block_keys WHERE id BETWEEN ?1 AND ?2 ORDER BY id DESC",
        WITH(NUMBER(first_row), NUMBER(first_row + newest)));

    while (database_step(database, row)) {
        if (!search_entries(database_bytes(database, row, 1),
                            sqlite3_column_int64(row, 0) - first_row, fingerprint_of(hash), visit,
                            argument))
            break;
    }
    sqlite3_reset(row);
}

static void search_time(struct database *database, tickbox_instant since, int64_t newest,
                        chunk_range_visitor *visit, void *argument)
{
    sqlite3_stmt *const row = database_query(
        database, "SELECT id FROM blocks WHERE id <= ?1 AND ended >= ?2 ORDER BY id DESC",
        WITH(NUMBER(newest), NUMBER(since)));

    while (database_step(database, row)) {
        const int64_t block = sqlite3_column_int64(row, 0);

        if (!visit(block_first(block), block_last(block), argument))
            break;
    }
    sqlite3_reset(row);
}

void blocks_search(struct database *database, const tickbox_record_query *query, int64_t newest,
                   chunk_range_visitor *visit, void *argument)
{
    if (query->job && (query->key || query->run))
        search_key(database, query, newest, visit, argument);
    else
        search_time(database, query->since, newest, visit, argument);
}
