/* Linking the records that share an id to each other, and to their runs. */
#include "explorer/links.h"

static struct record *previous_of(struct evidence *evidence, const struct record *record)
{
    for (ptrdiff_t i = record - evidence->records - 1; i >= 0; i--) {
        if (is_same_id(&evidence->records[i].id, &record->id))
            return &evidence->records[i];
    }
    return NULL;
}

static bool is_failure_for_good(const struct job_traits *traits, const struct record *record)
{
    if (record->outcome == TICKBOX_OUTCOME_LOST)
        return !says(record, "it was interrupted") &&
               (!traits->reruns || says(record, "five attempts in a row"));
    return has_outcome(record, FAILURES) &&
           (record->failures > traits->retries || says(record, CAUSE_GIVES_UP) ||
            says(record, "it was interrupted"));
}

static void link_to_previous(struct evidence *evidence, struct record *record)
{
    struct record *const previous = previous_of(evidence, record);

    record->is_first = !previous;
    record->is_last = true;
    record->failures = has_outcome(record, FAILURES);
    if (previous) {
        /* After the clock has gone back, a trigger may have a new firing with an old id. */
        const bool goes_on =
            record->attempt != 1 || !has_outcome(previous, FAILURES | OUTCOME(LOST));

        previous->is_last = false;
        record->revivals = goes_on ? previous->revivals + previous->failed_for_good : 0;
        record->failures += goes_on && !previous->failed_for_good ? previous->failures : 0;
    }
    record->failed_for_good = is_failure_for_good(&evidence->plan->traits[record->job], record);
}

/* A run that comes back later does so as the same attempt, so several may have one number. */
static const struct record *find_record(const struct evidence *evidence, const struct run *run)
{
    const struct record *after = NULL;

    for (const struct run *earlier = evidence->runs; earlier < run; earlier++) {
        if (earlier->attempt == run->attempt && is_same_id(&earlier->id, &run->id))
            after = earlier->record;
    }
    EACH_RECORD (record) {
        if ((!after || record > after) && record->attempt == run->attempt &&
            is_same_id(&record->id, &run->id) &&
            (record->started != TICKBOX_NEVER || record->outcome == TICKBOX_OUTCOME_LOST))
            return record;
    }
    return NULL;
}

void link_records(struct evidence *evidence)
{
    for (int i = 0; i < evidence->record_count; i++)
        link_to_previous(evidence, &evidence->records[i]);
    for (struct run *run = evidence->runs; run < evidence->runs + evidence->run_count; run++) {
        run->record = find_record(evidence, run);

        /* What is retried by hand is no longer part of its backfill. */
        if (run->key == BACKFILL_KEY && run->record && run->record->revivals > 0)
            run->key = NONE;
    }
}
