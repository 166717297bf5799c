/* Describing an item as a tickbox_pending, and telling whether a selector wants it. */
#include "job/pending.h"

#include "job/failed.h"
#include "job/pause.h"

#include <string.h>

const char *tb_pending_state(const struct tb_pending_context *context, bool is_paused,
                             bool is_retrying, tickbox_instant due)
{
    if (context->is_running)
        return "running";
    if (!tb_job_is_active(context->job))
        return context->job->spec ? "disabled" : "orphaned";
    if (is_paused)
        return "paused";
    if (due <= context->now)
        return "waiting";
    if (is_retrying)
        return "retrying";
    return due == TICKBOX_NEVER ? "idle" : "scheduled";
}

static const char *kind_of(const struct tb_item *item)
{
    if (item->cursor)
        return item->kind == TB_ITEM_TRIGGER ? "trigger" : "schedule";
    if (tb_item_is_backfill(item))
        return "backfill";
    if (!item->has_failed && tb_item_next_retry(item))
        return "retry";

    /*
     * A firing that has left its trigger or schedule, because it failed, is still named after it.
     */
    if (item->origin && item->origin->kind == TB_ORIGIN_SCHEDULE)
        return "schedule";
    if (tb_item_key(item))
        return "one-shot";
    return tb_item_trigger_name(item) ? "trigger" : "run";
}

/* NULL for a run that has no key and no trigger. */
static const char *name_of(const struct tb_item *item)
{
    if (item->kind != TB_ITEM_RUN)
        return item->name;
    return tb_item_key(item) ? tb_item_key(item) : tb_item_trigger_name(item);
}

/* A backfill that is running shows the firing that it has got to, unless it has been cancelled. */
static tickbox_instant next_of(const struct tb_item *item)
{
    const tickbox_instant due = tb_item_due(item);

    if (due != TICKBOX_NEVER || !tb_item_is_backfill(item) || tb_list_is_empty(&item->firings))
        return due;

    const struct tb_open_firing *const firing = tb_firing_at(item->firings.next);
    return firing->is_last ? TICKBOX_NEVER : firing->planned;
}

tickbox_pending tb_pending_of(const struct tb_item *item, const struct tb_pending_context *context)
{
    const struct tb_job *const job = context->job;
    const struct tb_cursor *const cursor = item->cursor;
    const struct tb_open_firing *const retry = tb_item_next_retry(item);
    const tickbox_id id = tb_id_format(retry ? retry->id : item->id);
    const char *const name = name_of(item);
    const bool is_paused =
        tb_job_is_paused(job, item->urgency) || tb_name_is_paused(job, item->kind, item->name);
    tickbox_pending pending = {
        .job = tb_arena_string(context->memory, job->name),
        .kind = kind_of(item),
        .name = tb_arena_string(context->memory, name ? name : id.text),
        .state = tb_pending_state(context, is_paused, retry != NULL, tb_item_due(item)),
        .id = retry || !cursor ? tb_arena_string(context->memory, id.text) : NULL,
        .data = tb_arena_strings(context->memory, tb_pairs_all(item->data)),
        .settings = cursor && cursor->settings
                        ? tb_arena_strings(context->memory, tb_pairs_all(cursor->settings))
                        : NULL,
        .next = next_of(item),
        .previous = cursor && cursor->previous != 0 ? cursor->previous : TICKBOX_NEVER,
    };

    if (item->has_failed) {
        pending.state = "failed";
        pending.previous = pending.next;
        pending.next = TICKBOX_NEVER;
    } else if (cursor && cursor->failing && item->kind == TB_ITEM_KEY &&
               strcmp(pending.state, "scheduled") == 0) {
        pending.state = "failing";
    }
    return pending;
}

bool tb_pending_is_selected(const struct tb_item *item, const tickbox_selector *selector)
{
    if (item->has_failed)
        return selector->failed && tb_failed_is_selected(item, selector);
    if (selector->trigger || (selector->failed && !(item->cursor && item->cursor->failing)))
        return false;
    return !selector->key || (item->kind == TB_ITEM_KEY && strcmp(item->name, selector->key) == 0);
}
