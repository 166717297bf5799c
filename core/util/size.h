/* Sizes in bytes, as people type them. */
#ifndef TB_UTIL_SIZE_H
#define TB_UTIL_SIZE_H

#include <tickbox/tickbox.h>

/* Reads "512M", "512 MiB" or "1.5GB" in powers of 1024, and refuses less than `least`. */
int tb_size_parse(const char *text, int64_t least, int64_t *size, tickbox_error *error);

#endif
