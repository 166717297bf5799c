/* What the end of a try means: its outcome and record, a retry, a follow-up. */
#include "job/durable.h"
#include "job/job.h"
#include "time/duration.h"
#include "util/error.h"

#include <stdio.h>

enum { THREAD_NAME_SIZE = 16 };

static void follow_up(const struct tb_work *work, const struct tb_attempt *attempt,
                      const char *name, const tickbox_record *record)
{
    struct tb_job *const follower = name ? tb_job_lookup(work->job->jobs, name) : NULL;
    tickbox_error cause;

    if (!follower || !tb_job_is_active(follower))
        return;

    if (record->outcome == TICKBOX_OUTCOME_OK)
        tb_error_set(&cause, "job '%s' succeeded", record->job);
    else
        tb_error_set(&cause, "job '%s' failed: %s", record->job, record->cause);
    tb_one_shot_add(follower, NULL,
                    (struct tb_firing){
                        .due = record->ended,
                        .flags = TICKBOX_ITEM_RELATIVE,
                        .data = attempt->data,
                        .cause = cause.message,
                    });
}

static tickbox_duration backoff(const struct tb_job_spec *spec, unsigned failures)
{
    tickbox_duration delay = spec->retry_delay;

    while (--failures > 0 && delay > 0 && delay < spec->retry_max_delay)
        delay = tb_add(delay, delay);
    return TB_MIN(delay, spec->retry_max_delay);
}

static bool is_failure(tickbox_outcome outcome)
{
    return outcome == TICKBOX_OUTCOME_FAILED || outcome == TICKBOX_OUTCOME_TIMED_OUT ||
           outcome == TICKBOX_OUTCOME_CRASHED;
}

/* When the attempt is to be tried again, or TICKBOX_NEVER. */
static tickbox_instant next_try(const struct tb_job_spec *spec, struct tb_attempt *attempt,
                                const tickbox_record *record)
{
    if (record->outcome == TICKBOX_OUTCOME_LOST && spec->recover == TB_RECOVER_RERUN)
        return record->ended;
    if (is_failure(record->outcome) && attempt->failures++ < spec->retries)
        return tb_add(record->ended, backoff(spec, attempt->failures));
    return TICKBOX_NEVER;
}

static void conclude(struct tb_work *work, struct tb_attempt *attempt, const tickbox_record *record)
{
    const struct tb_job_spec *const spec = work->job->spec;

    attempt->due = next_try(spec, attempt, record);
    tb_record(work->job, record, attempt->due == TICKBOX_NEVER);
    if (attempt->due != TICKBOX_NEVER) {
        tb_job_run_withdraw(work); /* the work's next firing waits for the retry */
        return;
    }

    if (record->outcome == TICKBOX_OUTCOME_OK)
        follow_up(work, attempt, spec->on_success, record);
    else if (is_failure(record->outcome))
        follow_up(work, attempt, spec->on_failure, record);
    tb_attempt_free(attempt);
    tb_firing_conclude(work, record->ended);
}

static tickbox_record record_of(const struct tb_work *work, const struct tb_attempt *attempt,
                                tickbox_instant now, const char *id)
{
    tickbox_record record = tb_work_record(work, id);

    record.planned = attempt->planned;
    record.ended = now;
    record.attempt = attempt->number;
    return record;
}

void tb_attempt_lose(struct tb_work *work, struct tb_attempt *attempt, tickbox_instant now)
{
    char id[TB_ID_SIZE];

    tb_id_format(attempt->id, id);

    tickbox_record record = record_of(work, attempt, now, id);
    record.outcome = TICKBOX_OUTCOME_LOST;
    record.cause = work->job->spec->recover == TB_RECOVER_RERUN
                       ? "its scheduler went away before it ended (recover = rerun)"
                       : "its scheduler went away before it ended (recover = skip)";
    attempt->running = false;
    conclude(work, attempt, &record);
}

/* For a run that nobody asked to stop. `words` is room for a cause. */
static void judge_result(const struct tb_job_run *run, int result, tickbox_record *record,
                         tickbox_error *words)
{
    if (result != 0) {
        tb_error_set(words, "it returned %d", result);
        record->outcome = run->crashed ? TICKBOX_OUTCOME_CRASHED : TICKBOX_OUTCOME_FAILED;
        record->cause = run->cause ? run->cause : words->message;
        if (run->verdict == TB_VERDICT_SKIPPED)
            record->outcome = TICKBOX_OUTCOME_SKIPPED;
        else if (run->verdict == TB_VERDICT_FAILED_FOR_GOOD)
            run->attempt->failures = run->work->job->spec->retries; /* No retry is left. */
        return;
    }

    const int committed = tb_job_run_commit_data(run);
    if (committed < 0) {
        tb_error_set_system(words, committed, "its data could not be kept");
        record->outcome = TICKBOX_OUTCOME_FAILED;
        record->cause = words->message;
    }
}

static void judge(const struct tb_job_run *run, const struct tb_execution *execution,
                  tb_elapsed now, tickbox_record *record, tickbox_error *words)
{
    const bool overran = execution->stop == TB_STOP_NONE && now >= execution->deadline;

    switch (overran ? TB_STOP_TIMED_OUT : execution->stop) {
    case TB_STOP_NONE:
        judge_result(run, execution->result, record, words);
        break;
    case TB_STOP_TIMED_OUT:
        tb_error_set(words, "it took longer than its timeout of %s%s%s",
                     tb_duration_format(run->spec->timeout).text, run->cause ? ": " : "",
                     run->cause ? run->cause : "");
        record->outcome = TICKBOX_OUTCOME_TIMED_OUT;
        record->cause = words->message;
        break;
    case TB_STOP_CANCELLED:
        record->outcome = TICKBOX_OUTCOME_CANCELLED;
        record->cause = "it was interrupted";
        break;
    case TB_STOP_SHUTDOWN:
        /* With a store, `recover` decides what becomes of it, as after a crash. */
        record->outcome = run->work->held ? TICKBOX_OUTCOME_LOST : TICKBOX_OUTCOME_CANCELLED;
        record->cause = "the scheduler shut down";
        break;
    case TB_STOP_LOST:
        record->outcome = TICKBOX_OUTCOME_LOST;
        record->cause = run->work->held ? "its node could not renew its lease"
                                        : "its scheduler went away before it ended";
        break;
    }
}

void tb_job_run_conclude(struct tb_job_run *run, const struct tb_execution *execution,
                         tb_elapsed now)
{
    const tickbox_scheduler *const scheduler = run->base.scheduler;
    char thread[THREAD_NAME_SIZE];
    tickbox_error words;
    tickbox_record record =
        record_of(run->work, run->attempt, tb_instant_of(scheduler, now), run->id);

    /* Another node has the work by now, and has recorded this run as lost. */
    if (run->work->forfeited) {
        tb_attempt_free(run->attempt);
        return;
    }

    record.executor = run->spec->executor_name;
    record.thread = execution->worker;
    if (!record.thread && pthread_getname_np(pthread_self(), thread, sizeof thread) == 0)
        record.thread = thread;
    record.started = tb_instant_of(scheduler, run->started);
    record.output = run->output;
    record.exit_status = run->exit_status;

    judge(run, execution, now, &record, &words);
    conclude(run->work, run->attempt, &record);
}
