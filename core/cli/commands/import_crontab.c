/* tickbox import-crontab: prints the INI that does what a crontab, or a folder of them, does. */
#include "cli/command.h"
#include "cli/crontab/files.h"
#include "cli/crontab/write.h"
#include "config/syntax/lines.h"

#include <errno.h>
#include <string.h>

/* Whether a file sets a variable that Debian's cron would give to commands. PATH is none. */
static bool sets_variable(const char *path)
{
    struct tb_lines lines = {.file = fopen(path, "re")};
    bool found = false;
    char *line;

    if (!lines.file)
        return false;
    while (!found && tb_lines_next(&lines, &line, NULL) > 0)
        found = *line != '#' && strchr(line, '=') && strncmp(line, "PATH=", strlen("PATH=")) != 0;

    tb_lines_free(&lines);
    (void)fclose(lines.file);
    return found;
}

static enum tb_exit convert(const struct tb_crontab_request *request)
{
    struct tb_report report = {0};
    struct tb_crontab_jobs jobs = {.report = &report};
    struct tb_text ini = {0};
    tickbox_scheduler *scheduler; /* for its log */
    const enum tb_exit opened = tb_open_scheduler(NULL, &scheduler);

    if (opened != TB_EXIT_OK)
        return opened;

    if (tb_crontab_files_read(request, &jobs) && report.status != -ENOMEM)
        tb_crontab_write(&jobs, &ini);
    if (jobs.first && sets_variable("/etc/environment"))
        tb_report_warning(&report, (struct tb_place){0},
                          "Debian's cron also gives commands the variables of /etc/environment; "
                          "jobs that need them need env_file = /etc/environment");

    const enum tb_exit printed = tb_print(&ini);
    const enum tb_exit status = tb_load_status(tb_report_finish(&report, scheduler, true, NULL));

    tb_text_free(&ini);
    tb_crontab_jobs_free(&jobs);
    tickbox_scheduler_free(scheduler);
    return printed != TB_EXIT_OK ? printed : status;
}

static enum tb_exit import_crontab(const struct tb_invocation *invocation)
{
    const char *const path = invocation->operands[0];
    const bool from_input = strcmp(path, "-") == 0;
    const struct tb_crontab_request request = {
        .source = tb_source_for_file(from_input ? "standard input" : path, 0),
        .from_input = from_input,
        .is_system = tb_flag_value(invocation, "system", 0) != NULL,
    };
    const enum tb_exit status =
        request.source ? convert(&request) : tb_complain(TB_EXIT_FAILURE, "out of memory");

    tb_source_unref(request.source);
    return status;
}

const struct tb_command tb_command_import_crontab = {
    .name = "import-crontab",
    .operands = "FILE",
    .summary = "print a crontab, or a folder of them, as INI; - reads standard input",
    .min_operands = 1,
    .max_operands = 1,
    .run = import_crontab,
};
