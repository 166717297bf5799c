/* One thread reads every pipe that runs have left behind, logs it and announces the lines. */
#include "plugin/background.h"

#include "job/run_output.h"
#include "plugin/host.h"
#include "process/channel.h"
#include "process/lines.h"
#include "runlog/log_writer.h"
#include "util/error.h"
#include "util/threads.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct adopted_pipe {
    struct tb_link link;
    tickbox_scheduler *scheduler;
    tickbox_record origin; /* its strings are in `strings` */
    struct tb_log_writer *log;
    struct tb_lines lines;
    char strings[];
};

static void announce(tickbox_stream stream, const char *line, void *argument)
{
    const struct adopted_pipe *const pipe = argument;
    tickbox_record record = pipe->origin;

    record.stream = stream;
    record.output = line;
    (void)tb_jobs_announce_output(pipe->scheduler, &record); /* A lost event is counted. */
}

static void add_to_log(tickbox_stream stream, const char *bytes, size_t size, void *argument)
{
    const struct adopted_pipe *const pipe = argument;

    tb_log_writer_add(pipe->log, (tickbox_log_piece){bytes, size, stream, pipe->origin.attempt});
}

static void free_pipe(struct adopted_pipe *pipe)
{
    tb_close(&pipe->lines.fd);
    tb_log_writer_close(pipe->log);
    free(pipe);
}

static struct adopted_pipe *new_pipe(const tickbox_run *run)
{
    tickbox_record origin = {
        .id = tickbox_run_id(run),
        .job = tickbox_run_job(run),
        .key = tickbox_run_key(run),
        .trigger = tickbox_run_trigger(run),
        .thread = "background",
        .planned = tickbox_run_planned(run),
        .started = TICKBOX_NEVER,
        .count = 1,
        .attempt = tickbox_run_attempt(run),
        .exit_status = -1,
    };
    const char **const strings[] = {&origin.id, &origin.job, &origin.key, &origin.trigger};
    size_t size = sizeof(struct adopted_pipe);

    for (size_t i = 0; i < TB_COUNT(strings); i++)
        size += *strings[i] ? strlen(*strings[i]) + 1 : 0;

    struct adopted_pipe *const pipe = malloc(size);
    if (!pipe)
        return NULL;

    pipe->log = tb_job_run_open_log(tb_const_job_run_of(run));
    if (!pipe->log) {
        free(pipe);
        return NULL;
    }

    char *place = pipe->strings;
    for (size_t i = 0; i < TB_COUNT(strings); i++) {
        const char *const original = *strings[i];

        if (original) {
            *strings[i] = place;
            place = stpcpy(place, original) + 1;
        }
    }
    pipe->scheduler = tickbox_run_scheduler(run);
    pipe->origin = origin;
    return pipe;
}

/* Each event is asked for anew, so that a copy of a closed pipe in some fork can cause none. */
static int await_output(const struct tb_background *background, struct adopted_pipe *pipe,
                        int operation)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = pipe};

    return epoll_ctl(background->epoll, operation, pipe->lines.fd, &event) == 0 ? 0 : tb_errno();
}

static void *read_pipes(void *argument)
{
    struct tb_background *const background = argument;
    struct epoll_event event;

    (void)pthread_setname_np(pthread_self(), "tickbox-output");
    while (TEMP_FAILURE_RETRY(epoll_wait(background->epoll, &event, 1, -1)) == 1 &&
           event.data.ptr) {
        struct adopted_pipe *const pipe = event.data.ptr;

        /* The thread that added the pipe may still be putting it in the list. */
        pthread_mutex_lock(&background->lock);
        tb_list_remove(&pipe->link);
        pthread_mutex_unlock(&background->lock);

        (void)tb_lines_read(&pipe->lines);
        if (pipe->lines.fd < 0 || await_output(background, pipe, EPOLL_CTL_MOD) < 0) {
            free_pipe(pipe);
            continue;
        }

        pthread_mutex_lock(&background->lock);
        tb_list_append(&background->pipes, &pipe->link);
        pthread_mutex_unlock(&background->lock);
    }
    return NULL;
}

static int start_thread(struct tb_background *background)
{
    struct epoll_event stop = {.events = EPOLLIN, .data.ptr = NULL};
    sigset_t all;
    sigset_t before;
    int result;

    if ((background->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (background->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0 ||
        epoll_ctl(background->epoll, EPOLL_CTL_ADD, background->stop_fd, &stop) != 0) {
        result = tb_errno();
    } else {
        (void)sigfillset(&all);
        (void)pthread_sigmask(SIG_SETMASK, &all, &before);
        result = tb_thread_create(&background->thread, read_pipes, background);
        (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    }

    if (result < 0) {
        tb_close(&background->epoll);
        tb_close(&background->stop_fd);
    }
    return result;
}

static int add_pipe(struct tb_background *background, struct adopted_pipe *pipe)
{
    int result = 0;

    pthread_mutex_lock(&background->lock);
    if (background->stopped)
        result = -ESHUTDOWN;
    else if (background->epoll < 0)
        result = start_thread(background);
    if (result == 0)
        result = await_output(background, pipe, EPOLL_CTL_ADD);
    if (result == 0)
        tb_list_append(&background->pipes, &pipe->link);
    pthread_mutex_unlock(&background->lock);
    return result;
}

int tb_run_adopt_output(tickbox_run *run, tickbox_stream stream, int fd)
{
    const bool valid = tickbox_run_job(run) && fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
                       (stream == TICKBOX_STREAM_STDOUT || stream == TICKBOX_STREAM_STDERR);
    struct adopted_pipe *const pipe = valid ? new_pipe(run) : NULL;

    if (!pipe) {
        tb_close(&fd);
        return valid ? -ENOMEM : -EINVAL;
    }

    tb_lines_open(&pipe->lines, fd, stream, announce, pipe);
    pipe->lines.copy = add_to_log;

    const int result = add_pipe(tb_plugins_background(pipe->scheduler), pipe);
    if (result < 0)
        free_pipe(pipe);
    return result;
}

void tb_background_init(struct tb_background *background)
{
    *background =
        (struct tb_background){.lock = PTHREAD_MUTEX_INITIALIZER, .epoll = -1, .stop_fd = -1};
    tb_list_init(&background->pipes);
}

void tb_background_stop(struct tb_background *background)
{
    pthread_mutex_lock(&background->lock);
    background->stopped = true;
    pthread_mutex_unlock(&background->lock);
    if (background->epoll < 0)
        return;

    (void)eventfd_write(background->stop_fd, 1);
    (void)pthread_join(background->thread, NULL);
    for (struct tb_link *link; (link = tb_list_take(&background->pipes));) {
        struct adopted_pipe *const pipe = TB_CONTAINER(link, struct adopted_pipe, link);

        tb_lines_drain(&pipe->lines);
        free_pipe(pipe);
    }
    tb_close(&background->epoll);
    tb_close(&background->stop_fd);
}
