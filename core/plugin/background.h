/* Logging what processes print after their run has ended. Any thread may call these functions. */
#ifndef TB_PLUGIN_BACKGROUND_H
#define TB_PLUGIN_BACKGROUND_H

#include "util/list.h"

#include <pthread.h>
#include <tickbox/tickbox.h>

struct tb_background {
    pthread_mutex_t lock; /* guards the rest */
    struct tb_link pipes;
    bool stopped;

    /* The thread starts with the first pipe. Until then, both descriptors are -1. */
    pthread_t thread;
    int epoll;
    int stop_fd;
};

void tb_background_init(struct tb_background *background);

/* Logs what has been written so far, and closes every pipe. Call it before the listeners stop. */
void tb_background_stop(struct tb_background *background);

/* adopt_output() of the host table. */
int tb_run_adopt_output(tickbox_run *run, tickbox_stream stream, int fd);

#endif
