/* Reading in pages, so that no visitor holds a lock or a connection, and memory stays small. */
#include "store/reads.h"

#include "util/error.h"

enum { PAGE_SIZE = 1000 };

/* Records, the newest first. */
struct page {
    struct tb_event *records[PAGE_SIZE];
    size_t count;
    uint64_t first_position;
    uint64_t last_position;
};

/* Where a page begins, and how many records it had. */
struct bookmark {
    uint64_t before;
    size_t count;
};

static int add_record(const tickbox_record *record, uint64_t position, void *argument)
{
    struct page *const page = argument;
    struct tb_event *const event =
        page->count < PAGE_SIZE ? tb_event_new(TICKBOX_EVENT_RECORD, record) : NULL;

    if (!event)
        return -ENOMEM;
    if (page->count == 0)
        page->first_position = position;
    page->records[page->count++] = event;
    page->last_position = position;
    return 0;
}

/* Shows its records, the oldest first, unless `visit` is NULL. */
static void empty_page(struct page *page, tickbox_record_visitor *visit, void *argument)
{
    for (; page->count > 0; page->count--) {
        if (visit)
            visit(&page->records[page->count - 1]->record, argument);
        tb_event_unref(page->records[page->count - 1]);
    }
}

static int read_page(struct tb_store *store, const tickbox_selector *selector, struct bookmark from,
                     struct page *page, tickbox_error *error)
{
    const tickbox_record_query query = {
        .job = selector->job,
        .key = selector->key,
        .run = selector->run,
        .since = selector->since != 0 ? selector->since : INT64_MIN,
        .failures = selector->failed,
        .before = from.before,
        .limit = from.count,
    };
    tickbox_error problem = {"it gives no reason"};

    (void)pthread_mutex_lock(&store->reading);
    const int result = store->functions->read_records(store->instance.host, store->instance.state,
                                                      &query, add_record, page, &problem);
    (void)pthread_mutex_unlock(&store->reading);

    if (result == 0)
        return 0;
    empty_page(page, NULL, NULL);
    return tb_fail(error, -EIO, "the store is failing: %s", problem.message);
}

/* Goes back through the newest records, and leaves the oldest page of them in `page`. */
static int find_pages(struct tb_store *store, const tickbox_selector *selector,
                      struct tb_array *bookmarks, struct page *page, tickbox_error *error)
{
    struct bookmark next = {INT64_MAX, TB_MIN(selector->limit, (size_t)PAGE_SIZE)};

    for (size_t left = selector->limit; left > 0;) {
        const int result = read_page(store, selector, next, page, error);

        left -= page->count;
        if (result < 0 || page->count < next.count || left == 0)
            return result;

        /* Records that come meanwhile must not shift the page when it is read again. */
        struct bookmark *const bookmark = tb_array_add(bookmarks, sizeof *bookmark);
        if (bookmark)
            *bookmark = (struct bookmark){page->first_position + 1, page->count};
        next = (struct bookmark){page->last_position, TB_MIN(left, (size_t)PAGE_SIZE)};
        empty_page(page, NULL, NULL);
        if (!bookmark)
            return tb_fail_memory(error);
    }
    return 0;
}

int tb_store_read_records(struct tb_jobs *jobs, const tickbox_selector *selector,
                          tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    struct tb_store *const store = tb_store_of(jobs);
    struct tb_array bookmarks = {0};
    struct page page = {.count = 0};
    int result = find_pages(store, selector, &bookmarks, &page, error);

    empty_page(&page, visit, argument);
    while (result == 0 && bookmarks.count > 0) {
        result =
            read_page(store, selector, ((struct bookmark *)bookmarks.elements)[--bookmarks.count],
                      &page, error);
        empty_page(&page, visit, argument);
    }
    tb_array_free(&bookmarks);
    return result;
}

int tb_store_read_nodes(struct tb_jobs *jobs, tickbox_node_visitor *visit, void *argument)
{
    struct tb_arena copies = {0};

    tb_lock(jobs->scheduler);
    const struct tb_store *const store = tb_store_of(jobs);
    const size_t count = store->nodes.count;
    tickbox_node_status *const nodes = tb_arena_allocate(&copies, count * sizeof *nodes);

    for (size_t i = 0; nodes && i < count; i++) {
        nodes[i] = ((const struct tb_live_node *)store->nodes.elements)[i].status;
        nodes[i].node = tb_arena_string(&copies, nodes[i].node);
    }
    tb_unlock(jobs->scheduler);

    const int result = copies.failed ? -ENOMEM : 0;

    for (size_t i = 0; nodes && result == 0 && i < count; i++)
        visit(&nodes[i], argument);
    tb_arena_free(&copies);
    return result;
}
