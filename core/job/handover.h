/* Handing the jobs over to a scheduler that takes this one's place. No lock may be held. */
#ifndef TB_JOB_HANDOVER_H
#define TB_JOB_HANDOVER_H

#include <tickbox/tickbox.h>

/* What this scheduler has in its memory. */
struct tb_unfinished {
    size_t running;
    tickbox_duration longest_run; /* so far, of those in progress */
    char longest_job[128];
    size_t pending; /* keyed one-shots, schedules and retries */
    size_t pauses;
    tickbox_instant first_due; /* of any trigger; or 0 if a single run has yet to start or end */
};

struct tb_unfinished tb_jobs_unfinished(tickbox_scheduler *scheduler);

/* Keeps runs from starting until tb_jobs_release(), and returns the instant when that began. */
tickbox_instant tb_jobs_hold(tickbox_scheduler *scheduler);
void tb_jobs_release(tickbox_scheduler *scheduler);

/* Before the start: makes triggers count from the instant when the scheduler before was held. */
void tb_jobs_take_over(tickbox_scheduler *scheduler, tickbox_instant held_at);

#endif
