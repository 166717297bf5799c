/*
 * A descriptor that may stall, behind a bounded queue and a thread of its own. Writing never
 * waits: a line that does not fit is dropped and counted. Any thread may write.
 */
#ifndef TB_CLI_DAEMON_ASYNC_WRITER_H
#define TB_CLI_DAEMON_ASYNC_WRITER_H

#include "util/text.h"

struct tb_async_writer;

/* The functions are called on the writer's thread, with no lock held. */
struct tb_async_writer_options {
    int fd;
    size_t limit; /* of the bytes that wait; as many again may be on their way */

    /* Adds the line that stands where `count` others are missing. */
    void (*describe_gap)(struct tb_text *text, uint64_t count, void *argument);

    /* Hears that writes have begun to fail, with a negated errno value. May be NULL. */
    void (*on_failure)(int code, void *argument);
    void *argument;
};

int tb_async_writer_new(const struct tb_async_writer_options *options,
                        struct tb_async_writer **writer);

/* Only once tb_async_writer_drain() has returned 0, and nobody writes any more. NULL is allowed. */
void tb_async_writer_free(struct tb_async_writer *writer);

/*
 * Queues a line; one that ran out of memory counts as dropped. The last quarter of the queue is
 * kept for `vital` lines, so that a flood of others does not push them out.
 */
void tb_async_writer_write(struct tb_async_writer *writer, const struct tb_text *line, bool vital);

/* Counts lines that were dropped before they got here. */
void tb_async_writer_note_gap(struct tb_async_writer *writer, uint64_t count);

/* The lines that were dropped or could not be written, in all. */
uint64_t tb_async_writer_dropped(struct tb_async_writer *writer);

/*
 * Waits until all is written, for `limit` in all and for `patience` without any progress. Returns
 * the number of lines that are left.
 */
uint64_t tb_async_writer_drain(struct tb_async_writer *writer, tickbox_duration patience,
                               tickbox_duration limit);

#endif
