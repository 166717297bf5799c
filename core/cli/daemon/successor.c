/* Running the installed program: to check the configuration, and in this process's place. */
#include "cli/daemon/successor.h"

#include "cli/deadline.h"
#include "time/duration.h"
#include "util/error.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#define HANDOVER_VARIABLE "TICKBOX_HANDOVER"
#define PROGRAM_VARIABLE  "TICKBOX_HANDOVER_PROGRAM"
#define CHECK_TIME        TICKBOX_MINUTE

enum { MOST_WORDS = 12, DECIMAL = 10, CHUNK_BYTES = 4096 };

/* Set only if the daemon before this one could not execute it, and started itself again. */
static char inherited_path[PATH_MAX];

/* Unlike /proc/self/exe, this path has its symbolic links, which an upgrade may have swapped. */
static const char *program_path(void)
{
    if (*inherited_path)
        return inherited_path;
    return (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
}

struct command_line {
    struct tb_text text; /* the words, each with its NUL */
    char *words[MOST_WORDS + 1];
};

static void add_word(struct command_line *line, const char *word)
{
    tb_text_add_bytes(&line->text, word, strlen(word) + 1);
}

static void begin_line(struct command_line *line, const char *command,
                       const struct tb_invocation *run)
{
    add_word(line, program_invocation_name);
    add_word(line, command);
    add_word(line, run->reader ? "--crontab" : "--config");
    add_word(line, run->config);
    if (tb_flag_value(run, "system", 0))
        add_word(line, "--system");
    if (run->json)
        add_word(line, "--json");
}

/* Returns false if memory has run out. */
static bool end_line(struct command_line *line)
{
    size_t count = 0;

    for (size_t at = 0; !line->text.failed && at < line->text.length;
         at += strlen(line->text.bytes + at) + 1)
        line->words[count++] = line->text.bytes + at;
    return !line->text.failed;
}

/* ---- Checking ------------------------------------------------------------------------------ */

static int spawn_check(const struct tb_invocation *run, int errors, pid_t *child)
{
    struct command_line line = {0};
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);

    if (code != 0)
        return -code;

    begin_line(&line, "check", run);
    code = end_line(&line) ? posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO)
                           : ENOMEM;
    if (code == 0)
        code = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (code == 0)
        code = posix_spawn(child, program_path(), &actions, NULL, line.words, environ);

    (void)posix_spawn_file_actions_destroy(&actions);
    tb_text_free(&line.text);
    return -code;
}

/* Returns whether the end came in time. */
static bool read_to_end(int fd, struct tb_text *text)
{
    const int64_t deadline = tb_deadline_in(CHECK_TIME);
    struct pollfd readable = {.fd = fd, .events = POLLIN};
    char chunk[CHUNK_BYTES];

    while (tb_deadline_left(deadline) > 0) {
        const struct timespec left = tb_as_timespec(tb_deadline_left(deadline));

        if (ppoll(&readable, 1, &left, NULL) <= 0)
            continue;

        const ssize_t length = read(fd, chunk, sizeof chunk);

        if (length <= 0)
            return length == 0;
        tb_text_add_bytes(text, chunk, (size_t)length);
    }
    return false;
}

int tb_successor_check(const struct tb_invocation *run, struct tb_text *complaints,
                       tickbox_error *error)
{
    int ends[2] = {-1, -1};
    pid_t child = 0;
    int status = 0;
    const int result = pipe2(ends, O_CLOEXEC) < 0 ? tb_errno() : spawn_check(run, ends[1], &child);

    (void)close(ends[1]);
    if (result == 0 && !read_to_end(ends[0], complaints))
        (void)kill(child, SIGKILL);
    (void)close(ends[0]);

    if (result < 0) {
        tb_error_set_system(error, result, "cannot execute %s", program_path());
        return result;
    }
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || status != 0)
        return tb_fail(error, WIFEXITED(status) ? -EINVAL : -EIO, "'%s check' fails",
                       program_path());
    return 0;
}

/* ---- Executing ----------------------------------------------------------------------------- */

struct tb_handover tb_handover_from_environment(void)
{
    struct tb_handover handover = {.socket = -1};
    const char *const program = getenv(PROGRAM_VARIABLE);
    char *text = getenv(HANDOVER_VARIABLE);

    if (text && strtol(text, &text, DECIMAL) == getpid()) {
        handover.socket = (int)strtol(text, &text, DECIMAL);
        handover.held_at = strtoll(text, NULL, DECIMAL);
        if (fcntl(handover.socket, F_SETFD, FD_CLOEXEC) < 0)
            handover.socket = -1;
        if (program)
            (void)snprintf(inherited_path, sizeof inherited_path, "%s", program);
    }
    (void)unsetenv(HANDOVER_VARIABLE);
    (void)unsetenv(PROGRAM_VARIABLE);
    return handover;
}

int tb_successor_execute(const struct tb_invocation *run, tickbox_duration lifetime,
                         struct tb_handover handover)
{
    struct command_line line = {0};
    char text[sizeof "-2147483648 -2147483648 -9223372036854775808"];

    (void)snprintf(text, sizeof text, "%d %d %" PRId64, (int)getpid(), handover.socket,
                   handover.held_at);
    begin_line(&line, "run", run);
    if (lifetime != TICKBOX_FOREVER) {
        add_word(&line, "--for");
        add_word(&line, tb_duration_format(lifetime).text);
    }

    errno = ENOMEM;
    if (end_line(&line) && setenv(HANDOVER_VARIABLE, text, 1) == 0 &&
        fcntl(handover.socket, F_SETFD, 0) == 0) {
        (void)execv(program_path(), line.words);
        (void)tb_complain(TB_EXIT_FAILURE, "cannot execute %s, so the old program starts again: %s",
                          program_path(), strerror(errno));
        if (setenv(PROGRAM_VARIABLE, program_path(), 1) == 0)
            (void)execv("/proc/self/exe", line.words);
    }

    const int result = tb_errno();

    tb_text_free(&line.text);
    return result;
}
