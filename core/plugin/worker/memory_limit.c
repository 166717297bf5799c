/* Limiting a worker's memory with RLIMIT_DATA. */
#include "plugin/worker/memory_limit.h"

#include "util/basics.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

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
