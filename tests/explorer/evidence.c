/* Keeping the evidence of a history, and the questions that several checks ask of it. */
#include "explorer/evidence.h"

#include "explorer/describe.h"
#include "explorer/verdict.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct evidence *evidence_new(const struct plan *plan)
{
    struct evidence *const evidence = calloc(1, sizeof *evidence);

    REQUIRE(evidence && pthread_mutex_init(&evidence->lock, NULL) == 0);
    evidence->plan = plan;
    return evidence;
}

void evidence_free(struct evidence *evidence)
{
    pthread_mutex_destroy(&evidence->lock);
    free(evidence);
}

struct moment evidence_tell(struct evidence *evidence, tickbox_duration time, int node,
                            const char *format, ...)
{
    struct tb_text line = {0};
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&line, format, arguments);
    va_end(arguments);

    story_add("%11.6f n%d %s\n", in_seconds(time), node, tb_text_string(&line));
    tb_text_free(&line);
    return (struct moment){++evidence->order, time};
}

struct record record_copy(const tickbox_record *record)
{
    struct tb_text words = {0};
    struct record copy = {
        .job = job_named(record->job),
        .key = key_of(job_named(record->job), record->key, record->planned),
        .outcome = record->outcome,
        .attempt = record->attempt,
        .count = record->count,
        .planned = record->planned,
        .started = record->started,
        .ended = record->ended,
    };

    /* The record of a follower or a backfill names a trigger that has not fired it. */
    copy.trigger = copy.job == FOLLOWER || copy.key != NONE ? NONE : trigger_named(record->trigger);
    describe_record(&words, record);
    (void)snprintf(copy.words, sizeof copy.words, "%s", tb_text_string(&words));
    (void)snprintf(copy.id.text, sizeof copy.id.text, "%s", record->id);
    tb_text_free(&words);
    return copy;
}

bool may_count(const struct request *request)
{
    return request->answer != ANSWER_REFUSED;
}

bool concerns_key(const struct request *request, int job, int key)
{
    const struct operation *const operation = &request->operation;
    const bool names_key =
        operation->kind == OPERATION_SUBMIT || operation->kind == OPERATION_SCHEDULE ||
        operation->kind == OPERATION_BACKFILL || operation->kind == OPERATION_CANCEL;

    return operation->job == job &&
           (operation->kind == OPERATION_SET_PRESENCE || (names_key && operation->key == key));
}

tickbox_duration first_delay(const struct operation *operation)
{
    if (operation->kind == OPERATION_SCHEDULE && operation->definition.rule == RULE_AFTER)
        return SECONDS(operation->definition.seconds);
    return operation->kind == OPERATION_SUBMIT ? operation->amount : 0;
}

const struct request *next_for_key(const struct evidence *evidence, const struct request *submit)
{
    EACH_REQUEST (later) {
        if (later > submit && may_count(later) &&
            concerns_key(later, submit->operation.job, submit->operation.key))
            return later;
    }
    return NULL;
}

tickbox_duration steps_since(const struct evidence *evidence, struct moment since, int direction)
{
    tickbox_duration sum = 0;

    EACH_REQUEST (request) {
        const tickbox_duration step = request->operation.amount * direction;

        if (request->operation.kind == OPERATION_STEP_CLOCK && request->asked.order > since.order &&
            step > 0)
            sum += step;
    }
    return sum;
}

tickbox_duration short_steps_back(const struct evidence *evidence)
{
    tickbox_duration sum = 0;

    EACH_REQUEST (request) {
        const tickbox_duration step = -request->operation.amount;

        if (request->operation.kind == OPERATION_STEP_CLOCK && step > 0 && step < DAY)
            sum += step;
    }
    return sum;
}

bool was_clock_set(const struct evidence *evidence)
{
    return last_request(evidence, OPERATION_STEP_CLOCK, NONE, UINT64_MAX) != NULL;
}

bool went_back_for_days(const struct evidence *evidence)
{
    return steps_since(evidence, (struct moment){0}, -1) >= DAY;
}

const struct request *last_request(const struct evidence *evidence, enum operation_kind kind,
                                   int job, uint64_t before)
{
    const struct request *last = NULL;

    EACH_REQUEST (request) {
        if (request->operation.kind == kind && (job == NONE || request->operation.job == job) &&
            may_count(request) && request->asked.order < before)
            last = request;
    }
    return last;
}

enum calendar calendar_at(const struct evidence *evidence, tickbox_duration time)
{
    enum calendar calendar = evidence->plan->common.calendar;

    EACH_REQUEST (request) {
        if (request->operation.kind == OPERATION_SET_CALENDAR && request->asked.time <= time)
            calendar = request->operation.calendar;
    }
    return calendar;
}

bool is_same_id(const struct name *a, const struct name *b)
{
    return strcmp(a->text, b->text) == 0;
}

bool has_outcome(const struct record *record, unsigned outcomes)
{
    return (outcomes & 1U << record->outcome) != 0;
}

bool says(const struct record *record, const char *words)
{
    return strstr(record->words, words) != NULL;
}
