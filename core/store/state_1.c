/*
 * A migration puts the columns that version 1 had beside a state in front of it:
 *
 *     0 stored-flags stored-due definition
 *     1 due flags nominal previous anchor fired phase id cause trigger pairs
 *     number-of-firings {id planned due attempts failures running}...
 */
#include "store/state_1.h"

#include <errno.h>
#include <limits.h>

enum {
    FORMAT = 1,
    PRESUMED = 1 << 0,
    RUNNING = 1 << 1,
    URGENT = 1 << 3,
    LOCAL = 1 << 4,
    RELATIVE = 1 << 5,
    OUTDATED = 1 << 6,
    REMOVED = 1 << 7,
};

static void read_firing(struct tb_reader *reader, struct tb_item *item)
{
    struct tb_open_firing *const firing = tb_item_add_firing(item);

    if (!firing) {
        reader->result = -ENOMEM;
        return;
    }
    firing->id = (uint64_t)tb_read_number(reader);
    firing->planned = tb_read_number(reader);
    firing->due = tb_read_number(reader);
    firing->attempts = (unsigned)tb_read_number(reader);
    firing->failures = (unsigned)tb_read_number(reader);
    firing->state = tb_read_number(reader) != 0 ? TB_FIRING_RUNNING : TB_FIRING_RETRYING;
    firing->data = tb_pairs_ref(item->data);
}

static void read_origin(struct tb_reader *reader, struct tb_item *item, int64_t flags)
{
    struct tb_origin model = {0};

    model.cause = tb_read_string(reader);
    model.trigger = tb_read_string(reader);

    /* A @reboot firing was for a start that is over: no node has this name. */
    model.node = model.trigger && flags & LOCAL ? "#" : NULL;
    if (reader->result == 0 && (model.cause || model.trigger)) {
        item->origin = tb_origin_new(&model);
        reader->result = item->origin ? 0 : -ENOMEM;
    }
}

void tb_state_1_read(struct tb_reader *reader, struct tb_item *item, bool *presumed)
{
    const int64_t stored_flags = tb_read_number(reader);
    const tickbox_instant stored_due = tb_read_number(reader);
    struct tb_cursor cursor = {.state = TB_CURSOR_ACTIVE};

    cursor.definition = (uint64_t)tb_read_number(reader);
    if (tb_read_number(reader) != FORMAT && reader->result == 0)
        reader->result = -EINVAL;
    item->due = tb_read_number(reader);

    const int64_t flags = tb_read_number(reader);

    item->relative = flags & RELATIVE;
    item->urgency = flags & URGENT && !item->cursor ? TB_URGENCY_URGENT : TB_URGENCY_NORMAL;
    cursor.nominal = tb_read_number(reader);
    cursor.previous = tb_read_number(reader);
    cursor.anchor = tb_read_number(reader);
    cursor.fired = (uint64_t)tb_read_number(reader);
    cursor.phase_hash = (uint64_t)tb_read_number(reader);
    item->id = (uint64_t)tb_read_number(reader);
    read_origin(reader, item, flags);

    tb_pairs_unref(item->data);
    item->data = tb_read_pairs(reader);
    for (int64_t left = tb_read_below(reader, INT_MAX); left > 0 && reader->result == 0; left--)
        read_firing(reader, item);

    *presumed = (stored_flags & (PRESUMED | RUNNING)) == PRESUMED;
    if (!item->cursor)
        return;

    /*
     * The stored time differs from the state's if the clock was set, and then the stored is right.
     */
    const tickbox_instant due = tb_item_due(item);

    if (!(stored_flags & (RUNNING | OUTDATED)) && due != TICKBOX_NEVER &&
        stored_due != TICKBOX_NEVER && stored_due != due) {
        const tickbox_duration step = stored_due - due;

        TB_LIST_EACH (link, &item->firings)
            tb_firing_at(link)->due = tb_add(tb_firing_at(link)->due, step);
        if (item->relative && item->due != TICKBOX_NEVER) {
            item->due = tb_add(item->due, step);
            cursor.nominal = tb_add(cursor.nominal, step);
            cursor.anchor = tb_add(cursor.anchor, step);
        }
    }

    /* The state of an outdated trigger belongs to an earlier definition than the stored one. */
    if (stored_flags & (OUTDATED | REMOVED))
        cursor.definition = 0;
    cursor.changed_at = cursor.previous;
    *item->cursor = cursor;
}
