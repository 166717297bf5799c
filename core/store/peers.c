/* The facts through which nodes hear from each other. */
#include "store/peers.h"

#include "job/lock.h"
#include "job/outcome.h"
#include "job/run_now.h"
#include "job/selector.h"
#include "store/claim.h"
#include "store/fields.h"
#include "store/lanes.h"
#include "store/live_nodes.h"
#include "store/requests.h"
#include "store/thread.h"
#include "store/triggers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { ID_LENGTH = sizeof(tickbox_id) - 1 };

/* How often other nodes hear of a run's progress, at most. */
#define PROGRESS_INTERVAL TICKBOX_SECOND

#define STOP_LIFETIME (24 * TICKBOX_HOUR)

/* No node has this id. */
enum { ANY_NODE = 0 };

/* "NODE" or "NODE ID". */
struct argument {
    char text[2 * sizeof(tickbox_id)];
};

static struct argument argument_for(uint64_t node, const char *id)
{
    struct argument argument;
    char *const end = stpcpy(argument.text, tb_id_format(node).text);

    if (id) {
        *end = ' ';
        *stpncpy(end + 1, id, ID_LENGTH) = '\0';
    }
    return argument;
}

static bool is_of_a_peer(const struct tb_fact *fact)
{
    const struct tb_store *const store = fact->stored->store;

    return fact->value && tb_node_fact_node(fact) != store->lease.node &&
           tb_node_is_live(store, tb_node_fact_node(fact));
}

int tb_peers_fact_changed(struct tb_fact *fact)
{
    struct tb_stored_job *const stored = fact->stored;

    if (fact->value && !tb_link_is_listed(&fact->node_link))
        tb_list_append(&stored->node_facts, &fact->node_link);
    if (fact->value && !tb_node_is_live(stored->store, tb_node_fact_node(fact))) {
        stored->has_facts_of_gone_nodes = true;
        tb_stored_job_touch(stored);
    }
    return 0;
}

/* ---- Runs in progress ---- */

int tb_peers_publish_runs(struct tb_item *item)
{
    struct tb_stored_job *const stored = item->job->kept;
    size_t left = item->running;

    /* Those that are not published yet are among the newest. */
    for (struct tb_link *link = item->job->runs.previous; left > 0; link = link->previous) {
        struct tb_job_run *const run = tb_job_run_at(link);

        if (run->item != item)
            continue;
        left--;
        if (run->is_published)
            continue;

        struct tb_text *const text = tb_batch_scratch(stored->store);
        tickbox_record record;

        tb_job_run_record(run, &record);
        record.started = TB_MIN(record.started, tb_jobs_now(stored->store->jobs));
        record.output = run->progress;
        tb_write_record(text, &record);
        if (tb_fact_set_text(stored, "run",
                             argument_for(stored->store->lease.node, run->id.text).text, text) < 0)
            return -ENOMEM;
        run->is_published = true;
    }
    return 0;
}

static void delete_own(struct tb_stored_job *stored, const char *word, const char *id)
{
    struct tb_fact *const fact =
        tb_fact_find(stored, word, argument_for(stored->store->lease.node, id).text);

    if (fact)
        (void)tb_fact_write(fact, NULL);
}

void tb_peers_retract_run(const struct tb_job_run *run)
{
    if (run->is_published)
        delete_own(run->item->job->kept, "run", run->id.text);
}

void tb_peers_run_progressed(struct tb_job_run *run)
{
    struct tb_store *const store = tb_store_of(run->item->job->jobs);
    const tb_elapsed now = tb_now(store->scheduler);

    if (store->peers == 0 || !run->is_published || !tb_claim_owns(run->item) ||
        (run->progress_told != 0 && now - run->progress_told < PROGRESS_INTERVAL))
        return;

    /* Without memory, other nodes go on showing the progress before. */
    run->progress_told = now;
    run->is_published = false;
    (void)tb_peers_publish_runs(run->item);
    run->is_published = true;
    tb_store_wake(store);
}

/* Gives a reference to the record in another node's fact "run", or NULL for any other fact. */
static int read_run(const struct tb_fact *fact, struct tb_event **run)
{
    struct tb_reader reader = {
        .next = tb_fact_has_word(fact, "run") && is_of_a_peer(fact) ? fact->value : ""};

    *run = tb_read_record(&reader, fact->stored->name);
    return tb_reader_finish(&reader) == -ENOMEM ? -ENOMEM : 0;
}

int tb_peers_each_run(const struct tb_job *job, tickbox_record_visitor *visit, void *argument)
{
    const struct tb_stored_job *const stored = job->kept;
    struct tb_event *run;

    if (!stored)
        return 0;

    TB_LIST_EACH (link, &stored->node_facts) {
        if (read_run(tb_node_fact_at(link), &run) < 0)
            return -ENOMEM;
        if (run)
            visit(&run->record, argument);
        tb_event_unref(run);
    }
    return 0;
}

int tb_peers_interrupt(struct tb_job *job, const tickbox_selector *selector,
                       struct tb_request *request)
{
    struct tb_stored_job *const stored = job->kept;
    struct tb_event *run;
    int count = 0;

    if (!stored)
        return 0;

    TB_LIST_EACH (link, &stored->node_facts) {
        const struct tb_fact *const fact = tb_node_fact_at(link);

        if (read_run(fact, &run) < 0)
            return -ENOMEM;

        const bool is_selected = run && tb_selector_matches(selector, &run->record);

        tb_event_unref(run);
        if (!is_selected)
            continue;

        struct tb_text *const text = tb_batch_scratch(stored->store);

        tb_write_number(text, tb_jobs_now(job->jobs));
        if (tb_fact_set_text(stored, "stop", tb_fact_argument(fact), text) < 0)
            return -ENOMEM;
        count++;
    }

    const int result = count > 0 ? tb_requests_add_barrier(stored, request) : 0;
    return result < 0 ? result : count;
}

int tb_peers_stop_anywhere(struct tb_stored_job *stored, const char *id, const char *lane,
                           struct tb_lane_place place, struct tb_request *request)
{
    struct tb_text *const text = tb_batch_scratch(stored->store);

    tb_write_number(text, TB_MAX(place.due, tb_jobs_now(stored->store->jobs)));
    tb_write_string(text, lane);
    tb_write_number(text, place.due);
    tb_write_number(text, (int64_t)place.ticket);
    if (tb_fact_set_text(stored, "stop", argument_for(ANY_NODE, id).text, text) < 0)
        return -ENOMEM;
    return tb_requests_add_barrier(stored, request);
}

/* Returns whether this node has the run, in progress or between attempts. */
static bool stop_here(struct tb_job *job, const char *id)
{
    TB_LIST_EACH (link, &job->runs) {
        struct tb_job_run *const run = tb_job_run_at(link);

        if (strcmp(run->id.text, id) == 0 && tb_claim_owns(run->item)) {
            tb_job_run_interrupt(run);
            return true;
        }
    }
    return tb_job_interrupt_retry(job, &(tickbox_selector){.run = id});
}

/* Claims what may have the run, so that it ends now and not only when it comes due. */
static void fetch_run(const struct tb_fact *fact)
{
    struct tb_reader reader = {.next = fact->value};
    struct tb_lane_place place;

    (void)tb_read_number(&reader);

    const char *const lane = tb_read_string(&reader);

    place.due = tb_read_number(&reader);
    place.ticket = (uint64_t)tb_read_number(&reader);
    if (lane)
        tb_lane_fetch(fact->stored, lane, place);
    else
        tb_stored_triggers_fetch_retrying(fact->stored);
    (void)tb_reader_finish(&reader);
}

int tb_peers_stop_changed(struct tb_fact *fact)
{
    struct tb_stored_job *const stored = fact->stored;
    const uint64_t node = tb_node_fact_node(fact);

    if (fact->value && (node == ANY_NODE || node == stored->store->lease.node)) {
        if (stop_here(stored->job, tb_node_fact_subject(fact)) || node != ANY_NODE)
            (void)tb_fact_write(fact, NULL);
        else
            fetch_run(fact);
    }
    return tb_peers_fact_changed(fact);
}

/* Deletes the requests to stop the firing, and returns whether there were any. */
static bool take_stops(const struct tb_stored_job *stored, const struct tb_open_firing *firing)
{
    bool any = false;

    TB_LIST_EACH (link, &stored->node_facts) {
        struct tb_fact *const fact = tb_node_fact_at(link);

        if (fact->value && tb_fact_has_word(fact, "stop") &&
            (firing->state != TB_FIRING_RETRYING || tb_node_fact_node(fact) == ANY_NODE) &&
            strcmp(tb_node_fact_subject(fact), tb_id_format(firing->id).text) == 0) {
            (void)tb_fact_write(fact, NULL);
            any = true;
        }
    }
    return any;
}

bool tb_peers_apply_stops(struct tb_item *item)
{
    bool has_ended_any = false;

    TB_LIST_EACH (link, &item->firings) {
        struct tb_open_firing *const firing = tb_firing_at(link);

        /* Only a node that has the job can move a backfill on to its next firing. */
        if (firing->state == TB_FIRING_RETRYING && tb_item_is_backfill(item) && !item->job->spec)
            continue;
        if (!take_stops(item->job->kept, firing))
            continue;
        firing->was_interrupted = true;
        if (firing->state == TB_FIRING_RETRYING) {
            tb_item_interrupt_retry(item, firing);
            has_ended_any = true;
        }
    }
    return has_ended_any;
}

/* An interrupt outlasts the node that it was meant for, so that its run is not run again. */
static tickbox_instant spared_until(const struct tb_fact *fact)
{
    struct tb_reader reader = {.next = fact->value};

    return tb_fact_has_word(fact, "stop") ? tb_add(tb_read_number(&reader), STOP_LIFETIME) : 0;
}

static void delete_unless_spared(struct tb_fact *fact)
{
    struct tb_store *const store = fact->stored->store;
    const tickbox_instant until = spared_until(fact);

    if (until <= tb_jobs_now(store->jobs))
        (void)tb_fact_write(fact, NULL);
    else if (!tb_alarm_is_set(&store->expiry_alarm))
        tb_alarm_set(store->scheduler, &store->expiry_alarm,
                     tb_elapsed_of(store->scheduler, until));
}

void tb_peers_review(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->stored_jobs) {
        tb_stored_job_at(link)->has_facts_of_gone_nodes = true;
        tb_stored_job_touch(tb_stored_job_at(link));
    }
}

void tb_peers_expire_stops(struct tb_alarm *alarm)
{
    struct tb_store *const store = TB_CONTAINER(alarm, struct tb_store, expiry_alarm);

    tb_peers_review(store);
    tb_store_wake(store);
}

/* ---- Waiting for a record ---- */

int tb_peers_watch_run(struct tb_job *job, const char *id, bool watches)
{
    struct tb_stored_job *const stored = job->kept;
    struct tb_store *const store = tb_store_of(job->jobs);

    if (!store->traits.shared || store->closed || !stored)
        return 0;
    if (watches)
        return tb_fact_set(stored, "await", argument_for(store->lease.node, id).text, "");

    delete_own(stored, "await", id);
    tb_store_wake(store);
    return 0;
}

void tb_peers_answer(struct tb_stored_job *stored, const tickbox_record *record)
{
    if (stored->awaited_runs == 0)
        return;

    TB_LIST_EACH (link, &stored->node_facts) {
        struct tb_fact *const fact = tb_node_fact_at(link);

        if (!tb_fact_has_word(fact, "await") || !is_of_a_peer(fact) ||
            strcmp(tb_node_fact_subject(fact), record->id) != 0)
            continue;

        struct tb_text text = {0};

        /* A value that is no record tells the node that none will come. */
        tb_write_record(&text, record);
        (void)tb_fact_write(fact, text.failed ? "?" : text.bytes);
        tb_text_free(&text);
    }
}

int tb_peers_await_changed(struct tb_fact *fact)
{
    struct tb_stored_job *const stored = fact->stored;

    if (fact->value && *fact->value && tb_node_fact_node(fact) == stored->store->lease.node) {
        struct tb_reader reader = {.next = fact->value};
        struct tb_event *const record = tb_read_record(&reader, stored->name);

        tb_run_now_answer(stored->store->jobs, record);
        tb_event_unref(record);
        (void)tb_reader_finish(&reader);
    }

    stored->awaited_runs -= tb_link_is_listed(&fact->node_link);
    tb_list_remove(&fact->node_link);
    stored->awaited_runs += fact->value != NULL;
    return tb_peers_fact_changed(fact);
}

/* ---- Start permits ---- */

int tb_peers_recall(struct tb_stored_job *stored)
{
    return tb_fact_set(stored, "recall", NULL, "");
}

int tb_peers_recall_changed(struct tb_fact *fact)
{
    if (!fact->value)
        return 0;

    /* Every node has seen it by the time that it sees the deletion. */
    tb_claims_recall_permits(fact->stored);
    if (!tb_link_is_listed(&fact->dirty_link) && tb_link_is_listed(&fact->sent_link))
        (void)tb_fact_write(fact, NULL);
    return 0;
}

/* ---- Who has the job ---- */

void tb_peers_summarize(const struct tb_stored_job *stored, struct tb_summary *summary)
{
    const struct tb_store *const store = stored->store;

    TB_LIST_EACH (link, &stored->node_facts) {
        const struct tb_fact *const fact = tb_node_fact_at(link);
        const struct tb_live_node *const node = tb_node_find(store, tb_node_fact_node(fact));

        /* While no scheduler is running, the runs that a crash cut short are not yet lost. */
        if (!is_of_a_peer(fact) && !(fact->value && store->read_only && store->peers == 0))
            continue;

        if (tb_fact_has_word(fact, "run")) {
            summary->running++;
            summary->node = node ? node->status.node : summary->node;
        } else if (tb_fact_has_word(fact, "has") && node) {
            const uint64_t waiting = strtoull(fact->value, NULL, 0);

            summary->is_served = true;
            summary->waiting += waiting;
            summary->one_shots += waiting;
        } else if (tb_fact_has_word(fact, "waits") && node) {
            summary->lock_wait_since = strtoll(fact->value, NULL, 0);
        }
    }
    if (summary->lock_wait_since != 0)
        summary->waiting = TB_MAX(summary->waiting, 1U);
}

/* A job with triggers and no items needs no such fact: their definitions say who has it. */
static int seal_has(struct tb_stored_job *stored)
{
    const struct tb_job *const job = stored->job;
    const struct argument argument = argument_for(stored->store->lease.node, NULL);
    struct tb_fact *const fact = tb_fact_find(stored, "has", argument.text);
    struct tb_text *const text = tb_batch_scratch(stored->store);

    if (!tb_job_is_active(job) || (!stored->has_had_items && !tb_list_is_empty(&job->triggers)))
        return fact && (fact->value || fact->written) ? tb_fact_write(fact, NULL) : 0;

    tb_write_number(text, (int64_t)job->pending_keys);
    if (fact && fact->value && strcmp(fact->value, tb_text_string(text)) == 0)
        return 0;
    return tb_fact_set_text(stored, "has", argument.text, text);
}

static int seal_waits(struct tb_stored_job *stored)
{
    const struct tb_lock_wait *const wait = tb_job_first_lock_wait(stored->job);
    const tickbox_instant since = wait && wait->state == TB_LOCKS_WAITING ? wait->since : 0;

    if (since == 0 && !stored->has_told_of_a_wait)
        return 0;

    const struct argument argument = argument_for(stored->store->lease.node, NULL);
    const struct tb_fact *const fact = tb_fact_find(stored, "waits", argument.text);
    struct tb_text *const text = tb_batch_scratch(stored->store);

    stored->has_told_of_a_wait = since != 0;
    if (since == 0) {
        delete_own(stored, "waits", NULL);
        return 0;
    }
    tb_write_number(text, since);
    if (fact && fact->value && strcmp(fact->value, tb_text_string(text)) == 0)
        return 0;
    return tb_fact_set_text(stored, "waits", argument.text, text);
}

int tb_peers_seal(struct tb_stored_job *stored)
{
    const struct tb_store *const store = stored->store;

    if (!tb_store_is_working(store))
        return 0;

    for (struct tb_link *link = stored->node_facts.next;
         stored->has_facts_of_gone_nodes && link != &stored->node_facts; link = link->next) {
        struct tb_fact *const fact = tb_node_fact_at(link);

        if (fact->value && !tb_node_is_live(store, tb_node_fact_node(fact)))
            delete_unless_spared(fact);
    }
    stored->has_facts_of_gone_nodes = false;
    if (!store->traits.shared)
        return 0;
    return seal_waits(stored) < 0 ? -ENOMEM : seal_has(stored);
}
