/*
 * The index of the history by key and by time. A row for each record would cost more than the rest
 * of its run, so positions are cut into blocks, and a block is indexed at once when it is full. No
 * chunk of records reaches over the end of a block. The newest block is searched without an index.
 */
#ifndef STORES_SQLITE_BLOCKS_H
#define STORES_SQLITE_BLOCKS_H

#include "database.h"

enum { BLOCK_SIZE = 4096 };

static inline int64_t block_of(int64_t position)
{
    return position / BLOCK_SIZE;
}

static inline int64_t block_first(int64_t block)
{
    return block * BLOCK_SIZE;
}

static inline int64_t block_last(int64_t block)
{
    return block_first(block) + (BLOCK_SIZE - 1);
}

/* Indexes a block that is full. */
void blocks_index(struct database *database, int64_t block);

/* Notes that a block has lost records. Its index shrinks with them, and goes with the last. */
void blocks_note_deleted(struct database *database, int64_t block, int64_t count);

/* Gets a range of the positions of chunks, and returns whether to go on. */
typedef bool chunk_range_visitor(int64_t first, int64_t last, void *argument);

/*
 * Shows the chunks that may have records with a query's key or, if it has none, since its time: the
 * newest first, in indexed blocks from `newest` down.
 */
void blocks_search(struct database *database, const tickbox_record_query *query, int64_t newest,
                   chunk_range_visitor *visit, void *argument);

#endif
