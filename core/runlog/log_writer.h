/*
 * The log of a run that may still print. Output waits in memory, and is written by the thread that
 * prints it once there is enough, or in the background after a second. So a run that prints faster
 * than the disk takes it is slowed down, and loses nothing.
 *
 * Any thread may use a writer that it has a reference to, without the scheduler's lock.
 */
#ifndef TB_RUNLOG_LOG_WRITER_H
#define TB_RUNLOG_LOG_WRITER_H

#include "runlog/logs.h"

enum { TB_LOG_BUFFER_SIZE = 64 << 10 };

struct tb_log_writer;

/*
 * Gives a reference to the run's writer, or NULL without memory. It uses the disk only if
 * `continues` says that an earlier attempt may have written there.
 */
struct tb_log_writer *tb_log_writer_open(struct tb_logs *logs, const char *job, const char *id,
                                         bool continues);

/* What cannot be written is a gap in the log, and a problem for `health`. */
void tb_log_writer_add(struct tb_log_writer *writer, tickbox_log_piece piece);

/* Says that the run's record has `size` bytes of output. If that is all, no file is kept. */
void tb_log_writer_note_record(struct tb_log_writer *writer, uint64_t size);

/* Writes what is in memory, and drops the reference. Allows NULL. */
void tb_log_writer_close(struct tb_log_writer *writer);

/*
 * Shows a run's log from its files, unless `folder` is empty, and from memory, whose offsets count
 * from `base`. Returns whether there are any files.
 */
int tb_log_read(struct tb_logs *logs, const char *folder, const char *job, uint64_t base,
                struct tb_log_reader *reader);

/*
 * For logs.c, with the scheduler's lock. Both say when output in memory is next due to be written,
 * or TICKBOX_NEVER. The second writes what is due already, and drops the lock for that.
 */
tb_elapsed tb_log_writers_first_due(const struct tb_logs *logs);
tb_elapsed tb_log_writers_save_due(struct tb_logs *logs);

#endif
