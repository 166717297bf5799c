/* Making events, and publishing them. */
#include "job/durable.h"
#include "job/job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *tickbox_outcome_name(tickbox_outcome outcome)
{
    static const char *const names[] = {
        [TICKBOX_OUTCOME_OK] = "ok",
        [TICKBOX_OUTCOME_FAILED] = "failed",
        [TICKBOX_OUTCOME_TIMED_OUT] = "timed-out",
        [TICKBOX_OUTCOME_CRASHED] = "crashed",
        [TICKBOX_OUTCOME_CANCELLED] = "cancelled",
        [TICKBOX_OUTCOME_SKIPPED] = "skipped",
        [TICKBOX_OUTCOME_MISSED] = "missed",
        [TICKBOX_OUTCOME_LOST] = "lost",
    };

    return (size_t)outcome < TB_COUNT(names) ? names[outcome] : "unknown";
}

struct tb_event *tb_event_new(tickbox_event kind, const tickbox_record *record)
{
    tickbox_record copy = *record;
    const char **const strings[] = {&copy.id,      &copy.job,      &copy.key,
                                    &copy.trigger, &copy.executor, &copy.thread,
                                    &copy.node,    &copy.cause,    &copy.output};
    size_t sizes[TB_COUNT(strings)];
    size_t size = sizeof(struct tb_event);

    for (size_t i = 0; i < TB_COUNT(strings); i++) {
        sizes[i] = *strings[i] ? strlen(*strings[i]) + 1 : 0;
        size += sizes[i];
    }

    struct tb_event *const event = malloc(size);
    if (!event)
        return NULL;

    char *place = event->strings;
    for (size_t i = 0; i < TB_COUNT(strings); i++) {
        if (*strings[i])
            *strings[i] = memcpy(place, *strings[i], sizes[i]);
        place += sizes[i];
    }
    atomic_init(&event->references, 1);
    event->size = size;
    event->sequence = 0;
    event->kind = kind;
    event->last_try = false;
    event->record = copy;
    event->next = NULL;
    event->stored = (tickbox_stored_record){.record = &event->record};
    return event;
}

struct tb_event *tb_event_ref(struct tb_event *event)
{
    if (event)
        atomic_fetch_add(&event->references, 1);
    return event;
}

void tb_event_unref(struct tb_event *event)
{
    if (event && atomic_fetch_sub(&event->references, 1) == 1)
        free(event);
}

static void keep_in(struct tb_event **place, struct tb_event *event)
{
    tb_event_unref(*place);
    *place = tb_event_ref(event);
}

static void remember(struct tb_events *events, struct tb_job *job, struct tb_event *event)
{
    if (!events->history)
        events->history = calloc(TB_HISTORY_RECORDS, sizeof(struct tb_event *));
    if (events->history) {
        keep_in(&events->history[event->sequence % TB_HISTORY_RECORDS], event);
        __builtin_prefetch(events->history[(event->sequence + 1) % TB_HISTORY_RECORDS], 1);
    }

    /* A busy job must not push a rare one out of sight. */
    if (job)
        keep_in(&job->recent[job->record_count++ % TB_RECENT_RECORDS], event);
}

void tb_record_publish(struct tb_jobs *jobs, struct tb_job *job, struct tb_event *event)
{
    event->sequence = jobs->events.record_count++;
    if (!jobs->durable)
        remember(&jobs->events, job, event);
    if (event->last_try)
        tb_one_shot_answer(jobs, event);
    tb_listeners_send(jobs, event);
}

void tb_record(struct tb_job *job, const tickbox_record *record, bool last_try)
{
    struct tb_jobs *const jobs = job->jobs;
    struct tb_event *const event = tb_event_new(TICKBOX_EVENT_RECORD, record);

    if (record->outcome == TICKBOX_OUTCOME_OK)
        job->last_success = record->ended;

    if (!event) {
        jobs->scheduler->dropped_events++;
        tb_log(jobs->scheduler, TICKBOX_LOG_ERROR,
               "out of memory: no record is kept that run %s of job '%s' ended '%s'", record->id,
               record->job, tickbox_outcome_name(record->outcome));
        tb_one_shot_answer(jobs, NULL);
        return;
    }

    event->last_try = last_try;
    if (jobs->durable)
        tb_durable_save_record(jobs->durable, event);
    else
        tb_record_publish(jobs, job, event);
    tb_event_unref(event);
}

int tb_announce(struct tb_jobs *jobs, tickbox_event kind, const tickbox_record *record)
{
    struct tb_event *const event = tb_event_new(kind, record);

    if (!event) {
        jobs->scheduler->dropped_events++;
        return -ENOMEM;
    }
    tb_listeners_send(jobs, event);
    tb_event_unref(event);
    return 0;
}
