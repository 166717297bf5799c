/* Checking a plugin's descriptor, before any of its functions is called. */
#include "plugin/loader.h"
#include "plugin/option_value.h"
#include "plugin/plugins.h"
#include "util/basics.h"
#include "util/error.h"

#include <string.h>
#include <tickbox/store.h>

/* Where the descriptor ended in the first ABI. Whatever follows is optional. */
#define FIRST_DESCRIPTOR_SIZE (offsetof(tickbox_plugin, functions) + sizeof(void *))

static bool job_is_complete(const void *functions)
{
    const tickbox_job_functions *const job = functions;

    return job->run;
}

static bool executor_is_complete(const void *functions)
{
    const tickbox_executor_functions *const executor = functions;

    return executor->execute_in_a_box;
}

static bool store_is_complete(const void *functions)
{
    const tickbox_store_functions *const store = functions;

    return store->open && store->look && store->exchange && store->read_records &&
           store->read_items && !store->wake_fd == !store->has_news;
}

static bool listener_is_complete(const void *functions)
{
    const tickbox_listener_functions *const listener = functions;

    return listener->event || listener->events == 0;
}

static const struct kind {
    const char *name;
    const char *article;
    bool (*is_complete)(const void *functions);
    const char *needs;
} kinds[] = {
    [TICKBOX_PLUGIN_JOB] = {"job", "a", job_is_complete, "run"},
    [TICKBOX_PLUGIN_EXECUTOR] = {"executor", "an", executor_is_complete, "execute_in_a_box"},
    [TICKBOX_PLUGIN_STORE] = {"store", "a", store_is_complete,
                              "open, look, exchange, read_records, read_items, and both or neither "
                              "of wake_fd and has_news"},
    [TICKBOX_PLUGIN_LISTENER] = {"listener", "a", listener_is_complete, "event"},
};

const char *tb_plugin_kind_name(tickbox_plugin_kind kind)
{
    return (size_t)kind < TB_COUNT(kinds) ? kinds[kind].name : NULL;
}

static int check_option(const tickbox_plugin *descriptor, const tickbox_option *option,
                        tickbox_error *error)
{
    const size_t letters = strspn(option->name, "abcdefghijklmnopqrstuvwxyz0123456789_");

    if (letters == 0 || option->name[letters] != '\0')
        return tb_fail(error, -EINVAL, "its name must be of a-z, 0-9 and _");
    if (!tb_option_type_name(option->type))
        return tb_fail(error, -EINVAL, "its type, %d, is unknown", (int)option->type);
    if (option->offset > descriptor->instance_size ||
        tb_option_size(option) > descriptor->instance_size - option->offset)
        return tb_fail(error, -EINVAL, "its field lies outside the instance");

    for (const tickbox_option *earlier = descriptor->options; earlier != option; earlier++) {
        if (strcmp(earlier->name, option->name) == 0)
            return tb_fail(error, -EINVAL, "it is declared twice");
    }

    const tickbox_option_rule *const rule = tb_option_rule(descriptor, option);
    if ((option->type == TICKBOX_OPTION_CHOICE) != (rule && rule->choices))
        return tb_fail(error, -EINVAL, "a choice, and no other type, needs TICKBOX_CHOICES");
    if (rule && !rule->choices && (!tb_option_is_number(option) || rule->least > rule->most))
        return tb_fail(error, -EINVAL, "TICKBOX_RANGE needs a number, and its least bound first");

    if (option->default_value &&
        tb_plugin_check_value(descriptor, option, option->default_value, error) < 0) {
        tb_error_prefix(error, "its default");
        return -EINVAL;
    }
    return 0;
}

static int check_rules(const tickbox_plugin *descriptor, tickbox_error *error)
{
    const tickbox_option_rule *rule = TB_DESCRIPTOR_FIELD(descriptor, rules);

    for (; rule && rule->option; rule++) {
        const tickbox_option *const option = tb_option_find(descriptor, rule->option);

        if (!option || tb_option_rule(descriptor, option) != rule)
            return tb_fail(error, -EINVAL,
                           "the plugin's rule for \"%s\" names no option, or one that has a rule",
                           rule->option);
    }
    return 0;
}

/* The first contract had no version of its own, and went with the first ABI. */
static uint32_t store_version(const tickbox_plugin *descriptor)
{
    const tickbox_store_functions *const store = descriptor->functions;

    return descriptor->abi_version == 1 ? 1 : store->version;
}

int tb_descriptor_check(const tickbox_plugin *descriptor, tickbox_error *error)
{
    if (!descriptor)
        return tb_fail(error, -EINVAL, "the plugin has no descriptor");
    if (descriptor->abi_version > TICKBOX_ABI_VERSION)
        return tb_fail(error, -ENOTSUP,
                       "the plugin was built for ABI version %u, which is newer than this "
                       "tickbox's ABI version %d; upgrade tickbox or rebuild the plugin",
                       descriptor->abi_version, TICKBOX_ABI_VERSION);
    if (descriptor->abi_version == 0 || descriptor->size < FIRST_DESCRIPTOR_SIZE)
        return tb_fail(error, -EINVAL, "the plugin's descriptor lacks its ABI version or size");
    if (!descriptor->name || !*descriptor->name || strchr(descriptor->name, '/'))
        return tb_fail(error, -EINVAL, "the plugin needs a name, without a slash");
    if (!tb_plugin_kind_name(descriptor->kind))
        return tb_fail(error, -EINVAL, "the plugin's kind, %d, is unknown", (int)descriptor->kind);

    if (descriptor->kind == TICKBOX_PLUGIN_STORE && descriptor->functions &&
        store_version(descriptor) != TICKBOX_STORE_VERSION)
        return tb_fail(
            error, -ENOTSUP,
            "the store was built for version %u of the store contract, and this tickbox has "
            "version %d; the changelog says how to port it",
            store_version(descriptor), TICKBOX_STORE_VERSION);

    const struct kind *const kind = &kinds[descriptor->kind];
    if (!descriptor->functions || !kind->is_complete(descriptor->functions))
        return tb_fail(error, -EINVAL, "the plugin lacks a function: %s %s needs %s", kind->article,
                       kind->name, kind->needs);

    for (const tickbox_option *option = descriptor->options; option && option->name; option++) {
        if (check_option(descriptor, option, error) < 0) {
            tb_error_prefix(error, "the plugin's option \"%s\" is invalid", option->name);
            return -EINVAL;
        }
    }
    return check_rules(descriptor, error);
}

int tb_descriptor_check_kind(const tickbox_plugin *descriptor, tickbox_plugin_kind kind,
                             tickbox_error *error)
{
    const struct kind *const actual = &kinds[descriptor->kind];

    if (kind == 0 || kind == descriptor->kind)
        return 0;
    return tb_fail(error, -EINVAL, "wrong kind: \"%s\" is %s %s plugin, not %s %s plugin",
                   descriptor->name, actual->article, actual->name, kinds[kind].article,
                   kinds[kind].name);
}
