/* Reading selectors, past instants and data from a command line. */
#include "cli/commands/selector_flags.h"

#include "cli/commands/submit_lines.h"
#include "cli/control/client.h"
#include "job/selector.h"
#include "time/duration.h"
#include "time/instant.h"
#include "util/error.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LIMIT = 1000000, DECIMAL = 10, YEAR_DIGITS = 4 };

static int read_limit(const char *given, size_t *limit, tickbox_error *error)
{
    char *end = NULL;

    *limit = strtoul(given, &end, DECIMAL);
    if (!isdigit((unsigned char)*given) || *end || *limit < 1 || *limit > MAX_LIMIT)
        return tb_fail(error, -EINVAL, "--limit: '%s' is not a number from 1 to %d", given,
                       MAX_LIMIT);
    return 0;
}

int tb_read_past_instant(const struct tb_invocation *invocation, const struct tb_query *query,
                         const char *flag, tickbox_instant *instant, tickbox_error *error)
{
    const char *text = tb_flag_value(invocation, flag, 0);
    tickbox_duration ago = 0;

    text += strspn(text, " ");

    const bool is_date = strspn(text, "0123456789") == YEAR_DIGITS && text[YEAR_DIGITS] == '-';

    if ((is_date ? tb_instant_parse(text, query ? query->style.zone : NULL, instant, error)
                 : tb_duration_parse(text, &ago, error)) < 0) {
        tb_error_prefix(error, "--%s needs an instant such as 2027-01-04, or a duration", flag);
        return -EINVAL;
    }
    if (!is_date)
        *instant = query ? tickbox_scheduler_now(query->scheduler) - ago : 0;
    return 0;
}

int tb_read_selector(const struct tb_invocation *invocation, const struct tb_query *query,
                     tickbox_selector *selector, tickbox_error *error)
{
    const char *const limit = tb_flag_value(invocation, "limit", 0);

    *selector = (tickbox_selector){
        .group = tb_flag_value(invocation, "group", 0),
        .job = invocation->operand_count > 0 ? invocation->operands[0] : NULL,
        .trigger = tb_flag_value(invocation, "trigger", 0),
        .key = tb_flag_value(invocation, "key", 0),
        .run = tb_flag_value(invocation, "run", 0),
        .failed = tb_flag_value(invocation, "failed", 0) != NULL,
    };

    if (limit && read_limit(limit, &selector->limit, error) < 0)
        return -EINVAL;
    if (tb_flag_value(invocation, "since", 0) &&
        tb_read_past_instant(invocation, query, "since", &selector->since, error) < 0)
        return -EINVAL;

    /* The command's table of flags has already refused those that it has no use for. */
    return tb_selector_check(selector, ~0U, error);
}

int tb_read_data(const struct tb_invocation *invocation, const char **data, tickbox_error *error)
{
    for (size_t i = 0; (data[i] = tb_flag_value(invocation, "data", i)); i++) {
        if (i == TB_SUBMIT_MAX_DATA)
            return tb_fail(error, -EINVAL, "--data may be given %d times", TB_SUBMIT_MAX_DATA);
        if (tb_submit_check_datum(data[i], error) < 0)
            return -EINVAL;
    }
    return 0;
}

enum tb_exit tb_ask_with_selector(const struct tb_invocation *invocation)
{
    tickbox_selector selector;
    tickbox_error error;

    if (tb_read_selector(invocation, NULL, &selector, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);
    return tb_ask_daemon_or_store(invocation);
}
