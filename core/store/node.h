/*
 * This scheduler as a node of a store. The scheduler's lock guards everything in this folder, and
 * every function wants it held unless it says otherwise.
 *
 * The node has a copy of the store's facts and lanes, and decides from that. One thread makes
 * exchange after exchange: it seals all that has changed into a batch, with claims for what is due,
 * and applies the news that comes back. Claimed work follows the same policy as any other, and goes
 * back to the store as soon as it has no run.
 */
#ifndef TB_STORE_NODE_H
#define TB_STORE_NODE_H

#include "job/backend.h"
#include "store/batch.h"
#include "store/lease.h"
#include "store/news.h"

enum { TB_QUEUES = TB_MAX_EXECUTOR_NAMES + 1 };

/* How many runs started lately, which tells how many are worth claiming ahead. */
struct tb_start_rate {
    tb_elapsed since;
    size_t current;
    size_t previous;
};

/* What the jobs of one executor have claimed, and which of them want more. */
struct tb_executor_load {
    size_t runs; /* that are in progress, or could be if there were a thread for them */
    size_t running;
    struct tb_start_rate rate;
    tb_elapsed idle_since;    /* when `runs` last became 0 */
    tickbox_duration starved; /* all the time that it has been idle during exchanges */
    struct tb_link wanting;   /* jobs, in turn */
    size_t wanting_count;
    struct tb_link link;       /* in the store, while a job is wanting */
    struct tb_link candidates; /* claims that came without a permit and may yet get one */
};

/* What the store has of one job, which may be absent here. It keeps that job from being freed. */
struct tb_stored_job {
    struct tb_link link;
    struct tb_store *store;
    struct tb_job *job; /* NULL in the one that has the facts of the whole scheduler */
    const char *name;

    struct tb_table facts;
    struct tb_link node_facts;    /* those that go with a node; see peers.h */
    size_t awaited_runs;          /* among those */
    struct tb_array data_changes; /* from news that is being applied */

    struct tb_table lanes_by_name;
    struct tb_link lanes;
    struct tb_link due_lanes;
    struct tb_link sent_lanes;

    struct tb_table triggers_by_name;
    struct tb_link triggers;
    struct tb_link due_triggers;
    size_t retiring;  /* triggers that are removed, and may still fire on some node */
    size_t overruled; /* triggers that this node has, and another has removed */

    uint64_t owner;                 /* the node that may run it, if it is exclusive; or 0 */
    tickbox_instant owner_gone_at;  /* when this node last found that to be one that has gone */
    tickbox_instant key_resumed_at; /* when the pause of one of its keys last ended */
    size_t claims;
    size_t key_claims;         /* of those, for keys */
    size_t one_shot_claims;    /* of those, for all but triggers */
    size_t changes;            /* that are on their way to the store */
    tb_elapsed recalled_until; /* no start permits before then */

    struct tb_executor_load *load; /* that has its runs, and itself while it is wanting */
    size_t runs;                   /* its part of that load's */
    struct tb_start_rate rate;
    struct tb_link wanting_link;

    struct tb_link replan_link; /* while it has that fact */
    uint64_t replanned_to;      /* the ticket of the last schedule that this node claimed for it */

    struct tb_link touched_link; /* while the next batch has to look at it */
    struct tb_link sent_link;    /* while the sealed batch has a group or a take for it */
    size_t group;                /* in that batch, or 0 */
    bool claims_ownership;       /* in that batch */
    bool has_new_record;
    bool has_new_success;
    bool has_had_items;
    bool has_told_of_a_wait;
    bool has_facts_of_gone_nodes;
    bool is_being_emptied; /* it was removed by a call, and its items are being cancelled */
};

struct tb_store {
    struct tb_jobs *jobs;
    tickbox_scheduler *scheduler;
    struct tb_instance instance;
    const tickbox_store_functions *functions;
    tickbox_store_traits traits;
    pthread_mutex_t reading; /* one read at a time; never taken with the scheduler's lock */
    bool read_only;
    bool closed; /* there will be no more exchanges */
    tb_elapsed opened_at;

    /* The copy. */
    struct tb_stored_job whole;
    struct tb_link stored_jobs;
    struct tb_array nodes; /* of struct tb_live_node, this one included */
    struct tb_arena node_names;
    size_t peers;
    uint64_t generation; /* rises with each report of everything */

    /* What the next batch has to see to. */
    struct tb_link dirty_facts;
    struct tb_link dirty_claims;
    struct tb_link unsettled_triggers;
    struct tb_link unsettled_lanes;
    struct tb_link touched_jobs;
    struct tb_link changes;
    size_t awaited_changes;   /* here and in the batch: those that a caller waits for */
    size_t postponed_changes; /* the same: those that wait for another node */
    struct tb_array records;  /* references to events */
    tickbox_instant locks_sealed_at;
    struct tb_link proposals; /* claims; see proposals.h */

    /* These are for clock_steps.h. */
    tickbox_duration clock_step; /* that the next batch has the items follow */
    tickbox_duration held_step;  /* that they follow only once the store has confirmed the clock */
    bool was_in_step;            /* the items go by this node's clock, but for those two */

    /* These are for replan.h. */
    struct tb_link replanning_jobs;
    bool has_new_calendars;
    bool has_new_planners; /* one may have joined or gone */

    /* Claims. */
    size_t claims;
    struct tb_link permits; /* claims, the oldest first */
    size_t permit_count;
    struct tb_link unused; /* claims whose next run has not begun, the oldest first */
    struct tb_alarm lapse_alarm;
    struct tb_alarm expiry_alarm; /* for what nodes that have gone were asked; see peers.h */
    struct tb_link loads;         /* those with a job that is wanting */
    struct tb_executor_load *load_of[TB_QUEUES];

    /* The thread. */
    struct tb_lease lease;
    struct tb_batch batch;
    struct tb_news news;
    uint64_t committed; /* exchanges; the sealed batch is the one after them */
    int wake_fd;
    bool asleep;
    bool wanted;      /* there is reason for an exchange */
    bool wanted_soon; /* the same, but more is about to join it */
    bool is_retry_due;
    int64_t calling_since; /* on the monotonic clock, during a call; or TICKBOX_NEVER */
    struct tb_alarm rest_alarm;
    struct tb_link starters; /* the threads of runs that await their commit */
    pthread_cond_t progress; /* an exchange has ended */
    unsigned failures;       /* in a row */
    tickbox_error problem;
};

static inline struct tb_store *tb_store_of(const struct tb_jobs *jobs)
{
    return jobs->kept;
}

static inline struct tb_stored_job *tb_stored_job_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_stored_job, link);
}

/* The number of the exchange that will carry a change which is made now. */
static inline uint64_t tb_store_next_exchange(const struct tb_store *store)
{
    return store->committed + (store->batch.is_sealed ? 2 : 1);
}

/* Whether this node may claim work and settle triggers. */
static inline bool tb_store_is_working(const struct tb_store *store)
{
    return store->scheduler->started && store->lease.has_joined && !store->lease.clock_is_off &&
           store->held_step == 0 && !store->closed;
}

void tb_stored_job_init(struct tb_stored_job *stored, struct tb_store *store, struct tb_job *job);

/*
 * Both make it if there is none, the second with its job; or give NULL. "" is the whole scheduler.
 */
struct tb_stored_job *tb_stored_job_attach(struct tb_store *store, struct tb_job *job);
struct tb_stored_job *tb_stored_job_obtain(struct tb_store *store, const char *name);

/* Has the next batch bring its facts up to date, and free it if nothing is left of it. */
void tb_stored_job_touch(struct tb_stored_job *stored);

/* Looks again at all its triggers and lanes, after something that concerns them all has changed. */
void tb_stored_job_review(struct tb_stored_job *stored);
void tb_store_review(struct tb_store *store);

/* The last step of a batch for each job that was touched. */
int tb_stored_jobs_seal(struct tb_store *store);

/* Frees all that it has, but not itself. */
void tb_stored_job_clear(struct tb_stored_job *stored);

#endif
