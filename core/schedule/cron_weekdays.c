/*
 * Refusing weekday numbers whose meaning is open. Quartz counts Sunday as 1, but needs a "?". The
 * schedulers that take six fields without one count Sunday as 0.
 */
#include "schedule/cron_weekdays.h"

#include "time/civil.h"
#include "util/basics.h"
#include "util/error.h"

#include <string.h>

enum { LONGEST_FIELD = 40, SHORT_NAME = 3 };

/* A field with names in place of its weekday numbers. */
struct reading {
    char words[LONGEST_FIELD * sizeof "Wednesday"]; /* "Monday-Friday" */
    char field[LONGEST_FIELD * sizeof "WED"];       /* "MON-FRI" */
    int numbers;
    int least;
    int most;
};

static void add_name(char **words, char **field, int weekday)
{
    const char *const name = tb_weekday_name(weekday);

    *words = stpcpy(*words, name);
    for (int i = 0; i < SHORT_NAME; i++)
        *(*field)++ = (char)(name[i] >= 'a' ? name[i] - 'a' + 'A' : name[i]);
}

/* The number after "/" is a step, and the one after "#" a week. A long field is read in part. */
static struct reading read_with_sunday_as(int sunday, struct tb_word typed)
{
    struct reading reading = {.least = TB_WEEK_DAYS};
    char *words = reading.words;
    char *field = reading.field;

    for (const char *cursor = typed.start; cursor < typed.start + typed.length;) {
        const bool begins_value = cursor == typed.start || cursor[-1] == ',' || cursor[-1] == '-';
        const bool is_shown = cursor - typed.start < LONGEST_FIELD;
        const bool ends_whole_week =
            sunday == 0 && cursor - typed.start >= 2 && strncmp(cursor - 2, "0-7", 3) == 0;
        int64_t number;

        if (begins_value && tb_scan_number(&cursor, &number) > 0) {
            const int value = (int)TB_MIN(number, TB_WEEK_DAYS + 1);

            reading.numbers++;
            reading.least = TB_MIN(reading.least, value);
            reading.most = TB_MAX(reading.most, value);
            if (is_shown)
                add_name(&words, &field,
                         ends_whole_week ? TB_SATURDAY
                                         : (value + TB_WEEK_DAYS - sunday) % TB_WEEK_DAYS);
            continue;
        }
        if (is_shown)
            *words++ = *field++ = *cursor;
        cursor++;
    }
    return reading;
}

int tb_cron_refuse_weekday_numbers(struct tb_word field, tickbox_error *error)
{
    const struct reading quartz = read_with_sunday_as(1, field);
    const struct reading others = read_with_sunday_as(0, field);

    /* A number that is no weekday in either way gets the usual error. */
    if (quartz.numbers == 0 || quartz.most > TB_WEEK_DAYS)
        return 0;
    if (quartz.least == 0)
        return tb_fail(
            error, -EINVAL,
            "field 6 (day of week) \"%.*s\" is ambiguous: it is %s in Spring and others, "
            "where Sunday is 0, but in Quartz Sunday is 1 and not 0; write %s",
            tb_word_shown(field), field.start, others.words, others.field);
    return tb_fail(
        error, -EINVAL,
        "field 6 (day of week) \"%.*s\" is ambiguous: it is %s in Spring and others, where "
        "Sunday is 0, but %s in Quartz, where Sunday is 1; write %s or %s",
        tb_word_shown(field), field.start, others.words, quartz.words, others.field, quartz.field);
}
