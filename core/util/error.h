/* Filling in a tickbox_error, which may always be NULL. */
#ifndef TB_UTIL_ERROR_H
#define TB_UTIL_ERROR_H

#include <errno.h>
#include <tickbox/tickbox.h>
#include <unistd.h>

void tb_error_set(tickbox_error *error, const char *format, ...) TICKBOX_PRINTF(2, 3);

/* Puts "CONTEXT: " before the message that is there. */
void tb_error_prefix(tickbox_error *error, const char *format, ...) TICKBOX_PRINTF(2, 3);

/* Sets "CONTEXT: the system's words for `code`". */
void tb_error_set_system(tickbox_error *error, int code, const char *format, ...)
    TICKBOX_PRINTF(3, 4);

/* These set the message and give the negated errno value `code`, to return. */
#define tb_fail(error, code, ...) (tb_error_set(error, __VA_ARGS__), (code))
#define tb_fail_memory(error)     tb_fail(error, -ENOMEM, "out of memory")

/* The negated errno of the system call that has just failed. */
static inline int tb_errno(void)
{
    const int code = -errno;

    return code < 0 ? code : -EIO;
}

/* Repeats a system call that a signal has interrupted. glibc has this macro, and musl does not. */
#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                                                                   \
    __extension__({                                                                                \
        long tb_returned;                                                                          \
        do                                                                                         \
            tb_returned = (long)(call);                                                            \
        while (tb_returned == -1 && errno == EINTR);                                               \
        tb_returned;                                                                               \
    })
#endif

#endif
