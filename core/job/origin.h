/* Where a single run comes from, for those that have more to tell than a time and data. */
#ifndef TB_JOB_ORIGIN_H
#define TB_JOB_ORIGIN_H

#include "event/event.h"

/* Stores keep these numbers. */
enum tb_origin_kind {
    TB_ORIGIN_PLAIN = 0,
    TB_ORIGIN_SCHEDULE = 1, /* `key` is that of a stored schedule */
    TB_ORIGIN_BACKFILL = 2, /* it goes through the firings from `from` to before `until` */
};

/* Immutable and shared. Whatever does not apply is NULL. */
struct tb_origin {
    atomic_size_t references;
    enum tb_origin_kind kind;
    tickbox_instant from;
    tickbox_instant until;
    const char *cause;       /* a follower's sentence about its parent */
    const char *trigger;     /* the trigger that it runs for */
    const char *key;         /* the key that it runs for, though it is not that key's item */
    const char *planned;     /* for tickbox_run_planned_text(), in place of its own time */
    const char *node;        /* the only node that may run it; see startup.h */
    struct tb_event *parent; /* a reference to the record of the run that it follows */
    char strings[];
};

/* Copies all but `references`. NULL without memory. */
struct tb_origin *tb_origin_new(const struct tb_origin *model);

/* Both allow NULL, and need no lock. */
struct tb_origin *tb_origin_ref(struct tb_origin *origin);
void tb_origin_unref(struct tb_origin *origin);

#endif
