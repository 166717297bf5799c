/* Reading one-shots from lines of KEY <TAB> INSTANT or DURATION [<TAB> NAME=VALUE]... */
#ifndef TB_CLI_COMMANDS_SUBMIT_LINES_H
#define TB_CLI_COMMANDS_SUBMIT_LINES_H

#include "time/zone.h"
#include "util/text.h"

enum { TB_SUBMIT_MAX_LINE = 1 << 20, TB_SUBMIT_MAX_DATA = 1024, TB_SUBMIT_MAX_COMPLAINTS = 1000 };

/* Set the first four members, and leave the rest zero. */
struct tb_submit_lines {
    const struct tb_zone *zone;
    int (*submit)(const tickbox_one_shot *batch, size_t count, void *argument,
                  tickbox_error *error);
    void (*complain)(const char *message, void *argument); /* of each of the first bad lines */
    void *argument;

    struct tb_text input; /* add to it; what is left in it is the start of a line */
    bool skips_line;      /* the input begins with the rest of one that was too long */
    uint64_t lines;       /* read so far */
    uint64_t submitted;
    uint64_t refused;
};

/*
 * Submits the whole lines of the input, in batches, and with `last` an unfinished one as well.
 * Delays count from about `now`. A bad line is passed over, and is no failure.
 */
int tb_submit_lines_flush(struct tb_submit_lines *reader, bool last, tickbox_instant now,
                          tickbox_error *error);

/* The checks that a one-shot from flags shares. They fail with -EINVAL. */
int tb_submit_check_key(const char *key, tickbox_error *error);
int tb_submit_check_datum(const char *pair, tickbox_error *error);

#endif
