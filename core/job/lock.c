/* The queues of named locks, and who gets them when. */
#include "job/lock.h"

#include "job/backend.h"
#include "job/lock_room.h"
#include "job/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A firing that has waited this long for a lock gives that as the cause of being late. */
#define NOTABLE_WAIT TICKBOX_SECOND

static struct tb_named_lock *lock_of(struct tb_entry *entry)
{
    return entry ? TB_CONTAINER(entry, struct tb_named_lock, entry) : NULL;
}

#define EACH_LOCK(lock, jobs)                                                                      \
    for (struct tb_named_lock * (lock) = lock_of(tb_table_next(&(jobs)->locks, NULL)); (lock);     \
         (lock) = lock_of(tb_table_next(&(jobs)->locks, &(lock)->entry)))

/* ---- The locks ---- */

void tb_lock_mark_changed(struct tb_named_lock *lock)
{
    struct tb_jobs *const jobs = lock->jobs;

    tb_list_remove(&lock->changed_link);
    tb_list_append(&jobs->changed_locks, &lock->changed_link);

    /* By way of an alarm, since the caller is in the midst of planning an item. */
    if (!tb_alarm_is_set(&jobs->lock_alarm))
        tb_alarm_set(jobs->scheduler, &jobs->lock_alarm, tb_now(jobs->scheduler));
}

static void decide(struct tb_alarm *alarm)
{
    struct tb_jobs *const jobs = TB_CONTAINER(alarm, struct tb_jobs, lock_alarm);

    if (!tb_list_is_empty(&jobs->changed_locks))
        jobs->backend->decide_locks(jobs);
}

static void rate_has_room(struct tb_alarm *alarm)
{
    tb_lock_mark_changed(TB_CONTAINER(alarm, struct tb_named_lock, rate_alarm));
}

void tb_locks_init(struct tb_jobs *jobs)
{
    tb_list_init(&jobs->changed_locks);
    tb_alarm_init(&jobs->lock_alarm, decide, 0);
}

struct tb_named_lock *tb_lock_find(const struct tb_jobs *jobs, const char *name)
{
    return lock_of(tb_table_find(&jobs->locks, name));
}

struct tb_named_lock *tb_lock_obtain(struct tb_jobs *jobs, const char *name)
{
    struct tb_named_lock *lock = tb_lock_find(jobs, name);

    if (lock)
        return lock;

    lock = calloc(1, sizeof *lock + strlen(name) + 1);
    if (!lock)
        return NULL;

    stpcpy(lock->name, name);
    lock->jobs = jobs;
    lock->spec = (struct tb_lock_spec){.name = lock->name, .holders = 1};
    tb_list_init(&lock->changed_link);
    tb_list_init(&lock->waiters);
    tb_list_init(&lock->holders);
    tb_alarm_init(&lock->rate_alarm, rate_has_room, 0);
    tb_table_add(&jobs->locks, &lock->entry, lock->name);
    return lock;
}

void tb_locks_free(struct tb_jobs *jobs)
{
    for (struct tb_entry *entry = tb_table_next(&jobs->locks, NULL), *next; entry; entry = next) {
        struct tb_named_lock *const lock = lock_of(entry);

        next = tb_table_next(&jobs->locks, entry);
        tb_alarm_set(jobs->scheduler, &lock->rate_alarm, TICKBOX_NEVER);
        tb_array_free(&lock->starts);
        tb_array_free(&lock->other_shares);
        tb_arena_free(&lock->other_memory);
        free(lock);
    }
    tb_table_clear(&jobs->locks);
    tb_alarm_set(jobs->scheduler, &jobs->lock_alarm, TICKBOX_NEVER);
}

static int set_locks(struct tb_jobs *jobs, const struct tb_lock_spec *specs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!tb_lock_obtain(jobs, specs[i].name))
            return -ENOMEM;
    }

    EACH_LOCK(lock, jobs)
    {
        lock->spec = (struct tb_lock_spec){.name = lock->name, .holders = 1};
        tb_lock_mark_changed(lock);
    }
    for (size_t i = 0; i < count; i++) {
        struct tb_named_lock *const lock = tb_lock_find(jobs, specs[i].name);

        lock->spec = specs[i];
        lock->spec.name = lock->name;
    }
    return 0;
}

int tb_jobs_set_locks(tickbox_scheduler *scheduler, const struct tb_lock_spec *locks, size_t count)
{
    tb_lock(scheduler);
    const int result = set_locks(tb_jobs_of(scheduler), locks, count);
    tb_unlock(scheduler);
    return result;
}

/* A wait with several locks is moved by the first of them. */
static void move_waits(const struct tb_link *places, tickbox_duration step)
{
    TB_LIST_EACH (link, places) {
        const struct tb_lock_place *const place = TB_CONTAINER(link, struct tb_lock_place, link);

        if (place == place->wait->places)
            place->wait->since = tb_add(place->wait->since, step);
    }
}

void tb_locks_follow_clock(struct tb_jobs *jobs, tickbox_duration step)
{
    EACH_LOCK(lock, jobs)
    {
        tickbox_instant *const starts = lock->starts.elements;

        for (size_t i = 0; i < lock->starts.count; i++)
            starts[i] = tb_add(starts[i], step);
        move_waits(&lock->waiters, step);
        move_waits(&lock->holders, step);
        tb_lock_mark_changed(lock);
    }
}

/* ---- Waits ---- */

static bool holds(enum tb_lock_wait_state state)
{
    return state != TB_LOCKS_WAITING;
}

static bool reserves(enum tb_lock_wait_state state)
{
    return state == TB_LOCKS_PROPOSED || state == TB_LOCKS_GRANTED;
}

/* The one setter of a wait's state. One that goes back to waiting is first in its queues again. */
static void set_state(struct tb_lock_wait *wait, enum tb_lock_wait_state state)
{
    for (size_t i = 0; i < wait->count; i++) {
        struct tb_lock_place *const place = &wait->places[i];
        struct tb_named_lock *const lock = place->lock;

        lock->held += (uint64_t)holds(state) - (uint64_t)holds(wait->state);
        lock->reserved += (uint64_t)reserves(state) - (uint64_t)reserves(wait->state);
        if (holds(state) != holds(wait->state)) {
            tb_list_remove(&place->link);
            tb_list_append(holds(state) ? &lock->holders : lock->waiters.next, &place->link);
        }
        if (state != TB_LOCKS_GRANTED)
            tb_lock_mark_changed(lock);
    }
    wait->state = state;
}

const struct tb_lock_wait *tb_job_first_lock_wait(const struct tb_job *job)
{
    for (struct tb_link *link = job->blocked.next; job->lock_waits > 0 && link != &job->blocked;
         link = link->next) {
        if (tb_waiting_item_at(link)->lock_wait)
            return tb_waiting_item_at(link)->lock_wait;
    }
    return NULL;
}

static bool runs_one_at_a_time(const struct tb_job *job)
{
    return tb_job_is_exclusive(job) && job->spec->overlap_scope == TB_SCOPE_JOB;
}

/* Without memory the item stays blocked, until its job's next wait or run ends. */
static void begin_wait(struct tb_item *item)
{
    struct tb_job *const job = item->job;
    size_t count = 0;

    while (job->spec->locks[count])
        count++;

    struct tb_lock_wait *const wait = malloc(sizeof *wait + count * sizeof wait->places[0]);
    bool is_complete = wait != NULL;

    for (size_t i = 0; is_complete && i < count; i++) {
        wait->places[i] = (struct tb_lock_place){
            .lock = tb_lock_obtain(job->jobs, job->spec->locks[i]), .wait = wait};
        is_complete = wait->places[i].lock != NULL;
    }
    if (!is_complete) {
        tb_log(job->jobs->scheduler, TICKBOX_LOG_ERROR, "job '%s' is delayed: out of memory",
               job->name);
        free(wait);
        return;
    }

    tb_list_init(&wait->link);
    wait->item = item;
    wait->state = TB_LOCKS_WAITING;
    wait->since = tb_jobs_now(job->jobs);
    wait->count = count;
    for (size_t i = 0; i < count; i++) {
        tb_list_append(&wait->places[i].lock->waiters, &wait->places[i].link);
        tb_lock_mark_changed(wait->places[i].lock);
    }
    item->lock_wait = wait;
    job->lock_waits++;
}

/* A run that would only wait for its job's other runs must not keep a lock from other jobs. */
static bool is_its_turn(const struct tb_job *job)
{
    return !runs_one_at_a_time(job) || job->lock_waits + job->running == 0;
}

bool tb_locks_acquire(struct tb_item *item)
{
    if (!item->lock_wait && is_its_turn(item->job))
        begin_wait(item);
    return tb_locks_are_granted(item);
}

void tb_locks_admit_next(struct tb_job *job)
{
    if (!tb_job_is_active(job) || !job->spec->locks || !runs_one_at_a_time(job) ||
        !is_its_turn(job) || job->jobs->scheduler->shutting_down || job->running_old > 0)
        return;

    TB_LIST_EACH (link, &job->blocked) {
        if (tb_item_may_start(tb_waiting_item_at(link))) {
            begin_wait(tb_waiting_item_at(link));
            return;
        }
    }
}

bool tb_locks_keep_in_line(struct tb_item *item)
{
    struct tb_job *const job = item->job;

    if (item->state != TB_ITEM_BLOCKED || !tb_item_may_start(item) || !job->spec->locks ||
        tb_locks_are_granted(item))
        return false;
    tb_locks_admit_next(job);
    return item->lock_wait || runs_one_at_a_time(job);
}

/* Returns whether the wait was long. Its job notes that, as other items may have been behind it. */
static bool note_end_of_waiting(const struct tb_lock_wait *wait)
{
    struct tb_job *const job = wait->item->job;
    const tickbox_instant now = tb_jobs_now(job->jobs);
    const bool was_long = now - wait->since >= NOTABLE_WAIT;

    if (was_long)
        job->lock_waited_until = now;
    return was_long;
}

bool tb_locks_have_delayed(const struct tb_item *item)
{
    const struct tb_job *const job = item->job;

    if (!tb_locks_are_granted(item))
        return item->due < job->lock_waited_until || job->lock_waits > job->queued_count;

    /* A wait that went on after this item had its locks has not held it up. */
    return item->due < job->lock_waited_until &&
           job->lock_waited_until - item->lock_wait->since < NOTABLE_WAIT;
}

static void end_wait(struct tb_lock_wait *wait)
{
    if (wait->state <= TB_LOCKS_PROPOSED)
        note_end_of_waiting(wait);
    set_state(wait, TB_LOCKS_WAITING);
    for (size_t i = 0; i < wait->count; i++)
        tb_list_remove(&wait->places[i].link);
    tb_list_remove(&wait->link);
    wait->item->job->lock_waits--;
    free(wait);
}

void tb_locks_release(struct tb_lock_wait *wait)
{
    struct tb_job *const job = wait->item->job;

    end_wait(wait);
    tb_locks_admit_next(job);
}

void tb_locks_leave(struct tb_item *item)
{
    struct tb_lock_wait *const wait = item->lock_wait;

    item->lock_wait = NULL;
    if (wait)
        tb_locks_release(wait);
}

void tb_locks_leave_all(struct tb_job *job)
{
    const struct tb_link *const lists[] = {&job->trigger_items, &job->one_shots};

    for (size_t i = 0; i < TB_COUNT(lists); i++) {
        TB_LIST_EACH (link, lists[i]) {
            struct tb_item *const item = tb_item_at(link);

            if (item->lock_wait)
                end_wait(item->lock_wait);
            item->lock_wait = NULL;
        }
    }
}

void tb_locks_note_start(struct tb_lock_wait *wait, tickbox_instant now)
{
    bool is_noted = true;

    for (size_t i = 0; i < wait->count; i++) {
        struct tb_named_lock *const lock = wait->places[i].lock;
        tickbox_instant *const start =
            lock->spec.rate > 0 ? tb_array_add(&lock->starts, sizeof *start) : NULL;

        if (start)
            *start = now;
        lock->start_total += start != NULL;
        is_noted &= start || lock->spec.rate == 0;
    }

    /* Without memory to note its start, it goes on counting as about to start. */
    if (is_noted)
        set_state(wait, TB_LOCKS_STARTED);
}

/* ---- Granting ---- */

static bool may_have_all(struct tb_lock_wait *wait, tickbox_instant now)
{
    for (size_t i = 0; i < wait->count; i++) {
        if (!tb_lock_has_room(wait->places[i].lock, wait, now))
            return false;
    }
    return true;
}

void tb_locks_grant(struct tb_jobs *jobs, struct tb_link *proposed, struct tb_link *changed)
{
    const tickbox_instant now = tb_jobs_now(jobs);

    /* A proposal marks its locks as changed again, so their next waiters get their turn. */
    for (struct tb_link *link; (link = tb_list_take(&jobs->changed_locks));) {
        struct tb_named_lock *const lock = TB_CONTAINER(link, struct tb_named_lock, changed_link);
        struct tb_lock_wait *const wait = tb_lock_first_wait(&lock->waiters);

        if (changed)
            tb_list_append(changed, link);
        tb_alarm_set(jobs->scheduler, &lock->rate_alarm, TICKBOX_NEVER);
        if (wait && may_have_all(wait, now)) {
            set_state(wait, TB_LOCKS_PROPOSED);
            tb_list_append(proposed, &wait->link);
        }
    }
}

void tb_locks_confirm(struct tb_link *proposed, bool is_accepted)
{
    /* Those that go back do so from the last, which keeps their order. */
    while (!tb_list_is_empty(proposed)) {
        struct tb_lock_wait *const wait = TB_CONTAINER(
            is_accepted ? proposed->next : proposed->previous, struct tb_lock_wait, link);
        struct tb_item *const item = wait->item;

        tb_list_remove(&wait->link);
        set_state(wait, is_accepted ? TB_LOCKS_GRANTED : TB_LOCKS_WAITING);
        if (!is_accepted)
            continue;

        if (note_end_of_waiting(wait) && item->cursor && item->cursor->delay == TB_DELAY_NONE)
            item->cursor->delay = TB_DELAY_LOCK;
        tb_item_plan(item);
    }
}
