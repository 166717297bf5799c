/* A scheduler with a folder for logs, and what its runs wrote as text, for tests of logs. */
#ifndef TESTS_LOG_RIG_H
#define TESTS_LOG_RIG_H

#include "unit/rig.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct rig rig;

static inline void start_on(const char *executor, const char *setting)
{
    struct tb_text folder = {0};

    tb_text_format(&folder, "log_dir=%s", scratch_path("logs"));
    rig_open(&rig, executor);
    CHECK_INT(tickbox_scheduler_configure(rig.scheduler, PAIRS(folder.bytes, setting), NULL), 0);
    tb_text_free(&folder);
    rig_start(&rig);
}

static inline void start(const char *setting)
{
    start_on("thread-pool", setting);
}

static inline void run_once(const char *job)
{
    CHECK_INT(tickbox_job_run_now(rig.scheduler, job, NULL, NULL, NULL), 0);
    rig_advance(&rig, 0);
}

struct usage {
    size_t files;
    int64_t bytes;
};

static inline struct usage usage(void)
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

/* Marks each change of attempt or stream, as in "<1 out>", and each gap with its size. */
struct transcript {
    struct tb_text text;
    tickbox_log_piece last;
    tickbox_log_cursor cursor;
};

static inline void transcribe(const tickbox_log_piece *piece, void *argument)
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
static inline void expect(struct transcript *transcript, const char *job, const char *text,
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

static inline void expect_whole(const char *job, const char *text)
{
    expect(&(struct transcript){0}, job, text, TICKBOX_LOG_STATE_COMPLETE);
}

static inline int greet(tickbox_run *run, void *unused)
{
    (void)unused;
    return tickbox_run_print(run, "hello") | tickbox_run_print(run, "world\n");
}

static inline int complain(tickbox_run *run, void *unused)
{
    (void)unused;
    return tickbox_run_print_to(run, TICKBOX_STREAM_STDERR, "oops");
}

static inline int keep_quiet(tickbox_run *run, void *unused)
{
    (void)run;
    (void)unused;
    return 0;
}

static inline int stumble(tickbox_run *run, void *unused)
{
    (void)unused;
    CHECK_INT(tickbox_run_print(run, "try %u", tickbox_run_attempt(run)), 0);
    return 1;
}

/* It takes five seconds, and fails its first attempt unless it has an argument. */
static inline int dawdle(tickbox_run *run, void *succeeds)
{
    CHECK_INT(tickbox_run_write(run, TICKBOX_STREAM_STDOUT, "half", 4), 0);
    (void)tickbox_run_sleep(run, SECONDS(5));
    CHECK_INT(tickbox_run_print(run, " done"), 0);
    return !succeeds && tickbox_run_attempt(run) == 1;
}

static inline void note_gap(const tickbox_log_piece *piece, void *missing)
{
    *(uint64_t *)missing += piece->bytes ? 0 : piece->size;
}

#endif
