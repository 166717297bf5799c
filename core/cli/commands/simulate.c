/* tickbox simulate: plays a configuration through the real engine, on a virtual clock. */
#include "cli/simulation/progress.h"
#include "cli/simulation/summary.h"
#include "job/jobs.h"
#include "render/record.h"
#include "render/timeline.h"
#include "time/instant.h"
#include "util/basics.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The span is played in this many steps, between which a failure to print stops it. */
enum { STEPS = 1000 };

/* An outage and the end come this much early, so that what is due at their instant is not done. */
#define JUST_BEFORE INT64_C(1)

/* How long past the end an executor that limits a rate may take to give up its last runs. */
#define EXECUTOR_PATIENCE (366 * 24 * TICKBOX_HOUR)

enum phase { PHASE_IDLE, PHASE_PLAYING, PHASE_WINDING_DOWN };

struct simulation {
    tickbox_clock *clock;
    tickbox_scheduler *scheduler;
    struct tb_plan plan;
    struct tb_record_view view;
    struct tb_text output;
    struct tb_progress progress;
    struct tb_timeline *timeline; /* NULL without --svg */
    bool show_records;
    enum phase phase;
    enum tb_exit status;
};

static tickbox_duration worker(const tickbox_run *run, void *plan)
{
    const char *const name = tickbox_run_job(run);
    const struct tb_simulated_job *const job = name ? tb_plan_find_job(plan, name) : NULL;

    return job ? job->takes : 0;
}

static void show(struct simulation *simulation, const tickbox_record *record)
{
    const struct tb_stretch span = simulation->plan.span;

    if (simulation->timeline)
        tb_timeline_add_record(simulation->timeline, record);
    if (simulation->show_records) {
        tb_render_record(&simulation->output, &simulation->view, record);
        simulation->status = tb_print(&simulation->output);
    }
    tb_progress_update(&simulation->progress,
                       (double)(TB_MIN(record->ended, span.until) - span.from) /
                           (double)(span.until - span.from));
}

static void take_record(tickbox_event event, const tickbox_record *given, void *argument)
{
    struct simulation *const simulation = argument;
    struct tb_simulated_job *const job = tb_plan_find_job(&simulation->plan, given->job);
    tickbox_record record = *given;

    (void)event;
    if (simulation->phase == PHASE_IDLE || simulation->status != TB_EXIT_OK || !job)
        return;

    /* The shutdown is no part of the story: what it gives up was waiting when the span ended. */
    if (simulation->phase == PHASE_WINDING_DOWN && record.started == TICKBOX_NEVER) {
        job->tally.waiting += record.ended < simulation->plan.span.until ? record.count : 0;
        return;
    }
    if (record.outcome == TICKBOX_OUTCOME_LOST)
        record.ended += JUST_BEFORE;

    tb_tally_add(&job->tally, &record);
    show(simulation, &record);
}

/* ---- Playing ------------------------------------------------------------------------------- */

/* Plays all that happens before `instant`. */
static int play_until(struct simulation *simulation, tickbox_instant instant)
{
    const struct tb_stretch span = simulation->plan.span;
    const tickbox_duration step = (span.until - span.from) / STEPS + 1;
    tickbox_duration left = instant - JUST_BEFORE - tickbox_scheduler_now(simulation->scheduler);
    int result = 0;

    for (; left >= 0 && result >= 0 && simulation->status == TB_EXIT_OK; left -= step)
        result = tickbox_clock_advance(simulation->clock, TB_MIN(left, step));
    return result;
}

static int play_outage(struct simulation *simulation, struct tb_stretch outage)
{
    const tickbox_instant back = TB_MIN(outage.until, simulation->plan.span.until - JUST_BEFORE);
    const int result = play_until(simulation, outage.from);

    if (result < 0)
        return result;
    if (simulation->timeline)
        tb_timeline_add_outage(simulation->timeline, outage.from, outage.until);
    return tb_jobs_simulate_outage(simulation->scheduler,
                                   back - tickbox_scheduler_now(simulation->scheduler));
}

/* Starts nothing more, and lets the runs in progress end so that each has its record. */
static int wind_down(struct simulation *simulation)
{
    const struct tb_plan *const plan = &simulation->plan;
    tickbox_duration longest = 0;

    for (size_t i = 0; i < plan->job_count; i++)
        longest = TB_MAX(longest, plan->jobs[i].takes);
    simulation->phase = PHASE_WINDING_DOWN;

    int result = tickbox_scheduler_shutdown(simulation->scheduler, TICKBOX_SHUTDOWN_GRACEFUL);

    if (result >= 0)
        result = tickbox_clock_advance(simulation->clock, longest);
    if (result >= 0 && tb_engine_executor_with_runs(simulation->scheduler))
        result = tickbox_clock_advance(simulation->clock, EXECUTOR_PATIENCE);
    return result;
}

static int play(struct simulation *simulation)
{
    const struct tb_plan *const plan = &simulation->plan;
    const bool ends_down =
        plan->outage_count > 0 && plan->outages[plan->outage_count - 1].until == plan->span.until;
    int result = tickbox_clock_set(simulation->clock, plan->span.from);

    if (result >= 0)
        result = tickbox_listener_add_function(simulation->scheduler, "simulate",
                                               TICKBOX_EVENT_RECORD, take_record, simulation, NULL);
    if (result >= 0)
        result = tickbox_scheduler_start_threadless(simulation->scheduler);
    for (size_t i = 0; i < plan->outage_count && result >= 0; i++)
        result = play_outage(simulation, plan->outages[i]);
    if (result >= 0 && !ends_down)
        result = play_until(simulation, plan->span.until);
    return result < 0 ? result : wind_down(simulation);
}

/* ---- The command --------------------------------------------------------------------------- */

/*
 * The zone of --from is known only once the file is loaded, but loading warns of what is already
 * past. So the clock begins early enough for any zone, and is set exactly before the start.
 */
static tickbox_instant roughly(const char *from)
{
    tickbox_instant instant;

    return tb_instant_parse(from, NULL, &instant, NULL) < 0
               ? 0
               : TB_MAX(tb_add(instant, -15 * TICKBOX_HOUR), 0);
}

static enum tb_exit load(struct simulation *simulation, const struct tb_invocation *invocation)
{
    if (tickbox_clock_new(roughly(tb_flag_value(invocation, "from", 0)), &simulation->clock) < 0)
        return tb_complain(TB_EXIT_FAILURE, "out of memory");

    enum tb_exit status = tb_open_scheduler(simulation->clock, &simulation->scheduler);

    if (status != TB_EXIT_OK)
        return status;
    tb_engine_simulate_workers(simulation->scheduler, worker, &simulation->plan);

    status = tb_load_config(invocation, simulation->scheduler, TB_PURPOSE_SIMULATE);
    if (status != TB_EXIT_OK)
        return status;

    /* The host's name would make the output differ from machine to machine. */
    if (tb_jobs_set_node(simulation->scheduler, "simulation") < 0)
        return tb_complain(TB_EXIT_FAILURE, "out of memory");
    return tb_plan_read(&simulation->plan, invocation, simulation->scheduler);
}

static enum tb_exit prepare_views(struct simulation *simulation,
                                  const struct tb_invocation *invocation)
{
    const struct tb_plan *const plan = &simulation->plan;

    if (tb_flag_value(invocation, "svg", 0)) {
        simulation->timeline = tb_timeline_new();
        if (!simulation->timeline)
            return tb_complain(TB_EXIT_FAILURE, "out of memory");
        tb_timeline_set_span(simulation->timeline, plan->span.from, plan->span.until);
    }

    simulation->view.style = tb_output_style(invocation, plan->zone);
    simulation->show_records = !tb_flag_value(invocation, "summary", 0);
    for (size_t i = 0; i < plan->job_count; i++) {
        const struct tb_job_spec *const spec = plan->jobs[i].spec;

        tb_record_view_fit(&simulation->view, spec->name);
        if (simulation->timeline)
            tb_timeline_add_job(simulation->timeline, spec->name, spec->group);
    }
    return TB_EXIT_OK;
}

static enum tb_exit perform(struct simulation *simulation)
{
    simulation->progress = tb_progress_begin(simulation->show_records);
    simulation->phase = PHASE_PLAYING;

    const int result = play(simulation);

    simulation->phase = PHASE_IDLE;
    tb_progress_end(&simulation->progress);

    if (result < 0)
        return tb_complain(TB_EXIT_FAILURE, "cannot simulate: %s", strerror(-result));
    if (tickbox_scheduler_count(simulation->scheduler, TICKBOX_COUNTER_DROPPED_EVENTS) > 0)
        return tb_complain(TB_EXIT_FAILURE,
                           "too much happened at one instant: records are missing");
    return simulation->status;
}

static enum tb_exit report(struct simulation *simulation, const char *svg)
{
    tickbox_error error;

    if (simulation->show_records && !simulation->view.style.json)
        tb_text_add(&simulation->output, "\n");
    tb_render_summary(&simulation->output, &simulation->view.style, &simulation->plan);

    const enum tb_exit status = tb_print(&simulation->output);

    if (svg && tb_timeline_write(simulation->timeline, simulation->plan.zone, svg, &error) < 0)
        return tb_complain(TB_EXIT_FAILURE, "%s", error.message);
    return status;
}

static enum tb_exit simulate(const struct tb_invocation *invocation)
{
    struct simulation simulation = {0};

    if (!tb_flag_value(invocation, "from", 0) || !tb_flag_value(invocation, "for", 0))
        return tb_complain(TB_EXIT_USAGE,
                           "simulate needs --from and --for, as in: --from 2027-01-04 --for 7d");

    enum tb_exit status = load(&simulation, invocation);

    if (status == TB_EXIT_OK)
        status = prepare_views(&simulation, invocation);
    if (status == TB_EXIT_OK)
        status = perform(&simulation);
    if (status == TB_EXIT_OK)
        status = report(&simulation, tb_flag_value(invocation, "svg", 0));

    const char *const keeper =
        simulation.scheduler ? tb_engine_executor_with_runs(simulation.scheduler) : NULL;

    /* Freeing the scheduler would wait for those runs for ever. */
    if (keeper) {
        (void)fflush(stdout);
        _exit((int)tb_complain(TB_EXIT_FAILURE,
                               "executor '%s' keeps runs that it never gives out, also after a "
                               "shutdown has begun",
                               keeper));
    }
    tickbox_scheduler_free(simulation.scheduler);
    tickbox_clock_free(simulation.clock);
    tb_timeline_free(simulation.timeline);
    tb_text_free(&simulation.output);
    tb_plan_free(&simulation.plan);
    return status;
}

static const struct tb_flag flags[] = {
    {"from", "T", "when the scheduler starts (required)"},
    {"for", "DURATION", "how long to play (required)"},
    {"takes", "JOB=DURATION...", "how long each run of a job lasts; * is every job"},
    {"down", "T..T...", "a time in which the scheduler is down"},
    {"svg", "FILE", "also draw a timeline"},
    {"summary", NULL, "print only the summary, without the records"},
    {NULL, NULL, NULL},
};

const struct tb_command tb_command_simulate = {
    .name = "simulate",
    .operands = "--from T --for DURATION",
    .summary = "show what the configuration would do, without running any job",
    .flags = flags,
    .run = simulate,
};
