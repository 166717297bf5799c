/* Items and records as the rows of sql/schema.sql, and the labels of its enums. */
#include "rows.h"

static const char *const holds[] = {
    [TICKBOX_HOLD_NONE] = NULL,
    [TICKBOX_HOLD_PERMITTED] = "permitted",
    [TICKBOX_HOLD_WAITING] = "waiting",
    [TICKBOX_HOLD_RUNNING] = "running",
};

/* A proposal is stored with its key as its data; see sql/proposals.sql. */
static void restore_key(tickbox_item *item)
{
    if (!item->key && item->data && item->schedule) {
        item->key = item->data[0];
        item->data = NULL;
    }
}

bool get_claim(struct reader fields, struct item_room *room, tickbox_claim *claim)
{
    tickbox_item *const item = &claim->item;

    *claim = (tickbox_claim){0};
    item->ticket = (uint64_t)get_number(&fields);
    item->id = (uint64_t)get_number(&fields);
    item->due = get_number(&fields);
    item->relative = get_boolean(&fields);
    item->job = get_string(&fields);
    item->lane = get_string(&fields);
    item->key = get_string(&fields);
    item->state = get_string(&fields);
    item->data = get_pairs(&fields, &room->data);
    item->schedule = get_pairs(&fields, &room->schedule);
    claim->hold = (tickbox_hold)get_label(&fields, holds, COUNT(holds));
    (void)get_number(&fields); /* holder */
    (void)get_number(&fields); /* claimed_in */
    claim->adopted = get_boolean(&fields);
    claim->superseded = get_number(&fields) != TICKBOX_NEVER;
    restore_key(item);
    return !room->data.failed && !room->schedule.failed;
}

struct batch get_batch(struct reader fields)
{
    struct batch batch;

    (void)get_number(&fields); /* holder */
    (void)get_number(&fields); /* claimed_in */
    batch.job = get_string(&fields);
    batch.lane = get_string(&fields);
    batch.hold = (tickbox_hold)get_label(&fields, holds, COUNT(holds));
    batch.tickets = get_array(&fields);
    batch.ids = get_array(&fields);
    batch.dues = get_array(&fields);
    batch.relatives = get_array(&fields);
    batch.keys = get_array(&fields);
    batch.states = get_array(&fields);
    batch.data = get_array(&fields);
    batch.schedules = get_array(&fields);
    return batch;
}

bool get_batched_claim(struct batch *batch, struct item_room *room, tickbox_claim *claim)
{
    tickbox_item *const item = &claim->item;

    *claim = (tickbox_claim){.item = {.job = batch->job, .lane = batch->lane}, .hold = batch->hold};
    item->ticket = (uint64_t)get_number(&batch->tickets);
    item->id = (uint64_t)get_number(&batch->ids);
    item->due = get_number(&batch->dues);
    item->relative = get_boolean(&batch->relatives);
    item->key = get_string(&batch->keys);
    item->state = get_string(&batch->states);
    item->data = get_pairs(&batch->data, &room->data);
    item->schedule = get_pairs(&batch->schedules, &room->schedule);
    restore_key(item);
    return !room->data.failed && !room->schedule.failed;
}

void item_room_free(struct item_room *room)
{
    buffer_free(&room->data);
    buffer_free(&room->schedule);
}

void put_hold(struct writer *writer, tickbox_hold hold)
{
    put_label(writer, holds[hold]);
}

static tickbox_outcome get_outcome(struct reader *fields)
{
    const char *const label = get_string(fields);
    tickbox_outcome outcome = TICKBOX_OUTCOME_OK;

    while (label && outcome < TICKBOX_OUTCOME_LOST &&
           strcmp(label, tickbox_outcome_name(outcome)) != 0)
        outcome++;
    return outcome;
}

tickbox_record get_run(struct reader fields, const char *job)
{
    tickbox_record record = {.job = job};

    (void)get_number(&fields); /* place */
    record.planned = get_number(&fields);
    record.started = get_number(&fields);
    record.ended = get_number(&fields);
    record.count = (uint64_t)get_number(&fields);
    record.attempt = (unsigned)get_number(&fields);
    record.exit_status = (int)get_number(&fields);
    record.output_size = (uint64_t)get_number(&fields);
    record.outcome = get_outcome(&fields);
    record.key = get_string(&fields);
    record.id = get_string(&fields);
    record.trigger = get_string(&fields);
    record.executor = get_string(&fields);
    record.thread = get_string(&fields);
    record.node = get_string(&fields);
    record.cause = get_string(&fields);
    record.output = get_string(&fields);
    return record;
}
