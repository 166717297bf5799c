/* `tickbox reload`: as SIGHUP, but the caller hears how it went; or a rehearsal of that. */
#include "cli/control/client.h"
#include "cli/daemon/changes.h"
#include "cli/daemon/service.h"
#include "cli/simulation/forecast.h"
#include "render/diagnostic.h"
#include "util/error.h"

static const struct tb_flag flags[] = {
    {"dry-run", NULL, "change nothing, and show what would change in the next week"},
    {NULL, NULL, NULL},
};

struct dry_run {
    struct tb_query *query;
    struct tb_snapshot *loaded;
    struct tb_play old;
    struct tb_play new;
    const char *needs_restart; /* what has changed that a reload refuses; or NULL */
};

static void pass_on(tickbox_log_level level, const char *message, void *argument)
{
    struct tb_query *const query = argument;

    if (!query->is_guest)
        tb_render_diagnostic(&query->reply.diagnostics, level, message);
}

static void ignore(tickbox_log_level level, const char *message, void *unused)
{
    (void)level;
    (void)message;
    (void)unused;
}

static void tell_difference(const struct tb_difference *difference, void *argument)
{
    struct dry_run *const dry_run = argument;
    const enum tb_section_kind kind = difference->section->kind;

    tb_render_difference(&dry_run->query->reply.output, dry_run->query->style.json, difference);
    if (kind == TB_SECTION_STORE)
        dry_run->needs_restart = "[store]";
    for (const char *const *key = difference->keys; *key && kind == TB_SECTION_SCHEDULER; key++) {
        if (tb_key_find(*key) == TB_KEY_SOCKET || tb_key_find(*key) == TB_KEY_NODE)
            dry_run->needs_restart = tb_key_rules[tb_key_find(*key)].name;
    }
}

static int load_new(struct dry_run *dry_run, tickbox_error *error)
{
    const struct tb_invocation *const run = dry_run->query->service->invocation;
    tickbox_scheduler *const scheduler = dry_run->new.scheduler;

    tickbox_scheduler_set_log(scheduler, pass_on, dry_run->query);
    tb_config_set_reader(scheduler, run->reader);

    const int result = tb_config_load(scheduler, run->config, TB_PURPOSE_SIMULATE, NULL);

    tickbox_scheduler_set_log(scheduler, ignore, NULL);
    if (result < 0)
        return tb_fail(error, result,
                       "a reload would fail; 'tickbox check' shows the file's errors");
    return 0;
}

static int compare_files(struct dry_run *dry_run, tickbox_error *error)
{
    struct tb_query *const query = dry_run->query;
    struct tb_snapshot *const edited = tb_snapshot_take(dry_run->new.scheduler);
    const int count =
        edited ? tb_snapshot_compare(dry_run->loaded, edited, tell_difference, dry_run) : -ENOMEM;

    tb_snapshot_unref(edited);
    if (count == 0 && !query->style.json)
        tb_text_add(&query->reply.output, "the file is as it was loaded\n");
    return count < 0 ? tb_fail_memory(error) : count;
}

static int rehearse(struct dry_run *dry_run, tickbox_error *error)
{
    const tickbox_instant now = tickbox_scheduler_now(dry_run->query->scheduler);

    if (!dry_run->loaded || tb_play_open(&dry_run->old, now) < 0 ||
        tb_play_open(&dry_run->new, now) < 0)
        return tb_fail_memory(error);

    int result = load_new(dry_run, error);

    if (result == 0)
        result = compare_files(dry_run, error);
    if (result <= 0)
        return result;

    tickbox_scheduler_set_log(dry_run->old.scheduler, ignore, NULL);
    if (tb_snapshot_load(dry_run->loaded, dry_run->old.scheduler, TB_PURPOSE_SIMULATE, NULL) < 0)
        return tb_fail(error, -EIO,
                       "cannot play the old configuration: a plugin or a zone of it has changed");

    result = tb_forecast(dry_run->query, &dry_run->old, &dry_run->new, error);
    if (result >= 0 && dry_run->needs_restart)
        return tb_fail(error, -EINVAL, "a reload would fail: a change of %s needs a restart",
                       dry_run->needs_restart);
    return result;
}

static enum tb_exit answer_dry_run(struct tb_query *query)
{
    struct dry_run dry_run = {.query = query, .loaded = tb_service_snapshot(query->service)};
    tickbox_error error;
    enum tb_exit status = tb_query_result(query, rehearse(&dry_run, &error), &error);

    if (tb_play_close(&dry_run.old, &error) < 0)
        status = tb_query_say(query, TB_EXIT_FAILURE, "%s", error.message);
    if (tb_play_close(&dry_run.new, &error) < 0)
        status = tb_query_say(query, TB_EXIT_FAILURE, "%s", error.message);
    tb_snapshot_unref(dry_run.loaded);
    return status;
}

static enum tb_exit answer(struct tb_query *query)
{
    if (tb_flag_value(query->invocation, "dry-run", 0))
        return answer_dry_run(query);

    const enum tb_exit status = tb_service_reload(query->service, query);

    if (status == TB_EXIT_OK)
        tb_query_confirm(query, "reloaded", (int64_t)query->service->job_count, "job");
    else if (query->is_guest)
        (void)tb_query_say(query, status, "the reload failed, and the daemon's log says why");
    return status;
}

const struct tb_command tb_command_reload = {
    .name = "reload",
    .operands = "",
    .summary = "apply the changes in the configuration, all or nothing",
    .flags = flags,
    .run = tb_ask_daemon,
    .answer = answer,
    .access = TB_ACCESS_CONTROL,
};
