/*
 * Random cron expressions, each with a model that says by plain comparisons whether a time matches.
 * It shares no code with the real one.
 */
#ifndef TESTS_SCHEDULE_NAIVE_CRON_H
#define TESTS_SCHEDULE_NAIVE_CRON_H

#include "util/text.h"

#include <time.h>

enum { NAIVE_TERMS = 3 };

struct naive_term {
    enum { RANGE, FROM_LAST, NEAREST, NEAREST_FROM_LAST, LAST_WEEKDAY, NTH_WEEKDAY } kind;
    int first;
    int last; /* of a range; or the n of "d#n" */
    int step;
};

struct naive_field {
    struct naive_term terms[NAIVE_TERMS];
    int count;
    int least;
    int size;
    bool starred;
};

struct naive_cron {
    struct naive_field second, minute, hour, date, month, weekday;
    bool is_quartz;
};

/* Adds the expression to `text`. */
struct naive_cron naive_cron_invent(uint64_t *seed, struct tb_text *text);

bool naive_cron_has_minute(const struct naive_cron *cron, const struct tm *local);
bool naive_cron_has_second(const struct naive_cron *cron, int second);

#endif
