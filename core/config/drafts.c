/* Making and changing the drafts of jobs. */
#include "config/drafts.h"

#include <stdlib.h>
#include <string.h>

void tb_draft_set_text(struct tb_change *change, char **field, const char *text)
{
    *field = text ? strdup(text) : NULL;
    if (text && !*field)
        tb_report_no_memory(&change->report);
}

void tb_draft_add_follower(struct tb_change *change, struct tb_job_spec *draft,
                           enum tb_occasion occasion, const char *name)
{
    size_t count = 0;

    while (draft->followers[occasion] && draft->followers[occasion][count])
        count++;

    char **const names = reallocarray(draft->followers[occasion], count + 2, sizeof *names);
    if (!names) {
        tb_report_no_memory(&change->report);
        return;
    }
    draft->followers[occasion] = names;
    names[count + 1] = NULL;
    tb_draft_set_text(change, &names[count], name);
}

void tb_draft_add_trigger(struct tb_change *change, struct tb_definition *job,
                          const struct tb_trigger_spec *trigger)
{
    struct tb_job_spec *const draft = job->job.draft;

    if (draft->trigger_count == job->job.trigger_room) {
        const size_t room = draft->trigger_count * 2 + 1;
        struct tb_trigger_spec *const larger = reallocarray(draft->triggers, room, sizeof *larger);

        if (!larger) {
            tb_report_no_memory(&change->report);
            return;
        }
        draft->triggers = larger;
        job->job.trigger_room = room;
    }

    struct tb_trigger_spec copy = *trigger;
    tb_draft_set_text(change, &copy.name, trigger->name);
    if (!copy.name)
        return;
    tb_schedule_ref(copy.schedule);
    tb_pairs_ref(copy.data);
    draft->triggers[draft->trigger_count++] = copy;
}

void tb_draft_clear_trigger(struct tb_trigger_spec *trigger)
{
    free(trigger->name);
    tb_pairs_unref(trigger->data);
    if (trigger->schedule)
        tb_schedule_unref(trigger->schedule);
}

void tb_draft_remove_trigger(struct tb_job_spec *draft, const char *name)
{
    size_t kept = 0;

    for (size_t i = 0; i < draft->trigger_count; i++) {
        if (strcmp(draft->triggers[i].name, name) == 0)
            tb_draft_clear_trigger(&draft->triggers[i]);
        else
            draft->triggers[kept++] = draft->triggers[i];
    }
    draft->trigger_count = kept;
}

static void copy_spec(struct tb_change *change, struct tb_definition *job)
{
    const struct tb_job_spec *const spec = job->job.spec;
    struct tb_job_spec *const draft = job->job.draft;

    /* Field by field, because another thread may be counting the spec's references. */
    *draft = (struct tb_job_spec){
        .references = 1,
        .executor = tb_executor_ref(spec->executor),
        .task = spec->task ? tb_task_ref(spec->task) : NULL,
        .data = tb_pairs_ref(spec->data),
        .timeout = spec->timeout,
        .kill_after = spec->kill_after,
        .retry_delay = spec->retry_delay,
        .retry_max_delay = spec->retry_max_delay,
        .expect_success_every = spec->expect_success_every,
        .retries = spec->retries,
        .overlap = spec->overlap,
        .overlap_scope = spec->overlap_scope,
        .recover = spec->recover,
        .max_wait = spec->max_wait,
        .enabled = spec->enabled,
        .from_file = spec->from_file,
    };
    tb_draft_set_text(change, &draft->group, spec->group);
    tb_draft_set_text(change, &draft->description, spec->description);
    for (enum tb_occasion occasion = 0; occasion < TB_OCCASIONS; occasion++) {
        for (char *const *name = spec->followers[occasion]; name && *name; name++)
            tb_draft_add_follower(change, draft, occasion, *name);
    }
    tb_draft_set_text(change, &draft->executor_name, spec->executor_name);
    for (size_t i = 0; i < spec->trigger_count; i++)
        tb_draft_add_trigger(change, job, &spec->triggers[i]);
}

struct tb_job_spec *tb_draft(struct tb_change *change, struct tb_definition *job)
{
    if (job->job.draft)
        return job->job.draft;

    job->job.draft = tb_job_spec_new();
    if (!job->job.draft) {
        tb_report_no_memory(&change->report);
        return NULL;
    }
    job->job.trigger_room = 0;
    job->job.next_drafted = NULL;
    *change->drafted_end = job;
    change->drafted_end = &job->job.next_drafted;

    if (job->job.spec)
        copy_spec(change, job);
    tb_draft_set_text(change, &job->job.draft->name, job->section->name);
    return job->job.draft;
}
