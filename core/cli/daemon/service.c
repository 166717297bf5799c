/* Loading and reloading the daemon's configuration. */
#include "cli/daemon/service.h"

#include "cli/daemon/changes.h"
#include "config/zones.h"
#include "util/basics.h"

#include <errno.h>

struct survey {
    tickbox_duration longest_kill_after;
    size_t job_count;
};

static void survey_job(const struct tb_job_spec *spec, void *argument)
{
    struct survey *const survey = argument;

    survey->longest_kill_after = TB_MAX(survey->longest_kill_after, spec->kill_after);
    survey->job_count++;
}

struct audience {
    struct tb_journal *journal;
    struct tb_query *query; /* may be NULL */
};

static void tell_upgrade(const struct tb_plugin *old, const struct tb_plugin *plugin,
                         void *argument)
{
    const struct audience *const audience = argument;
    struct tb_query *const query = audience->query;
    struct tb_text line = {0};

    tb_render_upgrade(&line, false, old, plugin);
    if (!line.failed)
        tb_journal_say(audience->journal, TICKBOX_LOG_INFO, "%.*s", (int)line.length - 1,
                       line.bytes);
    tb_text_free(&line);
    if (query)
        tb_render_upgrade(&query->reply.output, query->style.json, old, plugin);
}

static void tell_difference(const struct tb_difference *difference, void *argument)
{
    const struct audience *const audience = argument;
    struct tb_query *const query = audience->query;
    struct tb_text line = {0};

    tb_render_difference(&line, false, difference);
    if (!line.failed)
        tb_journal_say(audience->journal, TICKBOX_LOG_INFO, "%.*s", (int)line.length - 1,
                       line.bytes);
    tb_text_free(&line);
    if (query)
        tb_render_difference(&query->reply.output, query->style.json, difference);
}

static void renew_snapshot(struct tb_service *service, struct audience *audience)
{
    struct tb_snapshot *const new = tb_snapshot_take(service->scheduler);

    pthread_mutex_lock(&service->snapshot_lock);
    struct tb_snapshot *const old = service->snapshot;
    service->snapshot = new;
    pthread_mutex_unlock(&service->snapshot_lock);

    if (!new || (old && tb_snapshot_compare(old, new, tell_difference, audience) < 0))
        tb_journal_say(service->journal, TICKBOX_LOG_WARNING,
                       "cannot tell what has changed: out of memory");
    tb_snapshot_unref(old);
}

struct tb_snapshot *tb_service_snapshot(struct tb_service *service)
{
    pthread_mutex_lock(&service->snapshot_lock);
    struct tb_snapshot *const snapshot = tb_snapshot_ref(service->snapshot);
    pthread_mutex_unlock(&service->snapshot_lock);
    return snapshot;
}

bool tb_service_is_outdated(struct tb_service *service)
{
    struct tb_snapshot *const loaded = tb_service_snapshot(service);
    const bool is_outdated = loaded && tb_snapshot_is_outdated(loaded);

    tb_snapshot_unref(loaded);
    return is_outdated;
}

static void let_in_guests(struct tb_service *service)
{
    tickbox_error error;

    if (tb_grants_update(&service->grants, service->scheduler) < 0)
        tb_journal_say(service->journal, TICKBOX_LOG_ERROR,
                       "cannot let in all other users: out of memory");
    if (tb_endpoint_share(service->endpoint, !tb_grants_are_empty(&service->grants), &error) < 0)
        tb_journal_say(service->journal, TICKBOX_LOG_ERROR, "%s", error.message);
}

static void take_stock(struct tb_service *service, struct tb_query *query)
{
    struct audience audience = {service->journal, query};
    struct survey survey = {0};

    tb_config_each_job(service->scheduler, survey_job, &survey);
    service->shutdown_timeout = tb_config_settings(service->scheduler).shutdown_timeout;
    service->longest_kill_after = survey.longest_kill_after;
    service->job_count = survey.job_count;
    service->has_store = tb_config_settings(service->scheduler).has_store;
    let_in_guests(service);
    service->loads++;
    renew_snapshot(service, &audience);
    tb_journal_adapt(service->journal);
    tb_versions_update(&service->versions, service->scheduler, tell_upgrade, &audience);
}

/* A tickbox_error has room for only some problems, so they are taken from the log. */
static enum tb_exit load(struct tb_service *service, bool again, struct tb_query *query)
{
    const char *const path = service->invocation->config;
    struct tb_transcript transcript = {.text = query && !query->is_guest ? &query->reply.diagnostics
                                                                         : NULL};
    tickbox_error error;

    pthread_mutex_lock(&service->load_lock);
    tb_journal_transcribe(&transcript);

    const int result = again ? tickbox_config_reload(service->scheduler, &error)
                             : tickbox_config_load(service->scheduler, path, &error);
    const bool may_pass = result < 0 && tb_config_settings(service->scheduler).fault_may_pass;

    if (result < 0 && transcript.errors == 0)
        tb_journal_say(service->journal, TICKBOX_LOG_ERROR, "%s", error.message);
    if (result < 0 && again)
        tb_journal_say(service->journal, TICKBOX_LOG_ERROR,
                       "reload failed; the old configuration keeps running");

    tb_journal_transcribe(NULL);
    if (result >= 0)
        take_stock(service, query);
    if (result >= 0 && again)
        tb_journal_say(service->journal, TICKBOX_LOG_INFO, "reloaded %s", path);
    pthread_mutex_unlock(&service->load_lock);
    return may_pass ? TB_EXIT_FAILURE : tb_load_status(result);
}

enum tb_exit tb_service_load(struct tb_service *service)
{
    tb_config_set_reader(service->scheduler, service->invocation->reader);
    return load(service, false, NULL);
}

enum tb_exit tb_service_reload(struct tb_service *service, struct tb_query *query)
{
    return load(service, true, query);
}

void tb_service_refresh_zones(struct tb_service *service)
{
    tickbox_error error;

    pthread_mutex_lock(&service->load_lock);

    const int result = tb_config_refresh_zones(service->scheduler, &error);

    if (result > 0) {
        tb_journal_adapt(service->journal);
        tb_journal_say(service->journal, TICKBOX_LOG_INFO,
                       "the rules of a time zone have changed; its triggers are planned again");
    } else if (result < 0 && result != -ESHUTDOWN) {
        tb_journal_say(service->journal, TICKBOX_LOG_ERROR,
                       "cannot follow the new rules of a time zone: %s", error.message);
    }
    pthread_mutex_unlock(&service->load_lock);
}
