/* Adding up the holders and the recent starts of a named lock, over all nodes. */
#include "job/lock_room.h"

#include <string.h>

/* The number of starts, from the first, that have left the period by `now`. */
static size_t count_expired(const struct tb_named_lock *lock, const tickbox_instant *starts,
                            size_t count, tickbox_instant now)
{
    size_t low = 0;

    while (low < count) {
        const size_t middle = low + (count - low) / 2;

        if (tb_add(starts[middle], lock->spec.rate_period) <= now)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

struct tb_lock_share tb_lock_own_share(struct tb_named_lock *lock, tickbox_instant now)
{
    tickbox_instant *const starts = lock->starts.elements;
    const struct tb_lock_wait *const waiter = tb_lock_first_wait(&lock->waiters);
    const struct tb_lock_wait *const holder = tb_lock_first_wait(&lock->holders);

    lock->first_start = count_expired(lock, starts, lock->starts.count, now);
    if (lock->first_start > lock->starts.count / 2) {
        lock->starts.count -= lock->first_start;
        memmove(starts, starts + lock->first_start, lock->starts.count * sizeof *starts);
        lock->first_start = 0;
    }
    return (struct tb_lock_share){
        .held = lock->held,
        .reserved = lock->reserved,
        .waiting_since = waiter ? waiter->since : TICKBOX_NEVER,
        .starts = starts ? starts + lock->first_start : NULL,
        .start_count = lock->starts.count - lock->first_start,
        .period = lock->spec.rate_period,
        .holder = holder ? holder->item->job->name : NULL,
    };
}

/* What all nodes have of a lock, as one waiter of this node sees it. */
struct usage {
    uint64_t held;
    uint64_t started;            /* within the period, or about to */
    tickbox_instant first_start; /* of those */
    struct tb_lock_share holder;
};

static void add_share(struct usage *usage, const struct tb_named_lock *lock,
                      const struct tb_lock_share *share, tickbox_instant now)
{
    const size_t expired =
        count_expired(lock, share->starts, share->start_count, now + share->lead);

    usage->held += share->held;
    usage->started += share->reserved + share->start_count - expired;
    if (expired < share->start_count)
        usage->first_start = TB_MIN(usage->first_start, share->starts[expired] - share->lead);
    if (!usage->holder.holder)
        usage->holder = *share;
}

static struct usage measure(struct tb_named_lock *lock, tickbox_instant since, tickbox_instant now)
{
    const struct tb_lock_share own = tb_lock_own_share(lock, now);
    const struct tb_lock_share *const others = lock->other_shares.elements;
    struct usage usage = {.first_start = TICKBOX_NEVER};

    add_share(&usage, lock, &own, now);
    for (size_t i = 0; i < lock->other_shares.count; i++) {
        /* Room is left for each node that has waited longer. */
        const bool is_ahead = others[i].waiting_since < since ||
                              (others[i].waiting_since == since && others[i].wins_ties);

        add_share(&usage, lock, &others[i], now);
        usage.held += is_ahead;
        usage.started += is_ahead;
    }
    return usage;
}

static bool is_over_rate(const struct tb_named_lock *lock, const struct usage *usage)
{
    return lock->spec.rate > 0 && usage->started >= lock->spec.rate;
}

bool tb_lock_has_room(struct tb_named_lock *lock, const struct tb_lock_wait *wait,
                      tickbox_instant now)
{
    tickbox_scheduler *const scheduler = lock->jobs->scheduler;

    if (tb_lock_first_wait(&lock->waiters) != wait)
        return false;

    const struct usage usage = measure(lock, wait->since, now);

    if (is_over_rate(lock, &usage))
        tb_alarm_set(scheduler, &lock->rate_alarm,
                     tb_elapsed_of(scheduler, tb_add(usage.first_start, lock->spec.rate_period)));
    return usage.held < lock->spec.holders && !is_over_rate(lock, &usage);
}

tickbox_instant tb_locks_describe(const struct tb_job *job, tickbox_instant since,
                                  struct tb_text *text)
{
    const tickbox_instant now = tb_jobs_now(job->jobs);

    if (!job->spec || !job->spec->locks)
        return TICKBOX_NEVER;

    for (size_t i = 0; job->spec->locks[i]; i++) {
        struct tb_named_lock *const lock = tb_lock_find(job->jobs, job->spec->locks[i]);

        if (!lock)
            continue;

        const struct usage usage = measure(lock, since, now);

        if (usage.held >= lock->spec.holders && usage.holder.holder) {
            tb_text_format(text, "lock '%s', which job '%s' holds", lock->name,
                           usage.holder.holder);
            if (usage.holder.node)
                tb_text_format(text, " on node '%s'", usage.holder.node);
            return TICKBOX_NEVER;
        }
        if (is_over_rate(lock, &usage)) {
            tb_text_format(text, "lock '%s', whose `rate` is used up", lock->name);
            return tb_add(usage.first_start, lock->spec.rate_period);
        }
    }
    tb_text_format(text, "lock '%s', behind runs that have waited longer", job->spec->locks[0]);
    return TICKBOX_NEVER;
}
