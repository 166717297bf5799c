/* Fuzzes the TZif reader with its footer, and searches in the zones that it accepts. */
#include "fuzz/fuzz.h"

#include "time/zone_data.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tb_zone_changes changes = {0};
    struct tb_zone *zone;
    tickbox_error error;

    if (tb_tzif_read(data, size, &changes, &error) == 0) {
        EXPECT(tb_zone_new("fuzz", &changes, &zone) == 0);
        fuzz_schedule(&(struct tb_schedule_spec){.cron = "30 0,2 1 * *", .zone = zone});
        fuzz_schedule(&(struct tb_schedule_spec){.cron = "0 */12 * * sun", .zone = zone});
        fuzz_schedule(&(struct tb_schedule_spec){.every = "9h", .window = "22-8", .zone = zone});
        fuzz_schedule(&(struct tb_schedule_spec){.every = "1 week", .zone = zone});
        tb_zone_unref(zone);
    }
    free(changes.all);
    return 0;
}
