/* Playing a plan through the real engine. */
#include "cli/simulation/play.h"

#include "cli/simulation/summary.h"
#include "job/jobs.h"
#include "util/basics.h"
#include "util/error.h"

/* The span is played in this many steps, between which it can be cut short. */
enum { STEPS = 1000 };

/* An outage and the end come this much early, so that what is due at their instant is not done. */
#define JUST_BEFORE INT64_C(1)

/* How long past the end an executor that limits a rate may take to give up its last runs. */
#define EXECUTOR_PATIENCE (366 * 24 * TICKBOX_HOUR)

static tickbox_duration worker(const tickbox_run *run, void *plan)
{
    const char *const name = tickbox_run_job(run);
    const struct tb_simulated_job *const job = name ? tb_plan_find_job(plan, name) : NULL;

    return job ? job->takes : 0;
}

static void take_record(tickbox_event event, const tickbox_record *given, void *argument)
{
    struct tb_play *const play = argument;
    struct tb_simulated_job *const job = tb_plan_find_job(&play->plan, given->job);
    tickbox_record record = *given;

    (void)event;
    if (play->phase == TB_PLAY_IDLE || play->is_cut_short || !job)
        return;

    /* The shutdown is no part of the story: what it gives up was waiting when the span ended. */
    if (play->phase == TB_PLAY_WINDING_DOWN && record.started == TICKBOX_NEVER) {
        job->tally.waiting += record.ended < play->plan.span.until ? record.count : 0;
        return;
    }
    if (record.outcome == TICKBOX_OUTCOME_LOST)
        record.ended += JUST_BEFORE;

    tb_tally_add(&job->tally, &record);
    play->is_cut_short = !play->show(job, &record, play->argument);
}

/* ---- Playing ------------------------------------------------------------------------------- */

/* Plays all that happens before `instant`. */
static int play_until(struct tb_play *play, tickbox_instant instant)
{
    const struct tb_stretch span = play->plan.span;
    const tickbox_duration step = (span.until - span.from) / STEPS + 1;
    tickbox_duration left = instant - JUST_BEFORE - tickbox_scheduler_now(play->scheduler);
    int result = 0;

    for (; left >= 0 && result >= 0 && !play->is_cut_short; left -= step)
        result = tickbox_clock_advance(play->clock, TB_MIN(left, step));
    return result;
}

static int play_outage(struct tb_play *play, struct tb_stretch outage)
{
    const tickbox_instant back = TB_MIN(outage.until, play->plan.span.until - JUST_BEFORE);
    const int result = play_until(play, outage.from);

    if (result < 0)
        return result;
    if (play->timeline)
        tb_timeline_add_outage(play->timeline, outage.from, outage.until);
    return tb_jobs_simulate_outage(play->scheduler, back - tickbox_scheduler_now(play->scheduler));
}

/* Starts nothing more, and lets the runs in progress end so that each has its record. */
static int wind_down(struct tb_play *play)
{
    const struct tb_plan *const plan = &play->plan;
    tickbox_duration longest = 0;

    for (size_t i = 0; i < plan->job_count; i++)
        longest = TB_MAX(longest, plan->jobs[i].takes);
    play->phase = TB_PLAY_WINDING_DOWN;

    int result = tickbox_scheduler_shutdown(play->scheduler, TICKBOX_SHUTDOWN_GRACEFUL);

    if (result >= 0)
        result = tickbox_clock_advance(play->clock, longest);
    if (result >= 0 && tb_engine_executor_with_runs(play->scheduler))
        result = tickbox_clock_advance(play->clock, EXECUTOR_PATIENCE);
    return result;
}

static int play_span(struct tb_play *play)
{
    const struct tb_plan *const plan = &play->plan;
    const bool ends_down =
        plan->outage_count > 0 && plan->outages[plan->outage_count - 1].until == plan->span.until;
    int result = tickbox_clock_set(play->clock, plan->span.from);

    if (result >= 0)
        result = tickbox_listener_add_function(play->scheduler, "simulate", TICKBOX_EVENT_RECORD,
                                               take_record, play, NULL);
    if (result >= 0)
        result = tickbox_scheduler_start_threadless(play->scheduler);
    if (result >= 0 && play->begin)
        result = play->begin(play->argument);
    for (size_t i = 0; i < plan->outage_count && result >= 0; i++)
        result = play_outage(play, plan->outages[i]);
    if (result >= 0 && !ends_down)
        result = play_until(play, plan->span.until);
    return result < 0 ? result : wind_down(play);
}

int tb_play_open(struct tb_play *play, tickbox_instant now)
{
    int result = tickbox_clock_new(now, &play->clock);

    if (result >= 0)
        result = tickbox_scheduler_new(play->clock, &play->scheduler);
    if (result >= 0)
        tb_engine_simulate_workers(play->scheduler, worker, &play->plan);
    return result;
}

int tb_play_run(struct tb_play *play, tickbox_error *error)
{
    play->phase = TB_PLAY_PLAYING;

    const int result = play_span(play);

    play->phase = TB_PLAY_IDLE;
    if (result < 0)
        tb_error_set_system(error, result, "cannot simulate");
    else if (tickbox_scheduler_count(play->scheduler, TICKBOX_COUNTER_DROPPED_EVENTS) > 0)
        return tb_fail(error, -ENOBUFS, "too much happened at one instant: records are missing");
    return result;
}

int tb_play_close(struct tb_play *play, tickbox_error *error)
{
    const char *const keeper =
        play->scheduler ? tb_engine_executor_with_runs(play->scheduler) : NULL;

    if (keeper)
        return tb_fail(error, -EBUSY,
                       "executor '%s' keeps runs that it never gives out, also after a shutdown "
                       "has begun",
                       keeper);

    tickbox_scheduler_free(play->scheduler);
    tickbox_clock_free(play->clock);
    tb_plan_free(&play->plan);
    return 0;
}
