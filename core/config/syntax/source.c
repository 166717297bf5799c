/*
 * Where settings were written. Symbolic links in paths are left alone, so that a reload follows one
 * that has been pointed elsewhere.
 */
#include "config/syntax/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_joined(const char *folder, const char *path, size_t length, struct tb_text *text)
{
    while (length > 2 && strncmp(path, "./", 2) == 0 && path[2] != '/') {
        path += 2;
        length -= 2;
    }
    if (length == 0 || (length == 1 && path[0] == '.')) {
        tb_text_add(text, folder);
        return;
    }
    if (path[0] != '/')
        tb_text_format(text, "%s/", strcmp(folder, "/") == 0 ? "" : folder);
    tb_text_add_bytes(text, path, length);
}

/* The absolute form of the folder in the first `length` bytes of `path`. */
static char *absolute_folder(const char *path, size_t length)
{
    struct tb_text text = {0};
    char *const working = getcwd(NULL, 0);

    if (!working && errno == ENOMEM)
        return NULL;

    /* A working directory that has been deleted only matters to relative paths, which then fail. */
    add_joined(working ? working : ".", path, length, &text);
    free(working);
    return tb_text_take(&text);
}

/* Takes both strings, which are NULL if there was no memory for them. */
static struct tb_source *new_source(char *name, char *folder)
{
    struct tb_source *const source = name && folder ? calloc(1, sizeof *source) : NULL;

    if (!source) {
        free(name);
        free(folder);
        return NULL;
    }
    atomic_init(&source->references, 1);
    source->name = name;
    source->folder = folder;
    return source;
}

struct tb_source *tb_source_for_file(const char *path, unsigned order)
{
    const char *const slash = strrchr(path, '/');
    const size_t length = !slash ? 0 : slash == path ? 1 : (size_t)(slash - path);
    struct tb_source *const source = new_source(strdup(path), absolute_folder(path, length));

    if (source) {
        source->order = order;
        source->is_file = true;
    }
    return source;
}

struct tb_source *tb_source_for_code(const char *kind, const char *name)
{
    struct tb_text label = {0};

    tb_text_add(&label, kind);
    if (name)
        tb_text_format(&label, " \"%.200s\"", name);
    return new_source(tb_text_take(&label), absolute_folder("", 0));
}

struct tb_source *tb_source_ref(struct tb_source *source)
{
    if (source)
        atomic_fetch_add(&source->references, 1);
    return source;
}

void tb_source_unref(struct tb_source *source)
{
    if (!source || atomic_fetch_sub(&source->references, 1) != 1)
        return;

    free(source->name);
    free(source->folder);
    free(source);
}

void tb_source_add_path(const struct tb_source *source, const char *path, struct tb_text *text)
{
    add_joined(source->folder, path, strlen(path), text);
}
