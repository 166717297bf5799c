/* Reading the TZif format (RFC 8536). Of a local time type, only the offset matters here. */
#include "time/zone_data.h"

#include "util/error.h"

#include <string.h>

enum {
    HEADER_SIZE = 44,
    VERSION_AT = 4,
    COUNTS_AT = 20,
    TYPE_SIZE = 6,
    LONGEST_FOOTER = 255,
};

/* In the order of the header. */
enum { UT_FLAGS, STANDARD_FLAGS, LEAP_SECONDS, TRANSITIONS, TYPES, CHARACTERS, COUNT_KINDS };

/* A header and its data, all of which is known to lie in the file. */
struct block {
    size_t counts[COUNT_KINDS];
    size_t time_size;
    const unsigned char *times;
    const unsigned char *type_indexes;
    const unsigned char *types;
    const unsigned char *end;
};

static int64_t read_signed(const unsigned char *bytes, size_t size)
{
    uint64_t value = bytes[0] & 0x80 ? UINT64_MAX : 0;

    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return (int64_t)value;
}

static bool locate_block(const unsigned char *start, const unsigned char *end, size_t time_size,
                         struct block *block)
{
    const uint64_t sizes[COUNT_KINDS] = {1, 1, time_size + 4, time_size + 1, TYPE_SIZE, 1};
    uint64_t size = HEADER_SIZE;

    if (end - start < HEADER_SIZE)
        return false;
    for (size_t i = 0; i < COUNT_KINDS; i++) {
        block->counts[i] = (uint32_t)read_signed(start + COUNTS_AT + 4 * i, 4);
        size += block->counts[i] * sizes[i];
    }
    if (size > (uint64_t)(end - start))
        return false;

    block->time_size = time_size;
    block->times = start + HEADER_SIZE;
    block->type_indexes = block->times + block->counts[TRANSITIONS] * time_size;
    block->types = block->type_indexes + block->counts[TRANSITIONS];
    block->end = start + size;
    return true;
}

static bool add_change(const struct block *block, int64_t second, size_t type,
                       struct tb_zone_changes *changes)
{
    if (type >= block->counts[TYPES])
        return false;

    const int64_t offset = read_signed(block->types + type * TYPE_SIZE, 4);

    if (offset <= -TB_OFFSET_BOUND || offset >= TB_OFFSET_BOUND)
        return false;
    tb_zone_changes_add(changes, second, (int32_t)offset);
    return true;
}

/* Leaves the time of the last transition in `last`. */
static bool add_transitions(const struct block *block, struct tb_zone_changes *changes,
                            int64_t *last)
{
    *last = INT64_MIN;
    if (!add_change(block, *last, 0, changes))
        return false;

    for (size_t i = 0; i < block->counts[TRANSITIONS]; i++) {
        const int64_t second = read_signed(block->times + i * block->time_size, block->time_size);

        if (second < *last || !add_change(block, second, block->type_indexes[i], changes))
            return false;
        *last = second;
    }
    return true;
}

/* The footer is the rule for all time after the last transition, between two newlines. */
static bool add_footer(const unsigned char *start, const unsigned char *end, int64_t last,
                       struct tb_zone_changes *changes)
{
    char rule[LONGEST_FOOTER + 1] = "";

    if (start == end || *start++ != '\n')
        return false;

    const unsigned char *const stop = memchr(start, '\n', (size_t)(end - start));

    if (!stop || stop - start > LONGEST_FOOTER)
        return false;
    memcpy(rule, start, (size_t)(stop - start));
    return stop == start || tb_posix_rule_read(rule, last, changes);
}

int tb_tzif_read(const unsigned char *bytes, size_t size, struct tb_zone_changes *changes,
                 tickbox_error *error)
{
    if (size <= VERSION_AT || memcmp(bytes, "TZif", VERSION_AT) != 0)
        return tb_fail(error, -EINVAL, "it is not a TZif file");

    /* From version 2 on, the data comes again with 64-bit times, and then a footer. */
    const bool is_modern = bytes[VERSION_AT] != 0;
    const unsigned char *const end = bytes + size;
    struct block block;
    int64_t last;

    if (!locate_block(bytes, end, 4, &block) ||
        (is_modern && !locate_block(block.end, end, 8, &block)))
        return tb_fail(error, -EINVAL, "it is cut short");
    if (block.counts[LEAP_SECONDS] > 0)
        return tb_fail(error, -EINVAL, "it counts leap seconds, and the system's clock does not");
    if (!add_transitions(&block, changes, &last))
        return tb_fail(error, -EINVAL, "its transitions are damaged");
    if (is_modern && !add_footer(block.end, end, last, changes))
        return tb_fail(error, -EINVAL, "its rule for future years is damaged");
    return 0;
}
