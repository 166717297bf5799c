/* Running psql and pgbench; see sql.h. */
#include "bench/tickbox/sql.h"

#include "bench/driver.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define PSQL "psql --no-psqlrc --quiet --tuples-only --no-align --set ON_ERROR_STOP=1"

enum { LINE_SIZE = 512 };

bool is_postgres(const char *location)
{
    return strncmp(location, "postgresql:", strlen("postgresql:")) == 0;
}

/* Returns the number that follows `label` at the start of a line of the command's output. */
static double read_number(const char *command, const char *sql, const char *label)
{
    char *whole;
    char line[LINE_SIZE];
    double number = -1;

    VERIFY(asprintf(&whole, "%s <<'END'\n%s\nEND", command, sql) >= 0);
    FILE *const output = popen(whole, "r"); /* NOLINT(cert-env33-c) */

    VERIFY(output);
    while (fgets(line, sizeof line, output)) {
        if (strncmp(line, label, strlen(label)) == 0)
            number = strtod(line + strlen(label), NULL);
    }
    if (pclose(output) != 0 || number < 0)
        fail("%s failed", whole);
    free(whole);
    return number;
}

double sql_number(const char *format, ...)
{
    char query[LINE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    VERIFY(vsnprintf(query, sizeof query, format, arguments) < LINE_SIZE);
    va_end(arguments);
    return read_number(PSQL, query, "");
}

double sql_wal_position(void)
{
    return sql_number("SELECT pg_current_wal_insert_lsn() - '0/0'");
}

double sql_repeat(size_t count, const char *script)
{
    char command[LINE_SIZE];

    snprintf(command, sizeof command,
             "pgbench --no-vacuum --protocol prepared --transactions %zu --file -", count);
    return read_number(command, script, "tps = ");
}

static bool has_open_snapshot(void)
{
    return sql_number("SELECT count(*) FROM pg_stat_activity"
                      " WHERE state = 'idle in transaction' AND backend_xmin IS NOT NULL") > 0;
}

FILE *sql_open_snapshot(void)
{
    FILE *const session = popen(PSQL " >/dev/null", "we"); /* NOLINT(cert-env33-c) */
    const int64_t limit = now() + 60 * SECOND;

    VERIFY(session);
    VERIFY(fputs("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1;\n", session) >= 0);
    VERIFY(fflush(session) == 0);
    while (!has_open_snapshot())
        VERIFY(now() < limit);
    return session;
}

void sql_close_snapshot(FILE *session)
{
    VERIFY(has_open_snapshot());
    VERIFY(pclose(session) == 0);
}
