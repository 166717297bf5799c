/* Taking and giving up the ownership of an exclusive job. */
#include "store/owner.h"

#include "store/demand.h"
#include "store/fields.h"
#include "store/live_nodes.h"

#include <errno.h>

bool tb_owner_is_needed(const struct tb_job *job, enum tb_item_kind kind)
{
    return tb_job_is_exclusive(job) &&
           (kind != TB_ITEM_KEY || job->spec->overlap_scope == TB_SCOPE_JOB);
}

int tb_owner_changed(struct tb_fact *fact)
{
    struct tb_job *const job = fact->stored->job;
    struct tb_reader reader = {.next = fact->value ? fact->value : ""};

    fact->stored->owner = (uint64_t)tb_read_number(&reader);
    if (fact->stored->owner != 0 && fact->stored->owner != fact->stored->store->lease.node)
        job->taken_until = TICKBOX_NEVER;
    else if (job->taken_until == TICKBOX_NEVER)
        job->taken_until = tb_jobs_now(job->jobs);
    tb_stored_job_touch(fact->stored);
    tb_demand_note(fact->stored);
    return 0;
}

static bool is_owner(const struct tb_stored_job *stored)
{
    return !stored->store->traits.shared || stored->owner == stored->store->lease.node;
}

bool tb_owner_allows_run(const struct tb_stored_job *stored, enum tb_item_kind kind)
{
    return is_owner(stored) || !tb_owner_is_needed(stored->job, kind);
}

bool tb_owner_allows_claim(const struct tb_stored_job *stored, enum tb_item_kind kind)
{
    return tb_owner_allows_run(stored, kind) || stored->owner == 0 ||
           !tb_node_is_live(stored->store, stored->owner);
}

int tb_owner_claim(struct tb_stored_job *stored, enum tb_item_kind kind, size_t *group)
{
    const bool had_asked = stored->claims_ownership;

    *group = 0;
    stored->claims_ownership |= tb_owner_is_needed(stored->job, kind);
    if (tb_owner_allows_run(stored, kind))
        return 0;

    *group = tb_batch_group(stored);
    if (had_asked)
        return 0;
    if (stored->owner != 0)
        stored->owner_gone_at = stored->store->batch.sealed_at;

    struct tb_fact *const fact = tb_fact_obtain(stored, "owner", NULL);
    struct tb_text *const text = tb_batch_scratch(stored->store);

    tb_write_number(text, (int64_t)stored->store->lease.node);
    if (fact && !text->failed && tb_fact_propose(fact, text->bytes) == 0)
        return 0;
    stored->claims_ownership = false;
    return -ENOMEM;
}

bool tb_owner_is_idle(const struct tb_stored_job *stored)
{
    const struct tb_job *const job = stored->job;
    const bool keys_count = !job->spec || tb_owner_is_needed(job, TB_ITEM_KEY);

    return stored->store->traits.shared && stored->owner == stored->store->lease.node &&
           !stored->claims_ownership && stored->claims == (keys_count ? 0 : stored->key_claims);
}

int tb_owner_seal(struct tb_stored_job *stored)
{
    return tb_owner_is_idle(stored) ? tb_fact_set(stored, "owner", NULL, NULL) : 0;
}
