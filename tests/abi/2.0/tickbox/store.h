/*
 * The contract of a store plugin. The rules of tickbox.h and plugin.h hold here too.
 *
 * A store knows no scheduling policy. It keeps four things for the nodes that use it:
 *
 *     facts      small named values. Every node has a copy of all of them, and decides from it.
 *                Triggers, pauses, job data, locks and what nodes ask of each other are facts.
 *     items      one-shots and stored schedules, of which there may be millions. Each is pending
 *                in a lane, or held by one node. Nodes know only each lane's size and first time.
 *     records    the history.
 *     nodes      who is alive.
 *
 * All writing is done in exchanges, and the exchanges of all nodes take effect one after another.
 * An exchange must cost what it carries and reports, however much the store has.
 *
 * Strings are any bytes but NUL. What the host passes lives until the call returns, and what the
 * store reports need only live until the callback returns.
 */
#ifndef TICKBOX_STORE_H
#define TICKBOX_STORE_H

#include "plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A host takes only stores that were built for its own version of this contract. */
#define TICKBOX_STORE_VERSION 2

/* ---- Facts --------------------------------------------------------------------------------- */

/* `job` and `name` identify it. Only the host reads the value. */
typedef struct tickbox_fact {
    const char *job; /* "" for a fact of the whole scheduler */
    const char *name;
    const char *value; /* NULL deletes it */

    /* For the people who look into a store; a store need not keep or report these two. */
    const char *status;   /* of a trigger, such as "scheduled"; otherwise NULL */
    tickbox_instant next; /* of a trigger; otherwise TICKBOX_NEVER */

    size_t group; /* see tickbox_exchange; not reported */
} tickbox_fact;

/* ---- Items --------------------------------------------------------------------------------- */

/*
 * The host names lanes as it likes, in the form "CLASS", "CLASS CONDITION" or either with ":TEXT"
 * after it, where a condition is "retrying", "failing" or "paused". These mean something to stores:
 */
#define TICKBOX_LANE_KEYS       "keys"       /* where a submitted key goes */
#define TICKBOX_LANE_SUCCESSORS "successors" /* where it waits while the same key is held */
#define TICKBOX_LANE_FAILED     "failed"     /* pruned by `due`, as records are by their age */
#define TICKBOX_LANE_SCHEDULES  "schedules"  /* stands for several; see tickbox_take */

/*
 * A store that lets applications add schedules directly puts them here, as only a node can judge
 * their settings. A proposal has a key, but does not count as that key's item. Until it is accepted
 * or rejected, only a take from TICKBOX_LANE_SCHEDULES gets the key's pending item. A later submit
 * or cancel makes it void.
 */
#define TICKBOX_LANE_PROPOSALS "proposals"

typedef struct tickbox_item {
    const char *job;
    const char *lane; /* of one that is held, where it came from */
    const char *key;  /* or NULL. A job has one pending and one held item of a key, at most */
    const char *const *data;     /* pairs, or NULL */
    const char *const *schedule; /* the settings of a stored schedule as pairs, or NULL */
    const char *state;   /* only the host reads it; "" for an item that no node has worked on */
    uint64_t id;         /* of its run; any number that is unlikely to come twice */
    uint64_t ticket;     /* from the store: it rises with each arrival, and stays with the item */
    tickbox_instant due; /* a lane is in order of `due`, and then of `ticket` */
    bool relative;       /* `due` moves along when the clock is set */

    /* In TICKBOX_LANE_FAILED, what the run was for, or NULL. They are searched, not reported. */
    const char *failed_key;
    const char *failed_trigger;
} tickbox_item;

/* What a node may have done with an item that it holds. */
typedef enum tickbox_hold {
    TICKBOX_HOLD_NONE,      /* it is pending */
    TICKBOX_HOLD_PERMITTED, /* it may begin one run without telling the store first */
    TICKBOX_HOLD_WAITING,   /* it has no run in progress, and will tell before it begins one */
    TICKBOX_HOLD_RUNNING,
} tickbox_hold;

typedef struct tickbox_claim {
    tickbox_item item;
    tickbox_hold hold;
    bool adopted;    /* it comes from a node that has gone, and `hold` is what that node had */
    bool superseded; /* its key was submitted again or cancelled while it was held */
} tickbox_claim;

/*
 * What becomes of an item that this node holds, which `item.job` and `item.ticket` name. When a
 * hold ends, a successor of its key moves to TICKBOX_LANE_KEYS.
 */
typedef enum tickbox_update_kind {
    TICKBOX_UPDATE_WAITING, /* go on holding it as `item`, with TICKBOX_HOLD_WAITING */
    TICKBOX_UPDATE_RUNNING, /* the same, with TICKBOX_HOLD_RUNNING */
    TICKBOX_UPDATE_RELEASE, /* make it pending as `item` or, if it is superseded, delete it */
    TICKBOX_UPDATE_FINISH,  /* delete it; of `item`, only the job, key and ticket are set */

    /*
     * Go on holding it as `item`, with TICKBOX_HOLD_PERMITTED. The host uses the permit only after
     * this exchange has succeeded, and not if that reports the hold as superseded.
     */
    TICKBOX_UPDATE_PERMITTED,
} tickbox_update_kind;

typedef struct tickbox_update {
    tickbox_item item; /* its key, data and schedule are those that it was claimed with */
    tickbox_update_kind kind;
} tickbox_update;

typedef enum tickbox_request_kind {
    /*
     * Adds `item`. One with a key goes to TICKBOX_LANE_KEYS in place of any that is pending. If the
     * key is held, that hold is superseded, and the item goes to TICKBOX_LANE_SUCCESSORS.
     */
    TICKBOX_REQUEST_SUBMIT,

    /*
     * Deletes the pending item with `item.job` and `item.key`, and supersedes a held one. It is
     * answered DONE if that prevents a run: one was pending, or a hold that was not yet superseded
     * is WAITING, has a schedule, or belongs to a node that has gone.
     */
    TICKBOX_REQUEST_CANCEL,

    /*
     * Deletes the job's item in TICKBOX_LANE_FAILED with `failed_due` and `failed_ticket`, and adds
     * `item`. Does NOTHING if that one is gone, or if the key of `item` is pending or held. With a
     * `replaced_due`, the key must instead be pending, with that `due` and with `item.id`, and not
     * be held; `item` then takes its place.
     */
    TICKBOX_REQUEST_REVIVE,

    /* Deletes pending items and records of `item.job`. Answered AGAIN while there are more. */
    TICKBOX_REQUEST_FORGET,

    /*
     * The verdict on the proposal with `item.ticket`, whose hold the same exchange finishes. Unless
     * it is void, accepting it submits `item` without waiting, and voids the key's earlier ones.
     */
    TICKBOX_REQUEST_ACCEPT,
    TICKBOX_REQUEST_REJECT,
} tickbox_request_kind;

typedef enum tickbox_answer {
    TICKBOX_ANSWER_DONE,
    TICKBOX_ANSWER_NOTHING,

    /* A submit or cancel did nothing, as another live node holds the key PERMITTED. */
    TICKBOX_ANSWER_AGAIN,
} tickbox_answer;

typedef struct tickbox_request {
    tickbox_item item;
    tickbox_request_kind kind;
    tickbox_instant failed_due;
    uint64_t failed_ticket;
    tickbox_instant replaced_due; /* or 0 */
    size_t group;
    size_t tag;            /* tells it from the others of its exchange, also in a repeat */
    tickbox_answer answer; /* the host sets DONE, and the store any other */
} tickbox_request;

/*
 * Claims the first `count` items of a lane, as far as they are due by `until`. With a
 * `from_ticket`, only those count that are due exactly then, from that ticket on. A successor is
 * taken only to be finished, and its key has two holds until then.
 *
 * One take of an exchange may name TICKBOX_LANE_SCHEDULES, which its claims then name too. It is
 * for the job's pending keys that have a schedule, whatever their lane and `due`, and gets those
 * with the lowest tickets from `from_ticket` on, in any order: at least one, if there is one. It
 * passes over successors; when `from_ticket` is 0, it makes them due by `until` instead.
 */
typedef struct tickbox_take {
    const char *job;
    const char *lane;
    tickbox_instant until;
    size_t count;
    tickbox_hold hold; /* PERMITTED or WAITING */
    size_t group;
    uint64_t from_ticket; /* or 0 */
} tickbox_take;

typedef struct tickbox_lane {
    const char *job;
    const char *name;
    uint64_t count;            /* 0 for a lane that has gone */
    tickbox_instant first_due; /* or TICKBOX_NEVER */
} tickbox_lane;

/* ---- News ---------------------------------------------------------------------------------- */

/*
 * How a store brings the host's copy up to date: it reports what has changed since its last call
 * that succeeded, this node's own changes included, and of several values the newest last. What a
 * call reports counts only if the call succeeds. If a callback fails, so must the call.
 */
typedef struct tickbox_news tickbox_news;

struct tickbox_news {
    /* Comes first if the store reports every fact and lane, and not only changes. */
    int (*reset)(tickbox_news *news);

    int (*fact)(tickbox_news *news, const tickbox_fact *fact);
    int (*lane)(tickbox_news *news, const tickbox_lane *lane);

    /* A shared store reports every live node in each call. `claimed` counts its items. */
    int (*node)(tickbox_news *news, uint64_t id, const tickbox_node_status *status);

    /*
     * For exchanges only. A hold of this node is reported as superseded by the exchange that does
     * it or, if that is another node's, by this node's next one; later ones may repeat it.
     */
    int (*refused)(tickbox_news *news, size_t group);
    int (*claimed)(tickbox_news *news, const tickbox_claim *claim); /* a take's, in order */
    int (*superseded)(tickbox_news *news, const char *job, const char *key, uint64_t ticket);
};

/* ---- The exchange -------------------------------------------------------------------------- */

/*
 * One durable transaction, done in the order of these fields.
 *
 * Facts, requests and takes with the same `group`, unless that is 0, happen together or not at all.
 * The group is refused if another node has written one of its facts since this node's last news.
 * A store that cannot tell refuses it too.
 */
typedef struct tickbox_exchange {
    /*
     * The node's id is random, and its first exchange has the sequence number 1. After a failure
     * the host repeats the exchange, perhaps without some requests and facts of no group. If the
     * failed one was committed after all, the store applies nothing, and reports what that one
     * changed, and the same refusals, answers and claims.
     */
    uint64_t node;
    uint64_t sequence;
    tickbox_duration timeout; /* in real time: after it, give up on the connection and fail */
    tickbox_instant now;      /* says how old records are; leases ignore it */

    tickbox_duration clock_step; /* is added to `due` of pending items that are relative */

    const tickbox_update *updates; /* at most one for an item */
    size_t update_count;
    tickbox_request *requests; /* in order; several may name one key */
    size_t request_count;
    const tickbox_fact *facts; /* at most one for a fact */
    size_t fact_count;
    const tickbox_record *const *records;
    size_t record_count;
    const tickbox_take *takes; /* at most one for a lane */
    size_t take_count;
    bool adopt; /* claims what is held by nodes that have gone, whatever its job */

    /* The store sets these. */
    tickbox_duration revisit;   /* the real time until it has something to do, or TICKBOX_FOREVER */
    tickbox_instant store_time; /* on the clock of its leases, or TICKBOX_NEVER */
} tickbox_exchange;

/* ---- Reading ------------------------------------------------------------------------------- */

/* Selects records, the newest first. A position rises with each record that is stored. */
typedef struct tickbox_record_query {
    const char *job;       /* NULL for all */
    const char *key;       /* NULL for all; only with a job */
    const char *run;       /* an id, or NULL for all; only with a job, and without a key */
    tickbox_instant since; /* those that ended then or later */
    bool failures;         /* only `failed`, `timed-out`, `crashed` and `lost` */
    uint64_t before;       /* those with a lower position */
    size_t limit;
} tickbox_record_query;

/*
 * Selects a job's items: with a key, the pending and the held one; otherwise those of a lane, or
 * with no lane those that are held, in order of `due` and ticket from after the given ones.
 */
typedef struct tickbox_item_query {
    const char *job;
    const char *key;
    const char *lane;
    tickbox_instant after_due;
    uint64_t after_ticket;
    size_t limit;

    /* At most one of these is set, and only with TICKBOX_LANE_FAILED: the items that have it. */
    uint64_t failed_id;
    const char *failed_key;
    const char *failed_trigger;
} tickbox_item_query;

/* A result other than 0 fails the read. */
typedef int tickbox_record_reader(const tickbox_record *record, uint64_t position, void *argument);
typedef int tickbox_item_reader(const tickbox_claim *claim, void *argument);

/* ---- The functions ------------------------------------------------------------------------- */

typedef enum tickbox_store_access {
    TICKBOX_STORE_TO_RUN,  /* it creates the database, or migrates an older one */
    TICKBOX_STORE_TO_EDIT, /* for one command: it refuses an older one, which may be in use */
    TICKBOX_STORE_TO_READ, /* it changes nothing, and makes no exchange */
} tickbox_store_access;

/* The host sets the defaults: for one node, with no lease. */
typedef struct tickbox_store_traits {
    bool shared; /* several nodes may use it at one time */

    /*
     * A node has gone once it is destroyed, or another node's exchange finds that it has made none
     * for this long, and it never comes back. The store may skip a renewal that comes within a
     * twentieth of this after the last. In a store that is not shared, every other node has gone.
     */
    tickbox_duration lease;
} tickbox_store_traits;

/*
 * `open` comes first. The host never calls under a lock. It makes one call at a time of the two
 * reads, and beside that, on another thread, one at a time of the rest; neither may delay the
 * other. After a failure, the next call tries afresh.
 */
typedef struct tickbox_store_functions {
    uint32_t version; /* TICKBOX_STORE_VERSION */

    int (*open)(const tickbox_host *host, void *instance, const char *node_name,
                tickbox_store_access access, tickbox_store_traits *traits, tickbox_error *error);

    /* Reports everything and writes nothing. It must work on a full disk. */
    int (*look)(const tickbox_host *host, void *instance, tickbox_news *news, tickbox_error *error);

    /*
     * Fails with -ESTALE, having done nothing, if the node has gone. An earlier try that went
     * unanswered may have been committed, so the host drops the batch, and takes a new id.
     */
    int (*exchange)(const tickbox_host *host, void *instance, tickbox_exchange *exchange,
                    tickbox_news *news, tickbox_error *error);

    /*
     * For a shared store; otherwise NULL. The first is asked before each wait, and gives -1 or a
     * descriptor that becomes readable when somebody else has written. The second is called before
     * each wait and after one that the descriptor ended. It never blocks, returns whether there is
     * reason for an exchange, and may name jobs that it expects to have new keys that are due.
     */
    int (*wake_fd)(const tickbox_host *host, void *instance);
    bool (*has_news)(const tickbox_host *host, void *instance, tickbox_sentence_visitor *expect,
                     void *argument);

    /* Each costs what it returns, and gives up on a database that is silent for some seconds. */
    int (*read_records)(const tickbox_host *host, void *instance, const tickbox_record_query *query,
                        tickbox_record_reader *read, void *argument, tickbox_error *error);
    int (*read_items)(const tickbox_host *host, void *instance, const tickbox_item_query *query,
                      tickbox_item_reader *read, void *argument, tickbox_error *error);
} tickbox_store_functions;

/* Defines the export, as the macros of plugin.h do. */
#define TICKBOX_STORE_PLUGIN(name, help, type, options, init, destroy, functions)                  \
    TICKBOX_PLUGIN(TICKBOX_PLUGIN_STORE, name, help, type, options, init, destroy, &(functions))

#ifdef __cplusplus
}
#endif

#endif
