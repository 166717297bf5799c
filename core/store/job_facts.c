/* Between a job's state in memory and the facts that keep it. */
#include "store/job_facts.h"

#include "job/alerts.h"
#include "job/pause.h"
#include "store/fields.h"
#include "store/requests.h"
#include "store/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The value of a pause from version 1, where pausing a group or everything paused each job too. */
#define MIGRATED "migrated"

/* ---- Data ---- */

static struct tb_fact *datum_of(struct tb_stored_job *stored, const char *change)
{
    char *const name = strndup(change, strcspn(change, "="));
    struct tb_fact *const fact = name ? tb_fact_obtain(stored, "data", name) : NULL;

    free(name);
    return fact;
}

int tb_job_facts_save_data(struct tb_job *job, const char *const *changes,
                           struct tb_request *request)
{
    struct tb_stored_job *const stored = job->kept;

    for (; *changes; changes++) {
        struct tb_fact *const fact = datum_of(stored, *changes);
        const char *const value = strchr(*changes, '=');

        if (!fact || tb_fact_write(fact, value ? value + 1 : NULL) < 0)
            return -ENOMEM;
    }
    return request ? tb_requests_add_barrier(stored, request) : 0;
}

int tb_job_facts_data_changed(struct tb_fact *fact)
{
    struct tb_stored_job *const stored = fact->stored;
    struct tb_arena *const strings = &stored->store->news.strings;
    const char *const name = tb_fact_argument(fact);

    /* The job already has the value of a write that is still to be sent, which will win. */
    if (tb_link_is_listed(&fact->dirty_link))
        return 0;

    char *const change =
        tb_arena_allocate(strings, strlen(name) + (fact->value ? strlen(fact->value) : 0) + 2);
    const char **const place = change ? tb_array_add(&stored->data_changes, sizeof *place) : NULL;
    if (!place)
        return -ENOMEM;

    char *const end = stpcpy(change, name);
    if (fact->value)
        stpcpy(stpcpy(end, "="), fact->value);
    *place = change;
    tb_stored_job_touch(stored);
    return 0;
}

static int take_data(struct tb_stored_job *stored)
{
    const char **const end = tb_array_add(&stored->data_changes, sizeof *end);
    struct tb_job *const job = stored->job;
    struct tb_pairs *changed;

    if (!end)
        return -ENOMEM;
    *end = NULL;
    stored->data_changes.count--;

    const int result = tb_pairs_new(job->data, stored->data_changes.elements, &changed);

    if (result == -ENOMEM)
        return result;
    if (result == 0) {
        tb_pairs_unref(job->data);
        job->data = changed;
    } else {
        tb_log(stored->store->scheduler, TICKBOX_LOG_ERROR,
               "job '%s': the data in the store is larger than 1 MiB, or has an empty name",
               job->name);
    }
    tb_array_free(&stored->data_changes);
    return 0;
}

int tb_job_facts_take_data(struct tb_store *store)
{
    int result = 0;

    TB_LIST_EACH (link, &store->touched_jobs) {
        struct tb_stored_job *const stored = TB_CONTAINER(link, struct tb_stored_job, touched_link);

        if (stored->data_changes.count > 0 && take_data(stored) < 0)
            result = -ENOMEM;
    }
    return result;
}

/* ---- Pauses ---- */

static void delete_if_migrated(struct tb_fact *fact)
{
    if (fact && fact->value && strcmp(fact->value, MIGRATED) == 0)
        (void)tb_fact_write(fact, NULL);
}

/*
 * Version 1 did not keep by which scope a job was paused. So resuming a group, or everything for
 * NULL, ends what it would have ended then, unless that scope has been paused since.
 */
static void resume_migrated(struct tb_store *store, const char *group)
{
    const struct tb_table *const facts = &store->whole.facts;

    TB_LIST_EACH (link, &store->stored_jobs) {
        const struct tb_stored_job *const stored = tb_stored_job_at(link);
        const struct tb_job_spec *const spec = stored->job->spec;

        if (!group || (spec && spec->group && strcmp(spec->group, group) == 0))
            delete_if_migrated(tb_fact_find(stored, "paused", NULL));
    }
    for (struct tb_entry *entry = tb_table_next(facts, NULL); entry && !group;
         entry = tb_table_next(facts, entry))
        delete_if_migrated(TB_CONTAINER(entry, struct tb_fact, entry));
}

/* NULL without memory. */
static const char *now_as_text(struct tb_store *store)
{
    struct tb_text *const text = tb_batch_scratch(store);

    tb_write_number(text, tb_jobs_now(store->jobs));
    return text->failed ? NULL : text->bytes;
}

int tb_job_facts_set_pause(struct tb_jobs *jobs, struct tb_job *job, const char *scope, bool paused,
                           struct tb_request *request)
{
    struct tb_store *const store = tb_store_of(jobs);
    struct tb_stored_job *const stored = job ? job->kept : &store->whole;
    const struct tb_fact *const old = tb_fact_find(stored, "paused", scope);
    const char *const began =
        old && old->value && strcmp(old->value, MIGRATED) != 0 ? old->value : NULL;

    if (store->closed)
        return -ESHUTDOWN;
    if (!job && !paused && !began)
        resume_migrated(store, *scope ? strchr(scope, ' ') + 1 : NULL);

    /* The value is when the pause began, which pausing again does not change. */
    const char *const value = !paused ? NULL : began ? began : now_as_text(store);
    const int result = paused && !value ? -ENOMEM : tb_fact_set(stored, "paused", scope, value);
    if (result < 0)
        return result;

    /* Made long after it has failed, it could undo what another node has been told since. */
    struct tb_fact *const fact = tb_fact_find(stored, "paused", scope);
    if (fact)
        fact->has_caller = request != NULL;
    return tb_requests_add_barrier(stored, request);
}

int tb_job_facts_pause_changed(struct tb_fact *fact)
{
    struct tb_stored_job *const stored = fact->stored;
    const char *const key = stored->job ? tb_pause_key(tb_fact_argument(fact)) : NULL;

    /* Every cancel from SQL deletes its key's pause, and few keys have one. */
    if (key && !fact->value && !tb_name_is_paused(stored->job, TB_ITEM_KEY, key))
        return 0;

    struct tb_reader reader = {.next = fact->value ? fact->value : ""};
    const int result = tb_pause_apply(stored->store->jobs, stored->job, tb_fact_argument(fact),
                                      fact->value != NULL, tb_read_number(&reader));

    if (!stored->job && *tb_fact_argument(fact)) {
        TB_LIST_EACH (link, &stored->store->stored_jobs)
            tb_stored_job_touch(tb_stored_job_at(link));
        tb_store_wake(stored->store);
    }
    if (!fact->value && key)
        stored->key_resumed_at = tb_jobs_now(stored->store->jobs);
    if (!fact->value && stored->job)
        tb_stored_job_review(stored);
    else if (!fact->value)
        stored->store->news.concerns_everything = true;
    return result;
}

/*
 * Only the file knows a job's group, so a store that people look into is told while that matters.
 */
static int seal_group(struct tb_stored_job *stored)
{
    const struct tb_job *const job = stored->job;

    if (!job->spec || !stored->store->traits.shared)
        return 0;

    struct tb_fact *const fact = tb_fact_find(stored, "group", NULL);

    if (!(job->paused_by & 1U << TICKBOX_SELECT_GROUP))
        return fact ? tb_fact_write(fact, NULL) : 0;
    if (fact && fact->value && strcmp(fact->value, job->spec->group) == 0)
        return 0;
    return tb_fact_set(stored, "group", NULL, job->spec->group);
}

/* ---- The newest record, and the health clocks ---- */

static tickbox_instant instant_in(const struct tb_fact *fact)
{
    struct tb_reader reader = {.next = fact->value ? fact->value : ""};
    const tickbox_instant instant = tb_read_number(&reader);

    return tb_reader_finish(&reader) == 0 ? instant : TICKBOX_NEVER;
}

static int set_instant(struct tb_stored_job *stored, const char *word, tickbox_instant instant)
{
    struct tb_text *const text = tb_batch_scratch(stored->store);

    tb_write_number(text, instant);
    return tb_fact_set_text(stored, word, NULL, text);
}

int tb_job_facts_last_changed(struct tb_fact *fact)
{
    struct tb_stored_job *const stored = fact->stored;
    struct tb_job *const job = stored->job;

    /* What this node has written, or is about to, is the newest. */
    if (stored->has_new_record || tb_fact_is_changing(fact))
        return 0;

    struct tb_reader reader = {.next = fact->value ? fact->value : ""};
    struct tb_event *const record = tb_read_record(&reader, job->name);

    tb_record_remember(job, record);
    if (record && record->record.started != TICKBOX_NEVER &&
        record->record.ended <= tb_jobs_now(job->jobs)) {
        job->last_started = TB_MAX(job->last_started, record->record.started);
        job->last_ended = TB_MAX(job->last_ended, record->record.ended);
    }
    tb_event_unref(record);
    return tb_reader_finish(&reader) == -ENOMEM ? -ENOMEM : 0;
}

int tb_job_facts_success_changed(struct tb_fact *fact)
{
    if (!fact->stored->has_new_success && !tb_link_is_listed(&fact->dirty_link))
        fact->stored->job->last_success = instant_in(fact);
    tb_alerts_review(fact->stored->job);
    return 0;
}

int tb_job_facts_since_changed(struct tb_fact *fact)
{
    tb_stored_job_touch(fact->stored);
    return 0;
}

/* A job that has never succeeded is overdue by the time since a success was first expected. */
static int seal_since(struct tb_stored_job *stored)
{
    struct tb_job *const job = stored->job;
    struct tb_fact *const fact = tb_fact_find(stored, "since", NULL);
    const bool is_expected =
        tb_job_is_active(job) && job->spec->expect_success_every != TICKBOX_FOREVER;

    if (!job->spec || !stored->store->scheduler->started || (fact && tb_fact_is_changing(fact)))
        return 0;
    if (!is_expected)
        return fact && stored->store->peers == 0 ? tb_fact_write(fact, NULL) : 0;

    const tickbox_instant since = fact ? instant_in(fact) : TICKBOX_NEVER;

    if (since > tb_add(tb_jobs_now(job->jobs), TB_LONGEST_STEP_BACK))
        return set_instant(stored, "since", job->active_since);
    if (job->active_since != since) {
        job->active_since = since;
        tb_alerts_review(job);
    }
    return 0;
}

void tb_job_facts_restore(struct tb_stored_job *stored)
{
    const struct tb_fact *const fact = tb_fact_find(stored, "since", NULL);

    if (fact && !tb_fact_is_changing(fact))
        stored->job->active_since = TB_MIN(stored->job->active_since, instant_in(fact));
}

int tb_job_facts_seal(struct tb_stored_job *stored)
{
    const struct tb_job *const job = stored->job;

    if (stored->has_new_success && set_instant(stored, "success", job->last_success) < 0)
        return -ENOMEM;
    stored->has_new_success = false;

    if (stored->has_new_record) {
        struct tb_text *const text = tb_batch_scratch(stored->store);

        tb_write_record(text, &tb_job_last_record(job)->record);
        if (tb_fact_set_text(stored, "last", NULL, text) < 0)
            return -ENOMEM;
    }
    stored->has_new_record = false;
    return seal_group(stored) < 0 ? -ENOMEM : seal_since(stored);
}

void tb_job_facts_delete(struct tb_stored_job *stored)
{
    static const char *const words[] = {"data",  "paused",  "last",  "success",
                                        "since", "trouble", "group", "dropped"};
    struct tb_job *const job = stored->job;

    for (struct tb_entry *entry = tb_table_next(&stored->facts, NULL); entry;
         entry = tb_table_next(&stored->facts, entry)) {
        const size_t length = strcspn(entry->name, " ");

        for (size_t i = 0; i < TB_COUNT(words); i++) {
            if (strlen(words[i]) == length && strncmp(entry->name, words[i], length) == 0)
                (void)tb_fact_write(TB_CONTAINER(entry, struct tb_fact, entry), NULL);
        }
    }
    stored->has_new_record = stored->has_new_success = false;
    tb_pairs_unref(job->data);
    job->data = NULL;
    job->last_success = TICKBOX_NEVER;
    tb_record_remember(job, NULL);
    tb_store_wake(stored->store);
}
