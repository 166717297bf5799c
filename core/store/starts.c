/*
 * The value of the fact "starts" is, in the fields of fields.h:
 *
 *     period last-instant {instant}...
 */
#include "store/starts.h"

#include "store/clock_steps.h"
#include "store/fields.h"
#include "store/live_nodes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { STARTS_IN_A_FACT = 32 };

/* What is kept with a lock. */
struct starts {
    tickbox_instant recent[STARTS_IN_A_FACT]; /* this node's that are in no such fact yet */
    size_t recent_count;
    uint64_t saved;      /* the lock's `start_total` as far as they have been saved */
    uint64_t fact_count; /* that this node has written */

    struct tb_link unread_facts;
    struct tb_link facts;    /* the others, roughly the oldest first */
    struct tb_array others;  /* the instants in those of other schedulers, in order */
    tickbox_duration period; /* the longest in any of those */
};

static struct starts *starts_of(struct tb_named_lock *lock)
{
    struct starts *const starts = lock->kept ? lock->kept : calloc(1, sizeof *starts);

    if (starts && !lock->kept) {
        tb_list_init(&starts->unread_facts);
        tb_list_init(&starts->facts);
        lock->kept = starts;
    }
    return starts;
}

static bool is_own(const struct tb_fact *fact)
{
    return tb_node_fact_node(fact) == fact->stored->store->jobs->process_id;
}

struct tb_lead tb_starts_lead(const struct tb_store *store)
{
    const struct tb_lease *const lease = &store->lease;
    const tickbox_instant origin = tb_instant_of(store->scheduler, 0);

    if (lease->knows_store_clock)
        return (struct tb_lead){lease->lead.least - origin, lease->lead.most - origin};

    const tickbox_duration steps = tb_clock_steps_sum(store);

    return (struct tb_lead){-steps, -steps};
}

tickbox_instant tb_starts_latest_of_others(const struct tb_store *store)
{
    return store->traits.shared
               ? TICKBOX_NEVER
               : tb_instant_of(store->scheduler, store->opened_at) + tb_starts_lead(store).most;
}

bool tb_start_has_expired(const struct tb_store *store, tickbox_instant start,
                          tickbox_duration period)
{
    const tickbox_instant now = store->batch.sealed_at + tb_starts_lead(store).least;

    return tb_add(start, period) <= now || start > tb_add(now, TB_LONGEST_STEP_BACK);
}

/* ---- Writing ---- */

static int write_fact(struct tb_store *store, const struct tb_named_lock *lock,
                      struct starts *starts)
{
    struct tb_text *const text = tb_batch_scratch(store);
    struct tb_text name = {0};

    tb_text_format(&name, "%" PRIx64 "-%" PRIu64 " %s", store->jobs->process_id,
                   starts->fact_count++, lock->name);
    tb_write_number(text, lock->spec.rate_period);
    tb_write_number(text, starts->recent[STARTS_IN_A_FACT - 1]);
    for (size_t i = 0; i < STARTS_IN_A_FACT; i++)
        tb_write_number(text, starts->recent[i]);

    const int result =
        name.failed ? -ENOMEM : tb_fact_set_text(&store->whole, "starts", name.bytes, text);

    tb_text_free(&name);
    if (result == 0)
        starts->recent_count = 0;
    return result;
}

int tb_starts_save(struct tb_store *store, struct tb_named_lock *lock, struct tb_lock_share *share)
{
    const tickbox_duration lead = tb_starts_lead(store).most;
    struct starts *const starts = starts_of(lock);

    if (!starts)
        return -ENOMEM;

    /* What has left the period meanwhile is not worth saving. */
    if (lock->start_total - starts->saved >= share->start_count) {
        starts->saved = lock->start_total - share->start_count;
        starts->recent_count = 0;
    }
    for (; starts->saved < lock->start_total; starts->saved++) {
        const size_t index = share->start_count - (size_t)(lock->start_total - starts->saved);

        if (starts->recent_count == STARTS_IN_A_FACT && write_fact(store, lock, starts) < 0)
            return -ENOMEM;

        tickbox_instant *const start = &starts->recent[starts->recent_count++];

        *start =
            TB_MAX(share->starts[index] + lead, start > starts->recent ? start[-1] : INT64_MIN);
    }
    share->starts = starts->recent;
    share->start_count = starts->recent_count;
    return 0;
}

/* ---- Reading ---- */

int tb_starts_changed(struct tb_fact *fact)
{
    struct tb_store *const store = fact->stored->store;

    if (fact->stored != &store->whole || !fact->value || tb_link_is_listed(&fact->node_link))
        return 0;

    struct tb_named_lock *const lock = tb_lock_obtain(store->jobs, tb_node_fact_subject(fact));
    struct starts *const starts = lock ? starts_of(lock) : NULL;

    if (!starts)
        return -ENOMEM;
    tb_list_append(&starts->unread_facts, &fact->node_link);
    tb_lock_mark_changed(lock);
    return 0;
}

static bool has_expired(const struct tb_fact *fact, const struct tb_named_lock *lock)
{
    struct tb_reader reader = {.next = fact->value ? fact->value : ""};
    const tickbox_duration period = tb_read_number(&reader);
    const tickbox_instant last = tb_read_number(&reader);
    const struct tb_store *const store = fact->stored->store;
    const tickbox_instant latest = is_own(fact) ? TICKBOX_NEVER : tb_starts_latest_of_others(store);

    return tb_start_has_expired(store, TB_MIN(last, latest),
                                TB_MAX(period, lock->spec.rate_period));
}

/* New starts belong near the end, so it works from there. What cannot be read counts as nothing. */
static int merge(struct starts *starts, const struct tb_fact *fact)
{
    struct tb_reader reader = {.next = fact->value};
    const tickbox_duration period = tb_read_number(&reader);
    const tickbox_instant latest = tb_starts_latest_of_others(fact->stored->store);
    tickbox_instant added[STARTS_IN_A_FACT];
    size_t old = starts->others.count;

    (void)tb_read_number(&reader);
    for (size_t i = 0; i < STARTS_IN_A_FACT; i++) {
        const tickbox_instant start = tb_read_number(&reader);

        added[i] = TB_MIN(start, latest);
        if (reader.result < 0 || !tb_array_add(&starts->others, sizeof *added)) {
            starts->others.count = old;
            return reader.result < 0 ? 0 : -ENOMEM;
        }
    }

    tickbox_instant *const all = starts->others.elements;

    for (size_t left = STARTS_IN_A_FACT; left > 0;) {
        const size_t place = old + left - 1;

        all[place] = old > 0 && all[old - 1] > added[left - 1] ? all[--old] : added[--left];
    }
    starts->period = TB_MAX(starts->period, period);
    return 0;
}

static void prune(const struct tb_store *store, const struct tb_named_lock *lock,
                  struct starts *starts)
{
    tickbox_instant *const all = starts->others.elements;
    const size_t half = (starts->others.count + 1) / 2;

    while (!tb_list_is_empty(&starts->facts) &&
           has_expired(tb_node_fact_at(starts->facts.next), lock))
        (void)tb_fact_write(tb_node_fact_at(tb_list_take(&starts->facts)), NULL);

    if (half > 0 && tb_start_has_expired(store, all[half - 1],
                                         TB_MAX(starts->period, lock->spec.rate_period))) {
        starts->others.count -= half;
        memmove(all, all + half, starts->others.count * sizeof *all);
    }
}

int tb_starts_read(struct tb_store *store, struct tb_named_lock *lock, struct tb_lock_share *share)
{
    struct starts *const starts = starts_of(lock);

    *share = (struct tb_lock_share){.waiting_since = TICKBOX_NEVER};
    if (!starts)
        return -ENOMEM;

    TB_LIST_EACH (link, &starts->unread_facts) {
        const struct tb_fact *const fact = tb_node_fact_at(link);

        if (!is_own(fact) && !has_expired(fact, lock) && merge(starts, fact) < 0)
            return -ENOMEM;
        tb_list_remove(link);
        tb_list_append(&starts->facts, link);
    }
    prune(store, lock, starts);

    share->starts = starts->others.elements;
    share->start_count = starts->others.count;
    share->lead = tb_starts_lead(store).least;
    return 0;
}

void tb_starts_free(struct tb_store *store)
{
    const struct tb_table *const locks = &store->jobs->locks;

    for (struct tb_entry *entry = tb_table_next(locks, NULL); entry;
         entry = tb_table_next(locks, entry)) {
        struct tb_named_lock *const lock = TB_CONTAINER(entry, struct tb_named_lock, entry);
        struct starts *const starts = lock->kept;

        if (starts)
            tb_array_free(&starts->others);
        free(starts);
        lock->kept = NULL;
        tb_array_free(&lock->other_shares);
    }
}
