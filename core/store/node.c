/* The lifetime of what the store has of each job. */
#include "store/node.h"

#include "job/pause.h"
#include "store/alerts.h"
#include "store/demand.h"
#include "store/job_facts.h"
#include "store/lanes.h"
#include "store/owner.h"
#include "store/peers.h"
#include "store/trigger_steps.h"

#include <errno.h>
#include <stdlib.h>

void tb_stored_job_init(struct tb_stored_job *stored, struct tb_store *store, struct tb_job *job)
{
    *stored = (struct tb_stored_job){.store = store, .job = job, .name = job ? job->name : ""};
    tb_list_init(&stored->link);
    tb_list_init(&stored->node_facts);
    tb_list_init(&stored->lanes);
    tb_list_init(&stored->due_lanes);
    tb_list_init(&stored->sent_lanes);
    tb_list_init(&stored->triggers);
    tb_list_init(&stored->due_triggers);
    tb_list_init(&stored->wanting_link);
    tb_list_init(&stored->replan_link);
    tb_list_init(&stored->touched_link);
    tb_list_init(&stored->sent_link);
}

struct tb_stored_job *tb_stored_job_attach(struct tb_store *store, struct tb_job *job)
{
    if (job->kept)
        return job->kept;

    struct tb_stored_job *const stored = malloc(sizeof *stored);
    if (!stored)
        return NULL;

    tb_stored_job_init(stored, store, job);
    tb_list_append(&store->stored_jobs, &stored->link);
    tb_stored_job_touch(stored);
    job->kept = stored;
    tb_pause_update(job);
    return stored;
}

struct tb_stored_job *tb_stored_job_obtain(struct tb_store *store, const char *name)
{
    if (*name == '\0')
        return &store->whole;

    struct tb_job *const job = tb_job_obtain(store->jobs, name);
    struct tb_stored_job *const stored = job ? tb_stored_job_attach(store, job) : NULL;

    if (job && !stored)
        tb_job_free_if_unused(job);
    return stored;
}

void tb_stored_job_touch(struct tb_stored_job *stored)
{
    if (stored->job && !tb_link_is_listed(&stored->touched_link))
        tb_list_append(&stored->store->touched_jobs, &stored->touched_link);
}

void tb_stored_job_review(struct tb_stored_job *stored)
{
    TB_LIST_EACH (link, &stored->triggers)
        tb_stored_trigger_review(tb_stored_trigger_at(link));
    TB_LIST_EACH (link, &stored->lanes)
        tb_lane_review(tb_lane_at(link));
}

void tb_store_review(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->stored_jobs)
        tb_stored_job_review(tb_stored_job_at(link));
}

void tb_stored_job_clear(struct tb_stored_job *stored)
{
    TB_LIST_EACH (link, &stored->triggers)
        tb_stored_trigger_free(tb_stored_trigger_at(link));
    TB_LIST_EACH (link, &stored->lanes)
        tb_lane_free(tb_lane_at(link));
    tb_demand_forget(stored);
    tb_facts_clear(stored);
    tb_array_free(&stored->data_changes);
    tb_table_clear(&stored->triggers_by_name);
    tb_table_clear(&stored->lanes_by_name);
    tb_list_remove(&stored->replan_link);
    tb_list_remove(&stored->touched_link);
    tb_list_remove(&stored->sent_link);
    tb_list_remove(&stored->link);
}

static void free_if_unused(struct tb_stored_job *stored)
{
    struct tb_job *const job = stored->job;

    if (job->spec || job->running > 0 || stored->facts.count > 0 || stored->claims > 0 ||
        stored->changes > 0 || !tb_list_is_empty(&stored->lanes) ||
        !tb_list_is_empty(&stored->triggers) || tb_link_is_listed(&stored->sent_link))
        return;

    tb_stored_job_clear(stored);
    free(stored);
    job->kept = NULL;
    tb_job_free_if_unused(job);
}

int tb_stored_jobs_seal(struct tb_store *store)
{
    while (!tb_list_is_empty(&store->touched_jobs)) {
        struct tb_stored_job *const stored =
            TB_CONTAINER(store->touched_jobs.next, struct tb_stored_job, touched_link);

        if (tb_job_facts_seal(stored) < 0 || tb_store_alerts_seal(stored) < 0 ||
            tb_peers_seal(stored) < 0 || tb_owner_seal(stored) < 0)
            return -ENOMEM;
        if (stored->claims + stored->changes == 0 && tb_list_is_empty(&stored->lanes))
            stored->is_being_emptied = false;
        tb_list_remove(&stored->touched_link);
        free_if_unused(stored);
    }
    return 0;
}
