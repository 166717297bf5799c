/* From trigger keys to the triggers of jobs. */
#include "config/sections/triggers.h"

#include "config/drafts.h"
#include "config/sections/naming.h"
#include "config/sections/settings.h"
#include "config/sections/timing.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CALENDARS = 64 };

struct calendars {
    struct tb_calendar *all[MAX_CALENDARS];
    size_t count;
};

static void add_calendar(const struct tb_naming *naming, struct tb_definition *named)
{
    struct calendars *const calendars = naming->argument;

    if (calendars->count < MAX_CALENDARS)
        calendars->all[calendars->count++] = named->calendar;
    else
        tb_report_error(&naming->change->report, naming->setting->place,
                        "except: more than %d calendars", MAX_CALENDARS);
}

static struct tb_schedule *make_schedule(struct tb_change *change, struct tb_view *view)
{
    const struct tb_setting *const except = view->settings[TB_KEY_EXCEPT];
    struct calendars calendars = {.count = 0};
    struct tb_schedule_spec spec = {.calendars = calendars.all};

    /* Without its zone the rest is still worth checking, in UTC. */
    if (!tb_change_find_zone(change, view, &spec.zone))
        spec.zone = NULL;
    if (except)
        tb_naming_walk(&(struct tb_naming){change, except, TB_SECTION_CALENDAR, add_calendar,
                                           &calendars, NULL});
    spec.calendar_count = calendars.count;
    return tb_timing_schedule(view, &spec, &change->report);
}

static void warn_if_idle(struct tb_change *change, const struct tb_view *view,
                         const struct tb_schedule *schedule)
{
    const enum tb_key kind = tb_timing_kind(view);
    const tickbox_instant now = tickbox_scheduler_now(change->scheduler);
    tickbox_instant anchor;
    const char *reason = "the schedule never fires";

    /* The program was warned when it added the trigger, which may have fired since. */
    if (change->previous && !view->section->place.source->is_file)
        return;
    if (tb_schedule_is_at_startup(schedule) ||
        tb_schedule_first(schedule, now, &anchor) != TICKBOX_NEVER)
        return;

    if (kind == TB_KEY_AT && tb_schedule_first(schedule, 0, &anchor) < now)
        reason = "that time is in the past, so it never fires";
    else if (view->settings[TB_KEY_END])
        reason = "the schedule never fires between now and its \"end\"";
    else if (view->settings[TB_KEY_EXCEPT])
        reason = "the schedule never fires at a time that \"except\" leaves";
    tb_report_warning(&change->report, tb_view_place(view, kind), "%s: %s", tb_key_rules[kind].name,
                      reason);
}

static bool fires_once(const struct tb_view *view, const struct tb_schedule *schedule)
{
    const enum tb_key kind = tb_timing_kind(view);

    return kind == TB_KEY_AT || kind == TB_KEY_AFTER || tb_schedule_is_at_startup(schedule);
}

void tb_change_read_trigger(struct tb_change *change, struct tb_view *view,
                            struct tb_trigger_spec *trigger)
{
    const struct tb_section *const section = view->section;

    *trigger = (struct tb_trigger_spec){
        .schedule = make_schedule(change, view),
        .count = (uint64_t)tb_view_number(view, TB_KEY_COUNT),
        .max_catch_up = (uint64_t)tb_view_number(view, TB_KEY_MAX_CATCH_UP),
        .jitter = tb_view_number(view, TB_KEY_JITTER),
        .grace = tb_view_number(view, TB_KEY_GRACE),
        .misfire = (enum tb_misfire)tb_view_number(view, TB_KEY_MISFIRE),
        .priority = (int)tb_view_number(view, TB_KEY_PRIORITY),
        .from_file = section->place.source->is_file,
    };
    tb_draft_set_text(change, &trigger->name, section->name);
    if (section->kind == TB_SECTION_TRIGGER)
        trigger->data = tb_section_data(section, NULL, &change->report);
    trigger->fingerprint =
        tb_view_hash(0, view, TB_FIRST_TRIGGER_KEY, TB_LAST_TRIGGER_KEY, trigger->data);
    if (trigger->schedule && trigger->count > 1 && fires_once(view, trigger->schedule))
        trigger->count = 0;
}

static void read_and_warn(struct tb_change *change, struct tb_view *view,
                          struct tb_trigger_spec *trigger)
{
    const size_t warnings = change->report.warnings;

    tb_change_read_trigger(change, view, trigger);

    /* The schedule layer has warned of one that could never fire, whatever the date. */
    if (trigger->schedule && change->report.warnings == warnings)
        warn_if_idle(change, view, trigger->schedule);
    if (tb_view_is_written(view, TB_KEY_COUNT) && tb_view_number(view, TB_KEY_COUNT) > 1 &&
        trigger->count == 0)
        tb_report_warning(&change->report, tb_view_place(view, TB_KEY_COUNT),
                          "count: it has no effect on a schedule that fires once");
    if (tb_view_is_written(view, TB_KEY_MAX_CATCH_UP) && trigger->misfire != TB_MISFIRE_RUN_ALL)
        tb_report_warning(&change->report, tb_view_place(view, TB_KEY_MAX_CATCH_UP),
                          "max_catch_up: it has no effect without misfire = run-all");
}

void tb_change_check_own_trigger(struct tb_change *change, struct tb_definition *job,
                                 struct tb_view *view)
{
    struct tb_trigger_spec trigger;

    if (tb_timing_kind(view) == TB_KEY_OTHER) {
        for (enum tb_key key = TB_FIRST_TRIGGER_KEY; key <= TB_LAST_TRIGGER_KEY; key++)
            tb_view_rule_out(view, key,
                             "it belongs to a trigger, and this section has none of at, every, "
                             "cron, nth_day and after",
                             &change->report);
        return;
    }

    job->job.has_own_trigger = true;
    read_and_warn(change, view, &trigger);
    if (trigger.schedule && trigger.name)
        tb_draft_add_trigger(change, job, &trigger);
    tb_draft_clear_trigger(&trigger);
}

struct checked_trigger {
    struct tb_definition *definition;
    struct tb_trigger_spec trigger;
};

static void note_attachment(struct tb_change *change, struct tb_definition *trigger,
                            struct tb_definition *job)
{
    struct tb_attachment *const attachment = malloc(sizeof *attachment);

    if (!attachment) {
        tb_report_no_memory(&change->report);
        return;
    }
    *attachment =
        (struct tb_attachment){.next = trigger->attachments, .trigger = trigger, .job = job};
    trigger->attachments = attachment;
}

static void attach(const struct tb_naming *naming, struct tb_definition *job)
{
    struct checked_trigger *const checked = naming->argument;
    struct tb_change *const change = naming->change;
    const char *const name = checked->definition->section->name;
    const struct tb_job_spec *const draft = tb_draft(change, job);

    if (!draft || !checked->trigger.schedule || !checked->trigger.name)
        return;

    if (job->job.has_own_trigger && strcmp(job->section->name, name) == 0) {
        tb_report_error(&change->report, checked->definition->section->place,
                        "the trigger in [job %s] itself has this name; choose another", name);
    } else if (draft->trigger_count > 0 &&
               strcmp(draft->triggers[draft->trigger_count - 1].name, name) == 0) {
        tb_report_error(&change->report, naming->setting->place, "job: \"%s\" is named twice",
                        job->section->name);
    } else {
        tb_draft_add_trigger(change, job, &checked->trigger);
        note_attachment(change, checked->definition, job);
    }
}

static void check_trigger(struct tb_change *change, struct tb_definition *definition)
{
    const struct tb_section *const section = definition->section;
    struct checked_trigger checked = {.definition = definition};
    struct tb_view view;

    tb_view_init(&view, section, tb_model_defaults(change->model, section), &change->report);
    read_and_warn(change, &view, &checked.trigger);

    if (view.settings[TB_KEY_JOB])
        tb_naming_walk(&(struct tb_naming){change, view.settings[TB_KEY_JOB], TB_SECTION_JOB,
                                           attach, &checked, NULL});
    else
        tb_report_error(&change->report, section->place, "the trigger needs the key \"job\"");
    tb_draft_clear_trigger(&checked.trigger);
}

/* A default that no trigger takes must be right too, so each is tried with a plain interval. */
static void check_defaults(struct tb_change *change, const struct tb_section *defaults)
{
    static const struct tb_setting interval = {.value = "1s", .key = TB_KEY_EVERY};
    struct tb_view all;

    tb_view_init(&all, defaults, NULL, &change->report);
    for (enum tb_key key = TB_FIRST_TRIGGER_KEY; key <= TB_LAST_TRIGGER_KEY; key++) {
        struct tb_view trial = {.section = defaults};

        if (!all.settings[key])
            continue;
        trial.settings[key] = all.settings[key];
        if (tb_timing_kind(&trial) == TB_KEY_OTHER)
            trial.settings[TB_KEY_EVERY] = &interval;

        struct tb_schedule *const schedule = make_schedule(change, &trial);
        if (schedule)
            tb_schedule_unref(schedule);
    }
}

void tb_change_check_triggers(struct tb_change *change)
{
    TB_EACH_NEW (each, change, TB_SECTION_DEFAULTS)
        check_defaults(change, each->section);

    TB_EACH_NEW (each, change, TB_SECTION_TRIGGER) {
        if (!tb_report_is_full(&change->report))
            check_trigger(change, each);
    }
}

void tb_change_commit_triggers(struct tb_change *change)
{
    TB_EACH_NEW (trigger, change, TB_SECTION_TRIGGER) {
        for (struct tb_attachment *each = trigger->attachments; each; each = each->next)
            tb_list_append(&each->job->job.attachments, &each->link);
    }
}

void tb_change_remove_trigger(struct tb_change *change, struct tb_definition *trigger)
{
    change->removed = trigger;
    if (!tb_change_apply(change))
        return;

    for (struct tb_attachment *each = trigger->attachments; each; each = each->next)
        tb_list_remove(&each->link);
    tb_model_remove(change->model, trigger, &change->garbage);
}
