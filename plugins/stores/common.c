/* What both stores need; see common.h. */
#include "common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int store_fail(tickbox_error *error, int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (error)
        (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return code;
}

tickbox_instant instant_add(tickbox_instant instant, tickbox_duration duration)
{
    const tickbox_instant limit = duration > 0 ? INT64_MAX : INT64_MIN;

    return __builtin_add_overflow(instant, duration, &instant) ? limit : instant;
}

bool record_is_failure(const tickbox_record *record)
{
    return record->outcome == TICKBOX_OUTCOME_FAILED ||
           record->outcome == TICKBOX_OUTCOME_TIMED_OUT ||
           record->outcome == TICKBOX_OUTCOME_CRASHED || record->outcome == TICKBOX_OUTCOME_LOST;
}

tickbox_hold hold_after(const tickbox_update *update)
{
    static const tickbox_hold holds[] = {
        [TICKBOX_UPDATE_PERMITTED] = TICKBOX_HOLD_PERMITTED,
        [TICKBOX_UPDATE_WAITING] = TICKBOX_HOLD_WAITING,
        [TICKBOX_UPDATE_RUNNING] = TICKBOX_HOLD_RUNNING,
        [TICKBOX_UPDATE_RELEASE] = TICKBOX_HOLD_NONE,
        [TICKBOX_UPDATE_FINISH] = TICKBOX_HOLD_NONE,
    };

    return holds[update->kind];
}

bool buffer_grow(struct buffer *buffer, size_t size)
{
    if (buffer->failed || size <= buffer->capacity - buffer->size)
        return !buffer->failed;

    const size_t capacity = 2 * (buffer->size + size);
    void *const grown = realloc(buffer->bytes, capacity);

    buffer->failed = !grown;
    if (!grown)
        return false;
    buffer->bytes = grown;
    buffer->capacity = capacity;
    return true;
}

void buffer_reset(struct buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
