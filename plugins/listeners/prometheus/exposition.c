/* The metrics in Prometheus's text format. */
#include "exposition.h"

#include <inttypes.h>
#include <string.h>
#include <wchar.h>

enum { LAST_CHARACTER = 0x10ffff };

struct family {
    const char *name;
    const char *type;
    const char *help;
};

static const struct family runs_family = {"tickbox_runs_total", "counter",
                                          "Attempts, and firings that were given up, by outcome."};

static const struct family health_family = {"tickbox_health_problems", "gauge",
                                            "Overdue jobs, stuck runs and a failing store."};

static const struct family histogram_families[HISTOGRAM_COUNT] = {
    [HISTOGRAM_DURATION] = {"tickbox_run_duration_seconds", "histogram", "How long attempts took."},
    [HISTOGRAM_LATENESS] = {"tickbox_run_lateness_seconds", "histogram",
                            "How long after their planned time runs started."},
};

static const struct family gauge_families[GAUGE_COUNT] = {
    [GAUGE_LAST_SUCCESS] = {"tickbox_job_last_success_timestamp_seconds", "gauge",
                            "When the job last succeeded."},
    [GAUGE_NEXT_RUN] = {"tickbox_job_next_run_timestamp_seconds", "gauge",
                        "When the job's next run is planned."},
    [GAUGE_RUNNING] = {"tickbox_job_running", "gauge", "The job's runs in progress."},
    [GAUGE_WAITING] = {"tickbox_job_waiting", "gauge", "The job's runs that are due and wait."},
    [GAUGE_ONE_SHOTS] = {"tickbox_job_one_shots", "gauge",
                         "The job's pending keyed one-shots and stored schedules."},
    [GAUGE_PAUSED] = {"tickbox_job_paused", "gauge", "1 if the job is paused."},
    [GAUGE_OVERDUE] = {"tickbox_job_overdue", "gauge",
                       "1 if the job has not succeeded within expect_success_every."},
};

static const struct {
    tickbox_counter counter;
    struct family family;
} scheduler_families[] = {
    {TICKBOX_COUNTER_RUNNING, {"tickbox_running", "gauge", "Runs in progress on this node."}},
    {TICKBOX_COUNTER_WAITING,
     {"tickbox_queue_depth", "gauge", "Runs that are due and wait in an executor on this node."}},
    {TICKBOX_COUNTER_DROPPED_EVENTS,
     {"tickbox_dropped_events_total", "counter", "Events that a listener was too far behind for."}},
};

static void write_heading(const struct family *family, FILE *out)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help, family->name,
            family->type);
}

/*
 * The format would escape a line feed too, but no job's name has one. A byte that is not UTF-8 is
 * spelled out, because Prometheus would refuse the whole page for it.
 */
static void write_label_value(const char *name, FILE *out)
{
    for (size_t left = strlen(name); left > 0;) {
        mbstate_t state = {0};
        wchar_t character = 0;
        size_t length = mbrtowc(&character, name, left, &state);

        if (length > left || character > LAST_CHARACTER) {
            fprintf(out, "\\\\x%02x", (unsigned char)*name);
            length = 1;
        } else {
            fputs(*name == '\\' || *name == '"' ? "\\" : "", out);
            fwrite(name, 1, length, out);
        }
        name += length;
        left -= length;
    }
}

/* Writes a sample up to the end of its first label, which is not `job`: Prometheus has that one. */
static void begin_sample(const struct family *family, const char *suffix,
                         const struct series *series, FILE *out)
{
    fprintf(out, "%s%s{tickbox_job=\"", family->name, suffix);
    write_label_value(series->job, out);
    putc('"', out);
}

/* Without "%f", whose decimal point is the embedding program's locale's. */
static void write_seconds(int64_t microseconds, FILE *out)
{
    int64_t fraction = microseconds % 1000000;
    int digits = 6;

    fprintf(out, "%" PRId64, microseconds / 1000000);
    if (fraction <= 0)
        return;
    for (; fraction % 10 == 0; digits--)
        fraction /= 10;
    fprintf(out, ".%0*" PRId64, digits, fraction);
}

/* Outcomes that never happened are written as 0, or increase() would not see the first failure. */
static void write_runs(const struct metrics *metrics, FILE *out)
{
    write_heading(&runs_family, out);
    for (const struct series *series = metrics->first; series; series = series->next) {
        for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
            begin_sample(&runs_family, "", series, out);
            fprintf(out, ",outcome=\"%s\"} %" PRIu64 "\n",
                    metrics->host->outcome_name((tickbox_outcome)outcome),
                    series->outcomes[outcome]);
        }
    }
}

static void write_histogram(const struct series *series, int which, FILE *out)
{
    const struct family *const family = &histogram_families[which];
    const struct histogram *const histogram = &series->histograms[which];

    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        begin_sample(family, "_bucket", series, out);
        fputs(",le=\"", out);
        write_seconds(bucket_bounds[bucket] / TICKBOX_MICROSECOND, out);
        fprintf(out, "\"} %" PRIu64 "\n", histogram->buckets[bucket]);
    }
    begin_sample(family, "_bucket", series, out);
    fprintf(out, ",le=\"+Inf\"} %" PRIu64 "\n", histogram->count);

    begin_sample(family, "_sum", series, out);
    fputs("} ", out);
    write_seconds((int64_t)(histogram->seconds * 1e6), out);
    putc('\n', out);

    begin_sample(family, "_count", series, out);
    fprintf(out, "} %" PRIu64 "\n", histogram->count);
}

static void write_histograms(const struct metrics *metrics, int which, FILE *out)
{
    write_heading(&histogram_families[which], out);
    for (const struct series *series = metrics->first; series; series = series->next) {
        if (series->histograms[which].count > 0)
            write_histogram(series, which, out);
    }
}

static void write_gauges(const struct metrics *metrics, int which, FILE *out)
{
    write_heading(&gauge_families[which], out);
    for (const struct series *series = metrics->first; series; series = series->next) {
        const int64_t value = series->gauges[which];

        if (value == TICKBOX_NEVER)
            continue;
        begin_sample(&gauge_families[which], "", series, out);
        fputs("} ", out);
        if (which == GAUGE_LAST_SUCCESS || which == GAUGE_NEXT_RUN)
            write_seconds(value / TICKBOX_MICROSECOND, out);
        else
            fprintf(out, "%" PRId64, value);
        putc('\n', out);
    }
}

static void write_jobs(struct metrics *metrics, FILE *out)
{
    const locale_t before = uselocale(metrics->utf8);

    pthread_mutex_lock(&metrics->lock);
    write_runs(metrics, out);
    for (int which = 0; which < HISTOGRAM_COUNT; which++)
        write_histograms(metrics, which, out);
    for (int which = 0; which < GAUGE_COUNT; which++)
        write_gauges(metrics, which, out);
    pthread_mutex_unlock(&metrics->lock);
    uselocale(before);
}

/* A negative value is the host's failure to tell. */
static void write_single(const struct family *family, int64_t value, FILE *out)
{
    write_heading(family, out);
    if (value >= 0)
        fprintf(out, "%s %" PRId64 "\n", family->name, value);
}

void exposition_write(struct metrics *metrics, FILE *out)
{
    const tickbox_host *const host = metrics->host;

    write_single(&health_family, host->get_health(host, NULL, NULL), out);
    for (size_t i = 0; i < sizeof scheduler_families / sizeof scheduler_families[0]; i++) {
        write_single(&scheduler_families[i].family,
                     host->count(host, scheduler_families[i].counter), out);
    }

    metrics_survey(metrics);
    write_jobs(metrics, out);
}
