/* Copying and sorting the status of all jobs. */
#include "job_list.h"

#include "render/job_status.h"
#include "render/record.h"
#include "util/basics.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A copy serves for this many times the CPU time that it took, however often visitors ask. */
enum { REUSE_FACTOR = 100 };

#define LONGEST_REUSE (5 * TICKBOX_SECOND)

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;

    return clock_gettime(clock, &time) == 0 ? time.tv_sec * TICKBOX_SECOND + time.tv_nsec : 0;
}

static enum job_class classify(const tickbox_job_status *status)
{
    const bool has_failed = status->last && tb_outcome_colour(status->last->outcome) == TB_RED;

    if (status->state == TICKBOX_STATE_DISABLED)
        return JOB_PAUSED;
    if (has_failed || status->failing > 0 || tb_status_colour(status) == TB_RED)
        return JOB_FAILING;
    if (status->running > 0)
        return JOB_RUNNING;
    if (status->paused)
        return JOB_PAUSED;
    if (status->state == TICKBOX_STATE_SCHEDULED || status->state == TICKBOX_STATE_IDLE)
        return JOB_FINE;
    return JOB_WAITING;
}

static const tickbox_record *copy_last(struct tb_arena *memory, const tickbox_record *last)
{
    tickbox_record *const copy = last ? tb_arena_allocate(memory, sizeof *copy) : NULL;

    if (copy)
        *copy = (tickbox_record){
            .id = tb_arena_string(memory, last->id),
            .cause = tb_arena_string(memory, last->cause),
            .started = last->started,
            .ended = last->ended,
            .outcome = last->outcome,
        };
    return copy;
}

static void add_job(const tickbox_job_status *status, void *argument)
{
    struct job_list *const list = argument;
    struct tb_arena *const memory = &list->memory;
    struct listed_job *const job = tb_array_add(&list->jobs, sizeof *job);

    if (!job) {
        memory->failed = true;
        return;
    }
    job->class = classify(status);
    job->status = (tickbox_job_status){
        .job = tb_arena_string(memory, status->job),
        .group = tb_arena_string(memory, status->group),
        .description = tb_arena_string(memory, status->description),
        .schedule = tb_arena_string(memory, status->schedule),
        .progress = tb_arena_string(memory, status->progress),
        .last = copy_last(memory, status->last),
        .next = status->next,
        .running = status->running,
        .one_shots = status->one_shots,
        .state = status->state,
        .paused = status->paused,
        .overdue = status->overdue,
    };
}

static void add_problem(const char *sentence, void *argument)
{
    struct job_list *const list = argument;

    if (list->problem_count < SHOWN_PROBLEMS)
        list->problems[list->problem_count] = tb_arena_string(&list->memory, sentence);
    list->problem_count++;
}

static int compare_jobs(const void *first, const void *second)
{
    const struct listed_job *const a = first;
    const struct listed_job *const b = second;

    if (a->class != b->class)
        return a->class < b->class ? -1 : 1;
    return strverscmp(a->status.job, b->status.job);
}

int job_list_update(struct job_list *list, const tickbox_host *host, tickbox_error *error)
{
    if (read_clock(CLOCK_MONOTONIC) < list->good_until)
        return 0;
    job_list_free(list);

    const int64_t began = read_clock(CLOCK_THREAD_CPUTIME_ID);
    const int result = host->get_status(host, NULL, add_job, list, error);

    if (result < 0)
        return result;
    if (host->get_health(host, add_problem, list) < 0 || list->memory.failed)
        return tb_fail_memory(error);

    const tickbox_duration cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - began;

    list->good_until = read_clock(CLOCK_MONOTONIC) + TB_MIN(cost * REUSE_FACTOR, LONGEST_REUSE);
    if (list->jobs.count > 0)
        qsort(list->jobs.elements, list->jobs.count, sizeof(struct listed_job), compare_jobs);
    return 0;
}

void job_list_free(struct job_list *list)
{
    tb_array_free(&list->jobs);
    tb_arena_free(&list->memory);
    *list = (struct job_list){0};
}
