/* Lines end with LF or CR LF. One that is too long is split between two characters. */
#include "process/lines.h"

#include "process/channel.h"
#include "util/basics.h"
#include "util/error.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { LONGEST_CHARACTER = 4 };

size_t tb_character_start(const char *text, size_t place)
{
    for (size_t back = 0; back < LONGEST_CHARACTER && back <= place; back++) {
        if ((text[place - back] & 0xc0) != 0x80)
            return place - back;
    }
    return place;
}

void tb_lines_open(struct tb_lines *lines, int fd, tickbox_stream stream, tb_line_function *print,
                   void *argument)
{
    lines->fd = fd;
    lines->stream = stream;
    lines->print = print;
    lines->copy = NULL;
    lines->argument = argument;
    lines->length = 0;
}

static void emit(const struct tb_lines *lines, char *line, size_t length)
{
    if (length > 0 && line[length - 1] == '\r')
        length--;

    const char after = line[length];
    line[length] = '\0';
    lines->print(lines->stream, line, lines->argument);
    line[length] = after;
}

static void emit_whole_lines(struct tb_lines *lines)
{
    char *line = lines->pending;
    size_t left = lines->length;

    for (char *end; (end = memchr(line, '\n', left)); line = end + 1) {
        emit(lines, line, (size_t)(end - line));
        left -= (size_t)(end - line) + 1;
    }

    if (left > TB_LONGEST_LINE) {
        const size_t length = tb_character_start(line, TB_LONGEST_LINE);

        emit(lines, line, length);
        line += length;
        left -= length;
    }
    memmove(lines->pending, line, left);
    lines->length = left;
}

void tb_lines_finish(struct tb_lines *lines)
{
    if (lines->length == 0)
        return;
    lines->pending[lines->length] = '\0';
    emit(lines, lines->pending, lines->length);
    lines->length = 0;
}

/* For bytes that have just been put after the pending ones. */
static void take_fresh(struct tb_lines *lines, size_t count)
{
    char *const fresh = lines->pending + lines->length;

    /* A NUL would hide the rest of its line. */
    for (char *nul = fresh; (nul = memchr(nul, '\0', (size_t)(fresh + count - nul)));)
        *nul = '?';
    lines->length += count;
    emit_whole_lines(lines);
}

void tb_lines_add(struct tb_lines *lines, const char *bytes, size_t size)
{
    while (size > 0) {
        const size_t count = TB_MIN(size, TB_LONGEST_LINE + 1 - lines->length);

        memcpy(lines->pending + lines->length, bytes, count);
        take_fresh(lines, count);
        bytes += count;
        size -= count;
    }
}

size_t tb_lines_read(struct tb_lines *lines)
{
    if (lines->fd < 0)
        return 0;

    char *const fresh = lines->pending + lines->length;
    const ssize_t count =
        TEMP_FAILURE_RETRY(read(lines->fd, fresh, TB_LONGEST_LINE + 1 - lines->length));

    if (count == 0 || (count < 0 && errno != EAGAIN)) {
        tb_close(&lines->fd);
        tb_lines_finish(lines);
    }
    if (count <= 0)
        return 0;

    if (lines->copy)
        lines->copy(lines->stream, fresh, (size_t)count, lines->argument);
    take_fresh(lines, (size_t)count);
    return (size_t)count;
}

void tb_lines_drain(struct tb_lines *lines)
{
    int left = 0;

    if (tb_lines_read(lines) > 0 && ioctl(lines->fd, FIONREAD, &left) == 0) {
        /* One read more than the contents need finds the pipe's end, if it has come. */
        for (size_t count = 1; left >= 0 && count > 0; left -= (int)count)
            count = tb_lines_read(lines);
    }
    tb_lines_finish(lines);
}
