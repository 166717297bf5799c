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
        .key = key_named(record->key),
        .outcome = record->outcome,
        .attempt = record->attempt,
        .count = record->count,
        .planned = record->planned,
        .started = record->started,
        .ended = record->ended,
    };

    /* A follower's record names the trigger of the job that it follows. */
    copy.trigger = copy.job == FOLLOWER ? NONE : trigger_named(record->trigger);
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
        operation->kind == OPERATION_SUBMIT || operation->kind == OPERATION_CANCEL;

    return operation->job == job &&
           (operation->kind == OPERATION_SET_PRESENCE || (names_key && operation->key == key));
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

bool is_same_id(const struct name *a, const struct name *b)
{
    return strcmp(a->text, b->text) == 0;
}

unsigned count_records(const struct evidence *evidence, const struct name *id, unsigned outcomes)
{
    unsigned count = 0;

    EACH_RECORD (record)
        count += (outcomes & 1U << record->outcome) && is_same_id(&record->id, id);
    return count;
}

bool is_first_of_id(const struct evidence *evidence, const struct record *record)
{
    for (const struct record *earlier = evidence->records; earlier < record; earlier++) {
        if (is_same_id(&earlier->id, &record->id))
            return false;
    }
    return true;
}

const struct record *record_of(const struct evidence *evidence, const struct run *run)
{
    const unsigned of_runs = OUTCOME(OK) | FAILURES | OUTCOME(CANCELLED) | OUTCOME(LOST);

    EACH_RECORD (record) {
        if (record->attempt == run->attempt && (of_runs & 1U << record->outcome) &&
            is_same_id(&record->id, &run->id))
            return record;
    }
    return NULL;
}
