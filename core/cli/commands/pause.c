/* `tickbox pause` and `tickbox resume`: of everything, a group, a job, a trigger or a key. */
#include "cli/commands/selector_flags.h"
#include "cli/control/client.h"
#include "inspect/survey.h"
#include "util/error.h"

#include <string.h>

static const struct tb_flag flags[] = {
    {"trigger", "NAME", "only this trigger of JOB"},
    {"key", "KEY", "only this key of JOB"},
    {"group", "GROUP", "the jobs of a group, in place of JOB"},
    {"all", NULL, "every job, in place of JOB"},
    {NULL, NULL, NULL},
};

/* The pauses that are left on the jobs which a resume has selected. */
struct remainder {
    struct tb_query *query;
    const tickbox_selector *selector;
    size_t paused_jobs;
};

static int read_choice(const struct tb_invocation *invocation, tickbox_selector *selector,
                       tickbox_error *error)
{
    const bool group = tb_flag_value(invocation, "group", 0) != NULL;
    const bool all = tb_flag_value(invocation, "all", 0) != NULL;

    if (invocation->operand_count + group + all != 1)
        return tb_fail(error, -EINVAL, "'%s' needs one of JOB, --group GROUP and --all",
                       invocation->command->name);
    return tb_read_selector(invocation, NULL, selector, error);
}

static const char *thing_of(const tickbox_selector *selector)
{
    if (selector->trigger)
        return "trigger";
    return selector->key ? "key" : "job";
}

static void note_bare_pause(const tickbox_pending *pending, void *is_bare)
{
    *(bool *)is_bare = strcmp(pending->kind, "pause") == 0;
}

/* If that cannot be read, the pause has still been made. */
static bool has_nothing_pending(const struct tb_query *query, const tickbox_selector *key)
{
    bool is_bare = false;

    (void)tickbox_get_pending(query->scheduler, key, note_bare_pause, &is_bare, NULL);
    return is_bare;
}

static enum tb_exit answer_pause(struct tb_query *query)
{
    tickbox_selector selector;
    tickbox_error error;
    int count = read_choice(query->invocation, &selector, &error);

    if (count == 0)
        count = tickbox_pause(query->scheduler, &selector, &error);
    if (count >= 0)
        tb_query_confirm(query, "paused", count, thing_of(&selector));
    if (count == 0 && selector.group)
        return tb_query_say(query, TB_EXIT_OK,
                            "no job is in group '%s' yet; one that joins it will be paused",
                            selector.group);
    if (count > 0 && selector.key && has_nothing_pending(query, &selector))
        return tb_query_say(query, TB_EXIT_OK,
                            "job '%s' has nothing pending with the key '%s' yet; what comes under "
                            "that key will be paused",
                            selector.job, selector.key);
    return tb_query_result(query, count, &error);
}

static void name_other_pauses(const struct remainder *remainder, const struct tb_job_view *view)
{
    struct tb_query *const query = remainder->query;
    const char *const job = view->status.job;

    if (view->paused_by & 1U << TICKBOX_SELECT_JOB)
        (void)tb_query_say(query, TB_EXIT_OK, "job '%s' is still paused as a whole", job);
    if (view->paused_by & 1U << TICKBOX_SELECT_GROUP)
        (void)tb_query_say(
            query, TB_EXIT_OK,
            "job '%s' is still paused with its group '%s'; 'resume --group' ends that", job,
            view->status.group);
    if (view->paused_by & 1U << TICKBOX_SELECT_ALL)
        (void)tb_query_say(query, TB_EXIT_OK,
                           "job '%s' is still paused with all others; 'resume --all' ends that",
                           job);
    if (view->paused_names > 0 && !remainder->selector->trigger && !remainder->selector->key)
        (void)tb_query_say(
            query, TB_EXIT_OK,
            "job '%s' still has a trigger or key that is paused; see 'tickbox pending'", job);
}

static void look_for_pauses(const struct tb_survey *survey, const struct tb_job_view *view,
                            void *argument)
{
    struct remainder *const remainder = argument;
    const char *const group = remainder->selector->group;

    (void)survey;
    if (remainder->selector->job)
        name_other_pauses(remainder, view);
    else if (!group || (view->status.group && strcmp(view->status.group, group) == 0))
        remainder->paused_jobs += view->status.paused;
}

static enum tb_exit answer_resume(struct tb_query *query)
{
    tickbox_selector selector;
    struct remainder remainder = {.query = query, .selector = &selector};
    tickbox_error error;
    int count = read_choice(query->invocation, &selector, &error);

    if (count == 0)
        count = tickbox_resume(query->scheduler, &selector, &error);
    if (count < 0)
        return tb_query_result(query, count, &error);

    tb_query_confirm(query, "resumed", count, thing_of(&selector));

    /* If this fails, the resume has still been made. */
    (void)tb_survey_jobs(query->scheduler, selector.job, look_for_pauses, &remainder, NULL);
    if (remainder.paused_jobs > 0)
        return tb_query_say(query, TB_EXIT_OK,
                            "another pause still holds %zu of them; see 'tickbox status'",
                            remainder.paused_jobs);
    return TB_EXIT_OK;
}

static enum tb_exit run(const struct tb_invocation *invocation)
{
    tickbox_selector selector;
    tickbox_error error;

    if (read_choice(invocation, &selector, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);
    return tb_ask_daemon(invocation);
}

const struct tb_command tb_command_pause = {
    .name = "pause",
    .operands = "[JOB]",
    .summary = "hold a job, one of its triggers or keys, a group, or everything",
    .flags = flags,
    .max_operands = 1,
    .run = run,
    .answer = answer_pause,
    .access = TB_ACCESS_CONTROL,
    .writes_store = true,
};

const struct tb_command tb_command_resume = {
    .name = "resume",
    .operands = "[JOB]",
    .summary = "release what was paused",
    .flags = flags,
    .max_operands = 1,
    .run = run,
    .answer = answer_resume,
    .access = TB_ACCESS_CONTROL,
    .writes_store = true,
};
