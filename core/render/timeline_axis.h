/* The ticks of a time axis: on round local times, and few enough for their labels. */
#ifndef TB_RENDER_TIMELINE_AXIS_H
#define TB_RENDER_TIMELINE_AXIS_H

#include "time/zone.h"

enum { TB_MAX_TICKS = 16 };

struct tb_tick {
    tickbox_instant instant;
    char label[16];
};

/* Fills `ticks` with those in [from, until] and returns their number, or -ENOMEM. */
int tb_axis_ticks(tickbox_instant from, tickbox_instant until, const struct tb_zone *zone,
                  struct tb_tick ticks[TB_MAX_TICKS]);

#endif
