/*
 * An item: something that comes due. It knows only its next firing, and the firings that are open.
 * Whatever else has come due meanwhile is worked out when a run is about to start, so a backlog
 * needs no memory and no wake-ups.
 */
#ifndef TB_JOB_ITEM_H
#define TB_JOB_ITEM_H

#include "job/cursor.h"
#include "job/job.h"
#include "job/origin.h"

enum tb_item_kind {
    TB_ITEM_TRIGGER,
    TB_ITEM_KEY, /* a keyed one-shot or, with a cursor, a stored schedule */
    TB_ITEM_RUN, /* any other single run */
};

/* Which pauses hold an item. */
enum tb_urgency {
    TB_URGENCY_NORMAL, /* all */
    TB_URGENCY_ALERT,  /* all but the pause of everything */
    TB_URGENCY_URGENT, /* none */
};

/* What an item is doing about its next run. It may have runs in progress in any state. */
enum tb_item_state {
    TB_ITEM_RESTING,  /* it has none, or its backend is about to take it */
    TB_ITEM_SLEEPING, /* its alarm is set */
    TB_ITEM_BLOCKED,  /* it is due, and may not start; whatever lifts that plans it again */
    TB_ITEM_QUEUED,   /* its run waits in an executor or for the hook */
};

enum tb_firing_state {
    TB_FIRING_RUNNING,
    TB_FIRING_RETRYING, /* its next attempt is due at `due` */
    TB_FIRING_LOST,     /* recorded so by a scheduler that lacks the job, and its `recover` */
};

/* A firing that has started, and has not had its last attempt. */
struct tb_open_firing {
    struct tb_link link;
    struct tb_pairs *data; /* of its trigger or one-shot */
    uint64_t id;
    tickbox_instant planned;
    tickbox_duration jitter; /* the part of `planned` that is jitter */
    tickbox_instant due;
    unsigned attempts; /* that have started */
    unsigned failures;
    unsigned crashes; /* in a row: attempts whose scheduler died */
    enum tb_firing_state state;
    bool is_last;         /* the attempt in progress gets no retry, as what fired it has gone */
    bool owes_on_start;   /* no attempt is known to have started, so none has started these */
    bool is_postponed;    /* its last run asked to come back later */
    bool was_interrupted; /* the attempt in progress is the last, however it ends */
};

struct tb_item {
    struct tb_link link;      /* in its job */
    struct tb_link wait_link; /* while it is queued or blocked */
    struct tb_entry entry;    /* its name is NULL while it is in no table */
    struct tb_job *job;       /* NULL until it is attached */
    struct tb_claim *claim;   /* the backend's */
    enum tb_item_kind kind;
    enum tb_item_state state;
    enum tb_urgency urgency;

    /* Its next firing. */
    bool relative;      /* `due` moves along when the clock is set */
    bool counts_as_key; /* in its job's `pending_keys` */
    bool counts_as_retry;
    bool counts_as_failing;
    bool has_usual_size; /* so that its memory can be kept as a spare */
    bool has_failed;     /* for good, at `due`; it is only kept to be retried */
    tickbox_instant due; /* TICKBOX_NEVER if there is none */
    uint64_t id;
    struct tb_pairs *data;
    struct tb_origin *origin; /* a reference, or NULL */
    struct tb_cursor *cursor; /* NULL unless it follows a schedule */
    tb_elapsed noticed; /* when a backend saw it come due, if it fetched the item after that */

    struct tb_link firings; /* the open ones */
    size_t running;
    struct tb_job_run *queued;
    struct tb_lock_wait *lock_wait; /* for the locks that its next run needs; or NULL */
    struct tb_alarm alarm;
    size_t heap_place;

    /* A key that is submitted again during its run gets an item that waits for this one to go. */
    struct tb_item *successor;
    struct tb_item *predecessor;

    struct tb_open_firing own_firing; /* saves an allocation; free unless it is listed */
    char name[];                      /* of its trigger or key; empty for a run */
};

static inline struct tb_item *tb_item_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_item, link);
}

static inline struct tb_item *tb_waiting_item_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_item, wait_link);
}

static inline struct tb_open_firing *tb_firing_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_open_firing, link);
}

static inline bool tb_item_is_stored_schedule(const struct tb_item *item)
{
    return item->kind == TB_ITEM_KEY && item->cursor;
}

static inline bool tb_item_is_backfill(const struct tb_item *item)
{
    return item->origin && item->origin->kind == TB_ORIGIN_BACKFILL;
}

/* ---- Lifetime; an item that is not attached needs no lock ---- */

/* It has no firing, and belongs to no job yet. NULL without memory. */
struct tb_item *tb_item_new(enum tb_item_kind kind, const char *name, bool has_cursor);

/* The same for a keyed one-shot, faster. This one needs the lock. */
struct tb_item *tb_item_new_one_shot(struct tb_jobs *jobs, const char *key);

/* Adds it to the job, under its name unless it has a predecessor. It does not plan the item. */
void tb_item_attach(struct tb_item *item, struct tb_job *job);

/* Takes it out of its job's table, so that its name is free for another. */
void tb_item_unname(struct tb_item *item);

/* It must have no run in progress. NULL is allowed. */
void tb_item_free(struct tb_item *item);

/* The item of a job's key or trigger, or NULL. */
struct tb_item *tb_item_find(const struct tb_job *job, enum tb_item_kind kind, const char *name);

/* ---- Open firings ---- */

/* Adds one that is all zero, and returns it. NULL without memory. */
struct tb_open_firing *tb_item_add_firing(struct tb_item *item);

/* Opens the next firing in `firing`, which is listed or not, and moves the item on from it. */
void tb_item_open_firing(struct tb_item *item, struct tb_open_firing *firing, uint64_t id,
                         tickbox_instant now);

void tb_item_close_firing(struct tb_item *item, struct tb_open_firing *firing);

/* The open firing whose next attempt comes first, or NULL. */
static inline struct tb_open_firing *tb_item_next_retry(const struct tb_item *item)
{
    struct tb_open_firing *first = NULL;

    TB_LIST_EACH (link, &item->firings) {
        struct tb_open_firing *const firing = tb_firing_at(link);

        if (firing->state == TB_FIRING_RETRYING && (!first || firing->due < first->due))
            first = firing;
    }
    return first;
}

/* ---- What it has pending; none of these plans the item ---- */

/* When it next wants a run, whatever may hinder that; or TICKBOX_NEVER. */
static inline tickbox_instant tb_item_due(const struct tb_item *item)
{
    const struct tb_open_firing *const retry = tb_item_next_retry(item);

    if (retry)
        return retry->due;
    return item->cursor ? TB_MAX(item->due, item->cursor->not_before) : item->due;
}

/* The planned time of its oldest firing that waits because it was postponed; or 0. */
tickbox_instant tb_item_postponed_since(const struct tb_item *item);

/* The id that its next firing will have. */
uint64_t tb_item_next_id(const struct tb_item *item);

/* Gives up its retries, with `cancelled` records unless `cause` is NULL, and allows no more. */
void tb_item_cancel_retries(struct tb_item *item, const char *cause);

/* The same, and for its next firing too. Returns whether it had anything pending. */
bool tb_item_cancel(struct tb_item *item, const char *cause);

/* Moves what should move when the clock is set. */
void tb_item_follow_clock(struct tb_item *item, tickbox_duration step);

#endif
