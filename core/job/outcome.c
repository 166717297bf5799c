/* Judging an attempt, and deciding whether there is another. */
#include "job/outcome.h"

#include "job/alerts.h"
#include "job/backend.h"
#include "job/backfill.h"
#include "job/failed.h"
#include "job/followers.h"
#include "job/plan.h"
#include "job/run_data.h"
#include "job/run_now.h"
#include "time/duration.h"
#include "util/error.h"

#include <stdio.h>

enum { THREAD_NAME_SIZE = 16, MOST_CRASHES = 5 };

#define FIRST_CRASH_DELAY TICKBOX_SECOND

/* What is known of an attempt that has ended. */
struct ending {
    struct tb_item *item;
    struct tb_open_firing *firing;
    const struct tb_job_spec *spec;
    struct tb_job_run *run; /* NULL if it was another scheduler's */
    tickbox_record record;
};

static tickbox_duration doubled(tickbox_duration delay, unsigned times, tickbox_duration most)
{
    for (; times > 0 && delay > 0 && delay < most; times--)
        delay = tb_add(delay, delay);
    return TB_MIN(delay, most);
}

/* Whether its key was submitted again or cancelled during the attempt. */
static bool is_superseded(const struct ending *ending)
{
    return ending->item->kind == TB_ITEM_KEY && ending->firing->is_last;
}

/* The delay before the firing's next attempt, or TICKBOX_FOREVER if its policy gives it none. */
static tickbox_duration retry_delay(const struct ending *ending)
{
    const struct tb_job_spec *const spec = ending->spec;
    const struct tb_open_firing *const firing = ending->firing;
    const struct tb_job_run *const run = ending->run;

    if (firing->was_interrupted)
        return TICKBOX_FOREVER;
    if (ending->record.outcome == TICKBOX_OUTCOME_LOST) {
        if (spec->recover == TB_RECOVER_SKIP || firing->crashes >= MOST_CRASHES ||
            is_superseded(ending))
            return TICKBOX_FOREVER;
        return firing->crashes < 2
                   ? 0
                   : doubled(FIRST_CRASH_DELAY, firing->crashes - 2, TICKBOX_FOREVER);
    }
    if (ending->record.outcome == TICKBOX_OUTCOME_SKIPPED && run->verdict == TB_VERDICT_POSTPONED)
        return run->retry_after;

    const bool is_final = ending->record.outcome == TICKBOX_OUTCOME_FAILED &&
                          run->verdict == TB_VERDICT_FAILED_FOR_GOOD;

    if (!tb_outcome_is_failure(ending->record.outcome) || is_final ||
        firing->failures > spec->retries)
        return TICKBOX_FOREVER;
    return TB_MAX(doubled(spec->retry_delay, firing->failures - 1, spec->retry_max_delay),
                  run->retry_after);
}

static void start_followers(const struct ending *ending, enum tb_occasion occasion)
{
    if (ending->spec->followers[occasion])
        tb_followers_start(ending->spec, occasion, ending->item, ending->firing, ending->run,
                           &ending->record);
}

/* Whoever cancels a key is told so, but nothing else says why another run has no retry. */
static void record_forgone_retry(struct tb_item *item, const struct tb_open_firing *firing)
{
    if (item->kind != TB_ITEM_KEY)
        tb_record_unstarted(item, firing->id, firing->planned, 1, TICKBOX_OUTCOME_CANCELLED,
                            item->kind == TB_ITEM_TRIGGER ? "its trigger was removed"
                                                          : "its job was removed");
}

/* Gives the firing its next attempt after `delay`, or closes it. */
static void go_on(const struct ending *ending, tickbox_duration delay)
{
    struct tb_item *const item = ending->item;
    struct tb_open_firing *const firing = ending->firing;
    const tickbox_outcome outcome = ending->record.outcome;

    if (delay != TICKBOX_FOREVER && !firing->is_last) {
        /* The item's next firing waits for the retry. */
        tb_job_run_withdraw(item);
        firing->state = TB_FIRING_RETRYING;
        firing->due = TB_MIN(tb_add(ending->record.ended, delay), TICKBOX_NEVER - 1);

        /* The retry may never come if the job was disabled or removed during the attempt. */
        if (!tb_job_is_active(item->job))
            tb_run_now_turn_away(item->job);
        return;
    }

    /*
     * One that would have had a retry has been replaced or cancelled, and has not failed for good.
     * An interrupt excuses a loss, but not a time-out that came before it.
     */
    const bool failed_for_good = tb_outcome_is_failure(outcome) && delay == TICKBOX_FOREVER &&
                                 !(firing->was_interrupted && outcome == TICKBOX_OUTCOME_LOST);

    if (outcome == TICKBOX_OUTCOME_OK)
        start_followers(ending, TB_ON_SUCCESS);
    else if (failed_for_good)
        start_followers(ending, TB_ON_FAILURE);
    if (ending->record.output_size > 0 && outcome != TICKBOX_OUTCOME_SKIPPED)
        start_followers(ending, TB_ON_OUTPUT);

    const tickbox_instant planned = firing->planned;
    const bool is_last = firing->is_last;

    if (failed_for_good && !is_last)
        tb_failed_keep(item, firing, &ending->record);
    if (outcome == TICKBOX_OUTCOME_OK && tb_alerts_key_recovers(item))
        start_followers(ending, TB_ON_RECOVERY);
    if (failed_for_good || outcome == TICKBOX_OUTCOME_OK)
        tb_alerts_note(item->job, failed_for_good && !tb_item_is_stored_schedule(item));

    if (delay != TICKBOX_FOREVER)
        record_forgone_retry(item, firing);

    tb_item_close_firing(item, firing);
    if (!is_last)
        tb_backfill_advance(item, planned);
    if (item->cursor) {
        if (failed_for_good || outcome == TICKBOX_OUTCOME_OK)
            item->cursor->failing = failed_for_good;
        tb_cursor_conclude(item, ending->record.ended);
    }
}

void tb_item_interrupt_retry(struct tb_item *item, struct tb_open_firing *firing)
{
    const tickbox_instant planned = firing->planned;

    tb_job_run_withdraw(item);
    tb_record_unstarted(item, firing->id, planned, 1, TICKBOX_OUTCOME_CANCELLED,
                        "it was interrupted while it waited to try again");
    tb_item_close_firing(item, firing);
    tb_backfill_advance(item, planned);
    if (item->cursor)
        tb_cursor_conclude(item, tb_jobs_now(item->job->jobs));
}

/* ---- Runs of a scheduler that went away ---------------------------------------------------- */

int tb_item_presume_begun(struct tb_item *item)
{
    struct tb_open_firing *firing = tb_item_next_retry(item);

    /* A suspect never begins unannounced. */
    if (tb_item_is_suspect(item) || (!firing && item->due == TICKBOX_NEVER))
        return 0;

    if (!firing) {
        const uint64_t id = tb_item_next_id(item);

        firing = tb_item_add_firing(item);
        if (!firing)
            return -ENOMEM;
        tb_item_open_firing(item, firing, id, tb_jobs_now(item->job->jobs));
    }
    firing->attempts++;
    firing->state = TB_FIRING_RUNNING;
    return 0;
}

static const char *loss_cause(const struct ending *ending)
{
    const struct tb_job_spec *const spec = ending->spec;
    const struct tb_open_firing *const firing = ending->firing;

    if (firing->was_interrupted)
        return "it was interrupted and its scheduler went away, so it is not run again";
    if (firing->crashes >= MOST_CRASHES)
        return "its scheduler went away during five attempts in a row, so it is not run again";
    if (is_superseded(ending))
        return "its scheduler went away, and its key was submitted again or cancelled, so it is "
               "not run again";
    if (!spec)
        return "its scheduler went away before it ended";
    return spec->recover == TB_RECOVER_RERUN
               ? "its scheduler went away before it ended (recover = rerun)"
               : "its scheduler went away before it ended (recover = skip)";
}

static void recover_firing(struct tb_item *item, struct tb_open_firing *firing)
{
    const tickbox_id id = tb_id_format(firing->id);
    const bool is_recorded = firing->state == TB_FIRING_LOST;
    struct ending ending = {.item = item, .firing = firing, .spec = item->job->spec};

    tb_record_init(&ending.record, item, id.text);
    firing->crashes += !is_recorded;
    firing->state = TB_FIRING_LOST;
    ending.record.planned = firing->planned;
    ending.record.ended = tb_jobs_now(item->job->jobs);
    ending.record.attempt = firing->attempts;
    ending.record.outcome = TICKBOX_OUTCOME_LOST;
    ending.record.cause = loss_cause(&ending);

    const tickbox_duration delay = ending.spec ? retry_delay(&ending) : 0;

    if (!is_recorded)
        tb_record_add(item->job, &ending.record, delay == TICKBOX_FOREVER || firing->is_last);
    if (ending.spec) {
        go_on(&ending, delay);
    } else if (firing->is_last) {
        record_forgone_retry(item, firing);
        tb_item_close_firing(item, firing);
    }
}

bool tb_item_recover(struct tb_item *item)
{
    bool any = false;

    assert(item->running == 0);
    TB_LIST_EACH (link, &item->firings) {
        if (tb_firing_at(link)->state != TB_FIRING_RETRYING) {
            recover_firing(item, tb_firing_at(link));
            any = true;
        }
    }
    return any;
}

/* ---- Runs of this one ---------------------------------------------------------------------- */

/* For a run that nobody asked to stop. `words` is room for a cause. */
static void judge_result(struct tb_job_run *run, int result, tickbox_record *record,
                         tickbox_error *words)
{
    if (result != 0) {
        const bool is_skipped =
            run->verdict == TB_VERDICT_SKIPPED || run->verdict == TB_VERDICT_POSTPONED;

        tb_error_set(words, "it returned %d", result);
        record->outcome = run->crashed ? TICKBOX_OUTCOME_CRASHED
                          : is_skipped ? TICKBOX_OUTCOME_SKIPPED
                                       : TICKBOX_OUTCOME_FAILED;
        record->cause = run->cause ? run->cause : words->message;

        if (run->verdict == TB_VERDICT_POSTPONED && !run->crashed) {
            tb_error_set(words, TB_CAUSE_POSTPONED " by %s%s%s",
                         tb_duration_format(run->retry_after).text,
                         run->cause && *run->cause ? ": " : "", run->cause ? run->cause : "");
            record->cause = words->message;
        }

        /* Skipping a retry does not undo the failure before it, which is then the last word. */
        if (run->verdict == TB_VERDICT_SKIPPED && run->firing->failures > 0 && !run->crashed) {
            tb_error_set(words, "an attempt failed, and its retry was skipped%s%s",
                         run->cause ? ": " : "", run->cause ? run->cause : "");
            run->verdict = TB_VERDICT_FAILED_FOR_GOOD;
            record->outcome = TICKBOX_OUTCOME_FAILED;
            record->cause = words->message;
        }
        return;
    }

    const int committed = tb_job_run_commit_data(run, NULL);
    if (committed < 0) {
        tb_error_set_system(words, committed, "its data could not be kept");
        record->outcome = TICKBOX_OUTCOME_FAILED;
        record->cause = words->message;
    }
}

static void judge(struct tb_job_run *run, const struct tb_execution *execution,
                  tickbox_record *record, tickbox_error *words)
{
    const bool overran = execution->stop == TB_STOP_NONE && execution->ended >= execution->deadline;

    /* The first reason to stop gives the outcome, and this says why no attempt follows. */
    const char *const interrupt = run->firing->was_interrupted ? ", and it was interrupted" : "";

    switch (overran ? TB_STOP_TIMED_OUT : execution->stop) {
    case TB_STOP_NONE:
        judge_result(run, execution->result, record, words);
        break;
    case TB_STOP_TIMED_OUT:
        tb_error_set(words, "it took longer than its timeout of %s%s%s%s",
                     tb_duration_format(run->spec->timeout).text, interrupt, run->cause ? ": " : "",
                     run->cause ? run->cause : "");
        record->outcome = TICKBOX_OUTCOME_TIMED_OUT;
        record->cause = words->message;
        break;
    case TB_STOP_CANCELLED:
        record->outcome = TICKBOX_OUTCOME_CANCELLED;
        record->cause = run->stop_cause ? run->stop_cause : "it was interrupted";
        break;
    case TB_STOP_SHUTDOWN:
        tb_error_set(words, "the scheduler shut down%s", interrupt);
        record->outcome = run->item->job->jobs->backend->outcome_at_shutdown;
        record->cause = words->message;
        break;
    case TB_STOP_LOST:
        tb_error_set(words, "%s%s", run->stop_cause, interrupt);
        record->outcome = TICKBOX_OUTCOME_LOST;
        record->cause = words->message;
        break;
    }
}

/*
 * Or NULL. Asking takes as long as a short run does, so an answer serves until the kernel's next
 * tick; but not under a hook or an executor, which may name its thread after each run.
 */
static const char *name_of_this_thread(const struct tb_named_run *run)
{
    static _Thread_local char name[THREAD_NAME_SIZE];
    static _Thread_local int64_t asked_at;
    const int64_t now = tb_clock_read(CLOCK_MONOTONIC_COARSE);
    const bool must_ask = now != asked_at || run->executor || run->scheduler->hook;

    if (must_ask && pthread_getname_np(pthread_self(), name, sizeof name) != 0)
        return NULL;
    asked_at = now;
    return name;
}

void tb_job_run_conclude(struct tb_job_run *run, const struct tb_execution *execution)
{
    struct tb_job *const job = run->item->job;
    struct tb_open_firing *const firing = run->firing;
    struct ending ending = {
        .item = run->item, .firing = firing, .spec = job->spec ? job->spec : run->spec, .run = run};
    tickbox_record *const record = &ending.record;
    tickbox_error words;

    tb_job_run_record(run, record);
    record->thread = execution->worker ? execution->worker : name_of_this_thread(&run->base);
    record->ended = tb_instant_of(run->base.scheduler, execution->ended);
    record->output = run->output;
    record->output_size = run->output_size;
    record->exit_status = run->exit_status;
    judge(run, execution, record, &words);

    if (record->outcome != TICKBOX_OUTCOME_LOST) {
        firing->crashes = 0;
        firing->failures += tb_outcome_is_failure(record->outcome);
    }

    const tickbox_duration delay = retry_delay(&ending);

    /* A run that asks to come back later has not used an attempt. */
    firing->is_postponed = record->outcome == TICKBOX_OUTCOME_SKIPPED && delay != TICKBOX_FOREVER;
    if (firing->is_postponed)
        firing->attempts--;
    tb_record_add(job, record, delay == TICKBOX_FOREVER || firing->is_last);
    go_on(&ending, delay);
}
