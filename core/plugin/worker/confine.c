/* A worker's memory limit, and its last words. */
#include "plugin/worker/confine.h"

#include "plugin/isolation/wire.h"
#include "util/basics.h"
#include "util/error.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* What counts against RLIMIT_DATA already: little, but terabytes under a sanitizer. */
static uint64_t data_in_use(void)
{
    static const char label[] = "VmData:";
    FILE *const status = fopen("/proc/self/status", "re");
    uint64_t kibibytes = 0;
    char line[128];

    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, label, strlen(label)) == 0)
            kibibytes = strtoull(line + strlen(label), NULL, 10);
    }
    if (status)
        (void)fclose(status);
    return kibibytes * 1024;
}

/* RLIMIT_AS would also count libraries, and address space that malloc has only reserved. */
int tb_limit_memory(uint64_t bytes, tickbox_error *error)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_DATA, &limit) == 0) {
        const uint64_t wanted = data_in_use() + bytes;

        limit.rlim_cur = limit.rlim_max = TB_MIN(wanted, limit.rlim_max);
        if (setrlimit(RLIMIT_DATA, &limit) == 0)
            return 0;
    }

    const int result = tb_errno();
    tb_error_set_system(error, result, "cannot set the worker's memory_limit");
    return result;
}

/* A child that the plugin forked has the handlers too. The worker alone leads its group. */
static void say(int ending)
{
    if (getpid() == getpgrp())
        tb_wire_send_urgently(TB_WORKER_SOCKET, TB_MESSAGE_LAST_WORDS, ending);
}

static void on_fatal_signal(int signal_number)
{
    say(-signal_number);
    (void)raise(signal_number);
}

static void on_exit_called(int status, void *unused)
{
    (void)unused;
    say(status & UINT8_MAX);
}

void tb_leave_last_words(void)
{
    static const int fatal[] = {SIGABRT, SIGALRM, SIGBUS, SIGFPE,  SIGHUP,  SIGILL, SIGINT,
                                SIGPIPE, SIGSEGV, SIGSYS, SIGTERM, SIGTRAP, SIGXCPU};
    const struct sigaction action = {.sa_handler = on_fatal_signal,
                                     .sa_flags = (int)(SA_RESETHAND | SA_ONSTACK)};

    for (size_t i = 0; i < TB_COUNT(fatal); i++)
        (void)sigaction(fatal[i], &action, NULL);
    (void)on_exit(on_exit_called, NULL);
}
