/* The life of a plugin's instance: options, init, runs, destroy. */
#include "plugin/instance.h"

#include "util/basics.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

static void discard(struct tb_plugin_instance *instance)
{
    tb_option_storage_free(&instance->options);
    free(instance->state);
    free(instance);
}

static int initialise(struct tb_plugin_instance *instance, tickbox_error *error)
{
    const tickbox_plugin *const descriptor = instance->descriptor;
    tickbox_error cause;

    if (!descriptor->init)
        return 0;

    cause.message[0] = '\0';
    const int result = descriptor->init(instance->host, instance->state, instance->name, &cause);
    if (result == 0)
        return 0;

    cause.message[sizeof cause.message - 1] = '\0';
    tb_error_set(error, "init failed: %s", *cause.message ? cause.message : "it gave no reason");

    /* The layers above give a meaning to these alone; see `init` in plugin.h. */
    return result == -ENOMEM || result == -EINVAL || result == -EAGAIN ? result : -EIO;
}

int tb_plugin_instance_new(const tickbox_plugin *descriptor, const tickbox_host *host,
                           const char *name, const char *const *settings,
                           struct tb_plugin_instance **instance, tickbox_error *error)
{
    const size_t name_size = strlen(name) + 1;
    struct tb_plugin_instance *const made = calloc(1, sizeof *made + name_size);

    if (!made)
        return tb_fail_memory(error);
    made->descriptor = descriptor;
    made->host = host;
    memcpy(made->name, name, name_size);

    /* A block of its own, so that valgrind and the sanitizers see a plugin overrun it. */
    made->state = calloc(1, TB_MAX(descriptor->instance_size, 1));

    int result = made->state ? tb_plugin_apply_settings(descriptor, settings, made->state,
                                                        &made->options, error)
                             : tb_fail_memory(error);
    if (result == 0)
        result = tb_plugin_validate_state(descriptor, made->state, error);
    if (result == 0)
        result = initialise(made, error);
    if (result < 0) {
        discard(made);
        return result;
    }

    *instance = made;
    return 0;
}

void tb_plugin_instance_free(void *argument)
{
    struct tb_plugin_instance *const instance = argument;

    if (instance->descriptor->destroy)
        instance->descriptor->destroy(instance->host, instance->state);
    discard(instance);
}

int tb_plugin_instance_run(tickbox_run *run, void *argument)
{
    const struct tb_plugin_instance *const instance = argument;
    const tickbox_job_functions *const job = instance->descriptor->functions;

    return job->run(instance->host, instance->state, run);
}
