/* Sizes in bytes; see size.h. */
#include "util/size.h"

#include "util/basics.h"
#include "util/error.h"

#include <string.h>

enum { DECIMAL = 10, BITS_FOR_EACH_UNIT = 10 };

static bool is_among(const char *text, const char *const *words)
{
    while (*words && strcasecmp(text, *words) != 0)
        words++;
    return *words;
}

/* strtod() would follow the locale. */
int tb_size_parse(const char *text, int64_t least, int64_t *size, tickbox_error *error)
{
    static const char *const units[][5] = {{"", "b"},
                                           {"k", "kb", "ki", "kib"},
                                           {"m", "mb", "mi", "mib"},
                                           {"g", "gb", "gi", "gib"},
                                           {"t", "tb", "ti", "tib"}};
    const char *place = text;
    double amount = 0;

    for (; *place >= '0' && *place <= '9'; place++)
        amount = amount * DECIMAL + (*place - '0');
    if (place > text && *place == '.') {
        int64_t divisor = 1;

        for (place++; *place >= '0' && *place <= '9' && divisor < INT32_MAX; place++) {
            divisor *= DECIMAL;
            amount += (double)(*place - '0') / (double)divisor;
        }
    }

    for (size_t power = 0; place > text && power < TB_COUNT(units); power++) {
        const double bytes = amount * (double)(INT64_C(1) << (power * BITS_FOR_EACH_UNIT));

        if (!is_among(place + strspn(place, " \t"), units[power]))
            continue;
        if (bytes < (double)least || bytes >= (double)INT64_MAX)
            return tb_fail(error, -EINVAL, "\"%.80s\" is out of range; write a size such as 512M",
                           text);
        *size = (int64_t)bytes;
        return 0;
    }
    return tb_fail(error, -EINVAL, "\"%.80s\" is not a size such as 512M or 2G", text);
}
