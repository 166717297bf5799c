/* The environment of one run of a command. */
#ifndef COMMAND_ENVIRONMENT_H
#define COMMAND_ENVIRONMENT_H

#include "account.h"

/* All zero is an empty one. Running out of memory is remembered in `failed`. */
struct environment {
    char **variables; /* ends with NULL */
    size_t count;
    size_t capacity;
    bool failed;
};

/* Sets the variable whose text is `start`, from its name on, and then `rest`, which may be NULL. */
void environment_set(struct environment *environment, const char *start, const char *rest);

/* Each of these lays its variables over those that are there. `pass_env` may be NULL. */
void environment_inherit(struct environment *environment, const struct account *account,
                         const char *pass_env);
void environment_add_pairs(struct environment *environment, const char *const *pairs);
void environment_add_run(struct environment *environment, const tickbox_host *host,
                         tickbox_run *run);

/* Removes each variable that a later one has replaced. Call it last. */
void environment_finish(struct environment *environment);

void environment_free(struct environment *environment);

#endif
