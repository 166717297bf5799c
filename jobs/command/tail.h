/* The last lines that a command printed, which go into its record. */
#ifndef COMMAND_TAIL_H
#define COMMAND_TAIL_H

#include <tickbox/plugin.h>

enum { KEPT_OUTPUT = 2048, LONGEST_QUOTED_LINE = 200 };

/* All zero is an empty one. */
struct tail {
    char kept[2 * KEPT_OUTPUT + 1]; /* the slack makes moving the lines rare */
    size_t kept_length;

    /* The last line on standard error or, failing that, on standard output; "" if it is long. */
    char complaint[LONGEST_QUOTED_LINE + 1];
    bool has_errors;
};

void tail_add(struct tail *tail, tickbox_stream stream, const char *line);

/* Returns the last lines, or NULL if there were none. Nothing may be added afterwards. */
const char *tail_finish(struct tail *tail);

#endif
