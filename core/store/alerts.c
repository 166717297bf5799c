/*
 * The value of the fact is, in the fields of fields.h:
 *
 *     since is-overdue node-that-owes-followers
 *
 * The last is 0 if none does. Otherwise `since` tells which: it is 0 after a recovery.
 */
#include "store/alerts.h"

#include "job/alerts.h"
#include "job/followers.h"
#include "store/fields.h"
#include "store/live_nodes.h"
#include "store/thread.h"

#include <errno.h>

struct value {
    struct tb_trouble trouble;
    uint64_t owing_node;
};

static struct value read_value(const struct tb_fact *fact)
{
    struct tb_reader reader = {.next = fact && fact->value ? fact->value : ""};
    struct value value;

    value.trouble.since = tb_read_number(&reader);
    value.trouble.is_overdue = tb_read_number(&reader) != 0;
    value.owing_node = (uint64_t)tb_read_number(&reader);
    return value;
}

/* NULL without memory. */
static const char *write_value(struct tb_store *store, struct value value)
{
    struct tb_text *const text = tb_batch_scratch(store);

    tb_write_number(text, value.trouble.since);
    tb_write_number(text, value.trouble.is_overdue);
    tb_write_number(text, (int64_t)value.owing_node);
    return text->failed ? NULL : text->bytes;
}

void tb_store_alerts_decide(struct tb_job *job)
{
    tb_stored_job_touch(job->kept);
    tb_store_wake(tb_store_of(job->jobs));
}

int tb_store_alerts_changed(struct tb_fact *fact)
{
    struct tb_store *const store = fact->stored->store;
    struct tb_job *const job = fact->stored->job;
    const struct value value = read_value(fact);

    tb_alerts_set(job, value.trouble);
    if (value.owing_node == store->lease.node && !tb_link_is_listed(&fact->dirty_link) &&
        !store->closed) {
        const char *const cleared = write_value(store, (struct value){value.trouble, 0});

        if (!cleared || tb_fact_write(fact, cleared) < 0)
            return -ENOMEM;
        tb_followers_alert(job, value.trouble.since != 0 ? TB_ON_OVERDUE : TB_ON_RECOVERY);
    }
    tb_stored_job_touch(fact->stored);
    tb_alerts_review(job);
    return 0;
}

int tb_store_alerts_seal(struct tb_stored_job *stored)
{
    struct tb_store *const store = stored->store;
    const struct tb_job_spec *const spec = stored->job->spec;

    if (!spec || (!spec->followers[TB_ON_OVERDUE] && !spec->followers[TB_ON_RECOVERY]) ||
        !tb_store_is_working(store))
        return 0;

    struct tb_fact *fact = tb_fact_find(stored, "trouble", NULL);
    struct value value = read_value(fact);
    enum tb_occasion occasion = TB_ON_OVERDUE;

    if (fact && tb_fact_is_changing(fact))
        return 0;
    if (value.owing_node != 0 ? tb_node_is_live(store, value.owing_node)
                              : !tb_alerts_next(stored->job, &value.trouble, &occasion))
        return 0;

    value.owing_node = occasion != TB_OCCASIONS ? store->lease.node : 0;
    fact = tb_fact_obtain(stored, "trouble", NULL);

    const char *const text = write_value(store, value);
    return fact && text ? tb_fact_propose(fact, text) : -ENOMEM;
}
