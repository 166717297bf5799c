/* Turning a request into a call. The work that it adds has the request's number in its data. */
#include "explorer/calls.h"

#include "explorer/loading.h"
#include "explorer/verdict.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const *schedule_settings(struct tb_text *text, const char *pairs[MAX_SETTINGS],
                                            const struct operation *operation, int number)
{
    write_schedule(text, operation->key, &operation->definition, "\n");
    tb_text_add(text, operation->is_wrong ? "timezone=Nowhere/Land\n" : "");
    tb_text_format(text, "data.request=%d\n", number);
    return as_pairs(text, pairs);
}

/* ---- The library ---- */

static int submit(tickbox_scheduler *scheduler, const struct operation *operation, int number,
                  tickbox_error *error)
{
    char datum[32];
    const char *const data[] = {datum, NULL};
    tickbox_one_shot one_shot = {.key = key_name(operation->key), .data = data};

    (void)snprintf(datum, sizeof datum, "request=%d", number);
    if (operation->absolute)
        one_shot.at = tickbox_scheduler_now(scheduler) + operation->amount;
    else
        one_shot.delay = operation->amount;
    return tickbox_job_submit(scheduler, job_name(operation->job), &one_shot, 1, error);
}

static int schedule(tickbox_scheduler *scheduler, const struct operation *operation, int number,
                    tickbox_error *error)
{
    const char *pairs[MAX_SETTINGS];
    struct tb_text text = {0};
    const int result =
        tickbox_job_schedule(scheduler, job_name(operation->job), key_name(operation->key),
                             schedule_settings(&text, pairs, operation, number), error);

    tb_text_free(&text);
    return result;
}

static void count_running(const tickbox_job_status *status, void *argument)
{
    *(int *)argument += (int)status->running;
}

static int look(tickbox_scheduler *scheduler, const char *job, tickbox_error *error)
{
    int running = 0;
    const int result = tickbox_job_get_status(scheduler, job, count_running, &running, error);

    return result < 0 ? result : running;
}

static tickbox_selector selector_of(const struct request *request)
{
    const struct operation *const operation = &request->operation;
    const enum scope scope = operation->scope;

    return (tickbox_selector){
        .group = scope == SCOPE_GROUP ? GROUP : NULL,
        .job = scope == SCOPE_ALL || scope == SCOPE_GROUP ? NULL : job_name(operation->job),
        .trigger = scope == SCOPE_TRIGGER ? request->target.text : NULL,
        .key = scope == SCOPE_KEY ? key_name(operation->key) : NULL,
        .run = scope == SCOPE_RUN ? request->target.text : NULL,
        .failed = operation->kind == OPERATION_RETRY,
    };
}

int call_library(struct node *node, const struct request *request, tickbox_error *error)
{
    const struct operation *const operation = &request->operation;
    const tickbox_selector selector = selector_of(request);
    const int number = (int)(request - node->world->evidence->requests);
    const tickbox_instant from = start_of_backfill(number);
    tickbox_scheduler *const scheduler = node->scheduler;
    const char *const job = job_name(operation->job);

    switch (operation->kind) {
    case OPERATION_SUBMIT:
        return submit(scheduler, operation, number, error);
    case OPERATION_SCHEDULE:
        return schedule(scheduler, operation, number, error);
    case OPERATION_BACKFILL:
        return tickbox_job_backfill(scheduler, job, from, from + BACKFILL_LENGTH, error);
    case OPERATION_CANCEL:
        return tickbox_job_cancel(scheduler, job, key_name(operation->key), error);
    case OPERATION_RUN_NOW:
        return tickbox_job_run_now(scheduler, job, NULL, NULL, error);
    case OPERATION_RETRY:
        return tickbox_retry(scheduler, &selector, error);
    case OPERATION_INTERRUPT:
        return tickbox_interrupt(scheduler, &selector, error);
    case OPERATION_PAUSE:
        return tickbox_pause(scheduler, &selector, error);
    case OPERATION_RESUME:
        return tickbox_resume(scheduler, &selector, error);
    case OPERATION_LOOK:
        return look(scheduler, job, error);
    default:
        return tickbox_job_remove(scheduler, job, error);
    }
}

/* ---- SQL ---- */

static void write_json(struct tb_text *sql, const struct operation *operation, int number)
{
    const char *pairs[MAX_SETTINGS];
    struct tb_text text = {0};
    const char *const *const settings = schedule_settings(&text, pairs, operation, number);

    for (const char *const *pair = settings; *pair; pair++) {
        const int length = (int)strcspn(*pair, "=");

        tb_text_format(sql, "%s\"%.*s\": \"%s\"", pair == settings ? "{" : ", ", length, *pair,
                       *pair + length + 1);
    }
    tb_text_add(sql, "}");
    tb_text_free(&text);
}

void call_sql(struct world *world, const struct request *request)
{
    const struct operation *const operation = &request->operation;
    const int number = (int)(request - world->evidence->requests);
    const tickbox_instant due = world->zero + world->time + operation->amount;
    const char *const job = job_name(operation->job);
    const char *const key = key_name(operation->key);
    struct tb_text sql = {0};

    if (operation->kind == OPERATION_SUBMIT) {
        tb_text_format(&sql,
                       "SELECT tickbox.submit('%s', '%s', timestamptz 'epoch' + interval '%" PRId64
                       " microseconds', '{\"request\": %d}')",
                       job, key, due / TICKBOX_MICROSECOND + 1, number);
    } else if (operation->kind == OPERATION_SCHEDULE) {
        tb_text_format(&sql, "SELECT tickbox.schedule('%s', '%s', '", job, key);
        write_json(&sql, operation, number);
        tb_text_add(&sql, "')");
    } else {
        tb_text_format(&sql, "SELECT tickbox.cancel('%s', '%s')", job, key);
    }
    REQUIRE(!sql.failed);
    database_execute(world->database, sql.bytes);
    tb_text_free(&sql);
}
