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

    tb_error_set(
        &cause, "job '%s' %s%s%s", record->job,
        occasions[record->cause && occasion == TB_ON_OUTPUT ? TB_ON_FAILURE : occasion].verb,
        record->cause ? ": " : "", record->cause ? record->cause : "");

    struct tb_origin *const origin = tb_origin_new(
        &(struct tb_origin){.cause = cause.message, .planned = planned, .parent = parent});
    tb_event_unref(parent);
    return origin;
}

void tb_followers_start(const struct tb_job_spec *spec, enum tb_occasion occasion,
                        const struct tb_item *item, const struct tb_open_firing *firing,
                        struct tb_job_run *run, const tickbox_record *record)
{
    struct tb_jobs *const jobs = item->job->jobs;

    if (!spec->followers[occasion])
        return;

    struct tb_origin *const origin =
        new_origin(occasion, tb_firing_planned_text(item, firing).text, record);
    struct tb_pairs *const data = run ? tb_job_run_data(run) : firing->data;

    for (char *const *name = spec->followers[occasion]; *name; name++) {
        struct tb_job *const follower = tb_job_lookup(jobs, *name);

        if (follower && tb_job_is_active(follower))
            tb_single_run_add(follower, tb_jobs_now(jobs), occasions[occasion].urgency, data,
                              origin);
    }
    tb_origin_unref(origin);
}
