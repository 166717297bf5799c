/* One value of a plugin's option: its type, its rule, and what it comes to. */
#ifndef TB_PLUGIN_OPTION_VALUE_H
#define TB_PLUGIN_OPTION_VALUE_H

#include <tickbox/plugin.h>

/* A list is only checked here, and has its `text`. */
union tb_option_value {
    const char *text;
    const char *const *items;
    int64_t number;
    int choice;
    bool truth;
};

/* The size of the option's field. Its type must be a known one. */
size_t tb_option_size(const tickbox_option *option);
bool tb_option_is_number(const tickbox_option *option);

/* Fails with -EINVAL. A secret is never quoted. */
int tb_option_parse(const tickbox_plugin *descriptor, const tickbox_option *option,
                    const char *text, union tb_option_value *value, tickbox_error *error);

/* Skips commas and blanks, and returns the length of the item at `*text`: 0 after the last. */
size_t tb_option_next_item(const char **text);

#endif
