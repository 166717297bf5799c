/* Checking [defaults] as a whole. */
#include "config/sections/defaults.h"

#include "config/sections/options.h"
#include "config/syntax/unknown_key.h"

#include <errno.h>
#include <string.h>

/* Up to the first two, the cost is in proportion to the jobs however many there are. */
enum {
    FREE_KEYS = 100,
    FREE_BYTES = 8 << 10,
    MOST_COPIED_KEYS = 1000 * 1000,
    MOST_COPIED_MEBIBYTES = 256,
};

bool tb_change_can_spread_defaults(struct tb_change *change)
{
    const struct tb_table *const names = change->model->names;
    const uint64_t takers = names[TB_SECTION_JOB].count + names[TB_SECTION_TRIGGER].count;

    TB_EACH_NEW (defaults, change, TB_SECTION_DEFAULTS) {
        const struct tb_section *const section = defaults->section;
        const size_t keys = section->by_name.count;
        size_t bytes = 0;

        for (const struct tb_setting *setting = section->settings; setting; setting = setting->next)
            bytes += strlen(setting->name) + strlen(setting->value);

        if ((keys > FREE_KEYS && keys * takers > MOST_COPIED_KEYS) ||
            (bytes > FREE_BYTES && bytes * takers > (uint64_t)MOST_COPIED_MEBIBYTES << 20)) {
            tb_report_error(&change->report, section->place,
                            "%zu keys of %zu bytes for each of %ju jobs and triggers are more than "
                            "%d keys or %d MiB in all; many variables can go in an env_file",
                            keys, bytes, (uintmax_t)takers, MOST_COPIED_KEYS,
                            MOST_COPIED_MEBIBYTES);
            return false;
        }
    }
    return true;
}

/*
 * Checks a default that might be a plugin's option, and that no job's plugin takes. The options of
 * `command` are allowed even while no job is a command.
 */
static void check_default_option(struct tb_change *change, const struct tb_setting *setting)
{
    const struct tb_plugin *command = NULL;

    TB_EACH_NEW (job, change, TB_SECTION_JOB) {
        const struct tb_plugin *const plugin = job->use.plugin;

        if (plugin ? tb_option_find(plugin->descriptor, setting->name) != NULL
                   : !job->section->function)
            return;
    }

    if (setting->key != TB_KEY_OTHER) {
        tb_setting_check(setting, &change->report);
        return;
    }

    const int result = tb_change_find_plugin(change, "command", TICKBOX_PLUGIN_JOB, &command, NULL);
    if (result == -ENOMEM)
        tb_report_no_memory(&change->report);
    else if (result < 0 || !tb_option_find(command->descriptor, setting->name))
        tb_report_unknown_key(&change->report, TB_SECTION_DEFAULTS, setting->name, setting->place,
                              NULL);
}

void tb_change_check_unused_defaults(struct tb_change *change)
{
    TB_EACH_NEW (defaults, change, TB_SECTION_DEFAULTS) {
        for (const struct tb_setting *setting = defaults->section->settings;
             setting && !tb_report_is_full(&change->report); setting = setting->next) {
            if (setting->key == TB_KEY_OTHER || tb_key_rules[setting->key].yields)
                check_default_option(change, setting);
        }
    }
}
