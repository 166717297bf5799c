/* Items and records as the rows of sql/schema.sql, and the labels of its enums. */
#include "rows.h"

static const char *const holds[] = {
    [TICKBOX_HOLD_NONE] = NULL,
    [TICKBOX_HOLD_PERMITTED] = "permitted",
    [TICKBOX_HOLD_WAITING] = "waiting",
    [TICKBOX_HOLD_RUNNING] = "running",
};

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

    /* See sql/proposals.sql. */
    if (!item->key && item->data && item->schedule) {
        item->key = item->data[0];
        item->data = NULL;
    }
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

void put_run(struct writer *writer, const tickbox_record *record, size_t place)
{
    begin_row(writer);
    put_number(writer, (int64_t)place);
    put_number(writer, record->planned);
    put_number(writer, record->started);
    put_number(writer, record->ended);
    put_number(writer, (int64_t)record->count);
    put_number(writer, record->attempt);
    put_number(writer, record->exit_status);
    put_number(writer, (int64_t)record->output_size);
    put_label(writer, tickbox_outcome_name(record->outcome));
    put_string(writer, record->key);
    put_string(writer, record->id);
    put_string(writer, record->trigger);
    put_string(writer, record->executor);
    put_string(writer, record->thread);
    put_string(writer, record->node);
    put_string(writer, record->cause);
    put_string(writer, record->output);
    end_row(writer);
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
