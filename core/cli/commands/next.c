/* tickbox next: the coming firings of a cron expression, or of a configured job. */
#include "cli/command.h"
#include "config/syntax/report.h"
#include "job/jobs.h"
#include "render/escape.h"
#include "render/json.h"
#include "time/instant.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_COUNT = 5, MAX_COUNT = 10 * 1000 * 1000, DECIMAL = 10, PRINT_AT_BYTES = 1 << 16 };

struct preview {
    const struct tb_invocation *invocation;
    tickbox_scheduler *scheduler;
    struct tb_zone *zone; /* of --zone, or else the scheduler's; a reference */
    bool zone_given;
    tickbox_instant start; /* when the triggers are taken to be first seen */
    bool start_given;      /* then a firing at that very instant is not shown */
    long count;
};

/* One trigger's place in its firings. */
struct cursor {
    const struct tb_trigger_spec *trigger;
    uint64_t jitter_seed;
    tickbox_instant anchor;
    tickbox_instant nominal;
    tickbox_instant planned;
    uint64_t fired;
};

struct job_search {
    struct tb_nearest nearest;
    const struct tb_job_spec *found;
};

static void place(struct cursor *cursor, tickbox_instant nominal)
{
    const bool spent = cursor->trigger->count > 0 && cursor->fired >= cursor->trigger->count;

    cursor->nominal = nominal;
    cursor->planned =
        spent || nominal == TICKBOX_NEVER
            ? TICKBOX_NEVER
            : tb_trigger_planned(cursor->trigger, cursor->jitter_seed, cursor->anchor, nominal);
}

static void advance(struct cursor *cursor)
{
    cursor->fired++;
    place(cursor, tb_schedule_next(cursor->trigger->schedule, cursor->anchor, cursor->nominal));
}

static void add_firing(const struct preview *preview, const struct cursor *cursor,
                       struct tb_text *text)
{
    const struct tb_zone *const zone =
        preview->zone_given ? preview->zone : tb_schedule_zone(cursor->trigger->schedule);

    if (!preview->invocation->json) {
        tb_text_format(text, "%s\n",
                       tb_instant_format(cursor->planned, zone, TB_INSTANT_SECONDS).text);
        return;
    }
    tb_json_begin(text);
    tb_json_instant(text, "planned", cursor->planned, zone);
    tb_json_string(text, "trigger", cursor->trigger->name);
    tb_json_end(text);
}

static enum tb_exit print_firings(const struct preview *preview, const struct tb_job_spec *job,
                                  struct cursor *cursors)
{
    struct tb_text text = {0};
    enum tb_exit status = TB_EXIT_OK;

    for (long shown = 0; shown < preview->count && status == TB_EXIT_OK;) {
        struct cursor *first = cursors;

        for (size_t i = 1; i < job->trigger_count; i++)
            first = cursors[i].planned < first->planned ? &cursors[i] : first;
        if (first->planned == TICKBOX_NEVER)
            break;

        if (!preview->start_given || first->planned > preview->start) {
            add_firing(preview, first, &text);
            shown++;
        }
        advance(first);
        if (text.length >= PRINT_AT_BYTES)
            status = tb_print(&text);
    }

    if (status == TB_EXIT_OK)
        status = tb_print(&text);
    tb_text_free(&text);
    return status;
}

/* On standard error, so that standard output has only times. */
static void describe(const struct cursor *cursor)
{
    const bool ended =
        cursor->planned == TICKBOX_NEVER && !tb_schedule_is_at_startup(cursor->trigger->schedule);
    struct tb_text words = {0};
    struct tb_text line = {0};

    tb_trigger_describe(cursor->trigger, &words);
    tb_escape(&line, tb_text_string(&words));
    fprintf(stderr, "%s%s\n", tb_text_string(&line), ended ? " (it never fires again)" : "");
    tb_text_free(&words);
    tb_text_free(&line);
}

static enum tb_exit show(const struct preview *preview, const struct tb_job_spec *job)
{
    struct cursor *const cursors = calloc(job->trigger_count, sizeof *cursors);

    if (!cursors)
        return tb_complain(TB_EXIT_FAILURE, "out of memory");

    for (size_t i = 0; i < job->trigger_count; i++) {
        struct cursor *const cursor = &cursors[i];

        cursor->trigger = &job->triggers[i];
        cursor->jitter_seed =
            tb_jobs_jitter_seed(preview->scheduler, job->name, cursor->trigger->name);
        place(cursor,
              tb_schedule_first(cursor->trigger->schedule, preview->start, &cursor->anchor));
        describe(cursor);
    }

    const enum tb_exit status = print_firings(preview, job, cursors);

    free(cursors);
    return status;
}

static void complain(void *argument, tickbox_log_level level, const char *key, const char *message)
{
    (void)argument;
    (void)key;
    tb_complain(TB_EXIT_USAGE, "%s%s", level == TICKBOX_LOG_ERROR ? "" : "warning: ", message);
}

static enum tb_exit show_expression(const struct preview *preview, const char *expression)
{
    const struct tb_schedule_spec spec = {.cron = expression, .zone = preview->zone};
    struct tb_trigger_spec trigger = {0};
    const int result = tb_schedule_new(&spec, complain, NULL, &trigger.schedule);

    if (result < 0)
        return result == -ENOMEM ? tb_complain(TB_EXIT_FAILURE, "out of memory") : TB_EXIT_USAGE;

    const enum tb_exit status =
        show(preview, &(struct tb_job_spec){.triggers = &trigger, .trigger_count = 1});

    tb_schedule_unref(trigger.schedule);
    return status;
}

static void consider_job(const struct tb_job_spec *job, void *argument)
{
    struct job_search *const search = argument;

    if (strcmp(job->name, search->nearest.typed) == 0)
        search->found = job;
    else if (!search->found)
        tb_nearest_offer(&search->nearest, job->name);
}

static enum tb_exit show_job(const struct preview *preview, const char *name)
{
    struct job_search search = {.nearest = {.typed = name}};

    tb_config_each_job(preview->scheduler, consider_job, &search);
    if (!search.found)
        return tb_complain(TB_EXIT_FAILURE, "there is no job \"%s\"%s", name,
                           tb_hint_nearest(&search.nearest).text);
    if (search.found->trigger_count == 0)
        return tb_complain(TB_EXIT_OK, "job \"%s\" has no trigger; it runs on demand", name);
    if (!search.found->enabled)
        tb_complain(TB_EXIT_OK, "warning: job \"%s\" is disabled, and will not run at these times",
                    name);
    return show(preview, search.found);
}

static enum tb_exit read_flags(struct preview *preview)
{
    const char *const zone = tb_flag_value(preview->invocation, "zone", 0);
    const char *const after = tb_flag_value(preview->invocation, "after", 0);
    const char *const count = tb_flag_value(preview->invocation, "count", 0);
    tickbox_error error;
    char *end = NULL;

    preview->zone_given = zone != NULL;
    if (!zone)
        preview->zone = tb_zone_ref(tb_config_settings(preview->scheduler).zone);
    if (!preview->zone && tb_zone_load(zone, &preview->zone, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);

    preview->start_given = after != NULL;
    preview->start = tickbox_scheduler_now(preview->scheduler);
    if (after && tb_instant_parse(after, preview->zone, &preview->start, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "--after: %s", error.message);

    preview->count = count ? strtol(count, &end, DECIMAL) : DEFAULT_COUNT;
    if ((end && *end) || preview->count < 1 || preview->count > MAX_COUNT)
        return tb_complain(TB_EXIT_USAGE, "--count takes a whole number from 1 to %d", MAX_COUNT);
    return TB_EXIT_OK;
}

static enum tb_exit next(const struct tb_invocation *invocation)
{
    const char *const job = tb_flag_value(invocation, "job", 0);
    struct preview preview = {.invocation = invocation};

    if (invocation->operand_count > 1)
        return tb_complain(TB_EXIT_USAGE, "put the expression in quotes: next '30 2 * * *'");
    if ((job != NULL) == (invocation->operand_count > 0))
        return tb_complain(TB_EXIT_USAGE, "give either a cron expression or --job NAME");

    enum tb_exit status = tb_open_scheduler(NULL, &preview.scheduler);
    if (status != TB_EXIT_OK)
        return status;

    if (job || invocation->config_given)
        status = tb_load_config(invocation, preview.scheduler, TB_PURPOSE_CHECK);
    if (status == TB_EXIT_OK)
        status = read_flags(&preview);
    if (status == TB_EXIT_OK)
        status = job ? show_job(&preview, job) : show_expression(&preview, invocation->operands[0]);

    tb_zone_unref(preview.zone);
    tickbox_scheduler_free(preview.scheduler);
    return status;
}

static const struct tb_flag flags[] = {
    {"job", "NAME", "a job of the configuration, in place of a cron expression"},
    {"zone", "ZONE", "the time zone of the expression, of --after and of the output"},
    {"after", "TIME", "show firings after this time, as if the scheduler started then"},
    {"count", "N", "how many to show (5)"},
    {NULL, NULL, NULL},
};

const struct tb_command tb_command_next = {
    .name = "next",
    .operands = "[EXPR]",
    .summary = "show when a cron expression or a job fires",
    .flags = flags,
    .max_operands = SIZE_MAX, /* to explain an expression that the shell has split */
    .run = next,
};
