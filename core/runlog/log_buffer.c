/* Filling, copying and showing a stretch of output. */
#include "runlog/log_buffer.h"

#include <stdlib.h>
#include <string.h>

void tb_log_buffer_clear(struct tb_log_buffer *buffer)
{
    tb_text_free(&buffer->bytes);
    tb_array_free(&buffer->pieces);
}

void tb_log_buffer_add(struct tb_log_buffer *buffer, tickbox_log_piece piece)
{
    const uint64_t end = tb_log_buffer_end(buffer) + piece.size;
    const size_t count = buffer->pieces.count;
    tickbox_log_piece *last =
        count ? (tickbox_log_piece *)buffer->pieces.elements + count - 1 : NULL;

    if (!last || last->stream != piece.stream || last->attempt != piece.attempt) {
        last = tb_array_add(&buffer->pieces, sizeof *last);
        if (last)
            *last = (tickbox_log_piece){.stream = piece.stream, .attempt = piece.attempt};
    }

    tb_text_add_bytes(&buffer->bytes, piece.bytes, (size_t)piece.size);
    if (last && !buffer->bytes.failed) {
        last->size += piece.size;
    } else {
        tb_log_buffer_clear(buffer);
        *buffer = (struct tb_log_buffer){.offset = end};
    }
}

void tb_log_buffer_drop(struct tb_log_buffer *buffer)
{
    buffer->offset = tb_log_buffer_end(buffer);
    buffer->pieces.count = 0;
    tb_text_reset(&buffer->bytes);
}

struct tb_log_buffer *tb_log_buffer_copy(const struct tb_log_buffer *buffer)
{
    const size_t length = buffer->bytes.length;
    const size_t count = buffer->pieces.count;
    struct tb_log_buffer *const copy =
        malloc(sizeof *copy + count * sizeof(tickbox_log_piece) + length + 1);

    if (!copy)
        return NULL;

    tickbox_log_piece *const pieces = (void *)(copy + 1);
    char *const bytes = (char *)(pieces + count);

    if (count > 0)
        memcpy(pieces, buffer->pieces.elements, count * sizeof *pieces);
    memcpy(bytes, tb_text_string(&buffer->bytes), length + 1);
    *copy = (struct tb_log_buffer){
        .offset = buffer->offset,
        .bytes = {.bytes = bytes, .length = length},
        .pieces = {.elements = pieces, .count = count},
    };
    return copy;
}

void tb_log_buffer_show(const struct tb_log_buffer *buffer, uint64_t base, unsigned attempt,
                        struct tb_log_reader *reader)
{
    uint64_t done = 0;

    for (size_t i = 0; i < buffer->pieces.count; i++) {
        tickbox_log_piece piece = ((const tickbox_log_piece *)buffer->pieces.elements)[i];

        piece.bytes = buffer->bytes.bytes + done;
        if (attempt == 0 || piece.attempt == attempt)
            tb_log_reader_offer(reader, base + buffer->offset + done, piece);
        done += piece.size;
    }
}
