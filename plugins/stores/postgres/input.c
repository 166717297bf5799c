/* Writing an exchange as the arguments of the procedure in sql/exchange.sql. */
#include "input.h"

#include "chunks.h"
#include "rows.h"
#include "schema.h"

#include <limits.h>

static const char *const request_kinds[] = {
    [TICKBOX_REQUEST_SUBMIT] = "submit", [TICKBOX_REQUEST_CANCEL] = "cancel",
    [TICKBOX_REQUEST_REVIVE] = "revive", [TICKBOX_REQUEST_FORGET] = "forget",
    [TICKBOX_REQUEST_ACCEPT] = "accept", [TICKBOX_REQUEST_REJECT] = "reject",
};

static void put_updates(struct writer *writer, const tickbox_exchange *exchange)
{
    begin_array(writer, WIRE_NUMBER);
    for (size_t i = 0; i < exchange->update_count; i++)
        put_number(writer, (int64_t)exchange->updates[i].item.ticket);
    end_array(writer);

    begin_array(writer, WIRE_OURS);
    for (size_t i = 0; i < exchange->update_count; i++) {
        const tickbox_update *const update = &exchange->updates[i];

        if (update->kind == TICKBOX_UPDATE_FINISH)
            continue;
        begin_row(writer);
        put_number(writer, (int64_t)update->item.ticket);
        put_number(writer, (int64_t)update->item.id);
        put_number(writer, update->item.due);
        put_boolean(writer, update->item.relative);
        put_string(writer, update->item.lane);
        put_string(writer, update->item.state ? update->item.state : "");
        put_hold(writer, hold_after(update));
        end_row(writer);
    }
    end_array(writer);
}

static void put_requests(struct writer *writer, const tickbox_exchange *exchange)
{
    begin_array(writer, WIRE_OURS);
    for (size_t i = 0; i < exchange->request_count; i++) {
        const tickbox_request *const request = &exchange->requests[i];
        const tickbox_item *const item = &request->item;
        const bool is_verdict =
            request->kind == TICKBOX_REQUEST_ACCEPT || request->kind == TICKBOX_REQUEST_REJECT;

        begin_row(writer);
        put_label(writer, request_kinds[request->kind]);
        put_number(writer, (int64_t)request->tag);
        put_number(writer, (int64_t)request->group);
        put_number(writer, (int64_t)item->id);
        put_number(writer, item->due);
        put_boolean(writer, item->relative);
        put_string(writer, item->job);
        put_string(writer, item->lane);
        put_string(writer, item->key);
        put_string(writer, item->state ? item->state : "");
        put_pairs(writer, item->data);
        put_pairs(writer, item->schedule);
        put_number(writer, request->failed_due);
        put_number(writer, (int64_t)(is_verdict ? item->ticket : request->failed_ticket));
        put_string(writer, item->failed_key);
        put_string(writer, item->failed_trigger);
        put_number(writer, request->replaced_due);
        end_row(writer);
    }
    end_array(writer);
}

/* What does not apply is NULL, which takes no room in the log. */
static void put_number_unless(struct writer *writer, int64_t number, int64_t absent)
{
    if (number == absent)
        put_null(writer, WIRE_NUMBER);
    else
        put_number(writer, number);
}

static void put_facts(struct writer *writer, const tickbox_exchange *exchange)
{
    begin_array(writer, WIRE_OURS);
    for (size_t i = 0; i < exchange->fact_count; i++) {
        const tickbox_fact *const fact = &exchange->facts[i];

        begin_row(writer);
        put_string(writer, fact->job);
        put_string(writer, fact->name);
        put_string(writer, fact->value);
        put_string(writer, fact->status);
        put_number_unless(writer, fact->next, TICKBOX_NEVER);
        put_number_unless(writer, (int64_t)fact->group, 0);
        end_row(writer);
    }
    end_array(writer);
}

static void put_takes(struct writer *writer, const tickbox_exchange *exchange)
{
    begin_array(writer, WIRE_OURS);
    for (size_t i = 0; i < exchange->take_count; i++) {
        const tickbox_take *const take = &exchange->takes[i];

        begin_row(writer);
        put_string(writer, take->job);
        put_string(writer, take->lane);
        put_number(writer, take->until);
        put_number(writer, (int64_t)(take->count < SSIZE_MAX ? take->count : SSIZE_MAX));
        put_hold(writer, take->hold);
        put_number(writer, (int64_t)take->group);
        put_number(writer, (int64_t)take->from_ticket);
        end_row(writer);
    }
    end_array(writer);
}

static bool takes_schedules(const tickbox_exchange *exchange)
{
    for (size_t i = 0; i < exchange->take_count; i++) {
        if (strcmp(exchange->takes[i].lane, TICKBOX_LANE_SCHEDULES) == 0)
            return true;
    }
    return false;
}

static tickbox_instant last_ended(const tickbox_exchange *exchange)
{
    tickbox_instant last = INT64_MIN;

    for (size_t i = 0; i < exchange->record_count; i++) {
        if (exchange->records[i]->ended > last)
            last = exchange->records[i]->ended;
    }
    return last;
}

void put_exchange(struct writer *writer, const struct store *store,
                  const tickbox_exchange *exchange, struct version informed)
{
    /* Without news the host knows the empty store; from another era, it knows nothing. */
    const bool comparable = store->news.era == informed.era || store->news.era == 0;

    begin_row(writer);
    put_number(writer, SCHEMA_VERSION);
    put_number(writer, (int64_t)exchange->node);
    put_string(writer, store->name);
    put_number(writer, (int64_t)exchange->sequence);
    put_number(writer, store->written);
    put_boolean(writer, store->failed);
    put_number(writer, informed.era);
    put_number(writer, informed.number);
    put_number(writer, comparable ? store->news.number : -1);
    put_number(writer, comparable ? store->exchanged : -1);
    put_number(writer, connection_time_left(&store->connection));
    put_number(writer, store->lease / TICKBOX_MICROSECOND);
    put_number(writer, exchange->now);
    put_number(writer, instant_add(exchange->now, -store->history.age));
    put_number(writer, store->history.size);
    put_number(writer, exchange->clock_step);
    put_boolean(writer, takes_schedules(exchange));
    put_boolean(writer, exchange->adopt);
    put_number(writer, last_ended(exchange));
    end_row(writer);

    put_updates(writer, exchange);
    put_requests(writer, exchange);
    put_facts(writer, exchange);
    put_chunks(writer, exchange);
    put_takes(writer, exchange);
}
