/*
 * A section as it was written, in a file or in code, with each value checked as far as it can be on
 * its own. Once it is complete, it is immutable and shared.
 */
#ifndef TB_CONFIG_SYNTAX_SECTION_H
#define TB_CONFIG_SYNTAX_SECTION_H

#include "config/syntax/setting.h"

enum { TB_MAX_KEY_BYTES = 160, TB_MAX_SETTINGS = 10000 };

struct tb_section {
    atomic_size_t references;
    struct tb_place place;       /* it holds a reference to the source */
    struct tb_setting *settings; /* in the order they were written in */
    struct tb_setting **settings_end;
    struct tb_table by_name;
    struct tb_task *function; /* of a job that is no plugin; a reference */
    enum tb_section_kind kind;
    bool implied; /* nobody wrote it: an `executor` key named a plugin */
    char name[];  /* empty for a kind that has none */
};

/* `name` is NULL for none. Gives NULL after reporting a wrong name, or the lack of memory. */
struct tb_section *tb_section_new(enum tb_section_kind kind, const char *name,
                                  struct tb_place place, struct tb_report *report);

/* Adds a setting, or reports why not. The name may be changed. */
void tb_section_add(struct tb_section *section, char *name, const char *value, unsigned line,
                    struct tb_report *report);

/* The same for a value that was written over several lines. */
void tb_section_add_block(struct tb_section *section, char *name, const char *value, unsigned line,
                          struct tb_report *report);

/* Adds a "key=value" string. */
void tb_section_add_pair(struct tb_section *section, const char *pair, struct tb_report *report);

/* Makes the section that a call of the program stands for, or gives NULL as tb_section_new(). */
struct tb_section *tb_section_from_code(enum tb_section_kind kind, const char *name,
                                        const char *const *pairs, struct tb_report *report);

struct tb_section *tb_section_ref(struct tb_section *section);
void tb_section_unref(struct tb_section *section);

/* Gives NULL if there is no such setting, or no section. */
const struct tb_setting *tb_section_find(const struct tb_section *section, const char *name);

/*
 * Whether a key of the section might be a plugin's option instead. Nothing is then reported about
 * its value until tb_view_yield() knows the plugin.
 */
bool tb_section_may_yield(const struct tb_section *section, enum tb_key key);

#endif
