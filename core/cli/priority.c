/* The marks of sd-daemon(3), without which the journal takes every line for information. */
#include "cli/priority.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>

bool tb_goes_to_journal(int fd)
{
    const char *const journal = getenv("JOURNAL_STREAM");
    struct stat status;
    char stream[64];

    if (!journal || fstat(fd, &status) < 0)
        return false;
    (void)snprintf(stream, sizeof stream, "%ju:%ju", (uintmax_t)status.st_dev,
                   (uintmax_t)status.st_ino);
    return strcmp(stream, journal) == 0;
}

void tb_mark_priority(struct tb_text *text, tickbox_log_level level)
{
    struct tb_text marked = {0};

    if (level == TICKBOX_LOG_INFO || text->failed)
        return;

    for (const char *line = tb_text_string(text); *line;) {
        const char *const end = strchrnul(line, '\n');
        const size_t length = (size_t)(end - line) + (*end ? 1 : 0);

        tb_text_format(&marked, "<%d>", level == TICKBOX_LOG_ERROR ? LOG_ERR : LOG_WARNING);
        tb_text_add_bytes(&marked, line, length);
        line += length;
    }
    tb_text_free(text);
    *text = marked;
}
