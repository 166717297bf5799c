/* What the scheduler and a worker process say to each other. */
#ifndef TB_PLUGIN_ISOLATION_PROTOCOL_H
#define TB_PLUGIN_ISOLATION_PROTOCOL_H

/* Rises with any change here: an upgrade can replace the worker under a running scheduler. */
enum { TB_PROTOCOL_VERSION = 3 };

/* What a worker finds open, besides /dev/null and the pipes of its standard output and error. */
enum {
    TB_WORKER_SOCKET = 3, /* carries the messages; its end tells the worker to destroy and exit */
    TB_WORKER_CANCEL,     /* an eventfd that is readable while the run should stop */
    TB_WORKER_DESCRIPTORS,
};

/*
 * Each is followed by its fields. `now` is the time on a virtual clock, which stands still while
 * the worker is busy; for the system's clock it is TICKBOX_NEVER.
 */
enum tb_message_type {
    /* To the worker. It answers the first two with DONE. */
    TB_MESSAGE_START =
        1,          /* version, now, memory limit, path, code's path and version, job, settings */
    TB_MESSAGE_RUN, /* now, planned, attempt, id, trigger, key, cause, planned text, parent, data */
    TB_MESSAGE_REPLY,      /* now, result, error */
    TB_MESSAGE_NEW_STREAM, /* stream; with the pipe that replaces it */

    /* From the worker. */
    TB_MESSAGE_DONE, /* result, whether it may have started a process, error */
    TB_MESSAGE_LOG,  /* level, text */

    /* From the worker, during a run. */
    TB_MESSAGE_PRINT,       /* stream, text */
    TB_MESSAGE_WRITE,       /* stream, bytes */
    TB_MESSAGE_FAIL,        /* verdict, text */
    TB_MESSAGE_REPORT_EXIT, /* exit status, last output */
    TB_MESSAGE_PROGRESS,    /* zero, text */

    /* The same, and each gets a REPLY. */
    TB_MESSAGE_SET_DATA,     /* name, value */
    TB_MESSAGE_SUBMIT,       /* delay, at, job, key, data */
    TB_MESSAGE_CANCEL,       /* job, key */
    TB_MESSAGE_SLEEP,        /* duration; only on a virtual clock */
    TB_MESSAGE_KILL_AFTER,   /* the result is in milliseconds */
    TB_MESSAGE_ADOPT_OUTPUT, /* stream; with the pipe */
    TB_MESSAGE_RETRY_AFTER,  /* delay */
    TB_MESSAGE_CHECKPOINT,
    TB_MESSAGE_PAUSE, /* whether the whole job */
};

#endif
