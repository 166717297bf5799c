/*
 * A program that embeds the library in an epoll loop, built against the released headers. It loads
 * an INI file, prints what the jobs do, and takes commands until its input ends:
 *
 *     submit JOB    interrupt JOB    status JOB    tick TEXT
 */
#include <tickbox/tickbox.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static void print_log(tickbox_log_level level, const char *message, void *argument)
{
    (void)level;
    (void)argument;
    fprintf(stderr, "%s\n", message);
}

static void print_event(tickbox_event event, const tickbox_record *record, void *argument)
{
    (void)argument;
    if (event == TICKBOX_EVENT_OUTPUT)
        printf("%s says %s\n", record->job, record->output);
    else
        printf("%s %s: key %s, attempt %u, cause %s\n", record->job,
               tickbox_outcome_name(record->outcome), record->key ? record->key : "none",
               record->attempt, record->cause ? record->cause : "none");
}

static void print_status(const tickbox_job_status *status, void *argument)
{
    (void)argument;
    printf("%s is %s on %s, %" PRIu64 " waiting\n", status->job, tickbox_state_name(status->state),
           status->executor, status->waiting);
}

static int print_tick(tickbox_run *run, void *text)
{
    (void)run;
    return printf("tick %s\n", (const char *)text) < 0;
}

static int tick_three_times(tickbox_scheduler *scheduler, const char *text)
{
    const tickbox_timer_options options = {.flags = TICKBOX_TIMER_REPEAT,
                                           .mode = TICKBOX_FIXED_DELAY,
                                           .period = TICKBOX_MILLISECOND,
                                           .count = 3,
                                           .destroy = free};
    char *const copy = strdup(text);

    if (copy && tickbox_timer_schedule(scheduler, &options, print_tick, copy, NULL) == 0)
        return 0;
    free(copy);
    return -1;
}

static int obey(tickbox_scheduler *scheduler, const char *verb, const char *word,
                tickbox_error *error)
{
    const tickbox_one_shot one_shot = {.key = "typed"};

    if (strcmp(verb, "submit") == 0)
        return tickbox_job_submit(scheduler, word, &one_shot, 1, error);
    if (strcmp(verb, "interrupt") == 0)
        return tickbox_job_interrupt(scheduler, word, error);
    if (strcmp(verb, "status") == 0)
        return tickbox_job_get_status(scheduler, word, print_status, NULL, error);
    return tick_three_times(scheduler, word);
}

static bool watch(int epoll, int descriptor)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = descriptor};

    return epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

/* Returns true at the end of the input, which is unbuffered so that epoll sees all that is left. */
static bool serve(tickbox_scheduler *scheduler, int epoll, tickbox_error *error)
{
    struct epoll_event event;
    char line[128];
    char verb[16];
    char word[64];

    if (!watch(epoll, tickbox_scheduler_start_threadless(scheduler)) || !watch(epoll, STDIN_FILENO))
        return false;

    while (epoll_wait(epoll, &event, 1, -1) == 1) {
        if (event.data.fd != STDIN_FILENO) {
            if (tickbox_scheduler_dispatch(scheduler) < 0)
                return false;
        } else if (!fgets(line, sizeof line, stdin)) {
            return true;
        } else if (sscanf(line, "%15s %63s", verb, word) != 2 ||
                   obey(scheduler, verb, word, error) < 0) {
            return false;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    const int epoll = epoll_create1(EPOLL_CLOEXEC);
    tickbox_error error = {"the loop failed"};
    tickbox_scheduler *scheduler;

    if (argc != 2 || epoll < 0 || tickbox_scheduler_new(NULL, &scheduler) != 0)
        return EXIT_FAILURE;
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    tickbox_scheduler_set_log(scheduler, print_log, NULL);

    const bool served = tickbox_listener_add_function(scheduler, "printer",
                                                      TICKBOX_EVENT_RECORD | TICKBOX_EVENT_OUTPUT,
                                                      print_event, NULL, NULL) == 0 &&
                        tickbox_config_load(scheduler, argv[1], &error) >= 0 &&
                        serve(scheduler, epoll, &error) &&
                        tickbox_scheduler_shutdown(scheduler, TICKBOX_SHUTDOWN_GRACEFUL) == 0 &&
                        tickbox_scheduler_await(scheduler, TICKBOX_MINUTE) == 0;

    if (!served)
        fprintf(stderr, "%s\n", error.message);
    tickbox_scheduler_free(scheduler);
    close(epoll);
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
