/* What --help says. */
#include "cli/help.h"

#include "cli/arguments.h"
#include "render/columns.h"

#include <config.h>

static const char *spaced(const char *operands)
{
    return operands && *operands ? " " : "";
}

static const char *or_nothing(const char *string)
{
    return string ? string : "";
}

static void add_flags(struct tb_columns *columns, const struct tb_flag *flags)
{
    for (; flags && flags->name; flags++) {
        tb_columns_format(columns, "  --%s%s%s", flags->name, spaced(flags->value),
                          or_nothing(flags->value));
        tb_columns_add(columns, flags->help);
        tb_columns_end_row(columns);
    }
}

static void describe_flags(struct tb_text *text, const struct tb_flag *own)
{
    struct tb_columns columns = {0};

    add_flags(&columns, own);
    add_flags(&columns, tb_common_flags);
    tb_text_add(text, "\nFlags:\n");
    tb_columns_finish(&columns, text, false);
}

void tb_help_overview(struct tb_text *text, const struct tb_command *const *commands)
{
    struct tb_columns columns = {0};

    for (; *commands; commands++) {
        const struct tb_command *const command = *commands;

        tb_columns_format(&columns, "  %s%s%s", command->name, spaced(command->operands),
                          or_nothing(command->operands));
        tb_columns_add(&columns, command->summary);
        tb_columns_end_row(&columns);
    }

    tb_text_add(text, "Usage: tickbox COMMAND [FLAG]...\n\nCommands:\n");
    tb_columns_finish(&columns, text, false);
    describe_flags(text, NULL);
    tb_text_add(text, "\nThe default configuration is " TB_CONFIG_DIR "/tickbox.ini.\n"
                      "'tickbox COMMAND --help' lists a command's flags, and tickbox(1) has the "
                      "rest.\n");
}

void tb_help_command(struct tb_text *text, const struct tb_command *command)
{
    tb_text_format(text, "Usage: tickbox %s%s%s [FLAG]...\n\n  %s\n", command->name,
                   spaced(command->operands), or_nothing(command->operands), command->summary);
    describe_flags(text, command->flags);
}
