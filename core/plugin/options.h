/* Putting the values of options into an instance. */
#ifndef TB_PLUGIN_OPTIONS_H
#define TB_PLUGIN_OPTIONS_H

#include "util/pairs.h"

#include <tickbox/plugin.h>

/* What the fields of an instance point into. */
struct tb_option_storage {
    struct tb_pairs *settings;
    const char **lists; /* the arrays of all options that are pairs or lists, in a row */
    char *items;        /* the strings of the lists */
};

/* Copies settings that have been checked. */
int tb_plugin_keep_settings(const char *const *settings, struct tb_pairs **kept,
                            tickbox_error *error);

/* Checks the settings and fills in `state`. Free the zeroed `storage` also after a failure. */
int tb_plugin_apply_settings(const tickbox_plugin *descriptor, const char *const *settings,
                             void *state, struct tb_option_storage *storage, tickbox_error *error);
void tb_option_storage_free(struct tb_option_storage *storage);

/* Asks the plugin's `validate`, if it has one, about a filled-in `state`. */
int tb_plugin_validate_state(const tickbox_plugin *descriptor, const void *state,
                             tickbox_error *error);

#endif
