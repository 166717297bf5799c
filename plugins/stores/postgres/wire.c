/*
 * PostgreSQL's binary format. Integers are big-endian. A value is its length, or -1 for NULL, and
 * its bytes; in a row, its type comes first.
 */
#include "wire.h"

#include <endian.h>

enum { WORD = 4, INTEGER_ARRAY = 1007, NUMBER_ARRAY = 1016 };

/* An array starts with its dimensions, whether it has NULLs, type, length and first index. */
enum { ARRAY_LENGTH_AT = 3 * WORD, ARRAY_HEADER_SIZE = 5 * WORD };

#define NO_VALUE UINT32_MAX

static void add_word(struct writer *writer, uint32_t word)
{
    word = htobe32(word);
    buffer_add(&writer->bytes, &word, WORD);
}

static void set_word(struct writer *writer, size_t offset, size_t value)
{
    const uint32_t word = htobe32((uint32_t)value);

    if (!writer->bytes.failed)
        memcpy((char *)writer->bytes.bytes + offset, &word, WORD);
}

/* Returns the offset of the length. */
static size_t begin_value(struct writer *writer, uint32_t type, size_t length)
{
    const uint32_t words[] = {htobe32(type), htobe32((uint32_t)length)};
    struct nesting *const outer = &writer->open[writer->depth];

    outer->count++;
    if (outer->is_row)
        return buffer_add(&writer->bytes, words, sizeof words) + WORD;
    return buffer_add(&writer->bytes, &words[1], WORD);
}

static void put_bytes(struct writer *writer, enum wire_type type, const void *bytes, size_t size)
{
    begin_value(writer, type, size);
    buffer_add(&writer->bytes, bytes, size);
}

void put_null(struct writer *writer, enum wire_type type)
{
    begin_value(writer, type, NO_VALUE);
}

void put_boolean(struct writer *writer, bool value)
{
    put_bytes(writer, WIRE_BOOLEAN, &(uint8_t){value}, 1);
}

void put_number(struct writer *writer, int64_t value)
{
    put_bytes(writer, WIRE_NUMBER, &(uint64_t){htobe64((uint64_t)value)}, sizeof value);
}

void put_integer(struct writer *writer, int32_t value)
{
    put_bytes(writer, WIRE_INTEGER, &(uint32_t){htobe32((uint32_t)value)}, sizeof value);
}

void put_buffer(struct writer *writer, const struct buffer *buffer)
{
    writer->bytes.failed |= buffer->failed;
    put_bytes(writer, WIRE_BYTES, buffer->bytes, buffer->size);
}

static void put_text(struct writer *writer, enum wire_type type, const char *text)
{
    if (text)
        put_bytes(writer, type, text, strlen(text));
    else
        put_null(writer, type);
}

void put_string(struct writer *writer, const char *string)
{
    put_text(writer, WIRE_BYTES, string);
}

void put_label(struct writer *writer, const char *label)
{
    put_text(writer, WIRE_OURS, label);
}

void put_pairs(struct writer *writer, const char *const *pairs)
{
    const size_t start = begin_value(writer, WIRE_BYTES, NO_VALUE);

    if (!pairs || !*pairs)
        return;
    for (; *pairs; pairs++)
        buffer_add(&writer->bytes, *pairs, strlen(*pairs) + 1);
    set_word(writer, start, writer->bytes.size - start - WORD);
}

void begin_row(struct writer *writer)
{
    const size_t start = begin_value(writer, WIRE_OURS, 0);

    writer->open[++writer->depth] = (struct nesting){start, 0, true};
    add_word(writer, 0);
}

void end_row(struct writer *writer)
{
    const struct nesting *const row = &writer->open[writer->depth--];

    set_word(writer, row->start, writer->bytes.size - row->start - WORD);
    set_word(writer, row->start + WORD, row->count);
}

void begin_array(struct writer *writer, enum wire_type element)
{
    const uint32_t type = element == WIRE_NUMBER    ? NUMBER_ARRAY
                          : element == WIRE_INTEGER ? INTEGER_ARRAY
                                                    : WIRE_OURS;
    const size_t start = begin_value(writer, type, NO_VALUE);
    const uint32_t header[] = {htobe32(1), 0, htobe32(element), 0, htobe32(1)};

    writer->open[++writer->depth] = (struct nesting){start, 0, false};
    buffer_add(&writer->bytes, header, sizeof header);
}

void end_array(struct writer *writer)
{
    const struct nesting *const array = &writer->open[writer->depth--];

    if (array->count > 0) {
        set_word(writer, array->start, writer->bytes.size - array->start - WORD);
        set_word(writer, array->start + WORD + ARRAY_LENGTH_AT, array->count);
    } else if (!writer->bytes.failed) {
        writer->bytes.size = array->start + WORD;
    }
}

static struct reader read_after(char *bytes, size_t size, size_t header, bool is_row)
{
    if (!bytes || size < header)
        return (struct reader){0};
    return (struct reader){bytes + header, bytes + size, is_row};
}

struct reader read_row(char *bytes, size_t size)
{
    return read_after(bytes, size, WORD, true);
}

bool has_more(const struct reader *reader)
{
    return reader->next != reader->end;
}

char *get_bytes(struct reader *reader, size_t *size)
{
    const ptrdiff_t header = reader->is_row ? 2 * WORD : WORD;
    uint32_t length;

    *size = 0;
    if (!has_more(reader) || reader->end - reader->next < header) {
        reader->next = reader->end;
        return NULL;
    }

    char *const bytes = reader->next + header;

    memcpy(&length, bytes - WORD, WORD);
    length = be32toh(length);
    reader->next = bytes;
    if (length > (size_t)(reader->end - bytes))
        return NULL;
    reader->next += length;
    *size = length;
    return bytes;
}

bool get_boolean(struct reader *reader)
{
    size_t size;
    const char *const bytes = get_bytes(reader, &size);

    return size == 1 && *bytes;
}

int64_t get_number(struct reader *reader)
{
    size_t size;
    const char *const bytes = get_bytes(reader, &size);
    uint64_t number;

    if (size != sizeof number)
        return TICKBOX_NEVER;
    memcpy(&number, bytes, size);
    return (int64_t)be64toh(number);
}

struct reader get_row(struct reader *reader)
{
    size_t size;
    char *const bytes = get_bytes(reader, &size);

    return read_row(bytes, size);
}

struct reader get_array(struct reader *reader)
{
    size_t size;
    char *const bytes = get_bytes(reader, &size);

    return read_after(bytes, size, ARRAY_HEADER_SIZE, false);
}

const char *get_string(struct reader *reader)
{
    size_t size;
    char *const bytes = get_bytes(reader, &size);

    if (!bytes)
        return NULL;

    /* Moving it back over its length makes room for the NUL. */
    char *const string = memmove(bytes - 1, bytes, size);

    string[size] = '\0';
    return string;
}

size_t get_label(struct reader *reader, const char *const *labels, size_t count)
{
    const char *const label = get_string(reader);

    for (size_t i = 0; label && i < count; i++) {
        if (labels[i] && strcmp(labels[i], label) == 0)
            return i;
    }
    return 0;
}

const char *const *get_pairs(struct reader *reader, struct buffer *room)
{
    size_t size;
    const char *pair = get_bytes(reader, &size);

    if (size == 0)
        return NULL;

    const char *const end = pair + size;

    room->size = 0;
    for (const char *nul; (nul = memchr(pair, '\0', (size_t)(end - pair))); pair = nul + 1)
        buffer_add(room, (const void *)&pair, sizeof pair);
    buffer_add(room, (const void *)&(const char *){NULL}, sizeof pair);
    return room->failed ? NULL : (const char *const *)room->bytes;
}
