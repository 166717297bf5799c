/* A binary heap in an array. */
#include "util/heap.h"

struct slot {
    int64_t number;
    size_t *place;
};

static void put(struct slot *slots, size_t index, struct slot slot)
{
    slots[index] = slot;
    *slot.place = index + 1;
}

/* Fills the hole at `index` with `slot`, moving it up or down as far as it must go. */
static void fill(const struct tb_heap *heap, size_t index, struct slot slot)
{
    struct slot *const slots = heap->slots.elements;

    for (; index > 0 && slots[(index - 1) / 2].number > slot.number; index = (index - 1) / 2)
        put(slots, index, slots[(index - 1) / 2]);

    for (size_t child; (child = 2 * index + 1) < heap->slots.count; index = child) {
        child += child + 1 < heap->slots.count && slots[child + 1].number < slots[child].number;
        if (slots[child].number >= slot.number)
            break;
        put(slots, index, slots[child]);
    }
    put(slots, index, slot);
}

void tb_heap_add(struct tb_heap *heap, int64_t number, size_t *place)
{
    *place = 0;
    if (tb_array_add(&heap->slots, sizeof(struct slot)))
        fill(heap, heap->slots.count - 1, (struct slot){number, place});
}

void tb_heap_remove(struct tb_heap *heap, size_t *place)
{
    if (*place == 0)
        return;

    const struct slot last = ((struct slot *)heap->slots.elements)[--heap->slots.count];

    if (last.place != place)
        fill(heap, *place - 1, last);
    *place = 0;
    if (heap->slots.count == 0)
        tb_array_free(&heap->slots);
}

int64_t tb_heap_smallest(const struct tb_heap *heap)
{
    return heap->slots.count > 0 ? ((const struct slot *)heap->slots.elements)->number : INT64_MAX;
}
