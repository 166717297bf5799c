/* The table of options, and the syntax of those that are more than a text or a number. */
#include "options.h"

#include "explain.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLANKS     " \t"
#define SEPARATORS BLANKS ","

enum { OCTAL = 8, DECIMAL = 10, WIDEST_UMASK = 0777, LEAST_NICE = -20, MOST_NICE = 19 };

const tickbox_option command_options[] = {
    {"command", TICKBOX_OPTION_VERBATIM, TICKBOX_OPTION_REQUIRED, offsetof(struct command, text),
     NULL, "what the shell runs, exactly as typed"},
    {"only_if", TICKBOX_OPTION_VERBATIM, 0, offsetof(struct command, only_if), NULL,
     "a command that runs first; if it is false, the run is skipped"},
    {"shell", TICKBOX_OPTION_TEXT, 0, offsetof(struct command, shell), "/bin/sh",
     "the program, with any arguments, that gets -c and the command"},
    {"directory", TICKBOX_OPTION_PATH, 0, offsetof(struct command, directory), NULL,
     "where it runs; without it, the home of `user`, or else where tickbox runs"},
    {"user", TICKBOX_OPTION_TEXT, 0, offsetof(struct command, user), NULL,
     "the name or number of the user to run as; only root can name another"},
    {"env", TICKBOX_OPTION_PAIRS, TICKBOX_OPTION_SECRET, offsetof(struct command, variables), NULL,
     "sets a variable in its environment"},
    {"env_file", TICKBOX_OPTION_PATH, 0, offsetof(struct command, env_file), NULL,
     "a file of NAME=value lines, read at each run"},
    {"pass_env", TICKBOX_OPTION_TEXT, 0, offsetof(struct command, pass_env), NULL,
     "the variables of tickbox that another user gets too, such as PGHOST, AWS_*"},
    {"ok_exit", TICKBOX_OPTION_TEXT, 0, offsetof(struct command, ok_exit), NULL,
     "exit statuses that count as success besides 0, such as 1, 23-24"},
    {"no_retry_exit", TICKBOX_OPTION_TEXT, 0, offsetof(struct command, no_retry_exit), NULL,
     "exit statuses of a failure that is not retried"},
    {"nice", TICKBOX_OPTION_INTEGER, 0, offsetof(struct command, nice), NULL,
     "its niceness; without it, that of tickbox"},
    {"umask", TICKBOX_OPTION_TEXT, 0, offsetof(struct command, umask), NULL,
     "its umask in octal, such as 027; without it, that of tickbox"},
    TICKBOX_OPTIONS_END,
};

const tickbox_option_rule command_rules[] = {
    TICKBOX_RANGE("nice", LEAST_NICE, MOST_NICE),
    TICKBOX_RULES_END,
};

static bool scan_status(const char **cursor, unsigned long *status)
{
    char *end;

    if (!isdigit((unsigned char)**cursor))
        return false;
    *status = strtoul(*cursor, &end, DECIMAL);
    *cursor = end;
    return *status < EXIT_STATUSES;
}

static bool parse_statuses(const char *text, bool statuses[EXIT_STATUSES])
{
    while (text && *(text += strspn(text, SEPARATORS))) {
        unsigned long first;

        if (!scan_status(&text, &first))
            return false;

        unsigned long last = first;
        if (*text == '-') {
            text++;
            if (!scan_status(&text, &last) || last < first)
                return false;
        }
        while (first <= last)
            statuses[first++] = true;
    }
    return true;
}

static bool are_statuses(const char *text)
{
    bool unused[EXIT_STATUSES];

    return parse_statuses(text, unused);
}

static bool is_umask(const char *text)
{
    return *text && !text[strspn(text, "01234567")] && strtoul(text, NULL, OCTAL) <= WIDEST_UMASK;
}

static bool are_names(const char *text)
{
    return !strpbrk(text, "=$");
}

/* Takes the quotes out of the word at `word`, ends it with NUL, and returns the rest or NULL. */
static char *cut_word(char *word)
{
    char *end = word;
    char quote = '\0';

    for (; *word && (quote || !strchr(BLANKS, *word)); word++) {
        if (*word == quote)
            quote = '\0';
        else if (!quote && (*word == '\'' || *word == '"'))
            quote = *word;
        else
            *end++ = *word;
    }

    char *const rest = *word ? word + 1 : word;
    *end = '\0';
    return quote ? NULL : rest;
}

/* Returns the number of words, or 0 if the text is no good. */
static size_t split_words(char *text, const char *words[MOST_SHELL_WORDS])
{
    size_t count = 0;

    while (*(text += strspn(text, BLANKS))) {
        if (count == MOST_SHELL_WORDS)
            return 0;
        words[count++] = text;
        text = cut_word(text);
        if (!text)
            return 0;
    }
    return count;
}

/* A file whose name has blanks needs no quotes when it stands alone. */
static size_t split_shell(char *text, const char *words[MOST_SHELL_WORDS])
{
    words[0] = text;
    return strchr(text, '/') && access(text, F_OK) == 0 ? 1 : split_words(text, words);
}

static bool is_shell(const char *text)
{
    const char *words[MOST_SHELL_WORDS];
    char *const copy = strdup(text);
    const bool valid = !copy || split_shell(copy, words) > 0;

    free(copy);
    return valid;
}

int options_validate(const void *instance, tickbox_error *error)
{
    const struct command *const command = instance;
    const struct {
        const char *option;
        const char *value;
        bool (*is_valid)(const char *text);
        const char *wanted;
    } syntaxes[] = {
        {"ok_exit", command->ok_exit, are_statuses,
         "exit statuses from 0 to 255, such as 1, 23-24"},
        {"no_retry_exit", command->no_retry_exit, are_statuses,
         "exit statuses from 0 to 255, such as 2, 64-78"},
        {"umask", command->umask, is_umask, "an octal number up to 777, such as 027"},
        {"pass_env", command->pass_env, are_names,
         "only the names of variables, such as PGHOST, AWS_*"},
        {"shell", command->shell, is_shell,
         "a program and up to 31 arguments, with every quote closed"},
    };

    for (size_t i = 0; i < sizeof syntaxes / sizeof *syntaxes; i++) {
        if (syntaxes[i].value && !syntaxes[i].is_valid(syntaxes[i].value))
            return explain(error, -EINVAL, "%s: expected %s", syntaxes[i].option,
                           syntaxes[i].wanted);
    }
    return 0;
}

int options_parse(struct command *command, tickbox_error *error)
{
    /* The host has had each value checked. */
    (void)parse_statuses(command->ok_exit, command->is_ok);
    (void)parse_statuses(command->no_retry_exit, command->is_final);
    command->is_ok[0] = true;
    if (command->umask)
        command->mask = (mode_t)strtoul(command->umask, NULL, OCTAL);

    command->shell_copy = strdup(command->shell);
    if (!command->shell_copy)
        return explain(error, -ENOMEM, "out of memory");

    size_t count = split_shell(command->shell_copy, command->shell_words);
    if (count < 2 || strcmp(command->shell_words[count - 1], "-c") != 0)
        command->shell_words[count++] = "-c";
    command->shell_word_count = count;
    return 0;
}

void options_free(struct command *command)
{
    free(command->shell_copy);
}
