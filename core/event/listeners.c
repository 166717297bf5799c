/* Listeners: each has a bounded queue and a thread of its own, so that none can delay a job. */
#include "event/listeners.h"

#include "engine/thread.h"
#include "util/error.h"
#include "util/threads.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALL_EVENTS =
        TICKBOX_EVENT_RECORD | TICKBOX_EVENT_OUTPUT | TICKBOX_EVENT_START | TICKBOX_EVENT_CHANGE,
    FIRST_CAPACITY = 16,
    FAR_BEHIND_BYTES = 2 << 20,
    MAX_BYTES = 16 << 20,
    MAX_CHATTER_BYTES = 12 << 20, /* a flood of output leaves room for the records */
};

/* After a delivery, events gather for this long, so that a busy scheduler wakes nobody for each. */
#define GATHERING_TIME TICKBOX_MILLISECOND

/* A listener that is far behind for this long has stalled, and nobody waits for it any more. */
#define PATIENCE (100 * TICKBOX_MILLISECOND)

struct queue {
    struct tb_event **events;
    size_t count;
    size_t capacity;
    size_t bytes;
};

struct listener {
    struct tb_link link;
    struct tb_listeners *listeners;
    unsigned events; /* 0 once it is removed */
    tickbox_listener *function;
    void *argument;
    tickbox_destructor *destroy;

    /* The queue has a mutex of its own, so that a busy listener never takes the lock. */
    pthread_mutex_t mutex;
    struct queue waiting;
    atomic_size_t bytes; /* waiting or being delivered */

    bool behind;     /* it holds up a shutdown */
    bool delivering; /* by the loop */
    bool stalled;    /* until it has caught up */
    bool has_thread;
    struct tb_sleeper sleeper;
    struct tb_deferred_call destruction;
    char name[];
};

static struct listener *listener_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct listener, link);
}

static void set_behind(struct listener *listener, bool behind)
{
    struct tb_listeners *const listeners = listener->listeners;

    if (listener->behind == behind)
        return;
    listener->behind = behind;
    if (behind) {
        listeners->behind++;
        tb_engine_take_hold(listeners->scheduler);
    } else {
        listeners->behind--;
        tb_engine_release_hold(listeners->scheduler);
    }
}

/* Delivers what is waiting. Returns the most bytes that it was behind by. Needs no lock. */
static size_t deliver_batch(struct listener *listener)
{
    (void)pthread_mutex_lock(&listener->mutex);
    const struct queue batch = listener->waiting;
    listener->waiting = (struct queue){0};
    (void)pthread_mutex_unlock(&listener->mutex);

    for (size_t i = 0; i < batch.count; i++) {
        listener->function(batch.events[i]->kind, &batch.events[i]->record, listener->argument);
        tb_event_unref(batch.events[i]);
    }
    free(batch.events);
    return atomic_fetch_sub(&listener->bytes, batch.bytes);
}

/* Returns whether any events came. Needs no lock. */
static bool gather(const struct listener *listener)
{
    const struct timespec time = tb_timespec(GATHERING_TIME);

    (void)nanosleep(&time, NULL); /* a signal only makes it shorter */
    return listener->bytes > 0;
}

/*
 * Delivers what is waiting and, if it `gathers`, what keeps coming. It stops once it has been far
 * behind, since somebody may be waiting to hear of that delivery. Drops the lock.
 */
static void deliver(struct listener *listener, bool gathers)
{
    tb_unlock(listener->listeners->scheduler);
    while (deliver_batch(listener) < FAR_BEHIND_BYTES && gathers && gather(listener))
        continue;
    tb_lock(listener->listeners->scheduler);

    listener->stalled &= listener->bytes > 0;
    set_behind(listener, listener->bytes > 0);
    (void)pthread_cond_broadcast(&listener->listeners->delivered);
}

static void destroy_listener(struct tb_deferred_call *call)
{
    struct listener *const listener = TB_CONTAINER(call, struct listener, destruction);

    if (listener->destroy)
        listener->destroy(listener->argument);
    (void)pthread_cond_destroy(&listener->sleeper.condition);
    (void)pthread_mutex_destroy(&listener->mutex);
    free(listener);
}

/* Drops the lock. */
static void end_if_removed(struct listener *listener)
{
    tickbox_scheduler *const scheduler = listener->listeners->scheduler;

    if (listener->events != 0 || listener->behind || listener->has_thread)
        return;
    tb_list_remove(&listener->link);
    tb_defer(scheduler, &listener->destruction, destroy_listener);
    tb_deferred_calls_run(scheduler);
}

static void listener_main(void *argument)
{
    struct listener *const listener = argument;
    tickbox_scheduler *const scheduler = listener->listeners->scheduler;

    while (listener->behind || (listener->events != 0 && !scheduler->quitting)) {
        if (listener->behind)
            deliver(listener, !scheduler->clock && !scheduler->shutting_down && !listener->stalled);
        else
            tb_sleep(scheduler, &listener->sleeper, TICKBOX_FOREVER);
    }
    listener->has_thread = false;
    end_if_removed(listener);
}

static bool append(struct queue *queue, struct tb_event *event)
{
    if (queue->count == queue->capacity) {
        const size_t capacity = TB_MAX(queue->capacity * 2, (size_t)FIRST_CAPACITY);
        struct tb_event **const events =
            reallocarray(queue->events, capacity, sizeof(struct tb_event *));

        if (!events)
            return false;
        queue->events = events;
        queue->capacity = capacity;
    }
    queue->events[queue->count++] = tb_event_ref(event);
    queue->bytes += event->size;
    return true;
}

static bool enqueue(struct listener *listener, struct tb_event *event)
{
    const size_t limit =
        event->kind & (TICKBOX_EVENT_RECORD | TICKBOX_EVENT_CHANGE) ? MAX_BYTES : MAX_CHATTER_BYTES;

    /* A simulation must tell everything, and its listener cannot stall. */
    if (listener->bytes >= limit && !listener->listeners->scheduler->run_time_model)
        return false;

    (void)pthread_mutex_lock(&listener->mutex);
    const bool is_added = append(&listener->waiting, event);
    if (is_added)
        listener->bytes += event->size;
    (void)pthread_mutex_unlock(&listener->mutex);

    if (is_added)
        set_behind(listener, true);
    return is_added;
}

static void wake_or_start(struct listener *listener)
{
    tickbox_scheduler *const scheduler = listener->listeners->scheduler;

    if (!listener->has_thread && !listener->delivering && scheduler->started &&
        !scheduler->threadless)
        listener->has_thread = tb_thread_start(scheduler, "listener", listener_main, listener) == 0;

    /* If no thread can be started, the loop delivers, so that the event is not lost. */
    if (!listener->has_thread)
        tb_loop_wake(scheduler);
    else
        tb_wake(scheduler, &listener->sleeper);
}

void tb_listeners_send(struct tb_listeners *listeners, struct tb_event *event)
{
    /* The listeners are being freed, without the lock, and a new thread would not be joined. */
    if (listeners->scheduler->quitting) {
        tb_engine_count_dropped_event(listeners->scheduler);
        return;
    }

    TB_LIST_EACH (link, &listeners->all) {
        struct listener *const listener = listener_at(link);

        if (!(listener->events & event->kind))
            continue;
        if (enqueue(listener, event))
            wake_or_start(listener);
        else
            tb_engine_count_dropped_event(listeners->scheduler);
    }
}

int tb_listeners_announce(struct tb_listeners *listeners, tickbox_event kind,
                          const tickbox_record *record)
{
    if (!(listeners->wanted & kind))
        return 0;

    struct tb_event *const event = tb_event_new(kind, record);
    if (!event) {
        tb_engine_count_dropped_event(listeners->scheduler);
        return -ENOMEM;
    }
    tb_listeners_send(listeners, event);
    tb_event_unref(event);
    return 0;
}

static struct listener *first_far_behind(const struct tb_listeners *listeners)
{
    TB_LIST_EACH (link, &listeners->all) {
        struct listener *const listener = listener_at(link);

        if (listener->bytes >= FAR_BEHIND_BYTES && listener->has_thread && !listener->stalled)
            return listener;
    }
    return NULL;
}

void tb_listeners_yield(struct tb_listeners *listeners)
{
    if (!first_far_behind(listeners))
        return;

    const int64_t limit = tb_wait_limit(PATIENCE);

    while (first_far_behind(listeners) &&
           tb_wait(listeners->scheduler, &listeners->delivered, limit))
        continue;
    for (struct listener *listener; (listener = first_far_behind(listeners));)
        listener->stalled = true;
}

static struct listener *first_for_loop(const struct tb_listeners *listeners)
{
    if (listeners->behind == 0)
        return NULL;

    TB_LIST_EACH (link, &listeners->all) {
        struct listener *const listener = listener_at(link);

        if (listener->behind && !listener->has_thread && !listener->delivering)
            return listener;
    }
    return NULL;
}

bool tb_listeners_need_loop(const tickbox_scheduler *scheduler)
{
    return first_for_loop(scheduler->layers.listeners) != NULL;
}

void tb_listeners_deliver(tickbox_scheduler *scheduler)
{
    struct tb_listeners *const listeners = scheduler->layers.listeners;

    /* Each takes one turn, so that this ends while workers go on making events. */
    for (size_t turns = listeners->behind; turns > 0; turns--) {
        struct listener *const listener = first_for_loop(listeners);

        if (!listener)
            break;
        listener->delivering = true;
        deliver(listener, false);
        listener->delivering = false;
        tb_list_remove(&listener->link);
        tb_list_append(&listeners->all, &listener->link);
        end_if_removed(listener);
    }
}

void tb_listeners_dismiss(tickbox_scheduler *scheduler)
{
    const struct tb_listeners *const listeners = scheduler->layers.listeners;

    TB_LIST_EACH (link, &listeners->all)
        tb_wake(listeners->scheduler, &listener_at(link)->sleeper);
}

void tb_listeners_init(struct tb_listeners *listeners, tickbox_scheduler *scheduler)
{
    *listeners = (struct tb_listeners){.scheduler = scheduler};
    tb_condition_init(&listeners->delivered);
    tb_list_init(&listeners->all);
    scheduler->layers.listeners = listeners;
}

void tb_listeners_free(struct tb_listeners *listeners)
{
    for (struct tb_link *link; (link = tb_list_take(&listeners->all));)
        destroy_listener(&listener_at(link)->destruction);
    (void)pthread_cond_destroy(&listeners->delivered);
}

static struct listener *find(const struct tb_listeners *listeners, const char *name)
{
    TB_LIST_EACH (link, &listeners->all) {
        if (listener_at(link)->events != 0 && strcmp(listener_at(link)->name, name) == 0)
            return listener_at(link);
    }
    return NULL;
}

static void update_wanted(struct tb_listeners *listeners)
{
    unsigned wanted = 0;

    TB_LIST_EACH (link, &listeners->all)
        wanted |= listener_at(link)->events;
    listeners->wanted = wanted;
}

int tickbox_listener_add_function(tickbox_scheduler *scheduler, const char *name, unsigned events,
                                  tickbox_listener *listener, void *argument,
                                  tickbox_destructor *destroy)
{
    struct tb_listeners *const listeners = scheduler->layers.listeners;

    if (!name || !listener || events == 0 || events & ~(unsigned)ALL_EVENTS)
        return -EINVAL;

    const size_t name_size = strlen(name) + 1;
    struct listener *const added = malloc(sizeof *added + name_size);
    if (!added)
        return -ENOMEM;

    *added = (struct listener){
        .listeners = listeners,
        .events = events,
        .function = listener,
        .argument = argument,
        .destroy = destroy,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    tb_sleeper_init(&added->sleeper);
    memcpy(added->name, name, name_size);

    tb_lock(scheduler);
    const int result = scheduler->shutting_down ? -ESHUTDOWN : find(listeners, name) ? -EEXIST : 0;
    if (result == 0) {
        tb_list_append(&listeners->all, &added->link);
        update_wanted(listeners);
    }
    tb_unlock(scheduler);

    if (result < 0)
        free(added);
    return result;
}

int tickbox_listener_remove(tickbox_scheduler *scheduler, const char *name)
{
    struct tb_listeners *const listeners = scheduler->layers.listeners;

    if (!name)
        return -EINVAL;

    tb_lock(scheduler);
    struct listener *const listener = find(listeners, name);
    if (listener) {
        listener->events = 0;
        update_wanted(listeners);
        tb_wake(scheduler, &listener->sleeper);
        end_if_removed(listener);
    }
    tb_unlock(scheduler);
    return listener ? 0 : -ENOENT;
}
