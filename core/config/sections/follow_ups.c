/* Checking on_success and on_failure. */
#include "config/sections/follow_ups.h"

#include "config/drafts.h"

#include <string.h>

enum { FOLLOW_UPS = 2, MAX_SHOWN = 8 };

static const enum tb_key keys[FOLLOW_UPS] = {TB_KEY_ON_SUCCESS, TB_KEY_ON_FAILURE};
static const enum tb_occasion occasions[FOLLOW_UPS] = {TB_ON_SUCCESS, TB_ON_FAILURE};

static struct tb_definition *follower(const struct tb_model *model, const struct tb_job_spec *spec,
                                      size_t index)
{
    char *const *const names = spec->followers[occasions[index]];

    return names && *names ? tb_model_find(model, TB_SECTION_JOB, *names) : NULL;
}

/* Goes by the job's section, since a job that comes later in the file has no draft yet. */
static bool is_enabled(const struct tb_model *model, const struct tb_definition *job)
{
    const struct tb_setting *setting = tb_section_find(job->section, "enabled");

    if (!setting)
        setting = tb_section_find(tb_model_defaults(model, job->section), "enabled");
    return !setting || setting->number;
}

static void warn_if_disabled(struct tb_change *change, const struct tb_view *view, enum tb_key key,
                             const char *name)
{
    const struct tb_definition *const job = tb_model_find(change->model, TB_SECTION_JOB, name);

    if (job && !is_enabled(change->model, job) && tb_view_number(view, TB_KEY_ENABLED))
        tb_report_warning(&change->report, tb_view_place(view, key),
                          "%s: job \"%s\" is disabled, so it will not follow",
                          tb_key_rules[key].name, name);
}

static const char *read_one(struct tb_change *change, struct tb_view *view, enum tb_key key)
{
    const struct tb_table *const jobs = &change->model->names[TB_SECTION_JOB];
    const char *const name = tb_view_text(view, key);

    if (!name || (view->inherited[key] && strcmp(name, view->section->name) == 0))
        return NULL;
    if (!tb_table_find(jobs, name))
        tb_report_error(&change->report, tb_view_place(view, key), "%s: there is no job \"%s\"%s",
                        tb_key_rules[key].name, name,
                        tb_hint_from_table(&change->report, jobs, name).text);
    warn_if_disabled(change, view, key, name);
    return name;
}

void tb_change_read_follow_ups(struct tb_change *change, struct tb_job_spec *draft,
                               struct tb_view *view)
{
    for (size_t i = 0; i < FOLLOW_UPS; i++) {
        const char *const name = read_one(change, view, keys[i]);

        if (name)
            tb_draft_add_follower(change, draft, occasions[i], name);
    }
}

/* The key of `last` closes a cycle. The jobs on the path lead on by the follow-up last tried. */
static void report_cycle(struct tb_change *change, const struct tb_definition *last,
                         enum tb_key key)
{
    const struct tb_definition *job = last;
    struct tb_text path = {0};
    struct tb_view view;

    tb_text_add(&path, last->section->name);
    for (size_t shown = 0; shown == 0 || job != last; shown++) {
        if (shown == MAX_SHOWN) {
            tb_text_format(&path, " -> ... -> %s", last->section->name);
            break;
        }
        job = follower(change->model, job->job.draft, job->job.follow_ups_tried - 1U);
        tb_text_format(&path, " -> %s", job->section->name);
    }

    tb_view_init(&view, last->section, tb_model_defaults(change->model, last->section),
                 &change->report);
    tb_report_error(&change->report, tb_view_place(&view, key), "%s: the jobs form a cycle: %s",
                    tb_key_rules[key].name, tb_text_string(&path));
    tb_text_free(&path);
}

/* Depth first. The path is kept in the jobs, since a chain may be longer than the stack is deep. */
static void search_from(struct tb_change *change, struct tb_definition *job)
{
    while (job) {
        job->job.on_path = job->job.follow_ups_tried < FOLLOW_UPS;
        if (!job->job.on_path) {
            job = job->job.came_from;
            continue;
        }

        const size_t index = job->job.follow_ups_tried++;
        struct tb_definition *const next = follower(change->model, job->job.draft, index);

        if (next && next->job.on_path) {
            report_cycle(change, job, keys[index]);
        } else if (next && next->job.follow_ups_tried == 0) {
            next->job.came_from = job;
            job = next;
        }
    }
}

void tb_change_check_follow_ups(struct tb_change *change)
{
    TB_EACH_NEW (job, change, TB_SECTION_JOB) {
        if (job->job.follow_ups_tried == 0)
            search_from(change, job);
    }
}

void tb_model_count_follow_ups(struct tb_model *model, const struct tb_job_spec *spec, bool added)
{
    for (size_t i = 0; i < FOLLOW_UPS; i++) {
        struct tb_definition *const job = follower(model, spec, i);

        if (job && added)
            job->job.followed++;
        else if (job)
            job->job.followed--;
    }
}
