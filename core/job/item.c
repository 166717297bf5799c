/* Items and their open firings, as data. What an item does next is in plan.c. */
#include "job/item.h"

#include "job/plan.h"
#include "job/record.h"
#include "job/run.h"
#include "job/walk.h"
#include "util/hash.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* One-shots whose keys are no longer than a UUID with a short prefix all have the same size. */
enum { USUAL_NAME_SIZE = 48, USUAL_SIZE = sizeof(struct tb_item) + USUAL_NAME_SIZE };

/* Returns `item`, which may be NULL. */
static struct tb_item *init(struct tb_item *item, enum tb_item_kind kind, const char *name,
                            size_t name_size)
{
    if (!item)
        return NULL;

    *item = (struct tb_item){.kind = kind, .due = TICKBOX_NEVER, .noticed = TICKBOX_NEVER};
    memcpy(item->name, name, name_size);
    tb_list_init(&item->link);
    tb_list_init(&item->wait_link);
    tb_list_init(&item->firings);
    tb_list_init(&item->own_firing.link);
    tb_alarm_init(&item->alarm, tb_item_ring, 0);
    return item;
}

struct tb_item *tb_item_new(enum tb_item_kind kind, const char *name, bool has_cursor)
{
    const size_t name_size = strlen(name) + 1;
    const size_t alignment = alignof(struct tb_cursor);
    const size_t size =
        (sizeof(struct tb_item) + name_size + alignment - 1) / alignment * alignment;
    struct tb_item *const item =
        init(malloc(size + (has_cursor ? sizeof(struct tb_cursor) : 0)), kind, name, name_size);

    if (item && has_cursor) {
        item->cursor = (void *)((char *)item + size);
        *item->cursor = (struct tb_cursor){.state = TB_CURSOR_NEW};
    }
    return item;
}

struct tb_item *tb_item_new_one_shot(struct tb_jobs *jobs, const char *key)
{
    const size_t key_size = strlen(key) + 1;

    if (key_size > USUAL_NAME_SIZE)
        return tb_item_new(TB_ITEM_KEY, key, false);

    struct tb_item *const item =
        init(tb_spares_take(&jobs->spare_items, USUAL_SIZE), TB_ITEM_KEY, key, key_size);

    if (item)
        item->has_usual_size = true;
    return item;
}

static struct tb_table *table_of(const struct tb_item *item)
{
    return item->kind == TB_ITEM_TRIGGER ? &item->job->trigger_items_by_name : &item->job->keys;
}

void tb_item_attach(struct tb_item *item, struct tb_job *job)
{
    item->job = job;
    tb_list_append(item->kind == TB_ITEM_TRIGGER ? &job->trigger_items : &job->one_shots,
                   &item->link);
    if (item->kind != TB_ITEM_RUN && !item->predecessor)
        tb_table_add(table_of(item), &item->entry, item->name);
}

void tb_item_unname(struct tb_item *item)
{
    if (item->entry.name)
        tb_table_remove(table_of(item), &item->entry);
    item->entry.name = NULL;
}

struct tb_item *tb_item_find(const struct tb_job *job, enum tb_item_kind kind, const char *name)
{
    struct tb_entry *const entry =
        tb_table_find(kind == TB_ITEM_TRIGGER ? &job->trigger_items_by_name : &job->keys, name);

    return entry ? TB_CONTAINER(entry, struct tb_item, entry) : NULL;
}

static void detach(struct tb_item *item)
{
    tb_item_leave_plan(item);
    tb_item_unname(item);
    tb_jobs_unlist(item->job->jobs, &item->link);
    if (item->cursor)
        tb_job_spec_release(item->job->jobs->scheduler, item->cursor->owner);

    if (item->predecessor)
        item->predecessor->successor = NULL;
    if (item->successor) {
        item->successor->predecessor = NULL;
        tb_table_add(table_of(item), &item->successor->entry, item->successor->name);
    }
}

void tb_item_free(struct tb_item *item)
{
    if (!item)
        return;

    assert(item->running == 0);
    if (item->job)
        detach(item);
    TB_LIST_EACH (link, &item->firings)
        tb_item_close_firing(item, tb_firing_at(link));
    if (item->cursor)
        tb_pairs_unref(item->cursor->settings);
    tb_origin_unref(item->origin);
    tb_pairs_unref(item->data);
    if (item->has_usual_size && item->job)
        tb_spares_give(&item->job->jobs->spare_items, item);
    else
        free(item);
}

struct tb_open_firing *tb_item_add_firing(struct tb_item *item)
{
    struct tb_open_firing *const firing =
        tb_link_is_listed(&item->own_firing.link) ? malloc(sizeof *firing) : &item->own_firing;

    if (firing) {
        *firing = (struct tb_open_firing){0};
        tb_list_append(&item->firings, &firing->link);
    }
    return firing;
}

void tb_item_open_firing(struct tb_item *item, struct tb_open_firing *firing, uint64_t id,
                         tickbox_instant now)
{
    tb_list_remove(&firing->link);
    *firing = (struct tb_open_firing){
        .data = tb_pairs_ref(item->data),
        .id = id,
        .planned = item->due,
        .owes_on_start = true,
        .jitter = item->cursor ? item->due - item->cursor->nominal : 0,
    };
    tb_list_append(&item->firings, &firing->link);

    item->due = TICKBOX_NEVER;
    if (item->cursor)
        tb_cursor_consume(item, now, true);
}

void tb_item_close_firing(struct tb_item *item, struct tb_open_firing *firing)
{
    tb_list_remove(&firing->link);
    tb_pairs_unref(firing->data);
    if (firing != &item->own_firing)
        free(firing);
}

tickbox_instant tb_item_postponed_since(const struct tb_item *item)
{
    tickbox_instant since = 0;

    TB_LIST_EACH (link, &item->firings) {
        const struct tb_open_firing *const firing = tb_firing_at(link);

        if (firing->state == TB_FIRING_RETRYING && firing->is_postponed &&
            (since == 0 || firing->planned < since))
            since = firing->planned;
    }
    return since;
}

uint64_t tb_item_next_id(const struct tb_item *item)
{
    if (!item->cursor)
        return item->id;

    /* Any node that finds the cursor in this state comes to the same id. */
    const uint64_t name = item->kind == TB_ITEM_TRIGGER ? item->entry.hash : item->id;
    const uint64_t names = tb_hash_number(item->job->entry.hash * 3, name);

    return tb_hash_number(tb_hash_number(names, (uint64_t)item->cursor->nominal),
                          item->cursor->fired);
}

void tb_item_cancel_retries(struct tb_item *item, const char *cause)
{
    tb_job_run_withdraw(item);
    TB_LIST_EACH (link, &item->firings) {
        struct tb_open_firing *const firing = tb_firing_at(link);

        firing->is_last = true;
        if (firing->state == TB_FIRING_RUNNING)
            continue;
        if (cause)
            tb_record_unstarted(item, firing->id, firing->planned, 1, TICKBOX_OUTCOME_CANCELLED,
                                cause);
        tb_item_close_firing(item, firing);
    }
}

bool tb_item_cancel(struct tb_item *item, const char *cause)
{
    const bool had_any = tb_item_due(item) != TICKBOX_NEVER ||
                         (item->cursor && item->cursor->state == TB_CURSOR_ACTIVE);

    tb_item_cancel_retries(item, cause);
    if (item->cursor)
        tb_cursor_stop(item, TB_CURSOR_REMOVED, tb_jobs_now(item->job->jobs), cause);
    else if (cause && item->due != TICKBOX_NEVER)
        tb_record_unstarted(item, item->id, item->due, 1, TICKBOX_OUTCOME_CANCELLED, cause);
    item->due = TICKBOX_NEVER;
    return had_any;
}

void tb_item_follow_clock(struct tb_item *item, tickbox_duration step)
{
    /* The run that waits may no longer be due. */
    tb_job_run_withdraw(item);

    TB_LIST_EACH (link, &item->firings)
        tb_firing_at(link)->due = tb_add(tb_firing_at(link)->due, step);

    if (item->cursor)
        tb_cursor_follow_clock(item, step);
    else if (item->relative && item->due != TICKBOX_NEVER)
        item->due = tb_add(item->due, step);
}
