/* The host table and the shipped jobs. Every test runs twice: in this process, and isolated. */
#include "unit/plugin/stage.h"
#include "util/text.h"

#include <errno.h>
#include <stdio.h>

static tickbox_clock *virtual_clock;
static tickbox_scheduler *scheduler;

static void advance(tickbox_duration duration)
{
    REQUIRE(tickbox_clock_advance(virtual_clock, duration) == 0);
}

static void options_arrive_typed_or_as_their_defaults(void)
{
    stage_add("plain", PAIRS("plugin=probe", "action=options"));
    stage_add("set", PAIRS("plugin=probe", "action=options", "number=-12", "Time-Span=1m30s",
                           "flag=Yes", "file=/no/where", "tag.B=x=y", "TAG.a="));

    stage_run("plain");
    CHECK_TEXT(stage_output(), "number=7 span=3600 flag=0 file=none\n");
    stage_run("set");
    CHECK_TEXT(stage_output(), "number=-12 span=90 flag=1 file=/no/where\ntag B=x=y\ntag a=\n");
}

static void a_run_knows_itself_and_the_time(void)
{
    stage_add("me", PAIRS("plugin=probe", "action=run"));
    stage_add("first", PAIRS("plugin=probe", "action=fail", "on_failure=me"));
    advance(5 * TICKBOX_SECOND);

    stage_begin("me", "k 1", NULL);
    const tickbox_record *const record = stage_take_record();
    CHECK_CONTAINS(stage_output(), "job=me key=k 1 attempt=1 planned=1800000005 now=1800000005\n");
    CHECK_CONTAINS(stage_output(), record->id);
    CHECK_CONTAINS(stage_output(), "cause=none\ntrigger=none\n");

    stage_run("first");
    stage_take_record();
    CHECK_CONTAINS(stage_output(), "key=none");
    CHECK_CONTAINS(stage_output(), "out of paper");

    stage_add("timed", PAIRS("plugin=probe", "action=run", "after=0"));
    stage_take_record();
    CHECK_CONTAINS(stage_output(), "trigger=timed\n");
}

static void a_failure_reaches_the_record_and_a_diagnostic_the_log(void)
{
    stage_add("job", PAIRS("plugin=probe", "action=fail"));

    const tickbox_record *const record = stage_run("job");
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_FAILED);
    CHECK_TEXT(record->cause, "out of paper");
    CHECK_INT(record->exit_status, 9);
    CHECK_TEXT(record->output, "the end");
    CHECK_CONTAINS(stage_log(), "1 about to fail, 1 times\n");
}

static void a_failure_for_good_is_not_retried_and_has_its_follower(void)
{
    stage_add("alarm", PAIRS("plugin=probe"));
    stage_add("job",
              PAIRS("plugin=probe", "action=fail-for-good", "retries=3", "on_failure=alarm"));

    const tickbox_record *const record = stage_run("job");
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_FAILED);
    CHECK_TEXT(record->cause, "refused with 404");
    CHECK_TEXT(stage_errors(), "no such account\n");
    advance(TICKBOX_HOUR);
    CHECK_TEXT(stage_take_record()->job, "alarm");
    CHECK_INT(stage_records_left(), 0);
}

static void a_skipped_run_has_no_sequel_and_knows_its_time_without_jitter(void)
{
    stage_add("next", PAIRS("plugin=probe"));
    stage_add("job", PAIRS("plugin=probe", "action=skip", "cron=0 18 * * *", "timezone=Asia/Seoul",
                           "jitter=1h", "retries=3", "on_failure=next", "on_success=next"));
    advance(5 * TICKBOX_HOUR);

    const tickbox_record *const record = stage_take_record();
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_SKIPPED);
    CHECK_TEXT(record->cause, "nothing for 2027-01-15T18:00:00+09:00");
    CHECK(record->planned > STAGE_START + TICKBOX_HOUR);
    CHECK_INT(stage_records_left(), 0);
}

static void a_retry_waits_as_long_as_the_job_asks(void)
{
    stage_add("job", PAIRS("plugin=probe", "action=retry-after", "time_span=10m", "retries=1"));

    CHECK_INT(stage_run("job")->attempt, 1);
    CHECK_TEXT(stage_output(), "refused=1\n");
    advance(TICKBOX_HOUR);
    CHECK_INT(stage_take_record()->started, STAGE_START + 10 * TICKBOX_MINUTE);
    CHECK_INT(stage_records_left(), 0);
}

static void a_postponed_run_comes_back_without_using_an_attempt(void)
{
    stage_add("job", PAIRS("plugin=probe", "action=postpone", "time_span=10m"));

    CHECK_CONTAINS(stage_run("job")->cause, "closed on attempt 1");
    advance(15 * TICKBOX_MINUTE);

    const tickbox_record *const record = stage_take_record();
    CHECK_INT(record->started, STAGE_START + 10 * TICKBOX_MINUTE);
    CHECK_CONTAINS(record->cause, "closed on attempt 1");
}

static void each_follower_knows_its_parent(void)
{
    char expected[256] = "";

    stage_add("page, then mail", PAIRS("plugin=probe", "action=parent"));
    stage_add("note", PAIRS("plugin=probe"));
    stage_add("count", PAIRS("plugin=probe"));
    stage_add("job", PAIRS("plugin=probe", "action=fail", "on_failure=page, then mail",
                           "on_start=note count"));
    stage_run("page, then mail");
    CHECK_TEXT(stage_output(), "no parent\n");

    stage_begin("job", "order 7", NULL);
    for (int i = 0; i < 4; i++) {
        const tickbox_record *const record = stage_take_record();

        if (record->key)
            (void)snprintf(expected, sizeof expected,
                           "job key=order 7 outcome=%d status=9 output=the end "
                           "cause=out of paper id=%s\n",
                           TICKBOX_OUTCOME_FAILED, record->id);
    }
    CHECK_TEXT(stage_output(), expected);
}

static void data_is_changed_refused_and_kept(void)
{
    stage_add("job", PAIRS("plugin=probe", "action=data", "data.old=1", "data.stays=2"));

    CHECK_INT(stage_run("job")->outcome, TICKBOX_OUTCOME_OK);
    CHECK_TEXT(stage_output(), "refused=1\nbig=4\nbig=xxxxxxxxxxxx\nnew=two\twords\nstays=2\n");
    CHECK_INT(stage_run("job")->outcome, TICKBOX_OUTCOME_OK);
    CHECK_CONTAINS(stage_output(), "big=524288\n");
}

static void a_sleep_follows_the_clock_and_ends_at_a_time_out(void)
{
    stage_add("whole", PAIRS("plugin=probe", "action=nap", "time_span=1h"));
    stage_add("cut", PAIRS("plugin=probe", "action=nap", "timeout=10m", "kill_after=1m"));

    stage_begin("whole", NULL, NULL);
    advance(TICKBOX_HOUR);
    CHECK_INT(stage_take_record()->outcome, TICKBOX_OUTCOME_OK);
    CHECK_CONTAINS(stage_output(), "slept=3600 cancelled=0\n");

    stage_begin("cut", NULL, NULL);
    advance(TICKBOX_HOUR);
    CHECK_INT(stage_take_record()->outcome, TICKBOX_OUTCOME_TIMED_OUT);
    CHECK_CONTAINS(stage_output(), "slept=600 cancelled=1\n");
}

static void a_cancellation_wakes_a_poll_and_spares_the_next_run(void)
{
    pid_t pids[2];

    stage_add("job", PAIRS("plugin=probe", "action=poll", "kill_after=1m"));
    for (size_t i = 0; i < 2; i++) {
        stage_begin("job", NULL, NULL);
        pids[i] = stage_await_number("pid=");
        CHECK_CONTAINS(stage_output(), "cancelled=0\n");
        CHECK_INT(tickbox_job_interrupt(scheduler, "job", NULL), 1);
        CHECK_INT(stage_take_record()->outcome, TICKBOX_OUTCOME_CANCELLED);
    }
    CHECK_INT(pids[0], pids[1]);
}

static void copy_progress(const tickbox_job_status *status, void *text)
{
    tb_text_add(text, status->progress ? status->progress : "none");
}

static void progress_shows_and_a_checkpoint_outlives_a_cancelled_run(void)
{
    static const char *const starts[] = {"done=none\n", "done=4\n"};

    stage_add("job", PAIRS("plugin=probe", "action=progress", "kill_after=1m"));
    for (size_t i = 0; i < 2; i++) {
        struct tb_text progress = {0};

        stage_begin("job", NULL, NULL);
        stage_await_number("pid=");
        CHECK_CONTAINS(stage_output(), starts[i]);
        CHECK_CONTAINS(stage_output(), "no trigger and no key");
        CHECK_INT(tickbox_job_get_status(scheduler, "job", copy_progress, &progress, NULL), 0);
        CHECK_TEXT(tb_text_string(&progress), "4 of 9");
        tb_text_free(&progress);
        CHECK_INT(tickbox_job_interrupt(scheduler, "job", NULL), 1);
        CHECK_INT(stage_take_record()->outcome, TICKBOX_OUTCOME_CANCELLED);
    }
}

static void a_failed_init_names_the_file_and_the_cause(void)
{
    tickbox_error error;

    CHECK_INT(stage_try_to_add("job", PAIRS("plugin=probe", "init=fail"), &error), -EINVAL);
    CHECK_CONTAINS(error.message, "/probe.so: init failed: job has no licence");
    CHECK(!has_children());
}

static const char *tell_shop(const char *const *event)
{
    stage_begin("shop", "event", event);
    CHECK_INT(stage_take_record()->outcome, TICKBOX_OUTCOME_OK);
    return stage_output();
}

static void check_only_run(const char *key, tickbox_duration after_start)
{
    const tickbox_record *const record = stage_take_record();

    CHECK_TEXT(record->key, key);
    CHECK_INT(record->started, STAGE_START + after_start);
    CHECK_INT(stage_records_left(), 0);
}

static void an_order_expires_after_half_an_hour_unless_it_is_paid(void)
{
    stage_add("shop", PAIRS("plugin=shop"));
    stage_add("expire", PAIRS("plugin=print"));

    tell_shop(PAIRS("event=ordered", "id=order-1"));
    tell_shop(PAIRS("event=ordered", "id=order-2"));
    advance(29 * TICKBOX_MINUTE);
    CHECK_TEXT(tell_shop(PAIRS("event=paid", "id=order-1")), "1\n");

    advance(TICKBOX_HOUR);
    check_only_run("order-2", 30 * TICKBOX_MINUTE);
    CHECK_TEXT(tell_shop(PAIRS("event=paid", "id=order-2")), "0\n");
}

static void a_reminder_moves_with_its_meeting_and_takes_the_new_data(void)
{
    stage_add("shop", PAIRS("plugin=shop"));
    stage_add("remind", PAIRS("plugin=counter"));

    tell_shop(PAIRS("event=meeting", "id=review", "start=1800003600", "count=10"));
    tell_shop(PAIRS("event=meeting", "id=review", "start=1800007200", "count=20"));
    advance(3 * TICKBOX_HOUR);
    check_only_run("review", 90 * TICKBOX_MINUTE);
    CHECK_CONTAINS(stage_output(), "count=21\n");
}

static void a_refused_submission_tells_the_job_why(void)
{
    stage_add("shop", PAIRS("plugin=shop", "data.event=ordered", "data.id=1"));
    CHECK_CONTAINS(stage_run("shop")->cause, "expire");
}

static void the_shipped_jobs_print_count_and_sleep(void)
{
    stage_add("hello", PAIRS("plugin=print", "message=100%s sure"));
    stage_add("count", PAIRS("plugin=counter", "every=1s", "after=1s", "count=3"));
    stage_add("nap", PAIRS("plugin=sleep", "duration=10s"));
    stage_add("spoilt", PAIRS("plugin=counter", "data.count=many"));

    CHECK_TEXT(stage_run("spoilt")->cause, "cannot count on from \"many\"");
    stage_run("hello");
    CHECK_TEXT(stage_output(), "100%s sure\n");

    stage_begin("nap", NULL, NULL);
    advance(TICKBOX_MINUTE);
    CHECK_TEXT(stage_output(), "count=1\ncount=2\ncount=3\n");
    for (int i = 0; i < 3; i++)
        CHECK_TEXT(stage_take_record()->job, "count");
    CHECK_INT(stage_take_record()->ended, STAGE_START + 10 * TICKBOX_SECOND);
}

/* Debian has no C++ library for musl. */
#ifdef WITHOUT_CXX
#define CXX_SCENARIOS(ROW)
#else
#define CXX_SCENARIOS(ROW) ROW(a_job_in_cxx_keeps_state_for_each_use)

static void a_job_in_cxx_keeps_state_for_each_use(void)
{
    stage_add("one", PAIRS("plugin=cxx_job"));
    stage_add("other", PAIRS("plugin=cxx_job", "word=di"));

    stage_run("one");
    stage_run("other");
    CHECK_TEXT(stage_output(), "di\n");
    stage_run("one");
    CHECK_TEXT(stage_output(), "lala\n");
    CHECK_TEXT(stage_run("one")->cause, "the chant is too long");
}
#endif

static void play(void (*scenario)(void))
{
    scheduler = stage_open(&virtual_clock);
    scenario();
    stage_close();
}

/* clang-format off */
#define SCENARIOS(ROW) \
    ROW(options_arrive_typed_or_as_their_defaults) \
    ROW(a_run_knows_itself_and_the_time) \
    ROW(a_failure_reaches_the_record_and_a_diagnostic_the_log) \
    ROW(a_failure_for_good_is_not_retried_and_has_its_follower) \
    ROW(a_skipped_run_has_no_sequel_and_knows_its_time_without_jitter) \
    ROW(a_retry_waits_as_long_as_the_job_asks) \
    ROW(a_postponed_run_comes_back_without_using_an_attempt) \
    ROW(each_follower_knows_its_parent) \
    ROW(data_is_changed_refused_and_kept) \
    ROW(a_sleep_follows_the_clock_and_ends_at_a_time_out) \
    ROW(a_cancellation_wakes_a_poll_and_spares_the_next_run) \
    ROW(progress_shows_and_a_checkpoint_outlives_a_cancelled_run) \
    ROW(a_failed_init_names_the_file_and_the_cause) \
    ROW(an_order_expires_after_half_an_hour_unless_it_is_paid) \
    ROW(a_reminder_moves_with_its_meeting_and_takes_the_new_data) \
    ROW(a_refused_submission_tells_the_job_why) \
    ROW(the_shipped_jobs_print_count_and_sleep) \
    CXX_SCENARIOS(ROW)
/* clang-format on */

TESTS_BOTH_WAYS(SCENARIOS);
