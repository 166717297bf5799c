/* Reading and following the logs of runs, as a program that embeds the scheduler does. */
#include "engine/engine.h"
#include "job/backend.h"
#include "unit/job/log_rig.h"

static void note_output(const tickbox_record *record, void *text)
{
    tb_text_format(text, "%s/%" PRIu64, record->output, record->output_size);
}

static void a_short_output_is_in_the_record_and_in_no_file(void)
{
    struct tb_text output = {0};

    start(NULL);
    rig_add_function(&rig, "greet", NULL, greet, NULL);
    run_once("greet");
    rig_advance(&rig, 10);

    CHECK_INT(tickbox_job_get_history(rig.scheduler, "greet", 1, note_output, &output, NULL), 0);
    CHECK_TEXT(output.bytes, "hello\nworld/12");
    expect_whole("greet", "<1 out>hello\nworld\n");
    CHECK_INT(access(scratch_path("logs"), F_OK), -1);
    tb_text_free(&output);
    rig_close(&rig);
}

static void standard_error_is_kept_apart_whatever_the_job_is_called(void)
{
    start(NULL);
    rig_add_function(&rig, "../a b", NULL, complain, NULL);
    run_once("../a b");
    expect_whole("../a b", "<1 err>oops\n");
    CHECK_INT(usage().files, 1);
    rig_close(&rig);
}

static void follow_two_attempts(void)
{
    struct transcript follower = {0};

    rig_add_function(&rig, "slow", PAIRS("retries=1", "retry_delay=10s"), dawdle, NULL);
    run_once("slow");
    expect(&follower, "slow", "<1 out>half", TICKBOX_LOG_STATE_RUNNING);
    rig_advance(&rig, 2);
    expect(&follower, "slow", "", TICKBOX_LOG_STATE_RUNNING);
    rig_advance(&rig, 4);
    expect(&follower, "slow", " done\n", TICKBOX_LOG_STATE_RETRYING);
    rig_advance(&rig, 10);
    expect(&follower, "slow", "<2 out>half", TICKBOX_LOG_STATE_RUNNING);
    rig_advance(&rig, 10);
    expect(&follower, "slow", " done\n", TICKBOX_LOG_STATE_COMPLETE);
    expect_whole("slow", "<1 out>half done\n<2 out>half done\n");
    rig_close(&rig);
}

static void a_run_is_followed_through_its_attempts(void)
{
    start(NULL);
    follow_two_attempts();
}

static void a_run_is_followed_without_a_folder_too(void)
{
    rig_open(&rig, "thread-pool");
    rig_start(&rig);
    follow_two_attempts();
}

static const struct tb_backend *usual_backend;

static void use_backend(const struct tb_backend *backend)
{
    tb_lock(rig.scheduler);
    tb_jobs_of(rig.scheduler)->backend = backend;
    tb_unlock(rig.scheduler);
}

static int read_records_slowly(struct tb_jobs *jobs, const tickbox_selector *selector,
                               tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    use_backend(usual_backend);
    rig_advance(&rig, 5);
    return usual_backend->read_records(jobs, selector, visit, argument, error);
}

static void note_waiting(const tickbox_pending *pending, void *cursor)
{
    if (strcmp(pending->state, "waiting") == 0)
        (void)snprintf(((tickbox_log_cursor *)cursor)->run, sizeof((tickbox_log_cursor){0}).run,
                       "%s", pending->id);
}

/* The second run starts while the history is searched for it, `age` seconds before that ends. */
static void follow_a_run_that_starts_meanwhile(int age)
{
    struct transcript follower = {0};

    start_on("single-thread", NULL);
    rig_add_function(&rig, "slow", NULL, dawdle, &rig);
    run_once("slow");
    run_once("slow");
    rig_advance(&rig, age);
    CHECK_INT(tickbox_get_pending(rig.scheduler, &(tickbox_selector){.job = "slow"}, note_waiting,
                                  &follower.cursor, NULL),
              0);
    REQUIRE(*follower.cursor.run);
    expect(&follower, "slow", "", TICKBOX_LOG_STATE_RUNNING);

    usual_backend = tb_backend_to_read(tb_jobs_of(rig.scheduler));
    struct tb_backend slow = *usual_backend;

    slow.read_records = read_records_slowly;
    use_backend(&slow);
    CHECK_INT(tickbox_job_read_log(rig.scheduler, "slow", &follower.cursor, SIZE_MAX, transcribe,
                                   &follower, NULL),
              0);
    CHECK_INT(follower.cursor.state, TICKBOX_LOG_STATE_RUNNING);
    rig_advance(&rig, 5);
    expect(&follower, "slow", "<1 out>half done\n", TICKBOX_LOG_STATE_COMPLETE);
    rig_close(&rig);
}

static void a_run_that_starts_during_a_read_is_neither_unknown_nor_complete(void)
{
    follow_a_run_that_starts_meanwhile(0);
    follow_a_run_that_starts_meanwhile(2); /* by then it has a file */
}

static void a_slow_run_has_a_file_only_until_its_record_has_all(void)
{
    start(NULL);
    rig_add_function(&rig, "slow", NULL, dawdle, &rig);
    run_once("slow");
    CHECK_INT(usage().files, 0);
    rig_advance(&rig, 2);
    CHECK_INT(usage().files, 1);
    rig_advance(&rig, 5);
    CHECK_INT(usage().files, 0);
    expect_whole("slow", "<1 out>half done\n");
    rig_close(&rig);
}

static void retry_by_hand(const char *job)
{
    CHECK_INT(tickbox_retry(rig.scheduler, &(tickbox_selector){.job = job, .failed = true}, NULL),
              1);
    rig_advance(&rig, 0);
}

static void a_retry_by_hand_adds_to_the_log(void)
{
    start(NULL);
    rig_add_function(&rig, "stumble", NULL, stumble, NULL);
    run_once("stumble");
    retry_by_hand("stumble");
    expect_whole("stumble", "<1 out>try 1\n<2 out>try 2\n");
    rig_close(&rig);
}

static void a_retry_whose_earlier_log_is_gone_is_shown_once(void)
{
    start("keep_logs=1h");
    rig_add_function(&rig, "stumble", NULL, stumble, NULL);
    run_once("stumble");
    rig_advance(&rig, 7200);
    CHECK_INT(usage().files, 0);
    retry_by_hand("stumble");
    retry_by_hand("stumble");
    expect_whole("stumble", "<2 out>try 2\n<3 out>try 3\n");
    rig_close(&rig);
}

static void a_retry_by_hand_is_followed_through_its_own_retries(void)
{
    struct transcript follower = {0};

    start(NULL);
    rig_add_function(&rig, "stumble", PAIRS("retries=1", "retry_delay=10s"), stumble, NULL);
    run_once("stumble");
    rig_advance(&rig, 60);
    expect(&follower, "stumble", "<1 out>try 1\n<2 out>try 2\n", TICKBOX_LOG_STATE_COMPLETE);
    retry_by_hand("stumble");
    expect(&follower, "stumble", "<3 out>try 3\n", TICKBOX_LOG_STATE_RETRYING);
    rig_advance(&rig, 60);
    expect(&follower, "stumble", "<4 out>try 4\n", TICKBOX_LOG_STATE_COMPLETE);
    rig_close(&rig);
}

static void half_a_piece_from_a_crash_does_not_hide_the_next_attempt(void)
{
    glob_t found;

    start(NULL);
    rig_add_function(&rig, "slow", PAIRS("retries=1", "retry_delay=10s"), dawdle, NULL);
    run_once("slow");
    rig_advance(&rig, 6);

    REQUIRE(glob(scratch_path("logs/*.log"), 0, NULL, &found) == 0);
    FILE *const file = fopen(found.gl_pathv[0], "ae");
    REQUIRE(file && fputs("@10 1 out 20\ncut", file) >= 0 && fclose(file) == 0);
    globfree(&found);

    rig_advance(&rig, 20);
    expect_whole("slow", "<1 out>half done\n<2 out>half done\n");
    rig_close(&rig);
}

static void a_run_that_does_not_exist_is_refused(void)
{
    const struct {
        const char *job;
        tickbox_log_cursor cursor;
        int result;
    } cases[] = {
        {"greet", {.run = ""}, -ENOENT},
        {"greet", {.run = "0123456789abcdef"}, -ENOENT},
        {"greet", {.run = "../../secret"}, -EINVAL},
        {"nobody", {.run = ""}, -ENOENT},
    };

    start(NULL);
    rig_add_function(&rig, "greet", NULL, greet, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tickbox_log_cursor cursor = cases[i].cursor;

        CHECK_INT(tickbox_job_read_log(rig.scheduler, cases[i].job, &cursor, 1, note_gap,
                                       &(uint64_t){0}, NULL),
                  cases[i].result);
    }
    rig_close(&rig);
}

TESTS(TEST(a_short_output_is_in_the_record_and_in_no_file),
      TEST(standard_error_is_kept_apart_whatever_the_job_is_called),
      TEST(a_run_is_followed_through_its_attempts), TEST(a_run_is_followed_without_a_folder_too),
      TEST(a_run_that_starts_during_a_read_is_neither_unknown_nor_complete),
      TEST(a_slow_run_has_a_file_only_until_its_record_has_all),
      TEST(a_retry_by_hand_adds_to_the_log), TEST(a_retry_whose_earlier_log_is_gone_is_shown_once),
      TEST(a_retry_by_hand_is_followed_through_its_own_retries),
      TEST(half_a_piece_from_a_crash_does_not_hide_the_next_attempt),
      TEST(a_run_that_does_not_exist_is_refused));
