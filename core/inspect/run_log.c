/* tickbox_job_read_log(): finding a run, and putting its output together from what is kept. */
#include "job/backend.h"
#include "job/walk.h"
#include "runlog/log_writer.h"
#include "util/arena.h"
#include "util/error.h"

#include <stdio.h>
#include <string.h>

enum { FIRST_SEARCH = 8, SEARCH_GROWTH = 16 };

/* What is known about the run that is being read. */
struct inquiry {
    struct tb_jobs *jobs;
    const char *job;
    tickbox_log_cursor *cursor;

    struct tb_log_settings settings;
    unsigned attempt;      /* the one that is in progress on this node, or 0 */
    bool is_serving;       /* this scheduler has been started */
    bool job_is_retrying;  /* this run or another one */
    bool job_runs_on_peer; /* the same; the cursor names the node */
    bool is_shared;        /* other nodes use the store */
    unsigned retries;
    char node[sizeof((tickbox_log_cursor){0}).node];
    struct tb_event *recent; /* its newest record in memory, which a store may not have yet */

    struct tb_array records; /* of struct tb_event *: its attempts, the oldest first */
    size_t searched;
    tickbox_instant newest_end; /* of the newest run that has a record */
    bool lacks_memory;
};

static const tickbox_record *record_at(const struct inquiry *inquiry, size_t index)
{
    return &((struct tb_event **)inquiry->records.elements)[index]->record;
}

static const tickbox_record *last_record(const struct inquiry *inquiry)
{
    return inquiry->records.count > 0 ? record_at(inquiry, inquiry->records.count - 1) : NULL;
}

static bool has_begun(const tickbox_record *record)
{
    return record->started != TICKBOX_NEVER || record->outcome == TICKBOX_OUTCOME_LOST;
}

static void choose_run(const struct inquiry *inquiry, const char *id)
{
    (void)snprintf(inquiry->cursor->run, sizeof inquiry->cursor->run, "%s", id);
}

/* ---- In memory ----------------------------------------------------------------------------- */

static void look_at_job(struct inquiry *inquiry, const struct tb_job *job)
{
    tickbox_log_cursor *const cursor = inquiry->cursor;
    struct tb_summary summary = {.next = TICKBOX_NEVER, .retrying = job->retrying};

    if (!*cursor->run && !tb_list_is_empty(&job->runs))
        choose_run(inquiry, tb_job_run_at(job->runs.previous)->id.text);
    TB_LIST_EACH (link, &job->runs) {
        if (strcmp(tb_job_run_at(link)->id.text, cursor->run) == 0)
            inquiry->attempt = tb_job_run_at(link)->firing->attempts;
    }

    for (size_t age = 1; age <= TB_RECENT_RECORDS && !inquiry->recent; age++) {
        struct tb_event *const event = job->recent[(job->record_count - age) % TB_RECENT_RECORDS];

        if (event && strcmp(event->record.id, cursor->run) == 0)
            inquiry->recent = tb_event_ref(event);
    }

    if (inquiry->jobs->backend->is_down(inquiry->jobs))
        return;
    inquiry->jobs->backend->summarize(job, &summary);
    inquiry->job_is_retrying = summary.retrying > 0;
    inquiry->job_runs_on_peer = summary.node && strcmp(summary.node, inquiry->node) != 0;
    inquiry->retries = job->spec ? job->spec->retries : 0;
    if (inquiry->job_runs_on_peer)
        (void)snprintf(cursor->node, sizeof cursor->node, "%s", summary.node);
}

static void look_in_memory(struct inquiry *inquiry)
{
    struct tb_jobs *const jobs = inquiry->jobs;

    tb_lock(jobs->scheduler);
    const struct tb_job *const job = tb_job_lookup(jobs, inquiry->job);

    inquiry->is_serving = jobs->scheduler->started;
    inquiry->is_shared = jobs->shares_jitter;
    (void)snprintf(inquiry->node, sizeof inquiry->node, "%s", jobs->node);
    if (job)
        look_at_job(inquiry, job);
    tb_unlock(jobs->scheduler);
}

/* ---- In the history ------------------------------------------------------------------------ */

static void add_record(struct inquiry *inquiry, const tickbox_record *record)
{
    struct tb_event *const event = tb_event_new(TICKBOX_EVENT_RECORD, record);
    struct tb_event **const place =
        event ? tb_array_add(&inquiry->records, sizeof(struct tb_event *)) : NULL;

    if (place) {
        *place = event;
    } else {
        tb_event_unref(event);
        inquiry->lacks_memory = true;
    }
}

static void forget_records(struct inquiry *inquiry)
{
    while (inquiry->records.count > 0)
        tb_event_unref(((struct tb_event **)inquiry->records.elements)[--inquiry->records.count]);
}

static void note_newest_run(const tickbox_record *record, void *argument)
{
    struct inquiry *const inquiry = argument;

    inquiry->searched++;
    if (has_begun(record)) {
        choose_run(inquiry, record->id);
        inquiry->newest_end = record->ended;
    }
}

static void note_attempt(const tickbox_record *record, void *inquiry)
{
    add_record(inquiry, record);
}

static bool knows_run(const struct inquiry *inquiry)
{
    return *inquiry->cursor->run != '\0';
}

/* Goes ever further back in the job's history, past the firings that never began. */
static int find_newest_record(struct inquiry *inquiry, tickbox_error *error)
{
    tickbox_selector filter = {.job = inquiry->job, .limit = FIRST_SEARCH};

    for (;; filter.limit *= SEARCH_GROWTH) {
        inquiry->searched = 0;

        const int result =
            tb_backend_to_read(inquiry->jobs)
                ->read_records(inquiry->jobs, &filter, note_newest_run, inquiry, error);

        if (result < 0 || knows_run(inquiry) || inquiry->searched < filter.limit)
            return result;
    }
}

/* A run that was in progress when the daemon died has a log, and as yet no record. */
static int find_newest_run(struct inquiry *inquiry, tickbox_error *error)
{
    const int result = find_newest_record(inquiry, error);

    if (*inquiry->settings.folder && (!inquiry->is_serving || !knows_run(inquiry)))
        (void)tb_log_folder_find_newest(inquiry->settings.folder, inquiry->job, inquiry->newest_end,
                                        inquiry->cursor->run);
    return knows_run(inquiry) ? 0 : result;
}

static int find_attempts(struct inquiry *inquiry, tickbox_error *error)
{
    const tickbox_selector run = {
        .job = inquiry->job, .run = inquiry->cursor->run, .limit = SIZE_MAX};
    const int result = tb_backend_to_read(inquiry->jobs)
                           ->read_records(inquiry->jobs, &run, note_attempt, inquiry, error);
    const tickbox_record *const last = last_record(inquiry);

    if (inquiry->recent && (!last || last->attempt < inquiry->recent->record.attempt))
        add_record(inquiry, &inquiry->recent->record);
    return inquiry->lacks_memory ? tb_fail_memory(error) : result;
}

/* ---- Putting it together ------------------------------------------------------------------- */

/*
 * Shows the output in a record, for an attempt whose output begins at `start`. A record leaves out
 * the line break at the end. Returns whether it has all that the attempt printed.
 */
static bool show_record(struct tb_log_reader *reader, const tickbox_record *record, uint64_t start)
{
    const uint64_t length = record->output ? strlen(record->output) : 0;
    const uint64_t size =
        TB_MAX(record->output_size, length + (length > 0 && !record->output_size));
    const uint64_t kept = TB_MIN(length + 1, size);
    const uint64_t offset = start + size - kept;
    const tickbox_log_piece text = {record->output, length, .attempt = record->attempt};
    const tickbox_log_piece line_break = {"\n", 1, .attempt = record->attempt};

    if (length > 0)
        tb_log_reader_offer(reader, offset, text);
    if (kept > length)
        tb_log_reader_offer(reader, offset + length, line_break);
    return kept == size;
}

static bool is_foreign(const struct inquiry *inquiry, const tickbox_record *record)
{
    return inquiry->is_shared && record->node && strcmp(record->node, inquiry->node) != 0;
}

static bool may_be_retried(const struct inquiry *inquiry)
{
    const tickbox_record *const last = last_record(inquiry);

    if (!last || (inquiry->recent && inquiry->recent->is_final))
        return false;

    /* A retry by hand gets the job's retries anew, so the attempt's number does not always tell. */
    if (inquiry->recent && inquiry->recent->record.attempt == last->attempt)
        return true;
    return last->outcome == TICKBOX_OUTCOME_LOST || last->outcome == TICKBOX_OUTCOME_SKIPPED ||
           (tb_outcome_is_failure(last->outcome) && last->attempt <= inquiry->retries);
}

static bool is_among(const struct tb_link *waiting, const char *id)
{
    TB_LIST_EACH (link, waiting) {
        if (strcmp(tb_id_format(tb_item_next_id(tb_waiting_item_at(link))).text, id) == 0)
            return true;
    }
    return false;
}

/* For a run with neither a log nor a record. One that waits to start has printed nothing yet. */
static int judge_unknown_run(const struct inquiry *inquiry, tickbox_error *error)
{
    const char *const id = inquiry->cursor->run;
    struct tb_job *job;

    tb_lock(inquiry->jobs->scheduler);
    const int known = tb_job_find_yielding(inquiry->jobs, inquiry->job, &job, error);
    const bool waits =
        known == 0 && *id && (is_among(&job->queued, id) || is_among(&job->blocked, id));
    tb_unlock(inquiry->jobs->scheduler);

    if (waits)
        return TICKBOX_LOG_STATE_RUNNING;
    if (known < 0)
        return known;
    if (!knows_run(inquiry))
        return tb_fail(error, -ENOENT, "no run of job '%s' is known", inquiry->job);
    return tb_fail(error, -ENOENT, "job '%s' has no run %s, or it is no longer kept", inquiry->job,
                   inquiry->cursor->run);
}

/* Returns whether the log has any files. */
static int show_log(const struct inquiry *inquiry, struct tb_log_reader *reader,
                    tickbox_error *error)
{
    const char *const folder = inquiry->settings.folder;
    const int result =
        tb_log_read(tb_logs_of(inquiry->jobs->scheduler), folder, inquiry->job, reader);

    if (result < 0)
        tb_error_set_system(error, result, "cannot read the log in %s", folder);
    return result;
}

static int show_memory(const struct inquiry *inquiry, struct tb_log_reader *reader,
                       unsigned attempt, uint64_t base)
{
    return tb_log_read_memory(tb_logs_of(inquiry->jobs->scheduler), inquiry->job, attempt, base,
                              reader);
}

static void note_piece_attempt(const tickbox_log_piece *piece, void *attempt)
{
    *(unsigned *)attempt = TB_MIN(*(unsigned *)attempt, piece->attempt);
}

/*
 * The attempt from which the offsets in the files count, or 0 if that cannot be told. A retry that
 * finds no log, because that was deleted or could not be written, begins a new one.
 */
static unsigned first_attempt_in_files(const struct inquiry *inquiry)
{
    tickbox_log_cursor cursor = *inquiry->cursor;
    unsigned attempt = UINT_MAX;
    struct tb_log_reader reader = {&cursor, 1, note_piece_attempt, &attempt};

    cursor.offset = 0;
    return show_log(inquiry, &reader, NULL) > 0 && reader.room == 0 ? attempt : 0;
}

/*
 * Shows what the records add to the files, which is all of the output if there are none. Returns
 * the name of another node that has more, or NULL.
 */
static const char *show_records(const struct inquiry *inquiry, struct tb_log_reader *reader,
                                bool has_files, uint64_t *end)
{
    const unsigned first =
        has_files && inquiry->records.count > 1 ? first_attempt_in_files(inquiry) : 0;
    const char *elsewhere = NULL;
    uint64_t total = 0;

    for (size_t i = 0; i < inquiry->records.count; i++) {
        const tickbox_record *const record = record_at(inquiry, i);
        bool is_whole = record->output_size == 0;

        if (inquiry->attempt > 0 && record->attempt >= inquiry->attempt)
            break;

        /* Without memory for that, what the record lacks is shown as a gap. */
        if (!*inquiry->settings.folder && record->output_size > 0)
            (void)show_memory(inquiry, reader, record->attempt, *end);
        if (!has_files || (!is_foreign(inquiry, record) && record->attempt >= first)) {
            is_whole = show_record(reader, record, *end);
            *end += record->output_size;
        }

        /* The record of a run that was lost does not know what it printed. */
        is_whole &= has_files || record->outcome != TICKBOX_OUTCOME_LOST;
        if (!is_whole && is_foreign(inquiry, record))
            elsewhere = record->node;
        total += record->output_size;
    }

    /* Nodes may share the folder. */
    return has_files && reader->cursor->offset >= total ? NULL : elsewhere;
}

/* This and the next three return the state of the cursor. */
static int read_running(struct inquiry *inquiry, struct tb_log_reader *reader, tickbox_error *error)
{
    uint64_t base = 0;
    int result = 0;

    /* Without files, only records have the earlier attempts. */
    if (!*inquiry->settings.folder && inquiry->attempt > 1) {
        result = find_attempts(inquiry, error);
        if (result == 0)
            (void)show_records(inquiry, reader, false, &base);
    }
    if (result == 0 && *inquiry->settings.folder)
        result = show_log(inquiry, reader, error);
    else if (result == 0 && show_memory(inquiry, reader, 0, base) < 0)
        result = tb_fail_memory(error);
    if (result < 0)
        return result;
    return reader->room == 0 ? TICKBOX_LOG_STATE_MORE : TICKBOX_LOG_STATE_RUNNING;
}

static int read_ended(struct inquiry *inquiry, struct tb_log_reader *reader, tickbox_error *error)
{
    const bool has_folder = *inquiry->settings.folder != '\0';
    int result = has_folder ? show_log(inquiry, reader, error) : 0;
    uint64_t end = 0;

    if (result >= 0 && reader->room > 0)
        result = find_attempts(inquiry, error);

    /* An attempt that has ended meanwhile wrote its log before its record. */
    if (result >= 0 && reader->room > 0 && has_folder)
        result = show_log(inquiry, reader, error);
    if (result < 0)
        return result;

    const bool has_files = result > 0;
    const char *const elsewhere = show_records(inquiry, reader, has_files, &end);
    const bool may_go_on = may_be_retried(inquiry);

    if (reader->room == 0)
        return TICKBOX_LOG_STATE_MORE;
    if (elsewhere)
        (void)snprintf(inquiry->cursor->node, sizeof inquiry->cursor->node, "%s", elsewhere);
    if (elsewhere)
        return TICKBOX_LOG_STATE_ELSEWHERE;
    if (inquiry->job_is_retrying && may_go_on)
        return TICKBOX_LOG_STATE_RETRYING;
    if (inquiry->job_runs_on_peer && (may_go_on || (!last_record(inquiry) && !has_files)))
        return TICKBOX_LOG_STATE_ELSEWHERE;
    return last_record(inquiry) || has_files ? TICKBOX_LOG_STATE_COMPLETE
                                             : judge_unknown_run(inquiry, error);
}

/* The run may have been waiting at the first look in memory, and have started since. */
static int read_not_running(struct inquiry *inquiry, struct tb_log_reader *reader,
                            tickbox_error *error)
{
    const int state = read_ended(inquiry, reader, error);

    if (inquiry->recent || (state != TICKBOX_LOG_STATE_COMPLETE && state != -ENOENT))
        return state;
    look_in_memory(inquiry);
    return inquiry->attempt > 0 || inquiry->recent ? TICKBOX_LOG_STATE_RUNNING : state;
}

static int read_log(struct inquiry *inquiry, struct tb_log_reader *reader, tickbox_error *error)
{
    (void)tb_logs_get_settings(tb_logs_of(inquiry->jobs->scheduler), &inquiry->settings);
    look_in_memory(inquiry);
    if (!knows_run(inquiry) && inquiry->job_runs_on_peer)
        return TICKBOX_LOG_STATE_ELSEWHERE;

    if (!knows_run(inquiry)) {
        const int result = find_newest_run(inquiry, error);

        if (result < 0 || !knows_run(inquiry))
            return result < 0 ? result : judge_unknown_run(inquiry, error);
        look_in_memory(inquiry);
    }
    return inquiry->attempt > 0 ? read_running(inquiry, reader, error)
                                : read_not_running(inquiry, reader, error);
}

static bool is_run_id(const char *text, size_t size)
{
    return strnlen(text, size) < size && text[strspn(text, "0123456789abcdef")] == '\0';
}

int tickbox_job_read_log(tickbox_scheduler *scheduler, const char *job, tickbox_log_cursor *cursor,
                         size_t limit, tickbox_log_visitor *visit, void *argument,
                         tickbox_error *error)
{
    if (!scheduler || !job || !cursor || !visit || limit == 0)
        return tb_fail(error, -EINVAL, "a job, a cursor, a visitor and a limit are needed");
    if (cursor->reserved[0] || cursor->reserved[1])
        return tb_fail(error, -EINVAL, "a reserved field is not zero");
    if (!is_run_id(cursor->run, sizeof cursor->run))
        return tb_fail(error, -EINVAL, "a run's id has 16 hexadecimal digits, in lower case");

    struct inquiry inquiry = {.jobs = tb_jobs_of(scheduler), .job = job, .cursor = cursor};
    struct tb_log_reader reader = {cursor, limit, visit, argument};
    const int result = read_log(&inquiry, &reader, error);

    if (result >= 0)
        cursor->state = (tickbox_log_state)result;
    if (result != TICKBOX_LOG_STATE_ELSEWHERE)
        *cursor->node = '\0';
    forget_records(&inquiry);
    tb_array_free(&inquiry.records);
    tb_event_unref(inquiry.recent);
    return TB_MIN(result, 0);
}
