/*
 * Requests. The server changes each item once, so those for one item are folded: the last decides
 * what is stored, and only the first can be a cancel whose answer depends on the database.
 */
#include "store.h"

#include <errno.h>
#include <stdlib.h>

struct entry {
    /* A hash of its item, which names it even if the exchange is repeated with fewer. */
    int64_t tag;
    size_t position;
    tickbox_change *request;
    const tickbox_change *last; /* of the requests for the item, if this is the first; else NULL */
};

static int compare_tags(const void *left, const void *right)
{
    return COMPARE(((const struct entry *)left)->tag, ((const struct entry *)right)->tag);
}

static int compare_items(const struct entry *left, const struct entry *right)
{
    const tickbox_item *const one = &left->request->item;
    const tickbox_item *const other = &right->request->item;
    int order = compare_tags(left, right);

    order = order ? order : COMPARE(one->kind, other->kind);
    order = order ? order : strcmp(one->job, other->job);
    return order ? order : strcmp(one->name, other->name);
}

static int compare_positions(const void *left, const void *right)
{
    return COMPARE(((const struct entry *)left)->position, ((const struct entry *)right)->position);
}

static int compare_entries(const void *left, const void *right)
{
    const int order = compare_items(left, right);

    return order ? order : compare_positions(left, right);
}

static bool is_pause(const tickbox_change *request)
{
    return request->kind == TICKBOX_CHANGE_PAUSE || request->kind == TICKBOX_CHANGE_RESUME;
}

static size_t gather(struct buffer *entries, tickbox_change *list)
{
    for (tickbox_change *request = list; request; request = request->next) {
        const tickbox_item *const item = &request->item;

        if (is_pause(request))
            continue;

        const uint64_t tag = hash_text(hash_text(item->kind, item->job), item->name);
        const struct entry entry = {(int64_t)tag, entries->size, request, NULL};

        buffer_add(entries, &entry, sizeof entry);
    }
    return entries->size / sizeof(struct entry);
}

/* Leaves one entry for each item, sorted by tag, and returns their number. */
static size_t fold(struct entry *entries, size_t count)
{
    size_t items = 0;

    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        tickbox_change *const request = entries[i].request;

        if (items == 0 || compare_items(&entries[items - 1], &entries[i]) != 0)
            entries[items++] = entries[i];

        struct entry *const first = &entries[items - 1];

        if (request->kind == TICKBOX_CHANGE_CANCEL)
            request->removed = first->last && first->last->kind == TICKBOX_CHANGE_SUBMIT;
        first->last = request;
    }
    return items;
}

static void add_entry(struct parameters *parameters, const struct entry *entry)
{
    const bool asks = entry->request->kind == TICKBOX_CHANGE_CANCEL;
    const bool submits = entry->last->kind == TICKBOX_CHANGE_SUBMIT;
    tickbox_item item = entry->last->item;

    item.state = submits ? item.state : NULL;
    parameters_add_row(parameters, WITH(ITEM_FIELDS(&item), NUMBER(item.priority), NUMBER(submits),
                                        asks ? NUMBER(entry->tag) : NO_NUMBER));
}

void requests_add(struct store *store, struct parameters *parameters, tickbox_change *list,
                  struct requests *requests)
{
    size_t count = gather(&requests->entries, list);
    struct entry *const entries = requests->entries.bytes;

    if (requests->entries.failed)
        connection_fail(&store->connection, -ENOMEM, "out of memory");

    parameters_add_array(parameters, store->row_types[ROW_REQUEST]);
    if (count > 0) {
        count = fold(entries, count);
        requests->entries.size = count * sizeof *entries;

        /* One-shots that are due together run in the order in which they came. */
        qsort(entries, count, sizeof *entries, compare_positions);
        for (size_t i = 0; i < count; i++)
            add_entry(parameters, &entries[i]);
        qsort(entries, count, sizeof *entries, compare_tags);
    }

    parameters_add_array(parameters, store->row_types[ROW_PAUSE]);
    for (const tickbox_change *request = list; request; request = request->next) {
        if (is_pause(request))
            parameters_add_row(parameters, WITH(TEXT(request->item.job),
                                                NUMBER(request->kind == TICKBOX_CHANGE_PAUSE)));
    }
}

void requests_answer(const struct requests *requests, struct array_reader tags)
{
    const size_t count = requests->entries.size / sizeof(struct entry);

    for (struct row row; count > 0 && array_next(&tags, &row);) {
        const struct entry *const entry =
            bsearch(&(struct entry){.tag = row.numbers[0]}, requests->entries.bytes, count,
                    sizeof *entry, compare_tags);

        if (entry)
            entry->request->removed = true;
    }
}

void requests_free(struct requests *requests)
{
    buffer_free(&requests->entries);
}
