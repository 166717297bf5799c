/* Gathers records into the rows of a timeline, in bounded memory. */
#include "render/timeline_rows.h"

#include "util/basics.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

/* Half of MAX_MARKS is still about as many as the picture can tell apart. */
enum { FIRST_MARKS = 16, MAX_MARKS = 1024, MAX_NOTE_PART = 200 };

struct tb_timeline *tb_timeline_new(void)
{
    struct tb_timeline *const timeline = calloc(1, sizeof *timeline);

    if (timeline) {
        timeline->span = (struct tb_stretch){INT64_MAX, INT64_MIN};
        timeline->now = TICKBOX_NEVER;
    }
    return timeline;
}

void tb_timeline_free(struct tb_timeline *timeline)
{
    if (!timeline)
        return;

    for (struct tb_row *row = timeline->rows; row < timeline->rows + timeline->row_count; row++) {
        for (size_t i = 0; i < row->count; i++)
            free(row->marks[i].note);
        free(row->marks);
        tb_array_free(&row->open_marks);
        free(row->job);
        free(row->group);
    }
    tb_table_clear(&timeline->by_job);
    free(timeline->outages);
    free(timeline);
}

void tb_timeline_set_span(struct tb_timeline *timeline, tickbox_instant from, tickbox_instant until)
{
    timeline->span = (struct tb_stretch){from, until};
    timeline->span_fixed = true;
}

void tb_timeline_add_outage(struct tb_timeline *timeline, tickbox_instant from,
                            tickbox_instant until)
{
    struct tb_stretch *const outages =
        reallocarray(timeline->outages, timeline->outage_count + 1, sizeof *outages);

    if (!outages) {
        timeline->failed = true;
        return;
    }
    outages[timeline->outage_count++] = (struct tb_stretch){from, until};
    timeline->outages = outages;
}

/* NULL if there is no room for another one. */
static struct tb_row *find_row(struct tb_timeline *timeline, const char *job, const char *group)
{
    struct tb_entry *const entry = tb_table_find(&timeline->by_job, job);

    if (entry)
        return TB_CONTAINER(entry, struct tb_row, entry);
    if (timeline->row_count == TB_TIMELINE_MAX_ROWS) {
        timeline->rows_left_out = true;
        return NULL;
    }

    struct tb_row *const row = &timeline->rows[timeline->row_count++];

    row->job = strdup(job);
    row->group = group ? strdup(group) : NULL;
    if (!row->job || (group && !row->group)) {
        timeline->failed = true;
        return NULL;
    }
    tb_table_add(&timeline->by_job, &row->entry, row->job);
    return row;
}

void tb_timeline_add_job(struct tb_timeline *timeline, const char *job, const char *group)
{
    find_row(timeline, job, group);
}

void tb_timeline_set_now(struct tb_timeline *timeline, tickbox_instant now)
{
    timeline->now = now;
}

static void add_open_mark(struct tb_timeline *timeline, const char *job, struct tb_open_mark mark)
{
    struct tb_row *const row = timeline->failed ? NULL : find_row(timeline, job, NULL);
    struct tb_open_mark *const place = row ? tb_array_add(&row->open_marks, sizeof mark) : NULL;

    if (place)
        *place = mark;
    else if (row)
        timeline->failed = true;
}

void tb_timeline_add_running(struct tb_timeline *timeline, const char *job, tickbox_instant since)
{
    add_open_mark(timeline, job, (struct tb_open_mark){since, true});
}

void tb_timeline_add_planned(struct tb_timeline *timeline, const char *job, tickbox_instant due)
{
    add_open_mark(timeline, job, (struct tb_open_mark){due, false});
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_times(const void *first, const void *second)
{
    const struct tb_mark *const a = first;
    const struct tb_mark *const b = second;

    if (a->start != b->start)
        return compare_numbers(a->start, b->start);
    return a->end != b->end ? compare_numbers(a->end, b->end)
                            : compare_numbers(a->planned, b->planned);
}

/* Marks of one kind may be merged. Firings that never ran come first, then successes. */
static int kind_of(const struct tb_mark *mark)
{
    return mark->ran ? (int)mark->outcome : -1 - (int)mark->outcome;
}

static int compare_kinds(const void *a, const void *b)
{
    const int order = compare_numbers(kind_of(a), kind_of(b));

    return order ? order : compare_times(a, b);
}

static void absorb(struct tb_mark *mark, const struct tb_mark *next)
{
    mark->overlapping |= next->overlapping || (mark->ran && next->start < mark->end);
    mark->merged = true;
    mark->count += next->count;
    mark->last_start = TB_MAX(mark->last_start, next->last_start);
    mark->end = TB_MAX(mark->end, next->end);
    free(next->note);
}

/* Distance is from start to start, so that long runs back to back stay apart. */
static void merge(struct tb_row *row, tickbox_duration bars, tickbox_duration symbols)
{
    struct tb_mark *kept = row->marks;

    qsort(row->marks, row->count, sizeof *row->marks, compare_kinds);
    for (const struct tb_mark *mark = kept + 1; mark < row->marks + row->count; mark++) {
        const tickbox_duration reach = mark->outcome == TICKBOX_OUTCOME_OK ? bars : symbols;

        if (kind_of(mark) == kind_of(kept) && mark->start <= tb_add(kept->last_start, reach))
            absorb(kept, mark);
        else
            *++kept = *mark;
    }
    row->count = (size_t)(kept - row->marks) + 1;
}

static bool make_room(struct tb_row *row)
{
    if (row->count < row->capacity)
        return true;

    if (row->capacity == MAX_MARKS) {
        merge(row, row->resolution, row->resolution);
        while (row->count > MAX_MARKS / 2) {
            row->resolution = tb_add(row->resolution, TB_MAX(row->resolution, TICKBOX_MICROSECOND));
            merge(row, row->resolution, row->resolution);
        }
        return true;
    }

    const size_t capacity = row->capacity ? 2 * row->capacity : FIRST_MARKS;
    struct tb_mark *const marks = reallocarray(row->marks, capacity, sizeof *marks);

    if (!marks)
        return false;
    row->marks = marks;
    row->capacity = capacity;
    return true;
}

static char *make_note(struct tb_timeline *timeline, const tickbox_record *record)
{
    struct tb_text note = {0};

    if (record->key)
        tb_text_format(&note, "\nkey %.*s", MAX_NOTE_PART, record->key);
    if (record->attempt > 1)
        tb_text_format(&note, "\nattempt %u", record->attempt);
    if (record->cause)
        tb_text_format(&note, "\n%.*s", MAX_NOTE_PART, record->cause);

    timeline->failed |= note.failed;
    return note.bytes;
}

static struct tb_mark mark_of(const tickbox_record *record)
{
    const bool ran = record->started != TICKBOX_NEVER;
    const tickbox_instant planned =
        record->planned != TICKBOX_NEVER ? record->planned : record->ended;
    const tickbox_instant start = ran ? record->started : planned;
    const bool lasted = (ran || record->count > 1) && record->ended != TICKBOX_NEVER;

    return (struct tb_mark){
        .planned = record->attempt > 1 ? start : TB_MIN(planned, start),
        .start = start,
        .last_start = start,
        .end = lasted ? TB_MAX(record->ended, start) : start,
        .count = record->count,
        .outcome = record->outcome,
        .ran = ran,
    };
}

void tb_timeline_add_record(struct tb_timeline *timeline, const tickbox_record *record)
{
    struct tb_row *const row = timeline->failed ? NULL : find_row(timeline, record->job, NULL);
    struct tb_mark mark = mark_of(record);

    if (!row || mark.start == TICKBOX_NEVER)
        return;
    if (!make_room(row)) {
        timeline->failed = true;
        return;
    }
    mark.note = make_note(timeline, record);
    row->marks[row->count++] = mark;

    if (!timeline->span_fixed) {
        timeline->span.from = TB_MIN(timeline->span.from, mark.start);
        timeline->span.until = TB_MAX(timeline->span.until, mark.end);
    }
}

/* The first lane that is free or, if none is, the one that will be soonest. */
static uint8_t choose_lane(const tickbox_instant *busy_until, tickbox_instant start)
{
    uint8_t best = 0;

    for (uint8_t lane = 1; lane < TB_TIMELINE_MAX_LANES && busy_until[best] > start; lane++) {
        if (busy_until[lane] < busy_until[best])
            best = lane;
    }
    return best;
}

static void assign_lanes(struct tb_row *row)
{
    tickbox_instant busy_until[TB_TIMELINE_MAX_LANES];

    for (size_t lane = 0; lane < TB_COUNT(busy_until); lane++)
        busy_until[lane] = INT64_MIN;

    qsort(row->marks, row->count, sizeof *row->marks, compare_times);
    for (struct tb_mark *mark = row->marks; mark < row->marks + row->count; mark++) {
        /* A merged mark has unseen gaps, so a run within it need not have overlapped anything. */
        if (mark->ran && !mark->merged) {
            mark->lane = choose_lane(busy_until, mark->start);
            busy_until[mark->lane] = TB_MAX(busy_until[mark->lane], mark->end);
        }
        row->lanes = TB_MAX(row->lanes, mark->overlapping ? 2U : mark->lane + 1U);
    }
}

void tb_row_arrange(struct tb_row *row, tickbox_duration bars, tickbox_duration symbols)
{
    row->lanes = 1;
    if (row->count == 0)
        return;

    merge(row, bars, symbols);
    assign_lanes(row);
    qsort(row->marks, row->count, sizeof *row->marks, compare_kinds);
}
