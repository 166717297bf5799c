/* What a simulation is asked to play, read from the command line. */
#ifndef TB_CLI_SIMULATION_PLAN_H
#define TB_CLI_SIMULATION_PLAN_H

#include "cli/command.h"
#include "render/timeline.h"
#include "util/table.h"

/* Past this many firings a simulation is refused: it would take minutes. */
enum { TB_MAX_SIMULATED_FIRINGS = 50000000 };

/* What has become of a job's firings. */
struct tb_tally {
    uint64_t outcomes[TICKBOX_OUTCOME_LOST + 1];
    uint64_t runs;
    uint64_t overlaps; /* runs that started before the one before them had ended */
    uint64_t waiting;  /* firings, at the end */
    tickbox_instant first_start;
    tickbox_instant last_start;
    tickbox_instant last_end;
    tickbox_duration max_lateness;
};

struct tb_simulated_job {
    struct tb_entry entry;
    const struct tb_job_spec *spec; /* the configuration's */
    tickbox_duration takes;
    struct tb_tally tally;
};

struct tb_plan {
    const struct tb_zone *zone; /* the configuration's */
    struct tb_stretch span;
    struct tb_stretch *outages; /* within the span, in order, and apart from each other */
    size_t outage_count;
    struct tb_simulated_job *jobs; /* in the order that they were defined in */
    size_t job_count;
    struct tb_table by_name;
};

/* Lists the jobs of a loaded scheduler. Fails with -ENOMEM. Free the plan in any case. */
int tb_plan_init(struct tb_plan *plan, tickbox_scheduler *scheduler);

/* The job with which the span comes to more firings than `limit`, or NULL. */
const struct tb_simulated_job *tb_plan_exceeds(const struct tb_plan *plan, uint64_t limit);

/* Does tb_plan_init(), and reads --from, --for, --down and --takes. */
enum tb_exit tb_plan_read(struct tb_plan *plan, const struct tb_invocation *invocation,
                          tickbox_scheduler *scheduler);
void tb_plan_free(struct tb_plan *plan);

/* NULL for a job that is not in the configuration. */
struct tb_simulated_job *tb_plan_find_job(const struct tb_plan *plan, const char *name);

#endif
