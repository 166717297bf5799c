/*
 * Facts; see facts.h. Here and elsewhere, "OR FAIL" spares SQLite a journal for the statement: any
 * failure rolls back the whole transaction anyway.
 */
#include "facts.h"

void facts_write(struct database *database, const tickbox_fact *fact)
{
    if (!fact->value) {
        database_run(database, "DELETE FROM facts WHERE job = ?1 AND name = ?2",
                     WITH(TEXT(fact->job), TEXT(fact->name)));
        return;
    }

    database_run(database,
                 "INSERT OR FAIL INTO facts VALUES (?1, ?2, ?3, ?4, ?5)"
                 " ON CONFLICT DO UPDATE SET status = ?3, next = ?4, value = ?5",
                 WITH(TEXT(fact->job), TEXT(fact->name), TEXT(fact->status),
                      fact->status && fact->next != TICKBOX_NEVER ? NUMBER(fact->next) : NO_NUMBER,
                      TEXT(fact->value)));
}

bool facts_has(struct database *database, const tickbox_fact *fact)
{
    return database_number(database, "SELECT 1 FROM facts WHERE job = ?1 AND name = ?2",
                           WITH(TEXT(fact->job), TEXT(fact->name)), 0);
}

void facts_report_all(struct database *database, tickbox_news *news)
{
    sqlite3_stmt *const row = database_query(database, "SELECT job, name, value FROM facts", NULL);

    while (database_step(database, row)) {
        const tickbox_fact fact = {
            .job = database_text(database, row, 0),
            .name = database_text(database, row, 1),
            .value = database_text(database, row, 2),
            .next = TICKBOX_NEVER,
        };

        if (!database->status)
            database_check_host(database, news->fact(news, &fact));
    }
}
