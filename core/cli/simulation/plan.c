/* What a simulation is asked to play, read from the command line. */
#include "cli/simulation/plan.h"

#include "time/duration.h"
#include "time/instant.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/nearest.h"

#include <stdlib.h>
#include <string.h>

/* Some months before instants run out, so that the clock can go on until the last runs end. */
#define LAST_YEAR      "2261"
#define END_OF_SPANS   (INT64_C(9214646400) * TICKBOX_SECOND)
#define EVERY_JOB_NAME "*"

/* ---- Times --------------------------------------------------------------------------------- */

static int read_from(struct tb_plan *plan, const char *text, tickbox_error *error)
{
    const int result = tb_instant_parse(text, plan->zone, &plan->span.from, error);

    if (result >= 0 && plan->span.from < 0)
        return tb_fail(error, -EINVAL, "a simulation cannot begin before 1970-01-01T00:00Z");
    return result;
}

static int read_for(struct tb_plan *plan, const char *text, tickbox_error *error)
{
    tickbox_duration duration;
    const int result = tb_duration_parse(text, &duration, error);

    if (result < 0)
        return result;
    if (duration == 0)
        return tb_fail(error, -EINVAL, "there is nothing to simulate in no time");

    plan->span.until = tb_add(plan->span.from, duration);
    if (plan->span.until > END_OF_SPANS)
        return tb_fail(error, -EINVAL, "a simulation must end by the year " LAST_YEAR);
    return 0;
}

static int parse_stretch(const char *text, const struct tb_zone *zone, struct tb_stretch *stretch,
                         tickbox_error *error)
{
    const char *const dots = strstr(text, "..");

    if (!dots)
        return tb_fail(error, -EINVAL, "write two instants with '..' between them");

    char *const first = strndup(text, (size_t)(dots - text));
    int result =
        first ? tb_instant_parse(first, zone, &stretch->from, error) : tb_fail_memory(error);

    free(first);
    if (result >= 0)
        result = tb_instant_parse(dots + 2, zone, &stretch->until, error);
    if (result >= 0 && stretch->until <= stretch->from)
        return tb_fail(error, -EINVAL, "it must end after it begins");
    return result;
}

static int read_down(struct tb_plan *plan, const char *text, tickbox_error *error)
{
    struct tb_stretch outage;
    const int result = parse_stretch(text, plan->zone, &outage, error);

    if (result < 0)
        return result;

    outage.from = TB_MAX(outage.from, plan->span.from);
    outage.until = TB_MIN(outage.until, plan->span.until);
    if (outage.until <= outage.from)
        return tb_fail(error, -EINVAL, "that is outside the simulation, which is from %s to %s",
                       tb_instant_format(plan->span.from, plan->zone, TB_INSTANT_SECONDS).text,
                       tb_instant_format(plan->span.until, plan->zone, TB_INSTANT_SECONDS).text);
    plan->outages[plan->outage_count++] = outage;
    return 0;
}

static int compare_stretches(const void *first, const void *second)
{
    const struct tb_stretch *const a = first;
    const struct tb_stretch *const b = second;

    return (a->from > b->from) - (a->from < b->from);
}

static void join_outages(struct tb_plan *plan)
{
    struct tb_stretch *const outages = plan->outages;
    size_t kept = 0;

    qsort(outages, plan->outage_count, sizeof *outages, compare_stretches);
    for (size_t i = 0; i < plan->outage_count; i++) {
        if (kept > 0 && outages[i].from <= outages[kept - 1].until)
            outages[kept - 1].until = TB_MAX(outages[kept - 1].until, outages[i].until);
        else
            outages[kept++] = outages[i];
    }
    plan->outage_count = kept;
}

/* ---- Jobs ---------------------------------------------------------------------------------- */

struct tb_simulated_job *tb_plan_find_job(const struct tb_plan *plan, const char *name)
{
    struct tb_entry *const entry = tb_table_find(&plan->by_name, name);

    return entry ? TB_CONTAINER(entry, struct tb_simulated_job, entry) : NULL;
}

static void count_job(const struct tb_job_spec *spec, void *count)
{
    (void)spec;
    ++*(size_t *)count;
}

static void add_job(const struct tb_job_spec *spec, void *argument)
{
    struct tb_plan *const plan = argument;
    struct tb_simulated_job *const job = &plan->jobs[plan->job_count++];

    job->spec = spec;
    tb_table_add(&plan->by_name, &job->entry, spec->name);
}

/* A `sleep` job is the one whose run time is known without running it. */
static void assume_run_times(struct tb_plan *plan, tickbox_scheduler *scheduler)
{
    for (size_t i = 0; i < plan->job_count; i++) {
        struct tb_simulated_job *const job = &plan->jobs[i];
        const char *const nap =
            tb_config_job_option(scheduler, job->spec->name, "sleep", "duration");

        if (nap)
            tb_duration_parse(nap, &job->takes, NULL);
    }
}

static int set_takes(struct tb_plan *plan, const char *name, tickbox_duration takes,
                     tickbox_error *error)
{
    struct tb_simulated_job *const job = tb_plan_find_job(plan, name);
    struct tb_nearest nearest = {.typed = name};

    if (job) {
        job->takes = takes;
        return 0;
    }
    if (strcmp(name, EVERY_JOB_NAME) == 0) {
        for (size_t i = 0; i < plan->job_count; i++)
            plan->jobs[i].takes = takes;
        return 0;
    }

    for (size_t i = 0; i < plan->job_count; i++)
        tb_nearest_offer(&nearest, plan->jobs[i].spec->name);
    if (nearest.name)
        return tb_fail(error, -EINVAL, "there is no job '%s'; did you mean '%s'?", name,
                       nearest.name);
    return tb_fail(error, -EINVAL, "there is no job '%s'", name);
}

static int read_takes(struct tb_plan *plan, const char *text, tickbox_error *error)
{
    /* A job's name may have an equals sign, and a duration cannot. */
    const char *const equals = strrchr(text, '=');
    tickbox_duration takes;

    if (!equals)
        return tb_fail(error, -EINVAL, "write JOB=DURATION, such as backup=20m");

    int result = tb_duration_parse(equals + 1, &takes, error);

    if (result < 0)
        return result;

    char *const name = strndup(text, (size_t)(equals - text));

    result = name ? set_takes(plan, name, takes, error) : tb_fail_memory(error);
    free(name);
    return result;
}

/* ---- Size ---------------------------------------------------------------------------------- */

/* Stops counting at `limit`. Jitter and the executors can only make it fewer. */
static uint64_t count_firings(const struct tb_trigger_spec *trigger, tickbox_duration takes,
                              struct tb_stretch span, uint64_t limit)
{
    tickbox_instant anchor;
    tickbox_instant position = tb_schedule_first(trigger->schedule, span.from, &anchor);

    if (position >= span.until)
        return 0;
    if (trigger->count > 0)
        limit = TB_MIN(limit, trigger->count);
    if (tb_schedule_mode(trigger->schedule) == TICKBOX_FIXED_DELAY && takes > 0)
        limit = TB_MIN(limit, (uint64_t)((span.until - span.from) / takes) + 1);
    return 1 + tb_schedule_skip(trigger->schedule, anchor, &position, span.until - 1, limit - 1);
}

const struct tb_simulated_job *tb_plan_exceeds(const struct tb_plan *plan, uint64_t limit)
{
    uint64_t firings = 0;

    for (size_t i = 0; i < plan->job_count; i++) {
        const struct tb_job_spec *const spec = plan->jobs[i].spec;

        for (size_t j = 0; spec->enabled && j < spec->trigger_count; j++) {
            firings += count_firings(&spec->triggers[j], plan->jobs[i].takes, plan->span,
                                     limit + 1 - firings);
            if (firings > limit)
                return &plan->jobs[i];
        }
    }
    return NULL;
}

static enum tb_exit check_size(const struct tb_plan *plan)
{
    for (size_t i = 0; i < plan->job_count; i++) {
        if (tb_add(plan->span.until, plan->jobs[i].takes) == TICKBOX_NEVER)
            return tb_complain(TB_EXIT_USAGE,
                               "a run of job '%s' would end after the year " LAST_YEAR,
                               plan->jobs[i].spec->name);
    }

    const struct tb_simulated_job *const last = tb_plan_exceeds(plan, TB_MAX_SIMULATED_FIRINGS);

    if (last)
        return tb_complain(TB_EXIT_USAGE,
                           "that is too much to simulate: with job '%s' there would be more than "
                           "%d million firings; choose a shorter --for",
                           last->spec->name, TB_MAX_SIMULATED_FIRINGS / 1000000);
    return TB_EXIT_OK;
}

/* ---- The whole ----------------------------------------------------------------------------- */

static enum tb_exit read_flags(struct tb_plan *plan, const struct tb_invocation *invocation)
{
    /* Each may rely on those above it. */
    static const struct {
        const char *flag;
        int (*read)(struct tb_plan *plan, const char *text, tickbox_error *error);
    } readers[] = {
        {"from", read_from},
        {"for", read_for},
        {"down", read_down},
        {"takes", read_takes},
    };

    for (size_t i = 0; i < TB_COUNT(readers); i++) {
        const char *text;

        for (size_t use = 0; (text = tb_flag_value(invocation, readers[i].flag, use)); use++) {
            tickbox_error error;
            const int result = readers[i].read(plan, text, &error);

            if (result < 0)
                return tb_complain(result == -ENOMEM ? TB_EXIT_FAILURE : TB_EXIT_USAGE,
                                   "--%s %s: %s", readers[i].flag, text, error.message);
        }
    }
    return TB_EXIT_OK;
}

int tb_plan_init(struct tb_plan *plan, tickbox_scheduler *scheduler)
{
    size_t job_count = 0;

    tb_config_each_job(scheduler, count_job, &job_count);
    plan->zone = tb_config_settings(scheduler).zone;
    plan->jobs = calloc(job_count + 1, sizeof *plan->jobs);
    if (!plan->jobs)
        return -ENOMEM;
    tb_config_each_job(scheduler, add_job, plan);
    assume_run_times(plan, scheduler);
    return 0;
}

enum tb_exit tb_plan_read(struct tb_plan *plan, const struct tb_invocation *invocation,
                          tickbox_scheduler *scheduler)
{
    plan->outages = calloc(invocation->flag_count + 1, sizeof *plan->outages);
    if (!plan->outages || tb_plan_init(plan, scheduler) < 0)
        return tb_complain(TB_EXIT_FAILURE, "out of memory");

    const enum tb_exit status = read_flags(plan, invocation);

    if (status != TB_EXIT_OK)
        return status;
    join_outages(plan);
    return check_size(plan);
}

void tb_plan_free(struct tb_plan *plan)
{
    tb_table_clear(&plan->by_name);
    free(plan->jobs);
    free(plan->outages);
}
