/* What the scheduler and a worker process say to each other. */
#ifndef TB_PLUGIN_ISOLATION_PROTOCOL_H
#define TB_PLUGIN_ISOLATION_PROTOCOL_H

/* Rises with any change here: an upgrade can replace the worker under a running scheduler. */
enum { TB_PROTOCOL_VERSION = 2 };

/* What a worker finds open, besides /dev/null and one pipe for its standard output and error. */
enum {
    TB_WORKER_SOCKET = 3, /* carries the messages; its end tells the worker to destroy and exit */
    TB_WORKER_CANCEL,     /* an eventfd that is readable while the run should stop */
    TB_WORKER_TETHER,     /* never used, only held; see process.c */
    TB_WORKER_DESCRIPTORS,
};

/*
 * Each is followed by its fields. `now` is the time on a virtual clock, which stands still while
 * the worker is busy; for the system's clock it is TICKBOX_NEVER.
 */
enum tb_message_type {
    /* To the worker. It answers the first two with DONE. */
    /* version, now, memory limit, wants last words, path, code's path and version, job, settings */
    TB_MESSAGE_START = 1,
    TB_MESSAGE_RUN,   /* now, planned, attempt, kill_after, five texts (see host.h), data */
    TB_MESSAGE_REPLY, /* now, result, error */

    /* From the worker. */
    TB_MESSAGE_DONE,       /* result, error */
    TB_MESSAGE_LOG,        /* level, text */
    TB_MESSAGE_LAST_WORDS, /* the exit status, or the negated signal */

    /* From the worker, during a run. */
    TB_MESSAGE_PRINT,       /* stream, text */
    TB_MESSAGE_FAIL,        /* verdict, text */
    TB_MESSAGE_REPORT_EXIT, /* exit status, last output */
    TB_MESSAGE_USES_FORCE,  /* the run has asked for kill_after, so it stops its own processes */

    /* The same, and each gets a REPLY. */
    TB_MESSAGE_SET_DATA, /* name, value */
    TB_MESSAGE_SUBMIT,   /* delay, at, job, key, data */
    TB_MESSAGE_CANCEL,   /* job, key */
    TB_MESSAGE_SLEEP,    /* duration; only on a virtual clock */
};

#endif
