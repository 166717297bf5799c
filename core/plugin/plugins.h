/* Finding plugins and making instances of them. Any thread may call these. */
#ifndef TB_PLUGIN_PLUGINS_H
#define TB_PLUGIN_PLUGINS_H

#include "job/spec.h"
#include "plugin/file.h"

#include <limits.h>

enum { TB_PLUGIN_VERSION_SIZE = 13 };

/* One version of a valid plugin. It lives as long as the scheduler; its code stays for ever. */
struct tb_plugin {
    const tickbox_plugin *descriptor;

    /* These are zero for one that the program registered. */
    const char *path; /* absolute */
    struct tb_plugin_file file;
    char version[TB_PLUGIN_VERSION_SIZE]; /* the file's, as it is shown */
    bool copied;                          /* its code is that of a private copy */
};

/* Sets `plugins` in the scheduler's layers. Free them last: the scheduler may be gone by then. */
int tb_plugins_new(tickbox_scheduler *scheduler);
void tb_plugins_free(struct tb_plugins *plugins);

/*
 * Finds a plugin of `kind`, or of any kind for 0. A name with a slash is a file's path. Any other
 * is looked for among the registered ones, and as NAME.so in `search_path` (colon-separated; may be
 * NULL), TICKBOX_PLUGIN_PATH and the installed folder. An error names the file and the cause.
 */
int tb_plugins_find(tickbox_scheduler *scheduler, const char *name, tickbox_plugin_kind kind,
                    const char *search_path, const struct tb_plugin **plugin, tickbox_error *error);

/*
 * A name goes on meaning the version that was first found, whatever becomes of the file. Between
 * these two calls it is looked for afresh, and that counts from then on if the change is kept. Only
 * a store keeps its version, since it stays open.
 */
void tb_plugins_begin_reload(tickbox_scheduler *scheduler);
void tb_plugins_end_reload(tickbox_scheduler *scheduler, bool kept);

/* For a short-lived command: loads the files themselves from now on, and makes no private copy. */
void tb_plugins_load_in_place(tickbox_scheduler *scheduler);

/* The file from which another process loads this version: `buffer`, or the plugin's path. */
const char *tb_plugin_code_path(const struct tb_plugin *plugin, char buffer[static PATH_MAX]);

/* Shown a plugin or, if a file is no valid one, NULL and what is wrong with it. */
typedef void tb_plugin_visitor(const char *name, const struct tb_plugin *plugin,
                               const char *problem, void *argument);

/* Shows each plugin that tb_plugins_find() would find as NAME.so, in order of name. */
int tb_plugins_each(tickbox_scheduler *scheduler, const char *search_path, tb_plugin_visitor *visit,
                    void *argument);

/* "job", "executor" and so on; NULL for a number that is no kind. */
const char *tb_plugin_kind_name(tickbox_plugin_kind kind);

/* "text", "duration" and so on; NULL for a number that is no type. */
const char *tb_option_type_name(tickbox_option_type type);

/* The option that `key` sets, whatever its case and with '-' as '_'; or NULL. */
const tickbox_option *tb_option_find(const tickbox_plugin *descriptor, const char *key);

/* The option's rule, or NULL. */
const tickbox_option_rule *tb_option_rule(const tickbox_plugin *descriptor,
                                          const tickbox_option *option);

/* Such as "from 1s to 1d", for a rule that has no choices. */
struct tb_range_text {
    char text[160];
};

struct tb_range_text tb_option_range(const tickbox_option *option, const tickbox_option_rule *rule);

/* Checks a value, free of quotes and comments, against its option. A secret is never quoted. */
int tb_plugin_check_value(const tickbox_plugin *descriptor, const tickbox_option *option,
                          const char *value, tickbox_error *error);

/*
 * In what follows, `settings` are pairs of an option's exact name ("env.NAME" for pairs) and a
 * value, free of quotes and comments. Paths are absolute.
 */

/* Checks that each setting is known and valid, and that no required one is missing. */
int tb_plugin_check_settings(const tickbox_plugin *descriptor, const char *const *settings,
                             tickbox_error *error);

/* Asks the plugin's `validate`, if it has one, about settings that have passed that check. */
int tb_plugin_validate(const tickbox_plugin *descriptor, const char *const *settings,
                       tickbox_error *error);

/* Makes an instance and calls its init. */
int tb_plugin_instantiate(tickbox_scheduler *scheduler, const struct tb_plugin *plugin,
                          const char *name, const char *const *settings,
                          struct tb_instance *instance, tickbox_error *error);

struct tb_isolation {
    uint64_t memory_limit;         /* bytes for each worker; 0 for none */
    tickbox_duration idle_timeout; /* after which a surplus worker is retired; 0 for the default */
};

/* Makes the task of a job: in this process or, with `isolation`, in worker processes. */
int tb_plugin_make_task(tickbox_scheduler *scheduler, const struct tb_plugin *plugin,
                        const char *job, const char *const *settings,
                        const struct tb_isolation *isolation, struct tb_task **task,
                        tickbox_error *error);

#endif
