/* The settings that hold for a section: its own, laid over [defaults], found by key. */
#ifndef TB_CONFIG_SYNTAX_VIEW_H
#define TB_CONFIG_SYNTAX_VIEW_H

#include "config/syntax/section.h"
#include "util/pairs.h"

struct tb_view {
    const struct tb_section *section;
    const struct tb_section *defaults; /* or NULL */
    const struct tb_setting *settings[TB_KEYS];
    bool inherited[TB_KEYS];
};

/* An empty value cancels a default, and is an error where there is none. */
void tb_view_init(struct tb_view *view, const struct tb_section *section,
                  const struct tb_section *defaults, struct tb_report *report);

/*
 * Completes the view of a job: drops the keys that yield to an option of its plugin, which may be
 * NULL, and reports what is wrong with the other keys that could have yielded.
 */
struct tickbox_plugin;
void tb_view_yield(struct tb_view *view, const struct tickbox_plugin *plugin,
                   struct tb_report *report);

/* The value, or NULL; the number, or the key's fallback; the place, or that of the section. */
const char *tb_view_text(const struct tb_view *view, enum tb_key key);
int64_t tb_view_number(const struct tb_view *view, enum tb_key key);
struct tb_place tb_view_place(const struct tb_view *view, enum tb_key key);

/* Whether the section itself sets the key. */
bool tb_view_is_written(const struct tb_view *view, enum tb_key key);

/* Drops a default that does not apply. A key that the section itself sets is an error. */
void tb_view_rule_out(struct tb_view *view, enum tb_key key, const char *reason,
                      struct tb_report *report);

/* Drops a default that does not apply, and leaves alone a key that the section itself sets. */
void tb_view_drop_default(struct tb_view *view, enum tb_key key);

/* Folds the values of the keys from `first` to `last`, and then `pairs`, into `hash`. */
uint64_t tb_view_hash(uint64_t hash, const struct tb_view *view, enum tb_key first,
                      enum tb_key last, const struct tb_pairs *pairs);

/* Pairs in the making, as "NAME=VALUE\0" one after another. All zero is none. */
struct tb_pair_list {
    struct tb_text text;
    size_t count;
};

void tb_pair_list_add(struct tb_pair_list *list, const char *name, const char *value);

/* Frees the list and makes a map, where the last of a name wins; NULL after reporting a failure. */
struct tb_pairs *tb_pair_list_finish(struct tb_pair_list *list, struct tb_place place,
                                     struct tb_report *report);

/* The data.NAME keys of a section, over those of `defaults`, which may be NULL. */
struct tb_pairs *tb_section_data(const struct tb_section *section,
                                 const struct tb_section *defaults, struct tb_report *report);

#endif
