/* Taking on work from the store: how much of it, and what to make of what a dead node left. */
#include "engine/thread.h"
#include "job/durable.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_AHEAD = 2, MOST_AHEAD = 2048 };

/* A node claims ahead what it gets through in this time, which leaves the rest to other nodes. */
#define PACE_WINDOW (50 * TICKBOX_MILLISECOND)

#define LICENCE_TIME (250 * TICKBOX_MILLISECOND)

/* How often a run that waits for its commit looks whether it should stop. */
#define STOP_CHECK_INTERVAL (100 * TICKBOX_MILLISECOND)

/* The data that the store reports for one job. */
struct job_data {
    struct tb_entry entry;
    struct tb_text pairs; /* each ends with NUL */
    size_t count;
    struct tb_pairs *map;
    char job[];
};

static void update_pace(struct tb_pace *pace, tb_elapsed now)
{
    if (now - pace->since >= PACE_WINDOW)
        *pace = (struct tb_pace){now, 0, now - pace->since < 2 * PACE_WINDOW ? pace->current : 0};
}

static size_t ahead(struct tb_pace *pace, tb_elapsed now)
{
    update_pace(pace, now);

    const size_t lately = TB_MAX(pace->current, pace->previous);
    return TB_MIN(TB_MAX(lately, (size_t)FEWEST_AHEAD), (size_t)MOST_AHEAD);
}

static size_t minus(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

static void measure_room(struct tb_claims *claims, const struct tb_executor *executor,
                         tb_elapsed now)
{
    const unsigned index = tb_queue_index(executor);
    struct tb_queue *const queue = &claims->durable->queues[index];
    const size_t threads = executor ? (size_t)TB_MIN(executor->traits.threads, MOST_AHEAD) : 1;
    const size_t free = minus(threads, queue->running);

    /* What waits while a worker rests is waiting for its own job, and keeps nothing else out. */
    const bool has_resting_worker = executor && tb_executor_borrows_threads(executor) &&
                                    executor->searching == 0 && (size_t)executor->busy < threads;

    claims->rooms[index] =
        minus(free + ahead(&queue->pace, now), has_resting_worker ? 0 : queue->waiting);
    claims->crowded |= claims->rooms[index] == 0 && free > 0;
    claims->exchange.room_count = TB_MAX(claims->exchange.room_count, index + (size_t)1);
}

static struct tb_claims *claims_of(tickbox_exchange *exchange)
{
    return TB_CONTAINER(exchange, struct tb_claims, exchange);
}

static size_t one_shot_room(tickbox_exchange *exchange, const char *name)
{
    const struct tb_jobs *const jobs = claims_of(exchange)->durable->jobs;
    size_t room = 0;

    tb_lock(jobs->scheduler);
    struct tb_job *const job = tb_job_lookup(jobs, name);

    if (job && job->outdated == 0) {
        const bool serial = tb_job_is_exclusive(job) && job->spec->overlap_scope == TB_SCOPE_JOB;

        room = serial ? minus(1 + ahead(&job->pace, tb_now(jobs->scheduler)), job->one_shot_count)
                      : (size_t)2 * MOST_AHEAD;
    }
    tb_unlock(jobs->scheduler);
    return room;
}

static int note_item(struct tb_writes *items, const tickbox_item *item)
{
    struct tb_write *const copy = tb_write_new(TICKBOX_CHANGE_RELEASE, item);

    if (!copy)
        return -ENOMEM;
    tb_writes_add(items, copy);
    return 0;
}

static int note_claim(tickbox_exchange *exchange, const tickbox_item *item)
{
    return note_item(&claims_of(exchange)->items, item);
}

static int note_outdated(tickbox_exchange *exchange, const char *job, const char *trigger)
{
    return note_item(&claims_of(exchange)->outdated,
                     &(tickbox_item){.job = job, .name = trigger, .state = ""});
}

static struct job_data *data_of(struct tb_entry *entry)
{
    return entry ? TB_CONTAINER(entry, struct job_data, entry) : NULL;
}

static int note_datum(tickbox_exchange *exchange, const char *job, const char *name,
                      const char *value)
{
    struct tb_table *const table = &claims_of(exchange)->data;
    struct job_data *data = data_of(tb_table_find(table, job));

    if (!data) {
        data = calloc(1, sizeof *data + strlen(job) + 1);
        if (!data)
            return -ENOMEM;
        stpcpy(data->job, job);
        tb_table_add(table, &data->entry, data->job);
    }
    tb_text_format(&data->pairs, "%s=%s%c", name, value, '\0');
    data->count++;
    return data->pairs.failed ? -ENOMEM : 0;
}

static int note_paused(tickbox_exchange *exchange, const char *name)
{
    claims_of(exchange)->has_paused = !name;
    return name ? tb_pause_add_name(&claims_of(exchange)->paused, name) : 0;
}

void tb_claims_prepare(struct tb_claims *claims, struct tb_durable *durable)
{
    const tickbox_scheduler *const scheduler = durable->jobs->scheduler;
    const tb_elapsed now = tb_now(scheduler);

    *claims = (struct tb_claims){
        .durable = durable,
        .exchange =
            {
                .now = tb_instant_of(scheduler, now),
                .rooms = claims->rooms,
                .one_shot_room = one_shot_room,
                .claimed = note_claim,
                .datum = note_datum,
                .paused = note_paused,
                .outdated = note_outdated,
                .next_due = TICKBOX_NEVER,
                .lease = TICKBOX_FOREVER,
                .revisit = TICKBOX_FOREVER,
            },
    };
    if (!scheduler->started || scheduler->shutting_down)
        return;

    measure_room(claims, NULL, now);
    TB_LIST_EACH (link, &scheduler->all_executors)
        measure_room(claims, TB_CONTAINER(link, struct tb_executor, link), now);
}

void tb_claims_free(struct tb_claims *claims)
{
    for (struct tb_entry *entry = tb_table_next(&claims->data, NULL), *next; entry; entry = next) {
        next = tb_table_next(&claims->data, entry);
        tb_text_free(&data_of(entry)->pairs);
        tb_pairs_unref(data_of(entry)->map);
        free(data_of(entry));
    }
    tb_table_clear(&claims->data);
    tb_pause_free_names(&claims->paused);
    tb_writes_free(&claims->items);
    tb_writes_free(&claims->outdated);
}

static int make_map(struct job_data *data)
{
    const char **const pairs = calloc(data->count + 1, sizeof *pairs);

    if (!pairs)
        return -ENOMEM;
    for (size_t i = 0; i < data->count; i++)
        pairs[i] = i == 0 ? data->pairs.bytes : strchr(pairs[i - 1], '\0') + 1;

    const int result = tb_pairs_new(NULL, pairs, &data->map);
    free(pairs);
    return result;
}

/* Another node may have changed the job's data since this one last ran it. */
static int adopt_data(const struct tb_claims *claims, struct tb_job *job)
{
    struct job_data *const data = data_of(tb_table_find(&claims->data, job->name));
    const int result = data && !data->map ? make_map(data) : 0;

    if (result == 0 && !job->has_unsaved_data) {
        tb_pairs_unref(job->data);
        job->data = data ? tb_pairs_ref(data->map) : NULL;
    }
    return result;
}

static const struct tb_trigger_spec *find_trigger(const struct tb_job_spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->trigger_count; i++) {
        if (strcmp(spec->triggers[i].name, name) == 0)
            return &spec->triggers[i];
    }
    return NULL;
}

/* The last holder had a licence. Marks as running what it would have begun, using up `spare`. */
static void presume_begun(struct tb_work *work, struct tb_attempt **spare, tickbox_instant due_by,
                          tickbox_instant now)
{
    struct tb_attempt *attempt = tb_work_next_retry(work);

    if ((attempt ? attempt->due : work->next.due) > due_by)
        return;
    if (!attempt) {
        attempt = *spare;
        *spare = NULL;
        tb_attempt_open(work, attempt, tb_firing_id(work), now);
    }
    attempt->number++;
    attempt->running = true;
}

/* Records as lost what the last holder left running. Returns whether there was any. */
static bool recover(struct tb_work *work, tickbox_instant now)
{
    bool any = false;

    TB_LIST_EACH (link, &work->attempts) {
        if (tb_attempt_at(link)->running) {
            tb_attempt_lose(work, tb_attempt_at(link), now);
            any = true;
        }
    }
    return any;
}

static void grant_licence(struct tb_durable *durable, struct tb_work *work)
{
    tb_list_append(&durable->licensed, &work->licence_link);
    if (!tb_alarm_is_set(&durable->licence_alarm))
        tb_alarm_set(durable->jobs->scheduler, &durable->licence_alarm,
                     work->claimed_at + LICENCE_TIME);
}

static void take_on_outdated(struct tb_work *work, tickbox_instant since)
{
    if (work->trigger)
        tb_trigger_revise(work, since);
    else
        tb_trigger_abandon(work, since);
    tb_durable_revise(work);
}

static void take_on(struct tb_work *work, const tickbox_item *item, struct tb_attempt **spare,
                    tb_elapsed now)
{
    struct tb_durable *const durable = work->job->jobs->durable;
    const tickbox_instant instant = tb_instant_of(durable->jobs->scheduler, now);
    const bool outdated = item->flags & TICKBOX_ITEM_OUTDATED; /* and so due whatever its state */

    work->held = true;
    work->claimed_at = now;
    durable->held++;
    TB_LIST_EACH (link, &work->attempts)
        tb_attempt_at(link)->data =
            tb_pairs_ref(work->trigger ? work->trigger->data : work->next.data);

    /* The store moves an item's due time when the clock is set, but cannot move its state. */
    if (!outdated && !(item->flags & TICKBOX_ITEM_RUNNING) && tb_work_due(work) != TICKBOX_NEVER &&
        item->due != tb_work_due(work))
        tb_work_follow_clock(work, item->due - tb_work_due(work));
    if (*spare)
        presume_begun(work, spare, outdated ? instant : TICKBOX_NEVER - 1, instant);

    if (recover(work, instant))
        tb_durable_touch(work);
    else if (work->job->spec->recover == TB_RECOVER_RERUN)
        grant_licence(durable, work);
    if (outdated)
        take_on_outdated(work, item->due);
    if (tb_is_reboot_of_another_node(work, item->name)) {
        tb_work_cancel_pending(work, "it was for the start of a node that has gone");
        tb_durable_revise(work);
    }
    work->fresh = tb_work_due(work) <= instant;
    tb_work_proceed(work, now);
}

/* Fails with -EAGAIN if the job has changed since the exchange began. */
static int accept(const struct tb_claims *claims, const tickbox_item *item, tb_elapsed now)
{
    struct tb_job *const job = tb_job_lookup(claims->durable->jobs, item->job);
    const bool has_trigger =
        item->kind == TICKBOX_ITEM_TRIGGER && !(item->flags & TICKBOX_ITEM_REMOVED);
    struct tb_work *work;

    if (!job || tb_link_is_listed(&job->offer_link))
        return -EAGAIN;

    const struct tb_trigger_spec *const trigger =
        has_trigger ? find_trigger(job->spec, item->name) : NULL;
    if (has_trigger && !trigger)
        return -EAGAIN;

    const bool presumed =
        (item->flags & (TICKBOX_ITEM_PRESUMED | TICKBOX_ITEM_RUNNING)) == TICKBOX_ITEM_PRESUMED;
    struct tb_attempt *spare = presumed ? calloc(1, sizeof *spare) : NULL;
    int result = presumed && !spare ? -ENOMEM : adopt_data(claims, job);

    if (result == 0)
        result = tb_item_to_work(item, &work);

    /* Changing a trigger is the way to be rid of a state that cannot be read. */
    if (result == -EINVAL && (item->flags & TICKBOX_ITEM_OUTDATED)) {
        work = tb_work_new(item->kind, item->name, &(struct tb_firing){.due = TICKBOX_NEVER});
        result = work ? 0 : -ENOMEM;
    }
    if (result == 0) {
        work->trigger = trigger;
        tb_work_attach(work, job);
        take_on(work, item, &spare, now);
    }
    free(spare);
    return result;
}

/* Or a trigger that is never idle would stay here for ever, on its old schedule. */
static void halt_outdated(const struct tb_claims *claims)
{
    for (const tickbox_change *trigger = claims->outdated.first; trigger; trigger = trigger->next) {
        const struct tb_job *const job = tb_job_lookup(claims->durable->jobs, trigger->item.job);
        struct tb_work *const work = job ? tb_job_trigger(job, trigger->item.name) : NULL;

        if (work) {
            work->outdated = true;
            tb_work_plan(work);
        }
    }
}

void tb_claims_accept(struct tb_claims *claims)
{
    struct tb_durable *const durable = claims->durable;
    const tb_elapsed now = tb_now(durable->jobs->scheduler);

    if (claims->has_paused)
        tb_pause_replace(durable->jobs, &claims->paused);
    halt_outdated(claims);

    for (struct tb_write *claim; (claim = tb_writes_take(&claims->items));) {
        tickbox_item *const item = &claim->change.item;
        const int result = accept(claims, item, now);

        if (result == 0) {
            free(claim);
            continue;
        }
        if (result != -EAGAIN && result != -ENOMEM) {
            tb_log(durable->jobs->scheduler, TICKBOX_LOG_ERROR,
                   "job '%s': what the store has for '%s' cannot be read; it is set aside",
                   item->job, item->name);
            item->due = TICKBOX_NEVER;
            item->flags = 0; /* or it would count as busy, and could never be cancelled */
        }
        tb_writes_add(&durable->open.updates, claim); /* which gives it back as it was */
    }
}

static void revoke_licences(struct tb_alarm *alarm)
{
    struct tb_durable *const durable = TB_CONTAINER(alarm, struct tb_durable, licence_alarm);
    const tb_elapsed now = tb_now(durable->jobs->scheduler);

    TB_LIST_EACH (link, &durable->licensed) {
        struct tb_work *const work = TB_CONTAINER(link, struct tb_work, licence_link);

        if (now < work->claimed_at + LICENCE_TIME) {
            tb_alarm_set(durable->jobs->scheduler, alarm, work->claimed_at + LICENCE_TIME);
            return;
        }
        tb_durable_touch(work); /* an update ends the licence */
    }
}

void tb_licences_init(struct tb_durable *durable)
{
    tb_list_init(&durable->licensed);
    tb_alarm_init(&durable->licence_alarm, revoke_licences, 0);
}

static struct tb_queue *queue_of(const struct tb_job_run *run)
{
    struct tb_durable *const durable = run->work->job->jobs->durable;

    return durable ? &durable->queues[tb_queue_index(run->base.executor)] : NULL;
}

void tb_durable_count_waiting(const struct tb_job_run *run, bool waits)
{
    struct tb_queue *const queue = queue_of(run);

    if (queue)
        queue->waiting = waits ? queue->waiting + 1 : queue->waiting - 1;
}

void tb_durable_note_start(struct tb_job_run *run, tb_elapsed now)
{
    struct tb_queue *const queue = queue_of(run);
    struct tb_work *const work = run->work;

    if (!queue)
        return;

    queue->running++;
    update_pace(&queue->pace, now);
    queue->pace.current++;
    update_pace(&work->job->pace, now);
    work->job->pace.current++;

    if (work->held && !tb_link_is_listed(&work->licence_link))
        run->needs_exchange = work->job->jobs->durable->sealed_count + 1;
    tb_list_remove(&work->licence_link);
}

void tb_durable_note_end(const struct tb_job_run *run, tb_elapsed now)
{
    struct tb_queue *const queue = queue_of(run);
    struct tb_work *const work = run->work;

    if (!queue)
        return;

    /* A new claim is quicker than a worker that waits for a commit, unless it costs a good place.
     */
    if (work->held && work->running == 0 && work->queued &&
        now - work->queued->submitted < LICENCE_TIME)
        tb_job_run_withdraw(work);
    queue->running--;
    tb_durable_touch(work);
    tb_durable_wake(work->job->jobs->durable);
}

bool tb_durable_await_start(struct tb_job_run *run)
{
    tickbox_scheduler *const scheduler = run->base.scheduler;
    struct tb_durable *const durable = tb_jobs_of(scheduler)->durable;

    while (!tickbox_run_cancelled(&run->base.run) && durable->committed < run->needs_exchange)
        tb_wait(scheduler, &durable->progress, tb_wait_limit(STOP_CHECK_INTERVAL));
    return !tickbox_run_cancelled(&run->base.run);
}
