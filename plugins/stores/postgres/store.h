/*
 * The PostgreSQL store's instance. The work is done on the server, by the routines in sql/; the C
 * code connects, writes their arguments and reads their answers.
 */
#ifndef STORES_POSTGRES_STORE_H
#define STORES_POSTGRES_STORE_H

#include "connection.h"

#include <tickbox/store.h>

/* How long a call that has no time-out of its own waits for a silent server. */
#define PATIENCE (10 * TICKBOX_SECOND)

/* A state of the database. Versions can be compared only within one era. */
struct version {
    int64_t era; /* 0 before the first news */
    int64_t number;
};

struct store {
    const char *url;
    tickbox_duration lease;
    struct history_limits history;

    /* These do not change once it is open. */
    char *name;
    bool read_only;

    /* Only the two reads use this. */
    struct connection reading;

    /* All other calls use the rest. */
    struct connection connection;
    bool pooled;         /* the connection goes through a pooler, and so does not listen */
    bool unheard;        /* it is new, and no exchange has made up for what it did not hear */
    struct version news; /* that the host has */
    uint64_t node;       /* of the last exchange */
    int64_t exchanged;   /* the version that the node's last exchange left */
    int64_t written;     /* the sequence number of its last exchange that wrote */
    bool failed;         /* the last exchange did, and may yet reach the server */
};

#endif
