/* Run records and job output, as text and as JSON. */
#include "render/record.h"

#include "render/escape.h"
#include "render/json.h"
#include "render/record_json.h"
#include "time/duration.h"
#include "time/instant.h"
#include "util/basics.h"

#include <inttypes.h>

enum {
    GAP = 2,
    WIDEST_NAME = 40,
    THREAD_WIDTH = sizeof "worker-10" - 1,
    OUTCOME_WIDTH = sizeof "timed-out" - 1,
};

/* Less than this is the machine's noise, and not worth a reader's attention. */
#define NOTABLY_LATE (100 * TICKBOX_MILLISECOND)

enum tb_colour tb_outcome_colour(tickbox_outcome outcome)
{
    static const enum tb_colour colours[] = {
        [TICKBOX_OUTCOME_OK] = TB_GREEN,         [TICKBOX_OUTCOME_FAILED] = TB_RED,
        [TICKBOX_OUTCOME_TIMED_OUT] = TB_RED,    [TICKBOX_OUTCOME_CRASHED] = TB_RED,
        [TICKBOX_OUTCOME_CANCELLED] = TB_YELLOW, [TICKBOX_OUTCOME_SKIPPED] = TB_YELLOW,
        [TICKBOX_OUTCOME_MISSED] = TB_YELLOW,    [TICKBOX_OUTCOME_LOST] = TB_RED,
    };

    return (size_t)outcome < TB_COUNT(colours) ? colours[outcome] : TB_PLAIN;
}

static void widen(size_t *width, const char *name)
{
    const size_t needed = tb_escape(NULL, name);

    if (needed > *width && needed <= WIDEST_NAME)
        *width = needed;
}

void tb_record_view_fit(struct tb_record_view *view, const char *job)
{
    widen(&view->job_width, job);
}

static void add_column(struct tb_text *text, const struct tb_record_view *view,
                       enum tb_colour colour, const char *string, size_t width)
{
    tb_paint(text, view->style.colour, colour, string, width);
    tb_pad(text, 0, GAP);
}

/* The columns that every line starts with: when, on which thread, and which job. */
static void add_origin(struct tb_text *text, struct tb_record_view *view,
                       const tickbox_record *record, tickbox_instant when)
{
    const char *const thread = record->thread ? record->thread : "-";
    const tickbox_duration fraction = (when % TICKBOX_SECOND + TICKBOX_SECOND) % TICKBOX_SECOND;

    widen(&view->job_width, record->job);
    widen(&view->thread_width, thread);

    tb_colour_begin(text, view->style.colour, TB_DIM);
    tb_text_format(text, "%s.%03d",
                   tb_instant_format(when, view->style.zone, TB_INSTANT_PLAIN).text,
                   (int)(fraction / TICKBOX_MILLISECOND));
    tb_colour_end(text, view->style.colour, TB_DIM);
    tb_pad(text, 0, GAP);

    add_column(text, view, TB_CYAN, thread, TB_MAX(view->thread_width, (size_t)THREAD_WIDTH));
    add_column(text, view, TB_BOLD, record->job, view->job_width);
}

static void add_timing(struct tb_text *text, const tickbox_record *record,
                       const struct tb_zone *zone)
{
    if (record->started == TICKBOX_NEVER || record->ended == TICKBOX_NEVER) {
        if (record->count > 1)
            tb_text_format(text, "%" PRIu64 " firings, the first ", record->count);
        tb_text_format(text, "planned for %s",
                       tb_instant_format(record->planned, zone, TB_INSTANT_PLAIN).text);
        return;
    }

    const tickbox_duration took = TB_MAX(record->ended - record->started, 0);

    tb_text_format(text, "took %s", tb_duration_format_roughly(took).text);
    if (record->attempt <= 1 && record->started >= tb_add(record->planned, NOTABLY_LATE))
        tb_text_format(text, ", %s late",
                       tb_duration_format_roughly(record->started - record->planned).text);
}

static void add_details(struct tb_text *text, const tickbox_record *record)
{
    if (record->key) {
        tb_text_add(text, ", key ");
        (void)tb_escape(text, record->key);
    }
    if (record->attempt > 1)
        tb_text_format(text, ", attempt %u", record->attempt);
    if (record->cause) {
        tb_text_add(text, ": ");
        (void)tb_escape(text, record->cause);
    }
}

void tb_render_record_details(struct tb_text *text, const tickbox_record *record,
                              const struct tb_zone *zone)
{
    add_timing(text, record, zone);
    add_details(text, record);
}

static tickbox_instant shown_time(const struct tb_record_view *view, const tickbox_record *record)
{
    if (!view->live && record->started != TICKBOX_NEVER)
        return record->started;
    return record->ended != TICKBOX_NEVER ? record->ended : record->planned;
}

void tb_render_record(struct tb_text *text, struct tb_record_view *view,
                      const tickbox_record *record)
{
    if (view->style.json) {
        tb_json_begin(text);
        tb_json_string(text, "event", "run");
        tb_json_record_members(text, record, tickbox_outcome_name(record->outcome),
                               view->style.zone);
        tb_json_end(text);
        return;
    }

    add_origin(text, view, record, shown_time(view, record));
    add_column(text, view, tb_outcome_colour(record->outcome),
               tickbox_outcome_name(record->outcome), OUTCOME_WIDTH);
    tb_render_record_details(text, record, view->style.zone);
    tb_text_add(text, "\n");
}

void tb_render_output(struct tb_text *text, struct tb_record_view *view,
                      const tickbox_record *event, tickbox_instant now)
{
    const char *const line = event->output ? event->output : "";

    if (view->style.json) {
        tb_json_begin(text);
        tb_json_string(text, "event", "output");
        tb_json_string(text, "job", event->job);
        tb_json_string(text, "text", line);
        tb_json_string(text, "stream",
                       event->stream == TICKBOX_STREAM_STDERR ? "stderr" : "stdout");
        tb_json_instant(text, "time", now, view->style.zone);
        tb_json_string(text, "id", event->id);
        tb_json_string(text, "key", event->key);
        tb_json_end(text);
        return;
    }

    /* No outcome looks like the bar, so a job cannot print something that passes for a record. */
    add_origin(text, view, event, now);
    tb_paint(text, view->style.colour, TB_DIM, "|", *line ? 2 : 0);
    tb_escape_keeping_tabs(text, line);
    tb_text_add(text, "\n");
}

void tb_render_dropped(struct tb_text *text, uint64_t count)
{
    tb_json_begin(text);
    tb_json_string(text, "event", "dropped");
    tb_json_integer(text, "count", (int64_t)count);
    tb_json_end(text);
}
