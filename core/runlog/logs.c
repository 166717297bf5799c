/* The set of run logs: its life, its settings and its health. */
#include "runlog/logs.h"

#include "runlog/log_queue.h"
#include "util/error.h"
#include "util/threads.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- Health -------------------------------------------------------------------------------- */

void tb_logs_note_write(struct tb_logs *logs, const char *folder, const char *failure)
{
    tickbox_error sentence;

    pthread_mutex_lock(&logs->health_lock);
    const bool has_changed = logs->is_failing != (failure != NULL);

    if (failure)
        tb_error_set(&sentence, "Output of runs is being lost: no log can be written in %s: %s.",
                     folder, failure);
    if (failure || has_changed)
        logs->set_problem(logs->scheduler, failure ? sentence.message : NULL);
    logs->is_failing = failure != NULL;
    pthread_mutex_unlock(&logs->health_lock);

    if (has_changed && failure)
        tb_log(logs->scheduler, TICKBOX_LOG_WARNING, "cannot write run logs in %s: %s", folder,
               failure);
    else if (has_changed && *folder)
        tb_log(logs->scheduler, TICKBOX_LOG_INFO, "run logs can be written again");
}

void tb_logs_note_hang(struct tb_logs *logs)
{
    struct tb_log_settings settings;

    (void)tb_logs_get_settings(logs, &settings);
    tb_logs_note_write(logs, settings.folder, "the disk does not answer");
}

void tb_logs_check_again(struct tb_logs *logs)
{
    struct tb_log_settings settings;

    if (tb_log_folder_hangs(&logs->folder)) {
        tb_logs_note_hang(logs);
        return;
    }

    pthread_mutex_lock(&logs->health_lock);
    const bool is_failing = logs->is_failing;
    pthread_mutex_unlock(&logs->health_lock);

    /* A look at the health does not wait for a sweep. */
    if (!is_failing || pthread_mutex_trylock(&logs->folder.lock) != 0)
        return;
    const int64_t used = logs->folder.used;
    pthread_mutex_unlock(&logs->folder.lock);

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
        .health_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    tb_condition_init(&logs->saved);
    tb_log_queue_init(logs);
    scheduler->layers.logs = logs;
    return 0;
}

void tb_logs_free(tickbox_scheduler *scheduler)
{
    struct tb_logs *const logs = tb_logs_of(scheduler);

    if (!logs)
        return;

    tb_lock(scheduler);
    tb_log_queue_clear(logs);
    scheduler->layers.logs = NULL;
    tb_unlock(scheduler);

    assert(logs->writers.count == 0);
    tb_table_clear(&logs->writers);
    pthread_mutex_destroy(&logs->folder.lock);
    pthread_mutex_destroy(&logs->health_lock);
    pthread_cond_destroy(&logs->saved);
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

    if (has_changed && runs_jobs &&
        (tb_log_folder_hangs(&logs->folder) || access(settings->folder, F_OK) == 0))
        tb_log_queue_sweep(logs);
}

bool tb_logs_get_settings(struct tb_logs *logs, struct tb_log_settings *settings)
{
    tb_lock(logs->scheduler);
    *settings = logs->settings;
    tb_unlock(logs->scheduler);
    return *settings->folder != '\0';
}
