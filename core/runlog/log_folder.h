/*
 * The folder of the logs: keeping it within its limits, and knowing whether it can be written to.
 * It deletes only files that are named as logs are. The scheduler's lock must not be held.
 */
#ifndef TB_RUNLOG_LOG_FOLDER_H
#define TB_RUNLOG_LOG_FOLDER_H

#include "runlog/log_files.h"

#include <pthread.h>
#include <stdatomic.h>

struct tb_log_settings {
    char folder[PATH_MAX]; /* empty if no files are kept */
    tickbox_duration keep;
    int64_t max_size;
};

struct tb_log_folder {
    /* Whether a log is being written, which saves it from deletion. */
    bool (*is_in_use)(struct tb_log_folder *folder, const char *name);

    _Atomic tickbox_instant expiry; /* when a sweep is next worth while, or TICKBOX_NEVER */
    _Atomic int64_t busy_since;     /* the real time of the last progress on the disk; 0 if idle */

    pthread_mutex_t lock; /* guards the rest, and is held throughout a sweep */
    uint64_t measured;    /* a hash of the path that `used` is known for, or 0 */
    int64_t used;         /* at least what the logs take */
};

/*
 * Makes the folder and room for `size` more bytes, by deleting the oldest logs if need be. Fails
 * with a clause that says why they may not be written.
 */
int tb_log_folder_make_room(struct tb_log_folder *folder, const struct tb_log_settings *settings,
                            int64_t size, tickbox_instant now, tickbox_error *error);

/* A log has been written to the end, and is to be deleted when it is too old. */
void tb_log_folder_note_log(struct tb_log_folder *folder, const struct tb_log_settings *settings,
                            tickbox_instant now);

/*
 * The disk is taken to hang when the thread that uses it has made no progress for some seconds.
 * These three take no lock, and any may be held.
 */
void tb_log_folder_set_busy(struct tb_log_folder *folder, bool is_busy);
void tb_log_folder_note_progress(struct tb_log_folder *folder);
bool tb_log_folder_hangs(const struct tb_log_folder *folder);

/* Deletes the logs that are too old, or too many. */
void tb_log_folder_sweep(struct tb_log_folder *folder, const struct tb_log_settings *settings,
                         tickbox_instant now);

/* Whether the disk has room for `size` bytes and takes a new file. It deletes no log. */
bool tb_log_folder_is_writable(const char *path, int64_t size);

/* Finds the job's log that was written last, if that was after `after`, and gives its run's id. */
bool tb_log_folder_find_newest(const char *path, const char *job, tickbox_instant after,
                               char id[TB_RUN_ID_DIGITS + 1]);

#endif
