/* tickbox plugins: the plugins that can be found, or the options of one. */
#include "plugin/plugins.h"
#include "cli/plugin_path.h"
#include "render/columns.h"
#include "render/escape.h"
#include "render/json.h"

struct listing {
    struct tb_style style;
    struct tb_columns columns;
    struct tb_text text;
};

/* A default can be a secret too. */
static const char *shown_default(const tickbox_option *option)
{
    return option->flags & TICKBOX_OPTION_SECRET ? NULL : option->default_value;
}

static void add_rule_as_json(struct tb_text *text, const tickbox_option_rule *rule)
{
    if (rule && rule->choices) {
        tb_json_string(text, "choices", rule->choices);
    } else if (rule) {
        tb_json_integer(text, "least", rule->least);
        tb_json_integer(text, "most", rule->most);
    }
}

static void add_as_json(struct tb_text *text, const char *name, const struct tb_plugin *plugin)
{
    const tickbox_plugin *const descriptor = plugin->descriptor;

    tb_json_begin(text);
    tb_json_string(text, "name", name);
    tb_json_string(text, "kind", tb_plugin_kind_name(descriptor->kind));
    tb_json_string(text, "help", descriptor->help);
    tb_json_string(text, "path", plugin->path);
    tb_json_string(text, "version", plugin->version);
    tb_json_integer(text, "abi_version", descriptor->abi_version);

    tb_json_open(text, "options", '[');
    for (const tickbox_option *option = descriptor->options; option && option->name; option++) {
        tb_json_open(text, NULL, '{');
        tb_json_string(text, "name", option->name);
        tb_json_string(text, "type", tb_option_type_name(option->type));
        add_rule_as_json(text, tb_option_rule(descriptor, option));
        tb_json_string(text, "default", shown_default(option));
        tb_json_boolean(text, "required", option->flags & TICKBOX_OPTION_REQUIRED);
        tb_json_boolean(text, "secret", option->flags & TICKBOX_OPTION_SECRET);
        tb_json_string(text, "help", option->help);
        tb_json_close(text, '}');
    }
    tb_json_close(text, ']');
    tb_json_end(text);
}

static void add_type(struct tb_columns *columns, const tickbox_option *option,
                     const tickbox_option_rule *rule)
{
    const bool pairs = option->type == TICKBOX_OPTION_PAIRS;
    const char *const type = tb_option_type_name(pairs ? TICKBOX_OPTION_TEXT : option->type);
    const char *const secret = option->flags & TICKBOX_OPTION_SECRET ? ", secret" : "";

    if (!rule)
        tb_columns_format(columns, "%s%s", type, secret);
    else if (rule->choices)
        tb_columns_format(columns, "one of %s%s", rule->choices, secret);
    else
        tb_columns_format(columns, "%s %s%s", type, tb_option_range(option, rule).text, secret);
}

static void add_options(struct listing *listing, const tickbox_plugin *descriptor)
{
    struct tb_columns *const columns = &listing->columns;

    tb_columns_header(columns, (const char *const[]){"OPTION", "TYPE", "DEFAULT", "MEANING", NULL});
    for (const tickbox_option *option = descriptor->options; option->name; option++) {
        const bool required = option->flags & TICKBOX_OPTION_REQUIRED;
        const bool pairs = option->type == TICKBOX_OPTION_PAIRS;

        tb_columns_format(columns, "%s%s", option->name, pairs ? ".NAME" : "");
        add_type(columns, option, tb_option_rule(descriptor, option));
        tb_columns_add(columns, required ? "(required)" : shown_default(option));
        tb_columns_add(columns, option->help);
        tb_columns_end_row(columns);
    }
    tb_columns_finish(columns, &listing->text, listing->style.colour);
}

static void add_in_full(struct listing *listing, const struct tb_plugin *plugin)
{
    const tickbox_plugin *const descriptor = plugin->descriptor;
    struct tb_text *const text = &listing->text;

    tb_paint(text, listing->style.colour, TB_BOLD, descriptor->name, 0);
    tb_text_format(text, " (%s): ", tb_plugin_kind_name(descriptor->kind));
    (void)tb_escape(text, descriptor->help ? descriptor->help : "");
    tb_text_add(text, "\n");
    tb_paint(text, listing->style.colour, TB_DIM, plugin->path, 0);
    tb_text_format(text, ", version %s\n\n", plugin->version);

    if (descriptor->options && descriptor->options->name)
        add_options(listing, descriptor);
    else
        tb_text_add(text, "It has no options.\n");
}

static enum tb_exit show_one(struct listing *listing, tickbox_scheduler *scheduler,
                             const char *name, const char *search_path)
{
    const struct tb_plugin *plugin;
    tickbox_error error;

    if (tb_plugins_find(scheduler, name, 0, search_path, &plugin, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);

    if (listing->style.json)
        add_as_json(&listing->text, plugin->descriptor->name, plugin);
    else
        add_in_full(listing, plugin);
    return tb_print(&listing->text);
}

static void add_row(const char *name, const struct tb_plugin *plugin, const char *problem,
                    void *argument)
{
    struct listing *const listing = argument;

    /* A folder may hold other libraries, so this is no reason for the command to fail. */
    if (problem) {
        (void)tb_complain(TB_EXIT_OK, "%s", problem);
    } else if (listing->style.json) {
        add_as_json(&listing->text, name, plugin);
    } else {
        tb_columns_paint(&listing->columns, TB_BOLD, name);
        tb_columns_add(&listing->columns, tb_plugin_kind_name(plugin->descriptor->kind));
        tb_columns_add(&listing->columns, plugin->descriptor->help);
        tb_columns_end_row(&listing->columns);
    }
}

static enum tb_exit show_all(struct listing *listing, tickbox_scheduler *scheduler,
                             const char *search_path)
{
    if (!listing->style.json)
        tb_columns_header(&listing->columns,
                          (const char *const[]){"PLUGIN", "KIND", "DESCRIPTION", NULL});

    const int result = tb_plugins_each(scheduler, search_path, add_row, listing);

    if (!listing->style.json)
        tb_columns_finish(&listing->columns, &listing->text, listing->style.colour);
    return result < 0 ? tb_complain(TB_EXIT_FAILURE, "out of memory") : tb_print(&listing->text);
}

static enum tb_exit show_plugins(const struct tb_invocation *invocation)
{
    struct listing listing = {.style = tb_output_style(invocation, NULL)};
    struct tb_text search_path = {0};
    tickbox_scheduler *scheduler = NULL;
    enum tb_exit status = tb_read_plugin_path(invocation, &search_path);

    if (status == TB_EXIT_OK)
        status = tb_open_scheduler(NULL, &scheduler);
    if (status == TB_EXIT_OK && invocation->operand_count == 1)
        status = show_one(&listing, scheduler, invocation->operands[0], search_path.bytes);
    else if (status == TB_EXIT_OK)
        status = show_all(&listing, scheduler, search_path.bytes);

    tickbox_scheduler_free(scheduler);
    tb_text_free(&search_path);
    tb_text_free(&listing.text);
    return status;
}

const struct tb_command tb_command_plugins = {
    .name = "plugins",
    .operands = "[NAME]",
    .summary = "list the plugins, or one plugin's options",
    .max_operands = 1,
    .run = show_plugins,
};
