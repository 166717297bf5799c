/* Playing a plan through the real engine, on a virtual clock and on the calling thread. */
#ifndef TB_CLI_SIMULATION_PLAY_H
#define TB_CLI_SIMULATION_PLAY_H

#include "cli/simulation/plan.h"

struct tb_play {
    tickbox_clock *clock;
    tickbox_scheduler *scheduler;
    struct tb_plan plan;
    struct tb_timeline *timeline; /* gets the outages; or NULL */

    /* Gets each record once it is in its job's tally. It ends the play by returning false. */
    bool (*show)(struct tb_simulated_job *job, const tickbox_record *record, void *argument);

    /* If it is set, this is called once the scheduler has started, before anything has run. */
    int (*begin)(void *argument);
    void *argument;

    enum { TB_PLAY_IDLE, TB_PLAY_PLAYING, TB_PLAY_WINDING_DOWN } phase;
    bool is_cut_short;
};

/* Makes the clock and the scheduler, for the caller to load and plan. Close it in any case. */
int tb_play_open(struct tb_play *play, tickbox_instant now);

int tb_play_run(struct tb_play *play, tickbox_error *error);

/* Fails, and frees nothing, if an executor keeps runs: that would wait for them for ever. */
int tb_play_close(struct tb_play *play, tickbox_error *error);

#endif
