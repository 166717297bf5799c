/* Merging the [scheduler] sections. Only a new model can have new ones. */
#include "config/sections/settings.h"

#include "config/sections/access.h"
#include "job/jobs.h"
#include "runlog/logs.h"
#include "time/zone_watch.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void merge_setting(struct tb_change *change, const struct tb_setting *setting)
{
    const struct tb_setting **const merged = &change->model->scheduler.settings[setting->key];

    if (!*merged || setting->key == TB_KEY_PLUGIN_PATH)
        *merged = setting;
    else if ((*merged)->place.source->is_file)
        tb_report_error(&change->report, setting->place, "%s: repeated; it is first set at %s:%u",
                        setting->name, (*merged)->place.source->name, (*merged)->place.line);
    else if (strcmp((*merged)->value, setting->value) != 0)
        tb_report_warning(&change->report, setting->place,
                          "%s: not used, because the program has set it to \"%s\"", setting->name,
                          (*merged)->value);
}

/* The program's section comes first, and so wins. Folders of plugins add up. */
static void merge_sections(struct tb_change *change)
{
    struct tb_text folders = {0};
    struct tb_view view;

    TB_EACH_NEW (each, change, TB_SECTION_SCHEDULER) {
        tb_view_init(&view, each->section, NULL, &change->report);
        if (!each->section->place.source->is_file)
            tb_view_rule_out(&view, TB_KEY_INCLUDE, "only a file can include", &change->report);
        view.settings[TB_KEY_INCLUDE] = NULL;

        for (enum tb_key key = 0; key < TB_KEYS; key++) {
            if (view.settings[key])
                merge_setting(change, view.settings[key]);
        }
        if (view.settings[TB_KEY_PLUGIN_PATH])
            tb_text_format(&folders, "%s%s", folders.length > 0 ? ":" : "",
                           tb_view_text(&view, TB_KEY_PLUGIN_PATH));
    }

    if (folders.failed)
        tb_report_no_memory(&change->report);
    change->model->plugin_path = folders.length > 0 ? tb_text_take(&folders) : NULL;
    tb_text_free(&folders);
}

static void refuse_change(struct tb_change *change, enum tb_key key)
{
    const struct tb_setting *const now = change->model->scheduler.settings[key];
    const struct tb_setting *const before = change->previous->scheduler.settings[key];

    if (strcmp(now ? now->value : "", before ? before->value : "") != 0)
        tb_report_error(&change->report,
                        now ? now->place : (struct tb_place){change->model->file, 0},
                        "%s: a change needs a restart", tb_key_rules[key].name);
}

bool tb_change_find_zone(struct tb_change *change, const struct tb_view *view,
                         struct tb_zone **zone)
{
    const struct tb_setting *setting = view->settings[TB_KEY_TIMEZONE];
    tickbox_error error;

    if (!setting)
        setting = change->model->scheduler.settings[TB_KEY_TIMEZONE];

    /* Finding what an unknown name was meant to be is slow, and every job may have that name. */
    if (setting && tb_report_is_closed(&change->report, setting->place))
        return false;

    const char *const name = setting ? setting->value : NULL;

    /* Before it is read, so that no update can come between. */
    if (change->config->zone_watch >= 0 && !tb_table_find(&change->model->zones, name ? name : ""))
        tb_zone_watch_add(change->config->zone_watch, name);

    const int result = tb_model_zone(change->model, name, zone, &error);
    if (result < 0)
        tb_report_refusal(&change->report,
                          setting ? setting->place : (struct tb_place){change->model->file, 0},
                          "timezone", result, &error);
    if (result < 0 && setting)
        tb_report_close_line(&change->report, setting->place);
    return result == 0;
}

/* Only a warning, since a service manager may make the folder when it starts the daemon. */
static void check_socket_folder(struct tb_change *change)
{
    const struct tb_setting *const socket = change->model->scheduler.settings[TB_KEY_SOCKET];
    char path[PATH_MAX];

    if (!socket)
        return;

    (void)snprintf(path, sizeof path, "%s", socket->value);

    const char *const folder = dirname(path);
    if (access(folder, F_OK) < 0 && errno != EACCES)
        tb_report_warning(&change->report, socket->place,
                          "socket: there is no folder %s, and the daemon cannot start without it",
                          folder);
}

/*
 * Logs go beside a SQLite store unless they have a folder. Returns false
 * if its name is too long.
 */
static bool find_log_settings(const struct tb_change *change, struct tb_log_settings *settings)
{
    const struct tb_view *const view = &change->model->scheduler;
    const struct tb_definition *const store = tb_model_find(change->model, TB_SECTION_STORE, "");
    const char *const folder = tb_view_text(view, TB_KEY_LOG_DIR);
    const char *database = NULL;
    int length = 0;

    if (store && store->use.plugin && strcmp(store->use.plugin->descriptor->name, "sqlite") == 0)
        database = tb_pairs_get(store->use.options, "path");

    *settings = (struct tb_log_settings){.keep = tb_view_number(view, TB_KEY_KEEP_LOGS),
                                         .max_size = tb_view_number(view, TB_KEY_MAX_LOG_SIZE)};
    if (folder)
        length = snprintf(settings->folder, sizeof settings->folder, "%s", folder);
    else if (database)
        length = snprintf(settings->folder, sizeof settings->folder, "%s-logs", database);
    return length >= 0 && (size_t)length < sizeof settings->folder;
}

void tb_change_check_settings(struct tb_change *change)
{
    const struct tb_config *const config = change->config;
    struct tb_zone *zone;

    if (change->previous) {
        merge_sections(change);
        tb_change_check_allowed(change, change->model->scheduler.settings[TB_KEY_ALLOW_READ]);
        tb_change_check_allowed(change, change->model->scheduler.settings[TB_KEY_ALLOW_CONTROL]);
    }
    if (change->loading && change->purpose == TB_PURPOSE_CHECK)
        check_socket_folder(change);
    tb_change_find_zone(change, &change->model->scheduler, &zone);
    if (change->previous && tb_view_text(&change->model->scheduler, TB_KEY_LOG_DIR) &&
        !find_log_settings(change, &(struct tb_log_settings){0}))
        tb_report_error(&change->report, tb_view_place(&change->model->scheduler, TB_KEY_LOG_DIR),
                        "log_dir: the path is too long");

    if (change->previous && config->path && change->loading)
        refuse_change(change, TB_KEY_SOCKET);
    if (change->previous && ((config->path && change->loading) || config->store.plugin))
        refuse_change(change, TB_KEY_NODE);
}

void tb_change_commit_settings(struct tb_change *change)
{
    struct tb_zone *zone;
    struct tb_log_settings logs;

    if (change->purpose != TB_PURPOSE_SIMULATE && find_log_settings(change, &logs))
        tb_logs_configure(tb_logs_of(change->scheduler), &logs, change->purpose == TB_PURPOSE_RUN);

    /* The check has loaded it. */
    if (tb_model_zone(change->model, NULL, &zone, NULL) == 0)
        tb_jobs_set_zone(change->scheduler, zone);
}
