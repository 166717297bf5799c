/* Reading command lines. */
#include "cli/arguments.h"
#include "unit/harness.h"
#include "util/basics.h"

#include <stdio.h>
#include <string.h>

static const struct tb_flag flags[] = {
    {"key", "KEY", ""}, {"data", "K=V...", ""}, {"wait", NULL, ""}, {NULL, NULL, NULL}};
static const struct tb_command send = {
    .name = "send", .operands = "JOB", .flags = flags, .min_operands = 1, .max_operands = 1};
static const struct tb_command *const commands[] = {&send, NULL};

/* Says what a line of words means, or what is wrong with it. */
static void describe(const char *line, struct tb_text *text)
{
    char copy[128];
    char *words[16] = {0};
    char *rest = copy;
    struct tb_arguments arguments;
    const struct tb_invocation *const invocation = &arguments.invocation;
    tickbox_error error;

    (void)snprintf(copy, sizeof copy, "%s", line);
    for (size_t i = 0; rest; i++)
        words[i] = strsep(&rest, " ");

    if (tb_arguments_read(commands, words, &arguments, &error) < 0) {
        tb_text_add(text, error.message);
    } else {
        tb_text_add(text, arguments.help ? "help" : invocation->operands[0]);
        for (size_t i = 0; i < invocation->flag_count; i++)
            tb_text_format(text, " %s(%s)", invocation->flags[i].flag->name,
                           invocation->flags[i].value);
    }
    tb_arguments_free(&arguments);
}

static void expect(const char *line, const char *meaning)
{
    struct tb_text text = {0};

    describe(line, &text);
    CHECK_TEXT(tb_text_string(&text), meaning);
    tb_text_free(&text);
}

static void flags_may_stand_anywhere_and_in_either_form(void)
{
    expect("-c a.ini --key send send job --wait", "job config(a.ini) key(send) wait()");
    expect("send --data=a=b job --data c= -cx", "job data(a=b) data(c=) config(x)");
    expect("send --key --wait -", "- key(--wait)");
    expect("send --key= -- --wait", "--wait key()");
    expect("send -h", "help help()");
}

static void wrong_usage_is_named(void)
{
    expect("sned job", "unknown command 'sned'; did you mean 'send'?");
    expect("--json", "a command is needed");
    expect("send", "'send' needs JOB");
    expect("send a b", "'send' has no use for 'b'");
    expect("send a -wait", "unknown flag '-wait'; did you mean '--wait'?");
    expect("send a --key", "--key needs a value: KEY");
    expect("send a --wait=no", "--wait takes no value");
    expect("send a --key 1 --key 2", "--key may be given only once");
}

TESTS(TEST(flags_may_stand_anywhere_and_in_either_form), TEST(wrong_usage_is_named));
