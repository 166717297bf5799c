/* What a reload would change in the week to come. */
#ifndef TB_CLI_SIMULATION_FORECAST_H
#define TB_CLI_SIMULATION_FORECAST_H

#include "cli/control/query.h"
#include "cli/simulation/play.h"

/*
 * Plays two loaded configurations from where the query's scheduler is now, with the run times that
 * it has recorded, and replies with a line for each job that fares differently.
 */
int tb_forecast(struct tb_query *query, struct tb_play *old, struct tb_play *new,
                tickbox_error *error);

#endif
