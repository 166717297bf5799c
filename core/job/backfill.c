/* Planning a backfill, and finding each of its firings when the one before has ended. */
#include "job/backfill.h"

#include "job/one_shot.h"
#include "time/instant.h"
#include "util/error.h"

#include <limits.h>
#include <string.h>

/* Firings are in order of time, and then of their triggers' names. */
struct firing {
    tickbox_instant instant;
    const struct tb_trigger_spec *trigger;
};

/* An interval that has no `start` counts from the beginning of the range. */
static bool find_anchor(const struct tb_schedule *schedule, tickbox_instant from,
                        tickbox_instant *anchor)
{
    const tickbox_instant first = tb_schedule_first(schedule, from, anchor);

    /* `after` alone is a delay from a start, and has no place in the past. */
    return first != TICKBOX_NEVER && (tb_schedule_timing(schedule) != TB_TIMING_ELAPSED ||
                                      tb_schedule_next(schedule, *anchor, first) != TICKBOX_NEVER ||
                                      tb_schedule_is_free_interval(schedule));
}

/* The firing after that of `trigger` at `instant`. Its trigger is NULL if there is none. */
static struct firing next_firing(const struct tb_job *job, const struct tb_origin *range,
                                 tickbox_instant instant, const char *trigger)
{
    struct firing next = {range->until, NULL};
    tickbox_instant anchor;

    TB_LIST_EACH (link, &job->triggers) {
        const struct tb_trigger_spec *const spec = tb_trigger_at(link)->spec;

        if (!find_anchor(spec->schedule, range->from, &anchor))
            continue;

        const tickbox_instant after = strcmp(spec->name, trigger) > 0 ? instant - 1 : instant;
        const tickbox_instant own = tb_schedule_next(spec->schedule, anchor, after);

        if (own < next.instant ||
            (own == next.instant && next.trigger && strcmp(spec->name, next.trigger->name) < 0))
            next = (struct firing){own, spec};
    }
    return next;
}

static int set_firing(struct tb_item *item, struct tb_job *job, const struct tb_origin *range,
                      struct firing firing)
{
    const struct tb_instant_text planned = tb_instant_format(
        firing.instant, tb_schedule_zone(firing.trigger->schedule), TB_INSTANT_SECONDS);
    struct tb_origin *const origin = tb_origin_new(&(struct tb_origin){
        .kind = TB_ORIGIN_BACKFILL,
        .from = range->from,
        .until = range->until,
        .trigger = firing.trigger->name,
        .planned = planned.text,
    });

    if (!origin)
        return -ENOMEM;

    tb_origin_unref(item->origin);
    tb_pairs_unref(item->data);
    item->origin = origin;
    item->data = tb_pairs_ref(firing.trigger->data);
    item->due = firing.instant;
    item->id = tb_id_new(job, firing.instant);
    return 0;
}

void tb_backfill_advance(struct tb_item *item, tickbox_instant planned)
{
    if (!tb_item_is_backfill(item) || !item->origin->trigger)
        return;

    const struct firing next = next_firing(item->job, item->origin, planned, item->origin->trigger);

    if (tb_list_is_empty(&item->job->triggers))
        tb_log(item->job->jobs->scheduler, TICKBOX_LOG_WARNING,
               "job '%s' no longer has a trigger, so its backfill ends with the run for %s",
               item->job->name, item->origin->planned);
    if (next.trigger && set_firing(item, item->job, item->origin, next) < 0)
        tb_log(item->job->jobs->scheduler, TICKBOX_LOG_ERROR,
               "out of memory: the backfill of job '%s' ends early", item->job->name);
}

static uint64_t count_firings(const struct tb_job *job, const struct tb_origin *range)
{
    tickbox_instant anchor;
    uint64_t count = 0;

    TB_LIST_EACH (link, &job->triggers) {
        const struct tb_schedule *const schedule = tb_trigger_at(link)->spec->schedule;
        tickbox_instant position = range->from - 1;

        if (find_anchor(schedule, range->from, &anchor))
            count += tb_schedule_skip(schedule, anchor, &position, range->until - 1, INT_MAX);
    }
    return count;
}

static int backfill(struct tb_jobs *jobs, const char *name, const struct tb_origin *range,
                    tickbox_error *error)
{
    struct tb_request request = {.now = tb_jobs_now(jobs)};
    struct tb_job *job;
    int result = tb_job_find_enabled(jobs, name, &job, error);

    if (result < 0)
        return result;
    if (range->from <= 0)
        return tb_fail(error, -EINVAL, "the range of a backfill must begin after 1970");
    if (range->from >= range->until)
        return tb_fail(error, -EINVAL, "the range of a backfill must begin before it ends");
    if (range->until > request.now)
        return tb_fail(error, -EINVAL, "the range of a backfill must not end in the future");

    const struct firing first = next_firing(job, range, range->from, "");
    const uint64_t count = count_firings(job, range);

    if (!first.trigger)
        return 0;

    struct tb_item *const item = tb_item_new(TB_ITEM_KEY, TB_BACKFILL_KEY, false);

    result = item ? set_firing(item, job, range, first) : -ENOMEM;
    if (result == 0)
        result = jobs->backend->submit(job, item, &request);
    else
        tb_item_free(item);

    result = tb_request_finish(jobs, &request, result, error);
    return result < 0 ? result : (int)TB_MIN(count, INT_MAX);
}

/* What a job has under the key of a backfill. */
struct key_use {
    bool has_backfill;
    bool has_other_work;
};

static void note_use(const tickbox_pending *pending, void *argument)
{
    struct key_use *const use = argument;
    const bool is_backfill = strcmp(pending->kind, "backfill") == 0;

    use->has_backfill |= is_backfill && pending->next != TICKBOX_NEVER;
    use->has_other_work |= !is_backfill;
}

/* Without the lock. */
static int read_key_use(struct tb_jobs *jobs, const char *job, struct key_use *use,
                        tickbox_error *error)
{
    const tickbox_selector selector = {.job = job, .key = TB_BACKFILL_KEY, .limit = SIZE_MAX};

    *use = (struct key_use){0};

    const int64_t result =
        job ? tb_backend_to_read(jobs)->read_items(jobs, &selector, note_use, use, error) : 0;
    return (int)TB_MIN(result, 0);
}

bool tb_backfill_is_pending(struct tb_jobs *jobs, const char *job)
{
    struct key_use use;

    return read_key_use(jobs, job, &use, NULL) == 0 && use.has_backfill;
}

/* Returns whether a call of the other kind is under way, which the backend may not show yet. */
static bool begin_guard(struct tb_jobs *jobs, struct tb_key_guard *guard)
{
    bool has_rival = false;

    tb_lock(jobs->scheduler);
    TB_LIST_EACH (link, &jobs->key_guards) {
        const struct tb_key_guard *const other = TB_CONTAINER(link, struct tb_key_guard, link);

        has_rival |=
            other->is_for_backfill != guard->is_for_backfill && strcmp(other->job, guard->job) == 0;
    }
    if (has_rival)
        guard->job = NULL;
    else
        tb_list_append(&jobs->key_guards, &guard->link);
    tb_unlock(jobs->scheduler);
    return has_rival;
}

void tb_backfill_end_guard(struct tb_jobs *jobs, struct tb_key_guard *guard)
{
    if (!guard->job)
        return;
    tb_lock(jobs->scheduler);
    tb_list_remove(&guard->link);
    tb_unlock(jobs->scheduler);
}

int tb_backfill_guard_key(struct tb_jobs *jobs, const char *job, const char *key,
                          struct tb_key_guard *guard, tickbox_error *error)
{
    if (strcmp(key, TB_BACKFILL_KEY) != 0 || !job || guard->job)
        return 0;

    guard->job = job;
    if (begin_guard(jobs, guard) || tb_backfill_is_pending(jobs, job))
        return tb_fail(error, -EEXIST, "job '%s' has a backfill under the key '%s'", job, key);
    return 0;
}

int tickbox_job_backfill(tickbox_scheduler *scheduler, const char *job, tickbox_instant from,
                         tickbox_instant to, tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    struct tb_key_guard guard = {.job = job, .is_for_backfill = true};
    struct key_use use = {.has_other_work = job && begin_guard(jobs, &guard)};
    int result = use.has_other_work ? 0 : read_key_use(jobs, job, &use, error);

    if (result == 0 && use.has_other_work)
        result = tb_fail(error, -EEXIST, "job '%s' has other work under the key '%s'", job,
                         TB_BACKFILL_KEY);
    if (result == 0) {
        tb_lock(scheduler);
        result = backfill(jobs, job, &(struct tb_origin){.from = from, .until = to}, error);
        tb_unlock(scheduler);
    }
    tb_backfill_end_guard(jobs, &guard);
    return result;
}
