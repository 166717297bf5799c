/* The figures for each job: gathered from records and from the scheduler's status. */
#ifndef PROMETHEUS_METRICS_H
#define PROMETHEUS_METRICS_H

#include <locale.h>
#include <pthread.h>
#include <tickbox/plugin.h>

enum { OUTCOME_COUNT = TICKBOX_OUTCOME_LOST + 1, BUCKET_COUNT = 12 };

/* The upper bound of each bucket. */
extern const tickbox_duration bucket_bounds[BUCKET_COUNT];

struct histogram {
    uint64_t buckets[BUCKET_COUNT]; /* each counts all values up to its bound */
    uint64_t count;
    double seconds;
};

enum job_histogram { HISTOGRAM_DURATION, HISTOGRAM_LATENESS, HISTOGRAM_COUNT };

enum job_gauge {
    GAUGE_LAST_SUCCESS, /* an instant */
    GAUGE_NEXT_RUN,     /* an instant */
    GAUGE_RUNNING,
    GAUGE_WAITING,
    GAUGE_ONE_SHOTS,
    GAUGE_PAUSED,
    GAUGE_OVERDUE,
    GAUGE_COUNT
};

struct series {
    const char *job; /* first, so that a pointer to a name is a key for the tree */
    struct series *next;
    uint64_t seen; /* the survey during or after which the job was last heard of */
    uint64_t outcomes[OUTCOME_COUNT];
    struct histogram histograms[HISTOGRAM_COUNT];
    int64_t gauges[GAUGE_COUNT]; /* TICKBOX_NEVER for one that is not known */
    char name[];
};

struct metrics {
    const tickbox_host *host;
    locale_t utf8; /* to read names with; may be 0 */

    pthread_mutex_t lock; /* guards what follows, and is never held while asking the scheduler */
    void *tree;           /* of tsearch(), by name */
    struct series *first;
    size_t count;
    size_t survey_at; /* the count at which to look for removed jobs without being scraped */
    uint64_t survey;
};

void metrics_init(struct metrics *metrics, const tickbox_host *host);
void metrics_destroy(struct metrics *metrics);

void metrics_add_record(struct metrics *metrics, const tickbox_record *record);

/* Asks the scheduler about its jobs: sets their gauges, and forgets those that it no longer has. */
void metrics_survey(struct metrics *metrics);

#endif
