/* Making events. */
#include "event/event.h"

#include "util/basics.h"

#include <stdlib.h>
#include <string.h>

struct tb_event *tb_event_new(tickbox_event kind, const tickbox_record *record)
{
    tickbox_record copy = *record;
    const char **const strings[] = {&copy.id,      &copy.job,      &copy.key,
                                    &copy.trigger, &copy.executor, &copy.thread,
                                    &copy.node,    &copy.cause,    &copy.output};
    size_t sizes[TB_COUNT(strings)];
    size_t size = sizeof(struct tb_event);

#pragma GCC unroll 9
    for (size_t i = 0; i < TB_COUNT(strings); i++) {
        sizes[i] = *strings[i] ? strlen(*strings[i]) + 1 : 0;
        size += sizes[i];
    }

    struct tb_event *const event = malloc(size);
    if (!event)
        return NULL;

    char *place = event->strings;
#pragma GCC unroll 9
    for (size_t i = 0; i < TB_COUNT(strings); i++) {
        if (*strings[i])
            *strings[i] = memcpy(place, *strings[i], sizes[i]);
        place += sizes[i];
    }
    atomic_init(&event->references, 1);
    event->size = size;
    event->sequence = 0;
    event->kind = kind;
    event->is_final = false;
    event->record = copy;
    return event;
}
