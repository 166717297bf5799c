/* Writing and reading fields. */
#include "store/fields.h"

#include "util/basics.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { DECIMAL = 10, MOST_PAIRS = TB_PAIRS_MAX_BYTES };

/* Not by printf, which would be most of the cost of a trigger's firing. */
static void write_digits(struct tb_text *text, int64_t number, char separator)
{
    char digits[24];
    char *first = digits + sizeof digits;
    uint64_t rest = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;

    *--first = separator;
    do {
        *--first = (char)('0' + rest % DECIMAL);
        rest /= DECIMAL;
    } while (rest > 0);
    if (number < 0)
        *--first = '-';
    tb_text_add_bytes(text, first, (size_t)(digits + sizeof digits - first));
}

void tb_write_number(struct tb_text *text, int64_t number)
{
    write_digits(text, number, ' ');
}

void tb_write_string(struct tb_text *text, const char *string)
{
    const size_t length = string ? strlen(string) : 0;

    write_digits(text, (int64_t)length, ':');
    if (string)
        tb_text_add_bytes(text, string, length);
    tb_text_add_bytes(text, " ", 1);
}

void tb_write_pairs(struct tb_text *text, const struct tb_pairs *pairs)
{
    const char *const *const strings = tb_pairs_all(pairs);
    int64_t count = 0;

    while (strings[count])
        count++;
    tb_write_number(text, count);
    for (int64_t i = 0; i < count; i++)
        tb_write_string(text, strings[i]);
}

void tb_write_record(struct tb_text *text, const tickbox_record *record)
{
    const char *const strings[] = {record->id,     record->key,  record->trigger, record->executor,
                                   record->thread, record->node, record->cause,   record->output};
    const int64_t numbers[] = {
        record->planned, record->started, record->ended,       (int64_t)record->count,
        record->outcome, record->attempt, record->exit_status, (int64_t)record->output_size};

    for (size_t i = 0; i < TB_COUNT(strings); i++)
        tb_write_string(text, strings[i]);
    for (size_t i = 0; i < TB_COUNT(numbers); i++)
        tb_write_number(text, numbers[i]);
}

static void fail(struct tb_reader *reader, int code)
{
    if (reader->result == 0)
        reader->result = code;
}

static int64_t read_digits(struct tb_reader *reader, char separator)
{
    char *end;
    const int64_t number = strtoll(reader->next, &end, DECIMAL);

    if (end == reader->next || *end != separator)
        fail(reader, -EINVAL);
    if (reader->result < 0)
        return 0;
    reader->next = end + 1;
    return number;
}

int64_t tb_read_number(struct tb_reader *reader)
{
    return read_digits(reader, ' ');
}

int64_t tb_read_below(struct tb_reader *reader, int64_t bound)
{
    const int64_t number = tb_read_number(reader);

    if (number >= 0 && number < bound)
        return number;
    fail(reader, -EINVAL);
    return 0;
}

const char *tb_read_string(struct tb_reader *reader)
{
    const int64_t claimed = read_digits(reader, ':');
    const size_t length = strnlen(reader->next, (size_t)claimed);
    const char *const bytes = reader->next;

    if ((int64_t)length != claimed || bytes[length] != ' ')
        fail(reader, -EINVAL);
    if (reader->result < 0)
        return NULL;

    reader->next += length + 1;
    if (length == 0)
        return NULL;

    char *const copy = tb_arena_allocate(&reader->strings, length + 1);
    if (!copy) {
        fail(reader, -ENOMEM);
        return NULL;
    }
    copy[length] = '\0';
    return memcpy(copy, bytes, length);
}

struct tb_pairs *tb_read_pairs(struct tb_reader *reader)
{
    const size_t count = (size_t)tb_read_below(reader, MOST_PAIRS);
    struct tb_pairs *pairs = NULL;

    if (count == 0)
        return NULL;

    const char **const strings = tb_arena_allocate(&reader->strings, (count + 1) * sizeof *strings);
    if (!strings) {
        fail(reader, -ENOMEM);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        strings[i] = tb_read_string(reader);
    strings[count] = NULL;

    const int result = reader->result == 0 ? tb_pairs_new(NULL, strings, &pairs) : 0;
    if (result < 0)
        fail(reader, result == -ENOMEM ? result : -EINVAL);
    return pairs;
}

struct tb_event *tb_read_record(struct tb_reader *reader, const char *job)
{
    tickbox_record record = {.job = job};
    const char **const strings[] = {&record.id,     &record.key,  &record.trigger, &record.executor,
                                    &record.thread, &record.node, &record.cause,   &record.output};

    for (size_t i = 0; i < TB_COUNT(strings); i++)
        *strings[i] = tb_read_string(reader);
    record.planned = tb_read_number(reader);
    record.started = tb_read_number(reader);
    record.ended = tb_read_number(reader);
    record.count = (uint64_t)tb_read_number(reader);
    record.outcome = (tickbox_outcome)tb_read_below(reader, INT_MAX);
    record.attempt = (unsigned)tb_read_number(reader);
    record.exit_status = (int)tb_read_number(reader);
    record.output_size = (uint64_t)tb_read_number(reader);
    record.id = record.id ? record.id : "";
    if (!job)
        fail(reader, -EINVAL);

    struct tb_event *const event =
        reader->result == 0 ? tb_event_new(TICKBOX_EVENT_RECORD, &record) : NULL;
    if (!event)
        fail(reader, -ENOMEM);
    return event;
}

int tb_reader_finish(struct tb_reader *reader)
{
    tb_arena_free(&reader->strings);
    return reader->result;
}
