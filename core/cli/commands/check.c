/* tickbox check: validates a configuration, and says in words when each job will run. */
#include "cli/command.h"
#include "job/jobs.h"
#include "render/columns.h"
#include "render/escape.h"
#include "render/json.h"
#include "time/instant.h"
#include "util/basics.h"

#include <string.h>

struct listing {
    tickbox_scheduler *scheduler;
    struct tb_style style;
    tickbox_instant now;
    struct tb_columns columns;
    struct tb_text text;
    struct tb_text words;
    size_t jobs;
};

/* When the trigger would first fire, were the scheduler started now. */
static tickbox_instant first_firing(const struct listing *listing, const struct tb_job_spec *job,
                                    const struct tb_trigger_spec *trigger)
{
    const tickbox_instant now = listing->now;
    tickbox_instant anchor = now;
    const tickbox_instant nominal = tb_schedule_is_at_startup(trigger->schedule)
                                        ? now
                                        : tb_schedule_first(trigger->schedule, now, &anchor);

    if (!job->enabled || nominal == TICKBOX_NEVER)
        return TICKBOX_NEVER;
    return tb_trigger_planned(trigger,
                              tb_jobs_jitter_seed(listing->scheduler, job->name, trigger->name),
                              anchor, nominal);
}

/* The words last until the next call. */
static const char *describe(struct listing *listing, const struct tb_trigger_spec *trigger)
{
    listing->text.failed |= listing->words.failed;
    tb_text_reset(&listing->words);
    tb_trigger_describe(trigger, &listing->words);
    return tb_text_string(&listing->words);
}

static void add_object(struct listing *listing, const struct tb_job_spec *job)
{
    struct tb_text *const text = &listing->text;
    tickbox_instant earliest = TICKBOX_NEVER;

    tb_json_begin(text);
    tb_json_string(text, "job", job->name);
    tb_json_string(text, "group", job->group);
    tb_json_string(text, "description", job->description);
    tb_json_string(text, "executor", job->executor_name);
    tb_json_boolean(text, "enabled", job->enabled);
    tb_json_open(text, "triggers", '[');
    for (size_t i = 0; i < job->trigger_count; i++) {
        const struct tb_trigger_spec *const trigger = &job->triggers[i];
        const tickbox_instant next = first_firing(listing, job, trigger);

        tb_json_open(text, NULL, '{');
        tb_json_string(text, "trigger", trigger->name);
        tb_json_string(text, "schedule", describe(listing, trigger));
        tb_json_instant(text, "next", next, tb_schedule_zone(trigger->schedule));
        tb_json_close(text, '}');
        earliest = TB_MIN(earliest, next);
    }
    tb_json_close(text, ']');
    tb_json_instant(text, "next", earliest, listing->style.zone);
    tb_json_end(text);
}

static void add_next(struct listing *listing, const struct tb_job_spec *job,
                     const struct tb_trigger_spec *trigger)
{
    struct tb_columns *const columns = &listing->columns;
    const tickbox_instant next = trigger ? first_firing(listing, job, trigger) : TICKBOX_NEVER;

    if (!job->enabled)
        tb_columns_paint(columns, TB_YELLOW, "disabled");
    else if (!trigger)
        tb_columns_add(columns, NULL);
    else if (next == TICKBOX_NEVER)
        tb_columns_paint(columns, TB_YELLOW, "never");
    else if (next == listing->now)
        tb_columns_add(columns, "at the start");
    else
        tb_columns_add(
            columns,
            tb_instant_format(next, tb_schedule_zone(trigger->schedule), TB_INSTANT_SECONDS).text);
}

/* `trigger` is NULL for a job that has none. */
static void add_row(struct listing *listing, const struct tb_job_spec *job,
                    const struct tb_trigger_spec *trigger)
{
    struct tb_columns *const columns = &listing->columns;

    tb_columns_paint(columns, TB_CYAN, job->name);
    tb_columns_add(columns, job->executor_name);
    add_next(listing, job, trigger);
    if (!trigger)
        tb_columns_paint(columns, TB_DIM, "on demand");
    else if (strcmp(trigger->name, job->name) == 0)
        tb_columns_add(columns, describe(listing, trigger));
    else
        tb_columns_format(columns, "%s (trigger %s)", describe(listing, trigger), trigger->name);
    tb_columns_end_row(columns);
}

static void add_job(const struct tb_job_spec *job, void *argument)
{
    static const char *const titles[] = {"JOB", "EXECUTOR", "NEXT", "SCHEDULE", NULL};
    struct listing *const listing = argument;

    if (listing->style.json) {
        add_object(listing, job);
        return;
    }

    if (listing->jobs++ == 0)
        tb_columns_header(&listing->columns, titles);
    if (job->trigger_count == 0)
        add_row(listing, job, NULL);
    for (size_t i = 0; i < job->trigger_count; i++)
        add_row(listing, job, &job->triggers[i]);
}

static enum tb_exit list_jobs(const struct tb_invocation *invocation, tickbox_scheduler *scheduler)
{
    struct listing listing = {
        .scheduler = scheduler,
        .style = tb_output_style(invocation, tb_config_settings(scheduler).zone),
        .now = tickbox_scheduler_now(scheduler),
    };

    tb_config_each_job(scheduler, add_job, &listing);
    if (!listing.style.json) {
        tb_columns_finish(&listing.columns, &listing.text, listing.style.colour);
        tb_text_add(&listing.text, listing.jobs > 0 ? "\n" : "");
        tb_escape(&listing.text, invocation->config);
        tb_text_format(&listing.text, " is valid: %zu job%s\n", listing.jobs,
                       listing.jobs == 1 ? "" : "s");
    }
    listing.text.failed |= listing.words.failed;

    const enum tb_exit status = tb_print(&listing.text);

    tb_text_free(&listing.text);
    tb_text_free(&listing.words);
    return status;
}

static enum tb_exit check(const struct tb_invocation *invocation)
{
    tickbox_scheduler *scheduler;
    enum tb_exit status = tb_open_scheduler(NULL, &scheduler);

    if (status != TB_EXIT_OK)
        return status;

    status = tb_load_config(invocation, scheduler, TB_PURPOSE_CHECK);
    if (status == TB_EXIT_OK)
        status = list_jobs(invocation, scheduler);
    tickbox_scheduler_free(scheduler);
    return status;
}

const struct tb_command tb_command_check = {
    .name = "check",
    .operands = "",
    .summary = "validate the configuration, and describe each schedule",
    .run = check,
};
