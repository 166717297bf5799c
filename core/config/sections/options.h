/* Finding the plugin of a section, and checking its options. */
#ifndef TB_CONFIG_SECTIONS_OPTIONS_H
#define TB_CONFIG_SECTIONS_OPTIONS_H

#include "config/change.h"

/* As tb_plugins_find(), but a name is looked for once in a change. */
int tb_change_find_plugin(struct tb_change *change, const char *name, tickbox_plugin_kind kind,
                          const struct tb_plugin **plugin, tickbox_error *error);

/* Checks the options of a definition that has its plugin, and fills in the rest of its use. */
void tb_change_check_options(struct tb_change *change, struct tb_definition *definition,
                             const struct tb_section *defaults);

/* Does both for an executor, store or listener. Without `plugin`, its name is its plugin's. */
void tb_change_check_plugin(struct tb_change *change, struct tb_definition *definition,
                            tickbox_plugin_kind kind);

/* Makes the instance of an executor, store or listener. */
int tb_change_instantiate(const struct tb_change *change, const struct tb_definition *definition,
                          struct tb_instance *instance, tickbox_error *error);

#endif
