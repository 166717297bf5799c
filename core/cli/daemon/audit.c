/* Telling the log who has changed what. */
#include "cli/daemon/audit.h"

#include "cli/control/beacon.h"
#include "cli/daemon/service.h"
#include "render/escape.h"

#include <string.h>

/* A longer value is left out, so that no client can fill the log. */
enum { LONGEST_VALUE = 1024 };

static void add_value(struct tb_text *line, const char *value)
{
    tb_text_add(line, " ");
    (void)tb_escape(line, strlen(value) > LONGEST_VALUE ? "..." : value);
}

/* The common flags are left out, and so are data and further operands, which may be secrets. */
static void add_command_line(struct tb_text *line, const struct tb_query *query)
{
    const struct tb_invocation *const invocation = query->invocation;

    tb_text_add(line, invocation->command->name);
    if (tb_query_job(query))
        add_value(line, tb_query_job(query));

    for (const struct tb_flag *flag = invocation->command->flags; flag && flag->name; flag++) {
        const char *const value = tb_flag_value(invocation, flag->name, 0);

        if (!value || strcmp(flag->name, "data") == 0)
            continue;
        tb_text_format(line, " --%s", flag->name);
        if (flag->value)
            add_value(line, value);
    }
}

void tb_audit(const struct tb_query *query, const char *deed)
{
    struct tb_text line = {0};

    add_command_line(&line, query);
    tb_journal_say(query->service->journal, TICKBOX_LOG_INFO, "%s %s: %s",
                   tb_describe_holder(&query->peer).text, deed, tb_text_string(&line));
    tb_text_free(&line);
}
