/* Delivering events to listeners. The scheduler's lock is held unless a function says otherwise. */
#ifndef TB_EVENT_LISTENERS_H
#define TB_EVENT_LISTENERS_H

#include "engine/engine.h"
#include "event/event.h"

struct tb_listeners {
    tickbox_scheduler *scheduler;
    struct tb_link all;
    _Atomic unsigned wanted; /* the kinds that some listener wants; read without the lock */
    size_t behind;           /* the listeners that have events to deliver */
    pthread_cond_t delivered;
};

/* Makes these the scheduler's listeners. */
void tb_listeners_init(struct tb_listeners *listeners, tickbox_scheduler *scheduler);

/* Without the lock, after their threads have ended. */
void tb_listeners_free(struct tb_listeners *listeners);

void tb_listeners_send(struct tb_listeners *listeners, struct tb_event *event);

/* Makes an event and sends it, if anybody wants it. One that is lost is counted. */
int tb_listeners_announce(struct tb_listeners *listeners, tickbox_event kind,
                          const tickbox_record *record);

/*
 * For a run that is about to print: gives listeners that are far behind a moment to catch up, so
 * that one that is merely slower than a flood loses nothing. Drops the lock.
 */
void tb_listeners_yield(struct tb_listeners *listeners);

/* For the loop, which serves the listeners that have no thread. The second drops the lock. */
bool tb_listeners_need_loop(const tickbox_scheduler *scheduler);
void tb_listeners_deliver(tickbox_scheduler *scheduler);

/* Lets their threads see that the scheduler quits. */
void tb_listeners_dismiss(tickbox_scheduler *scheduler);

#endif
