/* From lists of users and groups to their ids. */
#include "config/sections/access.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ", \t\n"

/* The entry of a group holds the names of all its members. */
enum { ENTRY_BYTES = 1 << 20, DECIMAL = 10 };

/* A number stands for itself, since the user of a container often has no name. */
static bool find_id(const char *name, char *storage, struct tb_grant *grant)
{
    struct passwd user;
    struct passwd *found_user = NULL;
    struct group group;
    struct group *found_group = NULL;

    grant->is_group = *name == '@';
    name += grant->is_group;

    if (*name && name[strspn(name, "0123456789")] == '\0') {
        const unsigned long long number = strtoull(name, NULL, DECIMAL);

        grant->id = (id_t)number;
        return number < (id_t)-1;
    }

    if (grant->is_group && getgrnam_r(name, &group, storage, ENTRY_BYTES, &found_group) == 0 &&
        found_group)
        grant->id = group.gr_gid;
    if (!grant->is_group && getpwnam_r(name, &user, storage, ENTRY_BYTES, &found_user) == 0 &&
        found_user)
        grant->id = user.pw_uid;
    return found_user || found_group;
}

struct walk {
    tb_grant_visitor *visit; /* for the names that are known; or NULL */
    void *argument;
    struct tb_report *report; /* for the others; or NULL */
};

static bool walk_names(const struct walk *walk, const struct tb_setting *setting, const char *job)
{
    if (!setting)
        return true;

    struct tb_grant grant = {.key = setting->key, .job = job};
    char *const list = strdup(setting->value);
    char *const storage = malloc(ENTRY_BYTES);
    const bool has_memory = list && storage;

    for (char *rest = list, *name; has_memory && (name = strsep(&rest, SEPARATORS));) {
        if (*name == '\0')
            continue;

        const bool is_known = find_id(name, storage, &grant);

        if (is_known && walk->visit)
            walk->visit(&grant, walk->argument);
        if (!is_known && walk->report)
            tb_report_warning(walk->report, setting->place,
                              "%s: there is no %s \"%s\" here, so it allows nobody%s",
                              setting->name, grant.is_group ? "group" : "user",
                              name + grant.is_group,
                              grant.is_group ? "" : "; write a group as @NAME");
    }
    free(storage);
    free(list);
    return has_memory;
}

void tb_change_check_allowed(struct tb_change *change, const struct tb_setting *setting)
{
    const struct walk walk = {.report = &change->report};

    if (setting && !setting->is_unresolved && !walk_names(&walk, setting, NULL))
        tb_report_no_memory(&change->report);
}

int tb_config_each_grant(tickbox_scheduler *scheduler, tb_grant_visitor *visit, void *argument)
{
    struct tb_config *const config = tb_engine_layers(scheduler)->config;
    const struct walk walk = {.visit = visit, .argument = argument};

    pthread_mutex_lock(&config->lock);

    const struct tb_view *const view = &config->model->scheduler;
    bool is_complete = walk_names(&walk, view->settings[TB_KEY_ALLOW_READ], NULL) &&
                       walk_names(&walk, view->settings[TB_KEY_ALLOW_CONTROL], NULL);

    TB_EACH_DEFINITION (job, config->model, TB_SECTION_JOB)
        is_complete &= walk_names(&walk, job->job.allow_submit, job->section->name);
    pthread_mutex_unlock(&config->lock);
    return is_complete ? 0 : -ENOMEM;
}
