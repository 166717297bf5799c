/* A bounded queue of lines, and the thread that writes them. */
#include "cli/daemon/async_writer.h"

#include "cli/deadline.h"
#include "util/error.h"
#include "util/threads.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A buffer that a burst has made larger than this is given back. */
enum { KEPT_BYTES = 64 << 10 };

struct tb_async_writer {
    struct tb_async_writer_options options;
    pthread_t thread;
    bool failing; /* the thread's own */

    pthread_mutex_t lock; /* guards the rest; never held during a write */
    pthread_cond_t work;
    pthread_cond_t progress;
    struct tb_text queue;
    uint64_t unwritten; /* lines in the queue or on their way */
    uint64_t gap;       /* lines dropped since the queue was last taken */
    uint64_t dropped;
    bool closing;
};

static uint64_t count_lines(const char *bytes, size_t length)
{
    const char *const end = bytes + length;
    uint64_t count = 0;

    for (; (bytes = memchr(bytes, '\n', (size_t)(end - bytes))); bytes++)
        count++;
    return count;
}

/* Whole lines, in one atomic write if they fit, so that two writers can share a pipe. */
static size_t chunk_length(const char *bytes, size_t length)
{
    const char *end = memrchr(bytes, '\n', TB_MIN(length, (size_t)PIPE_BUF));

    if (!end)
        end = memchr(bytes, '\n', length);
    return end ? (size_t)(end - bytes) + 1 : length;
}

static int write_all(int fd, const char *bytes, size_t length)
{
    struct pollfd writable = {.fd = fd, .events = POLLOUT};

    for (size_t done = 0; done < length;) {
        const ssize_t written = write(fd, bytes + done, length - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            (void)poll(&writable, 1, -1);
        else if (errno != EINTR)
            return tb_errno();
    }
    return 0;
}

static bool write_chunk(struct tb_async_writer *writer, const char *bytes, size_t length)
{
    const int result = write_all(writer->options.fd, bytes, length);

    if (result < 0 && !writer->failing && writer->options.on_failure)
        writer->options.on_failure(result, writer->options.argument);
    writer->failing = result < 0;
    return !writer->failing;
}

static bool write_gap(struct tb_async_writer *writer, uint64_t count)
{
    struct tb_text line = {0};

    writer->options.describe_gap(&line, count, writer->options.argument);

    const bool written = !line.failed && write_chunk(writer, line.bytes, line.length);

    tb_text_free(&line);
    return written;
}

static void settle(struct tb_async_writer *writer, uint64_t lines, uint64_t dropped)
{
    pthread_mutex_lock(&writer->lock);
    writer->unwritten -= lines;
    writer->dropped += dropped;
    pthread_cond_broadcast(&writer->progress);
    pthread_mutex_unlock(&writer->lock);
}

/* `untold` counts missing lines that the reader has not heard of. Returns its new value. */
static uint64_t write_batch(struct tb_async_writer *writer, const struct tb_text *batch,
                            uint64_t untold)
{
    for (size_t done = 0; done < batch->length;) {
        const char *const chunk = batch->bytes + done;
        const size_t length = chunk_length(chunk, batch->length - done);
        const uint64_t lines = count_lines(chunk, length);

        if (untold > 0 && write_gap(writer, untold))
            untold = 0;

        const uint64_t lost = write_chunk(writer, chunk, length) ? 0 : lines;

        settle(writer, lines, lost);
        untold += lost;
        done += length;
    }
    return untold;
}

/* Waits for work, and swaps the queue for the empty `batch`. Returns false at the end. */
static bool take_batch(struct tb_async_writer *writer, struct tb_text *batch, uint64_t *gap)
{
    const struct tb_text empty = *batch;

    pthread_mutex_lock(&writer->lock);
    while (writer->unwritten == 0 && !writer->closing)
        pthread_cond_wait(&writer->work, &writer->lock);

    const bool more = writer->unwritten > 0;

    *batch = writer->queue;
    *gap = writer->gap;
    writer->queue = empty;
    writer->gap = 0;
    pthread_mutex_unlock(&writer->lock);
    return more;
}

static void *pour(void *argument)
{
    struct tb_async_writer *const writer = argument;
    struct tb_text batch = {0};
    uint64_t untold = 0;
    uint64_t gap;

    (void)pthread_setname_np(pthread_self(), "writer");
    while (take_batch(writer, &batch, &gap)) {
        untold = write_batch(writer, &batch, untold) + gap;
        if (gap > 0) {
            untold = write_gap(writer, untold) ? 0 : untold;
            settle(writer, 1, 0);
        }
        if (batch.capacity > KEPT_BYTES)
            tb_text_free(&batch);
        tb_text_reset(&batch);
    }
    tb_text_free(&batch);
    return NULL;
}

int tb_async_writer_new(const struct tb_async_writer_options *options,
                        struct tb_async_writer **writer)
{
    struct tb_async_writer *const made = malloc(sizeof *made);

    if (!made)
        return -ENOMEM;
    *made = (struct tb_async_writer){
        .options = *options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    tb_condition_init(&made->work);
    tb_condition_init(&made->progress);

    const int result = tb_thread_create(&made->thread, pour, made);

    if (result < 0)
        free(made);
    else
        *writer = made;
    return result;
}

void tb_async_writer_free(struct tb_async_writer *writer)
{
    if (!writer)
        return;

    pthread_mutex_lock(&writer->lock);
    writer->closing = true;
    pthread_cond_signal(&writer->work);
    pthread_mutex_unlock(&writer->lock);

    (void)pthread_join(writer->thread, NULL);
    tb_text_free(&writer->queue);
    free(writer);
}

/* The line that will tell of a gap counts as unwritten from the moment that it opens. */
static void widen_gap(struct tb_async_writer *writer, uint64_t count)
{
    writer->unwritten += writer->gap == 0;
    writer->gap += count;
    writer->dropped += count;
}

void tb_async_writer_write(struct tb_async_writer *writer, const struct tb_text *line, bool vital)
{
    const size_t limit = vital ? writer->options.limit : writer->options.limit / 4 * 3;

    pthread_mutex_lock(&writer->lock);

    const bool wanted = !line->failed && writer->queue.length < limit;

    if (wanted)
        tb_text_add_bytes(&writer->queue, line->bytes, line->length);
    if (wanted && !writer->queue.failed)
        writer->unwritten += count_lines(line->bytes, line->length);
    else
        widen_gap(writer, 1);

    pthread_cond_signal(&writer->work);
    pthread_mutex_unlock(&writer->lock);
}

void tb_async_writer_note_gap(struct tb_async_writer *writer, uint64_t count)
{
    if (count == 0)
        return;

    pthread_mutex_lock(&writer->lock);
    widen_gap(writer, count);
    pthread_cond_signal(&writer->work);
    pthread_mutex_unlock(&writer->lock);
}

uint64_t tb_async_writer_dropped(struct tb_async_writer *writer)
{
    pthread_mutex_lock(&writer->lock);

    const uint64_t dropped = writer->dropped;

    pthread_mutex_unlock(&writer->lock);
    return dropped;
}

static bool await_progress(struct tb_async_writer *writer, int64_t deadline)
{
    const struct timespec until = tb_as_timespec(deadline);

    return tb_deadline_left(deadline) > 0 &&
           pthread_cond_timedwait(&writer->progress, &writer->lock, &until) == 0;
}

uint64_t tb_async_writer_drain(struct tb_async_writer *writer, tickbox_duration patience,
                               tickbox_duration limit)
{
    const int64_t end = tb_deadline_in(limit);

    pthread_mutex_lock(&writer->lock);
    while (writer->unwritten > 0) {
        const int64_t stall = tb_deadline_in(patience);

        if (!await_progress(writer, TB_MIN(stall, end)))
            break;
    }

    const uint64_t left = writer->unwritten;

    pthread_mutex_unlock(&writer->lock);
    return left;
}
