/* The real database of a history, and the real store plugin that the nodes reach it through. */
#ifndef EXPLORER_DATABASE_H
#define EXPLORER_DATABASE_H

#include "plugin/instance.h"

enum backend { BACKEND_MEMORY, BACKEND_SQLITE, BACKEND_POSTGRES };

struct database;

/*
 * Begins with an empty one: a file in the working directory, or the server that POSTGRES_URL
 * names, whose schema `tickbox` is dropped.
 */
struct database *database_open(enum backend backend);
void database_close(struct database *database); /* NULL is allowed */

/* An instance of the store plugin, whose own leases are too long to end during a history. */
struct tb_plugin_instance *database_new_store(struct database *database);

/* Makes a node's lease one that has run out. */
void database_end_lease(struct database *database, uint64_t node);

#endif
