/*
 * Showing a run's output once and in order, from sources that may overlap or leave gaps. An offset
 * counts the bytes that the run had printed before, in all its attempts.
 */
#ifndef TB_RUNLOG_LOG_READER_H
#define TB_RUNLOG_LOG_READER_H

#include <tickbox/tickbox.h>

struct tb_log_reader {
    tickbox_log_cursor *cursor;
    size_t room; /* the bytes that may still be shown */
    tickbox_log_visitor *visit;
    void *argument;
};

/* Shows what is new in a piece that begins at `offset`, after any gap that comes before it. */
void tb_log_reader_offer(struct tb_log_reader *reader, uint64_t offset, tickbox_log_piece piece);

#endif
