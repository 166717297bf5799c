/* Sets of seconds, minutes or days, as the bits of a word. Bit 0 of a month is its 1st. */
#ifndef TB_SCHEDULE_BITS_H
#define TB_SCHEDULE_BITS_H

#include "time/civil.h"

#define TB_WHOLE_MINUTE tb_bits_below(TB_MINUTE_SECONDS)
#define TB_WHOLE_WEEK   tb_bits_below(TB_WEEK_DAYS)

static inline uint64_t tb_bit(int64_t index)
{
    return UINT64_C(1) << index;
}

/* `count` is less than 64. */
static inline uint64_t tb_bits_below(int64_t count)
{
    return tb_bit(count) - 1;
}

static inline bool tb_has_bit(uint64_t bits, int64_t index)
{
    return bits >> index & 1;
}

static inline int tb_count_bits(uint64_t bits)
{
    return __builtin_popcountll(bits);
}

/* These need a set that is not empty. */
static inline int tb_lowest_bit(uint64_t bits)
{
    return __builtin_ctzll(bits);
}

static inline int tb_highest_bit(uint64_t bits)
{
    return 63 - __builtin_clzll(bits);
}

static inline uint64_t tb_without_lowest(uint64_t bits)
{
    return bits & (bits - 1);
}

/* The days of a month that fall on any of `weekdays`. It goes on past the month's end. */
static inline uint64_t tb_days_on(uint64_t weekdays, const struct tb_month *month)
{
    const uint64_t five_weeks = 1 | 1 << 7 | 1 << 14 | 1 << 21 | 1 << 28;
    const uint64_t two_weeks = weekdays | weekdays << TB_WEEK_DAYS;

    return (two_weeks >> month->first_weekday & TB_WHOLE_WEEK) * five_weeks;
}

/* The days of a month for a set in which bit 0 is the last day. */
static inline uint64_t tb_days_from_last(uint64_t from_last, const struct tb_month *month)
{
    uint64_t days = 0;

    for (; from_last; from_last = tb_without_lowest(from_last))
        days |= tb_bit(month->length - 1) >> tb_lowest_bit(from_last);
    return days;
}

#endif
