/* Variables, values of several lines, and keys that yield to a plugin's option. */
#include "fixture.h"

#include "config/syntax/lines.h"
#include "config/syntax/variables.h"
#include "util/basics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JOB "[job a]\nplugin = probe\n"

struct example {
    const char *lines;
    const char *options;
};

static void set_variables(void)
{
    REQUIRE(setenv("WORD", "hi", 1) == 0 && setenv("EMPTY", "", 1) == 0 &&
            setenv("SEVEN", "7", 1) == 0 && setenv("ODD", "\"a\" ; ${WORD} # b", 1) == 0 &&
            unsetenv("UNSET") == 0);
}

static void check_examples(const struct example *examples, size_t count)
{
    char text[300];

    for (size_t i = 0; i < count; i++) {
        set_up();
        snprintf(text, sizeof text, JOB "%s", examples[i].lines);
        CHECK_INT(load(text), 0);
        CHECK_TEXT(fixture.options, examples[i].options);
        CHECK_TEXT(logged(), "");
        tear_down();
    }
}

static void variables_are_replaced_in_all_but_a_command(void)
{
    static const struct example examples[] = {
        {"text = ${WORD}, ${WORD}${SEVEN}}", "hi, hi7}|||0"},
        {"text = '${WORD} ' # c", "hi |||0"},
        {"text = <${EMPTY}>", "<>|||0"},
        {"text = ${UNSET:-a b}|${EMPTY:-c}|${WORD:-d}|${UNSET:-}", "a b|c|hi||||0"},
        {"text = ${UNSET:-${EMPTY:-${WORD}!}} ${WORD:-${UNSET}}", "hi! hi|||0"},
        {"text = $${WORD} $$ 5$ $${", "${WORD} $$ 5$ ${|||0"},
        {"text = ${ODD}", "\"a\" ; ${WORD} # b|||0"},
        {"raw = ${UNSET} $${WORD} ${", "|${UNSET} $${WORD} ${||0"},
        {"file = ${UNSET:-/var}/${WORD} ; ${UNSET}", "||/var/hi|0"},
        {"number = ${SEVEN}\nenv.A = ${WORD}", "|||7|A=hi"},
    };

    set_variables();
    check_examples(examples, TB_COUNT(examples));
}

static void our_own_keys_and_includes_take_variables(void)
{
    set_variables();
    set_up();
    scratch_file("hi.ini", JOB "every = ${SEVEN}s\nretries = ${SEVEN}\ndata.x = ${ODD}\n");
    if (CHECK_INT(load("[scheduler]\ninclude = ${WORD}.ini\nplugin_path = ${UNSET:-/a}:/b\n"), 0)) {
        CHECK_TEXT(words_of("a", 0), "every 7 seconds");
        CHECK_INT(spec_of("a")->retries, 7);
        CHECK_TEXT(tb_pairs_get(spec_of("a")->data, "x"), getenv("ODD"));
        CHECK_TEXT(tb_config_settings(fixture.scheduler).plugin_path, "/a:/b");
    }
    tear_down();
}

static void only_an_empty_default_lets_a_variable_leave_a_key_out(void)
{
    set_variables();
    set_up();
    REQUIRE(load(JOB "group = ${UNSET:-}\n") == 0);
    CHECK(!spec_of("a")->group);
    CHECK_INT(load("[defaults]\ntimeout = 1h\n" JOB "timeout = ${EMPTY}\n"), -EINVAL);
    CHECK_CONTAINS(logged(), "timeout: the value is missing, as its variable is empty");
    tear_down();
}

static void code_has_no_variables(void)
{
    const char *const settings[] = {"plugin=probe", "text=${WORD} $${", "data.x=${UNSET}", NULL};

    set_variables();
    set_up();
    if (CHECK_INT(tickbox_job_add(fixture.scheduler, "a", settings, NULL), 0)) {
        CHECK_TEXT(fixture.options, "${WORD} $${|||0");
        CHECK_TEXT(tb_pairs_get(spec_of("a")->data, "x"), "${UNSET}");
    }
    tear_down();
}

static void a_bad_variable_is_one_error_that_quotes_no_value(void)
{
    static const char *const keys[] = {"text", "file", "env.A", "cron", "retries", "description"};
    static const struct refusal values[] = {
        {"secret${UNSET}", "the environment has no variable UNSET"},
        {"secret${", "${NAME} or ${NAME:-DEFAULT}"},
        {"secret${}", "${NAME} or"},
        {"${WORD:?secret}", "${NAME} or"},
        {"${WORD-secret}", "${NAME} or"},
        {"${WORD:-secret", "${NAME} or"},
        {"${1secret}", "${NAME} or"},
    };
    char text[200];

    set_variables();
    set_up();
    for (size_t i = 0; i < TB_COUNT(keys) * TB_COUNT(values); i++) {
        const struct refusal *const value = &values[i / TB_COUNT(keys)];

        snprintf(text, sizeof text, JOB "%s = %s\n", keys[i % TB_COUNT(keys)], value->text);
        CHECK_INT(load(text), -EINVAL);
        CHECK_CONTAINS(fixture.error.message, "main.ini:3: ");
        CHECK_CONTAINS(fixture.error.message, value->message);
        CHECK(!strchr(fixture.error.message, '\n') && !strstr(logged(), "secret"));
    }
    tear_down();
}

static void variables_are_bounded_in_depth_and_size(void)
{
    struct tb_text text = {0};
    struct tb_text result = {0};
    tickbox_error error;

    set_variables();
    for (int i = 0; i <= TB_MAX_VARIABLE_DEPTH; i++)
        tb_text_add(&text, "${UNSET:-");
    CHECK_INT(tb_variables_expand(text.bytes, &result, &error), -EINVAL);
    CHECK_CONTAINS(error.message, "nested more than");

    tb_text_reset(&text);
    for (size_t size = 0; size <= TB_MAX_LINE_BYTES; size += strlen("\"a\" ; ${WORD} # b"))
        tb_text_add(&text, "${ODD}");
    CHECK_INT(tb_variables_expand(text.bytes, &result, &error), -EINVAL);
    CHECK_CONTAINS(error.message, "is longer than");
    tb_text_free(&text);
    tb_text_free(&result);
}

static void reading_the_store_needs_no_variables_of_jobs(void)
{
    set_variables();
    set_up();
    CHECK_INT(load_for(TB_PURPOSE_INSPECT, JOB "env.TOKEN = ${UNSET}\n"), 0);
    tear_down();
}

static void a_block_is_the_lines_up_to_its_word(void)
{
    static const struct example examples[] = {
        {"raw = <<END\na\n\n  # b ; c\n[d]\ne = \"f\" \nEND\nnumber = 1",
         "|a\n\n  # b ; c\n[d]\ne = \"f\" ||1"},
        {"raw = <<END\r\na\r\nb\r\nEND \r\n", "|a\nb||0"},
        {"  raw = <<END\n  a\n    b\n c\n  END", "|a\n  b\nc||0"},
        {"raw = <<- 'EOF' # c\nEND\nEOF2\neof\nEOF", "|END\nEOF2\neof||0"},
        {"raw = <<END\ncat <<EOF\n${UNSET}\nEOF\nEND", "|cat <<EOF\n${UNSET}\nEOF||0"},
        {"text = <<END\n\"${WORD}\" # c\nEND", "\"hi\" # c|||0"},
        {"raw = <<END\nEND", "|||0"},
        {"raw = <<<word cat\ntext = \"<<END\"", "<<END|<<<word cat||0"},
    };

    set_variables();
    check_examples(examples, TB_COUNT(examples));
}

static void a_block_without_its_end_is_refused(void)
{
    static const struct refusal refusals[] = {
        {JOB "raw = <<END\na\n", "main.ini:3: <<END is not closed"},
        {JOB "raw = <<END\na\n[job b]\nplugin = probe\nraw = <<END\nb\nEND\n",
         "main.ini:3: <<END is not closed"},
        {JOB "raw = <<END\na\nEND\nretries = x\n", "main.ini:6: retries"},
        {JOB "raw = cat <<END\na\nEND\n", "main.ini:4: expected KEY = VALUE or [SECTION]; a value "
                                          "of several lines stands between KEY = <<END"},
    };

    check_refusals(refusals, TB_COUNT(refusals));
}

static int64_t seen_by_plugin;

static int note_option(const tickbox_host *host, void *instance, const char *name,
                       tickbox_error *error)
{
    (void)host;
    (void)name;
    (void)error;
    seen_by_plugin = *(const int64_t *)instance;
    return 0;
}

static int do_nothing(const tickbox_host *host, void *instance, tickbox_run *run)
{
    (void)host;
    (void)instance;
    (void)run;
    return 0;
}

static void a_new_key_yields_to_an_option_of_its_name(void)
{
    static const tickbox_option options[] = {
        {"description", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_REQUIRED, 0, NULL, "a number"},
        {"lock", TICKBOX_OPTION_BOOLEAN, 0, sizeof(int64_t), NULL, "a switch"},
        TICKBOX_OPTIONS_END,
    };
    static const tickbox_job_functions functions = {.run = do_nothing};
    static const tickbox_plugin plugin = {TICKBOX_ABI_VERSION,
                                          sizeof plugin,
                                          TICKBOX_PLUGIN_JOB,
                                          "older",
                                          "had the word first",
                                          2 * sizeof(int64_t),
                                          options,
                                          note_option,
                                          NULL,
                                          &functions,
                                          NULL,
                                          NULL};

    set_up();
    REQUIRE(tickbox_plugin_register(fixture.scheduler, &plugin, NULL) == 0);

    /* As our own free text, this would keep its comment and draw a warning. */
    REQUIRE(load(JOB "description = Ours\n[job b]\nplugin = older\ndescription = 5 # c\n") == 0);
    CHECK_TEXT(spec_of("a")->description, "Ours");
    CHECK(!spec_of("b")->description);
    CHECK_INT(seen_by_plugin, 5);
    CHECK_TEXT(logged(), "");

    REQUIRE(load(JOB "lock = db\n[job b]\nplugin = older\ndescription = 5\nlock = yes\n") == 0);
    CHECK(spec_of("a")->locks);
    CHECK(!spec_of("b")->locks);

    REQUIRE(load("[defaults]\ndescription = 6\n" JOB "[job b]\nplugin = older\n") == 0);
    CHECK_TEXT(spec_of("a")->description, "6");
    CHECK(!spec_of("b")->description);
    CHECK_INT(seen_by_plugin, 6);

    CHECK_INT(load(JOB "description = 5 # c\n"), 0);
    CHECK_CONTAINS(logged(), "main.ini:3: description: what follows");
    CHECK_INT(load(JOB "description =\n"), -EINVAL);
    CHECK_INT(load("[defaults]\ndescription = ${\n"), -EINVAL);
    CHECK_INT(load("[defaults]\ndescription = a\n" JOB "description =\n"), 0);
    CHECK(!spec_of("a")->description);
    tear_down();
}

TESTS(TEST(variables_are_replaced_in_all_but_a_command),
      TEST(our_own_keys_and_includes_take_variables),
      TEST(only_an_empty_default_lets_a_variable_leave_a_key_out), TEST(code_has_no_variables),
      TEST(a_bad_variable_is_one_error_that_quotes_no_value),
      TEST(variables_are_bounded_in_depth_and_size),
      TEST(reading_the_store_needs_no_variables_of_jobs), TEST(a_block_is_the_lines_up_to_its_word),
      TEST(a_block_without_its_end_is_refused), TEST(a_new_key_yields_to_an_option_of_its_name));
