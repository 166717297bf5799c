/* Looking at an executor's threads, and changing how many it may have. */
#include "engine/executor.h"

#include <errno.h>

/* Finds an executor on lent threads by its name, or the scheduler's for NULL. */
static int find_pool(const tickbox_scheduler *scheduler, const char *name,
                     struct tb_executor **executor)
{
    const int index = name ? tb_executor_find(scheduler, name) : 0;

    *executor = index < 0 ? NULL : scheduler->executors[index].executor;
    if (!*executor)
        return -ENOENT;
    return tb_executor_borrows_threads(*executor) ? 0 : -ENOTSUP;
}

static int64_t read_counter(const struct tb_executor *executor, tickbox_executor_counter counter)
{
    const int64_t values[] = {
        [TICKBOX_EXECUTOR_LIMIT] = executor->traits.threads,
        [TICKBOX_EXECUTOR_THREADS] = executor->workers,
        [TICKBOX_EXECUTOR_MOST_THREADS] = executor->most_workers,
        [TICKBOX_EXECUTOR_RUNNING] = executor->given,
        [TICKBOX_EXECUTOR_WAITING] = (int64_t)executor->runs - executor->given,
    };

    return (size_t)counter < TB_COUNT(values) ? values[counter] : -EINVAL;
}

int64_t tickbox_executor_count(tickbox_scheduler *scheduler, const char *name,
                               tickbox_executor_counter counter)
{
    struct tb_executor *executor;

    tb_lock(scheduler);
    const int found = find_pool(scheduler, name, &executor);
    const int64_t value = found < 0 ? found : read_counter(executor, counter);
    tb_unlock(scheduler);
    return value;
}

int tickbox_executor_resize(tickbox_scheduler *scheduler, const char *name, int64_t threads)
{
    struct tb_executor *executor;

    if (threads < 1)
        return -EINVAL;

    tb_lock(scheduler);
    int result = find_pool(scheduler, name, &executor);

    if (result == 0 && !executor->traits.resizable)
        result = -ENOTSUP;
    if (result == 0) {
        executor->traits.threads = threads;
        if (executor->workers > threads)
            tb_workers_release(executor);
        tb_executors_ask_again(scheduler);
    }
    tb_unlock(scheduler);
    return result;
}

int tickbox_scheduler_set_worker_hook(tickbox_scheduler *scheduler, tickbox_worker_hook *starting,
                                      void *argument)
{
    tb_lock(scheduler);
    const bool too_late = scheduler->started;

    if (!too_late) {
        scheduler->worker_hook = starting;
        scheduler->worker_hook_argument = argument;
    }
    tb_unlock(scheduler);
    return too_late ? -EBUSY : 0;
}

const char *tb_engine_executor_with_runs(tickbox_scheduler *scheduler)
{
    const char *name = NULL;

    tb_lock(scheduler);
    TB_LIST_EACH (link, &scheduler->all_executors) {
        const struct tb_executor *const executor = tb_executor_at(link);

        if (executor->runs > (size_t)executor->given)
            name = scheduler->executors[executor->index].name;
    }
    tb_unlock(scheduler);
    return name;
}
