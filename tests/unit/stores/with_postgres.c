/* Points the tests at the postgres store, on the server that POSTGRES_URL names. */
#include "with_postgres.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum { WAIT_MILLISECONDS = 60000 };

const char store_name[] = "postgres";
const char store_option[] = "url";

const char *store_location(void)
{
    const char *const url = getenv("POSTGRES_URL");

    REQUIRE(url);
    return url;
}

static PGconn *connect_to_store(void)
{
    PGconn *const connection = PQconnectdb(store_location());

    REQUIRE(PQstatus(connection) == CONNECTION_OK);
    PQclear(PQexec(connection, "SET search_path = tickbox; SET client_min_messages = error;"
                               "SET timezone = UTC"));
    return connection;
}

static PGresult *run(const char *sql)
{
    PGconn *const connection = connect_to_store();
    PGresult *const result = PQexec(connection, sql);

    PQfinish(connection);
    return result;
}

void store_wipe(void)
{
    REQUIRE(store_accepts("DROP SCHEMA IF EXISTS tickbox CASCADE"));
}

bool store_accepts(const char *sql)
{
    PGresult *const result = run(sql);
    const ExecStatusType status = PQresultStatus(result);

    PQclear(result);
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
}

/*
 * This one statement is all that any test, the cluster explorer too, needs to end a lease from
 * outside. It is as if the time had passed: the node has gone once another node makes an exchange,
 * and it keeps its lease if it makes one itself first.
 */
void end_lease(uint64_t node)
{
    char sql[128];

    (void)snprintf(sql, sizeof sql, "UPDATE tickbox.nodes SET expires = now() WHERE id = %" PRId64,
                   (int64_t)node);
    REQUIRE(store_accepts(sql));
}

static void note_expected(const char *job, void *expected)
{
    if (expected)
        tb_text_add(expected, job);
}

bool await_news(struct node *node, struct tb_text *expected)
{
    while (!node->store->has_news(&test_host, node->instance, note_expected, expected)) {
        struct pollfd wake = {node->store->wake_fd(&test_host, node->instance), POLLIN, 0};

        if (poll(&wake, 1, WAIT_MILLISECONDS) != 1)
            return false;
    }
    return true;
}

const char *store_says(const char *sql)
{
    static char answer[4096];
    PGresult *const result = run(sql);
    struct tb_text rows = {0};

    tb_text_add(&rows, PQresultErrorMessage(result));
    for (int row = 0; row < PQntuples(result); row++) {
        tb_text_add(&rows, row ? ", " : "");
        for (int column = 0; column < PQnfields(result); column++)
            tb_text_format(&rows, "%s%s", column ? "|" : "", PQgetvalue(result, row, column));
    }
    (void)snprintf(answer, sizeof answer, "%s", tb_text_string(&rows));
    tb_text_free(&rows);
    PQclear(result);
    return answer;
}

PGconn *begin_transaction(const char *sql)
{
    PGconn *const transaction = connect_to_store();

    PQclear(PQexec(transaction, "BEGIN"));
    PQclear(PQexec(transaction, sql));
    REQUIRE(PQtransactionStatus(transaction) == PQTRANS_INTRANS);
    return transaction;
}

void end_transaction(PGconn *transaction, const char *sql)
{
    PGresult *const result = PQexec(transaction, sql);

    REQUIRE(PQresultStatus(result) == PGRES_COMMAND_OK);
    PQclear(result);
    PQfinish(transaction);
}
