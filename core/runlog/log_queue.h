/*
 * The work that no run does for itself: writing logs, and deleting them from the disk and from
 * memory. A thread does it that lives only while there is some, so a disk that hangs stops that
 * thread alone. A threadless scheduler does it on the thread that asks.
 */
#ifndef TB_RUNLOG_LOG_QUEUE_H
#define TB_RUNLOG_LOG_QUEUE_H

#include "runlog/log_writer.h"

/* These four are called without the scheduler's lock. */

void tb_log_queue_init(struct tb_logs *logs);

/* Has the writer saved in a second. */
void tb_log_queue_save_soon(struct tb_log_writer *writer);

/* Returns once the writer has been saved, or the disk is found to hang; it is then saved later. */
void tb_log_queue_save_now(struct tb_log_writer *writer);

void tb_log_queue_sweep(struct tb_logs *logs);

/* The rest want the scheduler's lock held. */

void tb_log_queue_clear(struct tb_logs *logs);

/* Keeps a closed writer that has no folder for a while, so that its log can still be read. */
void tb_log_queue_retain(struct tb_log_writer *writer);

/* If the writer is retained, frees its name and perhaps the writer, and returns true. */
bool tb_log_queue_evict(struct tb_log_writer *writer);

#endif
