/* Collecting errors and warnings, and telling them in the order of the file. */
#include "config/syntax/report.h"

#include "engine/assembly.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/owned_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COMPARISONS = 2 * 1000 * 1000, ROOM_FOR_COUNT = 32 };

struct finding {
    struct tb_entry entry; /* its name is the message */
    tickbox_log_level level;
    unsigned order;
    unsigned line;
    size_t sequence;
};

void tb_report_no_memory(struct tb_report *report)
{
    report->status = -ENOMEM;
}

bool tb_report_is_full(const struct tb_report *report)
{
    return report->status == -ENOMEM || report->errors >= TB_MAX_FINDINGS;
}

struct line_name {
    char text[sizeof "4294967295:4294967295"];
};

static struct line_name name_line(struct tb_place place)
{
    struct line_name name;

    (void)snprintf(name.text, sizeof name.text, "%u:%u", place.source->order, place.line);
    return name;
}

bool tb_report_is_closed(const struct tb_report *report, struct tb_place place)
{
    return place.line > 0 && tb_table_find(&report->closed_lines, name_line(place).text);
}

void tb_report_close_line(struct tb_report *report, struct tb_place place)
{
    if (place.line > 0 && !tb_report_is_closed(report, place) &&
        !tb_owned_table_add(&report->closed_lines, name_line(place).text, sizeof(struct tb_entry)))
        tb_report_no_memory(report);
}

static void keep(struct tb_report *report, tickbox_log_level level, struct tb_place place,
                 const struct tb_text *text)
{
    struct finding *const finding =
        tb_owned_table_add(&report->findings, text->bytes, sizeof *finding);

    if (!finding) {
        tb_report_no_memory(report);
        return;
    }
    finding->level = level;
    finding->order = place.source ? place.source->order : 0;
    finding->line = place.line;
    finding->sequence = report->findings.count;
    ++*(level == TICKBOX_LOG_ERROR ? &report->errors : &report->warnings);
}

TICKBOX_PRINTF(4, 0)
static void record(struct tb_report *report, int code, struct tb_place place, const char *format,
                   va_list arguments)
{
    struct tb_text text = {0};

    if (report->status == 0 || code == -ENOMEM)
        report->status = code;
    if ((code ? report->errors : report->warnings) >= TB_MAX_FINDINGS ||
        tb_report_is_closed(report, place))
        return;

    if (place.line > 0)
        tb_text_format(&text, "%s:%u: ", place.source->name, place.line);
    else if (place.source)
        tb_text_format(&text, "%s: ", place.source->name);
    tb_text_vformat(&text, format, arguments);

    /* One finding is one line, whatever it quotes. */
    for (size_t i = 0; i < text.length; i++) {
        if ((unsigned char)text.bytes[i] < ' ' || text.bytes[i] == '\x7f')
            text.bytes[i] = text.bytes[i] == '\t' ? ' ' : '?';
    }

    if (text.failed)
        tb_report_no_memory(report);
    else if (!tb_table_find(&report->findings, text.bytes))
        keep(report, code ? TICKBOX_LOG_ERROR : TICKBOX_LOG_WARNING, place, &text);
    tb_text_free(&text);
}

void tb_report_error(struct tb_report *report, struct tb_place place, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    record(report, -EINVAL, place, format, arguments);
    va_end(arguments);
}

void tb_report_warning(struct tb_report *report, struct tb_place place, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    record(report, 0, place, format, arguments);
    va_end(arguments);
}

void tb_report_failure(struct tb_report *report, int code, struct tb_place place,
                       const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    record(report, code, place, format, arguments);
    va_end(arguments);
}

void tb_report_refusal(struct tb_report *report, struct tb_place place, const char *key, int code,
                       const tickbox_error *error)
{
    if (code == -ENOMEM)
        tb_report_no_memory(report);
    else
        tb_report_error(report, place, "%s: %s", key, error->message);
}

struct tb_hint tb_hint_nearest(const struct tb_nearest *nearest)
{
    struct tb_hint hint = {""};

    if (nearest->name)
        snprintf(hint.text, sizeof hint.text, "; did you mean \"%s\"?", nearest->name);
    return hint;
}

struct tb_hint tb_hint_from_table(struct tb_report *report, const struct tb_table *table,
                                  const char *typed)
{
    struct tb_nearest nearest = {.typed = typed};

    if (report->comparisons < MAX_COMPARISONS) {
        report->comparisons += table->count;
        for (const struct tb_entry *entry = NULL; (entry = tb_table_next(table, entry));)
            tb_nearest_offer(&nearest, entry->name);
    }
    return tb_hint_nearest(&nearest);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *const a = *(struct finding *const *)left;
    const struct finding *const b = *(struct finding *const *)right;

    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return a->sequence < b->sequence ? -1 : 1;
}

static void fill_error(struct finding *const *findings, size_t count, tickbox_error *error)
{
    const size_t room = sizeof error->message - ROOM_FOR_COUNT;
    size_t length = 0;
    size_t left_out = 0;

    for (size_t i = 0; i < count; i++) {
        if (findings[i]->level != TICKBOX_LOG_ERROR)
            continue;
        if (length > 0 && (left_out > 0 || length + 1 + strlen(findings[i]->entry.name) >= room)) {
            left_out++;
            continue;
        }
        snprintf(error->message + length, room - length, "%s%s", length > 0 ? "\n" : "",
                 findings[i]->entry.name);
        length = strlen(error->message);
    }
    if (left_out > 0)
        snprintf(error->message + length, ROOM_FOR_COUNT, "\nand %zu more", left_out);
}

static void log_findings(const struct tb_report *report, struct finding *const *findings,
                         size_t count, const tickbox_scheduler *scheduler, bool log_errors)
{
    for (size_t i = 0; i < count; i++) {
        if (log_errors || findings[i]->level != TICKBOX_LOG_ERROR)
            tb_log(scheduler, findings[i]->level, "%s", findings[i]->entry.name);
    }
    if (report->warnings >= TB_MAX_FINDINGS)
        tb_log(scheduler, TICKBOX_LOG_WARNING, "only %d warnings are shown", TB_MAX_FINDINGS);
    if (log_errors && report->errors >= TB_MAX_FINDINGS)
        tb_log(scheduler, TICKBOX_LOG_ERROR, "stopped after %d errors", TB_MAX_FINDINGS);
    if (log_errors && report->status == -ENOMEM)
        tb_log(scheduler, TICKBOX_LOG_ERROR, "out of memory");
}

int tb_report_finish(struct tb_report *report, const tickbox_scheduler *scheduler, bool log_errors,
                     tickbox_error *error)
{
    struct finding *findings[2 * TB_MAX_FINDINGS];
    size_t count = 0;

    for (struct tb_entry *entry = NULL; (entry = tb_table_next(&report->findings, entry));)
        findings[count++] = TB_CONTAINER(entry, struct finding, entry);
    qsort(findings, count, sizeof *findings, compare_findings);

    if (scheduler)
        log_findings(report, findings, count, scheduler, log_errors);
    if (report->status == -ENOMEM)
        tb_error_set(error, "out of memory");
    else if (report->status < 0 && error)
        fill_error(findings, count, error);

    tb_owned_table_clear(&report->findings);
    tb_owned_table_clear(&report->closed_lines);
    return report->status;
}
