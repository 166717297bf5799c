/* Reading a run's log for a visitor. */
#include "log.h"

#include "util/basics.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOT_KEPT "[%" PRIu64 " bytes are not kept]"

void log_open(const struct page *page, tickbox_log_cursor *cursor)
{
    *cursor = (tickbox_log_cursor){0};
    (void)snprintf(cursor->run, sizeof cursor->run, "%s", page_parameter(page, "run"));
}

/* ---- As HTML ---- */

/* A piece may end inside a character, so neighbours from one stream are written together. */
struct part {
    struct page *page;
    struct tb_text unwritten;
    tickbox_stream stream;
    unsigned attempt;
};

static void flush(struct part *part)
{
    if (part->unwritten.length > 0) {
        page_add(part->page,
                 part->stream == TICKBOX_STREAM_STDERR ? "<span class=\"stderr\">" : "<span>");
        page_lines(part->page, part->unwritten.bytes);
        page_add(part->page, "</span>");
    }
    part->page->body.failed |= part->unwritten.failed;
    tb_text_reset(&part->unwritten);
}

static void add_piece(const tickbox_log_piece *piece, void *argument)
{
    struct part *const part = argument;

    if (!piece->bytes) {
        flush(part);
        page_format(part->page, "<i>" NOT_KEPT "</i>", piece->size);
        return;
    }
    if (piece->stream != part->stream || piece->attempt != part->attempt)
        flush(part);
    if (piece->attempt != part->attempt && piece->attempt > 1)
        page_format(part->page, "<i data-attempt=\"%u\">Attempt %u</i>", piece->attempt,
                    piece->attempt);
    part->stream = piece->stream;
    part->attempt = piece->attempt;

    for (size_t done = 0; done < piece->size;) {
        const size_t length = strnlen(piece->bytes + done, (size_t)piece->size - done);

        tb_text_add_bytes(&part->unwritten, piece->bytes + done, length);
        done += length;
        if (done++ < piece->size)
            tb_text_add(&part->unwritten, "\\x00");
    }
}

/* The bytes at the end that begin a UTF-8 sequence and do not finish it. */
static size_t unfinished_length(const struct tb_text *text)
{
    /* The least first byte of a sequence that is longer than the index. */
    static const unsigned char longer[] = {0, 0xc0, 0xe0, 0xf0};

    for (size_t length = 1; length < TB_COUNT(longer) && length <= text->length; length++) {
        const unsigned char byte = (unsigned char)text->bytes[text->length - length];

        if ((byte & 0xc0) != 0x80)
            return byte >= longer[length] ? length : 0;
    }
    return 0;
}

int log_write_part(struct page *page, tickbox_log_cursor *cursor, tickbox_error *error)
{
    struct part part = {.page = page};
    const int result = page->host->read_log(page->host, page_parameter(page, "job"), cursor,
                                            LOG_PART, add_piece, &part, error);
    const bool goes_on =
        cursor->state == TICKBOX_LOG_STATE_MORE || cursor->state == TICKBOX_LOG_STATE_RUNNING;
    const size_t held_back = goes_on ? unfinished_length(&part.unwritten) : 0;

    if (held_back > 0) {
        part.unwritten.length -= held_back;
        part.unwritten.bytes[part.unwritten.length] = '\0';
        cursor->offset -= held_back;
    }
    flush(&part);
    tb_text_free(&part.unwritten);
    return result;
}

/* ---- As a file ---- */

struct download {
    const tickbox_host *host;
    char *job;
    tickbox_log_cursor cursor;
    struct tb_text part;
    size_t sent; /* of the part */
};

static void copy_piece(const tickbox_log_piece *piece, void *text)
{
    if (piece->bytes)
        tb_text_add_bytes(text, piece->bytes, (size_t)piece->size);
    else
        tb_text_format(text, "\n" NOT_KEPT "\n", piece->size);
}

static int read_part(struct download *download, tickbox_error *error)
{
    tb_text_reset(&download->part);
    download->sent = 0;

    const int result = download->host->read_log(download->host, download->job, &download->cursor,
                                                LOG_PART, copy_piece, &download->part, error);

    return download->part.failed ? tb_fail_memory(error) : result;
}

static ssize_t send_bytes(void *argument, uint64_t position, char *buffer, size_t room)
{
    struct download *const download = argument;

    (void)position;
    while (download->sent == download->part.length) {
        if (download->cursor.state != TICKBOX_LOG_STATE_MORE)
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (read_part(download, NULL) < 0)
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }

    const size_t length = TB_MIN(room, download->part.length - download->sent);

    memcpy(buffer, download->part.bytes + download->sent, length);
    download->sent += length;
    return (ssize_t)length;
}

static void free_download(void *argument)
{
    struct download *const download = argument;

    tb_text_free(&download->part);
    free(download->job);
    free(download);
}

void log_download(struct page *page)
{
    struct download *const download = calloc(1, sizeof *download);
    tickbox_error error;

    if (!download) {
        page->body.failed = true;
        return;
    }
    download->host = page->host;
    download->job = strdup(page_parameter(page, "job"));
    log_open(page, &download->cursor);

    const int result = download->job ? read_part(download, &error) : tb_fail_memory(&error);

    if (result < 0) {
        page_fail(page, result, &error);
    } else {
        page->response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, LOG_PART, send_bytes,
                                                           download, free_download);
        page->body.failed = !page->response;
    }
    if (!page->response)
        free_download(download);
}
