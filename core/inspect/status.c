/* The status of jobs: a snapshot under the lock, then what the store knows, then the visitor. */
#include "job/durable.h"
#include "job/job.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

struct snapshot {
    struct tb_link link;
    struct tb_entry entry;
    tickbox_job_status status;
    struct tb_job_spec *spec; /* references; the spec is NULL for an orphan */
    struct tb_pairs *data;
    struct tb_event *last;
    char *node;
    tickbox_instant added_at;
    bool stuck;
    bool retrying;
    char name[];
};

struct survey {
    struct tb_link snapshots;
    struct tb_table by_name;
    tickbox_instant now;
    bool incomplete;
};

const char *tickbox_state_name(tickbox_state state)
{
    static const char *const names[] = {
        [TICKBOX_STATE_SCHEDULED] = "scheduled", [TICKBOX_STATE_IDLE] = "idle",
        [TICKBOX_STATE_WAITING] = "waiting",     [TICKBOX_STATE_RUNNING] = "running",
        [TICKBOX_STATE_STUCK] = "stuck",         [TICKBOX_STATE_RETRYING] = "retrying",
        [TICKBOX_STATE_PAUSED] = "paused",       [TICKBOX_STATE_DISABLED] = "disabled",
        [TICKBOX_STATE_ORPHANED] = "orphaned",
    };

    return (size_t)state < TB_COUNT(names) ? names[state] : "unknown";
}

static struct snapshot *add_snapshot(struct survey *survey, const char *name)
{
    const size_t size = strlen(name) + 1;
    struct snapshot *const snapshot = calloc(1, sizeof *snapshot + size);

    if (!snapshot) {
        survey->incomplete = true;
        return NULL;
    }
    snapshot->status = (tickbox_job_status){
        .job = memcpy(snapshot->name, name, size),
        .last_success = TICKBOX_NEVER,
        .running_since = TICKBOX_NEVER,
        .next = TICKBOX_NEVER,
    };
    tb_list_append(&survey->snapshots, &snapshot->link);
    tb_table_add(&survey->by_name, &snapshot->entry, snapshot->name);
    return snapshot;
}

static void set_node(struct survey *survey, struct snapshot *snapshot, const char *node)
{
    if (node && !snapshot->node) {
        snapshot->node = strdup(node);
        survey->incomplete |= !snapshot->node;
    }
}

static void look_at_work(struct snapshot *snapshot, const struct tb_link *list, tickbox_instant now)
{
    TB_LIST_EACH (link, list) {
        const struct tb_work *const work = tb_work_at(link);
        const tickbox_instant due = tb_work_due(work);

        snapshot->status.next = TB_MIN(snapshot->status.next, due);
        snapshot->status.waiting += due <= now;
        snapshot->status.one_shots += work->kind == TICKBOX_ITEM_KEY && due != TICKBOX_NEVER;
        snapshot->retrying |= tb_work_next_retry(work) != NULL;
    }
}

static void look_at_job(struct survey *survey, const struct tb_job *job)
{
    const tickbox_scheduler *const scheduler = job->jobs->scheduler;
    struct snapshot *const snapshot = add_snapshot(survey, job->name);

    if (!snapshot)
        return;

    snapshot->spec = tb_job_spec_ref(job->spec);
    snapshot->data = tb_pairs_ref(job->data);
    snapshot->last = tb_event_ref(job->recent[(job->record_count - 1) % TB_RECENT_RECORDS]);
    snapshot->added_at = job->added_at;
    snapshot->status.paused = job->paused;
    snapshot->status.last_success = job->last_success;
    snapshot->status.running = job->running;
    look_at_work(snapshot, &job->triggers, survey->now);
    look_at_work(snapshot, &job->one_shots, survey->now);

    TB_LIST_EACH (link, &job->runs) {
        const struct tb_job_run *const run = tb_job_run_at(link);

        snapshot->stuck |= tb_job_run_is_stuck(run, tb_elapsed_of(scheduler, survey->now));
        snapshot->status.running_since =
            TB_MIN(snapshot->status.running_since, tb_instant_of(scheduler, run->started));
        set_node(survey, snapshot, job->jobs->node);
    }
}

static void add_summary(const tickbox_summary *summary, void *argument)
{
    struct survey *const survey = argument;
    struct tb_entry *const entry = tb_table_find(&survey->by_name, summary->job);
    struct snapshot *snapshot = entry ? TB_CONTAINER(entry, struct snapshot, entry) : NULL;

    /* Of a job that is gone, only work that is left is worth a mention. */
    if (!snapshot && (summary->next_due != TICKBOX_NEVER || summary->running > 0))
        snapshot = add_snapshot(survey, summary->job);
    if (!snapshot)
        return;

    tickbox_job_status *const status = &snapshot->status;

    status->next = TB_MIN(status->next, summary->next_due);
    status->running = TB_MAX(status->running, summary->running);
    status->one_shots = summary->one_shots;
    if (status->waiting == 0 && status->running == 0)
        status->waiting = summary->next_due <= survey->now;
    if (summary->last_success != TICKBOX_NEVER)
        status->last_success = summary->last_success;
    snapshot->retrying |= summary->retrying > 0;
    set_node(survey, snapshot, summary->node);

    if (summary->last && !snapshot->last) {
        snapshot->last = tb_event_new(TICKBOX_EVENT_RECORD, summary->last);
        survey->incomplete |= !snapshot->last;
    }
}

static tickbox_state state_of(const struct snapshot *snapshot)
{
    const tickbox_job_status *const status = &snapshot->status;

    if (!snapshot->spec)
        return TICKBOX_STATE_ORPHANED;
    if (status->running > 0)
        return snapshot->stuck ? TICKBOX_STATE_STUCK : TICKBOX_STATE_RUNNING;
    if (!snapshot->spec->enabled)
        return TICKBOX_STATE_DISABLED;
    if (status->paused)
        return TICKBOX_STATE_PAUSED;
    if (status->waiting > 0)
        return TICKBOX_STATE_WAITING;
    if (snapshot->retrying)
        return TICKBOX_STATE_RETRYING;
    return status->next == TICKBOX_NEVER ? TICKBOX_STATE_IDLE : TICKBOX_STATE_SCHEDULED;
}

static int show(struct snapshot *snapshot, tickbox_instant now, tickbox_status_visitor *visit,
                void *argument)
{
    const struct tb_job_spec *const spec = snapshot->spec;
    tickbox_job_status *const status = &snapshot->status;
    struct tb_text schedule = {0};

    if (spec) {
        const tickbox_instant since =
            status->last_success != TICKBOX_NEVER ? status->last_success : snapshot->added_at;

        for (size_t i = 0; i < spec->trigger_count; i++) {
            tb_text_add(&schedule, i > 0 ? "; " : "");
            tb_trigger_describe(&spec->triggers[i], &schedule);
        }
        status->group = spec->group;
        status->executor = spec->executor_name;
        status->overdue = spec->enabled && now > tb_add(since, spec->expect_success_every);
    }
    status->schedule = schedule.bytes;
    status->node = snapshot->node;
    status->data = tb_pairs_all(snapshot->data);
    status->last = snapshot->last ? &snapshot->last->record : NULL;
    status->state = state_of(snapshot);

    const bool failed = schedule.failed;
    if (!failed)
        visit(status, argument);
    tb_text_free(&schedule);
    return failed ? -ENOMEM : 0;
}

static void free_survey(struct survey *survey)
{
    for (struct tb_link *link; (link = tb_list_take(&survey->snapshots));) {
        struct snapshot *const snapshot = TB_CONTAINER(link, struct snapshot, link);

        tb_job_spec_unref(snapshot->spec);
        tb_pairs_unref(snapshot->data);
        tb_event_unref(snapshot->last);
        free(snapshot->node);
        free(snapshot);
    }
    tb_table_clear(&survey->by_name);
}

static int take_survey(struct tb_jobs *jobs, const char *name, struct survey *survey,
                       tickbox_error *error)
{
    struct tb_durable *const durable = jobs->durable;
    struct tb_job *job = NULL;
    tickbox_error problem = {"it gives no reason"};
    int stored = 0;

    if (durable)
        tb_durable_await_offers(durable);

    const int found = name ? tb_job_find(jobs, name, &job, error) : 0;
    survey->now = tickbox_scheduler_now(jobs->scheduler);
    if (name && found == 0)
        look_at_job(survey, job);
    for (struct tb_link *link = jobs->all.next; !name && link != &jobs->all; link = link->next) {
        if (!tb_job_at(link)->removed)
            look_at_job(survey, tb_job_at(link));
    }

    if (durable) {
        tb_durable_take_turn(durable);
        stored = durable->functions->summarize(durable->store.host, durable->store.state, name,
                                               add_summary, survey, &problem);
        tb_durable_end_turn(durable);
    }
    if (stored != 0)
        return tb_fail(error, -EIO, "the store is failing: %s", problem.message);
    if (survey->incomplete)
        return tb_fail_memory(error);
    return tb_list_is_empty(&survey->snapshots) ? found : 0;
}

int tickbox_job_get_status(tickbox_scheduler *scheduler, const char *job,
                           tickbox_status_visitor *visit, void *argument, tickbox_error *error)
{
    struct survey survey = {0};

    if (!visit)
        return tb_fail(error, -EINVAL, "a visitor is needed");

    tb_list_init(&survey.snapshots);
    tb_lock(scheduler);
    int result = take_survey(tb_jobs_of(scheduler), job, &survey, error);
    tb_unlock(scheduler);

    TB_LIST_EACH (link, &survey.snapshots) {
        if (result == 0 &&
            show(TB_CONTAINER(link, struct snapshot, link), survey.now, visit, argument) < 0)
            result = tb_fail_memory(error);
    }
    free_survey(&survey);
    return result;
}

int tb_jobs_get_facts(tickbox_scheduler *scheduler, const char *job, struct tb_job_facts *facts)
{
    tb_lock(scheduler);
    const struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    const struct tb_job *const found = job ? tb_job_lookup(jobs, job) : NULL;

    *facts = (struct tb_job_facts){
        .spec = found && !found->removed ? tb_job_spec_ref(found->spec) : NULL,
        .zone = tb_zone_ref(jobs->zone),
        .down = jobs->durable && jobs->durable->read_only,
    };
    tb_unlock(scheduler);
    return 0;
}

void tb_job_facts_release(struct tb_job_facts *facts)
{
    tb_job_spec_unref(facts->spec);
    tb_zone_unref(facts->zone);
    *facts = (struct tb_job_facts){0};
}
