/*
 * A cursor: how far an item has got in its schedule. It is all that a store has to keep of a
 * trigger. These functions take the item that has the cursor, and none of them plans it.
 */
#ifndef TB_JOB_CURSOR_H
#define TB_JOB_CURSOR_H

#include "job/spec.h"

struct tb_item;
struct tb_job;

/* Stores keep the numbers of these two enums. */
enum tb_cursor_state {
    TB_CURSOR_NEW = 0,
    TB_CURSOR_ACTIVE = 1,
    TB_CURSOR_DORMANT = 2, /* its job is disabled; it keeps its phase and count */
    TB_CURSOR_DROPPED = 3, /* a file no longer has it, and may have it under another name */
    TB_CURSOR_REMOVED = 4, /* by a call */
};

/* What has held up the next firing, where that cannot be told afterwards. */
enum tb_delay {
    TB_DELAY_NONE = 0,
    TB_DELAY_LEFT_OUT = 1,
    TB_DELAY_NODE_GONE = 2,
    TB_DELAY_UNDEFINED = 3, /* no scheduler had the trigger */
    TB_DELAY_LOCK = 4,
    TB_DELAY_PAUSED = 5,     /* its key, or a trigger that has been removed since */
    TB_DELAY_UNREADABLE = 6, /* a scheduler could not read its stored schedule */
    TB_DELAY_IN_LINE = 7,    /* behind a run of its job that waited for locks */
};

struct tb_cursor {
    struct tb_pairs *settings;             /* of a stored schedule, a reference; or NULL */
    struct tb_job_spec *owner;             /* a reference, which keeps `trigger` alive */
    const struct tb_trigger_spec *trigger; /* NULL if this scheduler lacks the definition */

    enum tb_cursor_state state;
    enum tb_delay delay;
    uint64_t definition; /* this and the next are of the schedule that the rest belongs to */
    uint64_t phase_hash;
    tickbox_instant nominal;  /* the item's `due` without its jitter */
    tickbox_instant previous; /* the nominal time of the last firing that was used up; or 0 */
    tickbox_instant anchor;
    tickbox_instant not_before;   /* when a late firing may start; or 0 */
    tickbox_instant changed_at;   /* when it last moved on, or stopped */
    tickbox_duration clock_steps; /* in a store: the sum of those that it has followed */
    uint64_t fired;               /* the firings before the next */
    bool catching_up;             /* under `misfire = run-all` */
    bool failing;                 /* its last firing failed for good */
    bool is_unreadable;           /* the last reading of `settings` failed; not stored */
};

/* A cursor that was changed, or last fired, further in the future than this is not believed. */
#define TB_LONGEST_STEP_BACK (24 * TICKBOX_HOUR)

bool tb_cursor_is_believed(const struct tb_cursor *cursor, tickbox_instant now);

#define TB_CAUSE_EDITED "its trigger was changed or removed"

/* Only tells the cursor the definition that it was planned by. Takes a reference to `owner`. */
void tb_cursor_bind(struct tb_item *item, struct tb_job_spec *owner,
                    const struct tb_trigger_spec *trigger);

/*
 * Makes the cursor follow `trigger`, which has been in force from `since` on. It keeps its phase
 * and count as far as the definition allows. Firings that it owed and drops get a `cancelled`
 * record.
 */
void tb_cursor_follow(struct tb_item *item, struct tb_job_spec *owner,
                      const struct tb_trigger_spec *trigger, tickbox_instant since);

/* Ends its firings from `since` on. Those that it owed get a record, unless `cause` is NULL. */
void tb_cursor_stop(struct tb_item *item, enum tb_cursor_state state, tickbox_instant since,
                    const char *cause);

/* Stops it as disabled, dropped or removed; the last two also end its retries. */
void tb_cursor_retire(struct tb_item *item, enum tb_cursor_state state, tickbox_instant since);

/* Lets a job know of a cursor that is dropped or removed, so that no instant fires twice. */
void tb_cursor_bequeath(const struct tb_cursor *cursor, struct tb_job *job);

/* Makes the firing at `nominal` the next. */
void tb_cursor_set_next(struct tb_item *item, tickbox_instant nominal);

/* Moves on from the next firing, which starts or else is dropped. */
void tb_cursor_consume(struct tb_item *item, tickbox_instant now, bool starts);

/* A firing has had its last attempt, which is what `fixed-delay` counts from. */
void tb_cursor_conclude(struct tb_item *item, tickbox_instant now);

void tb_cursor_follow_clock(struct tb_item *item, tickbox_duration step);

/* tb_trigger_planned() for this item. */
tickbox_instant tb_cursor_jitter(const struct tb_item *item, tickbox_instant from);

#endif
