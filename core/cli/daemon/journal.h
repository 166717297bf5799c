/*
 * All that the daemon prints: records and job output on standard output, diagnostics on standard
 * error. Any thread may call these, and none waits for a reader but tb_journal_drain().
 */
#ifndef TB_CLI_DAEMON_JOURNAL_H
#define TB_CLI_DAEMON_JOURNAL_H

#include "render/style.h"

struct tb_journal;

/* Becomes the scheduler's log and one of its listeners, and so must outlive it. */
int tb_journal_new(tickbox_scheduler *scheduler, struct tb_style style,
                   struct tb_journal **journal);

/* Only once tb_journal_drain() has returned true. NULL is allowed. */
void tb_journal_free(struct tb_journal *journal);

/* Takes on the zone and the jobs' names. The configuration must not change meanwhile. */
void tb_journal_adapt(struct tb_journal *journal);

/* A reference to that zone. */
struct tb_zone *tb_journal_zone(struct tb_journal *journal);

void tb_journal_say(struct tb_journal *journal, tickbox_log_level level, const char *format, ...)
    TICKBOX_PRINTF(3, 4);

/* What one thread has logged. */
struct tb_transcript {
    struct tb_text *text; /* gets a copy of each diagnostic; may be NULL */
    size_t errors;
};

/* Keeps a transcript of the calling thread, until it is called with NULL. */
void tb_journal_transcribe(struct tb_transcript *transcript);

/* The lines and events that were dropped because a reader was behind or gone, in all. */
uint64_t tb_journal_dropped(struct tb_journal *journal);

/* Whether a write to standard output has ever failed. */
bool tb_journal_has_failed(struct tb_journal *journal);

/* Gives each reader up to `limit` to take what is left. Returns false if one has stalled. */
bool tb_journal_drain(struct tb_journal *journal, tickbox_duration limit);

#endif
