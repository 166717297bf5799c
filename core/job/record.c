/* Records, from the end of a firing to the listeners. */
#include "job/record.h"

#include "job/backend.h"
#include "job/run_now.h"
#include "util/hash.h"

#include <endian.h>
#include <string.h>

/* Eight hexadecimal digits, worked out side by side in the bytes of one word. */
static void write_digits(uint32_t number, char digits[static sizeof(uint64_t)])
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t word = number;

    word = (word | word << 16) & UINT64_C(0x0000ffff0000ffff);
    word = (word | word << 8) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word | word << 4) & UINT64_C(0x0f0f0f0f0f0f0f0f);

    const uint64_t letters = (word + 6 * ones) >> 4 & ones;

    word = htobe64(word + '0' * ones + letters * ('a' - '0' - 10));
    memcpy(digits, &word, sizeof word);
}

void tb_id_write(uint64_t id, tickbox_id *text)
{
    write_digits((uint32_t)(id >> 32), text->text);
    write_digits((uint32_t)id, text->text + sizeof(uint64_t));
    text->text[sizeof text->text - 1] = '\0';
}

tickbox_id tb_id_format(uint64_t id)
{
    tickbox_id text;

    tb_id_write(id, &text);
    return text;
}

uint64_t tb_id_new(struct tb_job *job, tickbox_instant due)
{
    struct tb_jobs *const jobs = job->jobs;

    /* A simulation gives the same ids each time. */
    if (jobs->scheduler->run_time_model)
        return tb_hash_number(tb_hash_text(jobs->record_count, job->name), (uint64_t)due);
    return tb_hash_number(0, jobs->next_id++);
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
    tickbox_record record;

    tb_record_init(&record, item, text.text);
    record.planned = planned;
    record.ended = tb_jobs_now(item->job->jobs);
    record.count = count;
    record.outcome = outcome;
    record.cause = cause;
    tb_record_add(item->job, &record, true);
}

void tb_record_publish(struct tb_jobs *jobs, struct tb_event *record)
{
    if (record->is_final && !tb_list_is_empty(&jobs->waiters))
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
