/* The errors and warnings of one change of the configuration, told together in the file's order. */
#ifndef TB_CONFIG_SYNTAX_REPORT_H
#define TB_CONFIG_SYNTAX_REPORT_H

#include "config/syntax/source.h"
#include "util/nearest.h"
#include "util/table.h"

enum { TB_MAX_FINDINGS = 1000 }; /* errors, and warnings */

/* All zero is an empty report. */
struct tb_report {
    int status; /* 0, or what the change fails with */
    struct tb_table findings;
    struct tb_table closed_lines;
    size_t errors;
    size_t warnings;
    size_t comparisons; /* of names, made for suggestions */
};

/* Records "PLACE: MESSAGE" once, however often it is said. A place may be all zero. */
void tb_report_error(struct tb_report *report, struct tb_place place, const char *format, ...)
    TICKBOX_PRINTF(3, 4);
void tb_report_warning(struct tb_report *report, struct tb_place place, const char *format, ...)
    TICKBOX_PRINTF(3, 4);

/* As tb_report_error(), for a failure that has the negated errno value `code` and not -EINVAL. */
void tb_report_failure(struct tb_report *report, int code, struct tb_place place,
                       const char *format, ...) TICKBOX_PRINTF(4, 5);

/* Records that a call refused what `key` says: it gave `code` and `error`. */
void tb_report_refusal(struct tb_report *report, struct tb_place place, const char *key, int code,
                       const tickbox_error *error);

/* Drops whatever else is said about a line of a file, since it would follow from what has been. */
void tb_report_close_line(struct tb_report *report, struct tb_place place);
bool tb_report_is_closed(const struct tb_report *report, struct tb_place place);

void tb_report_no_memory(struct tb_report *report);

/* Whether there is no use in looking for more errors. */
bool tb_report_is_full(const struct tb_report *report);

/* The end of a message: `; did you mean "NAME"?`, or nothing. */
struct tb_hint {
    char text[96];
};

struct tb_hint tb_hint_nearest(const struct tb_nearest *nearest);

/* The same for the nearest name in a table. The work for one report is bounded. */
struct tb_hint tb_hint_from_table(struct tb_report *report, const struct tb_table *table,
                                  const char *typed);

/*
 * Logs the warnings, and with `log_errors` the errors, unless `scheduler` is NULL. Puts as many
 * errors in `error` as fit, one a line. Frees the report and returns its status.
 */
int tb_report_finish(struct tb_report *report, const tickbox_scheduler *scheduler, bool log_errors,
                     tickbox_error *error);

#endif
