/* A stretch of a run's output in memory. None of this takes a lock. */
#ifndef TB_RUNLOG_LOG_BUFFER_H
#define TB_RUNLOG_LOG_BUFFER_H

#include "runlog/log_reader.h"
#include "util/arena.h"
#include "util/list.h"
#include "util/text.h"

enum { TB_LOG_BUFFER_SIZE = 64 << 10, TB_LOG_BUFFER_PIECES = 1024 };

/* All zero is an empty one. */
struct tb_log_buffer {
    struct tb_link link; /* for its owner */
    uint64_t offset;
    struct tb_text bytes;
    struct tb_array pieces; /* of tickbox_log_piece, without their `bytes` */
};

static inline struct tb_log_buffer *tb_log_buffer_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_log_buffer, link);
}

static inline uint64_t tb_log_buffer_end(const struct tb_log_buffer *buffer)
{
    return buffer->offset + buffer->bytes.length;
}

static inline bool tb_log_buffer_is_full(const struct tb_log_buffer *buffer)
{
    return buffer->bytes.length == TB_LOG_BUFFER_SIZE ||
           buffer->pieces.count == TB_LOG_BUFFER_PIECES;
}

/* Without memory, all of the buffer becomes a gap. */
void tb_log_buffer_add(struct tb_log_buffer *buffer, tickbox_log_piece piece);

/* Makes all of it a gap, and keeps its memory. */
void tb_log_buffer_drop(struct tb_log_buffer *buffer);

/* A copy that takes no more memory than it needs. NULL without memory. */
struct tb_log_buffer *tb_log_buffer_copy(const struct tb_log_buffer *buffer);

/* Shows the pieces of one attempt or, for 0, of all. Its offsets count from `base`. */
void tb_log_buffer_show(const struct tb_log_buffer *buffer, uint64_t base, unsigned attempt,
                        struct tb_log_reader *reader);

/* Frees what one that is no copy holds. A copy is one block, for free(). */
void tb_log_buffer_clear(struct tb_log_buffer *buffer);

#endif
