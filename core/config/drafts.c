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

void tb_draft_add_name(struct tb_change *change, char ***list, const char *name)
{
    size_t count = 0;

    while (*list && (*list)[count])
        count++;

    char **const names = reallocarray(*list, count + 2, sizeof *names);
    if (!names) {
        tb_report_no_memory(&change->report);
        return;
    }
    *list = names;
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

    tb_draft_set_text(change, &job->job.draft->name, job->section->name);
    return job->job.draft;
}
