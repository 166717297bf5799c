/* Keeping the end of a command's output in a fixed amount of memory. */
#include "tail.h"

#include "process/lines.h"

#include <string.h>

static void note_complaint(struct tail *tail, tickbox_stream stream, const char *line,
                           size_t length)
{
    if (length == 0 || (tail->has_errors && stream != TICKBOX_STREAM_STDERR))
        return;

    tail->has_errors = stream == TICKBOX_STREAM_STDERR;
    *(char *)mempcpy(tail->complaint, line, length <= LONGEST_QUOTED_LINE ? length : 0) = '\0';
}

void tail_add(struct tail *tail, tickbox_stream stream, const char *line)
{
    size_t length = strlen(line);

    note_complaint(tail, stream, line, length);
    if (length >= KEPT_OUTPUT) {
        const size_t start = tb_character_start(line, length - KEPT_OUTPUT / 2);

        line += start;
        length -= start;
        tail->kept_length = 0;
    } else if (tail->kept_length + length + 1 >= sizeof tail->kept) {
        memmove(tail->kept, tail->kept + tail->kept_length - KEPT_OUTPUT, KEPT_OUTPUT);
        tail->kept_length = KEPT_OUTPUT;
    }

    memcpy(tail->kept + tail->kept_length, line, length);
    tail->kept_length += length;
    tail->kept[tail->kept_length++] = '\n';
}

const char *tail_finish(struct tail *tail)
{
    const char *start = tail->kept;
    char *end = tail->kept + tail->kept_length;

    if (tail->kept_length > KEPT_OUTPUT)
        start = (const char *)memchr(end - KEPT_OUTPUT - 1, '\n', KEPT_OUTPUT + 1) + 1;
    while (end > start && end[-1] == '\n')
        end--;
    *end = '\0';
    return end > start ? start : NULL;
}
