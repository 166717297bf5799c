/* Saying what went wrong. */
#ifndef COMMAND_EXPLAIN_H
#define COMMAND_EXPLAIN_H

#include <stdio.h>
#include <tickbox/plugin.h>

/* Sets the message, and gives the negated errno value `code`, to return. */
#define explain(error, code, ...)                                                                  \
    ((void)snprintf((error)->message, sizeof(error)->message, __VA_ARGS__), (code))

#endif
