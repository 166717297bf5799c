/* Fuzzes the readers of durations and periods. What they accept must read back when written. */
#include "fuzz/fuzz.h"

#include "time/duration.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const text = fuzz_text(data, size);
    tickbox_error error;
    tickbox_duration duration;
    tickbox_duration again;
    struct tb_period period;

    if (tb_duration_parse(text, &duration, &error) == 0) {
        EXPECT(tb_duration_parse(tb_duration_format(duration).text, &again, &error) == 0);
        EXPECT(again == duration && duration >= 0);
        EXPECT(tb_duration_parse(tb_duration_format_roughly(duration).text, &again, &error) == 0);
    }
    if (tb_period_parse(text, &period, &error) == 0)
        EXPECT((period.elapsed > 0) + (period.days > 0) + (period.months > 0) == 1);
    free(text);
    return 0;
}
