/* Firing @reboot and @start triggers. */
#include "job/startup.h"

#include "job/backend.h"
#include "job/one_shot.h"
#include "util/boot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PROCESS_SUFFIX_LENGTH = sizeof(tickbox_id) };

bool tb_startup_names_node(const char *name, const char *node)
{
    const size_t length = strlen(node);

    return strncmp(name, node, length) == 0 &&
           (name[length] == '\0' ||
            (name[length] == '#' && strlen(name + length) == PROCESS_SUFFIX_LENGTH));
}

bool tb_startup_is_ours(const struct tb_jobs *jobs, const char *name)
{
    if (!tb_startup_names_node(name, jobs->node))
        return false;

    const char *const suffix = name + strlen(jobs->node);
    return *suffix == '\0' || strcmp(suffix + 1, tb_id_format(jobs->process_id).text) == 0;
}

static void fire(const struct tb_trigger *trigger, bool is_reboot)
{
    struct tb_job *const job = trigger->job;
    const struct tb_jobs *const jobs = job->jobs;
    const uint64_t seed =
        tb_jitter_seed(jobs->shares_jitter ? NULL : jobs->node, job->name, trigger->name);
    struct tb_origin *origin = NULL;
    char *node;

    if (asprintf(&node, "%s%s%s", jobs->node, is_reboot ? "" : "#",
                 is_reboot ? "" : tb_id_format(jobs->process_id).text) >= 0) {
        origin = tb_origin_new(&(struct tb_origin){.trigger = trigger->name, .node = node});
        free(node);
    }
    tb_single_run_add(job, tb_trigger_planned(trigger->spec, seed, jobs->up_since, jobs->up_since),
                      TB_URGENCY_NORMAL, trigger->spec->data, origin);
    tb_origin_unref(origin);
}

/* The backend is asked only if there is a @reboot trigger, and then once. */
static bool is_first_start_of_boot(struct tb_jobs *jobs)
{
    const bool is_first =
        !jobs->has_run_this_boot && jobs->backend->note_boot(jobs, tb_boot_identity().text);

    jobs->has_run_this_boot = true;
    return is_first;
}

void tb_startup_fire(struct tb_jobs *jobs)
{
    bool is_first_start = false;

    TB_LIST_EACH (job, &jobs->all) {
        if (!tb_job_is_active(tb_job_at(job)))
            continue;

        TB_LIST_EACH (link, &tb_job_at(job)->triggers) {
            const struct tb_trigger *const trigger = tb_trigger_at(link);
            const enum tb_schedule_timing timing = tb_schedule_timing(trigger->spec->schedule);

            if (timing == TB_TIMING_REBOOT)
                is_first_start = is_first_start || is_first_start_of_boot(jobs);
            if (timing == TB_TIMING_START || (timing == TB_TIMING_REBOOT && is_first_start))
                fire(trigger, timing == TB_TIMING_REBOOT);
        }
    }
}
