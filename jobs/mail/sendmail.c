/* Handing a message to the sendmail program. */
#include "sendmail.h"

#include "process/process.h"
#include "process/shortage.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { COMPLAINT_SIZE = 200 };

struct delivery {
    const tickbox_host *host;
    tickbox_run *run;
    const char *program;
    const char *sender;
    struct tb_process process;
    char complaint[COMPLAINT_SIZE]; /* the last line that the program printed */
};

static void print_line(tickbox_stream stream, const char *line, void *argument)
{
    struct delivery *const delivery = argument;

    (void)delivery->host->print_to(delivery->run, stream, "%s\n", line);
    if (*line)
        (void)snprintf(delivery->complaint, sizeof delivery->complaint, "%s", line);
}

/*
 * Returns a descriptor to read it from. With a pipe, a program that reads
 * nothing would block us.
 */
static int store_message(const struct tb_text *message)
{
    const int fd = memfd_create("mail", MFD_CLOEXEC);

    if (fd < 0)
        return tb_errno();

    for (size_t done = 0; done < message->length;) {
        const ssize_t count =
            pwrite(fd, message->bytes + done, message->length - done, (off_t)done);

        if (count < 0) {
            const int code = tb_errno();

            (void)close(fd);
            return code;
        }
        done += (size_t)count;
    }
    return fd;
}

/* With -t the recipients come from the message, and with -i a lone dot does not end it. */
static int try_to_start(struct delivery *delivery, const struct tb_text *message)
{
    /* The shell only makes descriptor 3 the standard input. It reads no argument as code. */
    const char *const arguments[] = {
        "sh", "-c", "exec \"$0\" \"$@\" <&3 3<&-",  delivery->program,
        "-i", "-t", delivery->sender ? "-f" : NULL, delivery->sender,
        NULL,
    };
    const struct tb_launch launch = {
        .program = "/bin/sh",
        .arguments = arguments,
        .environment = (const char *const *)environ,
    };
    const int fd = store_message(message);

    if (fd < 0)
        return fd;

    const int result = tb_process_start(&delivery->process, &launch, &(struct tb_fds){{fd}, 1},
                                        print_line, delivery);

    (void)close(fd);
    return result;
}

/* Returns the descriptor that tells of a cancellation. A shortage is waited out. */
static int start(struct delivery *delivery, const struct tb_text *message)
{
    const tickbox_host *const host = delivery->host;

    for (unsigned failures = 1; !host->cancelled(delivery->run); failures++) {
        const int cancel_fd = host->cancel_fd(delivery->run);
        const int result = cancel_fd < 0 ? cancel_fd : try_to_start(delivery, message);

        if (result == 0)
            return cancel_fd;
        if (!tb_is_shortage(result))
            return result;
        tb_pause_for_shortage(failures);
    }
    return -ECANCELED;
}

static tickbox_duration grace(void *argument)
{
    const struct delivery *const delivery = argument;

    return delivery->host->kill_after(delivery->run);
}

static int conclude(const struct delivery *delivery)
{
    const tickbox_host *const host = delivery->host;
    const int ending = delivery->process.state.ending;
    const char *const separator = *delivery->complaint ? ": " : "";

    if (ending == 0)
        return 0;
    if (ending < 0 || ending == TB_ENDING_UNKNOWN)
        return host->fail(delivery->run, "%s was killed", delivery->program);

    (void)host->report_exit(delivery->run, ending, NULL);
    return host->fail(delivery->run, "%s ended with exit status %d%s%s", delivery->program, ending,
                      separator, delivery->complaint);
}

static int await_end(struct delivery *delivery, int cancel_fd)
{
    struct tb_process *const process = &delivery->process;
    bool cancelled = false;

    while (!cancelled && !process->state.ended)
        cancelled = tb_process_watch(process, cancel_fd, TICKBOX_FOREVER);

    /* A message that has been taken must not be sent again because the run was late. */
    cancelled &= !process->state.ended;
    if (cancelled)
        tb_process_stop(process, TB_REACH_TREE, grace, delivery);
    tb_process_drain(process);

    /* Exim delivers from a process that it leaves behind, which a closed pipe must not harm. */
    for (tickbox_stream stream = 0; stream < (int)TB_STREAMS; stream++) {
        int fd = tb_process_detach_output(process, stream);

        tb_close(&fd);
    }
    return cancelled ? -ECANCELED : conclude(delivery);
}

int sendmail_deliver(const tickbox_host *host, tickbox_run *run, const char *program,
                     const char *sender, const struct tb_text *message)
{
    if (access(program, X_OK) < 0)
        return host->fail(run, "cannot run %s: %s; is a mail system installed?", program,
                          strerror(errno));

    struct delivery *const delivery = malloc(sizeof *delivery);

    if (!delivery)
        return host->fail(run, "out of memory");
    *delivery = (struct delivery){.host = host, .run = run, .program = program, .sender = sender};

    int result = start(delivery, message);

    if (result >= 0) {
        result = await_end(delivery, result);
        tb_process_close(&delivery->process);
    } else if (result != -ECANCELED) {
        result = host->fail(run, "cannot start %s: %s", program, strerror(-result));
    }
    free(delivery);
    return result;
}
