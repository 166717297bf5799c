/*
 * Which job to look at next. The items stay in the database; the agenda only knows when the first
 * trigger and the first one-shot of each offered job are due, so that an exchange costs nothing for
 * a job that has nothing to do. It is a cache: whatever is in doubt is read again.
 */
#ifndef STORES_SQLITE_AGENDA_H
#define STORES_SQLITE_AGENDA_H

#include "../common.h"

enum lane_kind { LANE_TRIGGERS, LANE_ONE_SHOTS, LANE_KINDS };

/* Where an item stands in the order of claims. */
struct place {
    tickbox_instant due;
    int64_t row;
    int priority;
};

/* The items of one kind and job that could be claimed. */
struct lane {
    struct job *job;
    struct place first;
    tickbox_instant served; /* when it last had a claim; its older items queue up from then */
    uint64_t turn;          /* the same, counted in lanes served */
    size_t position;        /* in its heap, from 1; 0 if it is in none */
    bool ready;             /* whether that heap is its queue's */
};

struct job {
    const char *name;
    struct job *next_doubtful;
    struct lane lanes[LANE_KINDS];
    uint64_t round;   /* the last round of claims that had one of its items */
    size_t one_shots; /* claimed in that round */
    unsigned queue;
    bool presume;
    bool paused;
    bool doubtful; /* `paused` and its lanes must be read again; they are in no heap */
    bool withdrawn;
};

/* All zero is empty. */
struct agenda {
    struct roster jobs;
    struct job *doubtful;
    struct buffer waiting; /* a heap of the lanes that are not due yet */
    struct buffer ready;   /* for each queue, a struct buffer: a heap of the lanes that are due */
    tickbox_instant now;
    uint64_t turns;
    bool failed; /* memory ran out, and a lane may be missing until agenda_doubt_all() */
};

/* Below zero if `left` goes first. */
int place_compare(const struct place *left, const struct place *right);

void agenda_offer(struct agenda *agenda, const tickbox_offer *offer);

/* Says that the job's items have changed. `job` may be NULL. */
void agenda_doubt(struct agenda *agenda, struct job *job);
void agenda_doubt_all(struct agenda *agenda);

/* Takes a job that is in doubt, whose lanes the caller then reads and puts back; or NULL. */
struct job *agenda_take_doubtful(struct agenda *agenda);

/* Files a lane by its first item, moving it if it is filed already. */
void agenda_put(struct agenda *agenda, struct lane *lane);

/* Makes the lanes ready that are due at `now`. */
void agenda_advance(struct agenda *agenda, tickbox_instant now);

/* Takes the ready lane of a queue whose turn it is, to put back later; or NULL. */
struct lane *agenda_take_ready(struct agenda *agenda, size_t queue);

/* Sends a lane that was taken behind all that is due by now, so that a backlog starves nobody. */
void agenda_note_served(struct agenda *agenda, struct lane *lane);

tickbox_instant agenda_next_due(const struct agenda *agenda);
void agenda_free(struct agenda *agenda);

#endif
