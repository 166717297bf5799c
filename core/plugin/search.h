/* Looking for plugin files along the search path. */
#ifndef TB_PLUGIN_SEARCH_H
#define TB_PLUGIN_SEARCH_H

#include <stddef.h>

/* All the folders to search, in order and colon-separated, to free; NULL without memory. */
char *tb_search_folders(const char *search_path);

/* Gives the path of the first NAME.so, to free. Fails with -ENOENT or -ENOMEM. */
int tb_search_file(const char *folders, const char *name, char **path);

struct tb_plugin_names {
    char **names;
    size_t count;
};

/* Gives each NAME that has a NAME.so in the folders, once and in order. Free them in any case. */
int tb_search_names(const char *folders, struct tb_plugin_names *found);
void tb_plugin_names_free(struct tb_plugin_names *found);

#endif
