/* Run logs on a disk that hangs. It hangs in statvfs(), which each write and each sweep calls. */
#include "runlog/log_queue.h"
#include "unit/rig.h"

#include <fcntl.h>
#include <glob.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { LINE_SIZE = 1000, LINES = 300, MOST_WRITES = 100 };

static tickbox_scheduler *scheduler;
static atomic_bool hangs;
static struct latch entered, let_go, ended;

/* Until `awaited` has been saved, each write takes so long that `chatty` is due again. */
static struct tb_log_writer *_Atomic chatty;
static struct tb_log_writer *awaited;
static atomic_int writes;

static bool is_still_awaited(void)
{
    tb_lock(scheduler);
    const bool result = tb_link_is_listed(&awaited->awaited_link);
    tb_unlock(scheduler);
    return result;
}

static void print_long_ago(struct tb_log_writer *writer)
{
    tb_log_writer_add(writer, (tickbox_log_piece){"more\n", 5, .attempt = 1});
    tb_lock(scheduler);
    writer->due = tb_now(scheduler);
    tb_unlock(scheduler);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): those are reserved names */
int statvfs(const char *restrict path, struct statvfs *restrict status)
{
    if (atomic_exchange(&hangs, false)) {
        latch_raise(&entered);
        latch_await(&let_go, 1);
    }

    struct tb_log_writer *const writer = chatty;

    if (writer && is_still_awaited() && ++writes < MOST_WRITES)
        print_long_ago(writer);

    const int fd = open(path, O_PATH | O_CLOEXEC);
    const int result = fd < 0 ? -1 : fstatvfs(fd, status);

    if (fd >= 0)
        (void)close(fd);
    return result;
}

static int chatter(tickbox_run *run, void *unused)
{
    (void)unused;
    for (int i = 0; i < LINES; i++)
        CHECK_INT(tickbox_run_print(run, "%*d", LINE_SIZE - 1, i), 0);
    return 0;
}

static void note_end(tickbox_event event, const tickbox_record *record, void *unused)
{
    (void)event;
    (void)unused;
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_OK);
    latch_raise(&ended);
}

static void configure(const char *setting)
{
    struct tb_text folder = {0};

    tb_text_format(&folder, "log_dir=%s", scratch_path("logs"));
    CHECK_INT(tickbox_scheduler_configure(scheduler, PAIRS(folder.bytes, setting), NULL), 0);
    tb_text_free(&folder);
}

static void start(void)
{
    entered = let_go = ended = (struct latch)LATCH_INIT;
    REQUIRE(tickbox_scheduler_new(NULL, &scheduler) == 0);
    configure(NULL);
    REQUIRE(tickbox_listener_add_function(scheduler, "ends", TICKBOX_EVENT_RECORD, note_end, NULL,
                                          NULL) == 0);
    REQUIRE(tickbox_job_add_function(scheduler, "chatter", NULL, chatter, NULL, NULL, NULL) == 0);
    REQUIRE(tickbox_scheduler_start(scheduler) == 0);
}

static void run_to_its_end(int64_t number)
{
    CHECK_INT(tickbox_job_run_now(scheduler, "chatter", NULL, NULL, NULL), 0);
    latch_await(&ended, number);
}

/* A shutdown waits for the work on the disk. */
static void let_the_disk_finish(void)
{
    latch_raise(&let_go);
    CHECK_INT(tickbox_scheduler_shutdown(scheduler, TICKBOX_SHUTDOWN_GRACEFUL), 0);
    CHECK_INT(tickbox_scheduler_await(scheduler, TICKBOX_FOREVER), 0);
}

static size_t count_logs(void)
{
    glob_t found = {0};

    (void)glob(scratch_path("logs/*.log"), 0, NULL, &found);

    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void add_size(const tickbox_log_piece *piece, void *size)
{
    *(uint64_t *)size += piece->bytes ? piece->size : 0;
}

static int read_newest(uint64_t *size)
{
    return tickbox_job_read_log(scheduler, "chatter", &(tickbox_log_cursor){0}, SIZE_MAX, add_size,
                                size, NULL);
}

static void check_sentence(const char *sentence, void *unused)
{
    (void)unused;
    CHECK_CONTAINS(sentence, "the disk does not answer");
}

static void a_disk_that_hangs_fails_health_stops_no_run_and_gets_the_output_later(void)
{
    uint64_t size = 0;

    start();
    hangs = true;
    run_to_its_end(1);
    run_to_its_end(2);
    CHECK_INT(tickbox_scheduler_get_health(scheduler, check_sentence, NULL), 1);
    CHECK_INT(read_newest(&size), -ETIMEDOUT);

    let_the_disk_finish();
    CHECK_INT(count_logs(), 2);
    CHECK_INT(read_newest(&size), 0);
    CHECK_INT(size, LINES * LINE_SIZE);
    CHECK_INT(tickbox_scheduler_get_health(scheduler, NULL, NULL), 0);
    tickbox_scheduler_free(scheduler);
}

static void a_sweep_that_is_asked_for_during_a_sweep_is_made(void)
{
    start();
    for (int run = 1; run <= 5; run++)
        run_to_its_end(run);

    hangs = true;
    configure("keep_logs=1d");
    latch_await(&entered, 1);
    configure("max_log_size=1M");
    let_the_disk_finish();
    CHECK_INT(count_logs(), 3);
    tickbox_scheduler_free(scheduler);
}

static void a_disk_that_never_catches_up_holds_no_run_for_good(void)
{
    start();

    struct tb_logs *const logs = tb_logs_of(scheduler);
    struct tb_log_writer *const loud =
        tb_log_writer_open(logs, &(struct tb_log_source){.job = "loud", .id = "0000000000000001"});
    struct tb_log_writer *const quiet =
        tb_log_writer_open(logs, &(struct tb_log_source){.job = "quiet", .id = "0000000000000002"});

    REQUIRE(loud && quiet);
    awaited = quiet;
    chatty = loud;
    print_long_ago(loud);
    tb_log_queue_save_now(quiet);
    CHECK(writes < MOST_WRITES);
    let_the_disk_finish();
    chatty = NULL;
    tb_log_writer_close(quiet);
    tb_log_writer_close(loud);
    tickbox_scheduler_free(scheduler);
}

TESTS(TEST(a_disk_that_hangs_fails_health_stops_no_run_and_gets_the_output_later),
      TEST(a_disk_that_never_catches_up_holds_no_run_for_good),
      TEST(a_sweep_that_is_asked_for_during_a_sweep_is_made));
