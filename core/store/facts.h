/*
 * The node's copy of the store's facts, and its writes to them. A fact's name is a word, perhaps
 * followed by a space and an argument; facts.c has the table of words.
 */
#ifndef TB_STORE_FACTS_H
#define TB_STORE_FACTS_H

#include "store/node.h"

struct tb_fact {
    struct tb_entry entry;
    struct tb_stored_job *stored;
    char *value; /* as the store has it; NULL if it has none */
    uint64_t generation;
    size_t users; /* keep it from being freed while it has no value */

    /* A write that the next batch is to carry. */
    struct tb_link dirty_link;
    char *written;
    const char *status;
    tickbox_instant next;
    bool has_caller; /* who waits for it */

    struct tb_link sent_link; /* while the sealed batch has a write of it */
    size_t sent_index;
    bool was_sent_for_caller;
    struct tb_link node_link; /* see peers.h and starts.h */
    char name[];
};

/* `argument` is NULL for a name that is only the word. The second makes one that has no value. */
struct tb_fact *tb_fact_find(const struct tb_stored_job *stored, const char *word,
                             const char *argument);
struct tb_fact *tb_fact_obtain(struct tb_stored_job *stored, const char *word,
                               const char *argument);

/* What follows the word in its name; "" if nothing does. */
const char *tb_fact_argument(const struct tb_fact *fact);

/* Whether its name is this word and an argument. */
bool tb_fact_has_word(const struct tb_fact *fact, const char *word);

/* Whether a write of it is on its way, so that `value` is about to be out of date. */
static inline bool tb_fact_is_changing(const struct tb_fact *fact)
{
    return tb_link_is_listed(&fact->dirty_link) || tb_link_is_listed(&fact->sent_link);
}

/* Copies the value; NULL deletes the fact, which cannot fail. Neither wakes the store's thread. */
int tb_fact_write(struct tb_fact *fact, const char *value);
int tb_fact_set(struct tb_stored_job *stored, const char *word, const char *argument,
                const char *value);

/* The same for a text that may have run out of memory. */
int tb_fact_set_text(struct tb_stored_job *stored, const char *word, const char *argument,
                     const struct tb_text *text);

/*
 * While a batch is being sealed: writes a fact that is not changing, in its job's group, which the
 * store refuses if another node has written one of the group's facts meanwhile.
 */
int tb_fact_propose(struct tb_fact *fact, const char *value);

/* Frees it unless it has a value, a write or a user. */
void tb_fact_free_if_unused(struct tb_fact *fact);

/* Puts the writes into the batch. */
int tb_facts_seal(struct tb_store *store);

/* Takes in a value that the store reports, and lets whatever depends on it know. */
int tb_fact_receive(struct tb_store *store, const tickbox_fact *reported);

/* After a report of everything: takes the facts that were not in it to be deleted. */
int tb_facts_sweep(struct tb_stored_job *stored);

/* Forgets the writes of the sealed batch, which is over; the second also those that wait. */
void tb_facts_unseal(struct tb_store *store);
void tb_facts_discard_writes(struct tb_store *store);

/* Forgets the writes, sealed or not, whose callers are told that the store is failing. */
void tb_facts_fail_callers(struct tb_store *store);

void tb_facts_clear(struct tb_stored_job *stored);

#endif
