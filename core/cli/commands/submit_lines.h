/* Reading one-shots from lines of KEY <TAB> INSTANT or DURATION [<TAB> NAME=VALUE]... */
#ifndef TB_CLI_COMMANDS_SUBMIT_LINES_H
#define TB_CLI_COMMANDS_SUBMIT_LINES_H

#include "time/zone.h"
#include "util/text.h"

enum { TB_SUBMIT_MAX_LINE = 1 << 20, TB_SUBMIT_MAX_DATA = 1024 };

/* Set the first three members, and leave the rest zero. */
struct tb_submit_lines {
    const struct tb_zone *zone;
    int (*submit)(const tickbox_one_shot *batch, size_t count, void *argument,
                  tickbox_error *error);
    void *argument;

    struct tb_text input; /* add to it; what is left in it is the start of a line */
    uint64_t lines;       /* read so far */
    uint64_t submitted;
};

/*
 * Submits the whole lines of the input, in batches, and with `last` an unfinished one as well. A
 * bad line fails with -EINVAL and is named, once all those before it have been submitted.
 */
int tb_submit_lines_flush(struct tb_submit_lines *reader, bool last, tickbox_error *error);

/* The checks that a one-shot from flags shares. They fail with -EINVAL. */
int tb_submit_check_key(const char *key, tickbox_error *error);
int tb_submit_check_datum(const char *pair, tickbox_error *error);

#endif
