/*
 * The files of one run's log. JOB.ID.log has its start. What does not fit there goes to
 * JOB.ID.log.2, which replaces JOB.ID.log.1 whenever it is full. Files only grow, so a reader needs
 * no lock.
 *
 * A file is a row of pieces, each a line "@OFFSET ATTEMPT out|err SIZE" and then that many bytes.
 * No piece crosses a multiple of 64 KiB, so an offset is found by bisection. Output that is missing
 * shows as a jump in the offsets.
 *
 * All of this uses the disk, so the scheduler's lock must not be held.
 */
#ifndef TB_RUNLOG_LOG_FILES_H
#define TB_RUNLOG_LOG_FILES_H

#include "runlog/log_reader.h"

#include <limits.h>

enum { TB_LOG_NAME_SIZE = 128, TB_RUN_ID_DIGITS = 16 };

/* "JOB.ID", with the job's name made fit for a file. */
struct tb_log_name {
    char text[TB_LOG_NAME_SIZE];
};

struct tb_log_name tb_log_name_of(const char *job, const char *id);

/* Returns false for a file that is no part of a log. */
bool tb_log_name_of_file(const char *file, struct tb_log_name *name);

/* How far the files have got. All zero is a log that has none. */
struct tb_log_end {
    uint64_t offset;
    uint64_t part_start; /* the offset at which the newest file begins */
    bool is_past_head;
};

/* Finds the end of the files that an earlier attempt wrote, and cuts off half a piece. */
struct tb_log_end tb_log_files_resume(const char *folder, const char *name);

/* Output that is about to be written. The bytes of its pieces follow one another in `bytes`. */
struct tb_log_batch {
    uint64_t offset;
    const char *bytes;
    const tickbox_log_piece *pieces; /* their own `bytes` are not used */
    size_t count;
    tickbox_instant time;
};

/* Writes all of the batch or none. Of more than `most` bytes of output, the middle is dropped. */
int tb_log_files_append(const char *folder, const char *name, struct tb_log_end *end, uint64_t most,
                        const struct tb_log_batch *batch);

/* Returns whether there is any file. */
int tb_log_files_read(const char *folder, const char *name, struct tb_log_reader *reader);

void tb_log_files_remove(const char *folder, const char *name);

#endif
