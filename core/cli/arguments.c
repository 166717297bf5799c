/* Reading a command line. Flags may stand anywhere on it, even before the command, up to "--". */
#include "cli/arguments.h"

#include "cli/crontab/load.h"
#include "util/error.h"
#include "util/nearest.h"

#include <config.h>
#include <stdlib.h>
#include <string.h>

const struct tb_flag tb_common_flags[] = {
    {"config", "FILE", "the configuration; also -c FILE"},
    {"crontab", "FILE", "a crontab, or a folder of them, as the configuration"},
    {"system", NULL, "each entry of the crontab names its user, as in /etc/crontab"},
    {"json", NULL, "print data as JSON, one object a line"},
    {"help", NULL, "show this help; also -h"},
    {"version", NULL, "show the version"},
    {NULL, NULL, NULL},
};

enum { NAME_SIZE = 64 };

/* A word that starts with a dash, taken apart. */
struct flag_word {
    char name[NAME_SIZE];
    const char *value; /* NULL unless the word holds it */
};

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] != '\0';
}

static struct flag_word split_flag(const char *word)
{
    if (word[1] == 'c')
        return (struct flag_word){"config", word[2] ? word + 2 : NULL};
    if (strcmp(word, "-h") == 0)
        return (struct flag_word){"help", NULL};

    /* One dash stays in the name, which then matches nothing and draws a suggestion. */
    const char *const name = word[1] == '-' ? word + 2 : word;
    const size_t length = strcspn(name, "=");
    struct flag_word flag = {.value = name[length] ? name + length + 1 : NULL};

    memcpy(flag.name, name, length < NAME_SIZE ? length : NAME_SIZE - 1);
    return flag;
}

static const struct tb_flag *find_in(const struct tb_flag *flags, const char *name)
{
    for (; flags && flags->name; flags++) {
        if (strcmp(flags->name, name) == 0)
            return flags;
    }
    return NULL;
}

static const struct tb_flag *find_flag(const struct tb_command *command, const char *name)
{
    const struct tb_flag *const flag = find_in(tb_common_flags, name);

    return flag || !command ? flag : find_in(command->flags, name);
}

static bool takes_next_word(const struct tb_command *const *commands, const char *word)
{
    const struct flag_word given = split_flag(word);

    for (; *commands && !given.value; commands++) {
        const struct tb_flag *const flag = find_flag(*commands, given.name);

        if (flag && flag->value)
            return true;
    }
    return false;
}

/* The first word that is neither a flag nor its value, or else the NULL at the end. */
static char *const *skip_flags(const struct tb_command *const *commands, char *const *words)
{
    while (*words && is_flag(*words))
        words += takes_next_word(commands, *words) && words[1] ? 2 : 1;
    return words;
}

static int find_command(const struct tb_command *const *commands, const char *name,
                        const struct tb_command **command, tickbox_error *error)
{
    struct tb_nearest nearest = {.typed = name};

    for (; *commands; commands++) {
        if (strcmp((*commands)->name, name) == 0) {
            *command = *commands;
            return 0;
        }
        tb_nearest_offer(&nearest, (*commands)->name);
    }
    if (nearest.name)
        return tb_fail(error, -EINVAL, "unknown command '%s'; did you mean '%s'?", name,
                       nearest.name);
    return tb_fail(error, -EINVAL, "unknown command '%s'", name);
}

static int refuse_flag(const struct tb_command *command, const char *word, const char *name,
                       tickbox_error *error)
{
    struct tb_nearest nearest = {.typed = name};

    for (const struct tb_flag *flag = command ? command->flags : NULL; flag && flag->name; flag++)
        tb_nearest_offer(&nearest, flag->name);
    for (const struct tb_flag *flag = tb_common_flags; flag->name; flag++)
        tb_nearest_offer(&nearest, flag->name);

    if (nearest.name)
        return tb_fail(error, -EINVAL, "unknown flag '%s'; did you mean '--%s'?", word,
                       nearest.name);
    return tb_fail(error, -EINVAL, "unknown flag '%s'", word);
}

static bool may_repeat(const struct tb_flag *flag)
{
    return !flag->value || strstr(flag->value, "...");
}

/* Takes the flag at the start of `words`, and returns how many of them it used. */
static int take_flag(struct tb_arguments *arguments, char *const *words, tickbox_error *error)
{
    struct tb_invocation *const invocation = &arguments->invocation;
    const struct flag_word given = split_flag(words[0]);
    const struct tb_flag *const flag = find_flag(invocation->command, given.name);

    if (!flag)
        return refuse_flag(invocation->command, words[0], given.name, error);
    if (given.value && !flag->value)
        return tb_fail(error, -EINVAL, "--%s takes no value", flag->name);
    if (!may_repeat(flag) && tb_flag_value(invocation, flag->name, 0))
        return tb_fail(error, -EINVAL, "--%s may be given only once", flag->name);

    const bool separate = flag->value && !given.value;
    const char *const value = separate ? words[1] : given.value;

    if (separate && !value)
        return tb_fail(error, -EINVAL, "%s needs a value: %s", words[0], flag->value);

    arguments->flags[invocation->flag_count++] = (struct tb_given_flag){flag, value ? value : ""};
    return separate ? 2 : 1;
}

static int take_words(struct tb_arguments *arguments, char *const *words, char *const *command_word,
                      tickbox_error *error)
{
    bool flags_allowed = true;

    while (*words) {
        int used = 1;

        if (flags_allowed && strcmp(*words, "--") == 0)
            flags_allowed = false;
        else if (flags_allowed && is_flag(*words))
            used = take_flag(arguments, words, error);
        else if (words != command_word)
            arguments->operands[arguments->invocation.operand_count++] = *words;

        if (used < 0)
            return used;
        words += used;
    }
    return 0;
}

static int check_operands(const struct tb_invocation *invocation, tickbox_error *error)
{
    const struct tb_command *const command = invocation->command;

    if (!command)
        return tb_fail(error, -EINVAL, "a command is needed");
    if (invocation->operand_count < command->min_operands)
        return tb_fail(error, -EINVAL, "'%s' needs %s", command->name, command->operands);
    if (invocation->operand_count > command->max_operands)
        return tb_fail(error, -EINVAL, "'%s' has no use for '%s'", command->name,
                       invocation->operands[command->max_operands]);
    return 0;
}

static int check_crontab_flags(const struct tb_invocation *invocation, tickbox_error *error)
{
    if (invocation->reader && tb_flag_value(invocation, "config", 0))
        return tb_fail(error, -EINVAL, "give either --config or --crontab");
    if (!invocation->reader && tb_flag_value(invocation, "system", 0) &&
        strcmp(invocation->command->name, "import-crontab") != 0)
        return tb_fail(error, -EINVAL, "--system is only for --crontab and import-crontab");
    return 0;
}

static void apply_common_flags(struct tb_arguments *arguments)
{
    struct tb_invocation *const invocation = &arguments->invocation;
    const char *const crontab = tb_flag_value(invocation, "crontab", 0);
    const char *const config = crontab ? crontab : tb_flag_value(invocation, "config", 0);

    if (crontab)
        invocation->reader =
            tb_flag_value(invocation, "system", 0) ? tb_crontab_load_system : tb_crontab_load;

    invocation->config = config ? config : TB_CONFIG_DIR "/tickbox.ini";
    invocation->config_given = config != NULL;
    invocation->json = tb_flag_value(invocation, "json", 0) != NULL;
    arguments->help = tb_flag_value(invocation, "help", 0) != NULL;
    arguments->version = tb_flag_value(invocation, "version", 0) != NULL;
}

int tb_arguments_read(const struct tb_command *const *commands, char *const *words,
                      struct tb_arguments *arguments, tickbox_error *error)
{
    char *const *const command_word = skip_flags(commands, words);
    size_t count = 0;
    int result = 0;

    while (words[count])
        count++;

    *arguments = (struct tb_arguments){
        .operands = calloc(count + 1, sizeof *arguments->operands),
        .flags = calloc(count + 1, sizeof *arguments->flags),
    };
    if (!arguments->operands || !arguments->flags)
        return tb_fail_memory(error);
    arguments->invocation.commands = commands;
    arguments->invocation.operands = arguments->operands;
    arguments->invocation.flags = arguments->flags;

    if (*command_word)
        result = find_command(commands, *command_word, &arguments->invocation.command, error);
    if (result == 0)
        result = take_words(arguments, words, command_word, error);
    if (result < 0)
        return result;

    apply_common_flags(arguments);
    if (arguments->help || arguments->version)
        return 0;

    result = check_operands(&arguments->invocation, error);
    return result < 0 ? result : check_crontab_flags(&arguments->invocation, error);
}

void tb_arguments_free(struct tb_arguments *arguments)
{
    free(arguments->operands);
    free(arguments->flags);
}
