/*
 * A cron expression in plain words. They are made from its sets and not from its text, so that they
 * say what it does, which is not always what its writer meant.
 */
#include "schedule/cron.h"

#include "schedule/bits.h"
#include "schedule/wording.h"

enum { MOST_LISTED_TIMES = 4 };

static struct tb_phrase name_number(int index)
{
    return tb_phrase("%d", index);
}

static struct tb_phrase name_date(int index)
{
    return tb_phrase_ordinal(index + 1);
}

static struct tb_phrase name_from_monday(int index)
{
    return tb_phrase("%s", tb_weekday_name((index + TB_MONDAY) % TB_WEEK_DAYS));
}

static struct tb_phrase name_from_sunday(int index)
{
    return tb_phrase("%s", tb_weekday_name(index));
}

static struct tb_phrase name_month(int index)
{
    return tb_phrase("%s", tb_month_name(index + 1));
}

static struct tb_phrase name_year(int index)
{
    return tb_phrase("%d", index + TB_CRON_FIRST_YEAR);
}

static void add_set(struct tb_text *text, uint64_t set, struct tb_phrase (*name)(int index))
{
    struct tb_listing listing = {.text = text};

    tb_listing_add_set(&listing, &set, 64, name);
    tb_listing_end(&listing);
}

/* Adds "minute 5" or "minutes 5 and 35". */
static void add_numbers(struct tb_text *text, const char *before, const char *unit, uint64_t set)
{
    tb_text_format(text, "%s%s%s ", before, unit, tb_without_lowest(set) ? "s" : "");
    add_set(text, set, name_number);
}

/* The distance between the members of a set, if there are several and it is even; or else 0. */
static int stride_of(uint64_t set)
{
    if (!tb_without_lowest(set))
        return 0;

    const int stride = tb_lowest_bit(tb_without_lowest(set)) - tb_lowest_bit(set);

    for (; tb_without_lowest(set); set = tb_without_lowest(set)) {
        if (tb_lowest_bit(tb_without_lowest(set)) - tb_lowest_bit(set) != stride)
            return 0;
    }
    return stride;
}

/* The same, if the set begins at 0 and the distance also holds from one round to the next. */
static int period_of(uint64_t set, int size)
{
    const int stride = stride_of(set);

    return tb_has_bit(set, 0) && stride * tb_count_bits(set) == size ? stride : 0;
}

static struct tb_phrase time_of(int hour, int minute, int second)
{
    return tb_phrase_time(hour * TB_HOUR_SECONDS + minute * TB_MINUTE_SECONDS + second);
}

static void add_each_time(const struct tb_cron *cron, struct tb_text *text)
{
    struct tb_listing listing = {.text = text};

    tb_text_add(text, "at ");
    for (uint64_t h = cron->hours; h; h = tb_without_lowest(h)) {
        for (uint64_t m = cron->minutes; m; m = tb_without_lowest(m)) {
            for (uint64_t s = cron->seconds; s; s = tb_without_lowest(s))
                tb_listing_add(&listing,
                               time_of(tb_lowest_bit(h), tb_lowest_bit(m), tb_lowest_bit(s)));
        }
    }
    tb_listing_end(&listing);
}

/* The hours that begin a run of them, also across midnight. */
static uint64_t run_beginnings(uint64_t hours)
{
    return hours & ~(hours << 1 | hours >> (TB_DAY_HOURS - 1));
}

/* Adds the first firing of one hour and the last of another. */
static void add_from_to(const struct tb_cron *cron, int from, int to, struct tb_text *text)
{
    tb_text_format(text, " from %s to %s",
                   time_of(from, tb_lowest_bit(cron->minutes), tb_lowest_bit(cron->seconds)).text,
                   time_of(to, tb_highest_bit(cron->minutes), tb_highest_bit(cron->seconds)).text);
}

/* Adds the hours in which a steady beat goes on. */
static void add_beating_hours(const struct tb_cron *cron, struct tb_text *text)
{
    const uint64_t beginnings = run_beginnings(cron->hours);
    const int first = tb_lowest_bit(beginnings);

    if (tb_without_lowest(beginnings))
        add_numbers(text, " during ", "hour", cron->hours);
    else
        add_from_to(cron, first, (first + tb_count_bits(cron->hours) - 1) % TB_DAY_HOURS, text);
}

/* Adds what happens within an hour, and returns whether that is a steady beat. */
static bool add_within_hour(const struct tb_cron *cron, struct tb_text *text)
{
    const int seconds_apart = period_of(cron->seconds, TB_MINUTE_SECONDS);
    const int minutes_apart = period_of(cron->minutes, TB_HOUR_MINUTES);

    if (cron->seconds == 1 && minutes_apart) {
        tb_add_every(text, minutes_apart, "minute");
        return true;
    }
    if (cron->seconds == 1) {
        add_numbers(text, "at ", "minute", cron->minutes);
        return false;
    }

    if (seconds_apart)
        tb_add_every(text, seconds_apart, "second");
    else
        add_numbers(text, "at ", "second", cron->seconds);

    if (minutes_apart != 1)
        add_numbers(text, seconds_apart ? " during " : " of ", "minute", cron->minutes);
    else if (!seconds_apart)
        tb_text_add(text, " of every minute");
    return minutes_apart == 1;
}

void tb_cron_describe_times(const struct tb_cron *cron, struct tb_text *text)
{
    const int each_hour = tb_count_bits(cron->minutes) * tb_count_bits(cron->seconds);
    const int hours = tb_count_bits(cron->hours);
    const int hours_apart = stride_of(cron->hours);

    if (each_hour * hours <= MOST_LISTED_TIMES || (each_hour == 1 && !hours_apart)) {
        add_each_time(cron, text);
    } else if (hours == TB_DAY_HOURS && cron->minutes == 1 && cron->seconds == 1) {
        tb_text_add(text, "every hour on the hour");
    } else if (hours == TB_DAY_HOURS) {
        if (!add_within_hour(cron, text))
            tb_text_add(text, " of every hour");
    } else if (each_hour == 1) {
        tb_add_every(text, hours_apart, "hour");
        add_from_to(cron, tb_lowest_bit(cron->hours), tb_highest_bit(cron->hours), text);
    } else if (add_within_hour(cron, text)) {
        add_beating_hours(cron, text);
    } else {
        add_numbers(text, " of ", "hour", cron->hours);
    }
}

static void add_months(const struct tb_cron *cron, const char *before, struct tb_text *text)
{
    tb_text_add(text, before);
    add_set(text, cron->months, name_month);
}

/* Adds an item for each member of a set of days, which count backwards for a `sign` of -1. */
static void list_days(struct tb_listing *listing, uint64_t set, int sign, const char *before)
{
    for (; set; set = tb_without_lowest(set)) {
        const struct tb_phrase ordinal = tb_phrase_ordinal(sign * (tb_lowest_bit(set) + 1));

        tb_listing_add(listing, tb_phrase("%s%s%s", before, ordinal.text, sign < 0 ? " day" : ""));
    }
}

static void add_dates(const struct tb_cron *cron, bool with_months, struct tb_text *text)
{
    const uint64_t dates = cron->dates;
    struct tb_listing listing = {.text = text};

    tb_text_add(text, "on the ");
    tb_listing_add_set(&listing, &dates, TB_LONGEST_MONTH, name_date);
    list_days(&listing, cron->from_last, -1, "");
    list_days(&listing, cron->near_dates, 1, "weekday nearest the ");
    list_days(&listing, cron->near_from_last & ~1U, -1, "weekday nearest the ");
    if (tb_has_bit(cron->near_from_last, 0))
        tb_listing_add(&listing, tb_phrase("last weekday"));
    tb_listing_end(&listing);

    if (with_months)
        add_months(cron, " of ", text);
    else
        tb_text_add(text, " of the month");
}

static bool is_one_run(uint64_t set)
{
    return tb_count_bits(set) >= 3 && stride_of(set) == 1;
}

static void list_weekdays(struct tb_listing *listing, uint64_t weekdays, int ordinal)
{
    for (; weekdays; weekdays = tb_without_lowest(weekdays))
        tb_listing_add(listing, tb_phrase("the %s %s", tb_phrase_ordinal(ordinal).text,
                                          tb_weekday_name(tb_lowest_bit(weekdays))));
}

static void add_weekdays(const struct tb_cron *cron, struct tb_text *text)
{
    const uint64_t from_sunday = cron->weekdays;
    const uint64_t from_monday = from_sunday >> 1 | (from_sunday & 1) << (TB_WEEK_DAYS - 1);
    struct tb_listing listing = {.text = text};

    if (!is_one_run(from_sunday) && !is_one_run(from_monday))
        tb_text_add(text, "on ");
    if (is_one_run(from_sunday))
        tb_listing_add_set(&listing, &from_sunday, TB_WEEK_DAYS, name_from_sunday);
    else
        tb_listing_add_set(&listing, &from_monday, TB_WEEK_DAYS, name_from_monday);

    const size_t plain_count = listing.count;

    for (int week = 0; week < TB_MONTH_WEEKS; week++)
        list_weekdays(&listing, cron->nth_weekdays[week], week + 1);
    list_weekdays(&listing, cron->last_weekdays, -1);

    const bool counts_weeks = listing.count > plain_count;

    tb_listing_end(&listing);
    if (counts_weeks)
        tb_text_add(text, " of the month");
}

static void add_years(const struct tb_cron *cron, struct tb_text *text)
{
    struct tb_listing listing = {.text = text};

    tb_text_add(text, ", in ");
    tb_listing_add_set(&listing, cron->years, TB_CRON_YEAR_WORDS * 64, name_year);
    tb_listing_end(&listing);
}

void tb_cron_describe_days(const struct tb_cron *cron, struct tb_text *text)
{
    const bool by_date = !tb_cron_has_every_date(cron);
    const bool by_weekday = cron->weekdays != TB_WHOLE_WEEK;
    const bool by_month = cron->months != tb_bits_below(TB_YEAR_MONTHS);
    const bool dates_name_months = by_month && by_date && !cron->either_day;

    if (by_date || by_weekday)
        tb_text_add(text, ", ");
    else if (tb_count_bits(cron->hours) < TB_DAY_HOURS)
        tb_text_add(text, ", every day");

    if (by_date)
        add_dates(cron, dates_name_months, text);
    if (by_date && by_weekday)
        tb_text_add(text, cron->either_day ? " and also " : ", but only ");
    if (by_weekday)
        add_weekdays(cron, text);
    if (by_month && !dates_name_months)
        add_months(cron, ", in ", text);
    if (!cron->any_year)
        add_years(cron, text);
}
