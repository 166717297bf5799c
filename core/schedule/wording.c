/* The pieces of English that descriptions are made of. */
#include "schedule/wording.h"

#include "schedule/bits.h"

#include <stdio.h>
#include <stdlib.h>

struct tb_phrase tb_phrase(const char *format, ...)
{
    struct tb_phrase phrase;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

struct tb_phrase tb_phrase_ordinal(int number)
{
    static const char *const endings[] = {"th", "st", "nd", "rd"};
    const int size = abs(number);
    const int ending = size % 10 > 3 || size / 10 % 10 == 1 ? 0 : size % 10;

    if (number == -1)
        return tb_phrase("last");
    return tb_phrase("%d%s%s", size, endings[ending], number < 0 ? "-last" : "");
}

struct tb_phrase tb_phrase_time(int64_t second_of_day)
{
    const int hours = (int)(second_of_day / TB_HOUR_SECONDS);
    const int minutes = (int)(second_of_day % TB_HOUR_SECONDS / TB_MINUTE_SECONDS);
    const int seconds = (int)(second_of_day % TB_MINUTE_SECONDS);

    if (seconds == 0)
        return tb_phrase("%02d:%02d", hours, minutes);
    return tb_phrase("%02d:%02d:%02d", hours, minutes, seconds);
}

void tb_add_every(struct tb_text *text, int count, const char *unit)
{
    if (count == 1)
        tb_text_format(text, "every %s", unit);
    else
        tb_text_format(text, "every %d %ss", count, unit);
}

static void write_held(struct tb_listing *listing, const char *separator)
{
    if (listing->count > 1)
        tb_text_add(listing->text, separator);
    if (listing->count > 0)
        tb_text_add(listing->text, listing->held.text);
}

void tb_listing_add(struct tb_listing *listing, struct tb_phrase item)
{
    write_held(listing, ", ");
    listing->held = item;
    listing->count++;
}

void tb_listing_end(struct tb_listing *listing)
{
    write_held(listing, " and ");
    listing->count = 0;
}

void tb_listing_add_set(struct tb_listing *listing, const uint64_t *words, int count,
                        struct tb_phrase (*name)(int index))
{
    for (int first = 0; first < count; first++) {
        int end = first;

        while (end < count && tb_has_bit(words[end / 64], end % 64))
            end++;
        if (end - first >= 3) {
            tb_listing_add(listing, tb_phrase("%s to %s", name(first).text, name(end - 1).text));
            first = end;
        } else if (end > first) {
            tb_listing_add(listing, name(first));
        }
    }
}
