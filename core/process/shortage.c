/* The limit on descriptors, and the pause between tries to start a process. */
#include "process/shortage.h"

#include "util/basics.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { RESERVED_DESCRIPTORS = 64, PAUSE_STEP_MS = 10, MOST_PAUSE_STEPS = 20, DECIMAL = 10 };

void tb_raise_descriptor_limit(void)
{
    struct rlimit limit;
    char text[sizeof "18446744073709551615"];

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
        return;

    (void)snprintf(text, sizeof text, "%ju", (uintmax_t)limit.rlim_cur);
    limit.rlim_cur = limit.rlim_max;
    if (setenv(TB_DESCRIPTOR_LIMIT_VARIABLE, text, 1) == 0)
        (void)setrlimit(RLIMIT_NOFILE, &limit); /* If it is refused, runs wait sooner. */
}

rlim_t tb_child_descriptor_limit(void)
{
    const char *const original = secure_getenv(TB_DESCRIPTOR_LIMIT_VARIABLE);
    struct rlimit limit;

    if (original)
        return strtoull(original, NULL, DECIMAL);
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 0;
}

/* A new descriptor gets the lowest free number, so all below it are in use. */
bool tb_descriptors_are_scarce(void)
{
    const int lowest = eventfd(0, EFD_CLOEXEC);
    struct rlimit limit;

    if (lowest < 0)
        return tb_is_shortage(-errno);
    (void)close(lowest);
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (rlim_t)lowest + RESERVED_DESCRIPTORS >= limit.rlim_cur;
}

bool tb_is_shortage(int code)
{
    return code == -EMFILE || code == -ENFILE || code == -EAGAIN || code == -ETOOMANYREFS;
}

void tb_pause_for_shortage(unsigned failures)
{
    (void)poll(NULL, 0, PAUSE_STEP_MS * (int)TB_MIN(failures, MOST_PAUSE_STEPS));
}
