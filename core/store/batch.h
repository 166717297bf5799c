/* What one exchange carries. It is sealed under the lock, and sent without it until it commits. */
#ifndef TB_STORE_BATCH_H
#define TB_STORE_BATCH_H

#include "util/arena.h"
#include "util/list.h"
#include "util/text.h"

#include <tickbox/store.h>

struct tb_store;
struct tb_stored_job;

struct tb_batch {
    bool is_sealed;
    bool settles; /* it has a step towards settling a trigger or emptying a lane */
    bool adopts;
    bool takes_schedules;
    bool notes_calendars;
    tickbox_duration clock_step;
    size_t group_count;
    int64_t first_sent; /* this and the next are on the scheduler's clock */
    int64_t committed_at;
    tickbox_instant sealed_at;

    /* The arrays of tickbox_exchange, and the memory of their strings. */
    struct tb_array updates;
    struct tb_array requests;
    struct tb_array facts;
    struct tb_array records;
    struct tb_array takes;
    struct tb_arena strings;

    /* What they came from, to see to when the exchange is over. */
    struct tb_array events; /* references */
    struct tb_link changes;
    struct tb_link sent_facts;
    struct tb_link sent_jobs;
    struct tb_link sent_triggers;
    struct tb_link proposed_locks;

    struct tb_text scratch;
};

void tb_batch_init(struct tb_batch *batch);

/* Gathers all that is to be sent. After -ENOMEM, the next call goes on where this one stopped. */
int tb_batch_seal(struct tb_store *store);

/* Points an exchange at the batch's contents. */
void tb_batch_present(const struct tb_batch *batch, tickbox_exchange *exchange);

/* The batch is committed, and its news applied: publishes its records and answers its requests. */
void tb_batch_commit(struct tb_store *store);

/* Drops the batch and all that waits to be sent. Returns how many records that loses. */
size_t tb_batch_discard(struct tb_store *store);

/* Whether anything is still to be saved. */
bool tb_batch_has_work(const struct tb_store *store);

/* Lists the job as sent. The second returns the number of its group, too. */
void tb_batch_note_job(struct tb_stored_job *stored);
size_t tb_batch_group(struct tb_stored_job *stored);

/* An empty text, which lasts until the next call. */
struct tb_text *tb_batch_scratch(struct tb_store *store);

#endif
