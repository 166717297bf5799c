/* The lifetime of origins. */
#include "job/origin.h"

#include "util/basics.h"

#include <stdlib.h>
#include <string.h>

struct tb_origin *tb_origin_new(const struct tb_origin *model)
{
    const char *strings[] = {model->cause, model->trigger, model->key, model->planned, model->node};
    size_t size = sizeof(struct tb_origin);

    for (size_t i = 0; i < TB_COUNT(strings); i++)
        size += strings[i] ? strlen(strings[i]) + 1 : 0;

    struct tb_origin *const origin = malloc(size);
    if (!origin)
        return NULL;

    const char **const copies[] = {&origin->cause, &origin->trigger, &origin->key, &origin->planned,
                                   &origin->node};
    char *place = origin->strings;

    for (size_t i = 0; i < TB_COUNT(strings); i++) {
        *copies[i] = strings[i] ? place : NULL;
        if (strings[i])
            place = stpcpy(place, strings[i]) + 1;
    }
    atomic_init(&origin->references, 1);
    origin->kind = model->kind;
    origin->from = model->from;
    origin->until = model->until;
    origin->parent = tb_event_ref(model->parent);
    return origin;
}

struct tb_origin *tb_origin_ref(struct tb_origin *origin)
{
    if (origin)
        atomic_fetch_add(&origin->references, 1);
    return origin;
}

void tb_origin_unref(struct tb_origin *origin)
{
    if (!origin || atomic_fetch_sub(&origin->references, 1) > 1)
        return;
    tb_event_unref(origin->parent);
    free(origin);
}
