/* Jobs that send a request and return. The program's poll loop completes their runs. */
#include <tickbox/tickbox.h>

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

struct request {
    int socket;
    tickbox_run *run; /* while it waits for the reply */
};

static void finish(struct request *request, int result)
{
    tickbox_run *const run = request->run;

    request->run = NULL;
    tickbox_run_complete(run, result);
}

static void give_up(tickbox_run *run, void *request)
{
    finish(request, tickbox_run_fail(run, "no reply"));
}

static int send_request(tickbox_run *run, void *argument)
{
    struct request *const request = argument;

    if (send(request->socket, "?", 1, MSG_NOSIGNAL) != 1)
        return tickbox_run_fail(run, "cannot send");

    const int result = tickbox_run_detach(run, give_up, request);
    if (result == 0)
        request->run = run;
    return result;
}

static void take_reply(struct request *request)
{
    char reply;
    const bool received = recv(request->socket, &reply, 1, 0) == 1;

    if (request->run)
        finish(request, received ? 0 : tickbox_run_fail(request->run, "cannot receive"));
}

static void print_record(tickbox_event event, const tickbox_record *record, void *records)
{
    (void)event;
    printf("%s: %s\n", record->job, tickbox_outcome_name(record->outcome));
    ++*(int *)records;
}

static bool ask_once(tickbox_scheduler *scheduler, const char *job, const char *timeout,
                     struct request *request)
{
    const char *const settings[] = {timeout, NULL};
    const tickbox_one_shot now = {.key = "once"};
    const int added =
        tickbox_job_add_function(scheduler, job, settings, send_request, request, NULL, NULL);

    return added == 0 && tickbox_job_submit(scheduler, job, &now, 1, NULL) >= 0;
}

/* The loop also plays the server that answers. */
static bool serve(tickbox_scheduler *scheduler, struct request *request, int server,
                  const int *records)
{
    struct pollfd watched[] = {
        {.fd = tickbox_scheduler_start_threadless(scheduler), .events = POLLIN},
        {.fd = request->socket, .events = POLLIN},
        {.fd = server, .events = POLLIN},
    };
    char byte;

    while (*records < 2) {
        if (watched[0].fd < 0 || poll(watched, 3, -1) < 0)
            return false;
        if (watched[0].revents && tickbox_scheduler_dispatch(scheduler) < 0)
            return false;
        if (watched[1].revents)
            take_reply(request);
        if (watched[2].revents && (read(server, &byte, 1) != 1 || write(server, "!", 1) != 1))
            return false;
    }
    return true;
}

int main(void)
{
    tickbox_scheduler *scheduler;
    int answering[2];
    int silent[2];
    int records = 0;

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, answering) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM, 0, silent) < 0 ||
        tickbox_scheduler_new(NULL, &scheduler) < 0)
        return 1;

    struct request answered = {.socket = answering[0]};
    struct request ignored = {.socket = silent[0]};
    const bool served = tickbox_listener_add_function(scheduler, "printer", TICKBOX_EVENT_RECORD,
                                                      print_record, &records, NULL) == 0 &&
                        ask_once(scheduler, "answered", "timeout=1h", &answered) &&
                        ask_once(scheduler, "ignored", "timeout=50ms", &ignored) &&
                        serve(scheduler, &answered, answering[1], &records);

    tickbox_scheduler_free(scheduler);
    return !served;
}
