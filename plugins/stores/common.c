/* What both stores need; see common.h. */
#include "common.h"

#include <search.h>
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

size_t buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    const size_t offset = buffer->size;

    if (size > 0 && buffer_grow(buffer, size)) {
        memcpy((char *)buffer->bytes + offset, bytes, size);
        buffer->size += size;
    }
    return offset;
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

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void *roster_find(const struct roster *roster, const char *name)
{
    void *const *const node = tfind(&name, &roster->root, compare_names);

    return node ? *node : NULL;
}

void *roster_add(struct roster *roster, const char *name, size_t size)
{
    void *entry = roster_find(roster, name);

    if (entry)
        return entry;

    const size_t name_size = strlen(name) + 1;

    entry = calloc(1, size + name_size);
    if (!entry)
        return NULL;
    *(const char **)entry = memcpy((char *)entry + size, name, name_size);

    if (!tsearch(entry, &roster->root, compare_names)) {
        free(entry);
        return NULL;
    }
    return entry;
}

void roster_remove(struct roster *roster, void *entry)
{
    tdelete(entry, &roster->root, compare_names);
    free(entry);
}

struct walk {
    void (*visit)(void *entry, void *argument);
    void *argument;
};

static void visit_node(const void *node, VISIT order, void *argument)
{
    const struct walk *const walk = argument;

    if (order == postorder || order == leaf)
        walk->visit(*(void *const *)node, walk->argument);
}

void roster_each(const struct roster *roster, void (*visit)(void *entry, void *argument),
                 void *argument)
{
    twalk_r(roster->root, visit_node, &(struct walk){visit, argument});
}

void roster_free(struct roster *roster)
{
    tdestroy(roster->root, free);
    roster->root = NULL;
}

void record_to_values(const tickbox_record *record, struct value *values)
{
    const struct record_row row = {
        {record->id, record->job, record->key, record->trigger, record->executor, record->thread,
         record->node, record->cause, record->output},
        {record->planned, record->started, record->ended, (int64_t)record->count, record->outcome,
         record->attempt, record->exit_status},
    };

    for (size_t i = 0; i < RECORD_TEXTS; i++)
        *values++ = TEXT(row.texts[i]);
    for (size_t i = 0; i < RECORD_NUMBERS; i++)
        *values++ = NUMBER(row.numbers[i]);
}

tickbox_record record_from_row(const struct record_row *row)
{
    return (tickbox_record){
        .id = row->texts[0],
        .job = row->texts[1],
        .key = row->texts[2],
        .trigger = row->texts[3],
        .executor = row->texts[4],
        .thread = row->texts[5],
        .node = row->texts[6],
        .cause = row->texts[7],
        .output = row->texts[8],
        .planned = row->numbers[0],
        .started = row->numbers[1],
        .ended = row->numbers[2],
        .count = (uint64_t)row->numbers[3],
        .outcome = (tickbox_outcome)row->numbers[4],
        .attempt = (unsigned)row->numbers[5],
        .exit_status = (int)row->numbers[6],
    };
}
