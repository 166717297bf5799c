/* Collecting a run's output, and passing it on to the files. */
#include "runlog/log_writer.h"

#include "util/arena.h"
#include "util/error.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

#define SAVE_DELAY TICKBOX_SECOND

enum {
    MOST_OUTPUT = 64 << 20, /* of one run */
    MOST_PIECES = 1024,     /* in memory */
    HEADER_ALLOWANCE = 64,  /* what a piece may take on the disk besides its bytes */
};

/* The output that is not in a file yet. */
struct buffer {
    uint64_t offset;
    struct tb_text bytes;
    struct tb_array pieces; /* of tickbox_log_piece, without their `bytes` */
};

struct tb_log_writer {
    struct tb_logs *logs;
    struct tb_log_name name;
    bool has_folder; /* when it was opened */

    /* The scheduler's lock guards these. */
    struct tb_entry entry;
    struct tb_link link; /* among the unsaved */
    tb_elapsed due;
    size_t references;

    pthread_mutex_t lock; /* guards the rest, and is held while the files are written */
    struct buffer buffer;
    struct tb_log_end end;
    bool knows_end;
    bool is_planned;   /* its buffer will be written in the background */
    bool is_in_record; /* all of it */
};

static void free_buffer(struct buffer *buffer)
{
    tb_text_free(&buffer->bytes);
    tb_array_free(&buffer->pieces);
}

static void empty_buffer(struct buffer *buffer)
{
    buffer->offset += buffer->bytes.length;
    buffer->pieces.count = 0;
    tb_text_reset(&buffer->bytes);
}

/* ---- Writing; the writer's lock is held ---------------------------------------------------- */

static void find_end(struct tb_log_writer *writer, const char *folder)
{
    if (writer->knows_end)
        return;
    writer->end = tb_log_files_resume(folder, writer->name.text);
    writer->buffer.offset += writer->end.offset;
    writer->knows_end = true;
}

/* After a failure the output stays in memory, for another try. */
static void save(struct tb_log_writer *writer)
{
    struct tb_logs *const logs = writer->logs;
    struct buffer *const buffer = &writer->buffer;
    struct tb_log_settings settings;
    tickbox_error error;

    if (buffer->pieces.count == 0 || writer->is_in_record || !writer->has_folder ||
        !tb_logs_get_settings(logs, &settings))
        return;

    const tickbox_instant now = tickbox_scheduler_now(logs->scheduler);
    const size_t size = buffer->bytes.length + buffer->pieces.count * HEADER_ALLOWANCE;
    int result = tb_log_folder_make_room(&logs->folder, &settings, (int64_t)size, now, &error);

    if (result == 0) {
        find_end(writer, settings.folder);

        const struct tb_log_batch batch = {buffer->offset, buffer->bytes.bytes,
                                           buffer->pieces.elements, buffer->pieces.count, now};

        result = tb_log_files_append(settings.folder, writer->name.text, &writer->end,
                                     (uint64_t)TB_MIN(settings.max_size / 2, MOST_OUTPUT), &batch);
        if (result < 0)
            tb_error_set(&error, "%s", strerror(-result));
        else
            empty_buffer(buffer);
    }
    tb_logs_note_write(logs, settings.folder, result < 0 ? error.message : NULL);
}

static void plan_save(struct tb_log_writer *writer)
{
    struct tb_logs *const logs = writer->logs;

    tb_lock(logs->scheduler);
    writer->due = tb_now(logs->scheduler) + SAVE_DELAY;
    tb_list_append(&logs->unsaved, &writer->link);
    tb_logs_plan_work(logs, writer->due);
    tb_unlock(logs->scheduler);
    writer->is_planned = true;
}

/* Without memory, all of the buffer becomes a gap. */
static void add_to_buffer(struct buffer *buffer, tickbox_log_piece piece)
{
    const uint64_t end = buffer->offset + buffer->bytes.length + piece.size;
    const size_t count = buffer->pieces.count;
    tickbox_log_piece *last =
        count ? (tickbox_log_piece *)buffer->pieces.elements + count - 1 : NULL;

    if (!last || last->stream != piece.stream || last->attempt != piece.attempt) {
        last = tb_array_add(&buffer->pieces, sizeof *last);
        if (last)
            *last = (tickbox_log_piece){.stream = piece.stream, .attempt = piece.attempt};
    }

    tb_text_add_bytes(&buffer->bytes, piece.bytes, (size_t)piece.size);
    if (last && !buffer->bytes.failed) {
        last->size += piece.size;
    } else {
        free_buffer(buffer);
        *buffer = (struct buffer){.offset = end};
    }
}

void tb_log_writer_add(struct tb_log_writer *writer, tickbox_log_piece piece)
{
    struct buffer *const buffer = &writer->buffer;

    pthread_mutex_lock(&writer->lock);
    writer->is_in_record = false;
    for (uint64_t left = piece.size; left > 0; left -= piece.size, piece.bytes += piece.size) {
        if (buffer->bytes.length == TB_LOG_BUFFER_SIZE || buffer->pieces.count == MOST_PIECES) {
            save(writer);
            empty_buffer(buffer);
        }
        piece.size = TB_MIN(left, TB_LOG_BUFFER_SIZE - buffer->bytes.length);
        add_to_buffer(buffer, piece);
    }
    if (writer->has_folder && !writer->is_planned)
        plan_save(writer);
    pthread_mutex_unlock(&writer->lock);
}

void tb_log_writer_note_record(struct tb_log_writer *writer, uint64_t size)
{
    pthread_mutex_lock(&writer->lock);
    writer->is_in_record = writer->buffer.offset + writer->buffer.bytes.length == size;
    pthread_mutex_unlock(&writer->lock);
}

/* ---- References ---------------------------------------------------------------------------- */

/* The scheduler's lock is held. */
static struct tb_log_writer *find_writer(const struct tb_logs *logs, const char *name)
{
    struct tb_entry *const entry = tb_table_find(&logs->writers, name);
    struct tb_log_writer *const writer =
        entry ? TB_CONTAINER(entry, struct tb_log_writer, entry) : NULL;

    if (writer)
        writer->references++;
    return writer;
}

/* The same. */
static struct tb_log_writer *new_writer(struct tb_logs *logs, const struct tb_log_name *name)
{
    struct tb_log_writer *const writer = malloc(sizeof *writer);

    if (!writer)
        return NULL;
    *writer = (struct tb_log_writer){
        .logs = logs,
        .name = *name,
        .has_folder = *logs->settings.folder != '\0',
        .references = 1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    tb_list_init(&writer->link);
    tb_table_add(&logs->writers, &writer->entry, writer->name.text);
    return writer;
}

struct tb_log_writer *tb_log_writer_open(struct tb_logs *logs, const char *job, const char *id,
                                         bool continues)
{
    const struct tb_log_name name = tb_log_name_of(job, id);
    struct tb_log_settings settings;

    tb_lock(logs->scheduler);
    struct tb_log_writer *writer = find_writer(logs, name.text);

    if (!writer)
        writer = new_writer(logs, &name);
    tb_unlock(logs->scheduler);

    if (writer && continues && tb_logs_get_settings(logs, &settings)) {
        pthread_mutex_lock(&writer->lock);
        find_end(writer, settings.folder);
        pthread_mutex_unlock(&writer->lock);
    }
    return writer;
}

static void release(struct tb_log_writer *writer)
{
    struct tb_logs *const logs = writer->logs;
    struct tb_log_settings settings;

    tb_lock(logs->scheduler);
    const bool is_last = --writer->references == 0;

    if (is_last) {
        tb_table_remove(&logs->writers, &writer->entry);
        tb_list_remove(&writer->link);
    }
    tb_unlock(logs->scheduler);
    if (!is_last)
        return;

    /* A slow run's output was written in case the scheduler died. */
    if (writer->is_in_record && writer->knows_end && tb_logs_get_settings(logs, &settings))
        tb_log_files_remove(settings.folder, writer->name.text);
    free_buffer(&writer->buffer);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

void tb_log_writer_close(struct tb_log_writer *writer)
{
    if (!writer)
        return;

    pthread_mutex_lock(&writer->lock);
    save(writer);
    pthread_mutex_unlock(&writer->lock);
    release(writer);
}

tb_elapsed tb_log_writers_first_due(const struct tb_logs *logs)
{
    if (tb_list_is_empty(&logs->unsaved))
        return TICKBOX_NEVER;
    return TB_CONTAINER(logs->unsaved.next, struct tb_log_writer, link)->due;
}

tb_elapsed tb_log_writers_save_due(struct tb_logs *logs)
{
    while (tb_log_writers_first_due(logs) <= tb_now(logs->scheduler)) {
        struct tb_log_writer *const writer =
            TB_CONTAINER(tb_list_take(&logs->unsaved), struct tb_log_writer, link);

        writer->references++;
        tb_unlock(logs->scheduler);

        pthread_mutex_lock(&writer->lock);
        writer->is_planned = false;
        save(writer);
        pthread_mutex_unlock(&writer->lock);
        release(writer);
        tb_lock(logs->scheduler);
    }
    return tb_log_writers_first_due(logs);
}

/* ---- Reading ------------------------------------------------------------------------------- */

/* A visitor gets a copy, so that it cannot hold up the run. Returns false without memory. */
static bool copy_buffer(struct tb_logs *logs, const char *name, struct buffer *copy)
{
    tb_lock(logs->scheduler);
    struct tb_log_writer *const writer = find_writer(logs, name);
    tb_unlock(logs->scheduler);

    if (!writer)
        return true;

    pthread_mutex_lock(&writer->lock);
    const struct buffer *const buffer = &writer->buffer;
    const char *bytes = buffer->bytes.bytes;

    copy->offset = buffer->offset;
    for (size_t i = 0; i < buffer->pieces.count; i++) {
        tickbox_log_piece piece = ((const tickbox_log_piece *)buffer->pieces.elements)[i];

        piece.bytes = bytes;
        bytes += piece.size;
        add_to_buffer(copy, piece);
    }

    const bool is_whole = copy->offset == buffer->offset;
    pthread_mutex_unlock(&writer->lock);

    release(writer);
    return is_whole;
}

int tb_log_read(struct tb_logs *logs, const char *folder, const char *job, uint64_t base,
                struct tb_log_reader *reader)
{
    const struct tb_log_name name = tb_log_name_of(job, reader->cursor->run);
    struct buffer copy = {0};
    uint64_t done = 0;

    /* The files are read after the copy is made, so they have all that comes before it. */
    int result = copy_buffer(logs, name.text, &copy) ? 0 : -ENOMEM;

    if (result == 0 && *folder)
        result = tb_log_files_read(folder, name.text, reader);

    for (size_t i = 0; result >= 0 && i < copy.pieces.count; i++) {
        tickbox_log_piece piece = ((const tickbox_log_piece *)copy.pieces.elements)[i];

        piece.bytes = copy.bytes.bytes + done;
        tb_log_reader_offer(reader, base + copy.offset + done, piece);
        done += piece.size;
    }
    free_buffer(&copy);
    return result;
}
