/* `tickbox health`: an exit status for monitors, and each problem in a sentence. */
#include "cli/control/client.h"
#include "render/json.h"
#include "util/error.h"

static void add_problem(const char *sentence, void *problems)
{
    tb_json_string(problems, NULL, sentence);
}

static int report_as_json(struct tb_query *query)
{
    struct tb_text *const text = &query->reply.output;

    tb_json_begin(text);
    tb_json_string(text, "event", "health");
    tb_json_open(text, "problems", '[');

    const int problems = tickbox_scheduler_get_health(query->scheduler, add_problem, text);

    tb_json_close(text, ']');
    tb_json_boolean(text, "healthy", problems == 0);
    tb_json_end(text);
    return problems;
}

static int report_as_text(struct tb_query *query)
{
    const int problems =
        tickbox_scheduler_get_health(query->scheduler, tb_query_add_sentence, query);

    if (problems == 0)
        tb_text_add(&query->reply.output, "healthy\n");
    return problems;
}

static enum tb_exit answer(struct tb_query *query)
{
    const int problems = query->style.json ? report_as_json(query) : report_as_text(query);
    tickbox_error error;

    if (problems < 0) {
        tb_error_set_system(&error, problems, "cannot tell the health");
        return tb_query_result(query, problems, &error);
    }
    return problems == 0 ? TB_EXIT_OK : TB_EXIT_FAILURE;
}

const struct tb_command tb_command_health = {
    .name = "health",
    .operands = "",
    .summary = "fail if something needs attention, such as an overdue job",
    .run = tb_ask_daemon,
    .answer = answer,
    .access = TB_ACCESS_READ,
};
