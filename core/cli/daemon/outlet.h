/*
 * A descriptor that may stall, behind a bounded queue and a thread of its own. Writing never
 * waits: a line that does not fit is dropped and counted. Any thread may write.
 */
#ifndef TB_CLI_DAEMON_OUTLET_H
#define TB_CLI_DAEMON_OUTLET_H

#include "util/text.h"

struct tb_outlet;

/* The functions are called on the outlet's thread, with no lock held. */
struct tb_outlet_options {
    int fd;
    size_t limit; /* of the bytes that wait; as many again may be on their way */

    /* Adds the line that stands where `count` others are missing. */
    void (*describe_gap)(struct tb_text *text, uint64_t count, void *argument);

    /* Hears that writes have begun to fail, with a negated errno value. May be NULL. */
    void (*on_failure)(int code, void *argument);
    void *argument;
};

int tb_outlet_new(const struct tb_outlet_options *options, struct tb_outlet **outlet);

/* Only once tb_outlet_drain() has returned 0, and nobody writes any more. NULL is allowed. */
void tb_outlet_free(struct tb_outlet *outlet);

/*
 * Queues a line; one that ran out of memory counts as dropped. The last quarter of the queue is
 * kept for `vital` lines, so that a flood of others does not push them out.
 */
void tb_outlet_write(struct tb_outlet *outlet, const struct tb_text *line, bool vital);

/* Counts lines that were dropped before they got here. */
void tb_outlet_note_gap(struct tb_outlet *outlet, uint64_t count);

/* The lines that were dropped or could not be written, in all. */
uint64_t tb_outlet_dropped(struct tb_outlet *outlet);

/*
 * Waits until all is written, for `limit` in all and for `patience` without any progress. Returns
 * the number of lines that are left.
 */
uint64_t tb_outlet_drain(struct tb_outlet *outlet, tickbox_duration patience,
                         tickbox_duration limit);

#endif
