/* Fuzzes the reader of instants. What it accepts must read back when written. */
#include "fuzz/fuzz.h"

#include "time/instant.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const text = fuzz_text(data, size);
    tickbox_error error;
    tickbox_instant instant;
    tickbox_instant again;

    if (tb_instant_parse(text, fuzz_zone(), &instant, &error) == 0) {
        const struct tb_instant_text written =
            tb_instant_format(instant, fuzz_zone(), TB_INSTANT_MICROSECONDS);

        EXPECT(tb_instant_parse(written.text, NULL, &again, &error) == 0);
        EXPECT(again <= instant && instant - again < TICKBOX_MICROSECOND);
    }
    free(text);
    return 0;
}
