/*
 * What a scheduler and a keeper say to each other.
 *
 * A keeper is a small process that starts one program at a time and is the subreaper of all that
 * the program starts. So no descendant can slip away, whatever group or session it moves to, and
 * the keeper is still there to end them when the scheduler has been killed. Keepers are forked by
 * a spawner, which is tickbox-worker started under the name below.
 */
#ifndef TB_PROCESS_PROTOCOL_H
#define TB_PROCESS_PROTOCOL_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

/* It lacks "tickbox", so that `pkill -9 tickbox` leaves the keepers to clean up. */
#define TB_KEEPER_NAME "tb-keeper"

/* The spawner's argument. It rises with any change to this file or to launch.h. */
#define TB_KEEPER_VERSION "1"

enum {
    TB_KEEPER_SOCKET = 3,

    /* Makes a keeper kill what it would kill at the scheduler's death. */
    TB_KEEPER_KILL_SIGNAL = SIGUSR2,
};

/* How a program ended: an exit status, a negated signal, or this if its keeper was killed. */
enum { TB_ENDING_UNKNOWN = 256 };

/* What a keeper was doing when a start failed. */
enum tb_step {
    TB_STEP_KEEPER,
    TB_STEP_PREPARE,
    TB_STEP_NICE,
    TB_STEP_USER,
    TB_STEP_DIRECTORY,
    TB_STEP_EXECUTE,
};

/* Which processes a signal is for. It is never for those that earlier runs left behind. */
enum tb_reach {
    TB_REACH_TREE,        /* the program and its descendants */
    TB_REACH_CURRENT_RUN, /* of a service: neither the program nor its helpers */
};

/* A service is a program that serves many runs. These tell its keeper whose a process is. */
enum tb_milestone {
    TB_MILESTONE_READY,      /* all that exist now are its helpers, and end with it */
    TB_MILESTONE_RUN_BEGINS, /* all others that exist now were left behind by earlier runs */
    TB_MILESTONE_RUN_ENDED,  /* the same, and so are all that appear before the next run */
};

enum tb_request_type {
    TB_REQUEST_START,     /* then a packed launch; with the descriptors from 1 on, and a folder */
    TB_REQUEST_SIGNAL,    /* answered with the number of processes that are alive */
    TB_REQUEST_MILESTONE, /* answered with the number of processes that are newly left behind */
    TB_REQUEST_RELAY,     /* with a pipe to read, and perhaps one to copy it to; not answered */
    TB_REQUEST_RELEASE,   /* all that remain may live on; not answered */
};

struct tb_request {
    enum tb_request_type type;
    enum tb_milestone milestone;
    enum tb_reach reach;
    int signal;
    size_t launch_size;
};

struct tb_tree_state {
    int ending;
    bool ended; /* the program itself has */
    bool empty; /* so has every descendant, and the keeper can start another program */
};

/* A keeper sends one as an answer, and one whenever the state changes. */
struct tb_keeper_report {
    struct tb_tree_state state;
    bool is_answer;
    int result;
    enum tb_step step; /* of a start that failed */
    unsigned immune;   /* the processes that the keeper had no permission to signal */
};

#endif
