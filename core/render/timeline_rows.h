/* What a timeline holds: shared by the file that gathers it and the one that draws it. */
#ifndef TB_RENDER_TIMELINE_ROWS_H
#define TB_RENDER_TIMELINE_ROWS_H

#include "render/timeline.h"
#include "util/arena.h"
#include "util/table.h"

enum { TB_TIMELINE_MAX_ROWS = 200, TB_TIMELINE_MAX_LANES = 6 };

/* One record, or neighbours with one outcome that are too close to tell apart. */
struct tb_mark {
    tickbox_instant planned;    /* for a retry, its start */
    tickbox_instant start;      /* for firings that never ran, when the first was planned */
    tickbox_instant last_start; /* of the last record merged into it */
    tickbox_instant end;
    uint64_t count;
    char *note; /* key, attempt and cause of its first record; may be NULL */
    tickbox_outcome outcome;
    uint8_t lane;
    bool ran;
    bool merged;
    bool overlapping; /* some of the runs merged into it overlapped each other */
};

/* Work that has no record yet. */
struct tb_open_mark {
    tickbox_instant start;
    bool running;
};

struct tb_row {
    struct tb_entry entry;
    char *job;
    char *group;
    struct tb_mark *marks;
    size_t count;
    size_t capacity;
    tickbox_duration resolution; /* the distance within which marks have been merged */
    unsigned lanes;
    struct tb_array open_marks; /* of struct tb_open_mark */
};

struct tb_timeline {
    struct tb_table by_job;
    struct tb_row rows[TB_TIMELINE_MAX_ROWS];
    size_t row_count;
    struct tb_stretch *outages;
    size_t outage_count;
    struct tb_stretch span; /* backwards until there is a record */
    tickbox_instant now;    /* or TICKBOX_NEVER */
    bool span_fixed;
    bool rows_left_out;
    bool failed;
};

/*
 * Makes a row ready to draw: merges successes that start within `bars` of each other and the rest
 * within `symbols`, gives out lanes, and orders the marks so that trouble is drawn last.
 */
void tb_row_arrange(struct tb_row *row, tickbox_duration bars, tickbox_duration symbols);

#endif
