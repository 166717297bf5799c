/* Builds the sentences of `why` and `health`, and hands each to a visitor. */
#ifndef TB_INSPECT_SENTENCE_H
#define TB_INSPECT_SENTENCE_H

#include "time/zone.h"
#include "util/text.h"

/* Set the first four and leave the rest zero. */
struct tb_sentences {
    tickbox_sentence_visitor *visit; /* may be NULL */
    void *argument;
    const struct tb_zone *zone;
    tickbox_instant now;

    struct tb_text sentence; /* the one that is being built */
    bool failed;
};

/* Adds to the sentence. */
void tb_mention(struct tb_sentences *sentences, const char *format, ...) TICKBOX_PRINTF(2, 3);

/* Adds "`tickbox VERB JOB`", fit to be pasted into a shell. */
void tb_mention_command(struct tb_sentences *sentences, const char *verb, const char *job);

/* Adds to the sentence, ends it with a full stop, and tells it. */
void tb_say(struct tb_sentences *sentences, const char *format, ...) TICKBOX_PRINTF(2, 3);

/*
 * Tells that the store is failing, if it is, and returns whether it did. `failure` is the error of
 * a call that gave -EIO, or NULL: a store may fail to read and still write, or the other way round.
 */
bool tb_say_store_problem(struct tb_sentences *sentences, tickbox_scheduler *scheduler,
                          const tickbox_error *failure);

/* Frees the sentences. Fails with -ENOMEM if a sentence could not be told. */
int tb_sentences_finish(struct tb_sentences *sentences);

struct tb_moment {
    char text[128];
};

/* "2027-01-04 02:30:00 (3h5m ago)", or "(in 3h5m)". */
struct tb_moment tb_moment(const struct tb_sentences *sentences, tickbox_instant instant);

/* Ends a sentence with what a run waits for, and until when unless that is TICKBOX_NEVER. */
void tb_say_wait(struct tb_sentences *sentences, const char *reason, tickbox_instant until);

#endif
