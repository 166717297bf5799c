/* `tickbox submit`: adds or moves keyed one-shots, one from flags or many from standard input. */
#include "cli/commands/selector_flags.h"
#include "cli/commands/submit_lines.h"
#include "cli/control/client.h"
#include "time/duration.h"
#include "time/instant.h"
#include "util/error.h"

#include <inttypes.h>

static const struct tb_flag flags[] = {
    {"key", "KEY", "the one-shot's key; one that is pending is moved"},
    {"at", "INSTANT", "when it is due"},
    {"after", "DURATION", "how long from now it is due"},
    {"data", "NAME=VALUE...", "data for its run"},
    {"stdin", NULL, "read lines of KEY, a time and any NAME=VALUE, separated by tabs"},
    {NULL, NULL, NULL},
};

struct from_flags {
    tickbox_one_shot one_shot;
    const char *data[TB_SUBMIT_MAX_DATA + 1];
};

static int read_time(const struct tb_invocation *invocation, const struct tb_zone *zone,
                     tickbox_one_shot *one_shot, tickbox_error *error)
{
    const char *const at = tb_flag_value(invocation, "at", 0);
    const char *const after = tb_flag_value(invocation, "after", 0);

    if (!at == !after)
        return tb_fail(error, -EINVAL, "'submit' needs either --at INSTANT or --after DURATION");

    if ((at ? tb_instant_parse(at, zone, &one_shot->at, error)
            : tb_duration_parse(after, &one_shot->delay, error)) < 0) {
        tb_error_prefix(error, "%s", at ? "--at" : "--after");
        return -EINVAL;
    }
    return 0;
}

/* With --stdin, it leaves the key NULL. */
static int read_flags(const struct tb_invocation *invocation, const struct tb_zone *zone,
                      struct from_flags *given, tickbox_error *error)
{
    given->one_shot =
        (tickbox_one_shot){.key = tb_flag_value(invocation, "key", 0), .data = given->data};

    if (tb_flag_value(invocation, "stdin", 0)) {
        for (const struct tb_flag *flag = flags; flag->value; flag++) {
            if (tb_flag_value(invocation, flag->name, 0))
                return tb_fail(error, -EINVAL, "--stdin does not go with --%s", flag->name);
        }
        return 0;
    }
    if (!given->one_shot.key)
        return tb_fail(error, -EINVAL, "'submit' needs --key KEY, or --stdin");
    if (tb_submit_check_key(given->one_shot.key, error) < 0 ||
        read_time(invocation, zone, &given->one_shot, error) < 0)
        return -EINVAL;
    return tb_read_data(invocation, given->data, error);
}

static int submit(const tickbox_one_shot *batch, size_t count, void *argument, tickbox_error *error)
{
    const struct tb_query *const query = argument;

    return tickbox_job_submit(query->scheduler, tb_query_job(query), batch, count, error);
}

static void complain(const char *message, void *query)
{
    (void)tb_query_say(query, TB_EXIT_USAGE, "%s", message);
}

/* Whatever has arrived is submitted before more is read, so a slow writer's lines do not wait. */
static enum tb_exit submit_input(struct tb_query *query)
{
    struct tb_submit_lines reader = {
        .zone = query->style.zone, .submit = submit, .complain = complain, .argument = query};
    tickbox_error error;

    /* An empty batch finds out about the job before anybody waits for input. */
    int result = submit(NULL, 0, query, &error);

    for (bool more = true; more && result >= 0;) {
        result = tb_query_read(query, &reader.input, &error);
        more = result > 0;
        if (result >= 0)
            result = tb_submit_lines_flush(&reader, !more, tickbox_scheduler_now(query->scheduler),
                                           &error);
    }
    tb_text_free(&reader.input);

    if (result >= 0 || reader.submitted > 0)
        tb_query_confirm(query, "submitted", (int64_t)reader.submitted, "one-shot");
    if (result >= 0 && reader.refused > 0)
        return tb_query_say(query, TB_EXIT_USAGE,
                            "%" PRIu64 " bad line%s left out; the others are in", reader.refused,
                            reader.refused == 1 ? " was" : "s were");
    return tb_query_result(query, result, &error);
}

static enum tb_exit answer(struct tb_query *query)
{
    struct from_flags given;
    tickbox_error error;
    int result = read_flags(query->invocation, query->style.zone, &given, &error);

    if (result == 0 && !given.one_shot.key)
        return submit_input(query);
    if (result == 0)
        result = submit(&given.one_shot, 1, query, &error);
    if (result >= 0)
        tb_query_confirm(query, "submitted", 1, "one-shot");
    return tb_query_result(query, result, &error);
}

/* Only the form is checked here. It is the daemon's zone that gives a local time its meaning. */
static enum tb_exit run(const struct tb_invocation *invocation)
{
    struct from_flags given;
    tickbox_error error;

    if (read_flags(invocation, NULL, &given, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);
    return tb_ask_daemon(invocation);
}

const struct tb_command tb_command_submit = {
    .name = "submit",
    .operands = "JOB",
    .summary = "add a keyed one-shot, or move it",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
    .answer = answer,
    .access = TB_ACCESS_SUBMIT,
    .is_routine = true,
    .writes_store = true,
};
