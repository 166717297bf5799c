/* Records, from the end of a firing to the listeners. */
#include "job/record.h"

#include "job/backend.h"
#include "job/run_now.h"
#include "util/hash.h"

tickbox_id tb_id_format(uint64_t id)
{
    tickbox_id result;

    result.text[sizeof result.text - 1] = '\0';
#pragma GCC unroll 16
    for (size_t i = sizeof result.text - 1; i-- > 0; id /= 16)
        result.text[i] = "0123456789abcdef"[id % 16];
    return result;
}

uint64_t tb_id_new(struct tb_job *job, tickbox_instant due)
{
    struct tb_jobs *const jobs = job->jobs;

    /* A simulation gives the same ids each time. */
    if (jobs->scheduler->run_time_model)
        return tb_hash_number(tb_hash_text(jobs->record_count, job->name), (uint64_t)due);
    return tb_hash_number(0, jobs->next_id++);
}

const char *tb_item_trigger_name(const struct tb_item *item)
{
    if (item->kind == TB_ITEM_TRIGGER)
        return item->name;
    return item->origin ? item->origin->trigger : NULL;
}

const char *tb_item_key(const struct tb_item *item)
{
    if (item->kind == TB_ITEM_KEY && !tb_item_is_backfill(item))
        return item->name;
    return item->origin ? item->origin->key : NULL;
}

tickbox_record tb_record_of(const struct tb_item *item, const char *id)
{
    const struct tb_job *const job = item->job;

    return (tickbox_record){
        .id = id,
        .job = job->name,
        .key = tb_item_key(item),
        .trigger = tb_item_trigger_name(item),
        .executor = job->executor_name,
        .node = job->jobs->node,
        .planned = TICKBOX_NEVER,
        .started = TICKBOX_NEVER,
        .ended = TICKBOX_NEVER,
        .count = 1,
        .attempt = 1,
        .exit_status = -1,
    };
}

void tb_record_remember(struct tb_job *job, struct tb_event *record)
{
    tb_event_replace(&job->recent[job->record_count++ % TB_RECENT_RECORDS], record);
}

void tb_record_add(struct tb_job *job, const tickbox_record *record, bool is_final)
{
    struct tb_jobs *const jobs = job->jobs;
    struct tb_event *const event = tb_event_new(TICKBOX_EVENT_RECORD, record);

    jobs->record_count++;
    if (record->outcome == TICKBOX_OUTCOME_OK)
        job->last_success = record->ended;

    if (event) {
        event->is_final = is_final;
        tb_record_remember(job, event);
    }
    if (!event || jobs->backend->save_record(job, event) < 0) {
        tb_engine_count_dropped_event(jobs->scheduler);
        tb_log(jobs->scheduler, TICKBOX_LOG_ERROR,
               "out of memory: no record is kept that run %s of job '%s' ended '%s'", record->id,
               record->job, tickbox_outcome_name(record->outcome));
        tb_run_now_answer(jobs, NULL);
    }
    tb_event_unref(event);
}

void tb_record_unstarted(const struct tb_item *item, uint64_t id, tickbox_instant planned,
                         uint64_t count, tickbox_outcome outcome, const char *cause)
{
    const tickbox_id text = tb_id_format(id);
    tickbox_record record = tb_record_of(item, text.text);

    record.planned = planned;
    record.ended = tb_jobs_now(item->job->jobs);
    record.count = count;
    record.outcome = outcome;
    record.cause = cause;
    tb_record_add(item->job, &record, true);
}

void tb_record_publish(struct tb_jobs *jobs, struct tb_event *record)
{
    if (record->is_final)
        tb_run_now_answer(jobs, record);
    tb_listeners_send(&jobs->listeners, record);
}

void tb_announce_change(struct tb_jobs *jobs, tickbox_change_type change, const char *job,
                        const char *trigger, const char *key, const char *group)
{
    if (!(jobs->listeners.wanted & TICKBOX_EVENT_CHANGE))
        return;

    const tickbox_record record = {
        .id = "",
        .job = job,
        .key = key,
        .trigger = trigger,
        .node = jobs->node,
        .cause = group,
        .planned = TICKBOX_NEVER,
        .started = TICKBOX_NEVER,
        .ended = tb_jobs_now(jobs),
        .exit_status = -1,
        .change = change,
    };

    (void)tb_listeners_announce(&jobs->listeners, TICKBOX_EVENT_CHANGE, &record);
}
