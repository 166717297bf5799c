/* tickbox_job_read_log(): finding a run, and putting its output together from what is kept. */
#include "job/backend.h"
#include "util/arena.h"
#include "util/error.h"

#include <stdio.h>
#include <string.h>

enum { FIRST_SEARCH = 8, SEARCH_GROWTH = 16 };

struct tb_log_reader {
    tickbox_log_cursor *cursor;
    size_t room;
    tickbox_log_visitor *visit;
    void *argument;
};

static void tb_log_reader_skip_to(struct tb_log_reader *reader, uint64_t offset)
{
    if (reader->room == 0 || offset <= reader->cursor->offset)
        return;
    reader->visit(&(tickbox_log_piece){.size = offset - reader->cursor->offset}, reader->argument);
    reader->cursor->offset = offset;
}

static void tb_log_reader_offer(struct tb_log_reader *reader, uint64_t offset,
                                tickbox_log_piece piece)
{
    tb_log_reader_skip_to(reader, offset);
    if (reader->room == 0 || offset + piece.size <= reader->cursor->offset)
        return;

    const uint64_t seen = reader->cursor->offset - offset;

    piece.bytes += seen;
    piece.size = TB_MIN(piece.size - seen, reader->room);
    reader->visit(&piece, reader->argument);
    reader->cursor->offset += piece.size;
    reader->room -= piece.size;
}

/* What is known about the run that is being read. */
struct inquiry {
    struct tb_jobs *jobs;
    const char *job;
    tickbox_log_cursor *cursor;

    bool is_running;       /* on this node */
    bool job_is_retrying;  /* this run or another one */
    bool job_runs_on_peer; /* the same; the cursor names the node */
    bool is_shared;        /* other nodes use the store */
    unsigned retries;
    char node[sizeof((tickbox_log_cursor){0}).node];
    struct tb_event *recent; /* its newest record in memory, which a store may not have yet */

    struct tb_array records; /* of struct tb_event *: its attempts, the oldest first */
    size_t searched;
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
    TB_LIST_EACH (link, &job->runs)
        inquiry->is_running |= strcmp(tb_job_run_at(link)->id.text, cursor->run) == 0;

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
    if (has_begun(record))
        choose_run(inquiry, record->id);
}

static void note_attempt(const tickbox_record *record, void *argument)
{
    struct inquiry *const inquiry = argument;

    inquiry->searched++;
    if (strcmp(record->id, inquiry->cursor->run) == 0)
        add_record(inquiry, record);
}

static bool knows_run(const struct inquiry *inquiry)
{
    return *inquiry->cursor->run != '\0';
}

static bool knows_first_attempt(const struct inquiry *inquiry)
{
    return inquiry->records.count > 0 && record_at(inquiry, 0)->attempt <= 1;
}

/* Goes ever further back in the job's history, so that the cost follows the age of the run. */
static int search(struct inquiry *inquiry, tickbox_record_visitor *visit,
                  bool (*is_done)(const struct inquiry *inquiry), tickbox_error *error)
{
    tickbox_selector filter = {.job = inquiry->job, .limit = FIRST_SEARCH};

    for (;; filter.limit *= SEARCH_GROWTH) {
        forget_records(inquiry);
        inquiry->searched = 0;

        const int result =
            inquiry->jobs->backend->read_records(inquiry->jobs, &filter, visit, inquiry, error);

        if (result < 0 || is_done(inquiry) || inquiry->searched < filter.limit)
            return result;
    }
}

static int find_attempts(struct inquiry *inquiry, tickbox_error *error)
{
    const int result = search(inquiry, note_attempt, knows_first_attempt, error);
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
    return last->outcome == TICKBOX_OUTCOME_LOST || last->outcome == TICKBOX_OUTCOME_SKIPPED ||
           (tb_outcome_is_failure(last->outcome) && last->attempt <= inquiry->retries);
}

static int fail_to_find(const struct inquiry *inquiry, tickbox_error *error)
{
    struct tb_job *job;

    tb_lock(inquiry->jobs->scheduler);
    const int known = tb_job_find(inquiry->jobs, inquiry->job, &job, error);
    tb_unlock(inquiry->jobs->scheduler);

    if (known < 0)
        return known;
    if (!knows_run(inquiry))
        return tb_fail(error, -ENOENT, "no run of job '%s' is known", inquiry->job);
    return tb_fail(error, -ENOENT, "job '%s' has no run %s, or it is no longer kept", inquiry->job,
                   inquiry->cursor->run);
}

/* Returns the state of the cursor. */
static int read_log(struct inquiry *inquiry, struct tb_log_reader *reader, tickbox_error *error)
{
    const char *elsewhere = NULL;
    uint64_t start = 0;
    int result = 0;

    look_in_memory(inquiry);
    if (!knows_run(inquiry) && inquiry->job_runs_on_peer)
        return TICKBOX_LOG_STATE_ELSEWHERE;
    if (!knows_run(inquiry))
        result = search(inquiry, note_newest_run, knows_run, error);
    if (result == 0 && knows_run(inquiry))
        result = find_attempts(inquiry, error);
    if (result < 0)
        return result;

    for (size_t i = 0; i < inquiry->records.count; i++) {
        const tickbox_record *const record = record_at(inquiry, i);

        if (!show_record(reader, record, start) && is_foreign(inquiry, record))
            elsewhere = record->node;
        start += record->output_size;
    }
    if (reader->room == 0)
        return TICKBOX_LOG_STATE_MORE;
    if (inquiry->is_running)
        return TICKBOX_LOG_STATE_RUNNING;
    if (elsewhere)
        (void)snprintf(inquiry->cursor->node, sizeof inquiry->cursor->node, "%s", elsewhere);
    if (elsewhere || (inquiry->job_runs_on_peer && !last_record(inquiry)))
        return TICKBOX_LOG_STATE_ELSEWHERE;
    if (inquiry->job_is_retrying && may_be_retried(inquiry))
        return TICKBOX_LOG_STATE_RETRYING;
    return last_record(inquiry) ? TICKBOX_LOG_STATE_COMPLETE : fail_to_find(inquiry, error);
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
