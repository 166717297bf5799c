/*
 * tickbox-worker: holds one instance of a job plugin, and runs it whenever its scheduler asks.
 * Under another name it is the spawner of keepers; see process/protocol.h.
 */
#include "plugin/instance.h"
#include "plugin/loader.h"
#include "plugin/worker/host.h"
#include "plugin/worker/memory_limit.h"
#include "plugin/worker/uplink.h"
#include "process/keeper/spawner.h"
#include "process/protocol.h"
#include "util/error.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

/* Keeps the scheduler's descriptors from the plugin's children, and its output in step. */
static bool prepare_descriptors(void)
{
    struct stat status;

    for (int fd = TB_WORKER_SOCKET; fd < TB_WORKER_DESCRIPTORS; fd++) {
        if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0)
            return false;
    }
    return fstat(TB_WORKER_SOCKET, &status) == 0 && S_ISSOCK(status.st_mode) &&
           setvbuf(stdout, NULL, _IOLBF, 0) == 0;
}

/*
 * Whether a process may have been started since the last call: there is a child, one has been
 * reaped, or the plugin has the kernel reap them. Any of those may have left descendants.
 */
static bool may_have_forked(void)
{
    static long page_faults_of_reaped;
    const long before = page_faults_of_reaped;
    struct sigaction action;
    struct rusage usage;
    siginfo_t unused;

    if (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 ||
        getrusage(RUSAGE_CHILDREN, &usage) != 0 || sigaction(SIGCHLD, NULL, &action) != 0)
        return true;

    page_faults_of_reaped = usage.ru_minflt;
    return usage.ru_minflt != before || action.sa_handler == SIG_IGN ||
           (action.sa_flags & SA_NOCLDWAIT);
}

static pid_t worker_id;

static void answer(int result, const char *error)
{
    /* A child that the plugin forked may return from it too. */
    if (getpid() != worker_id)
        _exit(EXIT_FAILURE);

    (void)fflush(stdout);

    struct tb_wire *const wire = tb_uplink_begin(TB_MESSAGE_DONE);
    tb_wire_number(wire, result);
    tb_wire_number(wire, may_have_forked());
    tb_wire_string(wire, error);
    if (tb_uplink_post() < 0)
        _exit(EXIT_FAILURE);
}

/* The plugin's file as the user knows it, and the copy of the version that the scheduler has. */
struct code {
    const char *path;
    const char *copy;
    uint64_t version;
};

static int instantiate(const struct code *code, const char *job, const char *const *settings,
                       struct tb_plugin_instance **instance, tickbox_error *error)
{
    const tickbox_plugin *descriptor;
    int result = tb_plugin_load(code->copy, code->version, &descriptor, error);

    if (result == 0)
        result =
            tb_plugin_instance_new(descriptor, &tb_worker_host, job, settings, instance, error);
    if (result < 0)
        tb_error_prefix(error, "%s", code->path);
    return result;
}

static int start(struct tb_message *message, struct tb_plugin_instance **instance,
                 tickbox_error *error)
{
    if (message->type != TB_MESSAGE_START || tb_message_number(message) != TB_PROTOCOL_VERSION)
        return tb_fail(error, -EPROTO, "tickbox-worker is of another version; restart tickbox");

    tb_uplink_set_now(tb_message_number(message));
    const uint64_t memory_limit = (uint64_t)tb_message_number(message);

    struct code code;

    code.path = tb_message_string(message);
    code.copy = tb_message_string(message);
    code.version = (uint64_t)tb_message_number(message);

    const char *const job = tb_message_string(message);
    const char **const settings = tb_message_strings(message);

    int result = message->fault;
    if (result < 0)
        tb_error_set_system(error, result, "the worker cannot read its options");
    if (result == 0 && memory_limit > 0)
        result = tb_limit_memory(memory_limit, error);
    if (result == 0)
        result = instantiate(&code, job, settings, instance, error);
    free(settings);
    return result;
}

static int read_run(struct tb_message *message, struct tb_remote_run *run)
{
    tb_uplink_set_now(tb_message_number(message));
    run->planned = tb_message_number(message);
    run->attempt = (unsigned)tb_message_number(message);
    run->id = tb_message_string(message);
    run->trigger = tb_message_string(message);
    run->key = tb_message_string(message);
    run->cause = tb_message_string(message);
    run->planned_text = tb_message_string(message);
    tb_message_record(message, &run->parent);

    const char **const data = tb_message_strings(message);
    const int result = message->fault < 0 ? message->fault : tb_pairs_new(NULL, data, &run->data);

    free(data);
    return result;
}

static int run_once(struct tb_plugin_instance *instance, struct tb_message *message)
{
    struct tb_remote_run run = {.job = instance->name};
    tickbox_run *const handle = (tickbox_run *)(void *)&run;
    struct tb_text fields = {0};

    /* The run's strings must outlast the replies that arrive during it. */
    tb_text_add_bytes(&fields, message->fields, message->length);
    message->fields = fields.bytes;

    const int result = !fields.failed && read_run(message, &run) == 0
                           ? tb_plugin_instance_run(handle, instance)
                           : tb_worker_host.fail(handle, "the worker is out of memory");

    tb_pairs_unref(run.data);
    tb_text_free(&fields);
    return result;
}

/* If this fails, the old pipe stays, and the scheduler still reads that. */
static void replace_stream(struct tb_message *message)
{
    const bool is_error = tb_message_number(message) == TICKBOX_STREAM_STDERR;
    int fd = tb_uplink_take_fd();

    (void)dup2(fd, is_error ? STDERR_FILENO : STDOUT_FILENO);
    tb_close(&fd);
}

int main(int count, char **arguments)
{
    struct tb_plugin_instance *instance = NULL;
    struct tb_message message;
    tickbox_error error;

    worker_id = getpid();
    if (count == 2 && strcmp(arguments[0], TB_KEEPER_NAME) == 0)
        return tb_spawner_main(arguments[1]);
    if (!prepare_descriptors()) {
        (void)fputs("tickbox-worker: tickbox starts this for jobs with isolate = yes\n", stderr);
        return EXIT_USAGE;
    }
    if (!tb_uplink_receive(&message))
        return EXIT_FAILURE;

    const int result = start(&message, &instance, &error);
    answer(result, result < 0 ? error.message : NULL);
    if (result < 0)
        _exit(EXIT_FAILURE); /* It is about to be killed, and no exit handler should be cut off. */

    while (tb_uplink_receive(&message)) {
        if (message.type == TB_MESSAGE_NEW_STREAM)
            replace_stream(&message);
        else
            answer(run_once(instance, &message), NULL);
    }

    tb_plugin_instance_free(instance);
    return EXIT_SUCCESS;
}
