/* Doing what an exchange brings; see apply.h. */
#include "apply.h"

#include "facts.h"

#include <stdlib.h>

/* What one exchange may delete in bulk, beyond what it adds. Each takes a few milliseconds. */
enum { STEP_ITEMS = 2000, STEP_WORK = 1 << 20 };

struct work {
    struct store *store;
    const tickbox_exchange *exchange;
    struct allowance allowance;
    tickbox_hold hold; /* of the take in progress */
};

static int compare_sizes(const void *left, const void *right)
{
    return COMPARE(*(const size_t *)left, *(const size_t *)right);
}

static int compare_tickets(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void sort(const struct buffer *list, size_t size, int (*compare)(const void *, const void *))
{
    if (list->size > size)
        qsort(list->bytes, list->size / size, size, compare);
}

/* Finds an element, in a sorted list of those that begin with a size_t. */
static const void *find(const struct buffer *list, size_t size, size_t wanted)
{
    return list->size ? bsearch(&wanted, list->bytes, list->size / size, size, compare_sizes)
                      : NULL;
}

bool outcome_refuses(const struct outcome *outcome, size_t group)
{
    return find(&outcome->refused, sizeof group, group);
}

tickbox_answer outcome_answer(const struct outcome *outcome, size_t tag)
{
    const struct answer *const found = find(&outcome->answers, sizeof *found, tag);

    return found ? found->answer : TICKBOX_ANSWER_DONE;
}

/* Others can have written only before this node had the lock, and so before its first news. */
static void refuse_groups(struct store *store, const tickbox_exchange *exchange)
{
    struct buffer *const refused = &store->outcome.refused;

    for (size_t i = 0; !store->has_reported && i < exchange->fact_count; i++) {
        const tickbox_fact *const fact = &exchange->facts[i];

        if (fact->group && facts_has(&store->database, fact))
            buffer_add(refused, &fact->group, sizeof fact->group);
    }
    sort(refused, sizeof(size_t), compare_sizes);
}

static void end_hold(struct store *store, struct hold *hold)
{
    /* Only a hold that is superseded can have a successor. */
    if (hold_is_superseded(hold)) {
        const tickbox_claim claim = holds_claim(&store->holds, hold);

        if (claim.item.key)
            pending_promote(&store->pending, claim.item.job, claim.item.key);
    }
    holds_delete(&store->holds, hold);
}

static void apply_update(const struct work *work, const tickbox_update *update)
{
    struct store *const store = work->store;
    const uint64_t node = work->exchange->node;
    struct hold *const hold = holds_find(&store->holds, update->item.job, update->item.ticket);

    if (!hold || hold_node(hold) != node)
        return;

    if (hold_after(update) != TICKBOX_HOLD_NONE) {
        const tickbox_claim claim = {
            .item = update->item,
            .hold = hold_after(update),
            .superseded = hold_is_superseded(hold),
        };

        holds_replace(&store->holds, hold, node, &claim);
        return;
    }

    if (update->kind == TICKBOX_UPDATE_RELEASE && !hold_is_superseded(hold))
        pending_put(&store->pending, &update->item);
    end_hold(store, hold);
}

/* Returns whether that prevents a run. */
static bool supersede(const struct work *work, struct hold *hold)
{
    struct store *const store = work->store;

    if (hold_is_superseded(hold))
        return false;

    const tickbox_claim claim = holds_claim(&store->holds, hold);
    const bool is_own = hold_node(hold) == work->exchange->node;

    holds_supersede(&store->holds, hold);
    if (is_own)
        buffer_add(&store->outcome.superseded, &claim.item.ticket, sizeof claim.item.ticket);
    return !is_own || claim.hold == TICKBOX_HOLD_WAITING || claim.item.schedule;
}

static struct hold *find_hold(const struct work *work, const tickbox_item *item)
{
    return item->key ? holds_find_key(&work->store->holds, item->job, item->key) : NULL;
}

static tickbox_answer submit(struct work *work, const tickbox_request *request)
{
    tickbox_item item = request->item;
    struct hold *const hold = find_hold(work, &item);

    if (hold)
        supersede(work, hold);
    if (item.key)
        item.lane = hold ? TICKBOX_LANE_SUCCESSORS : TICKBOX_LANE_KEYS;
    item.ticket = ++work->store->ticket;
    pending_put(&work->store->pending, &item);
    return TICKBOX_ANSWER_DONE;
}

static tickbox_answer cancel(struct work *work, const tickbox_request *request)
{
    const tickbox_item *const item = &request->item;
    struct hold *const hold = find_hold(work, item);
    const bool was_pending = pending_delete_key(&work->store->pending, item->job, item->key);
    const bool was_to_run = hold && supersede(work, hold);

    return was_pending || was_to_run ? TICKBOX_ANSWER_DONE : TICKBOX_ANSWER_NOTHING;
}

struct replacement {
    const tickbox_request *request;
    bool is_found;
};

static int note_replaced(const tickbox_claim *pending, void *argument)
{
    struct replacement *const replacement = argument;

    replacement->is_found = pending->item.id == replacement->request->item.id &&
                            pending->item.due == replacement->request->replaced_due;
    return 0;
}

/* Whether the key has pending just what a revival expects. */
static bool is_as_expected(struct pending *pending, const tickbox_request *request)
{
    const tickbox_item_query query = {
        .job = request->item.job, .key = request->item.key, .limit = 1};
    struct replacement replacement = {request, false};

    if (request->replaced_due == 0)
        return !pending_has_key(pending, query.job, query.key);
    pending_read(pending->database, &query, note_replaced, &replacement);
    return replacement.is_found;
}

static tickbox_answer revive(struct work *work, const tickbox_request *request)
{
    struct pending *const pending = &work->store->pending;
    const tickbox_item *const item = &request->item;

    if (find_hold(work, item) || !is_as_expected(pending, request) ||
        !pending_delete_failed(pending, item->job, request->failed_due, request->failed_ticket))
        return TICKBOX_ANSWER_NOTHING;
    return submit(work, request);
}

static tickbox_answer forget(struct work *work, const tickbox_request *request)
{
    const char *const job = request->item.job;
    const bool has_items = pending_forget(&work->store->pending, job, STEP_ITEMS);
    const bool has_records = history_forget(&work->store->history, job, &work->allowance);

    return has_items || has_records ? TICKBOX_ANSWER_AGAIN : TICKBOX_ANSWER_DONE;
}

/* This store makes no proposals, so it gets no verdicts. */
static void apply_request(struct work *work, const tickbox_request *request)
{
    static tickbox_answer (*const actions[])(struct work *, const tickbox_request *) = {
        [TICKBOX_REQUEST_SUBMIT] = submit,
        [TICKBOX_REQUEST_CANCEL] = cancel,
        [TICKBOX_REQUEST_REVIVE] = revive,
        [TICKBOX_REQUEST_FORGET] = forget,
    };
    const struct answer answer = {request->tag, actions[request->kind](work, request)};

    if (answer.answer != TICKBOX_ANSWER_DONE)
        buffer_add(&work->store->outcome.answers, &answer, sizeof answer);
}

static int hold_taken(const tickbox_claim *taken, void *argument)
{
    const struct work *const work = argument;
    const tickbox_claim claim = {.item = taken->item, .hold = work->hold};

    holds_add(&work->store->holds, work->exchange->node, &claim);
    buffer_add(&work->store->outcome.taken, &claim.item.ticket, sizeof claim.item.ticket);
    return 0;
}

static void apply_take(struct work *work, const tickbox_take *take)
{
    struct pending *const pending = &work->store->pending;

    work->hold = take->hold;
    if (strcmp(take->lane, TICKBOX_LANE_SCHEDULES) == 0)
        pending_take_schedules(pending, take, hold_taken, work);
    else
        pending_take(pending, lanes_get(&pending->lanes, take->job, take->lane), take, hold_taken,
                     work);
}

static void adopt(struct store *store, uint64_t node)
{
    struct buffer *const adopted = &store->outcome.adopted;

    holds_list_others(&store->holds, node, adopted);
    sort(adopted, sizeof(uint64_t), compare_tickets);

    for (size_t i = 0; i < adopted->size / sizeof(uint64_t) && !store->database.status; i++) {
        struct hold *const hold = holds_find_ticket(&store->holds, ((uint64_t *)adopted->bytes)[i]);
        const tickbox_claim claim = holds_claim(&store->holds, hold);

        holds_replace(&store->holds, hold, node, &claim);
    }
}

/* Returns whether there may be more to prune. */
static bool prune(struct work *work)
{
    struct store *const store = work->store;
    const tickbox_instant expiry = instant_add(work->exchange->now, -store->limits.age);
    const bool has_failed =
        pending_prune_failed(&store->pending, expiry, STEP_ITEMS + work->exchange->update_count);

    return history_prune_older(&store->history, expiry, &work->allowance) ||
           history_prune_to_size(&store->history, store->limits.size, &work->allowance) ||
           has_failed;
}

void apply_exchange(struct store *store, const tickbox_exchange *exchange)
{
    struct outcome *const outcome = &store->outcome;
    struct buffer *const lists[] = {&outcome->refused, &outcome->answers, &outcome->superseded,
                                    &outcome->taken, &outcome->adopted};
    struct work work = {.store = store, .exchange = exchange, .allowance = {STEP_WORK}};

    for (size_t i = 0; i < COUNT(lists); i++)
        buffer_reset(lists[i]);
    refuse_groups(store, exchange);

    if (exchange->clock_step)
        pending_step_clock(&store->pending, exchange->clock_step);

    for (size_t i = 0; i < exchange->update_count; i++)
        apply_update(&work, &exchange->updates[i]);

    for (size_t i = 0; i < exchange->request_count; i++) {
        if (!outcome_refuses(outcome, exchange->requests[i].group))
            apply_request(&work, &exchange->requests[i]);
    }
    sort(&outcome->answers, sizeof(struct answer), compare_sizes);

    for (size_t i = 0; i < exchange->fact_count; i++) {
        if (!outcome_refuses(outcome, exchange->facts[i].group))
            facts_write(&store->database, &exchange->facts[i]);
    }

    work.allowance.left +=
        2 * history_append(&store->history, exchange->records, exchange->record_count);

    for (size_t i = 0; i < exchange->take_count; i++) {
        if (!outcome_refuses(outcome, exchange->takes[i].group))
            apply_take(&work, &exchange->takes[i]);
    }
    if (exchange->adopt)
        adopt(store, exchange->node);

    outcome->has_more_to_prune = prune(&work);
    for (size_t i = 0; i < COUNT(lists); i++)
        database_check_buffer(&store->database, lists[i]);
}
