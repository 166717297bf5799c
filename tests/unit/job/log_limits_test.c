/* Long logs, and the limits on the size and age of what is kept. */
#include "engine/engine.h"
#include "runlog/logs.h"
#include "unit/job/log_rig.h"

enum { KIBIBYTE = 1024, MEBIBYTE = 1024 * KIBIBYTE };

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

TESTS(TEST(a_log_is_read_from_any_offset), TEST(too_long_a_log_keeps_its_start_and_its_end),
      TEST(the_oldest_logs_make_room_and_other_files_stay),
      TEST(old_logs_go_while_the_scheduler_is_idle_and_then_it_sleeps_for_good),
      TEST(a_log_in_use_that_is_too_old_is_not_swept_without_pause),
      TEST(without_a_folder_memory_keeps_the_log_for_followers_for_an_hour),
      TEST(a_folder_that_cannot_be_written_fails_health_and_no_job));
