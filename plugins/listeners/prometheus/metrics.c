/* The figures for each job: gathered from records and from the scheduler's status. */
#include "metrics.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { SPARE_SERIES = 64 };

/* Wide enough for a function that takes microseconds and a backup that takes hours. */
const tickbox_duration bucket_bounds[BUCKET_COUNT] = {
    100 * TICKBOX_MICROSECOND, TICKBOX_MILLISECOND, 10 * TICKBOX_MILLISECOND,
    100 * TICKBOX_MILLISECOND, TICKBOX_SECOND,      5 * TICKBOX_SECOND,
    15 * TICKBOX_SECOND,       TICKBOX_MINUTE,      5 * TICKBOX_MINUTE,
    15 * TICKBOX_MINUTE,       TICKBOX_HOUR,        6 * TICKBOX_HOUR,
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct series *add_series(struct metrics *metrics, const char *job)
{
    const size_t size = strlen(job) + 1;
    struct series *const series = calloc(1, sizeof *series + size);

    if (!series)
        return NULL;
    series->job = memcpy(series->name, job, size);
    if (!tsearch(series, &metrics->tree, compare_names)) {
        free(series);
        return NULL;
    }

    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
        series->gauges[gauge] = TICKBOX_NEVER;
    series->next = metrics->first;
    metrics->first = series;
    metrics->count++;
    return series;
}

/* Finds or makes a job's series, and keeps it through any survey in progress. */
static struct series *hear_of(struct metrics *metrics, const char *job)
{
    struct series *const *const found = tfind(&job, &metrics->tree, compare_names);
    struct series *const series = found ? *found : add_series(metrics, job);

    if (series)
        series->seen = metrics->survey;
    else
        metrics->host->log(metrics->host, TICKBOX_LOG_WARNING, "no memory to count job '%s'", job);
    return series;
}

static void forget_unseen(struct metrics *metrics, uint64_t survey)
{
    for (struct series **place = &metrics->first; *place;) {
        struct series *const series = *place;

        if (series->seen >= survey) {
            place = &series->next;
            continue;
        }
        *place = series->next;
        tdelete(series, &metrics->tree, compare_names);
        metrics->count--;
        free(series);
    }
}

static void observe(struct histogram *histogram, tickbox_instant from, tickbox_instant until)
{
    /* The wall clock may have been set back in between. */
    const tickbox_duration value = until > from ? until - from : 0;

    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++)
        histogram->buckets[bucket] += value <= bucket_bounds[bucket];
    histogram->count++;
    histogram->seconds += (double)value / (double)TICKBOX_SECOND;
}

static void note_success(struct series *series, tickbox_instant instant)
{
    int64_t *const last = &series->gauges[GAUGE_LAST_SUCCESS];

    if (instant != TICKBOX_NEVER && (*last == TICKBOX_NEVER || instant > *last))
        *last = instant;
}

static void count_record(struct series *series, const tickbox_record *record)
{
    if ((unsigned)record->outcome < OUTCOME_COUNT)
        series->outcomes[record->outcome] += record->count;
    if (record->outcome == TICKBOX_OUTCOME_OK)
        note_success(series, record->ended);

    /* Nobody saw when a lost run ended. */
    if (record->started == TICKBOX_NEVER || record->outcome == TICKBOX_OUTCOME_LOST)
        return;
    observe(&series->histograms[HISTOGRAM_DURATION], record->started, record->ended);
    /* A retry starts long after the planned time on purpose. */
    if (record->attempt <= 1)
        observe(&series->histograms[HISTOGRAM_LATENESS], record->planned, record->started);
}

void metrics_add_record(struct metrics *metrics, const tickbox_record *record)
{
    pthread_mutex_lock(&metrics->lock);

    struct series *const series = hear_of(metrics, record->job);
    const bool crowded = metrics->count >= metrics->survey_at;

    if (series)
        count_record(series, record);
    pthread_mutex_unlock(&metrics->lock);

    if (crowded)
        metrics_survey(metrics);
}

static void take_status(const tickbox_job_status *status, void *argument)
{
    struct metrics *const metrics = argument;

    if (status->state == TICKBOX_STATE_ORPHANED)
        return;
    pthread_mutex_lock(&metrics->lock);

    struct series *const series = hear_of(metrics, status->job);

    if (series) {
        note_success(series, status->last_success);
        series->gauges[GAUGE_NEXT_RUN] = status->next;
        series->gauges[GAUGE_RUNNING] = (int64_t)status->running;
        series->gauges[GAUGE_WAITING] = (int64_t)status->waiting;
        series->gauges[GAUGE_ONE_SHOTS] = (int64_t)status->one_shots;
        series->gauges[GAUGE_PAUSED] = status->paused;
        series->gauges[GAUGE_OVERDUE] = status->overdue;
    }
    pthread_mutex_unlock(&metrics->lock);
}

/* A gap in a graph is more honest than a stale value. The last success stays true, though. */
static void forget_gauges(struct metrics *metrics)
{
    for (struct series *series = metrics->first; series; series = series->next) {
        for (int gauge = GAUGE_LAST_SUCCESS + 1; gauge < GAUGE_COUNT; gauge++)
            series->gauges[gauge] = TICKBOX_NEVER;
    }
}

void metrics_survey(struct metrics *metrics)
{
    const tickbox_host *const host = metrics->host;

    pthread_mutex_lock(&metrics->lock);
    const uint64_t survey = ++metrics->survey;
    pthread_mutex_unlock(&metrics->lock);

    const int result = host->get_status(host, NULL, take_status, metrics, NULL);

    pthread_mutex_lock(&metrics->lock);
    if (result < 0)
        forget_gauges(metrics);
    else
        forget_unseen(metrics, survey);
    metrics->survey_at = 2 * metrics->count + SPARE_SERIES;
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_init(struct metrics *metrics, const tickbox_host *host)
{
    *metrics = (struct metrics){

        .host = host,
        .utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .survey_at = SPARE_SERIES,
    };
}

void metrics_destroy(struct metrics *metrics)
{
    forget_unseen(metrics, UINT64_MAX);
    pthread_mutex_destroy(&metrics->lock);
    if (metrics->utf8)
        freelocale(metrics->utf8);
}
