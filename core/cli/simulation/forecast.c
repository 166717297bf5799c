/* Playing the old and the new configuration, and telling how each job's week differs. */
#include "cli/simulation/forecast.h"

#include "cli/simulation/pending_work.h"
#include "job/live_state.h"
#include "render/escape.h"
#include "render/json.h"
#include "time/duration.h"
#include "time/instant.h"
#include "util/basics.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdlib.h>

#define WEEK (7 * 24 * TICKBOX_HOUR)

enum {
    MOST_FIRINGS = 2000000, /* in one play; for more, its span is shortened */
    SAMPLES = 25,
    RECORDS_PER_LOOK = 4096, /* at whether the client is still there */
};

/* What is known of a job in one play, besides its tally. */
struct outlook {
    tickbox_instant *starts;
    size_t start_count;
    size_t capacity;
    tickbox_instant last_success;
    tickbox_instant overdue_at; /* the first time; or TICKBOX_NEVER */
    bool is_measured;           /* its run time comes from records */
};

struct side {
    struct tb_query *query;
    struct tb_play *play;
    const struct tb_live_state *live;
    const struct tb_pending_work *work;
    struct outlook *outlooks; /* in the order of the plan's jobs */
    uint64_t records;
    bool lacks_memory;
};

static struct outlook *outlook_of(const struct side *side, const struct tb_simulated_job *job)
{
    return &side->outlooks[job - side->play->plan.jobs];
}

static int compare_numbers(const void *first, const void *second)
{
    const int64_t a = *(const int64_t *)first;
    const int64_t b = *(const int64_t *)second;

    return (a > b) - (a < b);
}

/* ---- What has been recorded ---------------------------------------------------------------- */

struct samples {
    tickbox_duration times[SAMPLES];
    size_t count;
};

/* A run that failed or was cut short says little about how long the work takes. */
static void add_sample(const tickbox_record *record, void *argument)
{
    struct samples *const samples = argument;
    const bool is_telling =
        record->outcome == TICKBOX_OUTCOME_OK || record->outcome == TICKBOX_OUTCOME_TIMED_OUT;

    if (is_telling && record->started != TICKBOX_NEVER && samples->count < SAMPLES)
        samples->times[samples->count++] = TB_MAX(record->ended - record->started, 0);
}

static void note_last_success(const tickbox_job_status *status, void *argument)
{
    const struct side *const sides = argument;

    for (const struct side *side = sides; side < sides + 2; side++) {
        const struct tb_simulated_job *const job = tb_plan_find_job(&side->play->plan, status->job);

        if (job && status->last_success != TICKBOX_NEVER)
            outlook_of(side, job)->last_success = status->last_success;
    }
}

static int recall_run_time(const struct side *sides, const char *name, tickbox_error *error)
{
    struct samples samples = {0};
    const int result = tickbox_job_get_history(sides->query->scheduler, name, SAMPLES, add_sample,
                                               &samples, error);

    qsort(samples.times, samples.count, sizeof *samples.times, compare_numbers);
    for (const struct side *side = sides; side < sides + 2 && samples.count > 0; side++) {
        struct tb_simulated_job *const job = tb_plan_find_job(&side->play->plan, name);

        if (job) {
            job->takes = samples.times[samples.count / 2];
            outlook_of(side, job)->is_measured = true;
        }
    }
    return result == -ENOENT ? 0 : result;
}

/* ---- Playing ------------------------------------------------------------------------------- */

static void note_time_without_success(struct outlook *outlook, const struct tb_job_spec *spec,
                                      tickbox_instant until)
{
    const tickbox_instant limit = tb_add(outlook->last_success, spec->expect_success_every);

    if (spec->enabled && until > limit)
        outlook->overdue_at = TB_MIN(outlook->overdue_at, limit);
}

static bool add_start(struct outlook *outlook, tickbox_instant start)
{
    if (outlook->start_count == outlook->capacity) {
        const size_t capacity = 2 * outlook->capacity + 1;
        tickbox_instant *const starts = reallocarray(outlook->starts, capacity, sizeof *starts);

        if (!starts)
            return false;
        outlook->starts = starts;
        outlook->capacity = capacity;
    }
    outlook->starts[outlook->start_count++] = start;
    return true;
}

static bool take_record(struct tb_simulated_job *job, const tickbox_record *record, void *argument)
{
    struct side *const side = argument;
    struct outlook *const outlook = outlook_of(side, job);

    if (record->outcome == TICKBOX_OUTCOME_OK && record->ended < side->play->plan.span.until) {
        note_time_without_success(outlook, job->spec, record->ended);
        outlook->last_success = record->ended;
    }
    if (record->started != TICKBOX_NEVER)
        side->lacks_memory = !add_start(outlook, record->started);
    return !side->lacks_memory &&
           (++side->records % RECORDS_PER_LOOK != 0 || tb_query_pause(side->query, 0));
}

static int go_on_from_now(void *argument)
{
    const struct side *const side = argument;
    const int result = tb_live_state_apply(side->live, side->play->scheduler);

    return result < 0 ? result : tb_pending_work_submit(side->work, side->play->scheduler);
}

static int prepare(struct side *side, tickbox_instant now, tickbox_error *error)
{
    struct tb_plan *const plan = &side->play->plan;

    if (tb_plan_init(plan, side->play->scheduler) < 0)
        return tb_fail_memory(error);
    side->outlooks = calloc(plan->job_count + 1, sizeof *side->outlooks);
    if (!side->outlooks)
        return tb_fail_memory(error);

    for (size_t i = 0; i < plan->job_count; i++)
        side->outlooks[i] = (struct outlook){.last_success = now, .overdue_at = TICKBOX_NEVER};
    side->play->show = take_record;
    side->play->begin = go_on_from_now;
    side->play->argument = side;
    return 0;
}

/* Makes the span of both plays a week, or as much of it as is quick to play. */
static tickbox_duration choose_span(struct tb_plan *old, struct tb_plan *new,
                                    const struct tb_pending_work *work, tickbox_instant now)
{
    for (tickbox_duration span = WEEK;; span = span / 2 / TICKBOX_SECOND * TICKBOX_SECOND) {
        const uint64_t keyed = work->firings / (uint64_t)(WEEK / span);

        old->span = new->span = (struct tb_stretch){now, now + span};
        if (span <= TICKBOX_SECOND ||
            (keyed < MOST_FIRINGS && !tb_plan_exceeds(old, MOST_FIRINGS - keyed) &&
             !tb_plan_exceeds(new, MOST_FIRINGS - keyed)))
            return span;
    }
}

static int play_side(struct side *side, tickbox_error *error)
{
    const struct tb_plan *const plan = &side->play->plan;
    const int result = tb_play_run(side->play, error);

    if (result < 0)
        return result;
    if (side->play->is_cut_short)
        return side->lacks_memory ? tb_fail_memory(error)
                                  : tb_fail(error, -ECANCELED, "the daemon is stopping");

    for (size_t i = 0; i < plan->job_count; i++) {
        struct outlook *const outlook = &side->outlooks[i];

        note_time_without_success(outlook, plan->jobs[i].spec, plan->span.until);
        if (outlook->starts)
            qsort(outlook->starts, outlook->start_count, sizeof *outlook->starts, compare_numbers);
    }
    return 0;
}

/* ---- Comparing ----------------------------------------------------------------------------- */

static const struct {
    tickbox_outcome outcome;
    const char *words;
    const char *member;
} mishaps[] = {
    {TICKBOX_OUTCOME_MISSED, "missed", "missed"},
    {TICKBOX_OUTCOME_SKIPPED, "skipped", "skipped"},
    {TICKBOX_OUTCOME_TIMED_OUT, "timed out", "timed_out"},
};

/* A job's week under one configuration. */
struct week {
    struct tb_tally tally;
    struct outlook outlook;
    tickbox_instant moved; /* its first start that the other week lacks; or TICKBOX_NEVER */
};

static struct week week_of(const struct side *side, const char *name)
{
    const struct tb_simulated_job *const job = tb_plan_find_job(&side->play->plan, name);

    if (!job)
        return (struct week){.outlook.overdue_at = TICKBOX_NEVER};
    return (struct week){.tally = job->tally, .outlook = *outlook_of(side, job)};
}

static tickbox_instant start_at(const struct week *week, size_t index)
{
    return index < week->outlook.start_count ? week->outlook.starts[index] : TICKBOX_NEVER;
}

/* Sets `moved` in both. A start that is less than a second off has not moved. */
static bool weeks_differ(struct week *old, struct week *new)
{
    size_t same = 0;

    while (same < TB_MIN(old->outlook.start_count, new->outlook.start_count) &&
           llabs(start_at(old, same) - start_at(new, same)) < TICKBOX_SECOND)
        same++;
    old->moved = start_at(old, same);
    new->moved = start_at(new, same);

    bool differ = old->moved != new->moved || (old->outlook.overdue_at == TICKBOX_NEVER) !=
                                                  (new->outlook.overdue_at == TICKBOX_NEVER);

    for (size_t i = 0; i < TB_COUNT(mishaps); i++)
        differ |=
            old->tally.outcomes[mishaps[i].outcome] != new->tally.outcomes[mishaps[i].outcome];
    return differ;
}

static void add_object(struct tb_text *text, const char *name, const struct week *week,
                       const struct tb_zone *zone)
{
    tb_json_open(text, name, '{');
    tb_json_integer(text, "runs", (int64_t)week->tally.runs);
    for (size_t i = 0; i < TB_COUNT(mishaps); i++)
        tb_json_integer(text, mishaps[i].member, (int64_t)week->tally.outcomes[mishaps[i].outcome]);
    tb_json_instant(text, "moved", week->moved, zone);
    tb_json_instant(text, "overdue", week->outlook.overdue_at, zone);
    tb_json_close(text, '}');
}

static struct tb_instant_text show_instant(tickbox_instant instant, const struct tb_zone *zone)
{
    return tb_instant_format(instant, zone, TB_INSTANT_PLAIN);
}

static void add_words(struct tb_text *text, const struct week *old, const struct week *new,
                      const struct tb_zone *zone)
{
    tb_text_format(text, ": %" PRIu64 " run%s", new->tally.runs, new->tally.runs == 1 ? "" : "s");
    if (old->tally.runs != new->tally.runs)
        tb_text_format(text, " (was %" PRIu64 ")", old->tally.runs);

    if (old->moved != TICKBOX_NEVER && new->moved != TICKBOX_NEVER)
        tb_text_format(text, "; moves from %s to %s", show_instant(old->moved, zone).text,
                       show_instant(new->moved, zone).text);
    else if (new->moved != TICKBOX_NEVER)
        tb_text_format(text, "; newly runs at %s", show_instant(new->moved, zone).text);

    for (size_t i = 0; i < TB_COUNT(mishaps); i++) {
        const uint64_t before = old->tally.outcomes[mishaps[i].outcome];
        const uint64_t after = new->tally.outcomes[mishaps[i].outcome];

        if (before != after)
            tb_text_format(text, "; %" PRIu64 " %s (was %" PRIu64 ")", after, mishaps[i].words,
                           before);
    }

    if (old->outlook.overdue_at == TICKBOX_NEVER && new->outlook.overdue_at != TICKBOX_NEVER)
        tb_text_format(text, "; goes overdue at %s",
                       show_instant(new->outlook.overdue_at, zone).text);
    else if (old->outlook.overdue_at != TICKBOX_NEVER && new->outlook.overdue_at == TICKBOX_NEVER)
        tb_text_add(text, "; is no longer overdue");
    if (new->tally.runs > 0 && !new->outlook.is_measured)
        tb_text_add(text, "; no run time is recorded");
    tb_text_add(text, "\n");
}

/* Returns whether there was anything to tell. */
static bool tell_job(const struct side *sides, const struct tb_simulated_job *job)
{
    struct tb_query *const query = sides->query;
    struct tb_text *const text = &query->reply.output;
    const struct tb_zone *const zone = query->style.zone;
    struct week old = week_of(&sides[0], job->spec->name);
    struct week new = week_of(&sides[1], job->spec->name);

    if (!weeks_differ(&old, &new))
        return false;

    if (query->style.json) {
        tb_json_begin(text);
        tb_json_string(text, "event", "forecast");
        tb_json_string(text, "job", job->spec->name);
        tb_json_seconds(text, "takes", job->takes);
        tb_json_instant(text, "until", sides->play->plan.span.until, zone);
        add_object(text, "old", &old, zone);
        add_object(text, "new", &new, zone);
        tb_json_end(text);
    } else {
        tb_text_add(text, "  ");
        (void)tb_escape(text, job->spec->name);
        add_words(text, &old, &new, zone);
    }
    tb_query_flush(query);
    return true;
}

static void tell(const struct side *sides, tickbox_duration span)
{
    const struct tb_plan *const old = &sides[0].play->plan;
    const struct tb_plan *const new = &sides[1].play->plan;
    struct tb_text *const text = &sides->query->reply.output;
    const bool json = sides->query->style.json;
    bool has_told = false;

    if (!json && span == WEEK)
        tb_text_add(text, "in the next week, with the recorded run times:\n");
    else if (!json)
        tb_text_format(text, "in the next %s (a week is too much), with the recorded run times:\n",
                       tb_duration_format_roughly(span).text);

    for (size_t i = 0; i < new->job_count; i++)
        has_told |= tell_job(sides, &new->jobs[i]);
    for (size_t i = 0; i < old->job_count; i++) {
        if (!tb_plan_find_job(new, old->jobs[i].spec->name))
            has_told |= tell_job(sides, &old->jobs[i]);
    }
    if (!json && !has_told)
        tb_text_add(text, "  every job runs as before\n");
    if (sides->work->is_cut_short)
        (void)tb_query_say(sides->query, TB_EXIT_OK,
                           "of the pending one-shots and stored schedules, only %d were looked at",
                           TB_PENDING_WORK_MOST);
}

static void free_outlooks(const struct side *side)
{
    for (size_t i = 0; side->outlooks && i < side->play->plan.job_count; i++)
        free(side->outlooks[i].starts);
    free(side->outlooks);
}

int tb_forecast(struct tb_query *query, struct tb_play *old, struct tb_play *new,
                tickbox_error *error)
{
    const tickbox_instant now = tickbox_scheduler_now(new->scheduler);
    struct tb_live_state live = {0};
    struct tb_pending_work work = {0};
    struct side sides[] = {{.query = query, .play = old, .live = &live, .work = &work},
                           {.query = query, .play = new, .live = &live, .work = &work}};
    int result = prepare(&sides[0], now, error);

    if (result >= 0)
        result = prepare(&sides[1], now, error);
    if (result >= 0 && tb_live_state_take(&live, query->scheduler) < 0)
        result = tb_fail_memory(error);
    if (result >= 0)
        result = tb_pending_work_take(&work, query->scheduler, old->scheduler, now + WEEK, error);
    if (result >= 0)
        result = tickbox_job_get_status(query->scheduler, NULL, note_last_success, sides, error);
    for (size_t i = 0; i < old->plan.job_count && result >= 0; i++)
        result = recall_run_time(sides, old->plan.jobs[i].spec->name, error);

    const tickbox_duration span = result >= 0 ? choose_span(&old->plan, &new->plan, &work, now) : 0;

    for (size_t i = 0; i < TB_COUNT(sides) && result >= 0; i++)
        result = play_side(&sides[i], error);
    if (result >= 0)
        tell(sides, span);

    free_outlooks(&sides[0]);
    free_outlooks(&sides[1]);
    tb_pending_work_free(&work);
    tb_live_state_free(&live);
    return result;
}
