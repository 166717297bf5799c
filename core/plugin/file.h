/* One version of a plugin's file: its contents at one moment, checked to be safe to load. */
#ifndef TB_PLUGIN_FILE_H
#define TB_PLUGIN_FILE_H

#include <tickbox/tickbox.h>

struct tb_plugin_file {
    char *place; /* its absolute path, with no symbolic link in the folder's part */
    void *bytes; /* a mapping */
    size_t size;
    uint64_t version;  /* a hash of the contents */
    uint64_t identity; /* a hash of the contents and the place */
    tickbox_instant modified;
};

/* `path` is absolute. An error does not name it. Free the file even after a failure. */
int tb_plugin_file_read(const char *path, struct tb_plugin_file *file, tickbox_error *error);
void tb_plugin_file_free(struct tb_plugin_file *file);

#endif
