/* What a command writes: streamed by line, with its end kept for the record. */
#ifndef COMMAND_OUTPUT_H
#define COMMAND_OUTPUT_H

#include <tickbox/plugin.h>

enum { LONGEST_LINE = 16384, KEPT_OUTPUT = 2048 };

/* Set `host` and `run`, and leave the rest zero. */
struct output {
    const tickbox_host *host;
    tickbox_run *run;
    char pending[LONGEST_LINE + 1]; /* read, and not yet a whole line */
    size_t pending_length;
    char kept[2 * KEPT_OUTPUT + 1]; /* the last lines; the slack makes moving them rare */
    size_t kept_length;
};

/* Reads once and prints each whole line. Returns the number of bytes, which is 0 at the end. */
size_t output_read(struct output *output, int fd);

/* Prints what is left, and returns the last lines, or NULL if there were none. */
const char *output_finish(struct output *output);

#endif
