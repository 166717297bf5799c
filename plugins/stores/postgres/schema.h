/* The schema's version: checking it, and creating or migrating the schema. */
#ifndef STORES_POSTGRES_SCHEMA_H
#define STORES_POSTGRES_SCHEMA_H

#include "connection.h"

enum { SCHEMA_VERSION = 2 };

/* What to do about a schema that is older, or not there. */
enum schema_use {
    SCHEMA_MIGRATE,
    SCHEMA_CREATE, /* make one that is not there, and fail for an older one */
    SCHEMA_READ,   /* fail: no scheduler has brought it up to date */
    SCHEMA_RESUME, /* fail: it was up to date, so something has been lost */
};

void schema_check(struct connection *connection, enum schema_use use);

#endif
