/* The identity of a boot, from /proc. */
#include "util/boot.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { STAT_SIZE = 1024, FIELDS_FROM_NAME_TO_START_TIME = 20 };

/* Leaves `text` empty if the file cannot be read. */
static void read_line(const char *path, char *text, size_t size)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd >= 0 ? read(fd, text, size - 1) : 0;

    text[length > 0 ? length : 0] = '\0';
    text[strcspn(text, "\n")] = '\0';
    if (fd >= 0)
        (void)close(fd);
}

struct tb_boot_identity tb_boot_identity(void)
{
    struct tb_boot_identity identity;
    char stat[STAT_SIZE];

    read_line("/proc/sys/kernel/random/boot_id", identity.text, sizeof identity.text);
    read_line("/proc/1/stat", stat, sizeof stat);

    /* The program's name, in brackets, is the only field that may have spaces. */
    const char *field = strrchr(stat, ')');
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START_TIME; i++)
        field = strchr(field + 1, ' ');

    const size_t length = strlen(identity.text);
    if (field && length > 0)
        (void)snprintf(identity.text + length, sizeof identity.text - length, "+%.*s",
                       (int)strcspn(field + 1, " "), field + 1);
    return identity;
}
