/* A job that does what its `action` says, well or badly. A run's data can name another action. */
#include <tickbox/plugin.h>

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKER_SOCKET = 3, MEBIBYTE = 1 << 20 };

struct probe {
    const char *action;
    const char *init;
    const char *file;
    const char *const *tags;
    int64_t number;
    int64_t pin;
    tickbox_duration span;
    bool flag;
};

static const tickbox_option options[] = {
    {"action", TICKBOX_OPTION_TEXT, 0, offsetof(struct probe, action), "nothing", "of a run"},
    {"init", TICKBOX_OPTION_TEXT, 0, offsetof(struct probe, init), "",
     "fail, abort, talk, helper or wait"},
    {"file", TICKBOX_OPTION_PATH, 0, offsetof(struct probe, file), NULL, "an obstacle to init"},
    {"tag", TICKBOX_OPTION_PAIRS, 0, offsetof(struct probe, tags), NULL, "any pairs"},
    {"number", TICKBOX_OPTION_INTEGER, 0, offsetof(struct probe, number), "7", "for an action"},
    {"pin", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_SECRET, offsetof(struct probe, pin), "4711",
     "a secret"},
    {"time_span", TICKBOX_OPTION_DURATION, TICKBOX_OPTION_POSITIVE, offsetof(struct probe, span),
     "1h", "for an action"},
    {"flag", TICKBOX_OPTION_BOOLEAN, 0, offsetof(struct probe, flag), NULL, "any truth"},
    TICKBOX_OPTIONS_END,
};

struct call {
    const tickbox_host *host;
    const struct probe *probe;
    tickbox_run *run;
};

#define SAY(call, ...) (call)->host->print((call)->run, __VA_ARGS__)

static const char *or_none(const char *text)
{
    return text ? text : "none";
}

static int nothing(const struct call *call)
{
    (void)call;
    return 0;
}

static int show_pid(const struct call *call)
{
    return SAY(call, "pid=%d", (int)getpid());
}

static int show_keeper(const struct call *call)
{
    return SAY(call, "pid=%d keeper=%d", (int)getpid(), (int)getppid());
}

static int show_thread(const struct call *call)
{
    return SAY(call, "%s", gettid() == getpid() ? "main thread" : "another thread");
}

static int show_options(const struct call *call)
{
    const struct probe *const probe = call->probe;

    SAY(call, "number=%" PRId64 " span=%" PRId64 " flag=%d file=%s", probe->number,
        probe->span / TICKBOX_SECOND, probe->flag, or_none(probe->file));
    for (const char *const *tag = probe->tags; *tag; tag++)
        SAY(call, "tag %s", *tag);
    return 0;
}

static int show_run(const struct call *call)
{
    const tickbox_host *const host = call->host;
    tickbox_run *const run = call->run;

    SAY(call, "job=%s key=%s attempt=%u planned=%" PRId64 " now=%" PRId64, host->job(run),
        or_none(host->key(run)), host->attempt(run), host->planned(run) / TICKBOX_SECOND,
        host->now(host) / TICKBOX_SECOND);
    return SAY(call, "id=%s\ncause=%s\ntrigger=%s", host->id(run), or_none(host->cause(run)),
               or_none(host->trigger(run)));
}

static int show_inheritance(const struct call *call)
{
    DIR *const descriptors = opendir("/proc/self/fd");
    int open_count = -3; /* ".", ".." and the listing's own */
    int odd_signals = 0;
    sigset_t blocked;

    if (!descriptors || sigprocmask(SIG_SETMASK, NULL, &blocked) != 0)
        return -1;
    while (readdir(descriptors))
        open_count++;
    (void)closedir(descriptors);

    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;

        odd_signals += sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_IGN ||
                       sigismember(&blocked, number);
    }
    return SAY(call, "descriptors=%d odd_signals=%d leader=%d stdin=%d", open_count, odd_signals,
               getpgrp() == getpid(), getchar());
}

static int edit_data(const struct call *call)
{
    const tickbox_host *const host = call->host;
    tickbox_run *const run = call->run;
    char *const huge = calloc(1, MEBIBYTE + 1);

    if (!huge)
        return -1;
    memset(huge, 'x', MEBIBYTE);
    SAY(call, "refused=%d",
        host->set_data(run, "huge", huge) == -E2BIG && host->set_data(run, "a=b", "c") == -EINVAL &&
            host->set_data(run, "", "c") == -EINVAL);

    /* More than a socket takes at once. */
    huge[MEBIBYTE / 2] = '\0';
    SAY(call, "big=%zu", strlen(or_none(host->data(run, "big"))));
    const bool changed = host->set_data(run, "big", huge) == 0 &&
                         host->set_data(run, "new", "two\twords") == 0 &&
                         host->set_data(run, "old", NULL) == 0;
    free(huge);

    for (const char *const *pair = host->all_data(run); *pair; pair++)
        SAY(call, "%.16s", *pair);
    return !changed;
}

static int fail_politely(const struct call *call)
{
    call->host->log(call->host, TICKBOX_LOG_WARNING, "about to fail, %d times", 1);
    call->host->report_exit(call->run, 9, "the end");
    return call->host->fail(call->run, "out of %s", "paper");
}

static int fail_for_good(const struct call *call)
{
    call->host->print_to(call->run, TICKBOX_STREAM_STDERR, "no such %s", "account");
    return call->host->fail_for_good(call->run, "refused with %d", 404);
}

static int skip(const struct call *call)
{
    return call->host->skip(call->run, "nothing for %s", call->host->planned_text(call->run));
}

static int postpone(const struct call *call)
{
    return call->host->postpone(call->run, call->probe->span, "closed on attempt %u",
                                call->host->attempt(call->run));
}

static int ask_for_patience(const struct call *call)
{
    SAY(call, "refused=%d", call->host->retry_after(call->run, -1) == -EINVAL);
    call->host->retry_after(call->run, call->probe->span);
    return call->host->fail(call->run, "too many requests");
}

static int show_parent(const struct call *call)
{
    const tickbox_record *const parent = call->host->parent(call->run);

    if (!parent)
        return SAY(call, "no parent");
    return SAY(call, "%s key=%s outcome=%d status=%d output=%s cause=%s id=%s", parent->job,
               or_none(parent->key), (int)parent->outcome, parent->exit_status,
               or_none(parent->output), or_none(parent->cause), parent->id);
}

static int use_streams(const struct call *call)
{
    (void)call;
    return fputs("to stderr\n", stderr) < 0 || fputs("to stdout\nunfinished", stdout) < 0;
}

static int nap(const struct call *call)
{
    const tickbox_host *const host = call->host;
    const tickbox_instant start = host->now(host);

    show_pid(call);
    const int result = host->sleep(call->run, call->probe->span);
    SAY(call, "slept=%" PRId64 " cancelled=%d", (host->now(host) - start) / TICKBOX_SECOND,
        host->cancelled(call->run));
    return result;
}

static int poll_for_cancel(const struct call *call)
{
    struct pollfd cancel = {.fd = call->host->cancel_fd(call->run), .events = POLLIN};

    SAY(call, "cancelled=%d", call->host->cancelled(call->run));
    show_pid(call);
    return poll(&cancel, 1, -1) == 1 ? -ECANCELED : 0;
}

static int make_progress(const struct call *call)
{
    const tickbox_host *const host = call->host;
    tickbox_error error;

    SAY(call, "done=%s", or_none(host->data(call->run, "done")));
    if (host->progress(call->run, "%d of %d", 4, 9) < 0 ||
        host->set_data(call->run, "done", "4") < 0 || host->checkpoint(call->run, &error) < 0 ||
        host->set_data(call->run, "done", "5") < 0)
        return -1;
    if (host->pause(call->run, false, &error) == -ENOENT)
        SAY(call, "%s", error.message);
    return poll_for_cancel(call);
}

static int hang(const struct call *call)
{
    show_pid(call);
    while (pause() < 0)
        continue;
    return 0;
}

/* The child keeps all of the worker's descriptors open. */
static void leave_child(const struct call *call)
{
    const pid_t child = fork();

    while (child == 0 && pause() < 0)
        continue;
    SAY(call, "child=%d", (int)child);
}

static int hang_with_child(const struct call *call)
{
    (void)signal(SIGTERM, SIG_IGN);
    leave_child(call);
    return hang(call);
}

/* Starts a grandchild in a session of its own, which prints a line whenever it gets SIGUSR1. */
static void start_daemon(const char *label)
{
    sigset_t signals;
    int ready[2];
    char unused;

    if (pipe(ready) != 0 || sigemptyset(&signals) != 0 || sigaddset(&signals, SIGUSR1) != 0)
        return;

    const pid_t child = fork();
    if (child == 0 && (setsid() < 0 || fork() != 0))
        _exit(EXIT_SUCCESS);
    if (child == 0) {
        (void)sigprocmask(SIG_BLOCK, &signals, NULL);
        (void)dprintf(STDOUT_FILENO, "%s=%d\n", label, (int)getpid());
        (void)syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
        for (;;) {
            if (sigwaitinfo(&signals, NULL) == SIGUSR1)
                (void)dprintf(STDERR_FILENO, "echo=%d\n", (int)getpid());
        }
    }

    (void)close(ready[1]);
    if (read(ready[0], &unused, 1) == 0)
        (void)waitpid(child, NULL, 0);
    (void)close(ready[0]);
}

static int leave_daemon(const struct call *call)
{
    (void)call;
    start_daemon("daemon");
    return 0;
}

static int nap_with_daemon(const struct call *call)
{
    start_daemon("child");
    return nap(call);
}

static int hang_with_daemon(const struct call *call)
{
    start_daemon("child");
    return hang(call);
}

static int terminate_child(const struct call *call)
{
    char program[] = "sleep";
    char seconds[] = "30";
    char *const arguments[] = {program, seconds, NULL};
    pid_t child;
    int status;

    if (posix_spawnp(&child, program, NULL, NULL, arguments, environ) != 0 ||
        kill(child, SIGTERM) != 0 || waitpid(child, &status, 0) != child)
        return -1;
    return SAY(call, "immune=%d", !WIFSIGNALED(status));
}

static _Noreturn void die_of(int signal_number)
{
    const struct rlimit no_core = {0, 0};

    (void)setrlimit(RLIMIT_CORE, &no_core);
    (void)raise(signal_number);
    _exit(EXIT_FAILURE);
}

static int segfault(const struct call *call)
{
    SAY(call, "still alive");
    (void)fputs("famous last words", stderr);
    (void)signal(SIGSEGV, SIG_DFL); /* a sanitizer has a handler */
    die_of(SIGSEGV);
}

static int abort_now(const struct call *call)
{
    (void)call;
    die_of(SIGABRT);
}

static int abort_with_child(const struct call *call)
{
    leave_child(call);
    die_of(SIGABRT);
}

static int exit_now(const struct call *call)
{
    exit((int)call->probe->number);
}

static int return_twice(const struct call *call)
{
    const pid_t child = fork();

    if (child == 0)
        return 0;
    (void)waitpid(child, NULL, 0);
    return call->host->fail(call->run, "the parent's answer");
}

static int scribble(const struct call *call)
{
    (void)dprintf(WORKER_SOCKET, "a line that was meant for a log file\n");
    return hang(call);
}

/* Not malloc, which a sanitizer does not let fail. */
static int take_memory(const struct call *call)
{
    const size_t size = (size_t)call->probe->number * MEBIBYTE;
    void *const block = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (block == MAP_FAILED)
        die_of(SIGABRT);
    return munmap(block, size);
}

static const struct action {
    const char *name;
    int (*perform)(const struct call *call);
} actions[] = {
    {"nothing", nothing},
    {"pid", show_pid},
    {"keeper", show_keeper},
    {"thread", show_thread},
    {"options", show_options},
    {"run", show_run},
    {"inheritance", show_inheritance},
    {"data", edit_data},
    {"fail", fail_politely},
    {"fail-for-good", fail_for_good},
    {"skip", skip},
    {"postpone", postpone},
    {"retry-after", ask_for_patience},
    {"parent", show_parent},
    {"streams", use_streams},
    {"nap", nap},
    {"poll", poll_for_cancel},
    {"progress", make_progress},
    {"hang", hang},
    {"hang-with-child", hang_with_child},
    {"leave-daemon", leave_daemon},
    {"nap-with-daemon", nap_with_daemon},
    {"hang-with-daemon", hang_with_daemon},
    {"term-child", terminate_child},
    {"segfault", segfault},
    {"abort", abort_now},
    {"abort-with-child", abort_with_child},
    {"exit", exit_now},
    {"return-twice", return_twice},
    {"scribble", scribble},
    {"memory", take_memory},
};

static int perform(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct call call = {host, instance, run};
    const char *const asked = host->data(run, "action");
    const char *const name = asked ? asked : call.probe->action;

    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++) {
        if (strcmp(actions[i].name, name) == 0)
            return actions[i].perform(&call);
    }
    return host->fail(run, "unknown action %s", name);
}

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    const struct probe *const probe = instance;

    if (strcmp(probe->init, "abort") == 0)
        die_of(SIGABRT);
    if (strcmp(probe->init, "helper") == 0)
        start_daemon("helper");
    if (strcmp(probe->init, "talk") == 0) {
        host->log(host, TICKBOX_LOG_INFO, "init of %s in %d", name, (int)getpid());
        (void)puts("init says hello");
    }
    while (strcmp(probe->init, "wait") == 0 && access(probe->file, F_OK) == 0)
        (void)poll(NULL, 0, 1);
    if (strcmp(probe->init, "fail") != 0 && (!probe->file || access(probe->file, F_OK) != 0))
        return 0;

    (void)snprintf(error->message, sizeof error->message, "%s has no licence", name);
    return 1;
}

static void destroy(const tickbox_host *host, void *instance)
{
    const struct probe *const probe = instance;

    host->log(host, TICKBOX_LOG_INFO, "destroyed %s", probe->action);
}

TICKBOX_JOB_PLUGIN("probe", "behaves as it is told", struct probe, options, init, destroy, perform)
