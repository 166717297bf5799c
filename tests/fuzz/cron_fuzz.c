/* Fuzzes the cron reader, and the search and the words of what it accepts. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const text = fuzz_text(data, size);

    fuzz_schedule(&(struct tb_schedule_spec){.cron = text, .zone = fuzz_zone()});
    free(text);
    return 0;
}
