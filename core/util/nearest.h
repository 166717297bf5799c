/* Finding the known name that a mistyped one was meant to be. */
#ifndef TB_UTIL_NEAREST_H
#define TB_UTIL_NEAREST_H

#include <stddef.h>

/* Set `typed` and leave the rest zero, then offer each known name. */
struct tb_nearest {
    const char *typed;
    const char *name; /* the best offer, which is not copied; NULL while none was close */
    size_t distance;
};

/* Case does not count, nor does '-' against '_'. Of equally close names the first is kept. */
void tb_nearest_offer(struct tb_nearest *nearest, const char *known);

#endif
