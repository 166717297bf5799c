/*
 * The value of the fact "dropped NAME" is, in the fields of fields.h:
 *
 *     dropped-at number-of-nodes {name of a node that agreed}... the item's state
 */
#include "store/tombstone.h"

#include "store/fields.h"
#include "store/state.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

/* The first node that starts after this deletes it. */
#define LIFETIME (TICKBOX_HOUR * 24 * 90)

int tb_tombstone_leave(const struct tb_stored_trigger *trigger)
{
    struct tb_stored_job *const stored = trigger->stored;
    struct tb_store *const store = stored->store;
    const struct tb_cursor *const cursor = &trigger->header.cursor;
    const struct tb_live_node *const nodes = store->nodes.elements;

    if (!store->traits.shared || !trigger->state->value)
        return 0;
    if (cursor->state != TB_CURSOR_DROPPED || cursor->previous == 0) {
        struct tb_fact *const old = tb_fact_find(stored, "dropped", trigger->name);

        return old ? tb_fact_write(old, NULL) : 0;
    }

    struct tb_text *const text = tb_batch_scratch(store);

    tb_write_number(text, store->batch.sealed_at);
    tb_write_number(text, (int64_t)store->nodes.count);
    for (size_t i = 0; i < store->nodes.count; i++)
        tb_write_string(text, nodes[i].status.node);
    tb_text_add(text, trigger->state->value + trigger->header.length);
    return tb_fact_set_text(stored, "dropped", trigger->name, text);
}

/* A node that agreed, or that has been given the trigger since, adds it on purpose. */
static bool has_missed_it(const struct tb_stored_trigger *trigger, struct tb_reader *reader)
{
    const struct tb_jobs *const jobs = trigger->stored->store->jobs;
    const tickbox_instant dropped_at = tb_read_number(reader);
    bool has_agreed = false;

    for (int64_t left = tb_read_below(reader, INT_MAX); left > 0 && reader->result == 0; left--) {
        const char *const node = tb_read_string(reader);

        has_agreed |= node && strcmp(node, jobs->node) == 0;
    }
    return reader->result == 0 && !has_agreed &&
           (trigger->since <= jobs->up_since || trigger->since < dropped_at);
}

struct tb_item *tb_tombstone_revive(const struct tb_stored_trigger *trigger)
{
    const struct tb_fact *const fact = tb_fact_find(trigger->stored, "dropped", trigger->name);
    struct tb_item *const item = tb_item_new(TB_ITEM_TRIGGER, trigger->name, true);

    if (!item || !fact || !fact->value)
        return item;

    struct tb_reader reader = {.next = fact->value};
    bool presumed;
    const int result =
        has_missed_it(trigger, &reader) ? tb_state_read(reader.next, item, &presumed) : 0;
    const bool lacks_memory = tb_reader_finish(&reader) == -ENOMEM || result == -ENOMEM;

    if (result == 0 && !lacks_memory)
        return item;

    tb_item_free(item);
    return lacks_memory ? NULL : tb_item_new(TB_ITEM_TRIGGER, trigger->name, true);
}

int tb_tombstone_changed(struct tb_fact *fact)
{
    const struct tb_store *const store = fact->stored->store;
    struct tb_reader reader = {.next = fact->value ? fact->value : ""};

    if (fact->value && !store->closed &&
        tb_add(tb_read_number(&reader), LIFETIME) < tb_jobs_now(store->jobs))
        (void)tb_fact_write(fact, NULL);
    return 0;
}
