/* Lists of changes for the store, and threads that wait for theirs to be stored. */
#include "engine/thread.h"
#include "job/durable.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

static struct tb_write *change_of(tickbox_change *change)
{
    return TB_CONTAINER(change, struct tb_write, change);
}

struct tb_write *tb_write_new(tickbox_change_kind kind, const tickbox_item *item)
{
    struct tb_write *const change =
        malloc(sizeof *change + strlen(item->job) + strlen(item->name) + strlen(item->state) + 3);

    if (!change)
        return NULL;

    *change = (struct tb_write){.change = {.item = *item, .kind = kind}};

    char *const name = stpcpy(change->strings, item->job) + 1;
    char *const state = stpcpy(name, item->name) + 1;
    stpcpy(state, item->state);
    change->change.item.job = change->strings;
    change->change.item.name = name;
    change->change.item.state = state;
    return change;
}

void tb_writes_splice(struct tb_writes *changes, struct tb_writes *more)
{
    if (!more->first)
        return;
    if (changes->first)
        changes->last->next = more->first;
    else
        changes->first = more->first;
    changes->last = more->last;
    *more = (struct tb_writes){0};
}

void tb_writes_add(struct tb_writes *changes, struct tb_write *change)
{
    change->change.next = NULL;
    tb_writes_splice(changes, &(struct tb_writes){&change->change, &change->change});
}

struct tb_write *tb_writes_take(struct tb_writes *changes)
{
    tickbox_change *const first = changes->first;

    if (!first)
        return NULL;
    changes->first = first->next;
    return change_of(first);
}

void tb_writes_free(struct tb_writes *changes)
{
    for (struct tb_write *change; (change = tb_writes_take(changes));)
        free(change);
}

void tb_writes_drop_if(struct tb_writes *changes, bool (*drop)(const struct tb_write *change))
{
    struct tb_writes kept = {0};

    for (struct tb_write *change; (change = tb_writes_take(changes));) {
        if (drop(change))
            free(change);
        else
            tb_writes_add(&kept, change);
    }
    *changes = kept;
}

static int add_item(struct tb_request *request, tickbox_change_kind kind, const tickbox_item *item)
{
    struct tb_write *const change = tb_write_new(kind, item);

    if (!change)
        return -ENOMEM;
    tb_writes_add(&request->changes, change);
    return 0;
}

int tb_request_add(struct tb_request *request, tickbox_change_kind kind, const char *job,
                   const char *key)
{
    const tickbox_item item = {.job = job, .name = key, .state = "", .kind = TICKBOX_ITEM_KEY};

    return add_item(request, kind, &item);
}

int tb_request_add_submit(struct tb_request *request, const char *job, tickbox_item_kind kind,
                          const char *name, const struct tb_firing *firing)
{
    struct tb_text state = {0};
    const tickbox_item item = tb_item_of_firing(job, kind, name, firing, &state);
    const int result = state.failed ? -ENOMEM : add_item(request, TICKBOX_CHANGE_SUBMIT, &item);

    tb_text_free(&state);
    return result;
}

void tb_request_post(struct tb_jobs *jobs, struct tb_request *request)
{
    if (!request->changes.first)
        return;
    if (jobs->durable->closed)
        tb_writes_free(&request->changes);
    tb_writes_splice(&jobs->durable->open.requests, &request->changes);
    tb_durable_wake(jobs->durable);
}

int tb_request_finish(struct tb_jobs *jobs, struct tb_request *request, int result,
                      tickbox_error *error)
{
    struct tb_durable *const durable = jobs->durable;

    if (result == 0 && request->changes.first && durable->closed)
        result = tb_fail(error, -ESHUTDOWN, "the scheduler is not running");
    if (result < 0 || !request->changes.first) {
        tb_writes_free(&request->changes);
        return result;
    }

    for (tickbox_change *change = request->changes.first; change; change = change->next)
        change_of(change)->request = request;
    request->exchange = durable->sealed_count + 1;
    tb_list_append(&durable->requests, &request->link);
    tb_request_post(jobs, request);

    while (tb_link_is_listed(&request->link))
        tb_wait(jobs->scheduler, &durable->progress, TICKBOX_NEVER);
    if (request->failed)
        return tb_fail(error, -EIO, "the store is failing: %s", durable->problem.message);
    return 0;
}

void tb_requests_answer(struct tb_durable *durable)
{
    TB_LIST_EACH (link, &durable->requests) {
        if (TB_CONTAINER(link, struct tb_request, link)->exchange <= durable->committed)
            tb_list_remove(link);
    }
    (void)pthread_cond_broadcast(&durable->progress);
}

static bool is_awaited(const struct tb_write *change)
{
    return change->request != NULL;
}

void tb_requests_fail(struct tb_durable *durable)
{
    tb_writes_drop_if(&durable->sealed.requests, is_awaited);
    tb_writes_drop_if(&durable->open.requests, is_awaited);
    for (struct tb_link *link; (link = tb_list_take(&durable->requests));)
        TB_CONTAINER(link, struct tb_request, link)->failed = true;
    (void)pthread_cond_broadcast(&durable->progress);
}
