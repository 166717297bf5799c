/* `tickbox status`: a row for each job, then the nodes of a cluster and what needs attention. */
#include "cli/commands/status_runs.h"
#include "cli/control/client.h"
#include "cli/daemon/service.h"
#include "render/columns.h"
#include "render/escape.h"
#include "render/job_status.h"
#include "render/json.h"
#include "render/record.h"
#include "render/record_json.h"
#include "time/instant.h"
#include "util/basics.h"

#include <inttypes.h>

static const struct tb_flag flags[] = {
    {"runs", NULL, "list the runs in progress, and not the jobs"},
    {NULL, NULL, NULL},
};

struct report {
    struct tb_query *query;
    struct tb_columns table;
    tickbox_instant now;
    size_t rows; /* in the table that is being filled */
    size_t orphans;
    bool has_descriptions;
    struct tb_text failures; /* a line for each job that has some */
};

static void add_cell(struct report *report, enum tb_colour colour, struct tb_text *cell)
{
    tb_columns_paint(&report->table, colour, cell->bytes);
    report->query->reply.output.failed |= cell->failed;
    tb_text_free(cell);
}

static void add_state(struct report *report, const tickbox_job_status *status)
{
    struct tb_text cell = {0};

    tb_render_state(&cell, status);
    if (status->progress)
        tb_text_format(&cell, ": %s", status->progress);
    add_cell(report, tb_status_colour(status), &cell);
}

static void add_last(struct report *report, const tickbox_record *last)
{
    struct tb_text cell = {0};

    tb_render_last_run(&cell, last, report->now);
    add_cell(report, last ? tb_outcome_colour(last->outcome) : TB_PLAIN, &cell);
}

static void add_instant(struct report *report, tickbox_instant instant)
{
    const struct tb_instant_text shown =
        tb_instant_format(instant, report->query->style.zone, TB_INSTANT_PLAIN);

    tb_columns_add(&report->table, instant == TICKBOX_NEVER ? NULL : shown.text);
}

static void add_schedule(struct report *report, const tickbox_job_status *status)
{
    struct tb_text cell = {0};

    tb_render_schedule(&cell, status);
    add_cell(report, TB_PLAIN, &cell);
}

static void note_failures(struct tb_text *text, const char *job, uint64_t count, const char *thing,
                          const char *predicate)
{
    if (count == 0)
        return;

    tb_text_add(text, "Job '");
    (void)tb_escape(text, job);
    tb_text_format(text, "' has %" PRIu64 " %s%s %s.\n", count, thing, count == 1 ? "" : "s",
                   predicate);
}

static void note_description(const tickbox_job_status *status, void *report)
{
    ((struct report *)report)->has_descriptions |= status->description != NULL;
}

static void add_job_row(const tickbox_job_status *status, void *argument)
{
    struct report *const report = argument;
    const char *const titles[] = {"JOB",      "STATE",
                                  "LAST RUN", "NEXT RUN",
                                  "SCHEDULE", report->has_descriptions ? "DESCRIPTION" : NULL,
                                  NULL};

    if (report->rows++ == 0)
        tb_columns_header(&report->table, titles);
    report->orphans += status->state == TICKBOX_STATE_ORPHANED;

    tb_columns_add(&report->table, status->job);
    add_state(report, status);
    add_last(report, status->last);
    add_instant(report, status->next);
    add_schedule(report, status);
    if (report->has_descriptions)
        tb_columns_add(&report->table, status->description);
    tb_columns_end_row(&report->table);

    note_failures(&report->failures, status->job, status->failed, "run", "that failed for good");
    note_failures(&report->failures, status->job, status->failing, "stored schedule",
                  "whose last firing failed");
}

static void add_node_row(const tickbox_node_status *status, void *argument)
{
    static const char *const titles[] = {"NODE", "STARTED", "LAST SEEN", "CLAIMED", NULL};
    struct report *const report = argument;

    if (report->rows++ == 0) {
        tb_text_add(&report->query->reply.output, "\n");
        tb_columns_header(&report->table, titles);
    }
    tb_columns_format(&report->table, "%s%s", status->node, status->self ? " (this one)" : "");
    add_instant(report, status->started);
    add_instant(report, status->seen);
    tb_columns_format(&report->table, "%" PRIu64, status->claimed);
    tb_columns_end_row(&report->table);
}

static void add_job_object(const tickbox_job_status *status, void *argument)
{
    struct tb_query *const query = ((struct report *)argument)->query;
    struct tb_text *const text = &query->reply.output;
    const struct tb_zone *const zone = query->style.zone;

    tb_json_begin(text);
    tb_json_string(text, "event", "status");
    tb_json_string(text, "job", status->job);
    tb_json_string(text, "state", tickbox_state_name(status->state));
    tb_json_string(text, "schedule", status->schedule);
    tb_json_instant(text, "next", status->next, zone);
    tb_json_string(text, "group", status->group);
    tb_json_string(text, "executor", status->executor);
    tb_versions_add_members(query->service ? &query->service->versions : NULL, status->job, text);
    tb_json_string(text, "node", status->node);
    tb_json_boolean(text, "paused", status->paused);
    tb_json_boolean(text, "overdue", status->overdue);
    tb_json_integer(text, "running", (int64_t)status->running);
    tb_json_integer(text, "waiting", (int64_t)status->waiting);
    tb_json_integer(text, "one_shots", (int64_t)status->one_shots);
    tb_json_integer(text, "failing", (int64_t)status->failing);
    tb_json_integer(text, "failed", (int64_t)status->failed);
    tb_json_string(text, "description", status->description);
    tb_json_string(text, "progress", status->progress);
    tb_json_instant(text, "running_since", status->running_since, zone);
    tb_json_instant(text, "last_success", status->last_success, zone);
    tb_json_pairs(text, "data", query->is_guest ? NULL : status->data);
    if (status->last) {
        tb_json_open(text, "last", '{');
        tb_json_record_members(text, status->last, tickbox_outcome_name(status->last->outcome),
                               zone);
        tb_json_close(text, '}');
    } else {
        tb_json_string(text, "last", NULL);
    }
    tb_json_end(text);
    tb_query_flush(query);
}

static void add_node_object(const tickbox_node_status *status, void *argument)
{
    struct tb_query *const query = ((struct report *)argument)->query;
    struct tb_text *const text = &query->reply.output;

    tb_json_begin(text);
    tb_json_string(text, "event", "node");
    tb_json_string(text, "node", status->node);
    tb_json_instant(text, "started", status->started, query->style.zone);
    tb_json_instant(text, "seen", status->seen, query->style.zone);
    tb_json_integer(text, "claimed", (int64_t)status->claimed);
    tb_json_boolean(text, "self", status->self);
    tb_json_end(text);
}

static void end_table(struct report *report)
{
    tb_columns_finish(&report->table, &report->query->reply.output, report->query->style.colour);
    report->rows = 0;
}

static void add_remarks(const struct report *report)
{
    struct tb_query *const query = report->query;
    struct tb_text *const text = &query->reply.output;
    const uint64_t dropped = query->service ? tb_journal_dropped(query->service->journal) : 0;

    if (report->orphans > 0)
        tb_text_add(text, "\nThe store keeps the work of an orphaned job until the job is back.\n");

    if (dropped > 0 && query->style.json)
        tb_render_dropped(text, dropped);
    else if (dropped > 0)
        tb_text_format(text,
                       "\nThe daemon has dropped %" PRIu64 " lines that were not read in time.\n",
                       dropped);
}

static int list_jobs(struct report *report, const char *job, tickbox_error *error)
{
    struct tb_query *const query = report->query;
    struct tb_text *const text = &query->reply.output;

    if (query->style.json)
        return tickbox_job_get_status(query->scheduler, job, add_job_object, report, error);

    int result = tickbox_job_get_status(query->scheduler, job, note_description, report, error);

    if (result >= 0)
        result = tickbox_job_get_status(query->scheduler, job, add_job_row, report, error);
    if (result >= 0 && report->rows == 0)
        tb_text_add(text, "There are no jobs.\n");
    end_table(report);

    if (report->failures.length > 0)
        tb_text_format(text, "\n%s'tickbox pending --failed' lists them.\n",
                       tb_text_string(&report->failures));
    text->failed |= report->failures.failed;
    tb_text_free(&report->failures);

    if (result >= 0 && query->service)
        tb_versions_add_table(&query->service->versions, job, &query->style, text);
    return result;
}

static int report_status(struct tb_query *query, tickbox_error *error)
{
    const char *const job = tb_query_job(query);
    struct report report = {.query = query, .now = tickbox_scheduler_now(query->scheduler)};
    int result = list_jobs(&report, job, error);

    if (result >= 0 && !job) {
        result = tickbox_scheduler_get_nodes(
            query->scheduler, query->style.json ? add_node_object : add_node_row, &report, error);
        end_table(&report);
        add_remarks(&report);
    }
    return result;
}

static enum tb_exit answer(struct tb_query *query)
{
    tickbox_error error;
    const int result = tb_flag_value(query->invocation, "runs", 0) ? tb_status_runs(query, &error)
                                                                   : report_status(query, &error);

    /* Scripts count the lines of JSON, so there it is a remark on standard error. */
    if (result >= 0 && query->service && tb_service_is_outdated(query->service)) {
        if (query->style.json)
            (void)tb_query_say(query, TB_EXIT_OK, TB_OUTDATED_REMARK);
        else
            tb_text_add(&query->reply.output, "\n" TB_OUTDATED_REMARK "\n");
    }

    /* Scripts ask for the status to learn whether the daemon is up. */
    if (result >= 0 && !query->service)
        return TB_EXIT_FAILURE;
    return tb_query_result(query, result, &error);
}

const struct tb_command tb_command_status = {
    .name = "status",
    .operands = "[JOB]",
    .summary = "show each job's state, last outcome, next run and schedule",
    .flags = flags,
    .max_operands = 1,
    .run = tb_ask_daemon_or_store,
    .answer = answer,
    .access = TB_ACCESS_READ,
};
