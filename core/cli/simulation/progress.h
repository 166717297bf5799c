/* A percentage on standard error, for someone who watches a long simulation on a terminal. */
#ifndef TB_CLI_SIMULATION_PROGRESS_H
#define TB_CLI_SIMULATION_PROGRESS_H

#include <tickbox/tickbox.h>

struct tb_progress {
    tickbox_duration next_update; /* in real time; TICKBOX_FOREVER if nobody is watching */
    bool visible;
};

/* `printing` tells that standard output is written meanwhile, which on a terminal says enough. */
struct tb_progress tb_progress_begin(bool printing);

/* `done` is from 0 to 1. */
void tb_progress_update(struct tb_progress *progress, double done);

/* Wipes it off the screen. */
void tb_progress_end(struct tb_progress *progress);

#endif
