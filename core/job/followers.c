/* Followers: single runs that know the run that they follow. */
#include "job/followers.h"

#include "job/one_shot.h"
#include "job/run_data.h"
#include "util/error.h"

#include <stdio.h>

static const struct {
    const char *verb;
    enum tb_urgency urgency;
} occasions[TB_OCCASIONS] = {
    [TB_ON_START] = {"started", TB_URGENCY_NORMAL},
    [TB_ON_SUCCESS] = {"succeeded", TB_URGENCY_NORMAL},
    [TB_ON_FAILURE] = {"failed", TB_URGENCY_ALERT},
    [TB_ON_OUTPUT] = {"printed something", TB_URGENCY_NORMAL},
    [TB_ON_OVERDUE] = {"is overdue", TB_URGENCY_ALERT},
    [TB_ON_RECOVERY] = {"has recovered", TB_URGENCY_ALERT},
};

struct tb_instant_text tb_firing_planned_text(const struct tb_item *item,
                                              const struct tb_open_firing *firing)
{
    const struct tb_trigger_spec *const trigger = item->cursor ? item->cursor->trigger : NULL;
    const struct tb_zone *const zone =
        trigger ? tb_schedule_zone(trigger->schedule) : item->job->jobs->zone;
    struct tb_instant_text inherited;

    if (!item->origin || !item->origin->planned)
        return tb_instant_format(firing->planned - firing->jitter, zone, TB_INSTANT_SECONDS);

    (void)snprintf(inherited.text, sizeof inherited.text, "%s", item->origin->planned);
    return inherited;
}

static struct tb_origin *new_origin(enum tb_occasion occasion, const char *planned,
                                    const tickbox_record *record)
{
    struct tb_event *const parent = tb_event_new(TICKBOX_EVENT_RECORD, record);
    tickbox_error cause;

    if (!parent)
        return NULL;

    const char *const verb =
        occasions[record->cause && occasion == TB_ON_OUTPUT ? TB_ON_FAILURE : occasion].verb;

    /* Only the recovery of one stored schedule follows a firing, and so has a planned time. */
    if (occasion == TB_ON_RECOVERY && planned)
        tb_error_set(&cause, "key '%s' of job '%s' %s", record->key, record->job, verb);
    else
        tb_error_set(&cause, "job '%s' %s%s%s", record->job, verb, record->cause ? ": " : "",
                     record->cause ? record->cause : "");

    struct tb_origin *const origin = tb_origin_new(
        &(struct tb_origin){.cause = cause.message, .planned = planned, .parent = parent});
    tb_event_unref(parent);
    return origin;
}

static void start(struct tb_jobs *jobs, char *const *names, enum tb_occasion occasion,
                  struct tb_pairs *data, struct tb_origin *origin)
{
    for (; *names; names++) {
        struct tb_job *const follower = tb_job_lookup(jobs, *names);

        if (follower && tb_job_is_active(follower))
            tb_single_run_add(follower, tb_jobs_now(jobs), occasions[occasion].urgency, data,
                              origin);
    }
    tb_origin_unref(origin);
}

void tb_followers_start(const struct tb_job_spec *spec, enum tb_occasion occasion,
                        const struct tb_item *item, const struct tb_open_firing *firing,
                        struct tb_job_run *run, const tickbox_record *record)
{
    if (spec->followers[occasion])
        start(item->job->jobs, spec->followers[occasion], occasion,
              run ? tb_job_run_data(run) : firing->data,
              new_origin(occasion, tb_firing_planned_text(item, firing).text, record));
}

void tb_followers_alert(struct tb_job *job, enum tb_occasion occasion)
{
    const struct tb_event *const last = tb_job_last_record(job);

    /* A job that is overdue may never have run. */
    const tickbox_record none = {
        .id = "",
        .job = job->name,
        .planned = TICKBOX_NEVER,
        .started = TICKBOX_NEVER,
        .ended = tb_jobs_now(job->jobs),
        .outcome = TICKBOX_OUTCOME_MISSED,
        .exit_status = -1,
    };

    if (job->spec && job->spec->followers[occasion])
        start(job->jobs, job->spec->followers[occasion], occasion, NULL,
              new_origin(occasion, NULL, last ? &last->record : &none));
}
