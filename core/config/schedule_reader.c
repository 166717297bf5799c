/*
 * Stored schedules are read under the scheduler's lock, where the configuration's cannot be taken.
 * So they are read with a snapshot: a model of its own that has only zones and calendars.
 */
#include "config/schedule_reader.h"

#include "config/sections/triggers.h"
#include "util/error.h"
#include "util/hash.h"

#include <stdlib.h>

struct tb_timing_snapshot {
    atomic_size_t references;
    uint64_t fingerprint;

    /* Only `model` and `zone_watch` are set. Zones are added, under the scheduler's lock. */
    struct tb_config config;
};

void tb_change_read_schedule(struct tb_change *change, const char *const *settings,
                             struct tb_trigger_spec *trigger)
{
    struct tb_section *const section =
        tb_section_from_code(TB_SECTION_STORED_SCHEDULE, NULL, settings, &change->report);
    struct tb_view view;

    *trigger = (struct tb_trigger_spec){0};
    if (!section)
        return;

    tb_view_init(&view, section, NULL, &change->report);
    tb_change_read_trigger(change, &view, trigger);
    if (trigger->schedule && tb_schedule_is_at_startup(trigger->schedule))
        tb_report_error(&change->report, section->place,
                        "cron: @reboot and @start are only for the triggers of jobs");
    tb_section_unref(section);
}

static int read_spec(void *context, const char *const *settings, struct tb_job_spec **spec,
                     tickbox_error *error)
{
    struct tb_timing_snapshot *const snapshot = context;
    struct tb_change change = {.config = &snapshot->config, .model = snapshot->config.model};
    struct tb_job_spec *const made = tb_job_spec_new();

    if (made)
        made->triggers = malloc(sizeof *made->triggers);
    if (!made || !made->triggers) {
        tb_job_spec_unref(made);
        return tb_fail_memory(error);
    }

    made->trigger_count = 1;
    tb_change_read_schedule(&change, settings, made->triggers);

    const int result = tb_report_finish(&change.report, NULL, false, error);
    if (result < 0)
        tb_job_spec_unref(made);
    else
        *spec = made;
    return result;
}

static void unref_snapshot(void *context)
{
    struct tb_timing_snapshot *const snapshot = context;

    if (!snapshot || atomic_fetch_sub(&snapshot->references, 1) > 1)
        return;
    tb_model_free(snapshot->config.model);
    free(snapshot);
}

static struct tb_timing_snapshot *new_snapshot(int zone_watch)
{
    struct tb_timing_snapshot *const snapshot = calloc(1, sizeof *snapshot);
    struct tb_model *const model = snapshot ? tb_model_new() : NULL;

    if (!model) {
        free(snapshot);
        return NULL;
    }
    atomic_init(&snapshot->references, 1);
    snapshot->config.model = model;
    snapshot->config.zone_watch = zone_watch;
    return snapshot;
}

static void install(tickbox_scheduler *scheduler, struct tb_timing_snapshot *snapshot)
{
    const struct tb_schedule_reader reader = {read_spec, unref_snapshot, snapshot,
                                              snapshot->fingerprint};

    atomic_fetch_add(&snapshot->references, 1);
    tb_jobs_set_schedule_reader(scheduler, &reader);
}

int tb_schedule_reader_init(tickbox_scheduler *scheduler, struct tb_config *config)
{
    config->snapshot = new_snapshot(config->zone_watch);
    if (!config->snapshot)
        return -ENOMEM;
    install(scheduler, config->snapshot);
    return 0;
}

void tb_schedule_reader_release(struct tb_config *config)
{
    unref_snapshot(config->snapshot);
}

/* The sections come along because the view of the settings points into them. */
static void copy_zone(struct tb_change *change, struct tb_timing_snapshot *snapshot)
{
    struct tb_model *const copy = snapshot->config.model;
    struct tb_zone *zone;

    TB_EACH_DEFINITION (each, change->model, TB_SECTION_SCHEDULER)
        tb_model_add(copy, each->section, &change->report);
    copy->scheduler = change->model->scheduler;

    /* The check has loaded it, so only memory can be lacking. */
    if (tb_model_zone(change->model, NULL, &zone, NULL) < 0 ||
        tb_model_keep_zone(copy, tb_view_text(&copy->scheduler, TB_KEY_TIMEZONE), zone) < 0)
        tb_report_no_memory(&change->report);
    else
        snapshot->fingerprint += tb_hash_number(0, tb_zone_hash(zone));
}

/* Their hashes are added up, so that nodes agree whatever order they have them in. */
static void copy_calendars(struct tb_change *change, struct tb_timing_snapshot *snapshot)
{
    TB_EACH_DEFINITION (each, change->model, TB_SECTION_CALENDAR) {
        struct tb_definition *const copy =
            tb_model_add(snapshot->config.model, each->section, &change->report);
        struct tb_view view;

        if (!copy)
            return;
        copy->calendar = tb_calendar_ref(each->calendar);
        tb_view_init(&view, each->section, NULL, &change->report);
        snapshot->fingerprint +=
            tb_view_hash(tb_hash_text(0, each->section->name), &view, 0, TB_KEYS - 1, NULL);
    }
}

static void replace_reader(struct tb_change *change)
{
    struct tb_timing_snapshot *const snapshot = new_snapshot(change->config->zone_watch);
    if (!snapshot) {
        tb_report_no_memory(&change->report);
        return;
    }

    copy_zone(change, snapshot);
    copy_calendars(change, snapshot);
    if (change->report.status < 0) {
        unref_snapshot(snapshot);
        return;
    }
    install(change->scheduler, snapshot);
    change->snapshot = snapshot;
}

void tb_change_apply_reader(struct tb_change *change)
{
    const bool knows_zone = change->config->snapshot->fingerprint != 0;

    if (!knows_zone || tb_change_touches(change, TB_SECTION_CALENDAR))
        replace_reader(change);
}

int tb_schedule_reader_renew(tickbox_scheduler *scheduler, tickbox_error *error)
{
    struct tb_change change;
    const int result = tb_change_begin(&change, scheduler, error);

    if (result < 0)
        return result;
    replace_reader(&change);
    change.committed = change.report.status == 0;
    return tb_change_end(&change, error);
}

void tb_change_end_reader(struct tb_change *change)
{
    struct tb_config *const config = change->config;

    if (!change->snapshot)
        return;

    if (change->committed) {
        unref_snapshot(config->snapshot);
        config->snapshot = change->snapshot;
    } else {
        install(change->scheduler, config->snapshot);
        unref_snapshot(change->snapshot);
    }
}
