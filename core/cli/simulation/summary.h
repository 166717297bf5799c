/* What a simulation tells about each job at its end. */
#ifndef TB_CLI_SIMULATION_SUMMARY_H
#define TB_CLI_SIMULATION_SUMMARY_H

#include "cli/simulation/plan.h"

void tb_tally_add(struct tb_tally *tally, const tickbox_record *record);

/* Adds a table, or a line of JSON for each job. */
void tb_render_summary(struct tb_text *text, const struct tb_style *style,
                       const struct tb_plan *plan);

#endif
