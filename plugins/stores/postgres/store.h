/*
 * The PostgreSQL store's instance, and what its files do for each other. They leave failures in
 * `connection`. An exchange is two calls of procedures, apply.sql and claim.sql; the C code only
 * writes their arguments and reads their answers.
 */
#ifndef STORES_POSTGRES_STORE_H
#define STORES_POSTGRES_STORE_H

#include "connection.h"

/* The types of session.sql that are sent. */
enum row_type {
    ROW_UPDATE,
    ROW_OFFER,
    ROW_TRIGGER,
    ROW_REQUEST,
    ROW_PAUSE,
    ROW_DATUM,
    ROW_RECORD,
    ROW_ROOM,
    ROW_LANE,
    ROW_TYPES,
};

/* An offer, kept to be made again on each new connection. */
struct job {
    const char *name;
    char *definitions;
    uint64_t turn; /* the attempt that last claimed one of its one-shots */
    unsigned queue;
    bool exclusive;
    bool keys_exclusive;
    bool presume;
};

struct store {
    const char *url;
    tickbox_duration lease;
    tickbox_duration keep_history;

    struct connection connection;
    char *node;
    bool read_only;
    bool opened;  /* the schema has been seen, so its absence is a loss and not a beginning */
    int awake_fd; /* always readable */

    /* Of the connection. */
    Oid row_types[ROW_TYPES];
    bool offers_registered;
    int64_t pauses_seen;

    /* Of the lease. */
    int64_t id; /* 0 until one is chosen */
    bool joined;

    uint64_t attempt;    /* counts exchanges, with those that failed */
    bool applied_before; /* exchange `applied_sequence` was committed under an earlier lease */
    uint64_t applied_sequence;
    struct roster jobs;
    struct buffer triggers_first; /* a bool for each queue */
    uint64_t churn;               /* dead rows, roughly, since the last vacuum */
};

/* The arguments that both procedures begin with. */
#define CALL_ARGUMENTS(store, exchange)                                                            \
    NUMBER((store)->id), NUMBER((store)->attempt), NUMBER((exchange)->sequence),                   \
        NUMBER((exchange)->now), NUMBER((store)->lease)

/* The fields that the rows of updates, triggers and requests begin with. */
#define ITEM_FIELDS(item)                                                                          \
    TEXT((item)->job), NUMBER((item)->kind), TEXT((item)->name), TEXT((item)->state),              \
        NUMBER((item)->due), NUMBER((item)->flags)

/* The .sql files, which the build turns into strings. */
extern const char schema_1_sql[], session_sql[], leases_sql[], changes_sql[], apply_sql[],
    claim_sql[], summary_sql[];

/* session.c: makes sure of a connection that is ready for use. */
enum { SCHEMA_VERSION = 1 };
void session_begin(struct store *store, tickbox_duration patience);

/* offers.c: notes an exchange's offers, and adds them and their triggers as two arrays. */
void offers_add(struct store *store, struct parameters *parameters, const tickbox_offer *offers);
void offers_free(struct store *store);

/* requests.c: adds submits and cancels as one array, and pauses as another; reads the answer. */
struct requests {
    struct buffer entries;
};

void requests_add(struct store *store, struct parameters *parameters, tickbox_change *list,
                  struct requests *requests);
void requests_answer(const struct requests *requests, struct array_reader tags);
void requests_free(struct requests *requests);

/* claims.c: the second half of an exchange. `announce` wakes the other nodes. */
void claims_make(struct store *store, tickbox_exchange *exchange, struct array_reader due_jobs,
                 bool announce);

/* exchange.c */
void exchange_make(struct store *store, tickbox_exchange *exchange);

/* Folds a string into a hash, with FNV-1a. Stored definitions rest on it: it must never change. */
static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    hash ^= UINT64_C(0xcbf29ce484222325);
    do
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    while (*text++);
    return hash;
}

/* looking.c: the functions of tickbox_store_functions that only read. */
int show_history(const tickbox_host *host, void *instance, const char *job, size_t limit,
                 tickbox_record_visitor *visit, void *argument, tickbox_error *error);
int show_summaries(const tickbox_host *host, void *instance, const char *job,
                   tickbox_summary_visitor *visit, void *argument, tickbox_error *error);
int show_paused(const tickbox_host *host, void *instance, tickbox_sentence_visitor *visit,
                void *argument, tickbox_error *error);
int show_nodes(const tickbox_host *host, void *instance, tickbox_node_visitor *visit,
               void *argument, tickbox_error *error);

#define MOST_PATIENCE (10 * TICKBOX_SECOND)

#endif
