/* What the tests of the postgres store can do behind its back. */
#ifndef TESTS_STORES_WITH_POSTGRES_H
#define TESTS_STORES_WITH_POSTGRES_H

#include "node.h"

#include <libpq-fe.h>

/* Makes the lease of the node with this id run out. */
void end_lease(uint64_t node);

/* Waits until the node has reason for an exchange, and lists the jobs that it names, if wanted. */
bool await_news(struct node *node, struct tb_text *expected);

/* The rows of a query, with "|" between values and ", " between rows, until the next call. */
const char *store_says(const char *sql);

/* Runs statements in a transaction that stays open, until end_transaction(). */
PGconn *begin_transaction(const char *sql);
void end_transaction(PGconn *transaction, const char *sql);

#endif
