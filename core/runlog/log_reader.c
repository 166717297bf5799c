/* Cutting pieces of output to what a reader has yet to see. */
#include "runlog/log_reader.h"

#include "util/basics.h"

void tb_log_reader_offer(struct tb_log_reader *reader, uint64_t offset, tickbox_log_piece piece)
{
    tickbox_log_cursor *const cursor = reader->cursor;

    if (reader->room == 0 || offset + piece.size <= cursor->offset)
        return;

    if (offset > cursor->offset) {
        reader->visit(&(tickbox_log_piece){.size = offset - cursor->offset}, reader->argument);
        cursor->offset = offset;
    }

    const uint64_t seen = cursor->offset - offset;

    piece.bytes += seen;
    piece.size = TB_MIN(piece.size - seen, reader->room);
    reader->visit(&piece, reader->argument);
    cursor->offset += piece.size;
    reader->room -= (size_t)piece.size;
}
