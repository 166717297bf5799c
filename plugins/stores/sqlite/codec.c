/* Items and records as bytes; see codec.h. Databases keep these forms. */
#include "codec.h"

enum { DIGIT_BITS = 7, MORE_DIGITS = 1 << DIGIT_BITS, LONGEST_NUMBER = 10 };

/* The first byte of a claim. */
enum { CLAIM_HOLD = 3, CLAIM_SUPERSEDED = 1 << 2, CLAIM_RELATIVE = 1 << 3, CLAIM_KEYED = 1 << 4 };

/* A record begins with a number that has two bits for each of its texts. */
enum text_form { TEXT_SAME, TEXT_NULL, TEXT_FOLLOWS, TEXT_FORM_MASK, TEXT_FORM_BITS = 2 };

static const size_t record_texts[] = {
    offsetof(tickbox_record, id),       offsetof(tickbox_record, key),
    offsetof(tickbox_record, thread),   offsetof(tickbox_record, output),
    offsetof(tickbox_record, cause),    offsetof(tickbox_record, trigger),
    offsetof(tickbox_record, executor), offsetof(tickbox_record, node),
};

struct decoder decoder_of(const void *bytes, size_t size)
{
    const char *const start = bytes ? bytes : "";

    return (struct decoder){start, start + size, false};
}

bool decoder_has_more(const struct decoder *decoder)
{
    return decoder->next < decoder->end;
}

static void fail(struct decoder *decoder)
{
    decoder->failed = true;
    decoder->next = decoder->end;
}

/* Numbers wrap around, so that a small step back is as short as a small step forward. */
static void put_numbers(struct buffer *bytes, const uint64_t *numbers, size_t count)
{
    if (!buffer_grow(bytes, count * LONGEST_NUMBER))
        return;

    unsigned char *const start = bytes->bytes;
    unsigned char *next = start + bytes->size;

    for (size_t i = 0; i < count; i++) {
        uint64_t rest = (numbers[i] << 1) ^ (0 - (numbers[i] >> 63));

        for (; rest >= MORE_DIGITS; rest >>= DIGIT_BITS)
            *next++ = (unsigned char)(rest | MORE_DIGITS);
        *next++ = (unsigned char)rest;
    }
    bytes->size = (size_t)(next - start);
}

static uint64_t get_number(struct decoder *decoder)
{
    uint64_t bits = 0;
    unsigned shift = 0;

    for (const char *next = decoder->next; next < decoder->end && shift < 64; shift += DIGIT_BITS) {
        const uint64_t digit = (unsigned char)*next++;

        bits |= (digit % MORE_DIGITS) << shift;
        if (digit < MORE_DIGITS) {
            decoder->next = next;
            return (bits >> 1) ^ (0 - (bits & 1));
        }
    }
    fail(decoder);
    return 0;
}

static void put_text(struct buffer *bytes, const char *text)
{
    buffer_add(bytes, text, strlen(text) + 1);
}

static const char *get_text(struct decoder *decoder)
{
    const char *const text = decoder->next;
    const char *const end = memchr(text, '\0', (size_t)(decoder->end - text));

    if (!end) {
        fail(decoder);
        return "";
    }
    decoder->next = end + 1;
    return text;
}

/* The places in an array of pairs, with the NULL at its end; 0 for no array. */
static size_t count_places(const char *const *pairs)
{
    size_t count = 0;

    if (!pairs)
        return 0;
    while (pairs[count])
        count++;
    return count + 1;
}

static void put_pairs(struct buffer *bytes, const char *const *pairs)
{
    for (; pairs && *pairs; pairs++)
        put_text(bytes, *pairs);
}

static size_t get_places(struct decoder *decoder)
{
    const uint64_t places = get_number(decoder);

    if (places <= (uint64_t)(decoder->end - decoder->next))
        return (size_t)places;
    fail(decoder);
    return 0;
}

/* `lists` has room for them. */
static const char *const *get_pairs(struct decoder *decoder, size_t places, struct buffer *lists)
{
    if (places == 0)
        return NULL;

    const char **const pairs = (const char **)lists->bytes + lists->size / sizeof *pairs;

    for (size_t i = 0; i < places - 1; i++)
        pairs[i] = get_text(decoder);
    pairs[places - 1] = NULL;
    lists->size += places * sizeof *pairs;
    return pairs;
}

void encode_body(struct buffer *bytes, const tickbox_item *item)
{
    const uint64_t numbers[] = {item->id, count_places(item->data), count_places(item->schedule)};

    put_numbers(bytes, numbers, COUNT(numbers));
    put_text(bytes, item->state ? item->state : "");
    put_pairs(bytes, item->data);
    put_pairs(bytes, item->schedule);
}

void decode_body(struct decoder *decoder, tickbox_item *item, struct buffer *lists)
{
    item->id = get_number(decoder);

    const size_t data = get_places(decoder);
    const size_t schedule = get_places(decoder);

    buffer_reset(lists);
    if (!buffer_grow(lists, (data + schedule) * sizeof(char *)))
        fail(decoder);

    item->state = get_text(decoder);
    item->data = get_pairs(decoder, lists->failed ? 0 : data, lists);
    item->schedule = get_pairs(decoder, lists->failed ? 0 : schedule, lists);
}

void encode_claim(struct buffer *bytes, const tickbox_claim *claim)
{
    const tickbox_item *const item = &claim->item;
    const uint64_t numbers[] = {
        claim->hold | (claim->superseded ? CLAIM_SUPERSEDED : 0U) |
            (item->relative ? CLAIM_RELATIVE : 0U) | (item->key ? CLAIM_KEYED : 0U),
        item->ticket,
        (uint64_t)item->due,
    };

    put_numbers(bytes, numbers, COUNT(numbers));
    put_text(bytes, item->lane);
    if (item->key)
        put_text(bytes, item->key);
    encode_body(bytes, item);
}

void decode_claim(struct decoder *decoder, tickbox_claim *claim, struct buffer *lists)
{
    tickbox_item *const item = &claim->item;
    const uint64_t flags = get_number(decoder);

    claim->hold = (tickbox_hold)(flags & CLAIM_HOLD);
    claim->superseded = flags & CLAIM_SUPERSEDED;
    item->relative = flags & CLAIM_RELATIVE;
    item->ticket = get_number(decoder);
    item->due = (tickbox_instant)get_number(decoder);
    item->lane = get_text(decoder);
    item->key = flags & CLAIM_KEYED ? get_text(decoder) : NULL;
    decode_body(decoder, item, lists);
}

void encode_superseded(char *claim)
{
    *claim |= CLAIM_SUPERSEDED << 1; /* The lowest bit of a number is its sign. */
}

static const char **text_of(tickbox_record *record, size_t index)
{
    return (const char **)(void *)((char *)record + record_texts[index]);
}

static enum text_form form_of(const char *text, const char *before)
{
    if (text == before || (text && before && strcmp(text, before) == 0))
        return TEXT_SAME;
    return text ? TEXT_FOLLOWS : TEXT_NULL;
}

void encode_record(struct buffer *bytes, struct placed_record *last, const tickbox_record *record,
                   int64_t position)
{
    struct placed_record next = {*record, position};
    uint64_t forms = 0;

    for (size_t i = 0; i < COUNT(record_texts); i++)
        forms |= (uint64_t)form_of(*text_of(&next.record, i), *text_of(&last->record, i))
                 << (i * TEXT_FORM_BITS);

    const uint64_t numbers[] = {
        forms,
        (uint64_t)(position - last->position),
        (uint64_t)record->planned - (uint64_t)last->record.planned,
        (uint64_t)record->ended - (uint64_t)last->record.ended,
        (uint64_t)record->ended - (uint64_t)record->started,
        record->count,
        record->outcome,
        record->attempt,
        (uint64_t)record->exit_status,
        record->output_size,
    };

    put_numbers(bytes, numbers, COUNT(numbers));
    for (size_t i = 0; forms; i++, forms >>= TEXT_FORM_BITS) {
        if ((forms & TEXT_FORM_MASK) == TEXT_FOLLOWS)
            put_text(bytes, *text_of(&next.record, i));
    }
    *last = next;
}

void decode_record(struct decoder *decoder, struct placed_record *last)
{
    tickbox_record *const record = &last->record;
    uint64_t forms = get_number(decoder);

    last->position = (int64_t)((uint64_t)last->position + get_number(decoder));
    record->planned = (tickbox_instant)((uint64_t)record->planned + get_number(decoder));
    record->ended = (tickbox_instant)((uint64_t)record->ended + get_number(decoder));
    record->started = (tickbox_instant)((uint64_t)record->ended - get_number(decoder));
    record->count = get_number(decoder);

    const uint64_t outcome = get_number(decoder);

    if (outcome <= TICKBOX_OUTCOME_LOST)
        record->outcome = (tickbox_outcome)outcome;
    else
        fail(decoder);
    record->attempt = (unsigned)get_number(decoder);
    record->exit_status = (int)get_number(decoder);
    record->output_size = get_number(decoder);

    for (size_t i = 0; forms && i < COUNT(record_texts); i++, forms >>= TEXT_FORM_BITS) {
        const uint64_t form = forms & TEXT_FORM_MASK;

        if (form != TEXT_SAME)
            *text_of(record, i) = form == TEXT_FOLLOWS ? get_text(decoder) : NULL;
    }
}
