/* The lists of writers that wait for something, and the thread that works through them. */
#include "runlog/log_queue.h"

#include "engine/thread.h"

#define SAVE_DELAY         TICKBOX_SECOND
#define THREAD_RETRY_DELAY TICKBOX_SECOND

/* Long enough for the retries of a mail. */
#define RETENTION TICKBOX_HOUR

/* How often a run that waits for the disk looks whether it hangs. */
#define HANG_CHECK_INTERVAL (250 * TICKBOX_MILLISECOND)

static struct tb_log_writer *writer_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_log_writer, link);
}

static tb_elapsed first_due(const struct tb_link *writers)
{
    return tb_list_is_empty(writers) ? TICKBOX_NEVER : writer_at(writers->next)->due;
}

static tb_elapsed sweep_due(const struct tb_logs *logs)
{
    const tickbox_instant expiry = logs->folder.expiry;

    if (logs->wants_sweep)
        return tb_now(logs->scheduler);
    return expiry == TICKBOX_NEVER ? TICKBOX_NEVER : tb_elapsed_of(logs->scheduler, expiry);
}

static tb_elapsed disk_work_due(const struct tb_logs *logs)
{
    return TB_MIN(first_due(&logs->unsaved), sweep_due(logs));
}

/* While the thread is working, it sees to the disk by itself, and plans again when it ends. */
static void plan(struct tb_logs *logs)
{
    tb_alarm_set(
        logs->scheduler, &logs->alarm,
        TB_MIN(first_due(&logs->retained), logs->is_working ? TICKBOX_NEVER : disk_work_due(logs)));
}

/* ---- Logs that are only in memory ---------------------------------------------------------- */

bool tb_log_queue_evict(struct tb_log_writer *writer)
{
    if (writer->has_folder || !tb_link_is_listed(&writer->link))
        return false;

    tb_list_remove(&writer->link);
    tb_table_remove(&writer->logs->writers, &writer->entry);
    writer->entry.name = NULL;
    tb_log_writer_release(writer);
    return true;
}

void tb_log_queue_retain(struct tb_log_writer *writer)
{
    struct tb_logs *const logs = writer->logs;

    if (tb_link_is_listed(&writer->link))
        return;

    /* The other half is for runs in progress. */
    while (!tb_list_is_empty(&logs->retained) && logs->memory > TB_LOGS_MOST_MEMORY / 2)
        tb_log_queue_evict(writer_at(logs->retained.next));

    writer->references++;
    writer->due = tb_now(logs->scheduler) + RETENTION;
    tb_list_append(&logs->retained, &writer->link);
    plan(logs);
}

static void evict_due(struct tb_logs *logs, tb_elapsed until)
{
    while (!tb_list_is_empty(&logs->retained) && first_due(&logs->retained) <= until)
        tb_log_queue_evict(writer_at(logs->retained.next));
}

/* ---- Work on the disk; these drop the scheduler's lock ------------------------------------- */

/* Takes a reference. */
static void save(struct tb_log_writer *writer, bool was_planned)
{
    struct tb_logs *const logs = writer->logs;
    const uint64_t number = ++writer->saves_begun;

    tb_unlock(logs->scheduler);
    if (was_planned) {
        pthread_mutex_lock(&writer->lock);
        writer->is_planned = false;
        pthread_mutex_unlock(&writer->lock);
    }
    tb_log_writer_save(writer);
    tb_lock(logs->scheduler);

    writer->saves_ended = number;
    tb_log_writer_release(writer);
    (void)pthread_cond_broadcast(&logs->saved);
}

static void sweep(struct tb_logs *logs)
{
    const struct tb_log_settings settings = logs->settings;

    /* A request that comes from here on may have other settings, and gets a sweep of its own. */
    logs->wants_sweep = false;
    tb_unlock(logs->scheduler);
    if (*settings.folder)
        tb_log_folder_sweep(&logs->folder, &settings, tickbox_scheduler_now(logs->scheduler));
    else
        logs->folder.expiry = TICKBOX_NEVER;
    tb_lock(logs->scheduler);
}

/* Each kind of work gets a turn, so that none starves on a slow disk. False if nothing is due. */
static bool work_once(struct tb_logs *logs)
{
    const bool must_save = first_due(&logs->unsaved) <= tb_now(logs->scheduler);

    if (must_save) {
        struct tb_log_writer *const writer = writer_at(tb_list_take(&logs->unsaved));

        writer->references++;
        save(writer, true);
    }

    const bool must_sweep = logs->wants_sweep || sweep_due(logs) <= tb_now(logs->scheduler);

    if (must_sweep)
        sweep(logs);

    struct tb_link *const awaited = tb_list_take(&logs->awaited);

    if (awaited)
        save(TB_CONTAINER(awaited, struct tb_log_writer, awaited_link), false);
    return must_save || must_sweep || awaited;
}

static void work(void *argument)
{
    struct tb_logs *const logs = argument;

    do
        tb_log_folder_set_busy(&logs->folder, true);
    while (work_once(logs));

    tb_log_folder_set_busy(&logs->folder, false);
    logs->is_working = false;
    plan(logs);
    tb_engine_release_hold(logs->scheduler);
}

static void work_in_loop(struct tb_deferred_call *call)
{
    struct tb_logs *const logs = TB_CONTAINER(call, struct tb_logs, call);

    tb_lock(logs->scheduler);
    work(logs);
    tb_unlock(logs->scheduler);
}

/* ---- Asking for work ----------------------------------------------------------------------- */

/* Returns whether the work is being done. */
static bool start_work(struct tb_logs *logs)
{
    tickbox_scheduler *const scheduler = logs->scheduler;

    if (logs->is_working || scheduler->quitting)
        return logs->is_working;

    if (scheduler->threadless)
        tb_defer(scheduler, &logs->call, work_in_loop);
    else if (tb_thread_start(scheduler, "tickbox-logs", work, logs) < 0)
        return false;
    logs->is_working = true;
    tb_engine_take_hold(scheduler);
    return true;
}

static void ring(struct tb_alarm *alarm)
{
    struct tb_logs *const logs = TB_CONTAINER(alarm, struct tb_logs, alarm);
    const tb_elapsed now = tb_now(logs->scheduler);

    evict_due(logs, now);
    if ((logs->wants_sweep || disk_work_due(logs) <= now) && !start_work(logs))
        tb_alarm_set(logs->scheduler, alarm, now + THREAD_RETRY_DELAY);
    else
        plan(logs);
}

void tb_log_queue_save_soon(struct tb_log_writer *writer)
{
    struct tb_logs *const logs = writer->logs;

    tb_lock(logs->scheduler);
    writer->due = tb_now(logs->scheduler) + SAVE_DELAY;
    tb_list_append(&logs->unsaved, &writer->link);
    if (writer->due < logs->alarm.node.deadline)
        plan(logs);
    tb_unlock(logs->scheduler);
}

/* Returns false if the disk hangs. */
static bool await_save(struct tb_log_writer *writer)
{
    struct tb_logs *const logs = writer->logs;
    const uint64_t number = writer->saves_begun + 1;

    if (!tb_link_is_listed(&writer->awaited_link)) {
        writer->references++;
        tb_list_append(&logs->awaited, &writer->awaited_link);
    }
    while (writer->saves_ended < number && !tb_log_folder_hangs(&logs->folder))
        (void)tb_wait(logs->scheduler, &logs->saved, tb_wait_limit(HANG_CHECK_INTERVAL));
    return writer->saves_ended >= number;
}

void tb_log_queue_save_now(struct tb_log_writer *writer)
{
    struct tb_logs *const logs = writer->logs;
    bool hangs = false;

    tb_lock(logs->scheduler);
    if (!logs->scheduler->threadless && start_work(logs)) {
        hangs = !await_save(writer);
    } else {
        tb_unlock(logs->scheduler);
        tb_log_writer_save(writer);
        tb_lock(logs->scheduler);
        plan(logs);
    }
    tb_unlock(logs->scheduler);

    if (hangs)
        tb_logs_note_hang(logs);
}

void tb_log_queue_sweep(struct tb_logs *logs)
{
    tb_lock(logs->scheduler);
    logs->wants_sweep = true;
    plan(logs);
    tb_unlock(logs->scheduler);
}

void tb_log_queue_init(struct tb_logs *logs)
{
    tb_list_init(&logs->unsaved);
    tb_list_init(&logs->awaited);
    tb_list_init(&logs->retained);
    tb_alarm_init(&logs->alarm, ring, 0);
}

void tb_log_queue_clear(struct tb_logs *logs)
{
    evict_due(logs, TICKBOX_NEVER);
    tb_alarm_set(logs->scheduler, &logs->alarm, TICKBOX_NEVER);
}
