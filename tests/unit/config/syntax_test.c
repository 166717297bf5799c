/* Files as people save and type them, includes, and how errors are told. */
#include "fixture.h"

#include "config/syntax/lines.h"
#include "util/basics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOB "[job a]\nplugin = probe\n"

static void the_way_a_file_is_saved_changes_nothing(void)
{
    static const char *const files[] = {
        "[job a]\nplugin = probe\ntext = Hi\nretry_delay = 5s\nretries = 2\n",
        "\xEF\xBB\xBF[job a]\r\nplugin = probe\r\ntext = Hi\r\nretry_delay = 5s\r\nretries = 2",
        "[job a]\rplugin = probe\rtext = Hi\rretry_delay = 5s\rretries = 2\r",
        "  [ job  a ]\n\tplugin=probe\n    text\t=\tHi  \n      retry_delay = 5s\n retries = 2\n",
        "[JOB a]\nPlugin = probe\nTEXT = Hi\nRetry-Delay = 5s\nretries = +2\n",
        "#\n[job \"a\"] ;\n;\nplugin='probe' #\ntext=\"Hi\" ;\nretry_delay=5s ;\nretries=\"2\"",
        "\u00a0[job a]\nplugin=probe\ntext\u00a0=\u00a0Hi\nretry_delay=5s\nretries=2",
        "[job a]\nplugin: probe\ntext: Hi\nretry_delay : 5s\nretries: 2\n",
    };

    for (size_t i = 0; i < TB_COUNT(files); i++) {
        set_up();
        if (CHECK_INT(load(files[i]), 0)) {
            CHECK_TEXT(fixture.options, "Hi|||0");
            CHECK_INT(spec_of("a")->retry_delay, 5 * TICKBOX_SECOND);
            CHECK_INT(spec_of("a")->retries, 2);
        }
        CHECK_TEXT(logged(), "");
        tear_down();
    }
}

static void each_type_of_text_keeps_what_it_should(void)
{
    static const struct {
        const char *line;
        const char *options;
        bool warns;
    } cases[] = {
        {"raw = \"a\" ; b # c", "|\"a\" ; b # c||0", false},
        {"raw: A=1 b", "|A=1 b||0", false},
        {"text = a ; b", "a ; b|||0", true},
        {"text = a;b#c", "a;b#c|||0", false},
        {"text = \" a ; b \"", " a ; b |||0", false},
        {"text = 'say \"hi\"' # c", "say \"hi\"|||0", false},
        {"text = \"a\" and \"b\"", "\"a\" and \"b\"|||0", false},
        {"text = 'tis", "'tis|||0", false},
        {"text =", "|||0", false},
        {"file = /a b ; c", "||/a b|0", false},
        {"number = 7 # c", "|||7", false},
        {"ENV.My-Name:x = a=b", "|||0|My-Name:x=a=b", false},
    };
    char text[200];

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        set_up();
        snprintf(text, sizeof text, JOB "%s\n", cases[i].line);
        CHECK_INT(load(text), 0);
        CHECK_TEXT(fixture.options, cases[i].options);
        CHECK_INT(strstr(logged(), "main.ini:3: text: what follows") != NULL, cases[i].warns);
        tear_down();
    }
}

static void long_lines_and_names_are_kept_whole(void)
{
    struct tb_text text = {0};
    char name[302];

    set_up();
    for (int length = 180; length < 220; length++) {
        tb_text_reset(&text);
        tb_text_format(&text, "; %0*d x = 1\n" JOB "raw = %0*d\n", length, 0, length, 0);
        CHECK_INT(load(text.bytes), 0);
        CHECK_INT(strlen(fixture.options), length + 4);
    }

    tb_text_reset(&text);
    tb_text_format(&text, "[job %0301d]\nplugin = probe\n", 1);
    tb_text_format(&text, "[job %0301d]\nplugin = probe\nraw = %0100000d\n", 2, 0);
    CHECK_INT(load(text.bytes), 0);
    CHECK_INT(strlen(fixture.options), 100004);
    snprintf(name, sizeof name, "%0301d", 1);
    CHECK(spec_of(name));

    tb_text_format(&text, "text = %0*d\n", TB_MAX_LINE_BYTES, 0);
    CHECK_INT(load(text.bytes), -EINVAL);
    CHECK_CONTAINS(fixture.error.message, "main.ini:6: the line is longer than");
    tb_text_free(&text);
    tear_down();
}

static void bad_syntax_is_refused_with_its_line(void)
{
    static const struct refusal refusals[] = {
        {"plugin = probe\n", ":1: a key must follow a header"},
        {"[job a\n", ":1: the header lacks"},
        {"[job a] junk\nplugin = probe\n", ":1: only a comment may follow"},
        {"[jbo a]\n", ":1: unknown kind of section \"jbo\"; did you mean \"job\"?"},
        {"[backup]\n", "a job begins with [job NAME]"},
        {"[]\n", ":1: unknown kind of section"},
        {"[job]\n", ":1: the section needs a name"},
        {"[store main]\n", ":1: [store] takes no name"},
        {"[job a\033b]\n", ":1: a name cannot have"},
        {"[job a]\n", ":1: the job needs the key"},
        {"[job a]\nplugin = nonesuch\nevry = 1s\n", ":3: unknown key \"evry\"; did you mean"},
        {"[job a]\ncomand = ls\n", ":2: unknown key \"comand\"; did you mean \"command\"?"},
        {JOB JOB, ":3: [job a] is repeated; the first is at"},
        {"[scheduler]\n[scheduler]\n", ":2: [scheduler] is repeated"},
        {JOB "text = a\nTEXT = b\n", ":4: text: repeated; it is first set on line 3"},
        {JOB "raw = a \\\n  b\n", ":4: expected KEY = VALUE"},
        {JOB "raw = a \\\n  --b=c\n", "a value of several lines stands between"},
        {JOB "at 12:30", ":3: expected KEY = VALUE"},
        {JOB "= 1\n", ":3: expected a key"},
        {JOB "evry = 5s\n", ":3: unknown key \"evry\"; did you mean \"every\"?"},
        {JOB "txet = a\n", "did you mean \"text\"?"},
        {JOB "env = A=1\n", ":3: env: write env.NAME = VALUE"},
        {JOB "data = 1\n", ":3: data: write data.NAME = VALUE"},
        {JOB "socket = s\n", ":3: socket: not a key of [job], but of [scheduler]"},
        {JOB "every =\n", ":3: every: the value is missing"},
        {JOB "every = ; 5s\n", ":3: every: the value is missing"},
    };

    check_refusals(refusals, TB_COUNT(refusals));
}

static void what_is_no_text_file_is_refused(void)
{
    FILE *const file = fopen(scratch_path("nul.ini"), "w");

    REQUIRE(file && fwrite(JOB "text = a\0b\n", 1, strlen(JOB) + 11, file) > 0 &&
            fclose(file) == 0);
    set_up();
    CHECK_INT(tickbox_config_load(fixture.scheduler, scratch_path("nul.ini"), NULL), -EINVAL);
    CHECK_CONTAINS(logged(), "nul.ini:3: a NUL byte");
    CHECK_INT(tickbox_config_load(fixture.scheduler, scratch_path("."), NULL), -EINVAL);
    CHECK_CONTAINS(logged(), "it is a directory");
    CHECK_INT(tickbox_config_load(fixture.scheduler, scratch_path("none.ini"), NULL), -EINVAL);
    CHECK_CONTAINS(logged(), "none.ini: cannot read the file: No such file");
    tear_down();
}

static void all_errors_are_told_in_the_order_of_the_file(void)
{
    set_up();
    CHECK_INT(load("[trigger t]\njob = b\nevery = 1s\n" JOB "number = x\nretries = y\n"), -EINVAL);

    const char *const first = strstr(logged(), ":2: job: there is no job \"b\"");
    const char *const second = strstr(logged(), ":6: number:");
    const char *const third = strstr(logged(), ":7: retries:");

    CHECK(first && second && third && first < second && second < third);
    CHECK_INT(strncmp(fixture.error.message, logged(), strlen(logged()) - 1), 0);
    tear_down();
}

static void a_flood_of_errors_is_counted_and_ends(void)
{
    struct tb_text text = {0};

    set_up();
    for (int i = 0; i < 5000; i++)
        tb_text_add(&text, "nonsense\n");
    CHECK_INT(load(text.bytes), -EINVAL);
    CHECK_CONTAINS(fixture.error.message, "\nand 99");
    CHECK_CONTAINS(logged(), "stopped after 1000 errors");
    tb_text_free(&text);
    tear_down();
}

static void secrets_are_never_quoted(void)
{
    set_up();
    CHECK_INT(load(JOB "pin = hunter2\npn = hunter2\npin hunter2\nurl db://u:hunter2@h?a=b\n"
                       "env.A hunter2=b\n"),
              -EINVAL);
    CHECK_CONTAINS(logged(), ":6: unknown key \"url...\"");
    CHECK(!strstr(logged(), "hunter2"));
    tear_down();
}

static void includes_and_paths_are_relative_to_their_own_file(void)
{
    char expected[1024];

    REQUIRE(mkdir(scratch_path("d[1]"), 0700) == 0 && mkdir(scratch_path("d[1]/e"), 0700) == 0);
    scratch_file("d[1]/first.ini", "[scheduler]\ninclude = e/*.ini, *.ini, gone/*.ini\n");
    scratch_file("d[1]/e/2.ini", "[job b]\nplugin = probe\nfile = ./state\n");
    scratch_file("d[1]/e/1.ini", JOB "on_success = b\n");
    scratch_file("d[1]/e/1.ini~", "not read");

    set_up();
    CHECK_INT(tickbox_config_load(fixture.scheduler, scratch_path("d[1]/first.ini"), NULL), 0);
    snprintf(expected, sizeof expected, "||%s|0", scratch_path("d[1]/e/state"));
    CHECK_TEXT(fixture.options, expected);
    CHECK(spec_of("a"));
    CHECK_CONTAINS(logged(), "first.ini:2: include: there is no folder");
    tear_down();
}

static void a_bad_include_is_refused(void)
{
    static const struct refusal refusals[] = {
        {"[scheduler]\ninclude = none.ini\n", "none.ini: cannot read the file"},
        {"[scheduler]\ninclude = back.ini\n", "back.ini:2: include:"},
        {"[scheduler]\ninclude = .\n", "it is a directory"},
        {"[scheduler]\ninclude = job.ini\n" JOB, "job.ini:1: [job a] is repeated"},
        {"[scheduler]\nnode = a\ninclude = node.ini\n", "node.ini:2: node: repeated"},
    };

    scratch_file("back.ini", "[scheduler]\ninclude = main.ini\n");
    scratch_file("node.ini", "[scheduler]\nnode = b\n");
    scratch_file("job.ini", JOB);
    check_refusals(refusals, TB_COUNT(refusals));
}

static void only_root_refuses_a_world_writable_file(void)
{
    const int expected = geteuid() == 0 ? -EINVAL : 0;

    set_up();
    REQUIRE(chmod(scratch_file("open.ini", JOB), 0666) == 0);
    CHECK_INT(tickbox_config_load(fixture.scheduler, scratch_path("open.ini"), NULL), expected);
    CHECK_INT(load("[scheduler]\ninclude = op*.ini\n"), expected);
    CHECK_INT(strstr(logged(), "open.ini: the file is world-writable") != NULL, expected < 0);
    tear_down();
}

static void only_root_refuses_what_anyone_could_have_put_in_a_folder(void)
{
    const bool root = geteuid() == 0;

    set_up();
    REQUIRE(mkdir(scratch_path("drop"), 0700) == 0 && chmod(scratch_path("drop"), 01777) == 0);
    scratch_file("drop/a.ini", JOB);
    REQUIRE(!root || chown(scratch_path("drop/a.ini"), 1, 1) == 0);
    CHECK_INT(tickbox_config_load(fixture.scheduler, scratch_path("drop/a.ini"), NULL), 0);

    REQUIRE(chmod(scratch_path("drop"), 0777) == 0);
    CHECK_INT(tickbox_config_reload(fixture.scheduler, NULL), root ? -EINVAL : 0);
    CHECK_INT(strstr(logged(), "its folder is world-writable") != NULL, root);
    tear_down();
}

static void an_include_that_is_no_regular_file_is_refused_at_once(void)
{
    set_up();
    REQUIRE(mkfifo(scratch_path("stray.fifo"), 0600) == 0);
    CHECK_INT(load("[scheduler]\ninclude = *.fifo\n"), -EINVAL);
    CHECK_CONTAINS(logged(), "stray.fifo: it is a FIFO");
    CHECK_INT(load("[scheduler]\ninclude = /dev/zero\n"), -EINVAL);
    CHECK_CONTAINS(logged(), "it is a device");

    REQUIRE(symlink("/dev/null", scratch_path("masked.conf")) == 0);
    CHECK_INT(load("[scheduler]\ninclude = masked.conf\n"), 0);
    tear_down();
}

static void defaults_too_large_for_their_jobs_are_refused(void)
{
    struct tb_text text = {0};

    set_up();
    tb_text_add(&text, "[defaults]\nplugin = probe\n");
    for (int i = 0; i < 1000; i++)
        tb_text_format(&text, "env.V%d = x\n", i);
    for (int i = 0; i < 1000; i++)
        tb_text_format(&text, "[job j%d]\n", i);
    CHECK_INT(load(tb_text_string(&text)), -EINVAL);
    CHECK_CONTAINS(logged(), "main.ini:1: 1001 keys of");
    tb_text_free(&text);
    tear_down();
}

static void the_socket_can_be_read_from_a_broken_file(void)
{
    char *socket = NULL;

    CHECK_INT(tb_config_read_socket(
                  scratch_file("a.ini", "?\n[scheduler]\nsocket = s ; c\n[jbo]\n"), &socket, NULL),
              0);
    CHECK_TEXT(socket, scratch_path("s"));
    free(socket);
    CHECK_INT(tb_config_read_socket(scratch_file("b.ini", JOB), &socket, NULL), 0);
    CHECK(!socket);
    CHECK_INT(tb_config_read_socket(scratch_path("c.ini"), &socket, NULL), -EINVAL);
}

TESTS(TEST(the_way_a_file_is_saved_changes_nothing), TEST(each_type_of_text_keeps_what_it_should),
      TEST(long_lines_and_names_are_kept_whole), TEST(bad_syntax_is_refused_with_its_line),
      TEST(what_is_no_text_file_is_refused), TEST(all_errors_are_told_in_the_order_of_the_file),
      TEST(a_flood_of_errors_is_counted_and_ends), TEST(secrets_are_never_quoted),
      TEST(includes_and_paths_are_relative_to_their_own_file), TEST(a_bad_include_is_refused),
      TEST(only_root_refuses_a_world_writable_file),
      TEST(only_root_refuses_what_anyone_could_have_put_in_a_folder),
      TEST(an_include_that_is_no_regular_file_is_refused_at_once),
      TEST(defaults_too_large_for_their_jobs_are_refused),
      TEST(the_socket_can_be_read_from_a_broken_file));
