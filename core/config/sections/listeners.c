/*
 * From [listener] sections to listeners. The scheduler lets go of a listener some time after it is
 * removed, but its successor may need its port now. So events pass through a relay, whose instance
 * can be destroyed at any moment.
 */
#include "config/sections/listeners.h"

#include "config/sections/options.h"
#include "util/error.h"

#include <stdlib.h>

struct tb_relay {
    atomic_size_t references;
    pthread_mutex_t lock; /* held while the instance is in use; guards writes of `live` */
    struct tb_instance instance;
    atomic_bool live;

    /* Guarded by the config lock. */
    bool attached; /* the scheduler has it under its name */
    bool retired;  /* the change under way has taken it from the scheduler */
};

static void relay_event(tickbox_event event, const tickbox_record *record, void *argument)
{
    struct tb_relay *const relay = argument;
    const tickbox_listener_functions *const functions = relay->instance.functions;

    pthread_mutex_lock(&relay->lock);
    if (relay->live)
        functions->event(relay->instance.host, relay->instance.state, event, record);
    pthread_mutex_unlock(&relay->lock);
}

static void destroy_instance(struct tb_relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    if (atomic_exchange(&relay->live, false))
        relay->instance.release(relay->instance.owner);
    pthread_mutex_unlock(&relay->lock);
}

void tb_relay_unref(struct tb_relay *relay)
{
    if (!relay || atomic_fetch_sub(&relay->references, 1) != 1)
        return;

    destroy_instance(relay);
    pthread_mutex_destroy(&relay->lock);
    free(relay);
}

static void let_go(void *argument)
{
    destroy_instance(argument);
    tb_relay_unref(argument);
}

static int open_relay(struct tb_change *change, struct tb_definition *listener,
                      tickbox_error *error)
{
    struct tb_relay *const relay = malloc(sizeof *relay);

    if (!relay)
        return tb_fail_memory(error);
    *relay = (struct tb_relay){.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER, .live = true};

    const int result = tb_change_instantiate(change, listener, &relay->instance, error);
    if (result < 0) {
        free(relay);
        return result;
    }
    listener->relay = relay;
    return 0;
}

static int attach(struct tb_change *change, const struct tb_definition *listener,
                  tickbox_error *error)
{
    struct tb_relay *const relay = listener->relay;
    const tickbox_listener_functions *const functions = relay->instance.functions;

    if (relay->attached)
        return 0;

    atomic_fetch_add(&relay->references, 1);

    const int result = tickbox_listener_add_function(change->scheduler, listener->section->name,
                                                     functions->events, relay_event, relay, let_go);
    relay->attached = result == 0;
    if (result == 0)
        return 0;

    atomic_fetch_sub(&relay->references, 1);
    if (result == -EEXIST)
        return tb_fail(error, result, "there is one already");
    tb_error_set_system(error, result, "cannot start it");
    return result;
}

static void detach(struct tb_change *change, const struct tb_definition *listener)
{
    /* One that is not live was removed by the program, and its name may be another's by now. */
    if (listener->relay->attached && listener->relay->live)
        listener->relay->retired =
            tickbox_listener_remove(change->scheduler, listener->section->name) == 0;
    listener->relay->attached = false;
}

/* Whether the listener is in both models, as the same instance. */
static bool stays(const struct tb_change *change, const struct tb_definition *listener)
{
    const char *const name = listener->section->name;
    const struct tb_definition *const before =
        tb_model_find(change->previous, TB_SECTION_LISTENER, name);
    const struct tb_definition *const after =
        tb_model_find(change->model, TB_SECTION_LISTENER, name);

    return before && after && before->relay == after->relay;
}

/* Takes the listeners that do not stay from the scheduler. Returns whether any was destroyed. */
static bool retire_old(struct tb_change *change, bool destroy)
{
    bool destroyed = false;

    if (!change->previous)
        return false;

    TB_EACH_DEFINITION (old, change->previous, TB_SECTION_LISTENER) {
        if (!old->relay || !old->relay->attached || stays(change, old))
            continue;
        detach(change, old);
        if (destroy)
            destroy_instance(old->relay);
        destroyed = destroy;
    }
    return destroyed;
}

void tb_change_check_listeners(struct tb_change *change)
{
    TB_EACH_NEW (each, change, TB_SECTION_LISTENER)
        tb_change_check_plugin(change, each, TICKBOX_PLUGIN_LISTENER);
}

static void borrow_unchanged(struct tb_change *change)
{
    TB_EACH_NEW (each, change, TB_SECTION_LISTENER) {
        const struct tb_definition *const old =
            tb_model_find(change->previous, TB_SECTION_LISTENER, each->section->name);

        if (old && old->relay && old->relay->live &&
            tb_plugin_binding_equal(&old->use, &each->use)) {
            each->relay = old->relay;
            atomic_fetch_add(&each->relay->references, 1);
        }
    }
}

/* Whether an init that failed with this code might succeed once the old listeners are gone. */
static bool may_be_a_clash(int code)
{
    return code != -EINVAL && code != -EAGAIN && code != -ENOMEM;
}

/*
 * Opens the relays that are not open yet. With `tolerant`, it leaves out those that may clash, and
 * then stops the old listeners for their sake. Returns false after reporting a failure.
 */
static bool open_relays(struct tb_change *change, bool tolerant)
{
    const struct tb_definition *clashing = NULL;
    tickbox_error clash;
    int clash_code = 0;

    TB_EACH_NEW (each, change, TB_SECTION_LISTENER) {
        tickbox_error error;
        const int result = each->relay ? 0 : open_relay(change, each, &error);

        if (result < 0 && !(tolerant && may_be_a_clash(result))) {
            tb_change_report_init(change, each, result, &error);
            return false;
        }
        if (result < 0 && !clashing) {
            clashing = each;
            clash = error;
            clash_code = result;
        }
    }
    if (clashing && !retire_old(change, true)) {
        tb_change_report_init(change, clashing, clash_code, &clash);
        return false;
    }
    return true;
}

void tb_change_start_listeners(struct tb_change *change)
{
    tickbox_error error;

    if (change->purpose != TB_PURPOSE_RUN)
        return;

    /* The old ones are disturbed only if nothing else keeps the new ones from starting. */
    borrow_unchanged(change);
    if (!open_relays(change, true) || !open_relays(change, false))
        return;

    retire_old(change, false);
    TB_EACH_NEW (each, change, TB_SECTION_LISTENER) {
        const int result = attach(change, each, &error);

        if (result < 0)
            tb_change_report_init(change, each, result, &error);
    }
}

/* A listener from code is the scheduler's alone, since tickbox_listener_remove() may end it. */
void tb_change_commit_listeners(struct tb_change *change)
{
    struct tb_definition *const added =
        tb_model_after(change->model, TB_SECTION_LISTENER, change->last_old[TB_SECTION_LISTENER]);

    if (added && !change->previous)
        tb_model_remove(change->model, added, &change->garbage);
}

static void bring_back(struct tb_change *change, struct tb_definition *old)
{
    tickbox_error error;

    let_go(old->relay);
    old->relay = NULL;
    if (open_relay(change, old, &error) == 0 && attach(change, old, &error) == 0)
        return;

    tb_relay_unref(old->relay);
    old->relay = NULL;
    tb_report_error(
        &change->report, old->section->place,
        "listener \"%s\" is off until the next reload, since it did not start again: %s",
        old->section->name, error.message);
}

void tb_change_undo_listeners(struct tb_change *change)
{
    TB_EACH_NEW (each, change, TB_SECTION_LISTENER) {
        if (each->relay && !stays(change, each)) {
            detach(change, each);
            destroy_instance(each->relay);
        }
    }
    if (!change->previous)
        return;

    TB_EACH_DEFINITION (old, change->previous, TB_SECTION_LISTENER) {
        if (old->relay && old->relay->retired)
            bring_back(change, old);
    }
}
