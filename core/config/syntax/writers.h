/* Who can write a file. Root takes jobs and code only from those who can write its main file. */
#ifndef TB_CONFIG_SYNTAX_WRITERS_H
#define TB_CONFIG_SYNTAX_WRITERS_H

#include <sys/stat.h>
#include <tickbox/tickbox.h>

/* All zero stands for root alone. */
struct tb_writers {
    uid_t owner;
    gid_t group;
    bool group_writes; /* with an access list, whoever that names may */
    bool all_write;
    uint64_t access_list; /* a hash of it, or 0 */
};

/* Those who can write the main file, and those who can put another in its place. */
struct tb_trusted {
    struct tb_writers file;
    struct tb_writers folder;
};

/* `file` is the main one, open. What cannot be found out stands for root alone. */
struct tb_trusted tb_trusted_of(int file, const char *folder);

/* Fails with -EINVAL if root runs this, and anyone could have written the main file. */
int tb_check_main_writers(const struct stat *status, const char *folder, tickbox_error *error);

/* Fails with -EPERM if root runs this, and others than `trusted` can write the open `file`. */
int tb_check_included_writers(const struct tb_trusted *trusted, int file, tickbox_error *error);

/*
 * The same for a plugin. It is opened again to be loaded, so its folder must be as safe. A path
 * that cannot be looked at passes, since it cannot be loaded either.
 */
int tb_check_plugin_writers(const struct tb_trusted *trusted, const char *path,
                            tickbox_error *error);

#endif
