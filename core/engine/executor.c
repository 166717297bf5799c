/* Executors: their names, their lifetime, and the calls into their plugins. */
#include "engine/executor.h"

#include "util/error.h"

#include <stdlib.h>
#include <string.h>

/* For a plugin that asks to be asked again at an instant that has passed. */
#define SHORTEST_PAUSE TICKBOX_MILLISECOND

static struct tb_executor *namesake_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_executor, namesakes);
}

static void ask_again(struct tb_alarm *alarm)
{
    tb_executor_call_worker(TB_CONTAINER(alarm, struct tb_executor, ask_alarm));
}

/* Where the name is, or else the first free index; 0 if there is neither. */
static unsigned index_for(const tickbox_scheduler *scheduler, const char *name)
{
    for (unsigned i = 1; i <= TB_MAX_EXECUTOR_NAMES; i++) {
        if (!scheduler->executors[i].name || strcmp(scheduler->executors[i].name, name) == 0)
            return i;
    }
    return 0;
}

int tb_executor_find(const tickbox_scheduler *scheduler, const char *name)
{
    const unsigned index = index_for(scheduler, name);

    return index > 0 && scheduler->executors[index].executor ? (int)index : -ENOENT;
}

/* Timers refer to a name by its index, so a name is never forgotten. */
static int enrol(struct tb_executor *executor, const char *name, tickbox_error *error)
{
    tickbox_scheduler *const scheduler = executor->scheduler;

    if (scheduler->run_time_model && !tb_executor_borrows_threads(executor))
        return tb_fail(error, -EINVAL,
                       "executor '%s' has threads of its own, so it cannot be simulated", name);

    executor->index = index_for(scheduler, name);
    if (executor->index == 0)
        return tb_fail(error, -EINVAL, "a scheduler can have at most %d names of executors",
                       TB_MAX_EXECUTOR_NAMES);

    struct tb_executor_name *const entry = &scheduler->executors[executor->index];
    if (!entry->name)
        entry->name = strdup(name);
    if (!entry->name)
        return tb_fail_memory(error);

    if (scheduler->run_time_model)
        tb_simulated_workers_init(executor);
    TB_LIST_EACH (link, &scheduler->all_executors) {
        if (tb_executor_at(link)->index == executor->index) {
            tb_list_append(&tb_executor_at(link)->namesakes, &executor->namesakes);
            break;
        }
    }
    tb_list_append(&scheduler->all_executors, &executor->link);
    return 0;
}

tickbox_executor_functions tb_executor_functions(const void *table, uint32_t abi_version)
{
    tickbox_executor_functions functions = {0};

    memcpy(&functions, table,
           abi_version < 2 ? offsetof(tickbox_executor_functions, overlap) : sizeof functions);
    return functions;
}

int tb_executor_new(tickbox_scheduler *scheduler, const char *name,
                    const struct tb_instance *instance, struct tb_executor **result,
                    tickbox_error *error)
{
    struct tb_executor *const executor = malloc(sizeof *executor);

    if (!executor)
        return tb_fail_memory(error);

    *executor = (struct tb_executor){
        .scheduler = scheduler,
        .instance = *instance,
        .functions = tb_executor_functions(instance->functions, instance->abi_version),
        .traits = {.threads = 1, .idle_timeout = TICKBOX_FOREVER},
        .references = 1,
    };
    if (executor->functions.describe)
        executor->functions.describe(instance->state, &executor->traits);
    if (executor->traits.threads_per_job < 1)
        executor->traits.threads_per_job = INT64_MAX;
    tb_list_init(&executor->namesakes);
    tb_alarm_init(&executor->ask_alarm, ask_again, 0);
    tb_workers_init(executor);

    tb_lock(scheduler);
    const int code =
        executor->traits.threads < 1 || executor->traits.idle_timeout < 0
            ? tb_fail(error, -EINVAL,
                      "executor '%s' asks for no thread or a negative idle time-out", name)
            : enrol(executor, name, error);
    tb_unlock(scheduler);

    if (code < 0)
        free(executor);
    else
        *result = executor;
    return code;
}

static void destroy(struct tb_deferred_call *call)
{
    struct tb_executor *const executor = TB_CONTAINER(call, struct tb_executor, destruction);

    if (executor->instance.release && !executor->released)
        executor->instance.release(executor->instance.owner);
    free(executor);
}

void tb_executor_check_end(struct tb_executor *executor)
{
    tickbox_scheduler *const scheduler = executor->scheduler;

    if (!tb_executor_is_spent(executor) || !tb_link_is_listed(&executor->link))
        return;
    if (executor->workers > 0) {
        tb_workers_release(executor);
        return;
    }
    tb_alarm_set(scheduler, &executor->retire_alarm, TICKBOX_NEVER);
    tb_alarm_set(scheduler, &executor->start_alarm, TICKBOX_NEVER);
    tb_alarm_set(scheduler, &executor->ask_alarm, TICKBOX_NEVER);
    tb_list_remove(&executor->namesakes);
    tb_list_remove(&executor->link);
    tb_defer(scheduler, &executor->destruction, destroy);
    tb_loop_wake(scheduler);
}

struct tb_executor *tb_executor_ref(struct tb_executor *executor)
{
    if (executor) {
        tb_lock(executor->scheduler);
        executor->references++;
        tb_unlock(executor->scheduler);
    }
    return executor;
}

static void drop_reference(struct tb_executor *executor)
{
    struct tb_executor_name *const names = executor->scheduler->executors;

    if (--executor->references > 0)
        return;
    if (names[0].executor == executor)
        names[0].executor = NULL;
    if (names[executor->index].executor == executor)
        names[executor->index].executor = NULL;
    tb_executor_check_end(executor);
}

void tb_executor_unref(struct tb_executor *executor)
{
    if (!executor)
        return;

    tickbox_scheduler *const scheduler = executor->scheduler;

    tb_lock(scheduler);
    drop_reference(executor);
    tb_unlock(scheduler);
}

void tb_executor_publish(struct tb_executor *executor)
{
    tb_lock(executor->scheduler);
    executor->scheduler->executors[executor->index].executor = executor;
    tb_executor_call_worker(executor); /* its runs may have waited under its predecessor's limit */
    tb_unlock(executor->scheduler);
}

void tb_engine_set_default_executor(tickbox_scheduler *scheduler, struct tb_executor *executor)
{
    tb_lock(scheduler);
    scheduler->executors[0].executor = executor;
    tb_unlock(scheduler);
}

/* Drops the lock. */
__attribute__((noinline)) static void hand_to_own_threads(struct tb_executor *executor,
                                                          tickbox_run *run)
{
    tickbox_scheduler *const scheduler = executor->scheduler;
    const struct tb_instance *const instance = &executor->instance;
    bool taken = false;

    if (!executor->released) {
        executor->references++;
        executor->calls++;
        tb_unlock(scheduler);
        taken = executor->functions.execute_in_a_box(instance->host, instance->state, run);
        tb_lock(scheduler);
        executor->calls--;
        drop_reference(executor);
        tb_engine_note_progress(scheduler);
    }
    if (!taken)
        tb_run_decline(scheduler, run);
}

void tb_executor_hand_over(struct tb_executor *executor, tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);
    const bool skipped =
        named && named->skippable && executor->functions.overlap == TICKBOX_OVERLAP_BY_HOST;

    if (!skipped && !tb_executor_borrows_threads(executor)) {
        hand_to_own_threads(executor, run);
    } else if (!skipped && executor->functions.execute_in_a_box(executor->instance.host,
                                                                executor->instance.state, run)) {
        tb_run_mark_queued(run, true);
        executor->runs++;
        tb_executor_call_worker(executor);
    } else {
        tb_run_decline(executor->scheduler, run);
    }
}

bool tb_executor_namesakes_leave_room(struct tb_executor *executor)
{
    const struct tb_executor *const current =
        executor->scheduler->executors[executor->index].executor;
    int64_t given = executor->given;

    TB_LIST_EACH (link, &executor->namesakes)
        given += namesake_at(link)->given;
    return given < (current ? current : executor)->traits.threads;
}

void tb_executor_plan_next_question(struct tb_executor *executor)
{
    tickbox_scheduler *const scheduler = executor->scheduler;
    const tickbox_instant instant =
        executor->functions.ask_again_at(executor->instance.host, executor->instance.state);
    const tb_elapsed deadline = tb_elapsed_of(scheduler, instant);
    const tb_elapsed now = tb_now(scheduler);

    tb_alarm_set(scheduler, &executor->ask_alarm, deadline > now ? deadline : now + SHORTEST_PAUSE);
}

bool tb_executor_withdraw(struct tb_executor *executor, tickbox_run *run)
{
    if (!executor->functions.withdraw)
        return false;

    executor->functions.withdraw(executor->instance.host, executor->instance.state, run);
    tb_run_mark_queued(run, false);
    executor->runs--;
    tb_executor_call_worker(executor); /* the run may have kept another one from starting */
    return true;
}

/*
 * Workers are called one at a time, each by the one before as that starts its run. So a burst of
 * short runs is served by few threads, and a run never waits while a thread could be had.
 */
void tb_executor_find_worker(struct tb_executor *executor)
{
    executor->ready = tb_executor_take(executor);
    if (!executor->ready)
        return;
    if (executor->scheduler->run_time_model)
        tb_simulated_worker_call(executor);
    else
        tb_worker_wake_or_start(executor);
}

void tb_executor_call_namesakes(struct tb_executor *executor)
{
    TB_LIST_EACH (link, &executor->namesakes)
        tb_executor_call_worker(namesake_at(link));
}

void tb_executors_shut_down(tickbox_scheduler *scheduler)
{
    TB_LIST_EACH (link, &scheduler->all_executors) {
        const struct tb_executor *const executor = tb_executor_at(link);

        if (tb_executor_borrows_threads(executor) && executor->functions.shutting_down)
            executor->functions.shutting_down(executor->instance.host, executor->instance.state);
    }
    tb_executors_ask_again(scheduler);
}

void tb_executors_ask_again(tickbox_scheduler *scheduler)
{
    TB_LIST_EACH (link, &scheduler->all_executors)
        tb_executor_call_worker(tb_executor_at(link));
}

static void release_early(struct tb_deferred_call *call)
{
    struct tb_executor *const executor = TB_CONTAINER(call, struct tb_executor, early_release);

    executor->instance.release(executor->instance.owner);
    tb_executor_unref(executor);
}

void tb_executors_release_own_threads(tickbox_scheduler *scheduler)
{
    TB_LIST_EACH (link, &scheduler->all_executors) {
        struct tb_executor *const executor = tb_executor_at(link);

        if (tb_executor_borrows_threads(executor) || executor->released || executor->calls > 0 ||
            !executor->instance.release)
            continue;
        executor->released = true;
        executor->references++;
        tb_defer(scheduler, &executor->early_release, release_early);
        tb_loop_wake(scheduler);
    }
}
