/* Events: records and output on their way to the history and the listeners. The lock is held. */
#ifndef TB_JOB_EVENT_H
#define TB_JOB_EVENT_H

#include "engine/engine.h"

struct tb_job;
struct tb_jobs;

/* Immutable once it is published. References are taken and dropped with or without the lock. */
struct tb_event {
    atomic_size_t references;
    size_t size;
    uint64_t sequence; /* of a record, in the order of publishing */
    tickbox_event kind;
    bool last_try; /* of a record: no other with its id will follow */
    tickbox_record record;
    tickbox_stored_record stored;
    struct tb_event *next; /* in a batch for the store */
    char strings[];
};

enum { TB_HISTORY_RECORDS = 10000 };

struct tb_events {
    struct tb_link listeners;
    _Atomic unsigned wanted; /* the kinds that some listener wants; read without the lock */
    size_t undelivered;      /* the listeners that are behind */
    pthread_cond_t delivered;
    struct tb_event **history; /* a ring, if there is no store */
    uint64_t record_count;
};

/* ---- event.c ---- */

/* Needs no lock. NULL without memory. */
struct tb_event *tb_event_new(tickbox_event kind, const tickbox_record *record);
struct tb_event *tb_event_ref(struct tb_event *event);
void tb_event_unref(struct tb_event *event);

/* Publishes a record, at once or when the store has it. */
void tb_record(struct tb_job *job, const tickbox_record *record, bool last_try);

/* Gives a record to the history, the listeners and whoever waits for it. `job` may be NULL. */
void tb_record_publish(struct tb_jobs *jobs, struct tb_job *job, struct tb_event *event);

/* Gives any other event to the listeners. */
int tb_announce(struct tb_jobs *jobs, tickbox_event kind, const tickbox_record *record);

/* ---- listener.c ---- */

void tb_listeners_send(struct tb_jobs *jobs, struct tb_event *event);

/*
 * For a run that is about to print: gives listeners that are far behind a moment to catch up, so
 * that one that is merely slower than a flood loses nothing. Drops the lock.
 */
void tb_listeners_yield(struct tb_jobs *jobs);

/* For a scheduler without a thread. The second drops the lock. */
bool tb_listeners_need_loop(const tickbox_scheduler *scheduler);
void tb_listeners_deliver(tickbox_scheduler *scheduler);

/* Lets their threads see that the scheduler quits. */
void tb_listeners_dismiss(struct tb_jobs *jobs);

/* Without the lock, after their threads have ended. */
void tb_listeners_free(struct tb_jobs *jobs);

#endif
