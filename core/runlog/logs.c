/* The set of run logs, and the thread that lives only while it has something to do for them. */
#include "runlog/logs.h"

#include "engine/thread.h"
#include "runlog/log_writer.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THREAD_RETRY_DELAY TICKBOX_SECOND

/* ---- Work in the background ---------------------------------------------------------------- */

static void sweep(struct tb_logs *logs)
{
    struct tb_log_settings settings;

    if (tb_logs_get_settings(logs, &settings))
        tb_log_folder_sweep(&logs->folder, &settings, tickbox_scheduler_now(logs->scheduler));
    else
        logs->folder.expiry = TICKBOX_NEVER;
}

/* Called with the scheduler's lock, which it drops while it uses the disk. */
static void work(void *argument)
{
    struct tb_logs *const logs = argument;
    tb_elapsed next = tb_log_writers_save_due(logs);

    while (logs->wants_sweep) {
        tb_unlock(logs->scheduler);
        sweep(logs);
        tb_lock(logs->scheduler);
        logs->wants_sweep = false;
        next = tb_log_writers_save_due(logs);
    }
    logs->is_working = false;
    tb_logs_plan_work(logs, next);
    tb_engine_release_hold(logs->scheduler);
}

static void work_in_loop(struct tb_deferred_call *call)
{
    struct tb_logs *const logs = TB_CONTAINER(call, struct tb_logs, call);

    tb_lock(logs->scheduler);
    work(logs);
    tb_unlock(logs->scheduler);
}

static void start_work(struct tb_alarm *alarm)
{
    struct tb_logs *const logs = TB_CONTAINER(alarm, struct tb_logs, alarm);
    tickbox_scheduler *const scheduler = logs->scheduler;

    if (logs->is_working || scheduler->quitting)
        return;
    if (!logs->wants_sweep && tb_log_writers_first_due(logs) > tb_now(scheduler)) {
        tb_logs_plan_work(logs, tb_log_writers_first_due(logs));
        return;
    }

    if (scheduler->threadless) {
        tb_defer(scheduler, &logs->call, work_in_loop);
    } else if (tb_thread_start(scheduler, "tickbox-logs", work, logs) < 0) {
        tb_logs_plan_work(logs, tb_now(scheduler) + THREAD_RETRY_DELAY);
        return;
    }
    logs->is_working = true;
    tb_engine_take_hold(scheduler);
}

void tb_logs_plan_work(struct tb_logs *logs, tb_elapsed due)
{
    if (due < logs->alarm.node.deadline)
        tb_alarm_set(logs->scheduler, &logs->alarm, due);
}

void tb_logs_request_sweep(struct tb_logs *logs)
{
    tb_lock(logs->scheduler);
    logs->wants_sweep = true;
    tb_logs_plan_work(logs, tb_now(logs->scheduler));
    tb_unlock(logs->scheduler);
}

/* ---- Health -------------------------------------------------------------------------------- */

void tb_logs_note_write(struct tb_logs *logs, const char *folder, const char *failure)
{
    tickbox_error sentence;

    pthread_mutex_lock(&logs->folder.lock);
    const bool has_changed = logs->is_failing != (failure != NULL);

    if (failure)
        tb_error_set(&sentence, "Output of runs is being lost: no log can be written in %s: %s.",
                     folder, failure);
    if (failure || has_changed)
        logs->set_problem(logs->scheduler, failure ? sentence.message : NULL);
    logs->is_failing = failure != NULL;
    pthread_mutex_unlock(&logs->folder.lock);

    if (has_changed && failure)
        tb_log(logs->scheduler, TICKBOX_LOG_WARNING, "cannot write run logs in %s: %s", folder,
               failure);
    else if (has_changed && *folder)
        tb_log(logs->scheduler, TICKBOX_LOG_INFO, "run logs can be written again");
}

void tb_logs_check_again(struct tb_logs *logs)
{
    struct tb_log_settings settings;

    /* A look at the health does not wait for a sweep. */
    if (pthread_mutex_trylock(&logs->folder.lock) != 0)
        return;
    const bool is_failing = logs->is_failing;
    const int64_t used = logs->folder.used;
    pthread_mutex_unlock(&logs->folder.lock);
    if (!is_failing)
        return;

    tb_lock(logs->scheduler);
    const bool is_crowded =
        logs->writers.count > 0 && used + 2 * (int64_t)TB_LOG_BUFFER_SIZE > logs->settings.max_size;
    tb_unlock(logs->scheduler);

    if (!tb_logs_get_settings(logs, &settings) ||
        (!is_crowded && tb_log_folder_is_writable(settings.folder, TB_LOG_BUFFER_SIZE)))
        tb_logs_note_write(logs, settings.folder, NULL);
}

/* ---- Life and settings --------------------------------------------------------------------- */

static bool is_in_use(struct tb_log_folder *folder, const char *name)
{
    struct tb_logs *const logs = TB_CONTAINER(folder, struct tb_logs, folder);

    tb_lock(logs->scheduler);
    const bool is_open = tb_table_find(&logs->writers, name) != NULL;
    tb_unlock(logs->scheduler);
    return is_open;
}

int tb_logs_new(tickbox_scheduler *scheduler, tb_log_problem_function *set_problem)
{
    struct tb_logs *const logs = malloc(sizeof *logs);

    if (!logs)
        return -ENOMEM;
    *logs = (struct tb_logs){
        .scheduler = scheduler,
        .set_problem = set_problem,
        .folder = {is_in_use, TICKBOX_NEVER, .lock = PTHREAD_MUTEX_INITIALIZER},
    };
    tb_list_init(&logs->unsaved);
    tb_alarm_init(&logs->alarm, start_work, 0);
    scheduler->layers.logs = logs;
    return 0;
}

void tb_logs_free(tickbox_scheduler *scheduler)
{
    struct tb_logs *const logs = tb_logs_of(scheduler);

    if (!logs)
        return;

    tb_lock(scheduler);
    tb_alarm_set(scheduler, &logs->alarm, TICKBOX_NEVER);
    scheduler->layers.logs = NULL;
    tb_unlock(scheduler);

    assert(logs->writers.count == 0);
    tb_table_clear(&logs->writers);
    pthread_mutex_destroy(&logs->folder.lock);
    free(logs);
}

void tb_logs_configure(struct tb_logs *logs, const struct tb_log_settings *settings, bool runs_jobs)
{
    struct tb_log_settings *const own = &logs->settings;

    tb_lock(logs->scheduler);
    const bool has_changed = strcmp(own->folder, settings->folder) != 0 ||
                             own->keep != settings->keep || own->max_size != settings->max_size;
    *own = *settings;
    tb_unlock(logs->scheduler);

    if (has_changed && runs_jobs && access(settings->folder, F_OK) == 0)
        tb_logs_request_sweep(logs);
}

bool tb_logs_get_settings(struct tb_logs *logs, struct tb_log_settings *settings)
{
    tb_lock(logs->scheduler);
    *settings = logs->settings;
    tb_unlock(logs->scheduler);
    return *settings->folder != '\0';
}
