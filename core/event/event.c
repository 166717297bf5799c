/* Making events. */
#include "event/event.h"

#include "util/basics.h"

#include <stdlib.h>
#include <string.h>

static const size_t string_offsets[] = {
    offsetof(tickbox_record, id),       offsetof(tickbox_record, job),
    offsetof(tickbox_record, key),      offsetof(tickbox_record, trigger),
    offsetof(tickbox_record, executor), offsetof(tickbox_record, thread),
    offsetof(tickbox_record, node),     offsetof(tickbox_record, cause),
    offsetof(tickbox_record, output),
};

struct tb_event *tb_event_new(tickbox_event kind, const tickbox_record *record)
{
    size_t sizes[TB_COUNT(string_offsets)];
    size_t size = sizeof(struct tb_event);

#pragma GCC unroll 9
    for (size_t i = 0; i < TB_COUNT(string_offsets); i++) {
        const char *const *const string = (const void *)((const char *)record + string_offsets[i]);

        sizes[i] = *string ? strlen(*string) + 1 : 0;
        size += sizes[i];
    }

    struct tb_event *const event = malloc(size);
    if (!event)
        return NULL;

    atomic_init(&event->references, 1);
    event->size = size;
    event->sequence = 0;
    event->kind = kind;
    event->is_final = false;
    event->record = *record;

    char *place = event->strings;
#pragma GCC unroll 9
    for (size_t i = 0; i < TB_COUNT(string_offsets); i++) {
        const char **const string = (void *)((char *)&event->record + string_offsets[i]);

        if (sizes[i] > 0)
            *string = memcpy(place, *string, sizes[i]);
        place += sizes[i];
    }
    return event;
}
