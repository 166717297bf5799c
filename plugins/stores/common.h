/* What both stores need: their options, error messages and growing memory. */
#ifndef STORES_COMMON_H
#define STORES_COMMON_H

#include <string.h>
#include <tickbox/store.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* How much history a store keeps. */
struct history_limits {
    tickbox_duration age;
    int64_t size; /* in bytes */
};

/* The options that every store has. `field` is the struct history_limits in the instance. */
/* clang-format off */
#define HISTORY_OPTIONS(type, field)                                                               \
    {"keep_history", TICKBOX_OPTION_DURATION, TICKBOX_OPTION_POSITIVE,                             \
     offsetof(type, field) + offsetof(struct history_limits, age), "30d",                          \
     "how long the record of a run is kept"},                                                      \
    {"max_history_size", TICKBOX_OPTION_SIZE, TICKBOX_OPTION_POSITIVE,                             \
     offsetof(type, field) + offsetof(struct history_limits, size), "1G",                          \
     "past this size, the job with the most history loses its oldest records"}
/* clang-format on */

/* Whether a query for failures selects the record. */
bool record_is_failure(const tickbox_record *record);

/* The hold that an update leaves, which is TICKBOX_HOLD_NONE if it ends. */
tickbox_hold hold_after(const tickbox_update *update);

/* Writes the message, unless `error` is NULL, and returns `code`. */
int store_fail(tickbox_error *error, int code, const char *format, ...) TICKBOX_PRINTF(3, 4);

/* Adds without overflow. */
tickbox_instant instant_add(tickbox_instant instant, tickbox_duration duration);

/* For qsort(). */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

/* Memory that grows at its end. All zero is empty. A failure to grow is remembered. */
struct buffer {
    void *bytes;
    size_t size;
    size_t capacity;
    bool failed;
};

/* Makes room for `size` more bytes, and returns whether it could. */
bool buffer_grow(struct buffer *buffer, size_t size);

/* Appends bytes and returns their offset. */
static inline size_t buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    const size_t offset = buffer->size;
    const bool fits = !buffer->failed && size <= buffer->capacity - offset;

    if (size > 0 && (fits || buffer_grow(buffer, size))) {
        memcpy((char *)buffer->bytes + offset, bytes, size);
        buffer->size += size;
    }
    return offset;
}

void buffer_reset(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* Databases keep outcomes as numbers. */
_Static_assert(TICKBOX_OUTCOME_OK == 0 && TICKBOX_OUTCOME_LOST == 7, "");

#endif
