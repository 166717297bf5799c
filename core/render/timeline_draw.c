/*
 * Lays a timeline out and draws it. A row has lanes for its runs and, under them, a strip for what
 * else became of its firings: waits, and a symbol for each outcome but success.
 */
#include "render/escape.h"
#include "render/timeline_axis.h"
#include "render/timeline_rows.h"
#include "render/timeline_svg.h"
#include "time/duration.h"
#include "time/instant.h"
#include "util/basics.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In pixels. A letter's width is a guess, since the viewer chooses the font. */
enum {
    WIDTH = 960,
    MARGIN = 14,
    RIGHT_MARGIN = 40,
    TITLE_BASELINE = 24,
    LEGEND_MIDDLE = 44,
    PLOT_TOP = 80,
    FOOTER = 28,
    HEADING = 26,
    ROW_PADDING = 4,
    LANE = 10,
    BAR = 8,
    NARROWEST_BAR = 2,
    STRIP = 13,
    SYMBOL = 10,
    LETTER = 7,
    TICK_PITCH = 64,
};

enum { MAX_NAME_COLUMNS = 30, MAX_HEADING_COLUMNS = 110 };

/* What the legend has to explain, besides the outcomes. */
enum feature {
    FEATURE_MANY = TICKBOX_OUTCOME_LOST + 1,
    FEATURE_WAIT,
    FEATURE_DOWN,
    FEATURE_RUNNING,
    FEATURE_PLANNED,
    FEATURE_COUNT,
};

struct picture {
    struct tb_text svg;
    struct tb_timeline *timeline;
    const struct tb_zone *zone;
    struct tb_stretch span;
    int width;
    size_t name_columns; /* the most that a job's name may take */
    double left;
    double per_pixel; /* nanoseconds */
    int bottom;
    unsigned features; /* 1 << each outcome and feature that has been drawn */
};

static double x_of(const struct picture *picture, tickbox_instant instant)
{
    const struct tb_stretch span = picture->span;
    const tickbox_instant shown = TB_MIN(TB_MAX(instant, span.from), span.until);

    /* Unsigned, because a span may be longer than a duration can say. */
    return picture->left + (double)((uint64_t)shown - (uint64_t)span.from) / picture->per_pixel;
}

static struct tb_instant_text plain(const struct picture *picture, tickbox_instant instant)
{
    return tb_instant_format(instant, picture->zone, TB_INSTANT_PLAIN);
}

/* ---- Marks --------------------------------------------------------------------------------- */

static void add_tooltip(struct picture *picture, const struct tb_mark *mark)
{
    struct tb_text *const svg = &picture->svg;

    tb_text_add(svg, "<title>");
    if (mark->count > 1)
        tb_text_format(svg, "%" PRIu64 " ", mark->count);
    tb_text_format(svg, "%s: %s", tickbox_outcome_name(mark->outcome),
                   plain(picture, mark->start).text);

    if (mark->count > 1) {
        tb_text_format(svg, " to %s%s", plain(picture, mark->end).text,
                       mark->overlapping ? ", overlapping" : "");
    } else if (mark->ran) {
        tb_text_format(svg, ", for %s", tb_duration_format_roughly(mark->end - mark->start).text);
        if (mark->start > mark->planned)
            tb_text_format(svg, ", %s late",
                           tb_duration_format_roughly(mark->start - mark->planned).text);
    }

    if (mark->note) {
        tb_text_add(svg, mark->merged ? "\nThe first of them:" : "");
        tb_svg_text(svg, mark->note, SIZE_MAX);
    }
    tb_text_add(svg, "</title>");
}

static void draw_bar(struct picture *picture, const struct tb_mark *mark, int top)
{
    const double x = x_of(picture, mark->start);
    /* A pixel short, so that runs back to back can be counted. */
    const double width = TB_MAX(x_of(picture, mark->end) - x - 1, (double)NARROWEST_BAR);
    const int y = top + mark->lane * LANE;

    tb_svg_box(&picture->svg, mark->merged ? "many" : "bar", x, y, width, BAR);
    if (mark->overlapping)
        tb_svg_box(&picture->svg, "many", x, y + LANE, width, BAR);
    if (mark->end > picture->span.until)
        tb_text_format(&picture->svg, "<path class=\"solid\" d=\"M%d %dh2l6 %d-6 %dh-2z\"/>",
                       picture->width - RIGHT_MARGIN - 1, y, BAR / 2, BAR / 2);
    if (mark->merged)
        picture->features |= 1U << FEATURE_MANY;
}

static void draw_wait(struct picture *picture, const struct tb_mark *mark, double middle)
{
    const double x = x_of(picture, mark->planned);
    const double width = x_of(picture, mark->start) - x;

    if (mark->merged || width < NARROWEST_BAR)
        return;
    tb_text_format(&picture->svg, "<path class=\"wait\" d=\"M%.1f %gv6m0-3h%.1fv-6\"/>", x,
                   middle - 3, width);
    picture->features |= 1U << FEATURE_WAIT;
}

/* A symbol and, if it stands for many, their number and dots for the time that they cover. */
static void draw_trouble(struct picture *picture, const struct tb_mark *mark, double middle)
{
    struct tb_text *const svg = &picture->svg;
    const bool at_end = mark->ran && !mark->merged;
    const double end = x_of(picture, mark->end);
    double x = x_of(picture, at_end ? mark->end : mark->start);
    char count[32];
    const int count_width = LETTER * snprintf(count, sizeof count, "%" PRIu64, mark->count);

    tb_svg_box(svg, "reach", x - SYMBOL / 2.0, middle - SYMBOL / 2.0, end - x + SYMBOL, SYMBOL);
    tb_svg_symbol(svg, mark->outcome, x, middle);
    x += SYMBOL / 2.0 + 2;

    if (mark->count > 1 && x + count_width <= end) {
        tb_svg_label(svg, "count", x, middle + 3.5, count);
        x += count_width + 1;
    }
    if (x < end)
        tb_svg_line(svg, "dots", x, middle, end - x, 0);
}

static void draw_mark(struct picture *picture, const struct tb_row *row, const struct tb_mark *mark,
                      int top)
{
    const double strip_middle = top + (int)row->lanes * LANE + STRIP / 2.0 - 1;

    tb_text_format(&picture->svg, "<g class=\"%s\">", tickbox_outcome_name(mark->outcome));
    add_tooltip(picture, mark);
    if (mark->ran) {
        draw_wait(picture, mark, strip_middle);
        draw_bar(picture, mark, top);
    }
    if (mark->outcome != TICKBOX_OUTCOME_OK)
        draw_trouble(picture, mark, strip_middle);
    tb_text_add(&picture->svg, "</g>\n");

    if (mark->outcome <= TICKBOX_OUTCOME_LOST)
        picture->features |= 1U << mark->outcome;
}

static int compare_open_marks(const void *first, const void *second)
{
    const struct tb_open_mark *const a = first;
    const struct tb_open_mark *const b = second;

    return (a->start > b->start) - (a->start < b->start);
}

/* Planned runs that would touch are drawn as one mark. */
static void draw_open_marks(struct picture *picture, const struct tb_row *row, int top)
{
    struct tb_open_mark *const marks = row->open_marks.elements;
    const size_t count = row->open_marks.count;
    const double width = BAR / 2.0;

    if (count > 0)
        qsort(marks, count, sizeof *marks, compare_open_marks);

    for (size_t first = 0, last = 0; first < count; first = ++last) {
        const bool is_running = marks[first].running;
        const char *const look = is_running ? "running" : "planned";
        const double x = x_of(picture, marks[first].start);

        while (!is_running && last + 1 < count && !marks[last + 1].running &&
               x_of(picture, marks[last + 1].start) <= x_of(picture, marks[last].start) + width)
            last++;

        const double end = is_running ? x_of(picture, picture->timeline->now)
                                      : x_of(picture, marks[last].start) + width;

        tb_text_format(&picture->svg, "<g><title>%s: %s", look,
                       plain(picture, marks[first].start).text);
        if (last > first)
            tb_text_format(&picture->svg, " to %s, %zu runs",
                           plain(picture, marks[last].start).text, last - first + 1);
        tb_text_add(&picture->svg, "</title>");
        tb_svg_box(&picture->svg, look, x, top, TB_MAX(end - x, width), BAR);
        tb_text_add(&picture->svg, "</g>\n");
        picture->features |= 1U << (is_running ? FEATURE_RUNNING : FEATURE_PLANNED);
    }
}

/* ---- Rows ---------------------------------------------------------------------------------- */

static const char *group_of(const struct tb_row *row)
{
    return row->group ? row->group : "";
}

/* A job without a group gets an empty heading, so that it does not seem to be in the one above. */
static bool has_heading(const struct tb_timeline *timeline, const struct tb_row *row)
{
    return strcmp(group_of(row), row == timeline->rows ? "" : group_of(row - 1)) != 0;
}

static int height_of(const struct tb_row *row)
{
    return ROW_PADDING + (int)row->lanes * LANE + STRIP;
}

static void draw_name(struct tb_text *svg, const char *look, int baseline, const char *name,
                      size_t max_columns)
{
    tb_text_format(svg, "<g><title>");
    tb_svg_text(svg, name, SIZE_MAX);
    tb_text_format(svg, "</title><text class=\"%s\" x=\"%d\" y=\"%d\">", look, MARGIN, baseline);
    tb_svg_text(svg, name, max_columns);
    tb_text_add(svg, "</text></g>\n");
}

static void draw_rows(struct picture *picture)
{
    const struct tb_timeline *const timeline = picture->timeline;
    struct tb_text *const svg = &picture->svg;
    bool striped = true;
    int top = PLOT_TOP;

    for (size_t index = 0; index < timeline->row_count; index++) {
        const struct tb_row *const row = &timeline->rows[index];

        if (has_heading(timeline, row)) {
            tb_svg_box(svg, "paper", 0, top, picture->width,
                       HEADING); /* no line may cross the words */
            top += HEADING;
            striped = true;
            draw_name(svg, "bold", top - 7, group_of(row), MAX_HEADING_COLUMNS);
        }
        if (striped)
            tb_svg_box(svg, "stripe", MARGIN / 2.0, top, picture->width - MARGIN, height_of(row));
        draw_name(svg, "job", top + ROW_PADDING + LANE, row->job, picture->name_columns);
        for (size_t i = 0; i < row->count; i++)
            draw_mark(picture, row, &row->marks[i], top + ROW_PADDING);
        draw_open_marks(picture, row, top + ROW_PADDING);
        top += height_of(row);
        striped = !striped;
    }
}

/* ---- Around the rows ----------------------------------------------------------------------- */

static void draw_axis(struct picture *picture)
{
    struct tb_tick ticks[TB_MAX_TICKS];
    const int count = tb_axis_ticks(picture->span.from, picture->span.until, picture->zone, ticks);
    const int room = picture->width - (int)picture->left;
    const int stride = picture->width < WIDTH ? 1 + count * TICK_PITCH / room : 1;

    picture->timeline->failed |= count < 0;
    for (int i = 0; i < count; i += stride) {
        const double x = x_of(picture, ticks[i].instant);

        tb_svg_line(&picture->svg, "grid", x, PLOT_TOP - 4, 0, picture->bottom - PLOT_TOP + 8);
        tb_svg_label(&picture->svg, "tick", x, PLOT_TOP - 8, ticks[i].label);
        tb_svg_label(&picture->svg, "tick", x, picture->bottom + 16, ticks[i].label);
        tb_text_add(&picture->svg, "\n");
    }
}

static void draw_outages(struct picture *picture)
{
    for (size_t i = 0; i < picture->timeline->outage_count; i++) {
        const struct tb_stretch outage = picture->timeline->outages[i];
        const double x = x_of(picture, outage.from);
        const double width = x_of(picture, outage.until) - x;
        const int height = picture->bottom - PLOT_TOP;

        tb_text_format(&picture->svg, "<g><title>down: %s to %s</title>",
                       plain(picture, outage.from).text, plain(picture, outage.until).text);
        tb_svg_box(&picture->svg, "down", x, PLOT_TOP, width, height);
        /* The edges show even an outage that is narrower than a pixel. */
        tb_svg_line(&picture->svg, "wait", x, PLOT_TOP, 0, height);
        tb_svg_line(&picture->svg, "wait", x + width, PLOT_TOP, 0, height);
        tb_text_add(&picture->svg, "</g>\n");
        picture->features |= 1U << FEATURE_DOWN;
    }
}

/* Draws a sample of an outcome or feature, and returns its name. */
static const char *draw_sample(struct tb_text *svg, int feature, int x)
{
    static const struct {
        const char *look;
        const char *name;
        int height;
    } boxes[FEATURE_COUNT] = {
        [TICKBOX_OUTCOME_OK] = {"bar ok", "ok", BAR},
        [FEATURE_MANY] = {"many ok", "many runs", BAR},
        [FEATURE_DOWN] = {"down", "down", 14},
        [FEATURE_RUNNING] = {"running", "running", BAR},
        [FEATURE_PLANNED] = {"planned", "planned", BAR},
    };

    if (feature == FEATURE_WAIT) {
        tb_text_format(svg, "<path class=\"wait\" d=\"M%d %dv6m0-3h16v-6\"/>", x,
                       LEGEND_MIDDLE - 2);
        return "waiting";
    }
    if (boxes[feature].name) {
        tb_svg_box(svg, boxes[feature].look, x, LEGEND_MIDDLE - boxes[feature].height / 2.0, 16,
                   boxes[feature].height);
        return boxes[feature].name;
    }

    const char *const name = tickbox_outcome_name((tickbox_outcome)feature);

    tb_text_format(svg, "<g class=\"%s\">", name);
    tb_svg_symbol(svg, (tickbox_outcome)feature, x + 11, LEGEND_MIDDLE);
    tb_text_add(svg, "</g>");
    return name;
}

static void draw_legend(struct picture *picture)
{
    int x = MARGIN;

    for (int feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!(picture->features & 1U << feature))
            continue;

        const char *const name = draw_sample(&picture->svg, feature, x);

        tb_svg_label(&picture->svg, "legend", x + 21, LEGEND_MIDDLE + 4, name);
        tb_text_add(&picture->svg, "\n");
        x += 21 + LETTER * (int)strlen(name) + 14;
    }
}

static void draw_title(struct picture *picture)
{
    struct tb_text *const svg = &picture->svg;

    tb_text_format(svg, "<text class=\"bold\" x=\"%d\" y=\"%d\">%s to %s, ", MARGIN, TITLE_BASELINE,
                   plain(picture, picture->span.from).text,
                   plain(picture, picture->span.until).text);
    tb_svg_text(svg, tb_zone_name(picture->zone), MAX_HEADING_COLUMNS);
    if (picture->timeline->rows_left_out)
        tb_text_format(svg, " (only the first %d jobs)", TB_TIMELINE_MAX_ROWS);
    tb_text_add(svg, "</text>\n");
}

/* ---- The whole ----------------------------------------------------------------------------- */

static void lay_out(struct picture *picture)
{
    struct tb_timeline *const timeline = picture->timeline;
    size_t columns = 4;

    if (picture->span.from == picture->span.until)
        picture->span.until = tb_add(picture->span.from, TICKBOX_SECOND);
    for (size_t i = 0; i < timeline->row_count; i++)
        columns = TB_MAX(columns, tb_escape(NULL, timeline->rows[i].job));
    picture->left = (double)(2 * MARGIN + LETTER * TB_MIN(columns, picture->name_columns + 1));
    picture->per_pixel = (double)((uint64_t)picture->span.until - (uint64_t)picture->span.from) /
                         (picture->width - RIGHT_MARGIN - picture->left);

    /* Many rows get less detail each, to keep the file small. */
    const double bar_pitch = TB_MAX(NARROWEST_BAR + 1.0, (double)timeline->row_count / 20);

    picture->bottom = PLOT_TOP;
    for (size_t i = 0; i < timeline->row_count; i++) {
        struct tb_row *const row = &timeline->rows[i];

        tb_row_arrange(row, (tickbox_duration)(bar_pitch * picture->per_pixel),
                       (tickbox_duration)(SYMBOL * picture->per_pixel));
        picture->bottom += height_of(row) + (has_heading(timeline, row) ? HEADING : 0);
    }
}

static void draw(struct picture *picture)
{
    if (picture->span.from > picture->span.until) {
        tb_svg_begin(&picture->svg, WIDTH, LEGEND_MIDDLE);
        tb_svg_label(&picture->svg, "bold", MARGIN, TITLE_BASELINE, "There are no records.");
    } else {
        lay_out(picture);
        tb_svg_begin(&picture->svg, WIDTH, picture->bottom + FOOTER);
        draw_title(picture);
        draw_axis(picture);
        draw_outages(picture);
        draw_rows(picture);
        draw_legend(picture);
    }
    tb_svg_end(&picture->svg);
}

void tb_timeline_draw(struct tb_timeline *timeline, const struct tb_zone *zone, struct tb_text *svg)
{
    struct picture picture = {.timeline = timeline,
                              .zone = zone,
                              .span = timeline->span,
                              .width = WIDTH,
                              .name_columns = MAX_NAME_COLUMNS};

    if (!timeline->failed)
        draw(&picture);
    *svg = picture.svg;
    svg->failed |= timeline->failed;
}

void tb_timeline_embed(struct tb_timeline *timeline, const struct tb_zone *zone, int width,
                       struct tb_text *html)
{
    struct picture picture = {.svg = *html,
                              .timeline = timeline,
                              .zone = zone,
                              .span = timeline->span,
                              .width = width,
                              .name_columns = (size_t)width * MAX_NAME_COLUMNS / WIDTH};

    if (!timeline->failed && picture.span.from <= picture.span.until) {
        lay_out(&picture);
        tb_svg_begin_embedded(&picture.svg, LEGEND_MIDDLE - SYMBOL, width, picture.bottom + FOOTER);
        draw_axis(&picture);
        draw_rows(&picture);
        if (timeline->now != TICKBOX_NEVER)
            tb_svg_line(&picture.svg, "now", x_of(&picture, timeline->now), PLOT_TOP - 4, 0,
                        picture.bottom - PLOT_TOP + 8);
        draw_legend(&picture);
        tb_svg_end(&picture.svg);
    }
    *html = picture.svg;
    html->failed |= timeline->failed;
}
