/* How a zone is made: its sources list the changes of the clocks, and zone.c indexes them. */
#ifndef TB_TIME_ZONE_DATA_H
#define TB_TIME_ZONE_DATA_H

#include "time/zone.h"

#include <limits.h>

struct tb_zone_change {
    int64_t second;
    int32_t offset; /* from then on */
};

/* All zero is UTC. Running out of memory is remembered in `failed`. */
struct tb_zone_changes {
    struct tb_zone_change *all; /* in order, each to another offset; the caller frees it */
    size_t count;
    size_t capacity;
    int32_t first_offset;
    bool failed;
};

/* Adds a change. It takes the place of any that are not before it. */
void tb_zone_changes_add(struct tb_zone_changes *changes, int64_t second, int32_t offset);

/* Adds what a TZif file says. Fails with -EINVAL. */
int tb_tzif_read(const unsigned char *bytes, size_t size, struct tb_zone_changes *changes,
                 tickbox_error *error);

/*
 * Adds the changes after the second `from` that a POSIX rule such as "CET-1CEST,M3.5.0,M10.5.0/3"
 * gives. INT64_MIN stands for all time. Returns whether it is such a rule.
 */
bool tb_posix_rule_read(const char *text, int64_t from, struct tb_zone_changes *changes);

/* Fails with -ENOMEM. */
int tb_zone_new(const char *name, const struct tb_zone_changes *changes, struct tb_zone **zone);

/* Gives the file that tb_zone_load() would try, or returns false if it would try none. */
bool tb_zone_file(const char *name, char path[static PATH_MAX]);

/* Adds to a failure's message the zone in `folder` that was probably meant, or else some advice. */
void tb_zone_suggest(const char *folder, const char *name, tickbox_error *error);

#endif
