/* Making stored schedules, and reading their settings. */
#include "job/stored_schedule.h"

#include "job/alerts.h"
#include "job/backfill.h"
#include "job/followers.h"
#include "job/one_shot.h"
#include "util/error.h"
#include "util/owned_table.h"

#include <stdlib.h>
#include <string.h>

#define DATA_PREFIX "data."

/* How long a schedule rests whose settings this scheduler can no longer read. */
#define UNREADABLE_DELAY TICKBOX_HOUR

/* How far an update of tzdata is taken to move a firing. */
#define LONGEST_ZONE_SHIFT (3 * TICKBOX_HOUR)

enum { MOST_REMEMBERED = 4096 };

/* Many keys have the same settings but for their data, so each kind is read once. */
struct remembered {
    struct tb_entry entry;
    struct tb_job_spec *spec;
};

static bool is_data(const char *setting)
{
    return strncasecmp(setting, DATA_PREFIX, strlen(DATA_PREFIX)) == 0;
}

/* The settings that are data, without their prefix, or the others; to free. NULL without memory. */
static const char **pick(const char *const *settings, bool data)
{
    size_t count = 0;

    while (settings[count])
        count++;

    const char **const picked = calloc(count + 1, sizeof *picked);

    for (const char **place = picked; picked && *settings; settings++) {
        if (is_data(*settings) == data)
            *place++ = *settings + (data ? strlen(DATA_PREFIX) : 0);
    }
    return picked;
}

int tb_stored_schedule_set(struct tb_item *item, const char *const *settings)
{
    const char **const data = pick(settings, true);
    int result = data ? tb_pairs_new(NULL, settings, &item->cursor->settings) : -ENOMEM;

    if (result == 0)
        result = tb_pairs_new(NULL, data, &item->data);
    free(data);
    return result;
}

void tb_stored_schedules_forget(struct tb_jobs *jobs)
{
    const struct tb_table *const table = &jobs->read_schedules;

    for (struct tb_entry *entry = tb_table_next(table, NULL); entry;
         entry = tb_table_next(table, entry))
        tb_job_spec_release(jobs->scheduler, TB_CONTAINER(entry, struct remembered, entry)->spec);
    tb_owned_table_clear(&jobs->read_schedules);
}

static int read_anew(struct tb_jobs *jobs, const char *const *settings, const char *name,
                     struct tb_job_spec **spec, tickbox_error *error)
{
    const struct tb_schedule_reader *const reader = &jobs->schedule_reader;
    const int result = reader->read
                           ? reader->read(reader->context, settings, spec, error)
                           : tb_fail(error, -ENOTSUP, "this scheduler has no configuration");

    if (result < 0)
        return result;
    if (jobs->read_schedules.count == MOST_REMEMBERED)
        tb_stored_schedules_forget(jobs);

    struct remembered *const remembered =
        tb_owned_table_add(&jobs->read_schedules, name, sizeof *remembered);
    if (!remembered) {
        tb_job_spec_release(jobs->scheduler, *spec);
        return tb_fail_memory(error);
    }
    remembered->spec = *spec;
    return 0;
}

/* The spec is no reference, and lasts until the next call. */
static int read_settings(struct tb_jobs *jobs, const struct tb_pairs *all,
                         struct tb_job_spec **spec, tickbox_error *error)
{
    const char **const settings = pick(tb_pairs_all(all), false);
    struct tb_text name = {0};
    int result = 0;

    for (const char **setting = settings; setting && *setting; setting++)
        tb_text_format(&name, "%zu:%s", strlen(*setting), *setting);

    const struct remembered *const known =
        tb_owned_table_find(&jobs->read_schedules, tb_text_string(&name));

    if (!settings || name.failed)
        result = tb_fail_memory(error);
    else if (known)
        *spec = known->spec;
    else
        result = read_anew(jobs, settings, tb_text_string(&name), spec, error);
    tb_text_free(&name);
    free(settings);
    return result;
}

/* Records a failure that had no run, and starts the jobs that follow one. */
static void report_failure(const struct tb_item *item, tickbox_instant planned, const char *cause)
{
    struct tb_job *const job = item->job;
    const tickbox_id id = tb_id_format(tb_id_new(job, planned));
    const struct tb_open_firing firing = {.data = item->data, .planned = planned};
    tickbox_record record;

    tb_record_init(&record, item, id.text);
    record.planned = planned;
    record.ended = tb_jobs_now(job->jobs);
    record.outcome = TICKBOX_OUTCOME_FAILED;
    record.cause = cause;
    tb_record_add(job, &record, true);
    if (job->spec)
        tb_followers_start(job->spec, TB_ON_FAILURE, item, &firing, NULL, &record);
}

/* It is kept, as its calendar may come back. */
static void refuse(struct tb_item *item, const tickbox_error *error)
{
    const tickbox_instant now = tb_jobs_now(item->job->jobs);
    tickbox_error cause;

    tb_error_set(&cause, "its schedule cannot be read: %s", error->message);
    report_failure(item, TB_MIN(item->due, now), cause.message);
    item->cursor->failing = true;
    item->cursor->not_before = now + UNREADABLE_DELAY;
    if (item->due <= now)
        item->cursor->delay = TB_DELAY_UNREADABLE;

    /* The next scheduler that can read it takes it for changed, and so ends its rest. */
    item->cursor->definition = 0;
}

/*
 * From when a changed meaning of its settings counts. A store learns of new rules in a schedule's
 * own zone only at its next firing, which by those rules may be past and must not be lost.
 */
static tickbox_instant changed_since(const struct tb_item *item, tickbox_instant stored_due)
{
    const struct tb_cursor *const cursor = item->cursor;

    if (item->job->replanning_since != 0)
        return TB_MAX(cursor->changed_at, item->job->replanning_since);
    if (stored_due == item->due && tb_pairs_get(cursor->settings, "timezone"))
        return TB_MAX(cursor->changed_at, cursor->nominal - LONGEST_ZONE_SHIFT);
    return tb_jobs_now(item->job->jobs);
}

bool tb_stored_schedule_take_on(struct tb_item *item, tickbox_instant stored_due)
{
    struct tb_cursor *const cursor = item->cursor;
    const tickbox_instant old_due = tb_item_due(item);
    struct tb_job_spec *spec;
    tickbox_error error;

    if (cursor->state != TB_CURSOR_ACTIVE && cursor->state != TB_CURSOR_NEW)
        return false;

    const int result = read_settings(item->job->jobs, cursor->settings, &spec, &error);

    cursor->is_unreadable = result < 0;
    if (result == 0)
        tb_cursor_follow(item, spec, &spec->triggers[0], changed_since(item, stored_due));
    else if (!cursor->trigger && !tb_item_next_retry(item))
        refuse(item, &error);
    return tb_item_due(item) != old_due || item->state == TB_ITEM_SLEEPING;
}

bool tb_stored_schedule_put_off(struct tb_item *item)
{
    struct tb_job_spec *spec;
    tickbox_error error;

    if (!item->cursor->is_unreadable || tb_item_next_retry(item))
        return false;

    if (read_settings(item->job->jobs, item->cursor->settings, &spec, &error) < 0) {
        refuse(item, &error);
    } else {
        item->cursor->is_unreadable = false;
        tb_cursor_follow(item, spec, &spec->triggers[0], tb_jobs_now(item->job->jobs));
    }
    return true;
}

int tb_stored_schedule_plan(struct tb_job *job, struct tb_item *item, tickbox_instant now,
                            tickbox_error *error)
{
    struct tb_job_spec *spec;
    const int result = read_settings(job->jobs, item->cursor->settings, &spec, error);

    if (result < 0)
        return result;

    item->job = job;
    item->id = tb_id_new(job, now);
    tb_cursor_follow(item, spec, &spec->triggers[0], now);
    tb_cursor_bind(item, NULL, NULL);
    item->job = NULL;
    if (item->due == TICKBOX_NEVER)
        return tb_fail(error, -EINVAL, "the schedule of key '%s' would never fire", item->name);
    return 0;
}

void tb_stored_schedule_reject(struct tb_job *job, struct tb_item *item, tickbox_instant asked_at,
                               const tickbox_error *error)
{
    tickbox_error cause;

    item->job = job;
    tb_error_set(&cause, "its new schedule was refused: %s", error->message);
    report_failure(item, asked_at, cause.message);
    if (job->spec)
        tb_alerts_note(job, true);
    item->job = NULL;
}

static int schedule(struct tb_jobs *jobs, const char *name, struct tb_item *item,
                    tickbox_error *error)
{
    struct tb_request request = {.now = tb_jobs_now(jobs)};
    struct tb_job *job;
    int result = tb_job_find_enabled(jobs, name, &job, error);

    if (result == 0)
        result = tb_stored_schedule_plan(job, item, request.now, error);
    if (result == 0)
        return tb_request_finish(jobs, &request, jobs->backend->submit(job, item, &request), error);

    tb_item_free(item);
    return result;
}

/* Without the lock. */
static int add_schedule(tickbox_scheduler *scheduler, const char *job, const char *key,
                        const char *const *settings, tickbox_error *error)
{
    if (!settings || !tb_are_pairs(settings))
        return tb_fail(error, -EINVAL, "a schedule needs settings of the form KEY=VALUE");

    struct tb_item *const item = tb_item_new(TB_ITEM_KEY, key, true);
    int result = item ? tb_stored_schedule_set(item, settings) : -ENOMEM;

    if (result < 0) {
        tb_item_free(item);
        return result == -ENOMEM
                   ? tb_fail_memory(error)
                   : tb_fail(error, result, "key '%s' has data without a name, or more than 1 MiB",
                             key);
    }

    tb_lock(scheduler);
    result = schedule(tb_jobs_of(scheduler), job, item, error);
    if (result == 0)
        tb_announce_change(tb_jobs_of(scheduler), TICKBOX_DID_ADD, job, NULL, key, NULL);
    tb_unlock(scheduler);
    return result;
}

int tickbox_job_schedule(tickbox_scheduler *scheduler, const char *job, const char *key,
                         const char *const *settings, tickbox_error *error)
{
    struct tb_key_guard guard = {0};
    int result = tb_check_key(key, error);

    if (result == 0)
        result = tb_backfill_guard_key(tb_jobs_of(scheduler), job, key, &guard, error);
    if (result == 0)
        result = add_schedule(scheduler, job, key, settings, error);
    tb_backfill_end_guard(tb_jobs_of(scheduler), &guard);
    return result;
}

void tb_jobs_set_schedule_reader(tickbox_scheduler *scheduler,
                                 const struct tb_schedule_reader *reader)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    tb_lock(scheduler);
    const struct tb_schedule_reader old = jobs->schedule_reader;

    jobs->schedule_reader = *reader;
    tb_stored_schedules_forget(jobs);
    jobs->backend->reread_schedules(jobs);
    tb_deferred_calls_run(scheduler);
    tb_unlock(scheduler);

    if (old.destroy)
        old.destroy(old.context);
}
