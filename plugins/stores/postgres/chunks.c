/* Sorting records into chunks, in the packed form that sql/chunks.sql describes. */
#include "chunks.h"

#include <stdlib.h>

/* A chunk ends once its records have this many bytes, so that two of them fill a page. */
enum { CHUNK_SIZE = 3400 };

struct placed_record {
    const tickbox_record *record;
    uint32_t job_hash;
    uint32_t place; /* in the exchange, from 1 */
};

/* The field's text is written backwards from its NUL. This is several times as fast as printf(). */
static void pack_number(struct buffer *packed, int64_t number)
{
    char text[sizeof "-9223372036854775808"] = "";
    char *first = text + sizeof text - 1;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;

    do
        *--first = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (number < 0)
        *--first = '-';
    buffer_add(packed, first, (size_t)(text + sizeof text - first));
}

static void pack_text(struct buffer *packed, const char *text)
{
    buffer_add(packed, text, strlen(text) + 1);
}

static void pack_string(struct buffer *packed, const char *string)
{
    if (string)
        buffer_add(packed, "=", 1);
    pack_text(packed, string ? string : "-");
}

static void pack_run(struct buffer *packed, const tickbox_record *record, size_t place)
{
    pack_number(packed, (int64_t)place);
    pack_number(packed, record->planned);
    pack_number(packed, record->started);
    pack_number(packed, record->ended);
    pack_number(packed, (int64_t)record->count);
    pack_number(packed, record->attempt);
    pack_number(packed, record->exit_status);
    pack_number(packed, (int64_t)record->output_size);
    pack_text(packed, tickbox_outcome_name(record->outcome));
    pack_string(packed, record->key);
    pack_string(packed, record->id);
    pack_string(packed, record->trigger);
    pack_string(packed, record->executor);
    pack_string(packed, record->thread);
    pack_string(packed, record->node);
    pack_string(packed, record->cause);
    pack_string(packed, record->output);
    pack_text(packed, "");
}

/* It gives what key_hash() in sql/chunks.sql does. */
static uint32_t key_hash(const char *key)
{
    uint32_t hash = 2166136261U;

    for (; *key; key++)
        hash = (hash ^ (unsigned char)*key) * 16777619U;
    return hash >> 1;
}

static void put_hash(struct writer *writer, const char *key)
{
    if (key)
        put_integer(writer, (int32_t)key_hash(key));
}

/* Writes a chunk of the first of `count` records, and returns how many it has. */
static size_t put_chunk(struct writer *writer, struct buffer *packed,
                        const struct placed_record *records, size_t count)
{
    const char *const job = records[0].record->job;
    tickbox_instant earliest = TICKBOX_NEVER;
    bool has_failures = false;
    size_t taken = 0;

    packed->size = 0;
    begin_row(writer);
    begin_array(writer, WIRE_INTEGER);
    do {
        const tickbox_record *const record = records[taken].record;

        put_hash(writer, record->id);
        put_hash(writer, record->key);
        pack_run(packed, record, records[taken].place);
        earliest = record->ended < earliest ? record->ended : earliest;
        has_failures |= record_is_failure(record);
    } while (++taken < count && packed->size < CHUNK_SIZE &&
             strcmp(records[taken].record->job, job) == 0);
    end_array(writer);

    put_buffer(writer, packed);
    put_string(writer, job);
    put_number(writer, (int64_t)records[0].place);
    put_number(writer, (int64_t)taken);
    put_number(writer, earliest);
    put_boolean(writer, has_failures);
    end_row(writer);
    return taken;
}

/* Jobs with the same hash are mixed, which only makes their chunks smaller. */
static int compare_by_job(const void *left, const void *right)
{
    const struct placed_record *const one = left;
    const struct placed_record *const other = right;
    const int order = COMPARE(one->job_hash, other->job_hash);

    return order ? order : COMPARE(one->place, other->place);
}

void put_chunks(struct writer *writer, const tickbox_exchange *exchange)
{
    const size_t count = exchange->record_count;
    struct placed_record *const sorted = calloc(count + 1, sizeof *sorted);
    struct buffer packed = {0};

    if (!sorted) {
        writer->bytes.failed = true;
        return;
    }

    for (size_t i = 0; i < count; i++) {
        const tickbox_record *const record = exchange->records[i];

        sorted[i] = (struct placed_record){record, key_hash(record->job), (uint32_t)i + 1};
    }
    qsort(sorted, count, sizeof *sorted, compare_by_job);

    begin_array(writer, WIRE_OURS);
    for (size_t done = 0; done < count;)
        done += put_chunk(writer, &packed, sorted + done, count - done);
    end_array(writer);
    buffer_free(&packed);
    free(sorted);
}
