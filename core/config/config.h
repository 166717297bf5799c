/* Configuration, as the command sees it. */
#ifndef TB_CONFIG_CONFIG_H
#define TB_CONFIG_CONFIG_H

#include "config/syntax/ini.h"
#include "job/spec.h"

/* What a configuration is loaded for. Every purpose validates all of it. */
enum tb_purpose {
    TB_PURPOSE_RUN,      /* all of it; what tickbox_config_load() does */
    TB_PURPOSE_CHECK,    /* calls no plugin's init and gives the scheduler no job */
    TB_PURPOSE_SIMULATE, /* executors and jobs without tasks; no store, no listener */
    TB_PURPOSE_INSPECT,  /* jobs without tasks or executors, and the store read-only */
    TB_PURPOSE_EDIT,     /* the same with a store to write to; the scheduler is never started */
};

static inline bool tb_purpose_is_store_only(enum tb_purpose purpose)
{
    return purpose == TB_PURPOSE_INSPECT || purpose == TB_PURPOSE_EDIT;
}

int tb_config_load(tickbox_scheduler *scheduler, const char *path, enum tb_purpose purpose,
                   tickbox_error *error);

/* Shows the sections of a file that is not INI. Returns whether the file could be opened. */
typedef bool tb_config_reader(struct tb_source *source, tb_section_visitor *visit, void *argument,
                              struct tb_report *report);

/* Has later loads and reloads use `reader`; or, for NULL, read INI. */
void tb_config_set_reader(tickbox_scheduler *scheduler, tb_config_reader *reader);

/* Has later loads call `prelude` just before they open the store, and fail if it does. */
typedef int tb_store_prelude(const struct tb_pairs *options, tickbox_error *error);
void tb_config_set_store_prelude(tickbox_scheduler *scheduler, tb_store_prelude *prelude);

/* The [scheduler] section. Its pointers live until the configuration next changes. */
struct tb_settings {
    struct tb_zone *zone;
    const char *plugin_path; /* absolute folders; or NULL */
    const char *socket;      /* absolute; or NULL if the file names none */
    tickbox_duration shutdown_timeout;
    bool has_store;
    bool fault_may_pass; /* the last change failed for a cause that is not in the configuration */
};

struct tb_settings tb_config_settings(tickbox_scheduler *scheduler);

/*
 * Reads only `socket` (NULL if there is none; the caller frees it) and loads no plugin, so that a
 * daemon can be reached while the rest of its file is broken.
 */
int tb_config_read_socket(const char *path, char **socket, tickbox_error *error);

/*
 * Holds each plugin in the folders of `plugin_path` to the rule for those that the file uses: root
 * loads none that others can write. For a caller that is about to load any of them.
 */
int tb_config_check_plugin_path(tickbox_scheduler *scheduler, tickbox_error *error);

/*
 * Shows the jobs in the order that they were defined in, each as of the last load or, if later, its
 * addition. Triggers that the program has added or removed since then are not reflected.
 */
typedef void tb_spec_visitor(const struct tb_job_spec *spec, void *argument);
void tb_config_each_job(tickbox_scheduler *scheduler, tb_spec_visitor *visit, void *argument);

/* Shows each use of a plugin that is a file. `job` is NULL unless a job uses it. */
struct tb_plugin;
typedef void tb_plugin_use_visitor(const struct tb_plugin *plugin, const char *job, void *argument);
void tb_config_each_plugin(tickbox_scheduler *scheduler, tb_plugin_use_visitor *visit,
                           void *argument);

/* What a job's task is made from. Its pointers live until the configuration next changes. */
struct tb_isolation;
struct tb_job_source {
    const struct tb_job_spec *spec;
    const struct tb_plugin *plugin; /* NULL for a function */
    struct tb_pairs *options;
    const struct tb_isolation *isolation; /* NULL unless it is isolated */
};

/* Fails with -ENOENT. */
int tb_config_job_source(tickbox_scheduler *scheduler, const char *job,
                         struct tb_job_source *source, tickbox_error *error);

/* A job's value of `option`, or that option's default; NULL unless its plugin is `plugin`. */
const char *tb_config_job_option(tickbox_scheduler *scheduler, const char *job, const char *plugin,
                                 const char *option);

#endif
