/* tickbox import-crontab: prints the INI that does what a crontab does. */
#include "cli/command.h"
#include "cli/crontab/import.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum tb_exit convert(const struct tb_crontab *crontab)
{
    struct tb_report report = {0};
    struct tb_text ini = {0};
    tickbox_scheduler *scheduler; /* for its log */
    const enum tb_exit opened = tb_open_scheduler(NULL, &scheduler);

    if (opened != TB_EXIT_OK)
        return opened;

    tb_crontab_import(crontab, &ini, &report);

    const enum tb_exit printed = report.status == -ENOMEM ? TB_EXIT_FAILURE : tb_print(&ini);
    const enum tb_exit status = tb_load_status(tb_report_finish(&report, scheduler, true, NULL));

    tb_text_free(&ini);
    tickbox_scheduler_free(scheduler);
    return printed != TB_EXIT_OK ? printed : status;
}

static enum tb_exit import_crontab(const struct tb_invocation *invocation)
{
    const char *const path = invocation->operands[0];
    const bool from_input = strcmp(path, "-") == 0;

    /* Naming the user keeps the jobs from running as root once root's file includes them. */
    const struct passwd *const owner = getpwuid(geteuid());
    struct tb_crontab crontab = {
        .is_system = tb_flag_value(invocation, "system", 0) != NULL,
        .owner = owner ? owner->pw_name : NULL,
        .home = getenv("HOME"),
    };

    crontab.file = from_input ? stdin : fopen(path, "re");
    if (!crontab.file)
        return tb_complain(TB_EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno));

    crontab.source = tb_source_for_file(from_input ? "standard input" : path, 0);

    const enum tb_exit status =
        crontab.source ? convert(&crontab) : tb_complain(TB_EXIT_FAILURE, "out of memory");

    tb_source_unref(crontab.source);
    if (!from_input)
        fclose(crontab.file);
    return status;
}

static const struct tb_flag flags[] = {
    {"system", NULL, "each entry names its user, as in /etc/crontab and /etc/cron.d"},
    {NULL, NULL, NULL},
};

const struct tb_command tb_command_import_crontab = {
    .name = "import-crontab",
    .operands = "FILE",
    .summary = "print a crontab as INI; - reads standard input",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = import_crontab,
};
