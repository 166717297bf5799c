/* The changes that make up requests: from the caller, through a batch, to their answers. */
#include "store/requests.h"

#include "engine/thread.h"
#include "job/failed.h"
#include "store/claim_item.h"
#include "store/clock_steps.h"
#include "store/lanes.h"
#include "store/peers.h"
#include "store/thread.h"
#include "util/error.h"

#include <stdlib.h>

struct change {
    struct tb_link link;
    struct tb_stored_job *stored;
    struct tb_request *request; /* or NULL */
    struct tb_item *item;       /* belongs to no job; NULL in a barrier */
    tickbox_request_kind kind;
    tickbox_instant failed_due; /* this and the next are of the item that it revives */
    uint64_t failed_ticket;
    uint64_t proposal;            /* the ticket of the one that it is a verdict on; or 0 */
    tickbox_instant replaced_due; /* if it is not 0, the item belongs to the caller */
    tickbox_duration clock_step;  /* since it was made */
    bool waits_for_peer;
};

static struct change *change_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct change, link);
}

/* Takes the item. */
static int add(struct tb_stored_job *stored, tickbox_request_kind kind, struct tb_item *item,
               struct tb_request *request)
{
    struct tb_store *const store = stored->store;
    struct change *const change = store->closed ? NULL : malloc(sizeof *change);

    if (!change) {
        tb_item_free(item);
        return store->closed ? -ESHUTDOWN : -ENOMEM;
    }

    *change = (struct change){.stored = stored, .request = request, .item = item, .kind = kind};
    tb_list_append(&store->changes, &change->link);
    stored->changes++;
    if (request) {
        request->unanswered++;
        store->awaited_changes++;
    }
    tb_store_wake(store);
    return 0;
}

static void finish(struct change *change, int failure)
{
    struct tb_store *const store = change->stored->store;

    if (change->request) {
        change->request->unanswered--;
        change->request->failure = TB_MIN(change->request->failure, failure);
        store->awaited_changes--;
    }
    store->postponed_changes -= change->waits_for_peer;
    change->stored->changes--;
    tb_stored_job_touch(change->stored);
    tb_list_remove(&change->link);
    if (change->replaced_due == 0)
        tb_item_free(change->item);
    free(change);
}

int tb_requests_submit(struct tb_job *job, struct tb_item *item, struct tb_request *request)
{
    return add(job->kept, TICKBOX_REQUEST_SUBMIT, item, request);
}

int tb_requests_cancel(struct tb_job *job, const char *key, struct tb_request *request)
{
    struct tb_stored_job *const stored = tb_stored_job_attach(tb_store_of(job->jobs), job);
    struct tb_item *const item = stored ? tb_item_new(TB_ITEM_KEY, key, false) : NULL;

    return item ? add(stored, TICKBOX_REQUEST_CANCEL, item, request) : -ENOMEM;
}

void tb_requests_keep_failed(struct tb_job *job, struct tb_item *item)
{
    if (add(job->kept, TICKBOX_REQUEST_SUBMIT, item, NULL) == -ENOMEM)
        tb_log(job->jobs->scheduler, TICKBOX_LOG_ERROR,
               "out of memory: a run of job '%s' is not kept for a retry", job->name);
}

int tb_requests_revive(struct tb_stored_job *stored, const struct tb_claim *failed,
                       struct tb_request *request)
{
    struct tb_item *const item = tb_failed_revive(failed->item, tb_jobs_now(stored->store->jobs));
    const int result = item ? add(stored, TICKBOX_REQUEST_REVIVE, item, request) : -ENOMEM;

    if (result == 0) {
        change_at(stored->store->changes.previous)->failed_due = failed->stored_due;
        change_at(stored->store->changes.previous)->failed_ticket = failed->ticket;
    }
    return result;
}

int tb_requests_add_verdict(struct tb_claim *proposal, bool accepts)
{
    struct tb_stored_job *const stored = proposal->stored;
    const int result =
        add(stored, accepts ? TICKBOX_REQUEST_ACCEPT : TICKBOX_REQUEST_REJECT, NULL, NULL);

    if (result == 0) {
        change_at(stored->store->changes.previous)->item = proposal->item;
        change_at(stored->store->changes.previous)->proposal = proposal->ticket;
        proposal->item->claim = NULL;
        proposal->item = NULL;
    }
    return result;
}

int tb_requests_rejoin(struct tb_stored_job *stored, const struct tb_claim *failed,
                       struct tb_item *schedule, tickbox_instant replaced_due,
                       struct tb_request *request)
{
    const int result = add(stored, TICKBOX_REQUEST_REVIVE, NULL, request);

    if (result == 0) {
        struct change *const change = change_at(stored->store->changes.previous);

        change->item = schedule;
        change->failed_due = failed->stored_due;
        change->failed_ticket = failed->ticket;
        change->replaced_due = replaced_due;
    }
    return result;
}

int tb_requests_forget(struct tb_stored_job *stored, struct tb_request *request)
{
    struct tb_item *const item = tb_item_new(TB_ITEM_RUN, "", false);

    return item ? add(stored, TICKBOX_REQUEST_FORGET, item, request) : -ENOMEM;
}

int tb_requests_add_barrier(struct tb_stored_job *stored, struct tb_request *request)
{
    return add(stored, TICKBOX_REQUEST_SUBMIT, NULL, request);
}

int tb_requests_await(struct tb_jobs *jobs, struct tb_request *request, tickbox_error *error)
{
    struct tb_store *const store = tb_store_of(jobs);

    while (request->unanswered > 0)
        tb_store_await_exchange(store);
    if (request->failure < 0)
        return tb_fail(error, request->failure, "the store is failing: %s", store->problem.message);
    return 0;
}

bool tb_requests_are_awaited(const struct tb_store *store)
{
    return store->awaited_changes > 0;
}

bool tb_requests_wait_for_peer(const struct tb_store *store)
{
    return store->postponed_changes > 0;
}

void tb_requests_follow_clock(struct tb_store *store, tickbox_duration step)
{
    TB_LIST_EACH (link, &store->changes)
        change_at(link)->clock_step = tb_add(change_at(link)->clock_step, step);
}

int tb_requests_revoke_permits(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->changes) {
        const struct change *const change = change_at(link);

        if (!change->item || change->item->kind != TB_ITEM_KEY || change->stored->key_claims == 0)
            continue;

        const struct tb_item *const held =
            tb_item_find(change->stored->job, TB_ITEM_KEY, change->item->name);
        if (held)
            tb_claim_revoke_permit(held->claim);
    }
    return 0;
}

static int seal_change(struct tb_store *store, const struct change *change, size_t tag)
{
    tickbox_request request = {.kind = change->kind,
                               .failed_due = change->failed_due,
                               .failed_ticket = change->failed_ticket,
                               .replaced_due = change->replaced_due,
                               .tag = tag,
                               .answer = TICKBOX_ANSWER_DONE};

    /* A schedule that was read from the store has followed only the steps that it knows of. */
    if (change->item->cursor && change->replaced_due == 0)
        change->item->cursor->clock_steps = tb_add(tb_clock_steps_sum(store), -change->clock_step);

    if (tb_claim_describe(change->stored, change->item, NULL, &request.item) < 0)
        return -ENOMEM;
    if (request.item.relative)
        request.item.due = tb_add(request.item.due, change->clock_step);
    request.item.ticket = change->proposal;

    /* What is due at once is claimed in the same exchange. */
    if ((change->kind == TICKBOX_REQUEST_SUBMIT || change->kind == TICKBOX_REQUEST_ACCEPT) &&
        request.item.due <= store->batch.sealed_at)
        tb_lane_expect_item(change->stored, request.item.lane);

    tickbox_request *const added = tb_array_add(&store->batch.requests, sizeof *added);
    if (added)
        *added = request;
    return added ? 0 : -ENOMEM;
}

int tb_requests_seal(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->changes) {
        if (change_at(link)->item &&
            seal_change(store, change_at(link), store->batch.requests.count) < 0)
            return -ENOMEM;
        tb_list_remove(link);
        tb_list_append(&store->batch.changes, link);
    }
    return 0;
}

/* To the store, a run whose start came in the same exchange as the cancel is in progress. */
static bool prevents_a_start(const struct change *change)
{
    const struct tb_item *const held =
        change->kind == TICKBOX_REQUEST_CANCEL
            ? tb_item_find(change->stored->job, TB_ITEM_KEY, change->item->name)
            : NULL;

    return held && tb_claim_stop_unstarted_run(held->claim);
}

void tb_requests_answer(struct tb_store *store)
{
    const tickbox_request *request = store->batch.requests.elements;
    struct tb_link again;

    tb_list_init(&again);
    TB_LIST_EACH (link, &store->batch.changes) {
        struct change *const change = change_at(link);
        const tickbox_answer answer = change->item ? request++->answer : TICKBOX_ANSWER_NOTHING;

        if (answer != TICKBOX_ANSWER_AGAIN) {
            if (change->request && change->kind != TICKBOX_REQUEST_SUBMIT)
                change->request->effective +=
                    answer == TICKBOX_ANSWER_DONE || prevents_a_start(change);
            finish(change, 0);
            continue;
        }

        /* Without memory to recall it, the permit still lapses by itself. */
        if (change->kind == TICKBOX_REQUEST_FORGET) {
            tb_store_wake(store);
        } else if (!change->waits_for_peer) {
            (void)tb_peers_recall(change->stored);
            store->postponed_changes++;
            change->waits_for_peer = true;
        }
        tb_list_remove(link);
        tb_list_append(&again, link);
    }
    tb_list_splice(&again, &store->changes);
    tb_list_splice(&store->changes, &again);
}

void tb_requests_fail(struct tb_store *store)
{
    tickbox_request *const requests = store->batch.requests.elements;
    size_t seen = 0;
    size_t kept = 0;

    TB_LIST_EACH (link, &store->batch.changes) {
        struct change *const change = change_at(link);

        if (change->item && !change->request)
            requests[kept++] = requests[seen];
        seen += change->item != NULL;
        if (change->request)
            finish(change, -EIO);
    }
    store->batch.requests.count = kept;

    TB_LIST_EACH (link, &store->changes) {
        if (change_at(link)->request)
            finish(change_at(link), -EIO);
    }
}

void tb_requests_discard(struct tb_store *store)
{
    tb_list_splice(&store->changes, &store->batch.changes);
    for (struct tb_link *link; (link = tb_list_take(&store->changes));)
        finish(change_at(link), -EIO);
}
