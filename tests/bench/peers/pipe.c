/* The floor for isolation: two processes that pass a byte to and fro, and sleep in between. */
#include "bench/driver.h"

#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void echo(int input, int output)
{
    char byte;

    while (read(input, &byte, 1) == 1)
        VERIFY(write(output, &byte, 1) == 1);
    _exit(0);
}

static void measure_round_trips(size_t size, const char *variant)
{
    int there[2];
    int back[2];
    char byte = 0;

    (void)variant;
    VERIFY(pipe(there) == 0 && pipe(back) == 0);

    const pid_t child = fork();

    VERIFY(child >= 0);
    VERIFY(close(child == 0 ? there[1] : back[1]) == 0);
    if (child == 0)
        echo(there[0], back[1]);

    const int64_t start = now();

    for (size_t i = 0; i < size; i++)
        VERIFY(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
    report("runs/s", (double)size * SECOND / (double)(now() - start));
    VERIFY(close(there[1]) == 0 && waitpid(child, NULL, 0) == child);
}

const struct workload workloads[] = {{"isolation", measure_round_trips}, {NULL, NULL}};
