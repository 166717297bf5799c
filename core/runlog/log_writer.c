/* Collecting a run's output, and passing it on to the files. */
#include "runlog/log_writer.h"

#include "runlog/log_queue.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_OUTPUT = 64 << 20,   /* of one run, in files */
    MOST_IN_MEMORY = 4 << 20, /* the same, where no disk takes it */
    HEADER_ALLOWANCE = 64,    /* what a piece may take besides its bytes, on a disk or in memory */
};

static size_t size_of(const struct tb_log_buffer *buffer)
{
    return buffer->bytes.length + buffer->pieces.count * HEADER_ALLOWANCE;
}

/* ---- Output in memory; the writer's lock is held ------------------------------------------- */

/* Each buffer is charged for a writer too, since it may be all that keeps one alive. */
static size_t memory_of(const struct tb_log_buffer *buffer)
{
    return size_of(buffer) + sizeof(struct tb_log_writer);
}

static bool has_room(const struct tb_log_writer *writer)
{
    const struct tb_logs *const logs = writer->logs;

    if (writer->has_folder && writer->finished_size == 0 && !tb_log_folder_hangs(&logs->folder))
        return true;
    return (writer->has_folder || writer->has_followers) &&
           writer->finished_size < MOST_IN_MEMORY && logs->memory < TB_LOGS_MOST_MEMORY;
}

/* Puts what the buffer has behind the finished ones or, if there is no room, makes it a gap. */
static void finish_buffer(struct tb_log_writer *writer)
{
    struct tb_log_buffer *const copy = writer->buffer.pieces.count > 0 && has_room(writer)
                                           ? tb_log_buffer_copy(&writer->buffer)
                                           : NULL;

    if (copy) {
        tb_list_append(&writer->finished, &copy->link);
        writer->finished_size += copy->bytes.length;
        writer->logs->memory += memory_of(copy);
    }
    tb_log_buffer_drop(&writer->buffer);
}

static void free_oldest(struct tb_log_writer *writer)
{
    struct tb_log_buffer *const oldest = tb_log_buffer_at(tb_list_take(&writer->finished));

    writer->finished_size -= oldest->bytes.length;
    writer->logs->memory -= memory_of(oldest);
    free(oldest);
}

/* ---- Using the disk; the writer's disk lock is held ---------------------------------------- */

static void find_end(struct tb_log_writer *writer, const char *folder)
{
    if (writer->knows_end)
        return;
    writer->end = tb_log_files_resume(folder, writer->name.text);
    writer->knows_end = true;

    pthread_mutex_lock(&writer->lock);
    writer->buffer.offset += writer->end.offset;
    TB_LIST_EACH (link, &writer->finished)
        tb_log_buffer_at(link)->offset += writer->end.offset;
    pthread_mutex_unlock(&writer->lock);
}

static int write_buffer(struct tb_log_writer *writer, const struct tb_log_settings *settings,
                        const struct tb_log_buffer *buffer)
{
    struct tb_logs *const logs = writer->logs;
    const tickbox_instant now = tickbox_scheduler_now(logs->scheduler);
    tickbox_error error;
    int result =
        tb_log_folder_make_room(&logs->folder, settings, (int64_t)size_of(buffer), now, &error);

    if (result == 0) {
        find_end(writer, settings->folder);

        const struct tb_log_batch batch = {buffer->offset, buffer->bytes.bytes,
                                           buffer->pieces.elements, buffer->pieces.count, now};

        result = tb_log_files_append(settings->folder, writer->name.text, &writer->end,
                                     (uint64_t)TB_MIN(settings->max_size / 2, MOST_OUTPUT), &batch);
        if (result < 0)
            tb_error_set(&error, "%s", strerror(-result));
    }
    tb_log_folder_note_progress(&logs->folder);
    tb_logs_note_write(logs, settings->folder, result < 0 ? error.message : NULL);
    return result;
}

/* After a failure the output stays in memory, for another try. It drops the writer's lock. */
static void write_finished(struct tb_log_writer *writer, const struct tb_log_settings *settings)
{
    const struct tb_link *const newest = writer->finished.previous;

    for (bool is_done = tb_list_is_empty(&writer->finished); !is_done;) {
        const struct tb_log_buffer *const oldest = tb_log_buffer_at(writer->finished.next);

        writer->may_have_files = true;
        pthread_mutex_unlock(&writer->lock);
        const int result = write_buffer(writer, settings, oldest);
        pthread_mutex_lock(&writer->lock);

        is_done = result < 0 || &oldest->link == newest;
        if (result == 0)
            free_oldest(writer);
    }
}

static void save(struct tb_log_writer *writer, const struct tb_log_settings *settings)
{
    pthread_mutex_lock(&writer->lock);
    const bool is_closed = writer->users == 0;
    const bool is_in_record = writer->is_in_record;
    const bool continues = writer->continues;

    if (!is_in_record) {
        finish_buffer(writer);
        write_finished(writer, settings);
    }
    pthread_mutex_unlock(&writer->lock);

    if (continues)
        find_end(writer, settings->folder);
    if (!is_closed || writer->end.offset == 0)
        return;

    /* A slow run's output was written in case the scheduler died. */
    if (is_in_record)
        tb_log_files_remove(settings->folder, writer->name.text);
    else
        tb_log_folder_note_log(&writer->logs->folder, settings,
                               tickbox_scheduler_now(writer->logs->scheduler));
}

void tb_log_writer_save(struct tb_log_writer *writer)
{
    struct tb_log_settings settings;

    pthread_mutex_lock(&writer->disk_lock);
    if (tb_logs_get_settings(writer->logs, &settings))
        save(writer, &settings);
    pthread_mutex_unlock(&writer->disk_lock);
}

/* ---- References; the scheduler's lock is held ---------------------------------------------- */

static struct tb_log_writer *find_writer(const struct tb_logs *logs, const char *name)
{
    struct tb_entry *const entry = tb_table_find(&logs->writers, name);

    return entry ? TB_CONTAINER(entry, struct tb_log_writer, entry) : NULL;
}

static struct tb_log_writer *new_writer(struct tb_logs *logs, const struct tb_log_name *name,
                                        const struct tb_log_source *source)
{
    struct tb_log_writer *const writer = malloc(sizeof *writer);

    if (!writer)
        return NULL;
    *writer = (struct tb_log_writer){
        .logs = logs,
        .name = *name,
        .has_folder = *logs->settings.folder != '\0',
        .has_followers = source->has_followers,
        .disk_lock = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    tb_list_init(&writer->link);
    tb_list_init(&writer->awaited_link);
    tb_list_init(&writer->finished);
    tb_table_add(&logs->writers, &writer->entry, writer->name.text);
    return writer;
}

void tb_log_writer_release(struct tb_log_writer *writer)
{
    if (--writer->references > 0)
        return;

    if (writer->entry.name)
        tb_table_remove(&writer->logs->writers, &writer->entry);
    tb_list_remove(&writer->link);
    while (!tb_list_is_empty(&writer->finished))
        free_oldest(writer);
    tb_log_buffer_clear(&writer->buffer);
    pthread_mutex_destroy(&writer->disk_lock);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

/* ---- What runs call ------------------------------------------------------------------------ */

struct tb_log_writer *tb_log_writer_open(struct tb_logs *logs, const struct tb_log_source *source)
{
    const struct tb_log_name name = tb_log_name_of(source->job, source->id);

    tb_lock(logs->scheduler);
    struct tb_log_writer *writer = find_writer(logs, name.text);

    /* Followers read only a run's last attempt. */
    if (writer && tb_log_queue_evict(writer))
        writer = NULL;
    if (!writer)
        writer = new_writer(logs, &name, source);
    if (writer)
        writer->references++;
    tb_unlock(logs->scheduler);
    if (!writer)
        return NULL;

    pthread_mutex_lock(&writer->lock);
    writer->users++;
    writer->continues |= source->continues;
    pthread_mutex_unlock(&writer->lock);

    /* Readers need to know where its output begins. */
    if (source->continues && writer->has_folder && !tb_log_folder_hangs(&logs->folder))
        tb_log_queue_save_now(writer);
    return writer;
}

void tb_log_writer_add(struct tb_log_writer *writer, tickbox_log_piece piece)
{
    struct tb_log_buffer *const buffer = &writer->buffer;

    pthread_mutex_lock(&writer->lock);
    for (uint64_t left = piece.size; left > 0; left -= piece.size, piece.bytes += piece.size) {
        writer->is_in_record = false;
        if (tb_log_buffer_is_full(buffer) && writer->has_folder) {
            pthread_mutex_unlock(&writer->lock);
            tb_log_queue_save_now(writer);
            pthread_mutex_lock(&writer->lock);
        }
        if (tb_log_buffer_is_full(buffer))
            finish_buffer(writer);
        piece.size = TB_MIN(left, TB_LOG_BUFFER_SIZE - buffer->bytes.length);
        tb_log_buffer_add(buffer, piece);
    }

    if (writer->has_folder && !writer->is_planned)
        tb_log_queue_save_soon(writer);
    writer->is_planned = true;
    pthread_mutex_unlock(&writer->lock);
}

void tb_log_writer_note_record(struct tb_log_writer *writer, uint64_t size)
{
    pthread_mutex_lock(&writer->lock);
    writer->is_in_record = tb_log_buffer_end(&writer->buffer) == size;
    pthread_mutex_unlock(&writer->lock);
}

void tb_log_writer_close(struct tb_log_writer *writer)
{
    if (!writer)
        return;

    tickbox_scheduler *const scheduler = writer->logs->scheduler;

    pthread_mutex_lock(&writer->lock);
    const bool is_last = --writer->users == 0;

    if (!writer->is_in_record && (writer->has_folder || is_last))
        finish_buffer(writer);
    if (!writer->is_in_record && is_last)
        tb_log_buffer_clear(&writer->buffer);

    const bool has_output = !writer->is_in_record && writer->finished_size > 0;
    const bool needs_disk = writer->has_folder && (has_output || writer->may_have_files);
    pthread_mutex_unlock(&writer->lock);

    if (needs_disk)
        tb_log_queue_save_now(writer);

    tb_lock(scheduler);
    if (has_output && is_last && !writer->has_folder)
        tb_log_queue_retain(writer);
    tb_log_writer_release(writer);
    tb_unlock(scheduler);
}

/* ---- Reading ------------------------------------------------------------------------------- */

static bool add_copy(struct tb_link *copies, const struct tb_log_buffer *buffer)
{
    struct tb_log_buffer *const copy = tb_log_buffer_copy(buffer);

    if (copy)
        tb_list_append(copies, &copy->link);
    return copy != NULL;
}

/* A visitor gets copies, so that it cannot hold up the run. Those before `offset` are left out. */
static int copy_buffers(struct tb_logs *logs, const char *name, uint64_t offset,
                        struct tb_link *copies)
{
    bool is_whole = true;

    tb_list_init(copies);
    tb_lock(logs->scheduler);
    struct tb_log_writer *const writer = find_writer(logs, name);

    if (writer)
        writer->references++;
    tb_unlock(logs->scheduler);
    if (!writer)
        return 0;

    pthread_mutex_lock(&writer->lock);
    TB_LIST_EACH (link, &writer->finished) {
        if (tb_log_buffer_end(tb_log_buffer_at(link)) > offset)
            is_whole &= add_copy(copies, tb_log_buffer_at(link));
    }
    is_whole &= add_copy(copies, &writer->buffer);
    pthread_mutex_unlock(&writer->lock);

    tb_lock(logs->scheduler);
    tb_log_writer_release(writer);
    tb_unlock(logs->scheduler);
    return is_whole ? 0 : -ENOMEM;
}

static int read_log(struct tb_logs *logs, const char *folder, const char *job, unsigned attempt,
                    uint64_t base, struct tb_log_reader *reader)
{
    const struct tb_log_name name = tb_log_name_of(job, reader->cursor->run);
    struct tb_link copies;

    /* The files are read after the copies are made, so they have all that comes before those. */
    int result =
        copy_buffers(logs, name.text, TB_MAX(reader->cursor->offset, base) - base, &copies);

    if (result == 0 && folder)
        result = tb_log_files_read(folder, name.text, reader);

    TB_LIST_EACH (link, &copies) {
        if (result >= 0)
            tb_log_buffer_show(tb_log_buffer_at(link), base, attempt, reader);
        free(tb_log_buffer_at(link));
    }
    return result;
}

int tb_log_read(struct tb_logs *logs, const char *folder, const char *job,
                struct tb_log_reader *reader)
{
    return tb_log_folder_hangs(&logs->folder) ? -ETIMEDOUT
                                              : read_log(logs, folder, job, 0, 0, reader);
}

int tb_log_read_memory(struct tb_logs *logs, const char *job, unsigned attempt, uint64_t base,
                       struct tb_log_reader *reader)
{
    return read_log(logs, NULL, job, attempt, base, reader);
}
