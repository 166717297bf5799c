/* Turns Ctrl-C and SIGTERM into an interrupt of a job, while the main thread is busy running it. */
#ifndef TB_CLI_TRIAL_INTERRUPTER_H
#define TB_CLI_TRIAL_INTERRUPTER_H

#include <pthread.h>
#include <tickbox/tickbox.h>

/* Set the first two fields. */
struct tb_interrupter {
    tickbox_scheduler *scheduler;
    const char *job;
    pthread_t thread;
    int signal_fd;
    int stop_fd;
};

/* A second signal ends the process. Unless this fails, tb_interrupter_stop() must follow. */
int tb_interrupter_start(struct tb_interrupter *interrupter);
void tb_interrupter_stop(struct tb_interrupter *interrupter);

#endif
