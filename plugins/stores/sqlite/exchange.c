/* Committing an exchange once, and telling the host; see exchange.h. */
#include "exchange.h"

#include "apply.h"
#include "facts.h"
#include "space.h"

#include <errno.h>

/* The pause between steps of pruning, in which others get the disk. */
#define PRUNE_PAUSE (10 * TICKBOX_MILLISECOND)

static void report_everything(struct store *store, tickbox_news *news)
{
    struct database *const database = &store->database;

    store_begin_read(store, database);
    if (!database->status)
        database_check_host(database, news->reset(news));
    facts_report_all(database, news);
    lanes_report_all(database, news);
}

static int end_report(struct store *store, tickbox_error *error)
{
    const int status = database_end(&store->database, error);

    if (status == 0)
        store->has_reported = store->is_in_step = true;
    return status;
}

int exchange_look(const tickbox_host *host, void *instance, tickbox_news *news,
                  tickbox_error *error)
{
    (void)host;
    report_everything(instance, news);
    return end_report(instance, error);
}

static void report_changes(struct store *store, const tickbox_exchange *exchange,
                           tickbox_news *news)
{
    for (size_t i = 0; i < exchange->fact_count && !store->database.status; i++) {
        if (!outcome_refuses(&store->outcome, exchange->facts[i].group))
            database_check_host(&store->database, news->fact(news, &exchange->facts[i]));
    }
    lanes_report_changed(&store->pending.lanes, news);
}

static void report_refusals(struct store *store, tickbox_news *news)
{
    const size_t *const groups = store->outcome.refused.bytes;
    const size_t count = store->outcome.refused.size / sizeof *groups;

    for (size_t i = 0; i < count && !store->database.status; i++) {
        if (i == 0 || groups[i] != groups[i - 1])
            database_check_host(&store->database, news->refused(news, groups[i]));
    }
}

static int report_superseded(tickbox_news *news, tickbox_claim *claim)
{
    return news->superseded(news, claim->item.job, claim->item.key, claim->item.ticket);
}

static int report_taken(tickbox_news *news, tickbox_claim *claim)
{
    return news->claimed(news, claim);
}

static int report_adopted(tickbox_news *news, tickbox_claim *claim)
{
    claim->adopted = true;
    return news->claimed(news, claim);
}

static void report_holds(struct store *store, const struct buffer *list, tickbox_news *news,
                         int (*report)(tickbox_news *news, tickbox_claim *claim))
{
    struct database *const database = &store->database;
    const uint64_t *const tickets = list->bytes;

    for (size_t i = 0; i < list->size / sizeof *tickets && !database->status; i++) {
        const struct hold *const hold = holds_find_ticket(&store->holds, tickets[i]);

        if (!hold) {
            database_fail_corrupt(database);
            return;
        }

        tickbox_claim claim = holds_claim(&store->holds, hold);

        if (!database->status)
            database_check_host(database, report(news, &claim));
    }
}

/* A database that has neither the last commit nor the one before it was overwritten with a copy. */
static void check_stamp(struct store *store)
{
    if (store->database.status || store->known_stamp < 0 || store->stamp == store->known_stamp ||
        (store->outcome.complete && store->stamp == store->outcome.stamp))
        return;

    database_fail(&store->database, -ESTALE,
                  "the database was overwritten; going on from what it holds");
    store->known_stamp = -1;
    store->outcome.complete = store->has_reported = store->is_in_step = false;
}

static bool was_committed(const struct store *store, const tickbox_exchange *exchange)
{
    const struct outcome *const outcome = &store->outcome;

    return outcome->complete && outcome->node == exchange->node &&
           outcome->sequence == exchange->sequence && outcome->stamp == store->stamp;
}

static int commit_once(struct store *store, const tickbox_exchange *exchange, tickbox_error *error)
{
    struct database *const database = &store->database;
    struct outcome *const outcome = &store->outcome;

    store_begin(store);
    check_stamp(store);
    holds_load(&store->holds);
    if (database->status)
        return store_commit(store, false, error);

    /* A commit that seemed to fail may have succeeded, and the host has not heard of that one. */
    if (store->known_stamp >= 0 && store->stamp != store->known_stamp)
        store->is_in_step = false;
    store->known_stamp = store->stamp;

    if (was_committed(store, exchange)) {
        store->is_in_step = false;
        return store_commit(store, false, error);
    }

    const int64_t changes_before = database_changes(database);

    apply_exchange(store, exchange);

    /* An exchange that changed nothing costs no write. */
    const bool changed = store->holds.changed || database_changes(database) != changes_before;

    store->stamp += changed;
    outcome->node = exchange->node;
    outcome->sequence = exchange->sequence;
    outcome->stamp = store->stamp;
    outcome->complete = !database->status;

    const int status = store_commit(store, changed, error);

    if (status == 0)
        store->known_stamp = store->stamp;
    return status;
}

int exchange_make(const tickbox_host *host, void *instance, tickbox_exchange *exchange,
                  tickbox_news *news, tickbox_error *error)
{
    struct store *const store = instance;
    const struct outcome *const outcome = &store->outcome;
    int status = commit_once(store, exchange, error);

    for (size_t i = 0; status == -ENOSPC && space_make(host, store, exchange->now, i); i++)
        status = commit_once(store, exchange, error);
    if (status)
        return status;

    if (store->is_in_step)
        report_changes(store, exchange, news);
    else
        report_everything(store, news);
    store->is_in_step = false;

    report_refusals(store, news);
    report_holds(store, &outcome->superseded, news, report_superseded);
    report_holds(store, &outcome->taken, news, report_taken);
    report_holds(store, &outcome->adopted, news, report_adopted);

    for (size_t i = 0; i < exchange->request_count; i++)
        exchange->requests[i].answer = outcome_answer(outcome, exchange->requests[i].tag);
    status = end_report(store, error);

    /* Runs that have just been claimed do not wait for the file to shrink. */
    const bool has_more = status == 0 && (outcome->has_more_to_prune ||
                                          (outcome->taken.size == 0 && space_give_back(store)));

    exchange->revisit = has_more ? PRUNE_PAUSE : TICKBOX_FOREVER;
    exchange->store_time = TICKBOX_NEVER;
    return status;
}
