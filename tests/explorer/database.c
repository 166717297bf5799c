/* Preparing the databases, and loading their plugins from the build tree. */
#include "explorer/database.h"

#include "explorer/verdict.h"

#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <tickbox/store.h>
#include <unistd.h>

struct database {
    const tickbox_plugin *plugin;
    struct tb_text location; /* as a setting of the plugin */
    PGconn *connection;      /* NULL for SQLite */
};

/* A store outlives a scheduler that has crashed, and so it has a host of its own. */
TICKBOX_PRINTF(3, 4)
static void drop_log(const tickbox_host *host, tickbox_log_level level, const char *format, ...)
{
    (void)host;
    (void)level;
    (void)format;
}

static const tickbox_host host = {
    .abi_version = TICKBOX_ABI_VERSION,
    .size = sizeof host,
    .log = drop_log,
};

static const tickbox_plugin *sqlite_plugin;
static const tickbox_plugin *postgres_plugin;

static const tickbox_plugin *load_plugin(const char *name)
{
    const char *const build = getenv("TEST_BUILD_DIR");
    const tickbox_plugin *(*describe)(void);
    struct tb_text path = {0};

    if (!build)
        errx(2, "TEST_BUILD_DIR is not set");
    tb_text_format(&path, "%s/plugins/stores/.libs/%s.so", build, name);

    void *const library = dlopen(tb_text_string(&path), RTLD_NOW | RTLD_LOCAL);
    tb_text_free(&path);

    *(void **)&describe = library ? dlsym(library, "tickbox_plugin_describe") : NULL;
    if (!describe)
        errx(2, "%s", dlerror());
    return describe();
}

void database_load_plugins(void)
{
    sqlite_plugin = load_plugin("sqlite");
    postgres_plugin = load_plugin("postgres");
}

void database_execute(const struct database *database, const char *sql)
{
    PGresult *const result = PQexec(database->connection, sql);

    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
        violation("the explorer works", "%s: %s", sql, PQerrorMessage(database->connection));
    PQclear(result);
}

static void connect_to_postgres(struct database *database)
{
    const char *const url = getenv("POSTGRES_URL");

    REQUIRE(url);
    database->plugin = postgres_plugin;
    database->connection = PQconnectdb(url);
    tb_text_format(&database->location, "url=%s", url);
}

void database_create_schema(void)
{
    struct database *const database = calloc(1, sizeof *database);
    tickbox_store_traits traits = {0};
    tickbox_error error;

    REQUIRE(database);
    connect_to_postgres(database);

    struct tb_plugin_instance *const store = database_new_store(database);
    const tickbox_store_functions *const functions = store->descriptor->functions;

    if (functions->open(store->host, store->state, "explorer", false, &traits, &error) < 0)
        violation("the explorer works", "%s", error.message);
    tb_plugin_instance_free(store);
    database_close(database);
}

/*
 * A new schema would cost more than a history does, and so would TRUNCATE, after which the server
 * plans every statement again. Versions go on rising, so that the deleted rows are in nobody's way.
 */
static void prepare_postgres(struct database *database, uint64_t seed)
{
    enum { HISTORIES_FOR_A_VACUUM = 64 };

    connect_to_postgres(database);
    database_execute(
        database,
        "DO $$ DECLARE each regclass; BEGIN"
        " FOR each IN SELECT oid FROM pg_class WHERE relnamespace = 'tickbox'::regnamespace"
        "   AND relkind = 'r' AND relname NOT IN ('progress', 'head')"
        " LOOP EXECUTE format('DELETE FROM %s', each); END LOOP;"
        " WITH old AS (DELETE FROM tickbox.head RETURNING *)"
        " INSERT INTO tickbox.head (version, folded, ticket, records, tallied)"
        " SELECT version + 1, version + 1, ticket, records, records FROM old;"
        " END $$");
    if (seed % HISTORIES_FOR_A_VACUUM == 0)
        database_execute(database, "VACUUM");
}

static void prepare_sqlite(struct database *database)
{
    static const char *const files[] = {"state.db", "state.db-wal", "state.db-shm",
                                        "state.db-lock"};
    char *const folder = getcwd(NULL, 0);

    REQUIRE(folder);
    database->plugin = sqlite_plugin;
    tb_text_format(&database->location, "path=%s/%s", folder, files[0]);
    free(folder);

    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        REQUIRE(unlink(files[i]) == 0 || errno == ENOENT);
}

struct database *database_open(enum backend backend, uint64_t seed)
{
    struct database *const database = calloc(1, sizeof *database);

    REQUIRE(database);
    if (backend == BACKEND_POSTGRES)
        prepare_postgres(database, seed);
    else
        prepare_sqlite(database);
    return database;
}

void database_close(struct database *database)
{
    if (!database)
        return;
    PQfinish(database->connection);
    tb_text_free(&database->location);
    free(database);
}

struct tb_plugin_instance *database_new_store(struct database *database)
{
    const char *const settings[] = {tb_text_string(&database->location),
                                    database->connection ? "lease=24h" : NULL, NULL};
    struct tb_plugin_instance *instance;
    tickbox_error error;

    if (tb_plugin_instance_new(database->plugin, &host, "store", settings, &instance, &error) < 0)
        violation("the explorer works", "%s", error.message);
    return instance;
}

void database_end_lease(struct database *database, uint64_t node)
{
    char sql[256];

    (void)snprintf(sql, sizeof sql,
                   "UPDATE tickbox.nodes SET expires = now() - interval '1s' WHERE id = %" PRId64,
                   (int64_t)node);
    database_execute(database, sql);
}
