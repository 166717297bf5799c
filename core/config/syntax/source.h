/* Where settings were written: in a file, or in one call of the program. */
#ifndef TB_CONFIG_SYNTAX_SOURCE_H
#define TB_CONFIG_SYNTAX_SOURCE_H

#include "config/syntax/writers.h"
#include "util/text.h"

#include <stdatomic.h>

/* Immutable once it has been read, and shared. */
struct tb_source {
    atomic_size_t references;
    char *name;     /* for messages: the file's path as it was given, or `job "backup"` */
    char *folder;   /* absolute; relative paths start here */
    unsigned order; /* of reading, to sort messages by */
    bool is_file;
    struct tb_trusted trusted; /* of a main file */
};

struct tb_place {
    struct tb_source *source;
    unsigned line; /* 0 for the source as a whole */
};

/* These give NULL without memory. `name` is NULL for a kind of section that has none. */
struct tb_source *tb_source_for_file(const char *path, unsigned order);
struct tb_source *tb_source_for_code(const char *kind, const char *name);

struct tb_source *tb_source_ref(struct tb_source *source);
void tb_source_unref(struct tb_source *source);

/* Adds the absolute form of a path that the source names. */
void tb_source_add_path(const struct tb_source *source, const char *path, struct tb_text *text);

#endif
