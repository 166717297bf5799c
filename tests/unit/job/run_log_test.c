/* The logs of runs, as a program that embeds the scheduler sees them. */
#include "engine/engine.h"
#include "job/backend.h"
#include "runlog/logs.h"
#include "unit/rig.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KIBIBYTE = 1024, MEBIBYTE = 1024 * KIBIBYTE };

static struct rig rig;

static void start_on(const char *executor, const char *setting)
{
    struct tb_text folder = {0};

    tb_text_format(&folder, "log_dir=%s", scratch_path("logs"));
    rig_open(&rig, executor);
    CHECK_INT(tickbox_scheduler_configure(rig.scheduler, PAIRS(folder.bytes, setting), NULL), 0);
    tb_text_free(&folder);
    rig_start(&rig);
}

static void start(const char *setting)
{
    start_on("thread-pool", setting);
}

static void run_once(const char *job)
{
    CHECK_INT(tickbox_job_run_now(rig.scheduler, job, NULL, NULL, NULL), 0);
    rig_advance(&rig, 0);
}

/* ---- Looking at the folder ---- */

struct usage {
    size_t files;
    int64_t bytes;
};

static struct usage usage(void)
{
    struct usage result = {0};
    glob_t found = {0};

    (void)glob(scratch_path("logs/*.log*"), 0, NULL, &found);
    for (; result.files < found.gl_pathc; result.files++) {
        struct stat status;

        REQUIRE(stat(found.gl_pathv[result.files], &status) == 0);
        CHECK_INT(status.st_mode & 0777, 0600);
        result.bytes += status.st_size;
    }
    globfree(&found);
    return result;
}

/* ---- Reading ---- */

/* Marks each change of attempt or stream, as in "<1 out>", and each gap with its size. */
struct transcript {
    struct tb_text text;
    tickbox_log_piece last;
    tickbox_log_cursor cursor;
};

static void transcribe(const tickbox_log_piece *piece, void *argument)
{
    struct transcript *const transcript = argument;

    if (!piece->bytes)
        tb_text_format(&transcript->text, "<%" PRIu64 " missing>", piece->size);
    else if (piece->attempt != transcript->last.attempt || piece->stream != transcript->last.stream)
        tb_text_format(&transcript->text, "<%u %s>", piece->attempt, piece->stream ? "err" : "out");
    if (piece->bytes)
        tb_text_add_bytes(&transcript->text, piece->bytes, (size_t)piece->size);
    transcript->last = *piece;
}

/* Reads on in very small steps, and checks what is new. */
static void expect(struct transcript *transcript, const char *job, const char *text,
                   tickbox_log_state state)
{
    int result;

    do
        result = tickbox_job_read_log(rig.scheduler, job, &transcript->cursor, 3, transcribe,
                                      transcript, NULL);
    while (result == 0 && transcript->cursor.state == TICKBOX_LOG_STATE_MORE);

    CHECK_INT(result, 0);
    CHECK_TEXT(tb_text_string(&transcript->text), text);
    CHECK_INT(transcript->cursor.state, state);
    tb_text_free(&transcript->text);
}

static void expect_whole(const char *job, const char *text)
{
    expect(&(struct transcript){0}, job, text, TICKBOX_LOG_STATE_COMPLETE);
}

/* ---- Jobs ---- */

static int greet(tickbox_run *run, void *unused)
{
    (void)unused;
    return tickbox_run_print(run, "hello") | tickbox_run_print(run, "world\n");
}

static int complain(tickbox_run *run, void *unused)
{
    (void)unused;
    return tickbox_run_print_to(run, TICKBOX_STREAM_STDERR, "oops");
}

static int keep_quiet(tickbox_run *run, void *unused)
{
    (void)run;
    (void)unused;
    return 0;
}

static int stumble(tickbox_run *run, void *unused)
{
    (void)unused;
    CHECK_INT(tickbox_run_print(run, "try %u", tickbox_run_attempt(run)), 0);
    return 1;
}

/* It takes five seconds, and fails its first attempt unless it has an argument. */
static int dawdle(tickbox_run *run, void *succeeds)
{
    CHECK_INT(tickbox_run_write(run, TICKBOX_STREAM_STDOUT, "half", 4), 0);
    (void)tickbox_run_sleep(run, SECONDS(5));
    CHECK_INT(tickbox_run_print(run, " done"), 0);
    return !succeeds && tickbox_run_attempt(run) == 1;
}

/* Every byte of a flood, and the stream that it goes to, follows from its offset. */
static char flood_byte(uint64_t offset)
{
    return (char)(offset % 251);
}

static tickbox_stream flood_stream(uint64_t offset)
{
    return offset / KIBIBYTE % 3 == 1 ? TICKBOX_STREAM_STDERR : TICKBOX_STREAM_STDOUT;
}

static int flood(tickbox_run *run, void *size)
{
    char bytes[KIBIBYTE];

    for (uint64_t offset = 0; offset < *(uint64_t *)size; offset += sizeof bytes) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = flood_byte(offset + i);
        REQUIRE(tickbox_run_write(run, flood_stream(offset), bytes, sizeof bytes) == 0);
    }
    return 0;
}

struct flood_reading {
    uint64_t offset;
    uint64_t gap_start;
    uint64_t missing;
    uint64_t wrong;
};

static void check_flood(const tickbox_log_piece *piece, void *argument)
{
    struct flood_reading *const reading = argument;

    if (!piece->bytes) {
        reading->gap_start = reading->offset;
        reading->missing += piece->size;
    }
    for (uint64_t i = 0; piece->bytes && i < piece->size; i++)
        reading->wrong += piece->bytes[i] != flood_byte(reading->offset + i) ||
                          piece->stream != flood_stream(reading->offset + i);
    reading->offset += piece->size;
}

/* The rig's trace would keep every line. */
static void start_flood(const char *setting, uint64_t *size)
{
    start(setting);
    CHECK_INT(tickbox_listener_remove(rig.scheduler, "trace"), 0);
    rig_add_function(&rig, "flood", NULL, flood, size);
    run_once("flood");
}

static struct flood_reading read_flood(uint64_t from)
{
    struct flood_reading reading = {.offset = from};
    tickbox_log_cursor cursor = {.offset = from};

    do
        REQUIRE(tickbox_job_read_log(rig.scheduler, "flood", &cursor, 100003, check_flood, &reading,
                                     NULL) == 0);
    while (cursor.state == TICKBOX_LOG_STATE_MORE);
    CHECK_INT(cursor.state, TICKBOX_LOG_STATE_COMPLETE);
    CHECK_INT(reading.wrong, 0);
    return reading;
}

/* ---- Tests ---- */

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

static void a_log_is_read_from_any_offset(void)
{
    uint64_t size = MEBIBYTE;
    uint64_t seed = 1;

    start_flood(NULL, &size);
    for (int i = 0; i < 10; i++) {
        const struct flood_reading reading = read_flood(i == 0 ? 0 : random_below(&seed, size));

        CHECK_INT(reading.offset, size);
        CHECK_INT(reading.missing, 0);
    }
    rig_close(&rig);
}

static void too_long_a_log_keeps_its_start_and_its_end(void)
{
    uint64_t size = UINT64_C(5) * MEBIBYTE;

    start_flood("max_log_size=2M", &size);

    const struct flood_reading reading = read_flood(0);

    CHECK_INT(reading.offset, size);
    CHECK_INT(reading.gap_start, MEBIBYTE / 2);
    CHECK_INT(reading.missing, size - MEBIBYTE);
    CHECK_INT(tickbox_scheduler_get_health(rig.scheduler, NULL, NULL), 0);
    rig_close(&rig);
}

static void the_oldest_logs_make_room_and_other_files_stay(void)
{
    uint64_t size = UINT64_C(200) * KIBIBYTE;

    REQUIRE(mkdir(scratch_path("logs"), 0700) == 0);
    const char *const other = scratch_file("logs/notes.txt", "mine");

    start_flood("max_log_size=1M", &size);
    for (int i = 0; i < 12; i++) {
        rig_advance(&rig, 1);
        run_once("flood");
        CHECK(usage().bytes <= MEBIBYTE);
    }
    CHECK(usage().files >= 3);
    CHECK_INT(read_flood(0).missing, 0);
    CHECK_INT(access(other, F_OK), 0);
    rig_close(&rig);
}

static bool would_wake(void)
{
    tb_lock(rig.scheduler);
    const bool has_deadline = tb_wheel_next(&rig.scheduler->wheel) != TICKBOX_NEVER;
    tb_unlock(rig.scheduler);
    return has_deadline;
}

static void old_logs_go_while_the_scheduler_is_idle_and_then_it_sleeps_for_good(void)
{
    start("keep_logs=1h");
    rig_add_function(&rig, "complain", NULL, complain, NULL);
    rig_add_function(&rig, "slow", NULL, dawdle, &rig);
    run_once("slow");
    rig_advance(&rig, 100); /* until its worker has retired */
    CHECK(!would_wake());

    run_once("complain");
    rig_advance(&rig, 3000);
    run_once("complain");
    rig_advance(&rig, 599);
    CHECK_INT(usage().files, 2);
    rig_advance(&rig, 2);
    CHECK_INT(usage().files, 1);
    expect_whole("complain", "<1 err>oops\n");
    rig_advance(&rig, 3000);
    CHECK_INT(usage().files, 0);
    CHECK(!would_wake());
    rig_close(&rig);
}

static void a_log_in_use_that_is_too_old_is_not_swept_without_pause(void)
{
    start("keep_logs=1ms");
    rig_add_function(&rig, "slow", NULL, dawdle, NULL);
    run_once("slow");
    rig_advance(&rig, 1);
    run_once("slow");

    /* The first run's end has begun the sweeps, and the second run's log is still in use. */
    CHECK_INT(tickbox_clock_advance(rig.clock, SECONDS(4) + 10 * TICKBOX_MILLISECOND), 0);
    tb_lock(rig.scheduler);
    CHECK(tb_logs_of(rig.scheduler)->folder.expiry - tickbox_scheduler_now(rig.scheduler) >
          TICKBOX_MILLISECOND);
    tb_unlock(rig.scheduler);
    rig_advance(&rig, 10);
    CHECK_INT(usage().files, 0);
    rig_close(&rig);
}

static void check_until_gap(const tickbox_log_piece *piece, void *argument)
{
    const struct flood_reading *const reading = argument;

    if (reading->missing == 0)
        check_flood(piece, argument);
}

/* How much of the newest flood comes before its first gap. */
static uint64_t start_kept(void)
{
    struct flood_reading reading = {0};

    CHECK_INT(tickbox_job_read_log(rig.scheduler, "flood", &(tickbox_log_cursor){0}, SIZE_MAX,
                                   check_until_gap, &reading, NULL),
              0);
    CHECK_INT(reading.wrong, 0);
    return reading.gap_start;
}

static void without_a_folder_memory_keeps_the_log_for_followers_for_an_hour(void)
{
    uint64_t size = UINT64_C(5) * MEBIBYTE;

    rig_open(&rig, "thread-pool");
    rig_start(&rig);
    CHECK_INT(tickbox_listener_remove(rig.scheduler, "trace"), 0);
    rig_add_function(&rig, "quiet", NULL, keep_quiet, NULL);
    rig_add_function(&rig, "flood", PAIRS("on_output=quiet"), flood, &size);

    /* All of these together would be more than memory may take. */
    for (int i = 0; i < 9; i++)
        run_once("flood");
    rig_advance(&rig, 3599);
    CHECK_INT(start_kept(), 4 * MEBIBYTE);
    rig_advance(&rig, 1);
    CHECK_INT(start_kept(), 0);
    CHECK(!would_wake());
    rig_close(&rig);
}

static void note_gap(const tickbox_log_piece *piece, void *missing)
{
    *(uint64_t *)missing += piece->bytes ? 0 : piece->size;
}

static void a_folder_that_cannot_be_written_fails_health_and_no_job(void)
{
    const char *const obstacle = scratch_file("logs", "a file");
    uint64_t size = UINT64_C(200) * KIBIBYTE;
    tickbox_log_cursor cursor = {0};
    uint64_t missing = 0;

    start_flood(NULL, &size);
    CHECK(rig_status(&rig, "flood").last_success != TICKBOX_NEVER);
    CHECK_INT(tickbox_scheduler_get_health(rig.scheduler, NULL, NULL), 1);

    CHECK_INT(tickbox_job_read_log(rig.scheduler, "flood", &cursor, (size_t)size, note_gap,
                                   &missing, NULL),
              0);
    CHECK_INT(cursor.offset, size);
    CHECK(missing >= size - 2049 && missing < size);

    REQUIRE(unlink(obstacle) == 0);
    CHECK_INT(tickbox_scheduler_get_health(rig.scheduler, NULL, NULL), 0);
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
      TEST(a_log_is_read_from_any_offset), TEST(too_long_a_log_keeps_its_start_and_its_end),
      TEST(the_oldest_logs_make_room_and_other_files_stay),
      TEST(old_logs_go_while_the_scheduler_is_idle_and_then_it_sleeps_for_good),
      TEST(a_log_in_use_that_is_too_old_is_not_swept_without_pause),
      TEST(without_a_folder_memory_keeps_the_log_for_followers_for_an_hour),
      TEST(a_folder_that_cannot_be_written_fails_health_and_no_job),
      TEST(a_run_that_does_not_exist_is_refused));
