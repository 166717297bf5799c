/* Reading items in pages, as claims that belong to no job. */
#include "store/item_reads.h"

#include "job/failed.h"
#include "job/one_shot.h"
#include "job/pending.h"
#include "job/selector.h"
#include "store/claim_item.h"
#include "store/clock_steps.h"
#include "store/lanes.h"
#include "store/peers.h"
#include "store/requests.h"
#include "store/triggers.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE_SIZE = 500 };

/* An item that moves between a lane and a node while they are read can escape one search. */
enum { SEARCHES = 3 };

/* A walk over the items that a query selects. */
struct walk {
    struct tb_store *store;
    tickbox_item_query query;
    struct tb_array claims; /* pointers; those of the pages that are kept */
    size_t last_page_count;
};

static struct tb_claim *claim_at(const struct walk *walk, size_t index)
{
    return ((struct tb_claim **)walk->claims.elements)[index];
}

static void drop_claims(struct walk *walk)
{
    for (size_t i = 0; i < walk->claims.count; i++)
        tb_claim_discard(claim_at(walk, i));
    tb_array_free(&walk->claims);
}

static int add_claim(const tickbox_claim *reported, void *argument)
{
    struct walk *const walk = argument;
    struct tb_claim *const claim = tb_claim_of_item(reported);
    struct tb_claim **const place =
        claim ? tb_array_add(&walk->claims, sizeof(struct tb_claim *)) : NULL;

    if (!place) {
        tb_claim_discard(claim);
        return -ENOMEM;
    }
    *place = claim;
    walk->last_page_count++;
    return 0;
}

/* Without the lock. Adds a page to the claims, and returns 1 if there may be more. */
static int read_page(struct walk *walk, tickbox_error *error)
{
    struct tb_store *const store = walk->store;
    tickbox_error problem = {"it gives no reason"};

    walk->last_page_count = 0;
    (void)pthread_mutex_lock(&store->reading);
    const int result = store->functions->read_items(store->instance.host, store->instance.state,
                                                    &walk->query, add_claim, walk, &problem);
    (void)pthread_mutex_unlock(&store->reading);

    if (result != 0)
        return tb_fail(error, -EIO, "the store is failing: %s", problem.message);
    if (walk->last_page_count < walk->query.limit || walk->query.key)
        return 0;

    walk->query.after_due = claim_at(walk, walk->claims.count - 1)->stored_due;
    walk->query.after_ticket = claim_at(walk, walk->claims.count - 1)->ticket;
    return 1;
}

static struct walk walk_of(struct tb_store *store, const char *job, const char *key,
                           const char *lane)
{
    return (struct walk){
        .store = store,
        .query = {.job = job, .key = key, .lane = lane, .after_due = INT64_MIN, .limit = PAGE_SIZE},
    };
}

/*
 * The store searches by the narrowest field of the selector, and the caller checks the others. What
 * failed for good is kept in the order of its failure.
 */
static struct walk walk_of_failed(struct tb_store *store, const tickbox_selector *selector)
{
    struct walk walk = walk_of(store, selector->job, NULL, TICKBOX_LANE_FAILED);

    if (selector->since > 0)
        walk.query.after_due = selector->since - 1;

    /* Text that is no id matches no run, so any id will do for it. */
    if (selector->run) {
        const uint64_t id = strtoull(selector->run, NULL, 16);

        walk.query.failed_id = id != 0 ? id : UINT64_MAX;
    } else if (selector->key) {
        walk.query.failed_key = selector->key;
    } else {
        walk.query.failed_trigger = selector->trigger;
    }
    return walk;
}

/* ---- Showing ---- */

struct showing {
    const tickbox_selector *selector;
    tickbox_pending_visitor *visit;
    void *argument;
    size_t count;
};

static tickbox_pending describe(const struct tb_claim *claim, struct tb_pending_context *context)
{
    context->is_running = claim->hold == TICKBOX_HOLD_RUNNING;

    /* The store moves a one-shot's time when the clock is set, and not its state. */
    if (!claim->item->cursor && claim->hold == TICKBOX_HOLD_NONE &&
        tb_list_is_empty(&claim->item->firings))
        claim->item->due = claim->stored_due;

    tickbox_pending pending = tb_pending_of(claim->item, context);

    if (claim->superseded)
        pending.next = TICKBOX_NEVER;
    if (claim->unreadable_state)
        pending.state = "unreadable";
    return pending;
}

static int show_page(const struct walk *walk, struct showing *showing)
{
    const struct tb_jobs *const jobs = walk->store->jobs;
    struct tb_arena memory = {0};
    tickbox_pending *const found = tb_arena_allocate(&memory, walk->claims.count * sizeof *found);
    struct tb_pending_context context = {.now = tb_jobs_now(jobs), .memory = &memory};
    size_t count = 0;

    tb_lock(jobs->scheduler);
    context.job = tb_job_lookup(jobs, showing->selector->job);
    for (size_t i = 0; found && context.job && i < walk->claims.count; i++) {
        const struct tb_claim *const claim = claim_at(walk, i);
        const bool is_over = claim->superseded && claim->hold != TICKBOX_HOLD_RUNNING;

        if (!is_over && showing->count + count < showing->selector->limit &&
            tb_pending_is_selected(claim->item, showing->selector))
            found[count++] = describe(claim, &context);
    }
    tb_unlock(jobs->scheduler);

    const int result = memory.failed ? -ENOMEM : 0;

    for (size_t i = 0; result == 0 && i < count; i++)
        showing->visit(&found[i], showing->argument);
    showing->count += count;
    tb_arena_free(&memory);
    return result;
}

static int show_all(struct walk walk, struct showing *showing, tickbox_error *error)
{
    int more = 1;

    while (more > 0 && showing->count < showing->selector->limit) {
        more = read_page(&walk, error);
        if (more >= 0 && show_page(&walk, showing) < 0)
            more = tb_fail_memory(error);
        drop_claims(&walk);
    }
    return TB_MIN(more, 0);
}

static bool may_have_selected(const struct tb_lane *lane, const tickbox_selector *selector)
{
    if (lane->class == TB_LANE_FAILED)
        return selector->failed;
    if (selector->run)
        return lane->condition == TB_LANE_RETRYING || lane->condition == TB_LANE_PAUSED;
    return !selector->key && !selector->trigger &&
           (!selector->failed || lane->condition == TB_LANE_FAILING);
}

/* The names of the lanes to read, that of the failures last, and then NULL. */
static const char **list_lanes(struct tb_jobs *jobs, const tickbox_selector *selector,
                               struct tb_arena *memory, bool *has_items)
{
    tb_lock(jobs->scheduler);
    const struct tb_job *const job = tb_job_lookup(jobs, selector->job);
    const struct tb_stored_job *const stored = job ? job->kept : NULL;
    const char **const names =
        tb_arena_allocate(memory, ((stored ? stored->lanes_by_name.count : 0) + 1) * sizeof *names);
    size_t count = 0;

    *has_items = stored && (stored->has_had_items || !tb_list_is_empty(&stored->node_facts));
    for (int last = 0; last <= 1 && names && stored; last++) {
        TB_LIST_EACH (link, &stored->lanes) {
            const struct tb_lane *const lane = tb_lane_at(link);

            if ((lane->class == TB_LANE_FAILED) == last && may_have_selected(lane, selector))
                names[count++] = tb_arena_string(memory, lane->name);
        }
    }
    if (names)
        names[count] = NULL;
    tb_unlock(jobs->scheduler);
    return memory->failed ? NULL : names;
}

int64_t tb_store_read_items(struct tb_jobs *jobs, const tickbox_selector *selector,
                            tickbox_pending_visitor *visit, void *argument, tickbox_error *error)
{
    struct tb_store *const store = tb_store_of(jobs);
    struct showing showing = {selector, visit, argument, 0};
    struct tb_arena memory = {0};
    bool has_items;
    const char **lanes = list_lanes(jobs, selector, &memory, &has_items);
    int result = lanes ? 0 : tb_fail_memory(error);

    /* With a key this reads the key's items, and otherwise those that nodes hold. */
    if (result == 0 && (selector->key || (has_items && !selector->trigger && !selector->failed)))
        result = show_all(walk_of(store, selector->job, selector->key, NULL), &showing, error);
    for (; result == 0 && *lanes; lanes++) {
        const struct walk walk = strcmp(*lanes, TICKBOX_LANE_FAILED) == 0
                                     ? walk_of_failed(store, selector)
                                     : walk_of(store, selector->job, NULL, *lanes);

        result = show_all(walk, &showing, error);
    }
    tb_arena_free(&memory);
    return result < 0 ? result : (int64_t)showing.count;
}

/* ---- Retrying ---- */

/* Without the lock. */
static int read_failed(struct walk *walk, const tickbox_selector *selector, tickbox_error *error)
{
    int more = 1;

    while (more > 0) {
        size_t kept = walk->claims.count;

        more = read_page(walk, error);
        for (size_t i = kept; i < walk->claims.count; i++) {
            struct tb_claim *const claim = claim_at(walk, i);

            if (!claim->unreadable_state && tb_failed_is_selected(claim->item, selector))
                ((struct tb_claim **)walk->claims.elements)[kept++] = claim;
            else
                tb_claim_discard(claim);
        }
        walk->claims.count = kept;
    }
    return more;
}

static const char *schedule_key_of(const struct tb_claim *failed)
{
    const char *const key = tb_failed_schedule_key(failed->item);

    return key ? key : "";
}

/* The failures of each stored schedule lie together, and among those the newest goes first. */
static int compare_failures(const void *first, const void *second)
{
    const struct tb_claim *const a = *(struct tb_claim *const *)first;
    const struct tb_claim *const b = *(struct tb_claim *const *)second;
    const int order = strcmp(schedule_key_of(a), schedule_key_of(b));

    if (order != 0)
        return order;
    if (a->stored_due != b->stored_due)
        return a->stored_due < b->stored_due ? 1 : -1;
    return (a->ticket < b->ticket) - (a->ticket > b->ticket);
}

/* The index after the failures, from `first` on, that belong to one stored schedule. */
static size_t end_of_group(const struct walk *failed, size_t first)
{
    const char *const key = schedule_key_of(claim_at(failed, first));
    size_t end = first + 1;

    while (*key && end < failed->claims.count &&
           strcmp(key, schedule_key_of(claim_at(failed, end))) == 0)
        end++;
    return end;
}

/*
 * Each request carries the schedule with all the firings that it has got back. The first replaces
 * the schedule as it was read, and the others can only replace what the first has put there.
 */
static int rejoin(struct tb_stored_job *stored, const struct walk *failed, size_t first, size_t end,
                  const struct tb_claim *schedule, struct tb_request *request)
{
    /* The firings will move with the schedule, if that has yet to follow a step of the clock. */
    const struct tb_cursor *const cursor = schedule->item->cursor;
    const tickbox_duration step =
        cursor ? tb_add(tb_clock_steps_sum(stored->store), -cursor->clock_steps) : 0;
    const tickbox_instant now =
        TB_MIN(tb_jobs_now(stored->store->jobs) - TB_MAX(step, 0), schedule->stored_due);
    size_t joined = first;
    int result = 1;

    while (joined < end && result > 0) {
        result = tb_failed_rejoin(claim_at(failed, joined)->item, schedule->item, now);
        joined += result > 0;
    }
    for (size_t i = first; result >= 0 && i < joined; i++)
        result = tb_requests_rejoin(stored, claim_at(failed, i), schedule->item,
                                    i == first ? schedule->stored_due : tb_item_due(schedule->item),
                                    request);
    return TB_MIN(result, 0);
}

/* Retries the failures from `*next` on that belong together. `keys` keeps what their key has. */
static int retry_group(const struct walk *failed, size_t *next, struct walk *keys,
                       struct tb_request *request, tickbox_error *error)
{
    struct tb_store *const store = failed->store;
    const size_t first = *next;
    const size_t known = keys->claims.count;
    int result = 0;

    *next = end_of_group(failed, first);
    keys->query.key = tb_failed_schedule_key(claim_at(failed, first)->item);
    if (keys->query.key) {
        tb_unlock(store->scheduler);
        result = read_page(keys, error);
        tb_lock(store->scheduler);
    }
    if (result < 0)
        return result;

    struct tb_stored_job *const stored = tb_stored_job_obtain(store, failed->query.job);
    const struct tb_claim *const taken = keys->claims.count > known ? claim_at(keys, known) : NULL;

    if (!stored)
        result = -ENOMEM;
    else if (!taken)
        result = tb_requests_revive(stored, claim_at(failed, first), request);
    else if (taken->hold == TICKBOX_HOLD_NONE && taken->stored_due != 0 && !taken->unreadable_state)
        result = rejoin(stored, failed, first, *next, taken, request);

    if (result == -ESHUTDOWN)
        return tb_fail(error, result, "the scheduler is shutting down");
    return result < 0 ? tb_fail_memory(error) : 0;
}

int tb_store_retry(struct tb_jobs *jobs, const tickbox_selector *selector, tickbox_error *error)
{
    struct tb_store *const store = tb_store_of(jobs);
    struct walk failed = walk_of_failed(store, selector);
    struct tb_request request = {0};

    jobs->backend->settle(jobs, TICKBOX_FOREVER);
    tb_unlock(jobs->scheduler);
    int result = read_failed(&failed, selector, error);

    if (failed.claims.count > 0)
        qsort(failed.claims.elements, failed.claims.count, sizeof(struct tb_claim *),
              compare_failures);
    tb_lock(jobs->scheduler);

    for (size_t next = 0; result == 0 && next < failed.claims.count;) {
        const size_t page_end = TB_MIN(next + PAGE_SIZE, failed.claims.count);
        struct walk keys = walk_of(store, selector->job, NULL, NULL);

        while (result == 0 && next < page_end)
            result = retry_group(&failed, &next, &keys, &request, error);

        const int kept = tb_request_finish(jobs, &request, 0, result < 0 ? NULL : error);

        result = result < 0 ? result : kept;
        drop_claims(&keys);
    }
    drop_claims(&failed);
    return result < 0 ? result : (int)request.effective;
}

/* ---- Interrupting a run between its attempts ---- */

/* Without the lock. Returns 1, and gives the item's place, if the walk comes to the selected run.
 */
static int find_run_in(struct walk walk, const tickbox_selector *selector,
                       struct tb_lane_place *place, tickbox_error *error)
{
    bool is_found = false;
    int more = 1;

    while (more > 0 && !is_found) {
        more = read_page(&walk, error);
        for (size_t i = 0; i < walk.claims.count && !is_found; i++) {
            is_found = tb_selector_find_firing(selector, claim_at(&walk, i)->item) != NULL;
            *place =
                (struct tb_lane_place){claim_at(&walk, i)->stored_due, claim_at(&walk, i)->ticket};
        }
        drop_claims(&walk);
    }
    return more < 0 ? more : is_found;
}

/* Without the lock. The same for all items; `*lane` is left alone for one that a node holds. */
static int find_run(struct tb_jobs *jobs, const tickbox_selector *selector, struct tb_arena *memory,
                    const char **lane, struct tb_lane_place *place, tickbox_error *error)
{
    struct tb_store *const store = tb_store_of(jobs);
    bool has_items;
    const char **lanes = list_lanes(jobs, selector, memory, &has_items);

    if (!lanes)
        return tb_fail_memory(error);

    for (; *lanes; lanes++) {
        const int found =
            find_run_in(walk_of(store, selector->job, NULL, *lanes), selector, place, error);

        if (found != 0) {
            *lane = *lanes;
            return found;
        }
    }
    return has_items
               ? find_run_in(walk_of(store, selector->job, NULL, NULL), selector, place, error)
               : 0;
}

int tb_store_interrupt_retry(struct tb_jobs *jobs, const tickbox_selector *selector,
                             tickbox_error *error)
{
    struct tb_request request = {0};
    struct tb_arena memory = {0};
    const char *lane = NULL;
    struct tb_lane_place place = {0};
    int found = 0;

    for (int search = 0; search < SEARCHES && found == 0; search++) {
        const struct tb_job *const job = tb_job_lookup(jobs, selector->job);

        found = job && job->kept ? tb_stored_triggers_have_run(job->kept, selector) : 0;
        if (found != 0) {
            found = found < 0 ? tb_fail_memory(error) : found;
            break;
        }
        tb_unlock(jobs->scheduler);
        found = find_run(jobs, selector, &memory, &lane, &place, error);
        tb_lock(jobs->scheduler);
    }

    if (found > 0) {
        struct tb_stored_job *const stored = tb_stored_job_obtain(tb_store_of(jobs), selector->job);
        const int asked =
            stored ? tb_peers_stop_anywhere(stored, selector->run, lane, place, &request) : -ENOMEM;
        const int result = tb_request_finish(jobs, &request, asked, error);

        found = result < 0 ? result : found;
    }
    tb_arena_free(&memory);
    return found;
}
