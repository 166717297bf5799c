/* tickbox simulate: plays a configuration through the real engine, on a virtual clock. */
#include "cli/simulation/play.h"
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

struct simulation {
    struct tb_play play;
    struct tb_record_view view;
    struct tb_text output;
    struct tb_progress progress;
    bool show_records;
    enum tb_exit status;
};

static bool show(struct tb_simulated_job *job, const tickbox_record *record, void *argument)
{
    struct simulation *const simulation = argument;
    const struct tb_stretch span = simulation->play.plan.span;

    (void)job;
    if (simulation->play.timeline)
        tb_timeline_add_record(simulation->play.timeline, record);
    if (simulation->show_records) {
        tb_render_record(&simulation->output, &simulation->view, record);
        simulation->status = tb_print(&simulation->output);
    }
    tb_progress_update(&simulation->progress,
                       (double)(TB_MIN(record->ended, span.until) - span.from) /
                           (double)(span.until - span.from));
    return simulation->status == TB_EXIT_OK;
}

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
    const int result =
        tb_play_open(&simulation->play, roughly(tb_flag_value(invocation, "from", 0)));

    if (result < 0)
        return tb_complain(TB_EXIT_FAILURE, "cannot make a scheduler: %s", strerror(-result));
    tb_adapt_to_command(simulation->play.scheduler);

    const enum tb_exit status =
        tb_load_config(invocation, simulation->play.scheduler, TB_PURPOSE_SIMULATE);

    if (status != TB_EXIT_OK)
        return status;
    return tb_plan_read(&simulation->play.plan, invocation, simulation->play.scheduler);
}

static enum tb_exit prepare_views(struct simulation *simulation,
                                  const struct tb_invocation *invocation)
{
    const struct tb_plan *const plan = &simulation->play.plan;

    if (tb_flag_value(invocation, "svg", 0)) {
        simulation->play.timeline = tb_timeline_new();
        if (!simulation->play.timeline)
            return tb_complain(TB_EXIT_FAILURE, "out of memory");
        tb_timeline_set_span(simulation->play.timeline, plan->span.from, plan->span.until);
    }

    simulation->view.style = tb_output_style(invocation, plan->zone);
    simulation->show_records = !tb_flag_value(invocation, "summary", 0);
    for (size_t i = 0; i < plan->job_count; i++) {
        const struct tb_job_spec *const spec = plan->jobs[i].spec;

        tb_record_view_fit(&simulation->view, spec->name);
        if (simulation->play.timeline)
            tb_timeline_add_job(simulation->play.timeline, spec->name, spec->group);
    }
    return TB_EXIT_OK;
}

static enum tb_exit perform(struct simulation *simulation)
{
    simulation->progress = tb_progress_begin(simulation->show_records);
    simulation->play.show = show;
    simulation->play.argument = simulation;

    tickbox_error error;
    const int result = tb_play_run(&simulation->play, &error);

    tb_progress_end(&simulation->progress);
    if (result < 0)
        return tb_complain(TB_EXIT_FAILURE, "%s", error.message);
    return simulation->status;
}

static enum tb_exit report(struct simulation *simulation, const char *svg)
{
    tickbox_error error;

    if (simulation->show_records && !simulation->view.style.json)
        tb_text_add(&simulation->output, "\n");
    tb_render_summary(&simulation->output, &simulation->view.style, &simulation->play.plan);

    const enum tb_exit status = tb_print(&simulation->output);

    if (svg &&
        tb_timeline_write(simulation->play.timeline, simulation->play.plan.zone, svg, &error) < 0)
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

    tickbox_error error;

    if (tb_play_close(&simulation.play, &error) < 0) {
        (void)fflush(stdout);
        _exit((int)tb_complain(TB_EXIT_FAILURE, "%s", error.message));
    }
    tb_timeline_free(simulation.play.timeline);
    tb_text_free(&simulation.output);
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
