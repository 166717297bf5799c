/* Putting the layers together into a scheduler, and looking at its configuration. */
#include "config/change.h"
#include "config/schedule_reader.h"
#include "job/jobs.h"
#include "plugin/host.h"
#include "runlog/logs.h"
#include "util/error.h"

#include <config.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *tickbox_version(void)
{
    return PACKAGE_VERSION;
}

/* On Linux none of these calls allocates or fails. */
static void init_recursive_mutex(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;

    (void)pthread_mutexattr_init(&attributes);
    (void)pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    (void)pthread_mutex_init(mutex, &attributes);
    (void)pthread_mutexattr_destroy(&attributes);
}

static int new_config(tickbox_scheduler *scheduler)
{
    struct tb_config *const config = malloc(sizeof *config);
    struct tb_model *const model = config ? tb_model_new() : NULL;

    if (!model) {
        free(config);
        return -ENOMEM;
    }
    *config = (struct tb_config){.model = model, .zone_watch = -1};
    init_recursive_mutex(&config->lock);
    tb_engine_layers(scheduler)->config = config;
    return tb_schedule_reader_init(scheduler, config);
}

static void free_config(struct tb_layers *layers)
{
    struct tb_config *const config = layers->config;

    /* First, so that a destructor which calls back is refused. */
    layers->config = NULL;
    tb_model_free(config->model);
    tb_pairs_unref(config->store.options);
    tb_schedule_reader_release(config);
    free(config->locks.all);
    free(config->path);
    pthread_mutex_destroy(&config->lock);
    free(config);
}

static void set_log_problem(tickbox_scheduler *scheduler, const char *sentence)
{
    tb_jobs_set_problem(scheduler, TB_PROBLEM_LOGS, sentence);
}

int tickbox_scheduler_new(tickbox_clock *clock, tickbox_scheduler **scheduler)
{
    tickbox_scheduler *made;
    int result = scheduler ? tb_engine_new(clock, &made) : -EINVAL;

    if (result < 0)
        return result;

    result = tb_logs_new(made, set_log_problem);
    if (result == 0)
        result = tb_jobs_new(made);
    if (result == 0)
        result = tb_plugins_new(made);
    if (result == 0)
        result = new_config(made);

    if (result < 0)
        tickbox_scheduler_free(made);
    else
        *scheduler = made;
    return result;
}

void tickbox_scheduler_free(tickbox_scheduler *scheduler)
{
    if (!scheduler)
        return;

    struct tb_layers *const layers = tb_engine_layers(scheduler);
    struct tb_plugins *const plugins = layers->plugins;

    if (plugins)
        tb_background_stop(tb_plugins_background(scheduler));
    tb_engine_stop(scheduler);
    if (layers->config)
        free_config(layers);
    if (layers->jobs)
        tb_jobs_free(scheduler);
    tb_logs_free(scheduler);
    tb_engine_free(scheduler);
    if (plugins)
        tb_plugins_free(plugins);
}

void tb_config_set_reader(tickbox_scheduler *scheduler, tb_config_reader *reader)
{
    struct tb_config *const config = tb_engine_layers(scheduler)->config;

    pthread_mutex_lock(&config->lock);
    config->reader = reader;
    pthread_mutex_unlock(&config->lock);
}

struct tb_settings tb_config_settings(tickbox_scheduler *scheduler)
{
    struct tb_config *const config = tb_engine_layers(scheduler)->config;

    pthread_mutex_lock(&config->lock);

    struct tb_model *const model = config->model;
    struct tb_settings settings = {
        .plugin_path = model->plugin_path,
        .socket = tb_view_text(&model->scheduler, TB_KEY_SOCKET),
        .shutdown_timeout = tb_view_number(&model->scheduler, TB_KEY_SHUTDOWN_TIMEOUT),
        .has_store = tb_model_find(model, TB_SECTION_STORE, "") != NULL,
        .fault_may_pass = config->fault_may_pass,
    };

    /* Only the system's zone can fail here, before the first change. Times then show in UTC. */
    if (tb_model_zone(model, NULL, &settings.zone, NULL) < 0)
        settings.zone = NULL;
    pthread_mutex_unlock(&config->lock);
    return settings;
}

void tb_config_each_job(tickbox_scheduler *scheduler, tb_spec_visitor *visit, void *argument)
{
    struct tb_config *const config = tb_engine_layers(scheduler)->config;

    pthread_mutex_lock(&config->lock);
    TB_EACH_DEFINITION (job, config->model, TB_SECTION_JOB)
        visit(job->job.spec, argument);
    pthread_mutex_unlock(&config->lock);
}

void tb_config_each_plugin(tickbox_scheduler *scheduler, tb_plugin_use_visitor *visit,
                           void *argument)
{
    struct tb_config *const config = tb_engine_layers(scheduler)->config;

    pthread_mutex_lock(&config->lock);
    for (enum tb_section_kind kind = 0; kind < TB_SECTION_KINDS; kind++) {
        TB_EACH_DEFINITION (each, config->model, kind) {
            if (each->use.plugin && each->use.plugin->path)
                visit(each->use.plugin, kind == TB_SECTION_JOB ? each->section->name : NULL,
                      argument);
        }
    }
    pthread_mutex_unlock(&config->lock);
}

int tb_config_job_source(tickbox_scheduler *scheduler, const char *job,
                         struct tb_job_source *source, tickbox_error *error)
{
    struct tb_config *const config = tb_engine_layers(scheduler)->config;

    pthread_mutex_lock(&config->lock);

    const struct tb_definition *const found = tb_model_find(config->model, TB_SECTION_JOB, job);

    if (found)
        *source = (struct tb_job_source){found->job.spec, found->use.plugin, found->use.options,
                                         found->job.isolated ? &found->job.isolation : NULL};
    pthread_mutex_unlock(&config->lock);
    return found ? 0 : tb_fail(error, -ENOENT, "there is no job \"%s\"", job);
}

const char *tb_config_job_option(tickbox_scheduler *scheduler, const char *job, const char *plugin,
                                 const char *option)
{
    struct tb_config *const config = tb_engine_layers(scheduler)->config;
    const char *value = NULL;

    pthread_mutex_lock(&config->lock);

    const struct tb_definition *const found = tb_model_find(config->model, TB_SECTION_JOB, job);

    if (found && found->use.plugin && strcmp(found->use.plugin->descriptor->name, plugin) == 0) {
        const tickbox_option *const known = tb_option_find(found->use.plugin->descriptor, option);

        value = tb_pairs_get(found->use.options, option);
        if (!value && known)
            value = known->default_value;
    }
    pthread_mutex_unlock(&config->lock);
    return value;
}
