/* What both stores need: error messages, growing memory, finding by name, and a record's fields. */
#ifndef STORES_COMMON_H
#define STORES_COMMON_H

#include <string.h>
#include <tickbox/store.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* The system's words for an errno value. They last until the end of the block. */
#define SYSTEM_WORDS(code) strerror_r(code, (char[128]){0}, 128)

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
size_t buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_reset(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* Structs that begin with their name, as a `const char *`. All zero is empty. */
struct roster {
    void *root;
};

void *roster_find(const struct roster *roster, const char *name);

/* Finds the entry, or adds one of `size` bytes that is zero but for its name. NULL if it cannot. */
void *roster_add(struct roster *roster, const char *name, size_t size);

void roster_remove(struct roster *roster, void *entry);
void roster_each(const struct roster *roster, void (*visit)(void *entry, void *argument),
                 void *argument);
void roster_free(struct roster *roster);

/* A value for a statement. WITH() makes a list of them. */
struct value {
    enum { VALUE_END, VALUE_TEXT, VALUE_NUMBER, VALUE_NO_NUMBER, VALUE_BYTES } type;
    const char *text; /* may be NULL; it is not copied */
    int64_t number;   /* or the size of the bytes at `text` */
};

/* clang-format off */
#define TEXT(string)    ((struct value){VALUE_TEXT, (string), 0})
#define NUMBER(integer) ((struct value){VALUE_NUMBER, NULL, (int64_t)(integer)})
#define NO_NUMBER       ((struct value){VALUE_NO_NUMBER, NULL, 0})
#define BYTES(at, size) ((struct value){VALUE_BYTES, (const char *)(at), (int64_t)(size)})
#define WITH(...)       ((const struct value[]){__VA_ARGS__, {VALUE_END, NULL, 0}})
/* clang-format on */

/* A record's columns: first the texts and then the numbers, each in the order of these lists. */
#define RECORD_COLUMNS                                                                             \
    "run, job, key, trigger_name, executor, thread, node, cause, output, "                         \
    "planned, started, ended, firings, outcome, attempt, exit_status"

enum { RECORD_TEXTS = 9, RECORD_NUMBERS = 7 };

struct record_row {
    const char *texts[RECORD_TEXTS];
    int64_t numbers[RECORD_NUMBERS];
};

/* Fills RECORD_TEXTS + RECORD_NUMBERS values. */
void record_to_values(const tickbox_record *record, struct value *values);
tickbox_record record_from_row(const struct record_row *row);

/* Databases keep outcomes as numbers. */
_Static_assert(TICKBOX_OUTCOME_OK == 0 && TICKBOX_OUTCOME_LOST == 7, "");

#define SQL_NEVER "9223372036854775807"

#endif
