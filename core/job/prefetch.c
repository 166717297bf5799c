/*
 * When thousands of runs are queued, all that one needs has left the cache by the time it begins,
 * and each miss only reveals the address of the next: the run, its item, the item's trigger, the
 * trigger's schedule. Executors mostly start runs in the order that they got them in. So each run
 * that begins loads one step of that chain for each of the four behind it, and finds its own whole.
 */
#include "job/prefetch.h"

/* The run that was queued after `run`, which may be NULL; or NULL. */
static const struct tb_job_run *behind(const struct tb_job_run *run, const struct tb_link *queued)
{
    return run && run->link.next != queued ? tb_job_run_at(run->link.next) : NULL;
}

void tb_prefetch_runs_behind(const struct tb_job_run *run, const struct tb_link *queued_runs)
{
    const struct tb_job_run *const first = behind(run, queued_runs);
    const struct tb_job_run *const second = behind(first, queued_runs);
    const struct tb_job_run *const third = behind(second, queued_runs);
    const struct tb_job_run *const fourth = behind(third, queued_runs);

    if (fourth)
        tb_prefetch(fourth, sizeof *fourth);

    if (third) {
        tb_prefetch(third->item, sizeof *third->item + sizeof(struct tb_cursor));
        tb_prefetch(third->spec, sizeof *third->spec);
        tb_prefetch(third->version, sizeof *third->version);
    }

    if (second) {
        tb_prefetch(second->item->job, sizeof *second->item->job + 1);
        __builtin_prefetch(second->spec->task);
        __builtin_prefetch(second->spec->executor_name);
        if (second->item->cursor && second->item->cursor->trigger)
            tb_prefetch(second->item->cursor->trigger, sizeof(struct tb_trigger_spec));
    }

    if (first) {
        const struct tb_item *const item = first->item;
        const struct tb_event *const oldest =
            item->job->recent[item->job->record_count % TB_RECENT_RECORDS];

        /* Its record will free this one, and the next record will get the memory. */
        if (oldest)
            tb_prefetch(oldest, sizeof *oldest);
        if (item->kind == TB_ITEM_KEY)
            tb_table_prefetch(&item->job->keys, &item->entry);
        if (item->cursor && item->cursor->trigger)
            tb_schedule_prefetch(item->cursor->trigger->schedule);
    }
}

void tb_prefetch_job(const struct tb_jobs *jobs, const char *name)
{
    const struct tb_entry *const entry = name ? tb_table_guess(&jobs->by_name, name) : NULL;

    if (!entry)
        return;

    const struct tb_job *const job = TB_CONST_CONTAINER(entry, struct tb_job, entry);

    tb_prefetch(job, sizeof *job + 1);
    if (job->keys.buckets)
        __builtin_prefetch(job->keys.buckets, 1);
    if (job->spec && job->version) {
        tb_prefetch(job->spec, sizeof *job->spec);
        tb_prefetch(job->version, sizeof *job->version);
    }
}
