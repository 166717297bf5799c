/*
 * The log of a run that may still print. Output waits in memory, and is written once there is
 * enough, or after a second. A run that prints faster than the disk takes it is slowed down, and
 * loses nothing. Output that no disk takes is held in memory, up to a limit.
 *
 * Any thread may use a writer that it has a reference to, without the scheduler's lock.
 */
#ifndef TB_RUNLOG_LOG_WRITER_H
#define TB_RUNLOG_LOG_WRITER_H

#include "runlog/log_buffer.h"
#include "runlog/logs.h"

struct tb_log_writer {
    struct tb_logs *logs;
    struct tb_log_name name;
    bool has_folder; /* when it was opened */
    bool has_followers;

    /* The scheduler's lock guards these. */
    struct tb_entry entry;
    size_t references;
    struct tb_link link; /* among the unsaved, or the retained */
    tb_elapsed due;      /* to leave that list */
    struct tb_link awaited_link;
    uint64_t saves_begun;
    uint64_t saves_ended;

    pthread_mutex_t disk_lock; /* guards the next two, and is held while the files are used */
    struct tb_log_end end;
    bool knows_end;

    pthread_mutex_t lock;    /* guards the rest */
    struct tb_link finished; /* copies of earlier buffers that are in no file, the oldest first */
    size_t finished_size;
    struct tb_log_buffer buffer;
    size_t users;        /* who have opened it, and not closed it */
    bool continues;      /* an earlier attempt may have written files */
    bool may_have_files; /* of this writer's making */
    bool is_planned;     /* it is among the unsaved */
    bool is_in_record;   /* all of it */
};

/* What a writer has to know of its run. */
struct tb_log_source {
    const char *job;
    const char *id;
    bool continues;     /* it is not the first attempt */
    bool has_followers; /* which may read the log, so that it is retained if there is no folder */
};

/* Gives a reference to the run's writer, or NULL without memory. */
struct tb_log_writer *tb_log_writer_open(struct tb_logs *logs, const struct tb_log_source *source);

/* What cannot be written is a gap in the log, and a problem for `health`. */
void tb_log_writer_add(struct tb_log_writer *writer, tickbox_log_piece piece);

/* Says that the run's record has `size` bytes of output. If that is all, no log is kept. */
void tb_log_writer_note_record(struct tb_log_writer *writer, uint64_t size);

/* Has what is in memory written, and drops the reference. Allows NULL. */
void tb_log_writer_close(struct tb_log_writer *writer);

/* For log_queue.c: brings the files up to date. It hangs if the disk does. */
void tb_log_writer_save(struct tb_log_writer *writer);

/* Drops a reference. This one wants the scheduler's lock held. */
void tb_log_writer_release(struct tb_log_writer *writer);

/* Shows a run's log from its files and from memory. Returns whether there are any files. */
int tb_log_read(struct tb_logs *logs, const char *folder, const char *job,
                struct tb_log_reader *reader);

/* For a scheduler without a folder: shows what memory has of an attempt that begins at `base`. */
int tb_log_read_memory(struct tb_logs *logs, const char *job, unsigned attempt, uint64_t base,
                       struct tb_log_reader *reader);

#endif
