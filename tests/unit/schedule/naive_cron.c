/* Random cron expressions, and a naive model of them. */
#include "unit/schedule/naive_cron.h"

#include "unit/harness.h"

#include <stdlib.h>
#include <string.h>

static int pick(uint64_t *seed, int bound)
{
    return (int)random_below(seed, (uint64_t)bound);
}

static struct naive_term invent_range(uint64_t *seed, struct naive_field *field,
                                      struct tb_text *text)
{
    const int most = field->least + field->size - 1;
    const int first = field->least + pick(seed, pick(seed, 2) ? 4 : field->size);
    const int last = field->least + pick(seed, field->size);
    const int step = 1 + pick(seed, field->size / 2);

    switch (pick(seed, 4)) {
    case 0:
        tb_text_format(text, "%d", first);
        return (struct naive_term){RANGE, first, first, 1};
    case 1:
        tb_text_format(text, "%d-%d", first, last);
        return (struct naive_term){RANGE, first, last, 1};
    case 2:
        tb_text_format(text, "%d-%d/%d", first, last, step);
        return (struct naive_term){RANGE, first, last, step};
    default:
        field->starred = field->starred || field->count == 0;
        tb_text_format(text, "*/%d", step);
        return (struct naive_term){RANGE, field->least, most, step};
    }
}

static struct naive_term invent_date(uint64_t *seed, struct tb_text *text)
{
    const int number = pick(seed, 2) ? pick(seed, 3) : 30 - pick(seed, 8);

    switch (pick(seed, 3)) {
    case 0:
        tb_text_format(text, "L-%d", number);
        return (struct naive_term){FROM_LAST, number, 0, 0};
    case 1:
        tb_text_format(text, "L-%dW", number);
        return (struct naive_term){NEAREST_FROM_LAST, number, 0, 0};
    default:
        tb_text_format(text, "%dw", number + 1);
        return (struct naive_term){NEAREST, number + 1, 0, 0};
    }
}

static struct naive_term invent_weekday(uint64_t *seed, int least, struct tb_text *text)
{
    const int weekday = least + pick(seed, 7);
    const int nth = pick(seed, 6);

    if (nth == 0)
        tb_text_format(text, "%dL", weekday);
    else
        tb_text_format(text, "%d#%d", weekday, nth);
    return (struct naive_term){nth == 0 ? LAST_WEEKDAY : NTH_WEEKDAY, weekday, nth, 0};
}

static struct naive_field invent_field(uint64_t *seed, int least, int size, int percent_open,
                                       struct tb_text *text)
{
    struct naive_field field = {.least = least, .size = size};
    const int count = 1 + pick(seed, NAIVE_TERMS);

    if (pick(seed, 100) < percent_open) {
        tb_text_add(text, "* ");
        field.terms[field.count++] = (struct naive_term){RANGE, least, least + size - 1, 1};
        field.starred = true;
        return field;
    }
    for (; field.count < count; field.count++) {
        const bool is_special = pick(seed, 2);

        if (is_special && size == 31)
            field.terms[field.count] = invent_date(seed, text);
        else if (is_special && size == 7)
            field.terms[field.count] = invent_weekday(seed, least, text);
        else
            field.terms[field.count] = invent_range(seed, &field, text);
        tb_text_add(text, field.count + 1 < count ? "," : " ");
    }
    return field;
}

struct naive_cron naive_cron_invent(uint64_t *seed, struct tb_text *text)
{
    struct naive_cron cron = {.is_quartz = pick(seed, 2)};
    const bool by_date = pick(seed, 2);

    if (cron.is_quartz)
        cron.second = invent_field(seed, 0, 60, 5, text);
    cron.minute = invent_field(seed, 0, 60, 10, text);
    cron.hour = invent_field(seed, 0, 24, 15, text);
    cron.date = invent_field(seed, 1, 31, cron.is_quartz && !by_date ? 100 : 50, text);
    if (cron.is_quartz && !by_date && !text->failed)
        text->bytes[text->length - strlen("* ")] = '?'; /* weekday numbers need it */
    cron.month = invent_field(seed, 1, 12, 80, text);
    cron.weekday =
        invent_field(seed, cron.is_quartz, 7, cron.is_quartz && by_date ? 100 : 50, text);
    return cron;
}

static int month_length(const struct tm *local)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const int year = local->tm_year + 1900;

    return lengths[local->tm_mon] +
           (local->tm_mon == 1 && (year % 400 == 0 || (year % 4 == 0 && year % 100 != 0)));
}

static bool is_nearest_weekday(const struct tm *local, int target)
{
    int best = -100;

    for (int day = 1; day <= month_length(local); day++) {
        const int weekday = (local->tm_wday + day - local->tm_mday + 35) % 7;

        if (weekday != 0 && weekday != 6 && abs(day - target) < abs(best - target))
            best = day;
    }
    return target >= 1 && target <= month_length(local) && best == local->tm_mday;
}

static bool has_value(const struct naive_term *term, int size, int value, const struct tm *local)
{
    const int distance = (value - term->first + size) % size;

    switch (term->kind) {
    case RANGE:
        return distance <= (term->last - term->first + size) % size && distance % term->step == 0;
    case FROM_LAST:
        return value == month_length(local) - term->first;
    case NEAREST:
        return is_nearest_weekday(local, term->first);
    case NEAREST_FROM_LAST:
        return is_nearest_weekday(local, month_length(local) - term->first);
    case LAST_WEEKDAY:
        return value == term->first && local->tm_mday + 7 > month_length(local);
    default:
        return value == term->first && (local->tm_mday + 6) / 7 == term->last;
    }
}

static bool matches(const struct naive_field *field, int value, const struct tm *local)
{
    for (int i = 0; i < field->count; i++) {
        if (has_value(&field->terms[i], field->size, value, local))
            return true;
    }
    return false;
}

bool naive_cron_has_minute(const struct naive_cron *cron, const struct tm *local)
{
    if (!matches(&cron->minute, local->tm_min, local) ||
        !matches(&cron->hour, local->tm_hour, local) ||
        !matches(&cron->month, local->tm_mon + 1, local))
        return false;

    const bool by_date = matches(&cron->date, local->tm_mday, local);
    const bool by_weekday = matches(&cron->weekday, local->tm_wday + cron->is_quartz, local);

    if (cron->is_quartz || cron->date.starred || cron->weekday.starred)
        return by_date && by_weekday;
    return by_date || by_weekday;
}

bool naive_cron_has_second(const struct naive_cron *cron, int second)
{
    return cron->is_quartz ? matches(&cron->second, second, &(struct tm){0}) : second == 0;
}
