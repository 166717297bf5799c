/* Playing a history in a child process, which shares the memory of its verdict with its parent. */
#include "explorer/verdict.h"

#include "util/basics.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* A history whose story does not grow for this long has hung. */
enum { PATIENCE_SECONDS = 120 };

static struct verdict *shared;

void story_add(const char *format, ...)
{
    const size_t room = sizeof shared->story - shared->story_length;
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(shared->story + shared->story_length, room, format, arguments);
    va_end(arguments);

    if (length < 0 || (size_t)length >= room)
        violation("it comes to rest", "the story is too long");
    shared->story_length += (size_t)length;
    alarm(PATIENCE_SECONDS);
}

void verdict_count_runs(int runs)
{
    shared->runs += (uint64_t)runs;
}

void verdict_count_comparison(enum backend backend, int records, int left_out)
{
    shared->comparisons[backend] = (struct comparison){(uint64_t)records, (uint64_t)left_out};
}

void violation(const char *rule, const char *format, ...)
{
    va_list arguments;

    (void)snprintf(shared->rule, sizeof shared->rule, "%s", rule);
    va_start(arguments, format);
    (void)vsnprintf(shared->details, sizeof shared->details, format, arguments);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

static void explain_death(int status)
{
    const bool hung = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;

    (void)snprintf(shared->rule, sizeof shared->rule, "it does not %s", hung ? "hang" : "crash");
    (void)snprintf(shared->details, sizeof shared->details, "%s",
                   WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see standard error");
}

const struct verdict *verdict_of(void (*play)(const struct plan *plan), const struct plan *plan)
{
    int status;

    if (!shared)
        shared =
            mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    memset(shared, 0, offsetof(struct verdict, story) + 1);

    (void)fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_SECONDS);
        play(plan);
        exit(EXIT_SUCCESS);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(EXIT_FAILURE, "cannot play a history");

    if (status != 0 && !*shared->rule)
        explain_death(status);
    return shared;
}
