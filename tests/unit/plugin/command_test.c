/* The command job. Every test runs twice: in this process, and isolated. */
#include "unit/plugin/stage.h"
#include "util/basics.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static tickbox_scheduler *scheduler;

/* Makes these settings those of the job "job". */
static void define(const char *const *settings)
{
    (void)tickbox_job_remove(scheduler, "job", NULL);
    stage_add("job", settings);
}

static const tickbox_record *run(const char *const *settings)
{
    define(settings);
    return stage_run("job");
}

static void the_record_has_the_status_the_last_output_and_a_cause(void)
{
    const tickbox_record *record = run(PAIRS("command=printf 'one\\n\\n'; echo two >&2; exit 3"));

    CHECK_TEXT(stage_output(), "one\n\ntwo\n");
    CHECK_TEXT(stage_errors(), "two\n");
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_FAILED);
    CHECK_INT(record->exit_status, 3);
    CHECK_TEXT(record->output, "one\n\ntwo");
    CHECK_TEXT(record->cause, "exit status 3: two");

    record = run(PAIRS("command=true"));
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_OK);
    CHECK_INT(record->exit_status, 0);
    CHECK_TEXT(record->output, NULL);

    CHECK_TEXT(run(PAIRS("command=kill -USR1 $$"))->cause, "killed by SIGUSR1");
    CHECK_CONTAINS(run(PAIRS("command=/no/such/program"))->cause, "not found");
}

static void the_shell_and_the_directory_are_used_or_blamed(void)
{
    run(PAIRS("command=echo ${BASH_VERSION:+bash} $PWD", "shell=bash", "directory=/usr"));
    CHECK_TEXT(stage_output(), "bash /usr\n");

    CHECK_TEXT(run(PAIRS("command=true", "directory=/no/where"))->cause,
               "cannot enter the directory /no/where: No such file or directory");
    CHECK_TEXT(run(PAIRS("command=true", "shell=/no/shell"))->cause,
               "cannot start the shell /no/shell: No such file or directory");
}

static void data_reaches_the_command_only_as_variables(void)
{
    define(PAIRS("command=printf '%s\\n' \"$TICKBOX_JOB\" \"$TICKBOX_KEY\" \"$TICKBOX_DATA_TO_DO\" "
                 "\"[${TICKBOX_CAUSE-unset}]\" \"${TICKBOX_DATA_STALE-unset}\" $Mixed $INHERITED "
                 "$TICKBOX_RUN_ID",
                 "env.Mixed=own", "env.TICKBOX_JOB=forged"));

    stage_begin("job", "'; exit 1 #", PAIRS("to-do=$(exit 1) `exit 1`"));
    const tickbox_record *const record = stage_take_record();
    CHECK_CONTAINS(stage_output(), "job\n'; exit 1 #\n$(exit 1) `exit 1`\n[]\nunset\nown\nyes\n");
    CHECK_CONTAINS(stage_output(), record->id);
}

static void data_too_big_for_a_variable_is_explained(void)
{
    struct tb_text pair = {0};

    tb_text_format(&pair, "big=%*s", 200000, "x");
    define(PAIRS("command=true"));
    stage_begin("job", "key", PAIRS(tb_text_string(&pair)));
    CHECK_CONTAINS(stage_take_record()->cause, "too long");
    tb_text_free(&pair);
}

static void the_command_inherits_nothing_that_it_should_not(void)
{
    const int careless = open("/dev/null", O_RDONLY);

    REQUIRE(careless >= 0 && signal(SIGUSR1, SIG_IGN) != SIG_ERR);
    run(PAIRS("command=cat; ls /proc/$$/fd; [ $(cut -d' ' -f5 /proc/$$/stat) = $$ ] && echo leader;"
              "kill -USR1 $$; echo immune"));
    CHECK_TEXT(stage_output(), "0\n1\n2\nleader\n");
    REQUIRE(close(careless) == 0 && signal(SIGUSR1, SIG_DFL) != SIG_ERR);
}

static void odd_output_is_kept_as_lines(void)
{
    run(PAIRS("command=printf 'dos\\r\\nnul\\0here\\nno newline'"));
    CHECK_TEXT(stage_output(), "dos\nnul?here\nno newline\n");

    /* 10,000 three-byte characters, cut after the last whole one within 16 KiB. */
    const tickbox_record *record = run(PAIRS("command=yes € | head -n 10000 | tr -d '\\n'"));
    CHECK_INT(strlen(stage_output()), 30000 + 2);
    CHECK_INT(strcspn(stage_output(), "\n"), 16383);
    CHECK(record->output && strncmp(record->output, "€", strlen("€")) == 0);

    record = run(PAIRS("command=seq 10000 19999"));
    CHECK_INT(strlen(stage_output()), 10000 * strlen("10000\n"));
    REQUIRE(record->output);
    CHECK_INT(strlen(record->output), 341 * strlen("10000\n") - 1);
    CHECK_CONTAINS(record->output, "19659\n19660\n");
}

static void what_is_left_in_the_background_stays_and_is_heard(void)
{
    char setting[512];

    (void)snprintf(setting, sizeof setting, "env.GATE=%s", scratch_path("gate"));
    REQUIRE(mkfifo(scratch_path("gate"), S_IRWXU) == 0);
    CHECK_INT(run(PAIRS("command=(read word <$GATE; echo $word=7 >&2) &", setting))->outcome,
              TICKBOX_OUTCOME_OK);

    /* Neither the end of its job nor the stopping of another run concerns it. */
    CHECK_INT(run(PAIRS("command=sleep 600", "timeout=50ms"))->outcome, TICKBOX_OUTCOME_TIMED_OUT);

    const int gate = open(scratch_path("gate"), O_WRONLY | O_CLOEXEC);
    REQUIRE(gate >= 0 && dprintf(gate, "late\n") > 0 && close(gate) == 0);
    CHECK_INT(stage_await_number("late="), 7);
    CHECK_TEXT(stage_errors(), "late=7\n");
    REQUIRE(unlink(scratch_path("gate")) == 0);
}

static void a_command_knows_its_attempt_its_trigger_and_its_planned_time(void)
{
    define(PAIRS("command=echo $TICKBOX_ATTEMPT $TICKBOX_TRIGGER $TICKBOX_PLANNED; false",
                 "after=0", "timezone=Asia/Kathmandu", "retries=1", "retry_delay=1ms"));

    const time_t local = stage_take_record()->planned / TICKBOX_SECOND + (5 * 60 + 45) * 60L;
    struct tm fields;
    char expected[64];

    REQUIRE(strftime(expected, sizeof expected, "2 job %FT%T+05:45", gmtime_r(&local, &fields)) >
            0);
    CHECK_TEXT(stage_take_record()->output, expected);
}

static void a_follower_knows_its_parent(void)
{
    stage_add("alarm", PAIRS("command=echo \"$TICKBOX_PARENT_JOB|$TICKBOX_PARENT_KEY|"
                             "$TICKBOX_PARENT_OUTCOME|$TICKBOX_PARENT_EXIT_STATUS|"
                             "$TICKBOX_PARENT_OUTPUT|${TICKBOX_PARENT_RUN_ID-unset}|\""));
    stage_add("backup", PAIRS("command=echo '$(disk) full'; exit 3", "on_failure=alarm"));
    CHECK_TEXT(stage_run("alarm")->output, "||||||");

    stage_begin("backup", "db 1", NULL);
    const char *const id = stage_take_record()->id;
    const char *const output = stage_take_record()->output;
    CHECK_CONTAINS(output, "backup|db 1|failed|3|$(disk) full|");
    CHECK_CONTAINS(output, id);
}

static void exit_statuses_can_be_fine_or_final(void)
{
    static const char *const settings[] = {"command=exit $TICKBOX_DATA_STATUS",
                                           "ok_exit=1, 23-24",
                                           "no_retry_exit=64-78 2",
                                           "retries=1",
                                           "retry_delay=1ms",
                                           NULL};
    static const struct {
        const char *data;
        tickbox_outcome outcome;
        unsigned attempts;
    } cases[] = {
        {"status=0", TICKBOX_OUTCOME_OK, 1},      {"status=24", TICKBOX_OUTCOME_OK, 1},
        {"status=2", TICKBOX_OUTCOME_FAILED, 1},  {"status=70", TICKBOX_OUTCOME_FAILED, 1},
        {"status=25", TICKBOX_OUTCOME_FAILED, 2}, {"status=1", TICKBOX_OUTCOME_OK, 1},
    };

    define(settings);
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        stage_begin("job", cases[i].data, PAIRS(cases[i].data));
        for (unsigned attempt = 1; attempt <= cases[i].attempts; attempt++) {
            const tickbox_record *const record = stage_take_record();

            CHECK_TEXT(record->key, cases[i].data);
            CHECK_INT(record->outcome, cases[i].outcome);
            CHECK_INT(record->attempt, attempt);
        }
    }
}

static void a_false_guard_skips_and_a_broken_one_fails(void)
{
    CHECK_INT(run(PAIRS("command=echo ran", "only_if=test $A = b", "env.A=b"))->outcome,
              TICKBOX_OUTCOME_OK);
    CHECK_TEXT(stage_output(), "ran\n");

    const tickbox_record *record =
        run(PAIRS("command=echo ran", "only_if=echo standby; false", "ok_exit=1"));
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_SKIPPED);
    CHECK_TEXT(record->cause, "only_if was false (exit status 1: standby)");
    CHECK_TEXT(stage_output(), "standby\n");

    record = run(PAIRS("command=echo ran", "only_if=/no/such/guard"));
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_FAILED);
    CHECK_CONTAINS(record->cause, "only_if could not answer (exit status 127");
}

static void the_shell_takes_arguments_a_niceness_and_a_umask(void)
{
    run(PAIRS("command=nice; umask; echo $A", "nice=19", "umask=027", "shell=env 'A=b  c' sh -c"));
    CHECK_TEXT(stage_output(), "19\n0027\nb c\n");
    CHECK_INT(run(PAIRS("command=false | true", "shell=bash -o pipefail"))->exit_status, 1);
}

static void a_bad_value_is_refused_by_name(void)
{
    static const char *const cases[][2] = {
        {"ok_exit=256", "0 to 255"}, {"no_retry_exit=9-3", "0 to 255"},
        {"ok_exit=-1", "0 to 255"},  {"umask=089", "octal"},
        {"nice=20", "-20 to 19"},    {"pass_env=A=b", "only the names"},
        {"shell=sh 'x", "quote"},
    };
    tickbox_error error;

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        CHECK_INT(stage_try_to_add("job", PAIRS("command=true", cases[i][0]), &error), -EINVAL);
        CHECK_CONTAINS(error.message, cases[i][1]);
    }
}

static void an_env_file_is_read_at_each_run_and_never_quoted(void)
{
    static const char *const faults[][2] = {
        {"A=1\nhunter2\n", "line 2: expected NAME=value"},
        {"A='1\n2'\nB=\"hunter2\n", "line 3: a quote is never closed"},
        {"A='hunter'2", "line 1: there is text after the closing quote"},
    };
    char setting[512];

    (void)snprintf(setting, sizeof setting, "env_file=%s",
                   scratch_file("secrets", "\xef\xbb\xbf# Secrets\r\nexport A=p#ss $x # why\r\n\n"
                                           "  B = \"two\r\n\\\"lines\\\"\" # too\nC='\\$'\nD=file\n"
                                           "E=\nINHERITED=first\nINHERITED=last"));
    run(PAIRS("command=printf '[%s]' \"$A\" \"$B\" \"$C\" \"$D\" \"${E-unset}\" $INHERITED",
              setting, "env.D=own"));
    CHECK_TEXT(stage_output(), "[p#ss $x][two\n\"lines\"][\\$][own][][last]\n");

    for (size_t i = 0; i < TB_COUNT(faults); i++) {
        scratch_file("secrets", faults[i][0]);

        const char *const cause = stage_run("job")->cause;
        if (CHECK_CONTAINS(cause, faults[i][1]))
            CHECK(!strstr(cause, "hunter"));
    }
    REQUIRE(unlink(scratch_path("secrets")) == 0);
    CHECK_CONTAINS(stage_run("job")->cause, "secrets: No such file");
}

static void home_is_set_even_if_the_scheduler_has_none(void)
{
    const struct passwd *const self = getpwuid(geteuid());

    REQUIRE(unsetenv("HOME") == 0);
    CHECK_TEXT(run(PAIRS("command=echo $HOME"))->output, self ? self->pw_dir : "/");
}

static const tickbox_record *interrupt(const char *const *settings)
{
    define(settings);
    stage_begin("job", NULL, NULL);

    const pid_t pid = stage_await_number("pid=");
    CHECK_INT(tickbox_job_interrupt(scheduler, "job", NULL), 1);

    const tickbox_record *const record = stage_take_record();
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_CANCELLED);
    CHECK(!is_alive(pid));
    return record;
}

static void a_cancelled_group_gets_term_and_time_to_clean_up(void)
{
    /* The outer shell dies at once. Were the run to wait out kill_after, the test would hang. */
    const tickbox_record *const record =
        interrupt(PAIRS("command=sh -c 'trap \"sleep 0.1; echo tidy; exit\" TERM; echo pid=$$; "
                        "while :; do sleep 0.01; done'; true",
                        "kill_after=1h"));

    CHECK_CONTAINS(record->output, "tidy");
}

static void a_group_that_ignores_term_is_killed(void)
{
    interrupt(PAIRS("command=trap '' TERM; sleep 600 & echo pid=$!; wait", "kill_after=100ms"));
}

static void no_descendant_escapes_by_leaving_the_group(void)
{
    /*
     * The first three heed SIGTERM, so waiting out kill_after would hang the test. Their shells
     * fork nothing once the pid is out, since a process that is born just then may miss SIGTERM.
     */
    interrupt(
        PAIRS("command=timeout 1h sh -c 'echo pid=$$; exec sleep 600'; true", "kill_after=1h"));
    interrupt(PAIRS("command=setsid -f sh -c 'echo pid=$$; exec sleep 600'; exec sleep 600",
                    "kill_after=1h"));
    interrupt(PAIRS("command=setsid -f sh -c 'echo pid=$$; kill -STOP $$'; exec sleep 600",
                    "kill_after=1h"));
    interrupt(
        PAIRS("command=trap '' TERM; setsid -f sh -c 'echo pid=$$; exec sleep 600'; sleep 600",
              "kill_after=100ms"));
    interrupt(PAIRS("only_if=setsid -f sh -c 'echo pid=$$; exec sleep 600' | head -n 1",
                    "command=sleep 600"));
}

static void a_command_dies_with_its_keeper_and_the_next_gets_another(void)
{
    define(PAIRS("command=echo pid=$$ keeper=$PPID; exec sleep 600"));
    stage_begin("job", NULL, NULL);
    REQUIRE(kill(stage_await_number("keeper="), SIGKILL) == 0);
    CHECK_CONTAINS(stage_take_record()->cause, "killed together with its tb-keeper");
    await_death(stage_await_number("pid="));

    /* A keeper that waits for work is in the group of its spawner. */
    run(PAIRS("command=echo keeper=$PPID"));
    const pid_t keeper = stage_await_number("keeper=");
    const pid_t spawner = getpgid(keeper);

    REQUIRE(spawner > 1 && spawner != getpgrp() && kill(-spawner, SIGKILL) == 0);
    await_death(keeper);
    await_death(spawner);
    CHECK_INT(stage_run("job")->outcome, TICKBOX_OUTCOME_OK);
}

static void check_timed_out(const tickbox_record *record, void *unused)
{
    (void)unused;
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_TIMED_OUT);
}

/* Not through the stage's listener, which may fall so far behind that it loses the record. */
static void a_flood_of_output_does_not_keep_a_time_out_away(void)
{
    define(PAIRS("command=yes", "timeout=20ms"));
    CHECK_INT(tickbox_job_run_now(scheduler, "job", check_timed_out, NULL, NULL), 0);
}

static void a_host_that_ignores_sigchld_still_gets_the_status(void)
{
    REQUIRE(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    CHECK_INT(run(PAIRS("command=exit 0"))->outcome, TICKBOX_OUTCOME_OK);
    CHECK_INT(run(PAIRS("command=exit 213"))->exit_status, 213);
    a_cancelled_group_gets_term_and_time_to_clean_up();
    REQUIRE(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
}

static void only_root_runs_a_command_as_another_user(void)
{
    static const char command[] = "command=echo $(id -u; id -ru; id -G) $HOME $USER $LOGNAME "
                                  "${INHERITED-unset} $MINE $PASSED_ON >/dev/stderr";
    const struct passwd *const nobody = getpwnam("nobody");
    char expected[256];

    CHECK_TEXT(run(PAIRS("command=id", "user=no such user"))->cause,
               "cannot run as \"no such user\": there is no such user");
    if (geteuid() != 0) {
        CHECK_CONTAINS(run(PAIRS("command=id", "user=0"))->cause, "only root");
        return;
    }

    REQUIRE(nobody);
    (void)snprintf(expected, sizeof expected, "%u %u %u %s nobody nobody unset own passed\n",
                   nobody->pw_uid, nobody->pw_uid, nobody->pw_gid, nobody->pw_dir);
    run(PAIRS(command, "user=nobody", "env.MINE=own", "pass_env=OTHER, PASSED_*"));
    CHECK_TEXT(stage_errors(), expected);
    CHECK_INT(geteuid(), 0);
}

static void play(void (*scenario)(void))
{
    REQUIRE(setenv("PASSED_ON", "passed", 1) == 0);
    REQUIRE(setenv("INHERITED", "yes", 1) == 0 && setenv("TICKBOX_DATA_STALE", "1", 1) == 0);
    scheduler = stage_open(NULL);
    scenario();
    stage_close();
}

/* clang-format off */
#define SCENARIOS(ROW) \
    ROW(the_record_has_the_status_the_last_output_and_a_cause) \
    ROW(the_shell_and_the_directory_are_used_or_blamed) \
    ROW(data_reaches_the_command_only_as_variables) \
    ROW(data_too_big_for_a_variable_is_explained) \
    ROW(the_command_inherits_nothing_that_it_should_not) \
    ROW(odd_output_is_kept_as_lines) \
    ROW(what_is_left_in_the_background_stays_and_is_heard) \
    ROW(a_command_knows_its_attempt_its_trigger_and_its_planned_time) \
    ROW(a_follower_knows_its_parent) \
    ROW(exit_statuses_can_be_fine_or_final) \
    ROW(a_false_guard_skips_and_a_broken_one_fails) \
    ROW(the_shell_takes_arguments_a_niceness_and_a_umask) \
    ROW(a_bad_value_is_refused_by_name) \
    ROW(an_env_file_is_read_at_each_run_and_never_quoted) \
    ROW(home_is_set_even_if_the_scheduler_has_none) \
    ROW(no_descendant_escapes_by_leaving_the_group) \
    ROW(a_command_dies_with_its_keeper_and_the_next_gets_another) \
    ROW(a_cancelled_group_gets_term_and_time_to_clean_up) \
    ROW(a_group_that_ignores_term_is_killed) \
    ROW(a_flood_of_output_does_not_keep_a_time_out_away) \
    ROW(a_host_that_ignores_sigchld_still_gets_the_status) \
    ROW(only_root_runs_a_command_as_another_user)
/* clang-format on */

TESTS_BOTH_WAYS(SCENARIOS);
