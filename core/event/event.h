/* An event: a record or a line of output, on its way to the history and the listeners. */
#ifndef TB_EVENT_EVENT_H
#define TB_EVENT_EVENT_H

#include <stdatomic.h>
#include <stdlib.h>
#include <tickbox/tickbox.h>

/* Immutable once it is published. References are taken and dropped with or without the lock. */
struct tb_event {
    atomic_size_t references;
    size_t size;
    uint64_t sequence; /* of a record in the history that memory keeps */
    tickbox_event kind;
    bool is_final; /* of a record: no further attempt follows it */
    tickbox_record record;
    char strings[];
};

static inline bool tb_outcome_is_failure(tickbox_outcome outcome)
{
    return outcome == TICKBOX_OUTCOME_FAILED || outcome == TICKBOX_OUTCOME_TIMED_OUT ||
           outcome == TICKBOX_OUTCOME_CRASHED || outcome == TICKBOX_OUTCOME_LOST;
}

/* Copies the record. NULL without memory. */
struct tb_event *tb_event_new(tickbox_event kind, const tickbox_record *record);

/* Both allow NULL. */
static inline struct tb_event *tb_event_ref(struct tb_event *event)
{
    if (event)
        atomic_fetch_add(&event->references, 1);
    return event;
}

static inline void tb_event_unref(struct tb_event *event)
{
    if (event && atomic_fetch_sub(&event->references, 1) == 1)
        free(event);
}

/* Lets go of the event in `*place`, and takes a reference to `event` in its stead. */
static inline void tb_event_replace(struct tb_event **place, struct tb_event *event)
{
    struct tb_event *const old = *place;

    *place = tb_event_ref(event);
    tb_event_unref(old);
}

#endif
