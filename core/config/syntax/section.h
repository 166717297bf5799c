/*
 * A section as it was written, in a file or in code, with each value checked as far as it can be on
 * its own. Once it is complete, it is immutable and shared.
 */
#ifndef TB_CONFIG_SYNTAX_SECTION_H
#define TB_CONFIG_SYNTAX_SECTION_H

#include "config/syntax/keys.h"
#include "config/syntax/report.h"

enum { TB_MAX_KEY_BYTES = 160, TB_MAX_SETTINGS = 10000 };

struct tb_setting {
    struct tb_setting *next;
    struct tb_place place;
    const char *value; /* ready for use; but that of TB_KEY_OTHER is as it was typed */
    int64_t number;    /* what the value stands for, in a type that has numbers */
    enum tb_key key;
    char name[]; /* up to any dot, in lower case and with underscores */
};

struct tb_section {
    atomic_size_t references;
    struct tb_place place; /* it holds a reference to the source */
    struct tb_setting *settings;
    struct tb_task *function; /* of a job that is no plugin; a reference */
    enum tb_section_kind kind;
    bool implied; /* nobody wrote it: an `executor` key named a plugin */
    char name[];  /* empty for a kind that has none */
};

/* `name` is NULL for none. Gives NULL after reporting a wrong name, or the lack of memory. */
struct tb_section *tb_section_new(enum tb_section_kind kind, const char *name,
                                  struct tb_place place, struct tb_report *report);

/* Adds a setting, or reports why not. Both strings may be changed. */
void tb_section_add(struct tb_section *section, char *name, char *value, unsigned line,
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

/* Reports a key that does not belong in `kind`. `plugin` is the one that was asked, or NULL. */
struct tickbox_plugin;
void tb_report_unknown_key(struct tb_report *report, enum tb_section_kind kind, const char *name,
                           struct tb_place place, const struct tickbox_plugin *plugin);

/* Takes the value of a key that holds free text from a file, and warns of what may be a comment. */
char *tb_free_text(char *value, const char *name, struct tb_place place, struct tb_report *report);

#endif
