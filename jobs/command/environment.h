/* The environment of one run of a command. */
#ifndef COMMAND_ENVIRONMENT_H
#define COMMAND_ENVIRONMENT_H

#include "account.h"

/* All zero is an empty one. Running out of memory is remembered in `failed`. */
struct environment {
    char **variables; /* ends with NULL */
    size_t count;
    bool failed;
};

/* Each of these lays its variables over those that are there. */
void environment_inherit(struct environment *environment, const struct account *account);
void environment_add_pairs(struct environment *environment, const char *const *pairs);
void environment_add_run(struct environment *environment, const tickbox_host *host,
                         tickbox_run *run);

void environment_free(struct environment *environment);

#endif
