/*
 * Records as an SVG picture, with a row for each job. However many records it is given, it stays
 * small: a crowded row merges its neighbours. Running out of memory is remembered, and reported by
 * tb_timeline_write().
 */
#ifndef TB_RENDER_TIMELINE_H
#define TB_RENDER_TIMELINE_H

#include "time/zone.h"
#include "util/text.h"

/* From `from` up to, but without, `until`. */
struct tb_stretch {
    tickbox_instant from;
    tickbox_instant until;
};

struct tb_timeline;

/* NULL without memory. */
struct tb_timeline *tb_timeline_new(void);
void tb_timeline_free(struct tb_timeline *timeline);

/* Fixes the time axis, which otherwise fits the records. */
void tb_timeline_set_span(struct tb_timeline *timeline, tickbox_instant from,
                          tickbox_instant until);

/*
 * Gives a job its row ahead of its records, which otherwise make rows in order of appearance.
 * Neighbours with the same `group`, which may be NULL, get it as their heading.
 */
void tb_timeline_add_job(struct tb_timeline *timeline, const char *job, const char *group);

void tb_timeline_add_record(struct tb_timeline *timeline, const tickbox_record *record);

/* Marks a time in which the scheduler was down. */
void tb_timeline_add_outage(struct tb_timeline *timeline, tickbox_instant from,
                            tickbox_instant until);

/* Marks the present, which a run in progress reaches up to. */
void tb_timeline_set_now(struct tb_timeline *timeline, tickbox_instant now);

/* Each marks work that has no record yet: a run in progress, or a firing that is to come. */
void tb_timeline_add_running(struct tb_timeline *timeline, const char *job, tickbox_instant since);
void tb_timeline_add_planned(struct tb_timeline *timeline, const char *job, tickbox_instant due);

/*
 * Adds the picture, `width` pixels wide and without its title, to a web page whose style sheet has
 * tb_svg_style_sheet. It may be drawn again, but no wider than before.
 */
void tb_timeline_embed(struct tb_timeline *timeline, const struct tb_zone *zone, int width,
                       struct tb_text *html);

/* Writes the picture to the file `path`, with times in `zone`. An error names the file. */
int tb_timeline_write(struct tb_timeline *timeline, const struct tb_zone *zone, const char *path,
                      tickbox_error *error);

/* The two halves of that, for a picture that one process draws and another saves. */
void tb_timeline_draw(struct tb_timeline *timeline, const struct tb_zone *zone,
                      struct tb_text *svg);
int tb_timeline_save(const struct tb_text *svg, const char *path, tickbox_error *error);

#endif
