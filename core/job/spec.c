/* The lifetime of specs and tasks, and what follows from a trigger's spec alone. */
#include "job/spec.h"

#include "engine/engine.h"
#include "time/duration.h"
#include "util/hash.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct owned_spec {
    struct tb_job_spec spec;
    struct tb_deferred_call freeing;
};

struct tb_task *tb_task_new(tickbox_function *run, void *argument, tickbox_destructor *destroy)
{
    struct tb_task *const task = malloc(sizeof *task);

    if (task)
        *task = (struct tb_task){1, run, destroy, argument};
    return task;
}

struct tb_task *tb_task_ref(struct tb_task *task)
{
    if (task)
        atomic_fetch_add(&task->references, 1);
    return task;
}

void tb_task_unref(struct tb_task *task)
{
    if (!task || atomic_fetch_sub(&task->references, 1) > 1)
        return;
    if (task->destroy)
        task->destroy(task->argument);
    free(task);
}

struct tb_job_spec *tb_job_spec_new(void)
{
    struct owned_spec *const owned = calloc(1, sizeof *owned);

    if (!owned)
        return NULL;
    atomic_init(&owned->spec.references, 1);
    return &owned->spec;
}

struct tb_job_spec *tb_job_spec_ref(struct tb_job_spec *spec)
{
    if (spec)
        atomic_fetch_add(&spec->references, 1);
    return spec;
}

static void free_names(char **names)
{
    for (char **name = names; name && *name; name++)
        free(*name);
    free(names);
}

static void free_spec(struct tb_deferred_call *call)
{
    struct owned_spec *const owned = TB_CONTAINER(call, struct owned_spec, freeing);
    const struct tb_job_spec *const spec = &owned->spec;

    for (size_t i = 0; i < spec->trigger_count; i++) {
        free(spec->triggers[i].name);
        tb_schedule_unref(spec->triggers[i].schedule);
        tb_pairs_unref(spec->triggers[i].data);
    }
    free(spec->triggers);
    tb_pairs_unref(spec->data);
    tb_task_unref(spec->task);
    tb_executor_unref(spec->executor);
    free(spec->executor_name);
    for (enum tb_occasion occasion = 0; occasion < TB_OCCASIONS; occasion++)
        free_names(spec->followers[occasion]);
    free_names(spec->locks);
    free(spec->description);
    free(spec->group);
    free(spec->name);
    free(owned);
}

void tb_job_spec_unref(struct tb_job_spec *spec)
{
    if (spec && atomic_fetch_sub(&spec->references, 1) == 1)
        free_spec(&TB_CONTAINER(spec, struct owned_spec, spec)->freeing);
}

void tb_job_spec_release(tickbox_scheduler *scheduler, struct tb_job_spec *spec)
{
    if (spec && atomic_fetch_sub(&spec->references, 1) == 1)
        tb_defer(scheduler, &TB_CONTAINER(spec, struct owned_spec, spec)->freeing, free_spec);
}

bool tb_names_are_equal(char *const *a, char *const *b)
{
    for (; a && b && *a && *b; a++, b++) {
        if (strcmp(*a, *b) != 0)
            return false;
    }
    return !(a && *a) && !(b && *b);
}

bool tb_job_spec_leads(const struct tb_job_spec *spec, enum tb_occasion occasion,
                       const char *follower)
{
    for (char *const *name = spec->followers[occasion]; name && *name; name++) {
        if (strcmp(*name, follower) == 0)
            return true;
    }
    return false;
}

uint64_t tb_trigger_definition(const struct tb_trigger_spec *trigger)
{
    const uint64_t schedule = tb_hash_number(tb_schedule_hash(trigger->schedule), trigger->count);
    const uint64_t hash = tb_hash_number(schedule, (uint64_t)trigger->jitter);

    return hash != 0 ? hash : 1;
}

uint64_t tb_jitter_seed(const char *node, const char *job, const char *trigger)
{
    return tb_hash_text(tb_hash_text(node ? tb_hash_text(0, node) : 0, job), trigger);
}

static bool allows(const struct tb_schedule *schedule, tickbox_instant instant)
{
    return instant <= tb_schedule_end(schedule) &&
           tb_schedule_allowed_from(schedule, instant) == instant;
}

tickbox_instant tb_trigger_planned(const struct tb_trigger_spec *trigger, uint64_t seed,
                                   tickbox_instant anchor, tickbox_instant from)
{
    tickbox_duration range = trigger->jitter;

    if (range == 0 || from == TICKBOX_NEVER)
        return from;

    /* A firing that the next one overtook would count as missed. */
    if (tb_schedule_mode(trigger->schedule) == TICKBOX_FIXED_RATE) {
        const tickbox_instant next = tb_schedule_next(trigger->schedule, anchor, from);

        if (next < tb_add(from, range))
            range = next - from;
    }

    /* Halving keeps firings spread over the time that is allowed. */
    tickbox_duration delay =
        (tickbox_duration)(tb_hash_number(seed, (uint64_t)from) % (uint64_t)range);
    while (delay > 0 && !allows(trigger->schedule, tb_add(from, delay)))
        delay = delay < TICKBOX_SECOND ? 0 : delay / 2;
    return tb_add(from, delay);
}

void tb_trigger_describe(const struct tb_trigger_spec *trigger, struct tb_text *text)
{
    tb_schedule_describe(trigger->schedule, text);
    if (trigger->count == 1)
        tb_text_add(text, ", once");
    else if (trigger->count > 1)
        tb_text_format(text, ", %" PRIu64 " times", trigger->count);
    if (trigger->jitter > 0)
        tb_text_format(text, ", up to %s later", tb_duration_format(trigger->jitter).text);
}
