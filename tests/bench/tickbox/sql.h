/* PostgreSQL's own clients, which the peers' drivers use too. The environment names the server. */
#ifndef BENCH_TICKBOX_SQL_H
#define BENCH_TICKBOX_SQL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

bool is_postgres(const char *location);

/* Runs a query whose answer is one number. */
double sql_number(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The bytes of write-ahead log so far. */
double sql_wal_position(void);

/* Has pgbench run a script `count` times on one connection, and returns how many a second. */
double sql_repeat(size_t count, const char *script);

/* A transaction that keeps a snapshot until it is closed. */
FILE *sql_open_snapshot(void);
void sql_close_snapshot(FILE *session);

#endif
