/* Handing instances of plugins to the layers below, which know nothing of plugins. */
#include "plugin/host.h"
#include "plugin/instance.h"
#include "plugin/isolation/pool.h"
#include "plugin/plugins.h"
#include "util/error.h"

static int blame(const struct tb_plugin *plugin, int result, tickbox_error *error)
{
    if (plugin->path)
        tb_error_prefix(error, "%s", plugin->path);
    else
        tb_error_prefix(error, "plugin \"%s\"", plugin->descriptor->name);
    return result;
}

int tb_plugin_instantiate(tickbox_scheduler *scheduler, const struct tb_plugin *plugin,
                          const char *name, const char *const *settings,
                          struct tb_instance *instance, tickbox_error *error)
{
    struct tb_plugin_instance *made;

    tb_engine_expect_threads(scheduler);

    const int result = tb_plugin_instance_new(plugin->descriptor,
                                              tb_plugins_host(scheduler, plugin->descriptor->kind),
                                              name, settings, &made, error);

    if (result < 0)
        return blame(plugin, result, error);

    *instance = (struct tb_instance){
        .host = made->host,
        .functions = plugin->descriptor->functions,
        .state = made->state,
        .release = tb_plugin_instance_free,
        .owner = made,
        .abi_version = plugin->descriptor->abi_version,
    };
    return 0;
}

static int wrap(tickbox_function *run, void *argument, tickbox_destructor *destroy,
                struct tb_task **task, tickbox_error *error)
{
    *task = tb_task_new(run, argument, destroy);
    if (*task)
        return 0;

    destroy(argument);
    return tb_fail_memory(error);
}

static int make_proxy(tickbox_scheduler *scheduler, const struct tb_plugin *plugin, const char *job,
                      const char *const *settings, const struct tb_isolation *isolation,
                      struct tb_task **task, tickbox_error *error)
{
    struct tb_pool *pool;
    int result = plugin->path ? tb_plugin_check_settings(plugin->descriptor, settings, error)
                              : tb_fail(error, -EINVAL, "isolate needs a plugin that is a file");

    if (result < 0)
        return blame(plugin, result, error);

    result = tb_pool_new(scheduler, plugin, job, settings, isolation, &pool, error);
    return result < 0 ? result : wrap(tb_pool_run, pool, tb_pool_free, task, error);
}

int tb_plugin_make_task(tickbox_scheduler *scheduler, const struct tb_plugin *plugin,
                        const char *job, const char *const *settings,
                        const struct tb_isolation *isolation, struct tb_task **task,
                        tickbox_error *error)
{
    struct tb_instance instance;

    tb_engine_expect_threads(scheduler);
    if (isolation)
        return make_proxy(scheduler, plugin, job, settings, isolation, task, error);

    const int result = tb_plugin_instantiate(scheduler, plugin, job, settings, &instance, error);
    if (result < 0)
        return result;
    return wrap(tb_plugin_instance_run, instance.owner, instance.release, task, error);
}
