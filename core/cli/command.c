/* What every command uses: its flags, standard output and error, and a configured scheduler. */
#include "cli/command.h"

#include "cli/priority.h"
#include "plugin/plugins.h"
#include "render/diagnostic.h"
#include "util/error.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Tells whether a failure has been explained already. */
static atomic_size_t logged_errors;

const char *tb_flag_value(const struct tb_invocation *invocation, const char *name, size_t index)
{
    for (size_t i = 0; i < invocation->flag_count; i++) {
        if (strcmp(invocation->flags[i].flag->name, name) == 0 && index-- == 0)
            return invocation->flags[i].value;
    }
    return NULL;
}

static void log_to_standard_error(tickbox_log_level level, const char *message, void *unused)
{
    struct tb_text line = {0};

    (void)unused;
    if (level == TICKBOX_LOG_ERROR)
        logged_errors++;

    tb_render_diagnostic(&line, level, message);
    if (tb_goes_to_journal(STDERR_FILENO))
        tb_mark_priority(&line, level);
    (void)fputs(line.failed ? "tickbox: out of memory\n" : line.bytes, stderr);
    tb_text_free(&line);
}

enum tb_exit tb_complain(enum tb_exit status, const char *format, ...)
{
    struct tb_text message = {0};
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&message, format, arguments);
    va_end(arguments);

    log_to_standard_error(TICKBOX_LOG_ERROR, message.failed ? "out of memory" : message.bytes,
                          NULL);
    tb_text_free(&message);
    return status;
}

enum tb_exit tb_print(struct tb_text *text)
{
    enum tb_exit status = TB_EXIT_OK;

    if (text->failed) {
        status = tb_complain(TB_EXIT_FAILURE, "out of memory");
    } else if (fwrite(tb_text_string(text), 1, text->length, stdout) < text->length) {
        status =
            tb_complain(TB_EXIT_FAILURE, "cannot write to standard output: %s", strerror(errno));
    }
    tb_text_reset(text);
    return status;
}

struct tb_style tb_output_style(const struct tb_invocation *invocation, const struct tb_zone *zone)
{
    return (struct tb_style){
        .json = invocation->json,
        .colour = !invocation->json && tb_wants_colour(STDOUT_FILENO),
        .zone = zone,
    };
}

void tb_adapt_to_command(tickbox_scheduler *scheduler)
{
    tickbox_scheduler_set_log(scheduler, log_to_standard_error, NULL);
    tb_plugins_load_in_place(scheduler);
}

enum tb_exit tb_open_scheduler(tickbox_clock *clock, tickbox_scheduler **scheduler)
{
    const int result = tickbox_scheduler_new(clock, scheduler);

    if (result < 0)
        return tb_complain(TB_EXIT_FAILURE, "cannot make a scheduler: %s", strerror(-result));

    tb_adapt_to_command(*scheduler);
    return TB_EXIT_OK;
}

enum tb_exit tb_load_status(int result)
{
    if (result >= 0)
        return TB_EXIT_OK;
    return result == -EINVAL || result == -ENOENT ? TB_EXIT_USAGE : TB_EXIT_FAILURE;
}

enum tb_exit tb_load_config(const struct tb_invocation *invocation, tickbox_scheduler *scheduler,
                            enum tb_purpose purpose)
{
    const size_t errors_before = logged_errors;
    tickbox_error error;

    tb_config_set_reader(scheduler, invocation->reader);

    const enum tb_exit status =
        tb_load_status(tb_config_load(scheduler, invocation->config, purpose, &error));

    if (status != TB_EXIT_OK && logged_errors == errors_before)
        return tb_complain(status, "%s", error.message);
    return status;
}
