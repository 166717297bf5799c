/* Finding, loading and refusing plugins, and checking their options. */
#include "plugin/plugins.h"
#include "unit/plugin/stage.h"
#include "util/basics.h"
#include "util/nearest.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static tickbox_scheduler *scheduler;
static const struct tb_plugin *found;
static tickbox_error error;

static int find(const char *name, const char *search_path)
{
    error.message[0] = '\0';
    return tb_plugins_find(scheduler, name, TICKBOX_PLUGIN_JOB, search_path, &found, &error);
}

static void check_refused(const char *path, const char *cause)
{
    CHECK(find(path, NULL) < 0);
    CHECK_CONTAINS(error.message, path);
    CHECK_CONTAINS(error.message, cause);
}

static off_t size_of_print(void)
{
    struct stat status;

    REQUIRE(stat(build_path("jobs/.libs/print.so"), &status) == 0);
    return status.st_size;
}

/* Copies the start of print.so, and fills up with zeros to `size`. */
static const char *copy_print(const char *name, off_t copied, off_t size)
{
    const char *const path = scratch_path(name);
    const int source = open(build_path("jobs/.libs/print.so"), O_RDONLY | O_CLOEXEC);
    const int copy = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

    REQUIRE(sendfile(copy, source, NULL, (size_t)copied) == copied && ftruncate(copy, size) == 0);
    REQUIRE(close(source) == 0 && close(copy) == 0);
    return path;
}

static void a_file_that_is_no_plugin_is_named_with_the_cause(void)
{
    scheduler = stage_open(NULL);
    REQUIRE(mkfifo(scratch_path("pipe.so"), 0600) == 0);

    check_refused(scratch_path("absent.so"), "No such file");
    check_refused("./absent.so", "No such file");
    check_refused(scratch_file("empty.so", ""), "empty");
    check_refused(scratch_file("text.so", "int main;\n"), "no shared object");
    check_refused(scratch_path("."), "no regular file");
    check_refused(scratch_path("pipe.so"), "no regular file");
    check_refused(build_path("tests/plugins/.libs/no_export.so"), "tickbox_plugin_describe");
    check_refused(build_path("tests/plugins/.libs/unresolved.so"), "from_a_missing_library");
    check_refused(build_path("plugins/executors/.libs/thread-pool.so"),
                  "is an executor plugin, not a job plugin");
    check_refused(build_path("tests/plugins/.libs/future_abi.so"), "ABI version 42");
    CHECK_CONTAINS(error.message, "this tickbox's ABI version 2");
    stage_close();
}

static void a_half_copied_file_is_refused_and_loads_once_it_is_whole(void)
{
    const off_t size = size_of_print();

    scheduler = stage_open(NULL);
    for (off_t copied = 10; copied < size; copied += size / 50)
        check_refused(copy_print("half.so", copied, copied), "truncated");
    check_refused(copy_print("half.so", size - 1, size - 1), "truncated");
    check_refused(copy_print("half.so", size / 4, size), "still being copied");

    CHECK_INT(find(copy_print("half.so", size, size), NULL), 0);
    stage_close();
}

static void only_root_refuses_what_anyone_could_have_written(void)
{
    const char *const file = copy_print("open.so", size_of_print(), size_of_print());
    const char *const other = copy_print("exposed.so", size_of_print(), size_of_print());
    const int expected = geteuid() == 0 ? -EPERM : 0;

    scheduler = stage_open(NULL);
    REQUIRE(chmod(file, 0666) == 0);
    CHECK_INT(find(file, NULL), expected);
    CHECK_CONTAINS(error.message, expected ? "world-writable plugin" : "");

    REQUIRE(chmod(scratch_path("."), 0777) == 0);
    CHECK_INT(find(other, NULL), expected);
    CHECK_CONTAINS(error.message, expected ? "world-writable folder" : "");

    REQUIRE(chmod(scratch_path("."), 01777) == 0);
    CHECK_INT(find(other, NULL), 0);
    stage_close();
}

static void an_unknown_name_gets_the_nearest_and_the_folders(void)
{
    scheduler = stage_open(NULL);
    CHECK_INT(find("pritn", "/nowhere"), -ENOENT);
    CHECK_CONTAINS(error.message, "did you mean \"print\"?");
    CHECK_CONTAINS(error.message, "no pritn.so in /nowhere:");

    CHECK_INT(find("teleport", NULL), -ENOENT);
    CHECK(!strstr(error.message, "did you mean"));
    CHECK_INT(find("print.so", NULL), -ENOENT);
    CHECK_CONTAINS(error.message, "./print.so");
    stage_close();
}

static const char *nearest_to(const char *typed)
{
    static const char *const known[] = {"at", "end", "every", "kill_after", "retries"};
    struct tb_nearest nearest = {.typed = typed};

    for (size_t i = 0; i < TB_COUNT(known); i++)
        tb_nearest_offer(&nearest, known[i]);
    return nearest.name;
}

static void a_name_is_near_when_a_few_slips_explain_it(void)
{
    CHECK_TEXT(nearest_to("evrey"), "every");
    CHECK_TEXT(nearest_to("retrys"), "retries");
    CHECK_TEXT(nearest_to("KILL-AFTR"), "kill_after");
    CHECK_TEXT(nearest_to("colour"), NULL);
    CHECK_TEXT(nearest_to(""), NULL);
}

static void the_search_path_comes_first_and_a_lookup_is_remembered(void)
{
    const char *const path = copy_print("sleep.so", size_of_print(), size_of_print());
    char *const folder = strndup(path, (size_t)(strrchr(path, '/') - path));

    scheduler = stage_open(NULL);
    REQUIRE(find("sleep", folder) == 0);
    CHECK_TEXT(found->path, path);

    const struct tb_plugin *const first = found;
    REQUIRE(unlink(path) == 0);
    CHECK(find("sleep", folder) == 0 && found == first);
    CHECK(find(path, NULL) == 0 && found == first);

    REQUIRE(find("sleep", "::/nowhere:") == 0);
    CHECK_TEXT(found->descriptor->name, "sleep");
    free(folder);
    stage_close();
}

static int succeed(const tickbox_host *host, void *instance, tickbox_run *run)
{
    (void)instance;
    return host->print(run, "built in");
}

static const tickbox_job_functions functions = {.run = succeed};
static const tickbox_plugin sound = {
    .abi_version = TICKBOX_ABI_VERSION,
    .size = sizeof sound,
    .kind = TICKBOX_PLUGIN_JOB,
    .name = "print",
    .instance_size = sizeof(int64_t),
    .functions = &functions,
};

static void a_registered_plugin_wins_over_a_file_but_cannot_be_isolated(void)
{
    scheduler = stage_open(NULL);
    CHECK_INT(tickbox_plugin_register(scheduler, &sound, NULL), 0);
    CHECK_INT(tickbox_plugin_register(scheduler, &sound, NULL), -EEXIST);

    stage_add("own", PAIRS("plugin=print"));
    CHECK_INT(stage_run("own")->outcome, TICKBOX_OUTCOME_OK);
    CHECK_TEXT(stage_output(), "built in\n");

    CHECK_INT(tickbox_job_add(scheduler, "boxed", PAIRS("plugin=print", "isolate=yes"), &error),
              -EINVAL);
    CHECK_CONTAINS(error.message, "file");
    stage_close();
}

static void check_invalid(const tickbox_plugin *descriptor, const char *cause)
{
    CHECK_INT(tickbox_plugin_register(scheduler, descriptor, &error), -EINVAL);
    CHECK_CONTAINS(error.message, cause);
}

static void a_faulty_descriptor_is_refused(void)
{
    static const struct {
        tickbox_option options[3];
        const char *cause;
    } faults[] = {
        {{{"Loud", TICKBOX_OPTION_TEXT, 0, 0, NULL, NULL}}, "a-z"},
        {{{"odd", (tickbox_option_type)99, 0, 0, NULL, NULL}}, "99"},
        {{{"far", TICKBOX_OPTION_INTEGER, 0, 1, NULL, NULL}}, "outside the instance"},
        {{{"far", TICKBOX_OPTION_BOOLEAN, 0, SIZE_MAX, NULL, NULL}}, "outside the instance"},
        {{{"n", TICKBOX_OPTION_INTEGER, 0, 0, "many", NULL}}, "its default"},
        {{{.name = "n"}, {.name = "n"}}, "twice"},
    };
    tickbox_plugin faulty[] = {sound, sound, sound, sound, sound, sound};

    scheduler = stage_open(NULL);
    check_invalid(NULL, "no descriptor");
    faulty[0].size = 8;
    check_invalid(&faulty[0], "size");
    faulty[1].name = NULL;
    check_invalid(&faulty[1], "name");
    faulty[2].kind = (tickbox_plugin_kind)9;
    check_invalid(&faulty[2], "kind");
    faulty[3].functions = NULL;
    check_invalid(&faulty[3], "needs run");
    faulty[4].functions = &(tickbox_job_functions){.run = NULL};
    check_invalid(&faulty[4], "needs run");

    for (size_t i = 0; i < TB_COUNT(faults); i++) {
        faulty[5].options = faults[i].options;
        check_invalid(&faulty[5], faults[i].cause);
    }
    stage_close();
}

struct export
{
    const char *const *columns;
    const char *const *skipped;
    int format;
    tickbox_duration wait;
};

static const tickbox_option export_options[] = {
    {"columns", TICKBOX_OPTION_LIST, 0, offsetof(struct export, columns), "id", NULL},
    {"skipped", TICKBOX_OPTION_LIST, 0, offsetof(struct export, skipped), NULL, NULL},
    {"format", TICKBOX_OPTION_CHOICE, 0, offsetof(struct export, format), "json", NULL},
    {"wait", TICKBOX_OPTION_DURATION, 0, offsetof(struct export, wait), "1m", NULL},
    TICKBOX_OPTIONS_END,
};

static const tickbox_option_rule export_rules[] = {
    TICKBOX_CHOICES("format", "csv, json, json-lines"),
    TICKBOX_RANGE("wait", TICKBOX_SECOND, TICKBOX_HOUR),
    TICKBOX_RULES_END,
};

static int show_export(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct export *const export = instance;

    for (const char *const *column = export->columns; *column; column++)
        host->print(run, "[%s]", *column);
    return host->print(run, "format=%d skips=%d", export->format, *export->skipped != NULL);
}

static int validate_export(const void *instance, tickbox_error *cause)
{
    const struct export *const export = instance;

    (void)snprintf(cause->message, sizeof cause->message, "columns: CSV needs some");
    return export->format == 0 && !*export->columns;
}

static const tickbox_job_functions export_functions = {.run = show_export};
static const tickbox_plugin exporter = {
    .abi_version = TICKBOX_ABI_VERSION,
    .size = sizeof exporter,
    .kind = TICKBOX_PLUGIN_JOB,
    .name = "export",
    .instance_size = sizeof(struct export),
    .options = export_options,
    .functions = &export_functions,
    .rules = export_rules,
    .validate = validate_export,
};

static void choices_lists_and_ranges_are_read_and_validated(void)
{
    static const char *const refusals[][2] = {
        {"format=js", "format: the value must be one of: csv, json, json-lines"},
        {"wait=999ms", "wait: the value must be from 1s to 1h"},
        {"wait=61m", "wait: the value must be from 1s to 1h"},
        {"format=csv", "columns: CSV needs some"},
    };

    scheduler = stage_open(NULL);
    REQUIRE(tickbox_plugin_register(scheduler, &exporter, NULL) == 0);
    stage_add("plain", PAIRS("plugin=export"));
    stage_add("set", PAIRS("plugin=export", "format=JSON-Lines", "wait=1h", "skipped=x",
                           "columns=first name ,age,, city,"));
    stage_run("plain");
    CHECK_TEXT(stage_output(), "[id]\nformat=1 skips=0\n");
    stage_run("set");
    CHECK_TEXT(stage_output(), "[first name]\n[age]\n[city]\nformat=2 skips=1\n");

    for (size_t i = 0; i < TB_COUNT(refusals); i++) {
        CHECK_INT(
            stage_try_to_add("bad", PAIRS("plugin=export", "columns=,", refusals[i][0]), &error),
            -EINVAL);
        CHECK_CONTAINS(error.message, refusals[i][1]);
    }
    stage_close();
}

static void a_faulty_rule_is_refused(void)
{
    static const struct {
        tickbox_option_rule rules[3];
        const char *cause;
    } faults[] = {
        {{TICKBOX_RULES_END}, "needs TICKBOX_CHOICES"},
        {{TICKBOX_CHOICES("format", "csv")}, "its default"},
        {{TICKBOX_CHOICES("format", "json"), TICKBOX_RANGE("columns", 0, 1)}, "needs a number"},
        {{TICKBOX_CHOICES("format", "json"), TICKBOX_RANGE("wait", 2, 1)}, "least bound first"},
        {{TICKBOX_CHOICES("format", "json"), TICKBOX_RANGE("wiat", 1, 2)}, "names no option"},
    };
    tickbox_plugin faulty = exporter;

    scheduler = stage_open(NULL);
    for (size_t i = 0; i < TB_COUNT(faults); i++) {
        faulty.rules = faults[i].rules;
        check_invalid(&faulty, faults[i].cause);
    }

    /* What lies beyond an older plugin's descriptor is not read. */
    faulty.rules = export_rules;
    faulty.size = offsetof(tickbox_plugin, rules);
    check_invalid(&faulty, "needs TICKBOX_CHOICES");
    stage_close();
}

static void a_bad_setting_is_explained_and_a_secret_is_not_quoted(void)
{
    static const char *const cases[][2] = {
        {"number=7x", "number: \"7x\" is not a whole number"},
        {"number=", "number: \"\" is not a whole number"},
        {"number=9223372036854775808", "out of range"},
        {"flag=maybe", "neither yes nor no"},
        {"Time-Span=0", "time_span: the value must be above zero"},
        {"pin=hunter2", "pin: the value is not a valid integer"},
        {"nubmer=1", "unknown option \"nubmer\"; did you mean \"number\"?"},
        {"tag=1", "did you mean \"tag.NAME\"?"},
        {"tag.=1", "unknown option"},
        {"number", "has no value"},
    };

    scheduler = stage_open(NULL);
    REQUIRE(find("probe", NULL) == 0);
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        CHECK_INT(tb_plugin_check_settings(found->descriptor, PAIRS(cases[i][0]), &error), -EINVAL);
        CHECK_CONTAINS(error.message, cases[i][1]);
    }

    REQUIRE(find("command", NULL) == 0);
    CHECK_INT(tb_plugin_check_settings(found->descriptor, NULL, &error), -EINVAL);
    CHECK_CONTAINS(error.message, "\"command\" is required");
    stage_close();
}

TESTS(TEST(a_file_that_is_no_plugin_is_named_with_the_cause),
      TEST(a_half_copied_file_is_refused_and_loads_once_it_is_whole),
      TEST(only_root_refuses_what_anyone_could_have_written),
      TEST(an_unknown_name_gets_the_nearest_and_the_folders),
      TEST(a_name_is_near_when_a_few_slips_explain_it),
      TEST(the_search_path_comes_first_and_a_lookup_is_remembered),
      TEST(a_registered_plugin_wins_over_a_file_but_cannot_be_isolated),
      TEST(a_faulty_descriptor_is_refused), TEST(a_faulty_rule_is_refused),
      TEST(choices_lists_and_ranges_are_read_and_validated),
      TEST(a_bad_setting_is_explained_and_a_secret_is_not_quoted));
