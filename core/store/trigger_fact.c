/*
 * The header, in the fields of fields.h:
 *
 *     2 holder hold due from-file relative is-retrying has-open-firings cursor-state definition
 *     previous changed-at postponed-since
 */
#include "store/trigger_fact.h"

#include "store/fields.h"

enum { FORMAT = 2 };

struct tb_trigger_header tb_trigger_header_read(const char *value)
{
    struct tb_reader reader = {.next = value};
    struct tb_trigger_header header = {0};
    const int64_t format = tb_read_number(&reader);

    header.holder = (uint64_t)tb_read_number(&reader);
    header.hold = (enum tb_trigger_hold)tb_read_below(&reader, TB_TRIGGER_PRESUMED + 1);
    header.due = tb_read_number(&reader);
    header.from_file = tb_read_number(&reader) != 0;
    header.relative = tb_read_number(&reader) != 0;
    header.is_retrying = tb_read_number(&reader) != 0;
    header.has_open_firings = tb_read_number(&reader) != 0;
    header.cursor.state = (enum tb_cursor_state)tb_read_below(&reader, TB_CURSOR_REMOVED + 1);
    header.cursor.definition = (uint64_t)tb_read_number(&reader);
    header.cursor.previous = tb_read_number(&reader);
    header.cursor.changed_at = tb_read_number(&reader);
    header.postponed_since = tb_read_number(&reader);
    header.length = (size_t)(reader.next - value);
    if (format == FORMAT && reader.result == 0)
        return header;

    /* A state from version 1 has no header. Its third field is when it is due. */
    reader = (struct tb_reader){.next = value};
    (void)tb_read_number(&reader);
    (void)tb_read_number(&reader);
    return (struct tb_trigger_header){
        .due = tb_read_number(&reader),
        .from_file = true,
        .cursor.state = TB_CURSOR_NEW,
    };
}

struct tb_trigger_header tb_trigger_header_of(const struct tb_item *item)
{
    const bool is_retrying = tb_item_next_retry(item) != NULL;

    return (struct tb_trigger_header){
        .due = tb_item_due(item),
        .postponed_since = tb_item_postponed_since(item),
        .relative = item->relative || is_retrying,
        .is_retrying = is_retrying,
        .has_open_firings = !tb_list_is_empty(&item->firings),
        .cursor = *item->cursor,
    };
}

void tb_trigger_header_write(struct tb_text *text, const struct tb_trigger_header *header)
{
    const int64_t numbers[] = {
        FORMAT,
        (int64_t)header->holder,
        header->hold,
        header->due,
        header->from_file,
        header->relative,
        header->is_retrying,
        header->has_open_firings,
        header->cursor.state,
        (int64_t)header->cursor.definition,
        header->cursor.previous,
        header->cursor.changed_at,
        header->postponed_since,
    };

    for (size_t i = 0; i < TB_COUNT(numbers); i++)
        tb_write_number(text, numbers[i]);
}

const char *tb_trigger_header_status(const struct tb_trigger_header *header)
{
    if (header->is_retrying)
        return "retrying";
    if (header->holder != 0)
        return header->has_open_firings ? "running" : "waiting";
    if (header->cursor.state >= TB_CURSOR_DORMANT)
        return header->cursor.state == TB_CURSOR_DORMANT ? "disabled" : "removed";
    return header->due == TICKBOX_NEVER ? "idle" : "scheduled";
}
