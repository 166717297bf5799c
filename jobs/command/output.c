/* Cutting a command's output into lines, in a fixed amount of memory. */
#include "output.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_CHARACTER = 4 };

/* Moves a place back to where its UTF-8 character starts. */
static size_t character_start(const char *text, size_t place)
{
    for (size_t back = 0; back < LONGEST_CHARACTER && back <= place; back++) {
        if ((text[place - back] & 0xc0) != 0x80)
            return place - back;
    }
    return place;
}

static void keep(struct output *output, const char *line, size_t length)
{
    if (length >= KEPT_OUTPUT) {
        const size_t start = character_start(line, length - KEPT_OUTPUT / 2);

        line += start;
        length -= start;
        output->kept_length = 0;
    } else if (output->kept_length + length + 1 >= sizeof output->kept) {
        memmove(output->kept, output->kept + output->kept_length - KEPT_OUTPUT, KEPT_OUTPUT);
        output->kept_length = KEPT_OUTPUT;
    }

    memcpy(output->kept + output->kept_length, line, length);
    output->kept_length += length;
    output->kept[output->kept_length++] = '\n';
}

static void emit(struct output *output, const char *line, size_t length)
{
    if (length > 0 && line[length - 1] == '\r')
        length--;

    (void)output->host->print(output->run, "%.*s\n", (int)length, line);
    keep(output, line, length);
}

static void emit_whole_lines(struct output *output)
{
    const char *line = output->pending;
    size_t left = output->pending_length;

    for (const char *end; (end = memchr(line, '\n', left)); line = end + 1) {
        emit(output, line, (size_t)(end - line));
        left -= (size_t)(end - line) + 1;
    }

    if (left > LONGEST_LINE) {
        const size_t length = character_start(line, LONGEST_LINE);

        emit(output, line, length);
        line += length;
        left -= length;
    }
    memmove(output->pending, line, left);
    output->pending_length = left;
}

size_t output_read(struct output *output, int fd)
{
    char *const fresh = output->pending + output->pending_length;
    ssize_t count;

    do {
        count = read(fd, fresh, sizeof output->pending - output->pending_length);
    } while (count < 0 && errno == EINTR);
    if (count <= 0)
        return 0;

    /* A NUL would hide the rest of its line. */
    for (ssize_t i = 0; i < count; i++) {
        if (fresh[i] == '\0')
            fresh[i] = '?';
    }
    output->pending_length += (size_t)count;
    emit_whole_lines(output);
    return (size_t)count;
}

const char *output_finish(struct output *output)
{
    if (output->pending_length > 0)
        emit(output, output->pending, output->pending_length);
    output->pending_length = 0;

    const char *start = output->kept;
    if (output->kept_length >= KEPT_OUTPUT + 1)
        start = (const char *)memchr(start + output->kept_length - KEPT_OUTPUT - 1, '\n',
                                     KEPT_OUTPUT + 1) +
                1;

    char *end = output->kept + output->kept_length;
    while (end > start && end[-1] == '\n')
        end--;
    *end = '\0';
    return end > start ? start : NULL;
}
