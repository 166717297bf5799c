/* The run record and the line of job output that `run`, `simulate`, `history` and `try` share. */
#ifndef TB_RENDER_RECORD_H
#define TB_RENDER_RECORD_H

#include "render/style.h"

/*
 * Lines are written one by one, so a column is as wide as the widest entry so far. Set `style` and
 * leave the rest zero; fit the jobs that are known, and the lines are aligned from the first.
 */
struct tb_record_view {
    struct tb_style style;
    bool live; /* a line shows when its run ended, as in a log, and not when it started */
    size_t job_width;
    size_t thread_width;
};

void tb_record_view_fit(struct tb_record_view *view, const char *job);

/* Each adds one line, as text or JSON. */
void tb_render_record(struct tb_text *text, struct tb_record_view *view,
                      const tickbox_record *record);
void tb_render_output(struct tb_text *text, struct tb_record_view *view,
                      const tickbox_record *event, tickbox_instant now);

/* Adds the end of a record's line, such as "took 2s, attempt 3: exit status 1". */
void tb_render_record_details(struct tb_text *text, const tickbox_record *record,
                              const struct tb_zone *zone);

/* Adds the JSON line that says how many others nobody got to read. */
void tb_render_dropped(struct tb_text *text, uint64_t count);

enum tb_colour tb_outcome_colour(tickbox_outcome outcome);

#endif
