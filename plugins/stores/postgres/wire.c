/* PostgreSQL's binary format: integers are big-endian, and a length of -1 stands for NULL. */
#include "wire.h"

#include <endian.h>

enum { BYTEA_TYPE = 17, BIGINT_TYPE = 20 };

/* An array starts with its dimensions, whether it has NULLs, type, length and first index. */
enum { WORD = 4, ARRAY_LENGTH_AT = 3 * WORD, ARRAY_HEADER_SIZE = 5 * WORD };

static size_t add_word(struct buffer *bytes, uint32_t word)
{
    word = htobe32(word);
    return buffer_add(bytes, &word, WORD);
}

static void set_word(struct buffer *bytes, size_t offset, size_t value)
{
    const uint32_t word = htobe32((uint32_t)value);

    if (!bytes->failed)
        memcpy((char *)bytes->bytes + offset, &word, WORD);
}

/* Returns the value's length. */
static int add_value(struct buffer *bytes, const struct value *value)
{
    const size_t start = bytes->size;

    if (value->type == VALUE_NUMBER)
        buffer_add(bytes, &(uint64_t){htobe64((uint64_t)value->number)}, sizeof(uint64_t));
    else if (value->type == VALUE_TEXT && value->text)
        buffer_add(bytes, value->text, strlen(value->text));
    else
        return -1;
    return (int)(bytes->size - start);
}

void parameters_add(struct parameters *parameters, const struct value *values)
{
    for (; values->type != VALUE_END; values++) {
        parameters->offsets[parameters->count] = parameters->bytes.size;
        parameters->lengths[parameters->count++] = add_value(&parameters->bytes, values);
    }
}

void parameters_add_array(struct parameters *parameters, Oid row_type)
{
    parameters_add(parameters, WITH(TEXT(NULL)));
    parameters->row_type = row_type;
    parameters->row_count = 0;
}

void parameters_add_row(struct parameters *parameters, const struct value *values)
{
    struct buffer *const bytes = &parameters->bytes;
    const size_t array = parameters->offsets[parameters->count - 1];

    if (parameters->row_count++ == 0) {
        const uint32_t header[] = {htobe32(1), 0, htobe32(parameters->row_type), 0, htobe32(1)};

        buffer_add(bytes, header, sizeof header);
    }

    const size_t row_size_at = add_word(bytes, 0);
    const size_t field_count_at = add_word(bytes, 0);
    size_t count = 0;

    for (; values[count].type != VALUE_END; count++) {
        add_word(bytes, values[count].type == VALUE_TEXT ? BYTEA_TYPE : BIGINT_TYPE);

        const size_t length_at = add_word(bytes, 0);

        set_word(bytes, length_at, (size_t)add_value(bytes, &values[count]));
    }

    set_word(bytes, field_count_at, count);
    set_word(bytes, row_size_at, bytes->size - field_count_at);
    set_word(bytes, array + ARRAY_LENGTH_AT, parameters->row_count);
    parameters->lengths[parameters->count - 1] = (int)(bytes->size - array);
}

static int64_t decode_number(const char *bytes, int64_t length)
{
    uint64_t number = bytes[0] & 0x80 ? UINT64_MAX : 0;

    for (int64_t i = 0; i < length; i++)
        number = number << 8 | (unsigned char)bytes[i];
    return (int64_t)number;
}

static void set_field(struct row *row, int field, const char *bytes, int64_t length)
{
    const bool is_number = length > 0 && length <= (int64_t)sizeof(int64_t);

    row->texts[field] = length < 0 ? NULL : bytes;
    row->numbers[field] = is_number ? decode_number(bytes, length) : TICKBOX_NEVER;
}

void row_from_result(struct row *row, const PGresult *result, int index)
{
    *row = (struct row){0};
    for (int field = 0; field < PQnfields(result) && field < MAX_FIELDS; field++)
        set_field(row, field, PQgetvalue(result, index, field),
                  PQgetisnull(result, index, field) ? -1 : PQgetlength(result, index, field));
}

struct array_reader array_read(PGresult *result, int column)
{
    char *const bytes = PQgetvalue(result, 0, column);
    const int length = PQgetlength(result, 0, column);

    if (length <= ARRAY_HEADER_SIZE)
        return (struct array_reader){bytes, bytes};
    return (struct array_reader){bytes + ARRAY_HEADER_SIZE, bytes + length};
}

/* Rows and fields both start with two words, of which only the second is of use. */
static bool read_header(struct array_reader *reader, int64_t *second)
{
    if (reader->end - reader->next < 2 * WORD)
        return false;
    *second = decode_number(reader->next + WORD, WORD);
    reader->next += 2 * WORD;
    return true;
}

bool array_next(struct array_reader *reader, struct row *row)
{
    int64_t count;
    int64_t length;

    if (!read_header(reader, &count) || count > MAX_FIELDS)
        return false;

    *row = (struct row){0};
    for (int field = 0; field < count; field++) {
        if (!read_header(reader, &length) || length > reader->end - reader->next)
            return false;

        /* Moving a value back over its header makes room for a NUL. */
        const size_t size = length > 0 ? (size_t)length : 0;
        char *const value = memmove(reader->next - 1, reader->next, size);

        value[size] = '\0';
        set_field(row, field, value, length);
        reader->next += size;
    }
    return true;
}
