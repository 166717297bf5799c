/* Points the tests at the postgres store, on the server that POSTGRES_URL names. */
#include "node.h"

#include <libpq-fe.h>
#include <stdlib.h>

const char store_name[] = "postgres";
const char store_option[] = "url";

const char *store_location(void)
{
    const char *const url = getenv("POSTGRES_URL");

    REQUIRE(url);
    return url;
}

void store_wipe(void)
{
    REQUIRE(store_accepts("DROP SCHEMA IF EXISTS tickbox CASCADE"));
}

bool store_accepts(const char *sql)
{
    PGconn *const connection = PQconnectdb(store_location());

    REQUIRE(PQstatus(connection) == CONNECTION_OK);
    PQclear(PQexec(connection, "SET search_path = tickbox; SET client_min_messages = error"));

    PGresult *const result = PQexec(connection, sql);
    const ExecStatusType status = PQresultStatus(result);

    PQclear(result);
    PQfinish(connection);
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
}
