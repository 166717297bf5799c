/* The sections of a configuration at one time, and how two such differ. Any thread may use one. */
#ifndef TB_CONFIG_SNAPSHOT_H
#define TB_CONFIG_SNAPSHOT_H

#include "config/config.h"

struct tb_snapshot;

/* Of what a scheduler has loaded from a file. NULL without memory. */
struct tb_snapshot *tb_snapshot_take(tickbox_scheduler *scheduler);

struct tb_snapshot *tb_snapshot_ref(struct tb_snapshot *snapshot);
void tb_snapshot_unref(struct tb_snapshot *snapshot);

/* Reads the files again, and loads no plugin. Comments and the order of sections do not count. */
bool tb_snapshot_is_outdated(const struct tb_snapshot *snapshot);

/* Loads the sections, whatever their files say by now, into a scheduler that has none. */
int tb_snapshot_load(const struct tb_snapshot *snapshot, tickbox_scheduler *scheduler,
                     enum tb_purpose purpose, tickbox_error *error);

enum tb_difference_kind { TB_SECTION_ADDED, TB_SECTION_CHANGED, TB_SECTION_REMOVED };

/* It names no value, since that may be a secret. */
struct tb_difference {
    enum tb_difference_kind kind;
    const struct tb_section *section;
    const char *const *keys; /* those that are new, changed or gone in a changed one; then NULL */
};

/* Returns the number of differences, or -ENOMEM. `visit` may be NULL. */
typedef void tb_difference_visitor(const struct tb_difference *difference, void *argument);
int tb_snapshot_compare(const struct tb_snapshot *old, const struct tb_snapshot *new,
                        tb_difference_visitor *visit, void *argument);

#endif
