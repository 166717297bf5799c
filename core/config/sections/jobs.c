/* From [job] sections to specs. */
#include "config/sections/jobs.h"

#include "config/drafts.h"
#include "config/sections/access.h"
#include "config/sections/commands.h"
#include "config/sections/defaults.h"
#include "config/sections/executors.h"
#include "config/sections/follow_ups.h"
#include "config/sections/locks.h"
#include "config/sections/options.h"
#include "config/sections/triggers.h"
#include "config/syntax/unknown_key.h"

#include <errno.h>
#include <string.h>

static const char COMMAND[] = "command";

/* With no plugin to ask, a key can only be called unknown if it looks like a slip. */
static void report_slips(struct tb_change *change, const struct tb_section *section)
{
    const bool names_plugin = tb_section_find(section, "plugin") != NULL;

    for (const struct tb_setting *setting = section->settings; setting; setting = setting->next) {
        struct tb_nearest nearest = {.typed = setting->name};

        if (setting->key != TB_KEY_OTHER ||
            (!names_plugin &&
             tb_report_foreign_key(&change->report, setting->name, setting->place)))
            continue;
        tb_keys_offer(TB_SECTION_JOB, &nearest);
        tb_nearest_offer(&nearest, COMMAND);
        if (nearest.name && nearest.distance > 0)
            tb_report_error(&change->report, setting->place, "unknown key \"%s\"%s", setting->name,
                            tb_hint_nearest(&nearest).text);
    }
}

static void check_function(struct tb_change *change, struct tb_view *view)
{
    tb_view_rule_out(view, TB_KEY_PLUGIN, "this job is a function", &change->report);
    for (const struct tb_setting *setting = view->section->settings; setting;
         setting = setting->next) {
        if (setting->key == TB_KEY_OTHER)
            tb_report_unknown_key(&change->report, TB_SECTION_JOB, setting->name, setting->place,
                                  NULL);
    }
}

/* The setting that chooses the plugin: `plugin` or `command`, the job's own before a default. */
static const struct tb_setting *find_choice(const struct tb_view *view)
{
    const struct tb_setting *const plugin = view->settings[TB_KEY_PLUGIN];
    const struct tb_setting *const command = tb_section_find(view->section, COMMAND);

    if (tb_view_is_written(view, TB_KEY_PLUGIN))
        return plugin;
    if (command)
        return command;
    return plugin ? plugin : tb_section_find(view->defaults, COMMAND);
}

static void check_plugin(struct tb_change *change, struct tb_definition *job,
                         const struct tb_view *view)
{
    const struct tb_setting *const choice = find_choice(view);
    const struct tb_plugin *plugin;
    tickbox_error error;

    if (!choice) {
        tb_report_error(&change->report, job->section->place,
                        "the job needs the key \"command\" or \"plugin\"");
        report_slips(change, job->section);
        return;
    }

    const char *const name = choice->key == TB_KEY_PLUGIN ? choice->value : COMMAND;
    const int result = tb_change_find_plugin(change, name, TICKBOX_PLUGIN_JOB, &plugin, &error);

    if (result < 0) {
        tb_report_refusal(&change->report, choice->place, choice->name, result, &error);
        report_slips(change, job->section);
        return;
    }
    job->use.plugin = plugin;
    tb_change_check_options(change, job, view->defaults);
    if (strcmp(plugin->descriptor->name, COMMAND) == 0 && tb_view_number(view, TB_KEY_ENABLED))
        tb_change_check_command(change, job, view->defaults);
}

static void check_isolation(struct tb_change *change, struct tb_definition *job,
                            struct tb_view *view)
{
    const bool in_program = job->section->function || (job->use.plugin && !job->use.plugin->path);

    if (in_program && tb_view_number(view, TB_KEY_ISOLATE))
        tb_view_rule_out(view, TB_KEY_ISOLATE, "it needs a plugin that was loaded from a file",
                         &change->report);
    if (!tb_view_number(view, TB_KEY_ISOLATE))
        tb_view_rule_out(view, TB_KEY_MEMORY_LIMIT, "it needs isolate = yes", &change->report);

    job->job.isolated = tb_view_number(view, TB_KEY_ISOLATE);
    job->job.isolation.memory_limit = (uint64_t)tb_view_number(view, TB_KEY_MEMORY_LIMIT);
}

static void check_executor(struct tb_change *change, struct tb_definition *job,
                           struct tb_view *view)
{
    static const char reason[] = "the job's executor ignores it; use non-overlapping-pool";
    const struct tb_setting *const chosen = view->settings[TB_KEY_EXECUTOR];
    struct tb_definition *const executor =
        chosen ? tb_change_find_executor(change, chosen->value, chosen->place)
               : change->model->default_executor;

    if (!executor)
        return;

    job->job.executor = executor;
    tb_draft_set_text(change, &job->job.draft->executor_name, executor->section->name);
    if (tb_executor_ignores_overlap(executor)) {
        tb_view_rule_out(view, TB_KEY_OVERLAP, reason, &change->report);
        tb_view_rule_out(view, TB_KEY_OVERLAP_SCOPE, reason, &change->report);
    }
}

static void read_retries(struct tb_change *change, struct tb_job_spec *draft,
                         const struct tb_view *view)
{
    draft->retries = (unsigned)tb_view_number(view, TB_KEY_RETRIES);
    draft->retry_delay = tb_view_number(view, TB_KEY_RETRY_DELAY);
    draft->retry_max_delay = tb_view_number(view, TB_KEY_RETRY_MAX_DELAY);

    /* Who asks for a long delay does not mean it to be cut to a cap that they never wrote. */
    if (!view->settings[TB_KEY_RETRY_MAX_DELAY])
        draft->retry_max_delay = TB_MAX(draft->retry_max_delay, draft->retry_delay);

    for (enum tb_key key = TB_KEY_RETRY_DELAY; key <= TB_KEY_RETRY_MAX_DELAY; key++) {
        if (tb_view_is_written(view, key) && !view->settings[TB_KEY_RETRIES])
            tb_report_warning(&change->report, tb_view_place(view, key),
                              "%s: it has no effect without \"retries\"", tb_key_rules[key].name);
    }
}

/* It leaves out the job's own trigger, which has a fingerprint itself. */
static uint64_t fingerprint_of(const struct tb_definition *job, const struct tb_view *view)
{
    const uint64_t keys =
        tb_view_hash(0, view, TB_FIRST_JOB_KEY, TB_LAST_JOB_KEY, job->job.draft->data);

    return tb_view_hash(keys, view, TB_KEY_PLUGIN, TB_KEY_PLUGIN, job->use.options);
}

static void check_job(struct tb_change *change, struct tb_definition *job)
{
    const struct tb_section *const defaults = tb_model_defaults(change->model, job->section);
    struct tb_job_spec *const draft = tb_draft(change, job);
    struct tb_view view;

    if (!draft)
        return;

    tb_view_init(&view, job->section, defaults, &change->report);
    if (job->section->function)
        check_function(change, &view);
    else
        check_plugin(change, job, &view);
    tb_view_yield(&view, job->use.plugin ? job->use.plugin->descriptor : NULL, &change->report);
    check_isolation(change, job, &view);
    check_executor(change, job, &view);
    read_retries(change, draft, &view);
    tb_change_read_follow_ups(change, draft, &view);
    tb_change_read_job_locks(change, draft, &view);
    tb_change_check_own_trigger(change, job, &view);
    job->job.allow_submit = view.settings[TB_KEY_ALLOW_SUBMIT];
    tb_change_check_allowed(change, job->job.allow_submit);

    tb_draft_set_text(change, &draft->group, tb_view_text(&view, TB_KEY_GROUP));
    tb_draft_set_text(change, &draft->description, tb_view_text(&view, TB_KEY_DESCRIPTION));
    draft->data = tb_section_data(job->section, defaults, &change->report);
    draft->enabled = tb_view_number(&view, TB_KEY_ENABLED);
    draft->timeout = tb_view_number(&view, TB_KEY_TIMEOUT);
    draft->kill_after = tb_view_number(&view, TB_KEY_KILL_AFTER);
    draft->expect_success_every = tb_view_number(&view, TB_KEY_EXPECT_SUCCESS_EVERY);
    draft->max_wait = tb_view_number(&view, TB_KEY_MAX_WAIT);
    draft->from_file = job->section->place.source->is_file;
    draft->overlap = (enum tb_overlap)tb_view_number(&view, TB_KEY_OVERLAP);
    draft->overlap_scope = (enum tb_overlap_scope)tb_view_number(&view, TB_KEY_OVERLAP_SCOPE);
    draft->recover = (enum tb_recover)tb_view_number(&view, TB_KEY_RECOVER);
    draft->fingerprint = fingerprint_of(job, &view);
}

void tb_change_check_jobs(struct tb_change *change)
{
    TB_EACH_NEW (job, change, TB_SECTION_JOB) {
        if (tb_report_is_full(&change->report))
            return;
        check_job(change, job);
    }

    tb_change_check_unused_defaults(change);
}

static struct tb_task *find_unchanged_task(const struct tb_change *change,
                                           const struct tb_definition *job)
{
    const struct tb_definition *const old =
        tb_model_find(change->previous, TB_SECTION_JOB, job->section->name);
    const bool unchanged = old && tb_plugin_binding_equal(&old->use, &job->use) &&
                           old->job.isolated == job->job.isolated &&
                           old->job.isolation.memory_limit == job->job.isolation.memory_limit;

    return unchanged ? old->job.spec->task : job->section->function;
}

static void prepare_task(struct tb_change *change, struct tb_definition *job)
{
    struct tb_task *const unchanged = find_unchanged_task(change, job);
    tickbox_error error;

    if (unchanged) {
        job->job.draft->task = tb_task_ref(unchanged);
        return;
    }

    const int result = tb_plugin_make_task(
        change->scheduler, job->use.plugin, job->section->name, tb_pairs_all(job->use.options),
        job->job.isolated ? &job->job.isolation : NULL, &job->job.draft->task, &error);
    if (result < 0)
        tb_change_report_init(change, job, result, &error);
}

void tb_change_prepare_jobs(struct tb_change *change)
{
    TB_EACH_NEW (job, change, TB_SECTION_JOB) {
        if (tb_report_is_full(&change->report))
            return;
        if (job->job.executor)
            job->job.draft->executor = tb_executor_ref(job->job.executor->executor);
        if (change->purpose == TB_PURPOSE_RUN && job->job.draft->enabled)
            prepare_task(change, job);
    }
}

void tb_change_commit_jobs(struct tb_change *change)
{
    for (struct tb_definition *each = change->drafted; each; each = each->job.next_drafted) {
        if (each->job.spec) {
            tb_job_spec_unref(each->job.draft);
        } else {
            tb_model_count_follow_ups(change->model, each->job.draft, true);
            each->job.spec = each->job.draft;
        }
        each->job.draft = NULL;
    }
}

void tb_change_undo_jobs(struct tb_change *change)
{
    for (struct tb_definition *each = change->drafted; each; each = each->job.next_drafted) {
        if (each->job.spec) {
            tb_job_spec_unref(each->job.draft);
            each->job.draft = NULL;
        }
    }
}

void tb_change_remove_job(struct tb_change *change, struct tb_definition *job)
{
    const struct tb_job_spec *const spec = job->job.spec;
    const struct tb_place nowhere = {0};

    if (job->job.followed > 0)
        tb_report_failure(&change->report, -EBUSY, nowhere,
                          "job \"%s\" is a follower of another job", spec->name);
    TB_LIST_EACH (link, &job->job.attachments) {
        const struct tb_definition *const trigger =
            TB_CONTAINER(link, struct tb_attachment, link)->trigger;

        if (trigger->attachments->next)
            tb_report_failure(&change->report, -EBUSY, nowhere,
                              "job \"%s\" shares the trigger \"%s\"; remove that first", spec->name,
                              trigger->section->name);
    }

    change->removed = job;
    if (!tb_change_apply(change))
        return;

    TB_LIST_EACH (link, &job->job.attachments)
        tb_model_remove(change->model, TB_CONTAINER(link, struct tb_attachment, link)->trigger,
                        &change->garbage);
    tb_model_count_follow_ups(change->model, spec, false);
    tb_model_remove(change->model, job, &change->garbage);
}
