/* Lending workers to runs, and retiring those that a burst of overlapping runs left behind. */
#include "plugin/isolation/pool.h"

#include "plugin/isolation/worker_call.h"
#include "plugin/isolation/worker_process.h"
#include "plugin/options.h"
#include "process/shortage.h"
#include "util/error.h"
#include "util/threads.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_IDLE_TIMEOUT (10 * TICKBOX_SECOND)

enum trimmer { TRIMMER_NONE, TRIMMER_RUNNING, TRIMMER_DONE };

struct tb_pool {
    struct tb_worker_config config;
    tickbox_duration idle_timeout;
    atomic_size_t running; /* the runs that have a worker */

    pthread_mutex_t lock; /* guards the rest; never held while talking to a worker */
    struct tb_link idle;  /* the longest idle first; runs take the last, so that a surplus ages */
    bool closing;

    /* A thread that lives only while there is a surplus, so that an idle job costs no wake-up. */
    enum trimmer trimmer_state;
    pthread_t trimmer;
    pthread_cond_t closed;

    char job[];
};

static struct tb_worker *worker_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_worker, link);
}

static bool has_surplus(const struct tb_pool *pool)
{
    return pool->idle.next != pool->idle.previous;
}

static void *trim(void *argument)
{
    struct tb_pool *const pool = argument;

    (void)pthread_setname_np(pthread_self(), "tickbox-trim");
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing && has_surplus(pool)) {
        struct tb_worker *const oldest = worker_at(pool->idle.next);
        const tb_elapsed due = tb_add(oldest->idle_since, pool->idle_timeout);
        const struct timespec until = tb_timespec(due);

        if (tb_real_time() < due) {
            (void)pthread_cond_timedwait(&pool->closed, &pool->lock, &until);
            continue;
        }

        tb_list_remove(&oldest->link);
        pthread_mutex_unlock(&pool->lock);
        tb_worker_stop(oldest);
        pthread_mutex_lock(&pool->lock);
    }
    pool->trimmer_state = TRIMMER_DONE;
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* If no thread can be had, the next run that ends tries again. */
static void start_trimmer(struct tb_pool *pool)
{
    sigset_t all;
    sigset_t before;

    if (pool->trimmer_state == TRIMMER_DONE)
        (void)pthread_join(pool->trimmer, NULL);

    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = tb_thread_create(&pool->trimmer, trim, pool) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);

    pool->trimmer_state = started ? TRIMMER_RUNNING : TRIMMER_NONE;
}

static void put_back(struct tb_pool *pool, struct tb_worker *worker)
{
    worker->idle_since = tb_real_time();

    pthread_mutex_lock(&pool->lock);
    tb_list_append(&pool->idle, &worker->link);
    if (has_surplus(pool) && pool->trimmer_state != TRIMMER_RUNNING)
        start_trimmer(pool);
    pthread_mutex_unlock(&pool->lock);
}

/* Returns an idle worker, or NULL. One that died between runs must not cost a run. */
static struct tb_worker *borrow(struct tb_pool *pool)
{
    for (;;) {
        pthread_mutex_lock(&pool->lock);
        struct tb_link *const newest = pool->idle.previous;
        tb_list_remove(newest);
        pthread_mutex_unlock(&pool->lock);

        if (newest == &pool->idle)
            return NULL;
        if (!tb_worker_process_has_ended(worker_at(newest)))
            return worker_at(newest);
        tb_worker_stop(worker_at(newest));
    }
}

/* Finds or starts a worker for the run, and waits while descriptors or processes are short. */
static int get_worker(struct tb_pool *pool, tickbox_run *run, struct tb_worker **worker,
                      tickbox_error *error)
{
    for (unsigned failures = 1;; failures++) {
        *worker = borrow(pool);
        if (*worker)
            return 0;

        /* The last descriptors are for the store and for clients, if a worker will come free. */
        const int result = pool->running > 0 && tb_descriptors_are_scarce()
                               ? tb_fail(error, -EMFILE, "few descriptors are left")
                               : tb_worker_start(&pool->config, worker, error);
        if (!tb_is_shortage(result) || tickbox_run_cancelled(run))
            return result;
        if (failures == TB_FAILURES_BEFORE_WARNING)
            tb_log(pool->config.scheduler, TICKBOX_LOG_WARNING, "job %s waits to start: %s",
                   pool->job, error->message);
        tb_pause_for_shortage(failures);
    }
}

/* Returns false if the worker turns out to have died while idle, and the run needs another. */
static bool try_a_worker(struct tb_pool *pool, tickbox_run *run, int *returned)
{
    struct tb_worker *worker;
    tickbox_error error;
    bool is_over = true;

    int result = get_worker(pool, run, &worker, &error);

    pool->running++;
    if (result == 0)
        result = tb_worker_await_init(&worker, run, &error);
    if (result == 0)
        is_over = tb_worker_run(&worker, run, returned);
    else
        *returned = tickbox_run_fail(run, "%s", error.message);

    if (worker)
        put_back(pool, worker);
    pool->running--;
    return is_over;
}

int tb_pool_run(tickbox_run *run, void *argument)
{
    int returned;

    while (!try_a_worker(argument, run, &returned))
        continue;
    return returned;
}

void tb_pool_free(void *argument)
{
    struct tb_pool *const pool = argument;

    pthread_mutex_lock(&pool->lock);
    const bool has_trimmer = pool->trimmer_state != TRIMMER_NONE;
    pool->closing = true;
    pthread_cond_signal(&pool->closed);
    pthread_mutex_unlock(&pool->lock);
    if (has_trimmer)
        (void)pthread_join(pool->trimmer, NULL);

    for (struct tb_link *link; (link = tb_list_take(&pool->idle));)
        tb_worker_stop(worker_at(link));

    tb_keeper_pool_unref();
    tb_pairs_unref(pool->config.settings);
    pthread_cond_destroy(&pool->closed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

int tb_pool_new(tickbox_scheduler *scheduler, const struct tb_plugin *plugin, const char *job,
                const char *const *settings, const struct tb_isolation *isolation,
                struct tb_pool **pool, tickbox_error *error)
{
    const size_t job_size = strlen(job) + 1;
    struct tb_pool *const made = malloc(sizeof *made + job_size);
    struct tb_worker *first;

    if (!made)
        return tb_fail_memory(error);

    *made = (struct tb_pool){
        .config = {scheduler, plugin, made->job, NULL, isolation->memory_limit},
        .idle_timeout = isolation->idle_timeout ? isolation->idle_timeout : DEFAULT_IDLE_TIMEOUT,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    tb_condition_init(&made->closed);
    memcpy(made->job, job, job_size);
    tb_list_init(&made->idle);
    tb_keeper_pool_ref();

    int result = tb_plugin_keep_settings(settings, &made->config.settings, error);
    if (result == 0)
        result = tb_worker_start(&made->config, &first, error);
    if (result == 0)
        result = tb_worker_await_init(&first, NULL, error);
    if (result != 0) {
        tb_pool_free(made);
        return result;
    }

    put_back(made, first);
    *pool = made;
    return 0;
}
