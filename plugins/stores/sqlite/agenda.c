/* Which job to look at next: binary heaps of lanes. */
#include "agenda.h"

int place_compare(const struct place *left, const struct place *right)
{
    if (left->due != right->due)
        return COMPARE(left->due, right->due);
    if (left->priority != right->priority)
        return COMPARE(right->priority, left->priority);
    return COMPARE(left->row, right->row);
}

static bool goes_before(const struct lane *left, const struct lane *right)
{
    const bool left_behind = left->ready && left->turn && left->first.due <= left->served;
    const bool right_behind = right->ready && right->turn && right->first.due <= right->served;

    if (left_behind && right_behind)
        return left->turn < right->turn;
    if (left_behind)
        return left->served < right->first.due;
    if (right_behind)
        return left->first.due <= right->served;
    return place_compare(&left->first, &right->first) < 0;
}

static size_t heap_count(const struct buffer *heap)
{
    return heap->size / sizeof(struct lane *);
}

static struct lane *heap_at(const struct buffer *heap, size_t position)
{
    return position <= heap_count(heap) ? ((struct lane **)heap->bytes)[position - 1] : NULL;
}

static void heap_set(struct buffer *heap, size_t position, struct lane *lane)
{
    ((struct lane **)heap->bytes)[position - 1] = lane;
    lane->position = position;
}

/* Fills the hole at `position` with `lane`, moving it up or down to where it belongs. */
static void heap_settle(struct buffer *heap, size_t position, struct lane *lane)
{
    for (; position > 1 && goes_before(lane, heap_at(heap, position / 2)); position /= 2)
        heap_set(heap, position, heap_at(heap, position / 2));

    for (size_t child = 2 * position; child <= heap_count(heap); child = 2 * position) {
        if (child < heap_count(heap) && goes_before(heap_at(heap, child + 1), heap_at(heap, child)))
            child++;
        if (!goes_before(heap_at(heap, child), lane))
            break;
        heap_set(heap, position, heap_at(heap, child));
        position = child;
    }
    heap_set(heap, position, lane);
}

static size_t queue_count(const struct agenda *agenda)
{
    return agenda->ready.size / sizeof(struct buffer);
}

static struct buffer *ready_heap(const struct agenda *agenda, size_t queue)
{
    return (struct buffer *)agenda->ready.bytes + queue;
}

static struct buffer *heap_of(struct agenda *agenda, const struct lane *lane)
{
    return lane->ready ? ready_heap(agenda, lane->job->queue) : &agenda->waiting;
}

static void unfile(struct agenda *agenda, struct lane *lane)
{
    if (!lane->position)
        return;

    struct buffer *const heap = heap_of(agenda, lane);
    struct lane *const last = heap_at(heap, heap_count(heap));

    heap->size -= sizeof(struct lane *);
    if (last != lane)
        heap_settle(heap, lane->position, last);
    lane->position = 0;
}

/* Whether an addition to the buffer worked. It may be tried again in any case. */
static bool grew(struct agenda *agenda, struct buffer *buffer)
{
    const bool failed = buffer->failed;

    agenda->failed |= failed;
    buffer->failed = false;
    return !failed;
}

void agenda_put(struct agenda *agenda, struct lane *lane)
{
    unfile(agenda, lane);
    if (lane->first.due == TICKBOX_NEVER)
        return;
    lane->ready = lane->first.due <= agenda->now;

    struct buffer *const heap = heap_of(agenda, lane);

    buffer_add(heap, &lane, sizeof(struct lane *));
    if (grew(agenda, heap))
        heap_settle(heap, heap_count(heap), lane);
}

void agenda_doubt(struct agenda *agenda, struct job *job)
{
    if (!job || job->doubtful)
        return;

    for (size_t kind = 0; kind < LANE_KINDS; kind++)
        unfile(agenda, &job->lanes[kind]);
    job->doubtful = true;
    job->next_doubtful = agenda->doubtful;
    agenda->doubtful = job;
}

static void doubt_entry(void *entry, void *agenda)
{
    struct job *const job = entry;

    agenda_doubt(agenda, job);
    for (size_t kind = 0; kind < LANE_KINDS; kind++)
        job->lanes[kind].turn = 0;
}

void agenda_doubt_all(struct agenda *agenda)
{
    roster_each(&agenda->jobs, doubt_entry, agenda);
    agenda->failed = false;
}

struct job *agenda_take_doubtful(struct agenda *agenda)
{
    while (agenda->doubtful) {
        struct job *const job = agenda->doubtful;

        agenda->doubtful = job->next_doubtful;
        job->doubtful = false;
        if (!job->withdrawn)
            return job;
        roster_remove(&agenda->jobs, job);
    }
    return NULL;
}

void agenda_offer(struct agenda *agenda, const tickbox_offer *offer)
{
    while (queue_count(agenda) <= offer->queue) {
        buffer_add(&agenda->ready, &(struct buffer){0}, sizeof(struct buffer));
        if (!grew(agenda, &agenda->ready))
            return;
    }

    struct job *const job = roster_add(&agenda->jobs, offer->job, sizeof *job);

    if (!job) {
        agenda->failed = true;
        return;
    }

    agenda_doubt(agenda, job);
    for (size_t kind = 0; kind < LANE_KINDS; kind++)
        job->lanes[kind].job = job;
    job->queue = offer->queue;
    job->presume = offer->presume;
    job->withdrawn = offer->withdrawn;
}

void agenda_advance(struct agenda *agenda, tickbox_instant now)
{
    /* What was ready may no longer be due. */
    if (now < agenda->now && !agenda->failed)
        agenda_doubt_all(agenda);

    agenda->now = now;
    while (heap_count(&agenda->waiting) && agenda_next_due(agenda) <= now)
        agenda_put(agenda, heap_at(&agenda->waiting, 1));
}

struct lane *agenda_take_ready(struct agenda *agenda, size_t queue)
{
    struct lane *const lane =
        queue < queue_count(agenda) ? heap_at(ready_heap(agenda, queue), 1) : NULL;

    if (lane)
        unfile(agenda, lane);
    return lane;
}

void agenda_note_served(struct agenda *agenda, struct lane *lane)
{
    lane->served = agenda->now;
    lane->turn = ++agenda->turns;
}

tickbox_instant agenda_next_due(const struct agenda *agenda)
{
    const struct lane *const first = heap_at(&agenda->waiting, 1);

    return first ? first->first.due : TICKBOX_NEVER;
}

void agenda_free(struct agenda *agenda)
{
    for (size_t queue = 0; queue < queue_count(agenda); queue++)
        buffer_free(ready_heap(agenda, queue));
    buffer_free(&agenda->ready);
    buffer_free(&agenda->waiting);
    roster_free(&agenda->jobs);
}
