/* A percentage on standard error, for someone who watches a long simulation on a terminal. */
#include "cli/simulation/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE (500 * TICKBOX_MILLISECOND)
#define REFRESH  (100 * TICKBOX_MILLISECOND)
#define WIDEST   "simulating: 100%"

static tickbox_duration real_time(void)
{
    struct timespec now = {0};

    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * TICKBOX_SECOND + now.tv_nsec;
}

struct tb_progress tb_progress_begin(bool printing)
{
    const bool watched = isatty(STDERR_FILENO) && !(printing && isatty(STDOUT_FILENO));

    return (struct tb_progress){.next_update = watched ? real_time() + PATIENCE : TICKBOX_FOREVER};
}

void tb_progress_update(struct tb_progress *progress, double done)
{
    if (progress->next_update == TICKBOX_FOREVER || real_time() < progress->next_update)
        return;

    fprintf(stderr, "simulating: %d%%\r", (int)(100 * done));
    progress->next_update = real_time() + REFRESH;
    progress->visible = true;
}

void tb_progress_end(struct tb_progress *progress)
{
    if (progress->visible)
        fprintf(stderr, "%*s\r", (int)sizeof WIDEST - 1, "");
    progress->visible = false;
}
