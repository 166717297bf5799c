/* Finding the plugin or job to try, and laying the operands over its settings. */
#include "cli/trial/plan.h"

#include "cli/plugin_path.h"
#include "plugin/option_value.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ATTEMPTS = 1000 };

/* The job keys and the flag that a trial takes, which are read as a plugin's options are. */
enum { DATA, TIMEOUT, KILL_AFTER, ISOLATE, MEMORY_LIMIT };

static const tickbox_option own_options[] = {
    [DATA] = {.name = "data", .type = TICKBOX_OPTION_PAIRS},
    [TIMEOUT] = {.name = "timeout", .type = TICKBOX_OPTION_TEXT},
    [KILL_AFTER] = {.name = "kill_after", .type = TICKBOX_OPTION_TEXT},
    [ISOLATE] = {.name = "isolate", .type = TICKBOX_OPTION_BOOLEAN},
    [MEMORY_LIMIT] = {.name = "memory_limit", .type = TICKBOX_OPTION_SIZE},
    TICKBOX_OPTIONS_END,
};
static const tickbox_option attempt_option = {.name = "attempt", .type = TICKBOX_OPTION_INTEGER};
static const tickbox_option_rule own_rules[] = {
    TICKBOX_RANGE("memory_limit", 1 << 20, INT64_MAX),
    TICKBOX_RANGE("attempt", 1, MOST_ATTEMPTS),
    TICKBOX_RULES_END,
};
static const tickbox_plugin own = {.size = sizeof own, .options = own_options, .rules = own_rules};

/* Sets one pair in a map. */
TICKBOX_PRINTF(3, 4)
static int set(struct tb_pairs **pairs, tickbox_error *error, const char *format, ...)
{
    struct tb_text pair = {0};
    struct tb_pairs *changed;
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&pair, format, arguments);
    va_end(arguments);

    const int result =
        pair.failed ? -ENOMEM
                    : tb_pairs_new(*pairs, (const char *const[]){pair.bytes, NULL}, &changed);

    tb_text_free(&pair);
    if (result == -ENOMEM)
        return tb_fail_memory(error);
    if (result < 0)
        return tb_fail(error, result, "a key is empty, or the settings take more than 1 MiB");
    tb_pairs_unref(*pairs);
    *pairs = changed;
    return 0;
}

/* Sets an option as a file would: under its exact name, and with a path made absolute. */
static int set_option(struct tb_pairs **pairs, const tickbox_option *option, const char *operand,
                      tickbox_error *error)
{
    const char *const value = strchr(operand, '=') + 1;
    const char *const after_name = operand + strlen(option->name);
    const bool is_relative = option->type == TICKBOX_OPTION_PATH && *value && *value != '/';
    char folder[PATH_MAX] = "";

    if (is_relative && !getcwd(folder, sizeof folder))
        return tb_fail(error, -EINVAL, "%s: the current folder has no name", option->name);
    return set(pairs, error, "%s%.*s%s%s%s", option->name, (int)(value - after_name), after_name,
               folder, is_relative ? "/" : "", value);
}

static int set_job_key(struct tb_trial_plan *plan, const tickbox_option *key, const char *operand,
                       tickbox_error *error)
{
    union tb_option_value value;

    if (tb_option_parse(&own, key, strchr(operand, '=') + 1, &value, error) < 0) {
        tb_error_prefix(error, "%s", key->name);
        return -EINVAL;
    }

    if (key == &own_options[ISOLATE])
        plan->isolated = value.truth;
    else if (key == &own_options[MEMORY_LIMIT])
        plan->isolation.memory_limit = (uint64_t)value.number;
    else
        return set_option(&plan->job_keys, key, operand, error);
    return 0;
}

static int take_operand(struct tb_trial_plan *plan, const char *operand, tickbox_error *error)
{
    const tickbox_option *const key = tb_option_find(&own, operand);
    const tickbox_option *const option = tb_option_find(plan->plugin->descriptor, operand);

    if (key)
        return set_job_key(plan, key, operand, error);
    if (option)
        return set_option(&plan->options, option, operand, error);

    /* The check of all the options refuses it, with a suggestion. */
    return set(&plan->options, error, "%s", operand);
}

static int take_operands(struct tb_trial_plan *plan, const struct tb_invocation *invocation,
                         tickbox_error *error)
{
    const uint64_t configured_limit = plan->isolation.memory_limit;
    int result = 0;

    for (size_t i = 1; i < invocation->operand_count && result == 0; i++) {
        result = strchr(invocation->operands[i], '=')
                     ? take_operand(plan, invocation->operands[i], error)
                     : tb_fail(error, -EINVAL, "operand %zu after the name is not KEY=VALUE", i);
    }
    if (result == 0 && !plan->isolated && plan->isolation.memory_limit != configured_limit)
        result = tb_fail(error, -EINVAL, "memory_limit: it needs isolate=yes");
    if (result == 0)
        result =
            tb_plugin_check_settings(plan->plugin->descriptor, tb_pairs_all(plan->options), error);
    if (result == 0)
        result = tb_plugin_validate(plan->plugin->descriptor, tb_pairs_all(plan->options), error);
    return result;
}

static int take_attempt(struct tb_trial_plan *plan, const char *text, tickbox_error *error)
{
    union tb_option_value value = {.number = 1};

    if (text && tb_option_parse(&own, &attempt_option, text, &value, error) < 0) {
        tb_error_prefix(error, "--attempt");
        return -EINVAL;
    }
    plan->attempt = (unsigned)value.number;

    const int result = set(&plan->job_keys, error, "retries=%u", plan->attempt - 1);
    return result < 0 ? result : set(&plan->job_keys, error, "retry_delay=0");
}

static int take_job(struct tb_trial_plan *plan, const char *name, tickbox_error *error)
{
    struct tb_job_source source;
    int result = tb_config_job_source(plan->source, name, &source, error);

    if (result < 0)
        return result;

    plan->job = name;
    plan->plugin = source.plugin;
    plan->options = tb_pairs_ref(source.options);
    plan->isolated = source.isolation != NULL;
    if (source.isolation)
        plan->isolation = *source.isolation;

    result = set(&plan->job_keys, error, "kill_after=%" PRId64 "ns", source.spec->kill_after);
    if (result == 0 && source.spec->timeout != TICKBOX_FOREVER)
        result = set(&plan->job_keys, error, "timeout=%" PRId64 "ns", source.spec->timeout);
    for (const char *const *pair = tb_pairs_all(source.spec->data); *pair && result == 0; pair++)
        result = set(&plan->job_keys, error, "data.%s", *pair);
    return result;
}

static enum tb_exit find_job(const struct tb_invocation *invocation, struct tb_trial_plan *plan)
{
    const enum tb_exit status = tb_load_config(invocation, plan->source, TB_PURPOSE_CHECK);
    tickbox_error error;

    if (status == TB_EXIT_OK && take_job(plan, invocation->operands[0], &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s: %s", invocation->config, error.message);
    return status;
}

static enum tb_exit find_plugin(const struct tb_invocation *invocation, struct tb_trial_plan *plan)
{
    const char *const name = invocation->operands[0];
    struct tb_text search_path = {0};
    tickbox_error error;
    enum tb_exit status =
        strchr(name, '/') ? TB_EXIT_OK : tb_read_plugin_path(invocation, &search_path);

    if (status == TB_EXIT_OK && tb_plugins_find(plan->source, name, TICKBOX_PLUGIN_JOB,
                                                search_path.bytes, &plan->plugin, &error) < 0)
        status = tb_complain(TB_EXIT_USAGE, "%s", error.message);
    if (status == TB_EXIT_OK)
        plan->job = plan->plugin->descriptor->name;
    tb_text_free(&search_path);
    return status;
}

enum tb_exit tb_trial_plan_read(const struct tb_invocation *invocation, struct tb_trial_plan *plan)
{
    const bool is_job = tb_flag_value(invocation, "job", 0) != NULL;
    enum tb_exit status = tb_open_scheduler(NULL, &plan->source);
    tickbox_error error;

    if (status == TB_EXIT_OK)
        status = is_job ? find_job(invocation, plan) : find_plugin(invocation, plan);
    if (status != TB_EXIT_OK)
        return status;

    plan->key = tb_flag_value(invocation, "key", 0);
    if (take_attempt(plan, tb_flag_value(invocation, "attempt", 0), &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);
    if (take_operands(plan, invocation, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s\nsee 'tickbox plugins %s'", error.message,
                           is_job ? plan->plugin->descriptor->name : invocation->operands[0]);
    return TB_EXIT_OK;
}

void tb_trial_plan_free(struct tb_trial_plan *plan)
{
    tb_pairs_unref(plan->options);
    tb_pairs_unref(plan->job_keys);
    tickbox_scheduler_free(plan->source);
}
