/* Making the records of a job's firings, and publishing them. */
#ifndef TB_JOB_RECORD_H
#define TB_JOB_RECORD_H

#include "job/item.h"

/* These two need no lock. */
void tb_id_write(uint64_t id, tickbox_id *text);
tickbox_id tb_id_format(uint64_t id);

/* An id for a one-shot that is due at `due`. */
uint64_t tb_id_new(struct tb_job *job, tickbox_instant due);

/* The trigger and the key that the item's runs are for, or NULL. */
static inline const char *tb_item_trigger_name(const struct tb_item *item)
{
    if (item->kind == TB_ITEM_TRIGGER)
        return item->name;
    return item->origin ? item->origin->trigger : NULL;
}

static inline const char *tb_item_key(const struct tb_item *item)
{
    if (item->kind == TB_ITEM_KEY && !tb_item_is_backfill(item))
        return item->name;
    return item->origin ? item->origin->key : NULL;
}

/* A record with all that the item knows, and a count of 1. */
static inline void tb_record_init(tickbox_record *record, const struct tb_item *item,
                                  const char *id)
{
    const struct tb_job *const job = item->job;

    *record = (tickbox_record){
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

/* Gives a record to the backend. `is_final` says that no further attempt follows. */
void tb_record_add(struct tb_job *job, const tickbox_record *record, bool is_final);

/* The same for firings that never started. */
void tb_record_unstarted(const struct tb_item *item, uint64_t id, tickbox_instant planned,
                         uint64_t count, tickbox_outcome outcome, const char *cause);

/*
 * Tells the listeners of a change. Of `job`, `trigger` and `key`, those that do not apply are NULL.
 */
void tb_announce_change(struct tb_jobs *jobs, tickbox_change_type change, const char *job,
                        const char *trigger, const char *key, const char *group);

/* Makes it the job's newest record. */
void tb_record_remember(struct tb_job *job, struct tb_event *record);

/* For the backend, once it has kept a record: tells the listeners, and whoever waits for it. */
void tb_record_publish(struct tb_jobs *jobs, struct tb_event *record);

#endif
