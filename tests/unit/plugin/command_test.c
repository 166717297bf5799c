/* The command job. Every test runs twice: in this process, and isolated. */
#include "unit/plugin/stage.h"
#include "util/text.h"

#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
    const tickbox_record *record = run(PAIRS("command=echo one; echo; echo two >&2; exit 3"));

    CHECK_TEXT(stage_output(), "one\n\ntwo\n");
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

static void what_is_left_in_the_background_stays_and_holds_nothing_up(void)
{
    CHECK_INT(run(PAIRS("command=sleep 600 & echo pid=$!"))->outcome, TICKBOX_OUTCOME_OK);

    const pid_t left = stage_await_number("pid=");
    char path[64];

    (void)snprintf(path, sizeof path, "/proc/%d/exe", (int)left);
    if (CHECK(access(path, F_OK) == 0))
        CHECK(kill(left, SIGKILL) == 0);
}

static const tickbox_record *interrupt(const char *const *settings)
{
    define(settings);
    stage_begin("job", NULL, NULL);

    const pid_t pid = stage_await_number("pid=");
    CHECK_INT(tickbox_job_interrupt(scheduler, "job", NULL), 1);

    const tickbox_record *const record = stage_take_record();
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_CANCELLED);
    await_death(pid);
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
    const struct passwd *const nobody = getpwnam("nobody");
    tickbox_error error;
    char expected[256];

    CHECK(stage_try_to_add("job", PAIRS("command=id", "user=no such user"), &error) < 0);
    CHECK_CONTAINS(error.message, "cannot run as \"no such user\": there is no such user");
    if (geteuid() != 0) {
        CHECK(stage_try_to_add("job", PAIRS("command=id", "user=0"), &error) < 0);
        CHECK_CONTAINS(error.message, "only root");
        return;
    }

    REQUIRE(nobody);
    (void)snprintf(expected, sizeof expected, "%u %u %u %s nobody nobody unset own\n",
                   nobody->pw_uid, nobody->pw_uid, nobody->pw_gid, nobody->pw_dir);
    run(PAIRS("command=echo $(id -u; id -ru; id -G) $HOME $USER $LOGNAME ${INHERITED-unset} $MINE",
              "user=nobody", "env.MINE=own"));
    CHECK_TEXT(stage_output(), expected);
    CHECK_INT(geteuid(), 0);
}

static void play(void (*scenario)(void))
{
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
    ROW(what_is_left_in_the_background_stays_and_holds_nothing_up) \
    ROW(a_cancelled_group_gets_term_and_time_to_clean_up) \
    ROW(a_group_that_ignores_term_is_killed) \
    ROW(a_flood_of_output_does_not_keep_a_time_out_away) \
    ROW(a_host_that_ignores_sigchld_still_gets_the_status) \
    ROW(only_root_runs_a_command_as_another_user)
/* clang-format on */

TESTS_BOTH_WAYS(SCENARIOS);
