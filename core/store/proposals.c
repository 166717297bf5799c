/* From the claim of a proposal to its verdict. */
#include "store/proposals.h"

#include "job/stored_schedule.h"
#include "store/claim_item.h"
#include "store/requests.h"
#include "store/thread.h"
#include "util/error.h"

static struct tb_claim *proposal_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_claim, dirty_link);
}

void tb_proposals_add(struct tb_stored_job *stored, struct tb_claim *claim)
{
    claim->stored = stored;
    stored->changes++;
    tb_list_append(&stored->store->proposals, &claim->dirty_link);
    tb_store_wake(stored->store);
}

static void discard(struct tb_claim *claim)
{
    claim->stored->changes--;
    tb_stored_job_touch(claim->stored);
    tb_list_remove(&claim->dirty_link);
    tb_claim_discard(claim);
}

/* Plans its first firing, or says why it is not to have any. */
static int check(const struct tb_claim *claim, tickbox_error *error)
{
    if (claim->stored->is_being_emptied)
        return tb_fail(error, -ENOENT, "its job was removed");
    if (claim->unreadable_state)
        return tb_fail(error, -EINVAL, "it has data without a name, or more than 1 MiB");
    return tb_stored_schedule_plan(claim->stored->job, claim->item, claim->stored_due, error);
}

static int judge(struct tb_claim *claim)
{
    struct tb_job *const job = claim->stored->job;
    struct tb_item *const item = claim->item;
    tickbox_error error;

    /* It was adopted, and only a node that has its job knows what to do if it is wrong. */
    if (!job->spec && !claim->stored->is_being_emptied)
        return tb_claim_save_item(claim, TICKBOX_UPDATE_RELEASE);

    const int result = check(claim, &error);

    if (result == -ENOMEM || tb_claim_save_item(claim, TICKBOX_UPDATE_FINISH) < 0 ||
        tb_requests_add_verdict(claim, result == 0) < 0)
        return -ENOMEM;
    if (result < 0)
        tb_stored_schedule_reject(job, item, claim->stored_due, &error);
    return 0;
}

int tb_proposals_seal(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->proposals) {
        if (judge(proposal_at(link)) < 0)
            return -ENOMEM;
        discard(proposal_at(link));
    }
    return 0;
}

void tb_proposals_discard(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->proposals)
        discard(proposal_at(link));
}
