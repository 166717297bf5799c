/* Looking for plugin files along the search path. */
#include "plugin/search.h"

#include "util/text.h"

#include <config.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SUFFIX ".so"

char *tb_search_folders(const char *search_path)
{
    const char *const chosen = secure_getenv("TICKBOX_PLUGIN_PATH");
    struct tb_text folders = {0};

    if (search_path && *search_path)
        tb_text_format(&folders, "%s:", search_path);
    if (chosen && *chosen)
        tb_text_format(&folders, "%s:", chosen);
    tb_text_add(&folders, TB_PLUGIN_DIR);
    return tb_text_take(&folders);
}

/* Takes the next folder off the list. An empty entry is skipped: it does not mean ".". */
static bool next_folder(const char **folders, char folder[static PATH_MAX])
{
    for (;;) {
        const char *const start = *folders + strspn(*folders, ":");
        const size_t length = strcspn(start, ":");

        *folders = start + length;
        if (length < PATH_MAX) {
            memcpy(folder, start, length);
            folder[length] = '\0';
            return length > 0;
        }
    }
}

int tb_search_file(const char *folders, const char *name, char **path)
{
    char folder[PATH_MAX];
    struct stat status;

    while (next_folder(&folders, folder)) {
        char *candidate;

        if (asprintf(&candidate, "%s/%s" SUFFIX, folder, name) < 0)
            return -ENOMEM;

        /* A dangling link counts, so that it is reported and not silently passed over. */
        if (lstat(candidate, &status) == 0) {
            *path = candidate;
            return 0;
        }
        free(candidate);
    }
    return -ENOENT;
}

/* Adds the name in order, unless it is there already. */
static int insert(struct tb_plugin_names *found, const char *name)
{
    size_t place = 0;

    while (place < found->count && strcmp(found->names[place], name) < 0)
        place++;
    if (place < found->count && strcmp(found->names[place], name) == 0)
        return 0;

    char **const names = reallocarray(found->names, found->count + 1, sizeof *names);
    if (!names)
        return -ENOMEM;
    found->names = names;

    char *const copy = strdup(name);
    if (!copy)
        return -ENOMEM;
    for (size_t i = found->count++; i > place; i--)
        names[i] = names[i - 1];
    names[place] = copy;
    return 0;
}

static int add_folder(struct tb_plugin_names *found, const char *folder)
{
    DIR *const listing = opendir(folder);
    int result = 0;

    if (!listing)
        return errno == ENOMEM ? -ENOMEM : 0;

    for (const struct dirent *file; result == 0 && (file = readdir(listing));) {
        const char *const suffix = strrchr(file->d_name, '.');
        char name[sizeof file->d_name];

        if (file->d_name[0] == '.' || !suffix || strcmp(suffix, SUFFIX) != 0)
            continue;
        (void)snprintf(name, sizeof name, "%.*s", (int)(suffix - file->d_name), file->d_name);
        result = insert(found, name);
    }
    (void)closedir(listing);
    return result;
}

int tb_search_names(const char *folders, struct tb_plugin_names *found)
{
    char folder[PATH_MAX];
    int result = 0;

    *found = (struct tb_plugin_names){0};
    while (result == 0 && next_folder(&folders, folder))
        result = add_folder(found, folder);
    return result;
}

void tb_plugin_names_free(struct tb_plugin_names *found)
{
    for (size_t i = 0; i < found->count; i++)
        free(found->names[i]);
    free(found->names);
}
