/*
 * Format 2, in the fields of fields.h:
 *
 *     2 due relative urgency
 *     has-cursor [state delay definition phase nominal previous anchor not-before changed-at fired
 *                 catching-up failing clock-steps]
 *     has-origin [kind from until cause trigger key planned node parent's-job [parent's record]]
 *     number-of-firings {id planned jitter due attempts failures crashes state is-last
 *                        owes-on-start is-postponed was-interrupted has-own-data [pairs]}...
 */
#include "store/state.h"

#include "store/state_1.h"

#include <errno.h>
#include <limits.h>

enum { FORMAT = 2 };

static void write_numbers(struct tb_text *text, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        tb_write_number(text, numbers[i]);
}

static void write_cursor(struct tb_text *text, const struct tb_cursor *cursor)
{
    const int64_t numbers[] = {
        cursor->state,
        cursor->delay,
        (int64_t)cursor->definition,
        (int64_t)cursor->phase_hash,
        cursor->nominal,
        cursor->previous,
        cursor->anchor,
        cursor->not_before,
        cursor->changed_at,
        (int64_t)cursor->fired,
        cursor->catching_up,
        cursor->failing,
        cursor->clock_steps,
    };

    write_numbers(text, numbers, TB_COUNT(numbers));
}

static void write_origin(struct tb_text *text, const struct tb_origin *origin)
{
    const tickbox_record *const parent = origin->parent ? &origin->parent->record : NULL;
    const char *const strings[] = {origin->cause,   origin->trigger, origin->key,
                                   origin->planned, origin->node,    parent ? parent->job : NULL};

    write_numbers(text, (const int64_t[]){origin->kind, origin->from, origin->until}, 3);
    for (size_t i = 0; i < TB_COUNT(strings); i++)
        tb_write_string(text, strings[i]);
    if (parent)
        tb_write_record(text, parent);
}

static void write_firing(struct tb_text *text, const struct tb_item *item,
                         const struct tb_open_firing *firing)
{
    /* A trigger's data is in no store, and may have changed by the time of a retry. */
    const bool has_own_data = firing->data != item->data || item->kind == TB_ITEM_TRIGGER;
    const int64_t numbers[] = {
        (int64_t)firing->id, firing->planned,       firing->jitter,       firing->due,
        firing->attempts,    firing->failures,      firing->crashes,      firing->state,
        firing->is_last,     firing->owes_on_start, firing->is_postponed, firing->was_interrupted,
        has_own_data,
    };

    write_numbers(text, numbers, TB_COUNT(numbers));
    if (has_own_data)
        tb_write_pairs(text, firing->data);
}

void tb_state_write(struct tb_text *text, const struct tb_item *item)
{
    int64_t firings = 0;

    TB_LIST_EACH (link, &item->firings)
        firings++;
    if (!item->cursor && !item->origin && firings == 0 && item->urgency == TB_URGENCY_NORMAL)
        return;

    const int64_t numbers[] = {FORMAT, item->due, item->relative, item->urgency,
                               item->cursor != NULL};

    write_numbers(text, numbers, TB_COUNT(numbers));
    if (item->cursor)
        write_cursor(text, item->cursor);
    tb_write_number(text, item->origin != NULL);
    if (item->origin)
        write_origin(text, item->origin);
    tb_write_number(text, firings);
    TB_LIST_EACH (link, &item->firings)
        write_firing(text, item, tb_firing_at(link));
}

static bool read_truth(struct tb_reader *reader)
{
    return tb_read_below(reader, 2) != 0;
}

static void read_cursor(struct tb_reader *reader, struct tb_cursor *cursor)
{
    cursor->state = (enum tb_cursor_state)tb_read_below(reader, TB_CURSOR_REMOVED + 1);
    cursor->delay = (enum tb_delay)tb_read_below(reader, TB_DELAY_IN_LINE + 1);
    cursor->definition = (uint64_t)tb_read_number(reader);
    cursor->phase_hash = (uint64_t)tb_read_number(reader);
    cursor->nominal = tb_read_number(reader);
    cursor->previous = tb_read_number(reader);
    cursor->anchor = tb_read_number(reader);
    cursor->not_before = tb_read_number(reader);
    cursor->changed_at = tb_read_number(reader);
    cursor->fired = (uint64_t)tb_read_number(reader);
    cursor->catching_up = read_truth(reader);
    cursor->failing = read_truth(reader);
    cursor->clock_steps = tb_read_number(reader);
}

static void read_origin(struct tb_reader *reader, struct tb_item *item)
{
    struct tb_origin model = {0};

    model.kind = (enum tb_origin_kind)tb_read_below(reader, TB_ORIGIN_BACKFILL + 1);
    model.from = tb_read_number(reader);
    model.until = tb_read_number(reader);
    model.cause = tb_read_string(reader);
    model.trigger = tb_read_string(reader);
    model.key = tb_read_string(reader);
    model.planned = tb_read_string(reader);
    model.node = tb_read_string(reader);

    const char *const parent = tb_read_string(reader);

    model.parent = parent ? tb_read_record(reader, parent) : NULL;
    if (reader->result == 0) {
        item->origin = tb_origin_new(&model);
        reader->result = item->origin ? 0 : -ENOMEM;
    }
    tb_event_unref(model.parent);
}

static void read_firing(struct tb_reader *reader, struct tb_item *item)
{
    struct tb_open_firing *const firing = tb_item_add_firing(item);

    if (!firing) {
        reader->result = -ENOMEM;
        return;
    }
    firing->id = (uint64_t)tb_read_number(reader);
    firing->planned = tb_read_number(reader);
    firing->jitter = tb_read_number(reader);
    firing->due = tb_read_number(reader);
    firing->attempts = (unsigned)tb_read_number(reader);
    firing->failures = (unsigned)tb_read_number(reader);
    firing->crashes = (unsigned)tb_read_number(reader);
    firing->state = (enum tb_firing_state)tb_read_below(reader, TB_FIRING_LOST + 1);
    firing->is_last = read_truth(reader);
    firing->owes_on_start = read_truth(reader);
    firing->is_postponed = read_truth(reader);
    firing->was_interrupted = read_truth(reader);
    firing->data = read_truth(reader) ? tb_read_pairs(reader) : tb_pairs_ref(item->data);
}

static void read_format_2(struct tb_reader *reader, struct tb_item *item)
{
    item->due = tb_read_number(reader);
    item->relative = read_truth(reader);
    item->urgency = (enum tb_urgency)tb_read_below(reader, TB_URGENCY_URGENT + 1);
    if (read_truth(reader) != (item->cursor != NULL))
        reader->result = -EINVAL;
    if (item->cursor)
        read_cursor(reader, item->cursor);
    if (read_truth(reader))
        read_origin(reader, item);
    for (int64_t left = tb_read_below(reader, INT_MAX); left > 0 && reader->result == 0; left--)
        read_firing(reader, item);
}

int tb_state_read(const char *state, struct tb_item *item, bool *presumed)
{
    struct tb_reader reader = {.next = state};

    *presumed = false;
    if (*state == '\0')
        return 0;

    const int64_t format = tb_read_number(&reader);

    if (format == FORMAT)
        read_format_2(&reader, item);
    else if (format == TB_STATE_1_ENVELOPE)
        tb_state_1_read(&reader, item, presumed);
    else
        reader.result = -EINVAL;
    return tb_reader_finish(&reader);
}
