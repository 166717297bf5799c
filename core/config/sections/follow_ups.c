/* Reading the `on_` keys, and searching them for cycles. */
#include "config/sections/follow_ups.h"

#include "config/drafts.h"
#include "config/sections/naming.h"

enum { MAX_FOLLOWERS = 64, MAX_SHOWN = 8 };

static const enum tb_key keys[TB_OCCASIONS] = {
    [TB_ON_START] = TB_KEY_ON_START,     [TB_ON_SUCCESS] = TB_KEY_ON_SUCCESS,
    [TB_ON_FAILURE] = TB_KEY_ON_FAILURE, [TB_ON_OUTPUT] = TB_KEY_ON_OUTPUT,
    [TB_ON_OVERDUE] = TB_KEY_ON_OVERDUE, [TB_ON_RECOVERY] = TB_KEY_ON_RECOVERY,
};

/* The jobs that one key names. */
struct followers {
    const struct tb_definition *all[MAX_FOLLOWERS];
    size_t count;
};

static bool has_section(const struct followers *followers, const struct tb_section *section)
{
    for (size_t i = 0; i < followers->count; i++) {
        if (followers->all[i]->section == section)
            return true;
    }
    return false;
}

static void collect(const struct tb_naming *naming, struct tb_definition *job)
{
    struct followers *const followers = naming->argument;
    const struct tb_setting *const setting = naming->setting;
    struct tb_report *const report = &naming->change->report;

    if (has_section(followers, job->section))
        tb_report_error(report, setting->place, "%s: \"%s\" is named twice", setting->name,
                        job->section->name);
    else if (followers->count == MAX_FOLLOWERS)
        tb_report_error(report, setting->place, "%s: more than %d jobs", setting->name,
                        MAX_FOLLOWERS);
    else
        followers->all[followers->count++] = job;
}

/* Goes by the job's section, since a job that comes later in the file has no draft yet. */
static bool is_enabled(const struct tb_model *model, const struct tb_definition *job)
{
    const struct tb_setting *setting = tb_section_find(job->section, "enabled");

    if (!setting)
        setting = tb_section_find(tb_model_defaults(model, job->section), "enabled");
    return !setting || setting->number;
}

static void add_followers(struct tb_change *change, struct tb_job_spec *draft,
                          const struct tb_view *view, enum tb_occasion occasion,
                          const struct followers *followers)
{
    const enum tb_key key = keys[occasion];

    for (size_t i = 0; i < followers->count; i++) {
        const char *const name = followers->all[i]->section->name;

        tb_draft_add_name(change, &draft->followers[occasion], name);
        if (tb_view_number(view, TB_KEY_ENABLED) && !is_enabled(change->model, followers->all[i]))
            tb_report_warning(&change->report, tb_view_place(view, key),
                              "%s: job \"%s\" is disabled, so it will not follow",
                              tb_key_rules[key].name, name);
    }
}

/*
 * The followers in [defaults] would follow themselves and each other. So none of them inherits a
 * key that names it, or any key but on_success and on_failure.
 */
void tb_change_read_follow_ups(struct tb_change *change, struct tb_job_spec *draft,
                               struct tb_view *view)
{
    struct followers named[TB_OCCASIONS];
    bool follows_by_default = false;

    for (enum tb_occasion occasion = 0; occasion < TB_OCCASIONS; occasion++) {
        const struct tb_setting *const setting = view->settings[keys[occasion]];
        struct followers *const followers = &named[occasion];

        followers->count = 0;
        if (setting)
            tb_naming_walk(
                &(struct tb_naming){change, setting, TB_SECTION_JOB, collect, followers, NULL});
        if (view->inherited[keys[occasion]] && has_section(followers, view->section)) {
            follows_by_default = true;
            followers->count = 0;
        }
    }

    for (enum tb_occasion occasion = 0; occasion < TB_OCCASIONS; occasion++) {
        const bool is_result = occasion == TB_ON_SUCCESS || occasion == TB_ON_FAILURE;

        if (is_result || !follows_by_default || !view->inherited[keys[occasion]])
            add_followers(change, draft, view, occasion, &named[occasion]);
    }
}

/* The follower that the search has reached in a job's lists, or NULL if that is an older job. */
static struct tb_definition *current_follower(const struct tb_change *change,
                                              const struct tb_definition *job)
{
    const struct tb_cycle_search *const search = &job->job.search;
    const char *const name = job->job.draft->followers[search->occasion][search->tried - 1];
    struct tb_definition *const follower = tb_model_find(change->model, TB_SECTION_JOB, name);

    return follower && !follower->job.spec ? follower : NULL;
}

/* Moves the search on to a job's next follower, and returns false after the last. */
static bool try_next_follower(struct tb_definition *job)
{
    struct tb_cycle_search *const search = &job->job.search;

    for (; search->occasion < TB_OCCASIONS; search->occasion++, search->tried = 0) {
        char *const *const names = job->job.draft->followers[search->occasion];

        if (names && names[search->tried++])
            return true;
    }
    return false;
}

/* The current follower of `last` closes a cycle. Each job on the path leads on by its own. */
static void report_cycle(struct tb_change *change, const struct tb_definition *last)
{
    const enum tb_key key = keys[last->job.search.occasion];
    const struct tb_definition *job = last;
    struct tb_text path = {0};
    struct tb_view view;

    tb_text_add(&path, last->section->name);
    for (size_t shown = 0; shown == 0 || job != last; shown++) {
        if (shown == MAX_SHOWN) {
            tb_text_format(&path, " -> ... -> %s", last->section->name);
            break;
        }
        job = current_follower(change, job);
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
        job->job.search.on_path = try_next_follower(job);
        if (!job->job.search.on_path) {
            job = job->job.search.came_from;
            continue;
        }

        struct tb_definition *const next = current_follower(change, job);

        if (next && next->job.search.on_path) {
            report_cycle(change, job);
        } else if (next && next->job.search.occasion < TB_OCCASIONS) {
            next->job.search.came_from = job;
            job = next;
        }
    }
}

void tb_change_check_follow_ups(struct tb_change *change)
{
    TB_EACH_NEW (job, change, TB_SECTION_JOB) {
        if (job->job.search.occasion < TB_OCCASIONS)
            search_from(change, job);
    }
}

void tb_model_count_follow_ups(struct tb_model *model, const struct tb_job_spec *spec, bool added)
{
    for (enum tb_occasion occasion = 0; occasion < TB_OCCASIONS; occasion++) {
        for (char *const *name = spec->followers[occasion]; name && *name; name++) {
            struct tb_definition *const job = tb_model_find(model, TB_SECTION_JOB, *name);

            if (job && added)
                job->job.followed++;
            else if (job)
                job->job.followed--;
        }
    }
}
