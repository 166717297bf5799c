/* A shell in a process group of its own. */
#ifndef COMMAND_PROCESS_H
#define COMMAND_PROCESS_H

#include "account.h"

struct launch {
    const char *shell;
    const char *command;
    const char *directory; /* may be NULL */
    const struct account *account;
    char *const *environment;
};

struct process {
    pid_t pid;     /* also the id of its group */
    int exit_fd;   /* readable once the shell has ended; -1 where the system has no pidfd */
    int output_fd; /* its standard output and error; -1 after their end */
    int report_fd; /* what the child has to say besides; see union report */
    int tether[2]; /* if either end is closed, the kernel kills the group */
};

/* What the child was doing when it had to give up. */
enum step { STEP_NONE, STEP_PREPARE, STEP_USER, STEP_DIRECTORY, STEP_EXECUTE };

struct ending {
    enum step failed_step;
    int code;   /* the errno of a failed step */
    int status; /* the exit status, or -1 */
    int signal; /* what killed it, or 0 */
};

/* Fails with a negated errno value. What goes wrong in the child is part of its ending. */
int process_start(const struct launch *launch, struct process *process);

/* Whether the shell has ended. It stays a zombie, so that its id cannot go to another group. */
bool process_has_ended(const struct process *process);

/* Whether anything in the group is still running. */
bool process_group_lives(const struct process *process);

/* Reaps the shell, lets go of the rest of its group, and closes everything. */
struct ending process_finish(struct process *process);

#endif
