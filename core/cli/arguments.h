/* Reading a command line against a table of commands. */
#ifndef TB_CLI_ARGUMENTS_H
#define TB_CLI_ARGUMENTS_H

#include "cli/command.h"

struct tb_arguments {
    struct tb_invocation invocation; /* `command` is NULL if the line names none */
    bool help;
    bool version;
    char **operands; /* the memory behind the invocation's arrays */
    struct tb_given_flag *flags;
};

/*
 * Reads `words`, which lack the program's name. Both they and `commands` end with NULL. Fails with
 * -EINVAL for wrong usage. Free the arguments even after a failure.
 */
int tb_arguments_read(const struct tb_command *const *commands, char *const *words,
                      struct tb_arguments *arguments, tickbox_error *error);
void tb_arguments_free(struct tb_arguments *arguments);

/* The flags that every command takes. */
extern const struct tb_flag tb_common_flags[];

#endif
