/*
 * Writing what an exchange brings. "OR FAIL" spares SQLite a journal for each statement: any
 * failure rolls back the whole transaction anyway.
 */
#include "store.h"

#include <string.h>

/* Statements about one item start with the same four values. */
#define ITEM(store, item)                                                                          \
    TEXT((item)->job), NUMBER((item)->kind), TEXT((item)->name), NUMBER((store)->first_stamp)
#define CONTENT(item) TEXT((item)->state), NUMBER((item)->due), NUMBER((item)->flags)

#define THE_ITEM     " WHERE job = ?1 AND kind = ?2 AND name = ?3"
#define HELD         "claim >= ?4"
#define NO_SUCCESSOR "next_due = NULL, next_priority = NULL, next_flags = NULL, next_state = NULL"
#define BUSY         "(" HELD " OR flags & 3)"
#define OUTDATED     "flags = flags | 72" /* and urgent */

#define STEPPED(column)                                                                            \
    "iif(" column " = " SQL_NEVER ", " column ", CAST(" column " + ?1 AS INTEGER))"

static void doubt(struct store *store, const char *job)
{
    agenda_doubt(&store->agenda, roster_find(&store->agenda.jobs, job));
}

static void step_clock(struct store *store, tickbox_duration step)
{
    database_run(
        &store->database,
        "UPDATE OR FAIL items SET due = " STEPPED("due") " WHERE flags & 32 AND claim < ?2",
        WITH(NUMBER(step), NUMBER(store->first_stamp)));
    database_run(
        &store->database,
        "UPDATE OR FAIL items SET next_due = " STEPPED("next_due") " WHERE next_flags & 32",
        WITH(NUMBER(step)));
    agenda_doubt_all(&store->agenda);
}

static void hold(struct store *store, const tickbox_item *item)
{
    database_run(&store->database,
                 "UPDATE OR FAIL items SET state = ?5, due = ?6, flags = ?7" THE_ITEM " AND " HELD,
                 WITH(ITEM(store, item), CONTENT(item)));
}

/* Of the flags 135, only "removed" may be set for a trigger without a definition to go. */
static void release(struct store *store, const tickbox_item *item)
{
    const bool stays =
        database_run(&store->database,
                     "UPDATE OR FAIL items SET state = ?5, due = ?6, flags = ?7, claim = 0" THE_ITEM
                     " AND " HELD " AND (kind > 0 OR definition IS NOT NULL OR ?7 & 135 <> 128)",
                     WITH(ITEM(store, item), CONTENT(item)));
    struct job *const job = roster_find(&store->agenda.jobs, item->job);

    if (!stays)
        database_run(&store->database, "DELETE FROM items" THE_ITEM " AND " HELD,
                     WITH(ITEM(store, item)));
    if (!stays || !job)
        return;

    if (item->kind != TICKBOX_ITEM_TRIGGER || job->paused || job->doubtful) {
        agenda_doubt(&store->agenda, job);
        return;
    }

    /* The commonest change of all tells the agenda all that it needs, without a query. */
    struct lane *const lane = &job->lanes[LANE_TRIGGERS];
    const struct place place = {item->due, lane->first.row, item->priority};

    if (place_compare(&place, &lane->first) < 0) {
        lane->first = place;
        agenda_put(&store->agenda, lane);
    }
}

static void finish(struct store *store, const tickbox_item *item)
{
    if (database_run(&store->database,
                     "DELETE FROM items" THE_ITEM " AND " HELD " AND next_due IS NULL",
                     WITH(ITEM(store, item))))
        return;

    database_run(&store->database,
                 "UPDATE OR FAIL items SET due = next_due, priority = coalesce(next_priority, 0),"
                 " flags = coalesce(next_flags, 0), state = coalesce(next_state, ''), claim = 0,"
                 " " NO_SUCCESSOR THE_ITEM " AND " HELD,
                 WITH(ITEM(store, item)));
    doubt(store, item->job);
}

static void apply_update(struct store *store, const tickbox_change *update)
{
    static void (*const actions[])(struct store *, const tickbox_item *) = {
        [TICKBOX_CHANGE_HOLD] = hold,
        [TICKBOX_CHANGE_RELEASE] = release,
        [TICKBOX_CHANGE_FINISH] = finish,
    };

    if (update->kind < COUNT(actions))
        actions[update->kind](store, &update->item);
}

static bool is_offered(const tickbox_offer *offer, const char *name)
{
    for (const tickbox_offered_trigger *trigger = offer->triggers; trigger;
         trigger = trigger->next) {
        if (strcmp(trigger->item.name, name) == 0)
            return true;
    }
    return false;
}

static void remove_trigger(struct store *store, int64_t id, tickbox_instant now)
{
    if (!database_run(&store->database,
                      "DELETE FROM items WHERE id = ?1 AND claim < ?2 AND NOT flags & 7",
                      WITH(NUMBER(id), NUMBER(store->first_stamp))))
        database_run(&store->database,
                     "UPDATE OR FAIL items SET " OUTDATED ", due = ?2, definition = NULL"
                     " WHERE id = ?1",
                     WITH(NUMBER(id), NUMBER(now)));
}

static void store_triggers(struct store *store, const tickbox_offer *offer, tickbox_instant now)
{
    struct database *const database = &store->database;
    sqlite3_stmt *const stored = database_query(
        database, "SELECT id, name FROM items WHERE job = ?1 AND kind = 0", WITH(TEXT(offer->job)));

    while (database_step(database, stored)) {
        const char *const name = database_text(database, stored, 1);

        if (name && !is_offered(offer, name))
            remove_trigger(store, sqlite3_column_int64(stored, 0), now);
    }

    for (const tickbox_offered_trigger *trigger = offer->triggers; trigger; trigger = trigger->next)
        database_run(database,
                     "INSERT OR FAIL INTO items (job, kind, name, state, due, flags, priority,"
                     " definition) VALUES (?1, 0, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE"
                     " SET " OUTDATED ", due = ?8, priority = ?6, definition = ?7"
                     " WHERE definition IS NOT ?7",
                     WITH(TEXT(offer->job), TEXT(trigger->item.name), CONTENT(&trigger->item),
                          NUMBER(trigger->item.priority), NUMBER(trigger->definition),
                          NUMBER(now)));
}

static void submit(struct store *store, tickbox_change *request)
{
    const tickbox_item *const item = &request->item;
    const struct value *const values =
        WITH(ITEM(store, item), CONTENT(item), NUMBER(item->priority));

    if (database_run(&store->database,
                     "INSERT OR FAIL INTO items (job, kind, name, state, due, flags, priority)"
                     " VALUES (?1, ?2, ?3, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET state = ?5,"
                     " due = ?6, flags = ?7, priority = ?8, claim = 0, " NO_SUCCESSOR
                     " WHERE NOT " BUSY,
                     values))
        return;

    database_run(&store->database,
                 "UPDATE OR FAIL items SET next_state = ?5, next_due = ?6, next_flags = ?7,"
                 " next_priority = ?8" THE_ITEM,
                 values);
}

static void cancel(struct store *store, tickbox_change *request)
{
    const struct value *const values = WITH(ITEM(store, &request->item));

    request->removed =
        database_run(&store->database, "DELETE FROM items" THE_ITEM " AND NOT " BUSY, values) ||
        database_run(&store->database,
                     "UPDATE OR FAIL items SET " NO_SUCCESSOR THE_ITEM
                     " AND next_due IS NOT NULL AND " BUSY,
                     values);
}

static void set_paused(struct store *store, tickbox_change *request)
{
    database_run(&store->database,
                 request->kind == TICKBOX_CHANGE_PAUSE ? "INSERT OR IGNORE INTO paused VALUES (?1)"
                                                       : "DELETE FROM paused WHERE name = ?1",
                 WITH(TEXT(request->item.job)));
}

static void apply_request(struct store *store, tickbox_change *request)
{
    static void (*const actions[])(struct store *, tickbox_change *) = {
        [TICKBOX_CHANGE_SUBMIT] = submit,
        [TICKBOX_CHANGE_CANCEL] = cancel,
        [TICKBOX_CHANGE_PAUSE] = set_paused,
        [TICKBOX_CHANGE_RESUME] = set_paused,
    };

    if (request->kind < COUNT(actions) && actions[request->kind])
        actions[request->kind](store, request);
    doubt(store, request->item.job);
}

static void store_datum(struct database *database, const tickbox_datum *datum)
{
    if (datum->value)
        database_run(database, "REPLACE INTO data VALUES (?1, ?2, ?3)",
                     WITH(TEXT(datum->job), TEXT(datum->name), TEXT(datum->value)));
    else
        database_run(database, "DELETE FROM data WHERE job = ?1 AND name = ?2",
                     WITH(TEXT(datum->job), TEXT(datum->name)));
}

void changes_apply(struct store *store, tickbox_exchange *exchange)
{
    if (exchange->clock_step)
        step_clock(store, exchange->clock_step);

    for (const tickbox_change *update = exchange->updates; update; update = update->next)
        apply_update(store, update);

    for (const tickbox_offer *offer = exchange->offers; offer; offer = offer->next) {
        agenda_offer(&store->agenda, offer);
        if (!offer->withdrawn)
            store_triggers(store, offer, exchange->now);
    }

    for (tickbox_change *request = exchange->requests; request; request = request->next)
        apply_request(store, request);

    for (const tickbox_datum *datum = exchange->data; datum; datum = datum->next)
        store_datum(&store->database, datum);
}
