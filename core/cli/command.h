/*
 * What a command of `tickbox` is. Each is a `const struct tb_command tb_command_NAME` in a file of
 * its own in commands/, and has a row in the table in main.c.
 */
#ifndef TB_CLI_COMMAND_H
#define TB_CLI_COMMAND_H

#include "config/config.h"
#include "render/style.h"

enum tb_exit { TB_EXIT_OK, TB_EXIT_FAILURE, TB_EXIT_USAGE };

/* A flag may be given once, unless its `value` ends in "...", as in "K=V...". */
struct tb_flag {
    const char *name;  /* without the dashes; NULL ends a table */
    const char *value; /* what --help calls its value; NULL if it takes none */
    const char *help;
};

struct tb_given_flag {
    const struct tb_flag *flag;
    const char *value;
};

/* A command line that has been checked against its command's flags and number of operands. */
struct tb_invocation {
    const struct tb_command *const *commands; /* the whole table; it ends with NULL */
    const struct tb_command *command;
    const char *config;       /* -c FILE, --crontab FILE, or the installed file */
    tb_config_reader *reader; /* of that file, or NULL for INI */
    bool config_given;
    bool json;
    char *const *operands;
    size_t operand_count;
    const struct tb_given_flag *flags;
    size_t flag_count;
};

struct tb_query;

/* Who may have the daemon answer a command, besides root and the daemon's own user. */
enum tb_access {
    TB_ACCESS_OWNER,   /* nobody else */
    TB_ACCESS_CONTROL, /* those in allow_control */
    TB_ACCESS_SUBMIT,  /* they, and those in allow_submit of the job that is the first operand */
    TB_ACCESS_READ,    /* those in allow_control or allow_read */
};

struct tb_command {
    const char *name;
    const char *operands; /* for --help, such as "JOB [KEY=VALUE]..." */
    const char *summary;
    const struct tb_flag *flags; /* besides tb_common_flags; may be NULL */
    size_t min_operands;
    size_t max_operands;
    enum tb_exit (*run)(const struct tb_invocation *invocation);

    /* Only in a command that asks the daemon: the half that runs there. See control/query.h. */
    enum tb_exit (*answer)(struct tb_query *query);
    enum tb_access access;
    bool is_routine;   /* it changes something, but too often for the log to say who did */
    bool writes_store; /* while the daemon is down, tb_ask_daemon() runs `answer` on the store */
};

/* The value of a flag's `index`th use ("" if it takes none), or NULL. */
const char *tb_flag_value(const struct tb_invocation *invocation, const char *name, size_t index);

/* Prints "tickbox: MESSAGE" on standard error and returns `status`. */
enum tb_exit tb_complain(enum tb_exit status, const char *format, ...) TICKBOX_PRINTF(2, 3);

/* Writes `text` to standard output and empties it. Complains if the text or the write failed. */
enum tb_exit tb_print(struct tb_text *text);

/* How to write to standard output: as --json says, and in colour where that is wanted. */
struct tb_style tb_output_style(const struct tb_invocation *invocation, const struct tb_zone *zone);

/* Has a new scheduler log to standard error, and load plugins without copying them. */
void tb_adapt_to_command(tickbox_scheduler *scheduler);

/* Makes such a scheduler, on `clock` or the system's. */
enum tb_exit tb_open_scheduler(tickbox_clock *clock, tickbox_scheduler **scheduler);

/* The exit status for what loading a configuration returned. */
enum tb_exit tb_load_status(int result);

/* Loads the invocation's file into it. Every problem has been printed when this returns. */
enum tb_exit tb_load_config(const struct tb_invocation *invocation, tickbox_scheduler *scheduler,
                            enum tb_purpose purpose);

#endif
