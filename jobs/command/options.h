/* The options of the command job. */
#ifndef COMMAND_OPTIONS_H
#define COMMAND_OPTIONS_H

#include <sys/types.h>
#include <tickbox/plugin.h>

enum { EXIT_STATUSES = 256, MOST_SHELL_WORDS = 32 };

struct command {
    /* The host fills these in. */
    const char *text;
    const char *only_if;
    const char *shell;
    const char *directory;
    const char *user;
    const char *const *variables;
    const char *env_file;
    const char *pass_env;
    const char *ok_exit;
    const char *no_retry_exit;
    const char *umask;
    int64_t nice;

    /* options_parse() makes these from them. */
    bool is_ok[EXIT_STATUSES];
    bool is_final[EXIT_STATUSES];
    mode_t mask;
    const char *shell_words[MOST_SHELL_WORDS + 1]; /* the last is "-c" */
    size_t shell_word_count;
    char *shell_copy; /* what the words point into */
};

extern const tickbox_option command_options[];
extern const tickbox_option_rule command_rules[];

/* Checks the values of the options that have a syntax of their own; `validate` in plugin.h. */
int options_validate(const void *instance, tickbox_error *error);

/* After a success, call options_free(). */
int options_parse(struct command *command, tickbox_error *error);
void options_free(struct command *command);

#endif
