/* `tickbox run-now`: one run of a job, outside its schedule. */
#include "cli/commands/selector_flags.h"
#include "cli/commands/submit_lines.h"
#include "cli/control/client.h"
#include "render/json.h"
#include "render/record.h"

#include <stdlib.h>
#include <string.h>

static const struct tb_flag flags[] = {
    {"data", "NAME=VALUE...", "data for the run"},
    {"wait", NULL, "wait for its record, and fail unless the outcome is ok"},
    {NULL, NULL, NULL},
};

struct ending {
    struct tb_query *query;
    bool ok;
};

/* In JSON the last output is a member of the record. */
static void add_last_output(struct tb_text *text, struct tb_record_view *view,
                            const tickbox_record *record)
{
    char *const copy = strdup(record->output);
    tickbox_record event = *record;

    text->failed |= !copy;
    for (char *rest = copy; rest && *rest;) {
        event.output = strsep(&rest, "\n");
        tb_render_output(text, view, &event, record->ended);
    }
    free(copy);
}

static void show_record(const tickbox_record *record, void *argument)
{
    struct ending *const ending = argument;
    struct tb_text *const text = &ending->query->reply.output;
    struct tb_record_view view = {.style = ending->query->style, .live = true};

    if (record->output && !view.style.json)
        add_last_output(text, &view, record);
    tb_render_record(text, &view, record);
    ending->ok = record->outcome == TICKBOX_OUTCOME_OK;
}

static void confirm(struct tb_query *query, const tickbox_id *id)
{
    struct tb_text *const text = &query->reply.output;

    if (!query->style.json) {
        tb_text_format(text, "queued 1 run: %s\n", id->text);
        return;
    }

    tb_json_begin(text);
    tb_json_string(text, "event", "queued");
    tb_json_string(text, "job", tb_query_job(query));
    tb_json_integer(text, "count", 1);
    tb_json_string(text, "id", id->text);
    tb_json_end(text);
}

static enum tb_exit answer(struct tb_query *query)
{
    const bool wait = tb_flag_value(query->invocation, "wait", 0) != NULL;
    struct ending ending = {.query = query, .ok = !wait};
    const char *data[TB_SUBMIT_MAX_DATA + 1];
    tickbox_error error;
    tickbox_id id;
    int result = tb_read_data(query->invocation, data, &error);

    if (result == 0)
        result = tickbox_job_run_with(query->scheduler, tb_query_job(query), data, &id,
                                      wait ? show_record : NULL, &ending, &error);
    if (result < 0)
        return tb_query_result(query, result, &error);
    if (!wait)
        confirm(query, &id);
    return ending.ok ? TB_EXIT_OK : TB_EXIT_FAILURE;
}

const struct tb_command tb_command_run_now = {
    .name = "run-now",
    .operands = "JOB",
    .summary = "run a job once, even if it is paused",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = tb_ask_daemon,
    .answer = answer,
    .access = TB_ACCESS_CONTROL,
};
