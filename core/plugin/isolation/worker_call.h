/* One call of a worker, from sending it until the answer or the worker's end. */
#ifndef TB_PLUGIN_ISOLATION_WORKER_CALL_H
#define TB_PLUGIN_ISOLATION_WORKER_CALL_H

#include "plugin/isolation/worker_handle.h"

/* How far the stopping of a cancelled run has gone. */
enum tb_force { TB_FORCE_NONE, TB_FORCE_ASKED, TB_FORCE_TERMINATED, TB_FORCE_KILLED };

/* Set the fields up to the first blank line as needed, and leave the rest zero. */
struct tb_worker_call {
    struct tb_worker *worker;
    tickbox_run *run;       /* NULL outside a run; then output goes to the log */
    tickbox_duration limit; /* in real time */
    tickbox_error *error;   /* gets the answer's; may be NULL */
    bool outlasts_run;      /* a cancelled run only stops waiting, and the worker goes on */

    enum tb_force force;
    tb_elapsed cancelled_at;
    tb_elapsed kill_at;
    bool uses_force; /* the plugin stops its own processes, and SIGTERM would cut that short */

    bool answered;
    bool has_forked; /* the worker may have started a process during the call */
    int result;
};

/*
 * Sends the message that is ready in the worker's wire, and serves the worker. Returns 0 once it
 * has answered, or -EINPROGRESS if the call outlasts its run. Otherwise the worker is of no more
 * use: -ESRCH if it ended, -ECANCELED if it must be killed, -ETIMEDOUT past the limit, -EPIPE if it
 * hung up, -EPROTO, or a fault of ours.
 */
int tb_worker_call_await(struct tb_worker_call *call);

/* Tells the worker that its run should stop, unless that has been done. */
void tb_worker_call_cancel(struct tb_worker_call *call);

/* Acts on one message from the worker. Fails with -EPROTO or -ENOMEM. */
int tb_worker_call_serve(struct tb_worker_call *call, struct tb_message *message);

/* How long the run has left before SIGKILL: all of kill_after until it is cancelled. */
tickbox_duration tb_worker_call_grace(struct tb_worker_call *call);

/* The `now` of a message. */
tickbox_instant tb_worker_config_now(const struct tb_worker_config *config);

#endif
