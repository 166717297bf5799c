/* What a simulation tells about each job at its end. */
#include "cli/simulation/summary.h"

#include "render/columns.h"
#include "render/json.h"
#include "time/duration.h"
#include "time/instant.h"
#include "util/basics.h"

#include <inttypes.h>

/* A simulated worker never fails or crashes, and nobody is there to cancel it. */
static const struct {
    tickbox_outcome outcome;
    const char *member;
} shown_outcomes[] = {
    {TICKBOX_OUTCOME_OK, "ok"},         {TICKBOX_OUTCOME_TIMED_OUT, "timed_out"},
    {TICKBOX_OUTCOME_LOST, "lost"},     {TICKBOX_OUTCOME_SKIPPED, "skipped"},
    {TICKBOX_OUTCOME_MISSED, "missed"},
};

static const char *const titles[] = {
    "JOB",     "RUNS",     "OK",       "TIMED-OUT", "LOST",      "SKIPPED", "MISSED",
    "WAITING", "OVERLAPS", "MAX LATE", "EVERY",     "FIRST RUN", NULL,
};

void tb_tally_add(struct tb_tally *tally, const tickbox_record *record)
{
    tally->outcomes[record->outcome] += record->count;
    if (record->started == TICKBOX_NEVER)
        return;

    if (tally->runs++ == 0) {
        tally->first_start = record->started;
        tally->last_start = record->started;
        tally->last_end = record->started;
    }
    tally->overlaps += record->started < tally->last_end;
    tally->first_start = TB_MIN(tally->first_start, record->started);
    tally->last_start = TB_MAX(tally->last_start, record->started);
    tally->last_end = TB_MAX(tally->last_end, record->ended);
    if (record->attempt <= 1)
        tally->max_lateness = TB_MAX(tally->max_lateness, record->started - record->planned);
}

/* From one start to the next, or TICKBOX_FOREVER. */
static tickbox_duration mean_interval(const struct tb_tally *tally)
{
    if (tally->runs < 2)
        return TICKBOX_FOREVER;
    return (tally->last_start - tally->first_start) / (int64_t)(tally->runs - 1);
}

static void add_line(struct tb_text *text, const struct tb_simulated_job *job,
                     const struct tb_zone *zone)
{
    const struct tb_tally *const tally = &job->tally;
    const bool ran = tally->runs > 0;

    tb_json_begin(text);
    tb_json_string(text, "event", "summary");
    tb_json_string(text, "job", job->spec->name);
    tb_json_seconds(text, "takes", job->takes);
    tb_json_integer(text, "runs", (int64_t)tally->runs);
    for (size_t i = 0; i < TB_COUNT(shown_outcomes); i++)
        tb_json_integer(text, shown_outcomes[i].member,
                        (int64_t)tally->outcomes[shown_outcomes[i].outcome]);
    tb_json_integer(text, "waiting", (int64_t)tally->waiting);
    tb_json_integer(text, "overlaps", (int64_t)tally->overlaps);
    tb_json_seconds(text, "max_lateness", ran ? tally->max_lateness : TICKBOX_FOREVER);
    tb_json_seconds(text, "mean_interval", mean_interval(tally));
    tb_json_instant(text, "first_started", ran ? tally->first_start : TICKBOX_NEVER, zone);
    tb_json_instant(text, "last_started", ran ? tally->last_start : TICKBOX_NEVER, zone);
    tb_json_end(text);
}

static void add_count(struct tb_columns *columns, uint64_t count)
{
    tb_columns_format(columns, "%" PRIu64, count);
}

static void add_duration(struct tb_columns *columns, tickbox_duration duration)
{
    const struct tb_duration_text words = tb_duration_format_roughly(duration);

    tb_columns_add(columns, duration == TICKBOX_FOREVER ? NULL : words.text);
}

static void add_row(struct tb_columns *columns, const struct tb_simulated_job *job,
                    const struct tb_zone *zone)
{
    const struct tb_tally *const tally = &job->tally;
    const struct tb_instant_text first = tb_instant_format(
        tally->runs > 0 ? tally->first_start : TICKBOX_NEVER, zone, TB_INSTANT_PLAIN);

    tb_columns_add(columns, job->spec->name);
    add_count(columns, tally->runs);
    for (size_t i = 0; i < TB_COUNT(shown_outcomes); i++)
        add_count(columns, tally->outcomes[shown_outcomes[i].outcome]);
    add_count(columns, tally->waiting);
    add_count(columns, tally->overlaps);
    add_duration(columns, tally->runs > 0 ? tally->max_lateness : TICKBOX_FOREVER);
    add_duration(columns, mean_interval(tally));

    if (tally->runs > 0)
        tb_columns_add(columns, first.text);
    else if (!job->spec->enabled)
        tb_columns_add(columns, "none: disabled");
    else
        tb_columns_add(columns, job->spec->trigger_count > 0 ? "none" : "none: on demand");
    tb_columns_end_row(columns);
}

void tb_render_summary(struct tb_text *text, const struct tb_style *style,
                       const struct tb_plan *plan)
{
    if (style->json) {
        for (size_t i = 0; i < plan->job_count; i++)
            add_line(text, &plan->jobs[i], style->zone);
        return;
    }

    /* All but the first column and the last. */
    struct tb_columns columns = {.right_aligned = (1U << (TB_COUNT(titles) - 2)) - 2};

    tb_columns_header(&columns, titles);
    for (size_t i = 0; i < plan->job_count; i++)
        add_row(&columns, &plan->jobs[i], style->zone);
    tb_columns_finish(&columns, text, style->colour);
}
