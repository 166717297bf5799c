/* The real database of a history, and the real store plugin that the nodes reach it through. */
#ifndef EXPLORER_DATABASE_H
#define EXPLORER_DATABASE_H

#include "plugin/instance.h"

enum backend { BACKEND_MEMORY, BACKEND_SQLITE, BACKEND_POSTGRES, BACKENDS };

struct database;

/* Loads the store plugins, once for the processes of all histories. Ends the program if it cannot.
 */
void database_load_plugins(void);

/* Has the store make the schema `tickbox` on the server that POSTGRES_URL names, if there is none.
 */
void database_create_schema(void);

/*
 * Begins with an empty one: a file in the working directory, or that schema. The seed says whether
 * it is this history's turn to clear away the rows that earlier ones have deleted.
 */
struct database *database_open(enum backend backend, uint64_t seed);
void database_close(struct database *database); /* NULL is allowed */

/* An instance of the store plugin, whose own leases are too long to end during a history. */
struct tb_plugin_instance *database_new_store(struct database *database);

/* Runs a statement as an application would. */
void database_execute(const struct database *database, const char *sql);

/* Makes a node's lease one that has run out. */
void database_end_lease(struct database *database, uint64_t node);

#endif
