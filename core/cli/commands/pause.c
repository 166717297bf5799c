/* `tickbox pause` and `tickbox resume`, of a job, a group or everything. */
#include "cli/control/client.h"
#include "util/error.h"

static const struct tb_flag flags[] = {
    {"group", "GROUP", "the jobs of a group, in place of JOB"},
    {"all", NULL, "every job, in place of JOB"},
    {NULL, NULL, NULL},
};

struct choice {
    tickbox_selection selection;
    const char *name;
};

typedef int action(tickbox_scheduler *scheduler, tickbox_selection selection, const char *name,
                   tickbox_error *error);

static int read_choice(const struct tb_invocation *invocation, struct choice *choice,
                       tickbox_error *error)
{
    const char *const group = tb_flag_value(invocation, "group", 0);
    const bool all = tb_flag_value(invocation, "all", 0) != NULL;

    if (invocation->operand_count + (group != NULL) + all != 1)
        return tb_fail(error, -EINVAL, "'%s' needs one of JOB, --group GROUP and --all",
                       invocation->command->name);

    if (invocation->operand_count > 0)
        *choice = (struct choice){TICKBOX_SELECT_JOB, invocation->operands[0]};
    else
        *choice = (struct choice){all ? TICKBOX_SELECT_ALL : TICKBOX_SELECT_GROUP, group};
    return 0;
}

static enum tb_exit apply(struct tb_query *query, action *act, const char *event)
{
    struct choice choice;
    tickbox_error error;
    int result = read_choice(query->invocation, &choice, &error);

    if (result == 0)
        result = act(query->scheduler, choice.selection, choice.name, &error);
    if (result >= 0)
        tb_query_confirm(query, event, result, "job");
    return tb_query_result(query, result, &error);
}

static enum tb_exit answer_pause(struct tb_query *query)
{
    return apply(query, tickbox_job_pause, "paused");
}

static enum tb_exit answer_resume(struct tb_query *query)
{
    return apply(query, tickbox_job_resume, "resumed");
}

static enum tb_exit run(const struct tb_invocation *invocation)
{
    struct choice choice;
    tickbox_error error;

    if (read_choice(invocation, &choice, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);
    return tb_ask_daemon(invocation);
}

const struct tb_command tb_command_pause = {
    .name = "pause",
    .operands = "[JOB]",
    .summary = "hold a job, a group or everything",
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
