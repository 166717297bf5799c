/* Keeping the copy of facts, and telling those that depend on each. */
#include "store/facts.h"

#include "store/alerts.h"
#include "store/job_facts.h"
#include "store/locks.h"
#include "store/owner.h"
#include "store/peers.h"
#include "store/replan.h"
#include "store/starts.h"
#include "store/tombstone.h"
#include "store/triggers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHORT_NAME_SIZE = 128 };

/* The words that stores keep. Nothing follows from a change of any other. */
static const struct {
    const char *word;
    int (*changed)(struct tb_fact *fact);
    bool of_whole; /* also as a fact of the whole scheduler */
} kinds[] = {
    {"trigger", tb_stored_trigger_changed, false},    /* NAME: its holder and its state */
    {"definition", tb_stored_trigger_changed, false}, /* NAME: see definition.h */
    {"owner", tb_owner_changed, false},               /* see owner.h */
    {"last", tb_job_facts_last_changed, false},       /* the newest record */
    {"success", tb_job_facts_success_changed, false}, /* when it last succeeded */
    {"since", tb_job_facts_since_changed, false},     /* when a success was first expected */
    {"data", tb_job_facts_data_changed, false},       /* NAME: a value of its data */
    {"paused", tb_job_facts_pause_changed, true},     /* SCOPE: see job/pause.h */
    {"trouble", tb_store_alerts_changed, false},      /* see alerts.h */
    {"share", tb_store_locks_share_changed, true},    /* see locks.h */
    {"starts", tb_starts_changed, true},              /* see starts.h */
    {"dropped", tb_tombstone_changed, false},         /* NAME: see tombstone.h */
    {"replan", tb_replan_changed, false},             /* see replan.h */
    {"planner", tb_replan_planner_changed, true},     /* NODE: the same */
    {"recall", tb_peers_recall_changed, false},       /* the rest are in peers.h */
    {"has", tb_peers_fact_changed, false},
    {"waits", tb_peers_fact_changed, false},
    {"run", tb_peers_fact_changed, false},
    {"stop", tb_peers_stop_changed, false},
    {"await", tb_peers_await_changed, false},
};

const char *tb_fact_argument(const struct tb_fact *fact)
{
    const char *const end = strchrnul(fact->name, ' ');

    return *end == ' ' ? end + 1 : end;
}

bool tb_fact_has_word(const struct tb_fact *fact, const char *word)
{
    return strncmp(fact->name, word, strlen(word)) == 0 && fact->name[strlen(word)] == ' ';
}

static int announce(struct tb_fact *fact)
{
    const size_t length = strcspn(fact->name, " ");

    for (size_t i = 0; i < TB_COUNT(kinds); i++) {
        if (strncmp(kinds[i].word, fact->name, length) == 0 && kinds[i].word[length] == '\0')
            return fact->stored->job || kinds[i].of_whole ? kinds[i].changed(fact) : 0;
    }
    return 0;
}

static struct tb_fact *fact_of(struct tb_entry *entry)
{
    return entry ? TB_CONTAINER(entry, struct tb_fact, entry) : NULL;
}

static struct tb_fact *obtain(struct tb_stored_job *stored, const char *name)
{
    struct tb_fact *fact = fact_of(tb_table_find(&stored->facts, name));

    if (fact)
        return fact;

    fact = calloc(1, sizeof *fact + strlen(name) + 1);
    if (!fact)
        return NULL;
    stpcpy(fact->name, name);
    fact->stored = stored;
    fact->next = TICKBOX_NEVER;
    tb_list_init(&fact->dirty_link);
    tb_list_init(&fact->sent_link);
    tb_list_init(&fact->node_link);
    tb_table_add(&stored->facts, &fact->entry, fact->name);
    return fact;
}

/* Returns `buffer` or, for a longer name, memory to free; NULL without any. */
static char *join(const char *word, const char *argument, char buffer[SHORT_NAME_SIZE])
{
    const bool has_argument = argument && *argument;
    const size_t size = strlen(word) + (has_argument ? strlen(argument) + 1 : 0) + 1;
    char *const name = size <= SHORT_NAME_SIZE ? buffer : malloc(size);

    if (name && has_argument)
        stpcpy(stpcpy(stpcpy(name, word), " "), argument);
    else if (name)
        stpcpy(name, word);
    return name;
}

struct tb_fact *tb_fact_find(const struct tb_stored_job *stored, const char *word,
                             const char *argument)
{
    char buffer[SHORT_NAME_SIZE];
    char *const name = join(word, argument, buffer);
    struct tb_fact *const fact = name ? fact_of(tb_table_find(&stored->facts, name)) : NULL;

    if (name != buffer)
        free(name);
    return fact;
}

struct tb_fact *tb_fact_obtain(struct tb_stored_job *stored, const char *word, const char *argument)
{
    char buffer[SHORT_NAME_SIZE];
    char *const name = join(word, argument, buffer);
    struct tb_fact *const fact = name ? obtain(stored, name) : NULL;

    if (name != buffer)
        free(name);
    return fact;
}

static void free_fact(struct tb_fact *fact)
{
    tb_list_remove(&fact->dirty_link);
    tb_list_remove(&fact->sent_link);
    tb_list_remove(&fact->node_link);
    free(fact->value);
    free(fact->written);
    free(fact);
}

void tb_fact_free_if_unused(struct tb_fact *fact)
{
    if (fact->value || fact->users > 0 || tb_fact_is_changing(fact))
        return;
    tb_stored_job_touch(fact->stored);
    tb_table_remove(&fact->stored->facts, &fact->entry);
    free_fact(fact);
}

void tb_facts_clear(struct tb_stored_job *stored)
{
    for (struct tb_entry *entry = tb_table_next(&stored->facts, NULL), *next; entry; entry = next) {
        next = tb_table_next(&stored->facts, entry);
        free_fact(fact_of(entry));
    }
    tb_table_clear(&stored->facts);
}

/* ---- Writing ---- */

int tb_fact_write(struct tb_fact *fact, const char *value)
{
    char *const copy = value ? strdup(value) : NULL;

    if (value && !copy)
        return -ENOMEM;
    free(fact->written);
    fact->written = copy;
    fact->has_caller = false;
    if (!tb_link_is_listed(&fact->dirty_link))
        tb_list_append(&fact->stored->store->dirty_facts, &fact->dirty_link);
    return 0;
}

int tb_fact_set(struct tb_stored_job *stored, const char *word, const char *argument,
                const char *value)
{
    struct tb_fact *const fact = tb_fact_obtain(stored, word, argument);
    const int result = fact ? tb_fact_write(fact, value) : -ENOMEM;

    if (fact)
        tb_fact_free_if_unused(fact);
    return result;
}

int tb_fact_set_text(struct tb_stored_job *stored, const char *word, const char *argument,
                     const struct tb_text *text)
{
    return text->failed ? -ENOMEM : tb_fact_set(stored, word, argument, tb_text_string(text));
}

static int add_to_batch(struct tb_fact *fact, const char *value, size_t group)
{
    struct tb_batch *const batch = &fact->stored->store->batch;
    const char *const copy = tb_arena_string(&batch->strings, value);

    if (value && !copy)
        return -ENOMEM;

    /* It is in the batch already if sealing had to be resumed. */
    if (!tb_link_is_listed(&fact->sent_link)) {
        if (!tb_array_add(&batch->facts, sizeof(tickbox_fact)))
            return -ENOMEM;
        fact->sent_index = batch->facts.count - 1;
        tb_list_append(&batch->sent_facts, &fact->sent_link);
    }
    ((tickbox_fact *)batch->facts.elements)[fact->sent_index] =
        (tickbox_fact){fact->stored->name, fact->name, copy, fact->status, fact->next, group};
    return 0;
}

int tb_fact_propose(struct tb_fact *fact, const char *value)
{
    assert(!tb_fact_is_changing(fact));
    return add_to_batch(fact, value, tb_batch_group(fact->stored));
}

static void forget_write(struct tb_fact *fact)
{
    tb_list_remove(&fact->dirty_link);
    free(fact->written);
    fact->written = NULL;
}

int tb_facts_seal(struct tb_store *store)
{
    TB_LIST_EACH (link, &store->dirty_facts) {
        struct tb_fact *const fact = TB_CONTAINER(link, struct tb_fact, dirty_link);

        if (add_to_batch(fact, fact->written, 0) < 0)
            return -ENOMEM;
        fact->was_sent_for_caller = fact->has_caller;
        forget_write(fact);
    }
    return 0;
}

void tb_facts_fail_callers(struct tb_store *store)
{
    tickbox_fact *const sent = store->batch.facts.elements;
    size_t kept = 0;

    TB_LIST_EACH (link, &store->batch.sent_facts) {
        struct tb_fact *const fact = TB_CONTAINER(link, struct tb_fact, sent_link);

        if (fact->was_sent_for_caller) {
            tb_list_remove(link);
            tb_fact_free_if_unused(fact);
        } else {
            sent[kept] = sent[fact->sent_index];
            fact->sent_index = kept++;
        }
    }
    store->batch.facts.count = kept;

    TB_LIST_EACH (link, &store->dirty_facts) {
        struct tb_fact *const fact = TB_CONTAINER(link, struct tb_fact, dirty_link);

        if (fact->has_caller) {
            forget_write(fact);
            tb_fact_free_if_unused(fact);
        }
    }
}

void tb_facts_unseal(struct tb_store *store)
{
    for (struct tb_link *link; (link = tb_list_take(&store->batch.sent_facts));)
        tb_fact_free_if_unused(TB_CONTAINER(link, struct tb_fact, sent_link));
}

void tb_facts_discard_writes(struct tb_store *store)
{
    struct tb_link *const sent = &store->batch.sent_facts;

    for (struct tb_link *link; (link = tb_list_take(&store->dirty_facts));) {
        struct tb_fact *const fact = TB_CONTAINER(link, struct tb_fact, dirty_link);

        forget_write(fact);
        if (!tb_link_is_listed(&fact->sent_link))
            tb_list_append(sent, &fact->sent_link);
    }

    /* What has acted on a write in advance goes back to the stored value, if memory allows. */
    for (struct tb_link *link; (link = tb_list_take(sent));) {
        struct tb_fact *const fact = TB_CONTAINER(link, struct tb_fact, sent_link);

        fact->users++;
        (void)announce(fact);
        fact->users--;
        tb_fact_free_if_unused(fact);
    }
}

/* ---- Receiving ---- */

static int receive(struct tb_fact *fact, const char *value)
{
    char *const copy = value ? strdup(value) : NULL;
    int result = value && !copy ? -ENOMEM : 0;

    if (result == 0) {
        free(fact->value);
        fact->value = copy;
        fact->generation = fact->stored->store->generation;
        fact->users++;
        result = announce(fact);
        fact->users--;
    }
    tb_fact_free_if_unused(fact);
    return result;
}

int tb_fact_receive(struct tb_store *store, const tickbox_fact *reported)
{
    struct tb_stored_job *const stored = tb_stored_job_obtain(store, reported->job);
    struct tb_fact *const fact = stored ? obtain(stored, reported->name) : NULL;

    return fact ? receive(fact, reported->value) : -ENOMEM;
}

int tb_facts_sweep(struct tb_stored_job *stored)
{
    struct tb_array gone = {0};
    int result = 0;

    /* Announcing one may add and free others, so they are found first. */
    for (struct tb_entry *entry = tb_table_next(&stored->facts, NULL); entry && result == 0;
         entry = tb_table_next(&stored->facts, entry)) {
        struct tb_fact *const fact = fact_of(entry);

        if (!fact->value || fact->generation == stored->store->generation)
            continue;

        struct tb_fact **const place = tb_array_add(&gone, sizeof(struct tb_fact *));
        if (place)
            *place = fact;
        result = place ? 0 : -ENOMEM;
    }
    for (size_t i = 0; i < gone.count && result == 0; i++)
        result = receive(((struct tb_fact **)gone.elements)[i], NULL);
    tb_array_free(&gone);
    return result;
}
