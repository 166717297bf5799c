/* Filling in a tickbox_error. */
#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tb_error_set(tickbox_error *error, const char *format, ...)
{
    va_list arguments;

    if (!error)
        return;

    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

TICKBOX_PRINTF(3, 0)
static void explain(tickbox_error *error, const char *cause, const char *format, va_list arguments)
{
    tickbox_error context;

    (void)vsnprintf(context.message, sizeof context.message, format, arguments);
    tb_error_set(error, "%s: %s", context.message, cause);
}

void tb_error_prefix(tickbox_error *error, const char *format, ...)
{
    va_list arguments;

    if (!error)
        return;

    const tickbox_error cause = *error;

    va_start(arguments, format);
    explain(error, cause.message, format, arguments);
    va_end(arguments);
}

void tb_error_set_system(tickbox_error *error, int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    explain(error, strerror(-code), format, arguments);
    va_end(arguments);
}
