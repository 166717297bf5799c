/*
 * Between the shares of locks and their facts, whose value is, in the fields of fields.h:
 *
 *     held reserved waiting-since holder period number-of-starts {instant}...
 */
#include "store/locks.h"

#include "job/lock_room.h"
#include "store/fields.h"
#include "store/live_nodes.h"
#include "store/starts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void write_share(struct tb_text *text, const struct tb_lock_share *share,
                        uint64_t more_starts, tickbox_instant now)
{
    tb_write_number(text, (int64_t)share->held);
    tb_write_number(text, (int64_t)share->reserved);
    tb_write_number(text, share->waiting_since);
    tb_write_string(text, share->holder);
    tb_write_number(text, share->period);
    tb_write_number(text, (int64_t)(share->start_count + more_starts));
    for (size_t i = 0; i < share->start_count + more_starts; i++)
        tb_write_number(text, i < share->start_count ? share->starts[i] : now);
}

/* What cannot be read counts as nothing. */
static struct tb_lock_share read_share(const struct tb_fact *fact, struct tb_arena *memory)
{
    struct tb_reader reader = {.next = fact->value};
    const tickbox_instant latest = tb_starts_latest_of_others(fact->stored->store);
    struct tb_lock_share share = {0};

    share.held = (uint64_t)tb_read_number(&reader);
    share.reserved = (uint64_t)tb_read_below(&reader, INT32_MAX);
    share.waiting_since = tb_read_number(&reader);
    share.holder = tb_arena_string(memory, tb_read_string(&reader));
    share.period = tb_read_number(&reader);
    share.start_count = (size_t)tb_read_below(&reader, (int64_t)strlen(reader.next));

    tickbox_instant *const starts = tb_arena_allocate(memory, share.start_count * sizeof *starts);

    for (size_t i = 0; starts && i < share.start_count; i++) {
        const tickbox_instant start = tb_read_number(&reader);

        starts[i] = TB_MIN(start, latest);
    }
    share.starts = starts;
    memory->failed |= reader.result == -ENOMEM;
    return tb_reader_finish(&reader) == 0 && starts
               ? share
               : (struct tb_lock_share){.waiting_since = TICKBOX_NEVER};
}

/*
 * The runs of a node that has gone are dead, so it holds nothing. Those that it was about to start
 * may have started at any time until now, and count against the rate as if they did now. Its
 * starts are kept for its own period too, since this node may not have been told of the rate yet.
 */
static int settle_share_of_gone_node(struct tb_fact *fact, const struct tb_named_lock *lock,
                                     struct tb_lock_share *share)
{
    struct tb_store *const store = fact->stored->store;
    const tickbox_instant now = store->batch.sealed_at + tb_starts_lead(store).most;
    const tickbox_duration period = TB_MAX(lock->spec.rate_period, share->period);
    const uint64_t reserved = period > 0 ? share->reserved : 0;
    const tickbox_instant last = share->start_count > 0 ? share->starts[share->start_count - 1] : 0;
    const bool is_tidy = share->held == 0 && share->waiting_since == TICKBOX_NEVER;

    share->held = share->reserved = 0;
    share->waiting_since = TICKBOX_NEVER;
    share->holder = NULL;
    if (reserved == 0 && tb_start_has_expired(store, last, period)) {
        share->start_count = 0;
        return tb_fact_write(fact, NULL);
    }
    if (is_tidy)
        return 0;

    struct tb_text *const text = tb_batch_scratch(store);

    write_share(text, share, reserved, now);
    share->reserved = reserved;
    return text->failed ? -ENOMEM : tb_fact_write(fact, text->bytes);
}

static int read_other_shares(struct tb_store *store, struct tb_named_lock *lock)
{
    tb_array_free(&lock->other_shares);
    tb_arena_free(&lock->other_memory);

    struct tb_lock_share *const earlier = tb_array_add(&lock->other_shares, sizeof *earlier);
    if (!earlier || tb_starts_read(store, lock, earlier) < 0)
        return -ENOMEM;

    TB_LIST_EACH (link, &store->whole.node_facts) {
        struct tb_fact *const fact = tb_node_fact_at(link);
        const uint64_t node = tb_node_fact_node(fact);

        if (!fact->value || node == store->lease.node ||
            strcmp(tb_node_fact_subject(fact), lock->name) != 0)
            continue;

        struct tb_lock_share *const share = tb_array_add(&lock->other_shares, sizeof *share);
        if (!share)
            return -ENOMEM;

        *share = read_share(fact, &lock->other_memory);
        share->lead = tb_starts_lead(store).least;
        share->wins_ties = node < store->lease.node;
        share->node = tb_arena_string(&lock->other_memory, tb_node_name(store, node));
        if (lock->other_memory.failed ||
            (!tb_node_is_live(store, node) && settle_share_of_gone_node(fact, lock, share) < 0))
            return -ENOMEM;
    }
    return 0;
}

int tb_store_locks_share_changed(struct tb_fact *fact)
{
    struct tb_store *const store = fact->stored->store;

    if (fact->stored != &store->whole || tb_node_fact_node(fact) == store->lease.node)
        return 0;

    struct tb_named_lock *const lock = tb_lock_obtain(store->jobs, tb_node_fact_subject(fact));
    if (!lock)
        return -ENOMEM;

    if (fact->value && !tb_link_is_listed(&fact->node_link))
        tb_list_append(&store->whole.node_facts, &fact->node_link);
    tb_lock_mark_changed(lock);
    return 0;
}

void tb_store_locks_review(struct tb_store *store)
{
    const struct tb_table *const locks = &store->jobs->locks;

    for (struct tb_entry *entry = tb_table_next(locks, NULL); entry;
         entry = tb_table_next(locks, entry))
        tb_lock_mark_changed(TB_CONTAINER(entry, struct tb_named_lock, entry));
}

static int save_share(struct tb_store *store, struct tb_named_lock *lock)
{
    struct tb_lock_share share = tb_lock_own_share(lock, store->batch.sealed_at);

    /* Only a rate outlasts a scheduler that has no peers. */
    if (!store->traits.shared && lock->spec.rate == 0)
        return 0;
    if (tb_starts_save(store, lock, &share) < 0)
        return -ENOMEM;

    const bool is_empty =
        share.held == 0 && share.start_count == 0 && share.waiting_since == TICKBOX_NEVER;
    struct tb_text *text = tb_batch_scratch(store);

    tb_text_format(text, "%s %s", tb_id_format(store->lease.node).text, lock->name);

    struct tb_fact *const fact =
        text->failed ? NULL : tb_fact_obtain(&store->whole, "share", text->bytes);
    if (!fact)
        return -ENOMEM;

    text = tb_batch_scratch(store);
    write_share(text, &share, 0, 0);

    const bool is_same =
        is_empty ? !fact->value : fact->value && strcmp(fact->value, tb_text_string(text)) == 0;
    const int result = text->failed ? -ENOMEM
                       : is_same    ? 0
                                    : tb_fact_write(fact, is_empty ? NULL : text->bytes);

    tb_fact_free_if_unused(fact);
    return result;
}

/* Other nodes are told which jobs wait; see peers.h. */
static void touch_new_waiters(const struct tb_store *store, const struct tb_named_lock *lock)
{
    for (struct tb_link *link = lock->waiters.previous; link != &lock->waiters;
         link = link->previous) {
        const struct tb_lock_wait *const wait =
            TB_CONTAINER(link, struct tb_lock_place, link)->wait;

        if (wait->since < store->locks_sealed_at)
            return;
        tb_stored_job_touch(wait->item->job->kept);
    }
}

static int guard(struct tb_store *store, const struct tb_lock_wait *wait)
{
    /* If the proposal is refused, the job waits after all. */
    if (store->traits.shared)
        tb_batch_note_job(wait->item->job->kept);

    for (size_t i = 0; i < wait->count && store->traits.shared; i++) {
        struct tb_fact *const fact =
            tb_fact_obtain(&store->whole, "lock", wait->places[i].lock->name);

        if (!fact || (!tb_fact_is_changing(fact) && tb_fact_propose(fact, "") < 0))
            return -ENOMEM;
    }
    return 0;
}

int tb_store_locks_seal(struct tb_store *store)
{
    struct tb_link *const proposed = &store->batch.proposed_locks;
    struct tb_link changed;
    int result = 0;

    /* A node whose clock is off keeps its lease, so others need to hear what it has let go of. */
    if (!store->scheduler->started || !store->lease.has_joined)
        return 0;

    TB_LIST_EACH (link, &store->jobs->changed_locks) {
        if (read_other_shares(store, TB_CONTAINER(link, struct tb_named_lock, changed_link)) < 0)
            return -ENOMEM;
    }

    tb_list_init(&changed);
    tb_locks_grant(store->jobs, proposed, &changed);
    TB_LIST_EACH (link, proposed) {
        if (result == 0)
            result = guard(store, TB_CONTAINER(link, struct tb_lock_wait, link));
    }
    for (struct tb_link *link; (link = tb_list_take(&changed));) {
        struct tb_named_lock *const lock = TB_CONTAINER(link, struct tb_named_lock, changed_link);

        if (store->traits.shared)
            touch_new_waiters(store, lock);
        if (result == 0)
            result = save_share(store, lock);
        if (result < 0)
            tb_lock_mark_changed(lock);
    }
    store->locks_sealed_at = store->batch.sealed_at;
    if (result < 0)
        tb_locks_confirm(proposed, false);
    return result;
}
