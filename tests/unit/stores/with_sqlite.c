/* Points the tests at the sqlite store, in a file of their own. */
#include "node.h"

#include <sqlite3.h>

const char store_name[] = "sqlite";
const char store_option[] = "path";

const char *store_location(void)
{
    return scratch_path("state.db");
}

/* Each test has a new folder. */
void store_wipe(void)
{
}

bool store_accepts(const char *sql)
{
    sqlite3 *database;

    REQUIRE(sqlite3_open(store_location(), &database) == SQLITE_OK);

    const bool accepted = sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK;

    REQUIRE(sqlite3_close(database) == SQLITE_OK);
    return accepted;
}
