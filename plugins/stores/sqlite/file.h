/*
 * The database as a file: creating it for its owner alone, keeping a second scheduler away,
 * noticing that it was replaced, and keeping some space on its disk.
 */
#ifndef STORES_SQLITE_FILE_H
#define STORES_SQLITE_FILE_H

#include "database.h"

#include <sys/types.h>

/* What a scheduler that writes knows of its file. */
struct file {
    int lock_fd; /* of PATH-lock; -1 until it is locked, and then the next two are set for good */
    dev_t device;
    ino_t inode;
    bool has_reserve;  /* PATH-lock takes up space, to be given back on a full disk */
    int64_t allocated; /* the size that the database is known to have on the disk */
};

/* Creates the file and its folders, if they are missing. */
void file_create(struct database *database);

/* Waits a moment for another scheduler to let go of the database, and then fails. */
void file_lock(struct file *file, struct database *database);
void file_unlock(struct file *file);

/* Fails unless the path leads to a file and, once that is locked, to the same one. */
void file_check_path(const struct file *file, struct database *database);

/*
 * SQLite applies the log that it finds to whatever database it finds. So the first of these notes
 * in PATH-lock which two files belong together, and the second refuses another database with it.
 */
void file_note_log(const struct file *file, struct database *database);
void file_check_log(struct database *database);

/* Whether the log has at least this size. */
bool file_has_log_of(const struct database *database, off_t size);

/* Before a commit: gets the space that it will need to move from the log to the database. */
void file_allocate(struct file *file, struct database *database);

/* The first takes the reserve only if that leaves room for others. */
void file_take_reserve(struct file *file, int64_t room_to_leave);
void file_release_reserve(struct file *file);

#endif
