/* Turning a stream of lines into batches of one-shots, which point into the input. */
#include "cli/commands/submit_lines.h"

#include "time/civil.h"
#include "time/duration.h"
#include "time/instant.h"
#include "util/basics.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { BATCH_SIZE = 4096, BATCH_DATA = 4 * BATCH_SIZE, MAX_KEY = 1024, YEAR_DIGITS = 4 };

struct batch {
    tickbox_instant now;
    size_t count;
    size_t data_count;
    tickbox_one_shot one_shots[BATCH_SIZE];
    const char *data[BATCH_DATA]; /* each one-shot's pairs, and a NULL */
};

int tb_submit_check_key(const char *key, tickbox_error *error)
{
    if (!*key || strlen(key) > MAX_KEY)
        return tb_fail(error, -EINVAL, "a key has 1 to %d bytes, not %zu", MAX_KEY, strlen(key));
    return 0;
}

int tb_submit_check_datum(const char *pair, tickbox_error *error)
{
    if (*pair == '=' || !strchr(pair, '='))
        return tb_fail(error, -EINVAL, "the data '%.100s' is not NAME=VALUE", pair);
    return 0;
}

static int read_time(const char *text, const struct tb_zone *zone, tickbox_one_shot *one_shot,
                     tickbox_error *error)
{
    text += strspn(text, " ");
    if (strspn(text, "0123456789") == YEAR_DIGITS && text[YEAR_DIGITS] == '-')
        return tb_instant_parse(text, zone, &one_shot->at, error);
    return tb_duration_parse(text, &one_shot->delay, error);
}

/* The scheduler would refuse it too, but with the rest of its batch. */
static int check_due(const tickbox_one_shot *one_shot, tickbox_instant now, tickbox_error *error)
{
    if (one_shot->at < 0 || tb_add(now, one_shot->delay) > TB_LAST_INSTANT)
        return tb_fail(error, -EINVAL, "it must be due in the years 1970 to %d", TB_LAST_YEAR);
    return 0;
}

/* An empty field, as a trailing tab makes, is nothing. */
static int read_data(char *fields, struct batch *batch, tickbox_error *error)
{
    const size_t first = batch->data_count;

    while (fields) {
        const char *const pair = strsep(&fields, "\t");

        if (!*pair)
            continue;
        if (tb_submit_check_datum(pair, error) < 0)
            return -EINVAL;
        if (batch->data_count - first == TB_SUBMIT_MAX_DATA)
            return tb_fail(error, -EINVAL, "more than %d data", TB_SUBMIT_MAX_DATA);
        batch->data[batch->data_count++] = pair;
    }
    batch->data[batch->data_count++] = NULL;
    return 0;
}

static int read_fields(char *line, const struct tb_zone *zone, struct batch *batch,
                       tickbox_error *error)
{
    tickbox_one_shot one_shot = {.key = strsep(&line, "\t"),
                                 .data = &batch->data[batch->data_count]};

    if (!line)
        return tb_fail(error, -EINVAL, "a tab and an instant or a duration must follow the key");
    if (tb_submit_check_key(one_shot.key, error) < 0 ||
        read_time(strsep(&line, "\t"), zone, &one_shot, error) < 0 ||
        check_due(&one_shot, batch->now, error) < 0 || read_data(line, batch, error) < 0)
        return -EINVAL;

    batch->one_shots[batch->count++] = one_shot;
    return 0;
}

static int read_line(struct tb_submit_lines *reader, char *line, size_t length, struct batch *batch,
                     tickbox_error *error)
{
    if (length > TB_SUBMIT_MAX_LINE)
        return tb_fail(error, -EINVAL, "it is longer than 1 MiB");
    if (memchr(line, '\0', length))
        return tb_fail(error, -EINVAL, "it holds a NUL byte");

    line[length > 0 && line[length - 1] == '\r' ? length - 1 : length] = '\0';
    if (reader->lines == 1 && strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    return line[strspn(line, " \t")] ? read_fields(line, reader->zone, batch, error) : 0;
}

static void take_line(struct tb_submit_lines *reader, char *line, size_t length,
                      struct batch *batch)
{
    const size_t data_count = batch->data_count;
    tickbox_error error;

    reader->lines++;
    if (read_line(reader, line, length, batch, &error) == 0)
        return;

    batch->data_count = data_count;
    tb_error_prefix(&error, "line %" PRIu64, reader->lines);
    if (++reader->refused <= TB_SUBMIT_MAX_COMPLAINTS)
        reader->complain(error.message, reader->argument);
}

static int submit_batch(struct tb_submit_lines *reader, struct batch *batch, tickbox_error *error)
{
    const int result = batch->count > 0
                           ? reader->submit(batch->one_shots, batch->count, reader->argument, error)
                           : 0;

    if (result >= 0)
        reader->submitted += batch->count;
    batch->count = 0;
    batch->data_count = 0;
    return result;
}

static int read_lines(struct tb_submit_lines *reader, bool last, struct batch *batch,
                      tickbox_error *error)
{
    struct tb_text *const input = &reader->input;
    size_t done = 0;
    int result = 0;

    while (done < input->length && result >= 0) {
        char *const line = input->bytes + done;
        const char *const end = memchr(line, '\n', input->length - done);
        const size_t length = end ? (size_t)(end - line) : input->length - done;

        if (!end && !last && length <= TB_SUBMIT_MAX_LINE)
            break;
        done += length + (end != NULL);

        if (!reader->skips_line)
            take_line(reader, line, length, batch);
        reader->skips_line = !end;
        if (batch->count == BATCH_SIZE || batch->data_count >= BATCH_DATA - TB_SUBMIT_MAX_DATA)
            result = submit_batch(reader, batch, error);
    }
    if (result >= 0)
        result = submit_batch(reader, batch, error);

    input->length -= done;
    if (done > 0)
        memmove(input->bytes, input->bytes + done, input->length + 1);
    return result;
}

int tb_submit_lines_flush(struct tb_submit_lines *reader, bool last, tickbox_instant now,
                          tickbox_error *error)
{
    struct batch *const batch = malloc(sizeof *batch);

    if (!batch)
        return tb_fail_memory(error);
    batch->now = now;
    batch->count = 0;
    batch->data_count = 0;

    const int result = read_lines(reader, last, batch, error);

    free(batch);
    return result;
}
