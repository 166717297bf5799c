/* Applying the loaded configuration again after an update of tzdata. */
#include "config/zones.h"

#include "config/load.h"
#include "config/schedule_reader.h"
#include "time/zone_watch.h"

void tb_config_watch_zones(tickbox_scheduler *scheduler, int watch)
{
    struct tb_config *const config = tb_engine_layers(scheduler)->config;

    pthread_mutex_lock(&config->lock);
    config->zone_watch = watch;
    pthread_mutex_unlock(&config->lock);
}

/* Gives the new model a zone of the previous one, read afresh. Returns whether it has changed. */
static bool renew(struct tb_change *change, const struct tb_loaded_zone *old)
{
    const char *const name = *old->entry.name ? old->entry.name : NULL;
    struct tb_zone *zone;

    if (change->config->zone_watch >= 0)
        tb_zone_watch_add(change->config->zone_watch, name);

    /* Without its file the system's zone would be UTC, if only until the new one is in place. */
    if (!tb_zone_has_file(name) || tb_zone_load(name, &zone, NULL) < 0)
        zone = tb_zone_ref(old->zone);

    const bool has_changed = tb_zone_hash(zone) != tb_zone_hash(old->zone);

    if (tb_model_keep_zone(change->model, name, zone) < 0)
        tb_report_no_memory(&change->report);
    tb_zone_unref(zone);
    return has_changed;
}

static bool refresh(struct tb_change *change)
{
    bool has_changed = false;

    if (!tb_change_replace_model(change))
        return false;

    const struct tb_table *const zones = &change->previous->zones;

    for (const struct tb_entry *entry = NULL; (entry = tb_table_next(zones, entry));)
        has_changed |= renew(change, TB_CONST_CONTAINER(entry, struct tb_loaded_zone, entry));
    if (!has_changed)
        return false;

    change->model->file = tb_source_ref(change->previous->file);
    tb_change_carry_over(change, TB_CARRY_ALL);
    return tb_change_apply(change);
}

int tb_config_refresh_zones(tickbox_scheduler *scheduler, tickbox_error *error)
{
    struct tb_change change;
    int result = tb_change_begin(&change, scheduler, error);

    if (result < 0)
        return result;

    const bool applied = refresh(&change);

    result = tb_change_end(&change, error);
    if (result == 0 && !applied)
        result = tb_schedule_reader_renew(scheduler, error);
    return result < 0 ? result : applied;
}
