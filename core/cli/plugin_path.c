/* Reading `plugin_path`, with a scheduler of its own so that the file leaves no other trace. */
#include "cli/plugin_path.h"

enum tb_exit tb_read_plugin_path(const struct tb_invocation *invocation, struct tb_text *path)
{
    tickbox_scheduler *scheduler;
    enum tb_exit status = tb_open_scheduler(NULL, &scheduler);

    if (status != TB_EXIT_OK)
        return status;

    if (invocation->config_given) {
        status = tb_load_config(invocation, scheduler, TB_PURPOSE_CHECK);
    } else {
        tickbox_scheduler_set_log(scheduler, NULL, NULL);
        (void)tb_config_load(scheduler, invocation->config, TB_PURPOSE_CHECK, NULL);
    }

    const char *const folders = tb_config_settings(scheduler).plugin_path;
    tickbox_error error;

    if (tb_config_check_plugin_path(scheduler, &error) < 0)
        status = tb_complain(TB_EXIT_USAGE, "%s", error.message);
    if (folders)
        tb_text_add(path, folders);
    tickbox_scheduler_free(scheduler);
    return path->failed ? tb_complain(TB_EXIT_FAILURE, "out of memory") : status;
}
