/* Naming, writing and reading the files of a log. */
#include "runlog/log_files.h"

#include "util/basics.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_SIZE = 64 << 10, LONGEST_HEADER = 64, LONGEST_JOB = 80, DECIMAL = 10 };

enum part { HEAD, OLDER_TAIL, NEWER_TAIL, PARTS };

static const char *const suffixes[PARTS] = {".log", ".log.1", ".log.2"};
static const char *const stream_words[] = {
    [TICKBOX_STREAM_STDOUT] = " out ", [TICKBOX_STREAM_STDERR] = " err "};

/* ---- Names --------------------------------------------------------------------------------- */

struct tb_log_name tb_log_name_of(const char *job, const char *id)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    const size_t length = TB_MIN(strspn(job, plain), (size_t)LONGEST_JOB);
    struct tb_log_name name;
    char *end = mempcpy(name.text, job, length);

    /* A hash stands for the rest of a name that is long, or has other characters. */
    if (job[length])
        end += sprintf(end, "+%016" PRIx64, tb_hash_text(0, job));
    *end++ = '.';
    *(char *)mempcpy(end, id, strnlen(id, TB_RUN_ID_DIGITS + 1)) = '\0';
    return name;
}

bool tb_log_name_of_file(const char *file, struct tb_log_name *name)
{
    const char *const dot = strchr(file, '.');

    if (!dot || strspn(dot + 1, "0123456789abcdef") != TB_RUN_ID_DIGITS)
        return false;

    const size_t length = (size_t)(dot - file) + 1 + TB_RUN_ID_DIGITS;

    for (enum part part = HEAD; part < PARTS && length < sizeof name->text; part++) {
        if (strcmp(file + length, suffixes[part]) == 0) {
            *(char *)mempcpy(name->text, file, length) = '\0';
            return true;
        }
    }
    return false;
}

struct path {
    char text[PATH_MAX + TB_LOG_NAME_SIZE + sizeof "/.log.1"];
};

static struct path path_of(const char *folder, const char *name, enum part part)
{
    struct path path;

    (void)snprintf(path.text, sizeof path.text, "%s/%s%s", folder, name, suffixes[part]);
    return path;
}

struct file {
    int fd; /* or a negated errno value */
    off_t size;
};

/* Output is written to nothing but a plain file of this user's own. */
static struct file open_part(const char *folder, const char *name, enum part part, int flags)
{
    const int fd = open(path_of(folder, name, part).text,
                        flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
    struct stat status;

    if (fd < 0)
        return (struct file){tb_errno(), 0};
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        (flags == O_RDONLY || (status.st_uid == geteuid() && status.st_nlink <= 1)))
        return (struct file){fd, status.st_size};

    (void)close(fd);
    return (struct file){-EPERM, 0};
}

void tb_log_files_remove(const char *folder, const char *name)
{
    for (enum part part = HEAD; part < PARTS; part++)
        (void)unlink(path_of(folder, name, part).text);
}

/* ---- Reading ------------------------------------------------------------------------------- */

struct block {
    size_t length;
    size_t parsed;
    char bytes[BLOCK_SIZE + 1];
};

static int read_block(int fd, off_t index, size_t most, struct block *block)
{
    const ssize_t length = TEMP_FAILURE_RETRY(pread(fd, block->bytes, most, index * BLOCK_SIZE));

    block->length = length < 0 ? 0 : (size_t)length;
    block->parsed = 0;
    block->bytes[block->length] = '\0';
    return length < 0 ? tb_errno() : 0;
}

/* Returns false at the end of the block, and at a piece that is damaged or not all there. */
static bool next_piece(struct block *block, uint64_t *offset, tickbox_log_piece *piece)
{
    char *next = block->bytes + block->parsed;

    if (*next != '@')
        return false;
    *offset = strtoull(next + 1, &next, DECIMAL);
    piece->attempt = (unsigned)strtoul(next, &next, DECIMAL);
    piece->stream = next[0] && next[1] == 'e' ? TICKBOX_STREAM_STDERR : TICKBOX_STREAM_STDOUT;

    const char *const word = stream_words[piece->stream];

    if (strncmp(next, word, strlen(word)) != 0 || piece->attempt == 0 || *offset > INT64_MAX)
        return false;
    piece->size = strtoull(next + strlen(word), &next, DECIMAL);
    if (*next++ != '\n' || piece->size == 0 ||
        piece->size > (size_t)(block->bytes + block->length - next))
        return false;

    piece->bytes = next;
    block->parsed = (size_t)(next - block->bytes) + (size_t)piece->size;
    return true;
}

/* The offset with which a block begins, or the greatest one if that cannot be told. */
static uint64_t first_offset(int fd, off_t index, struct block *block)
{
    if (read_block(fd, index, LONGEST_HEADER, block) < 0 || block->bytes[0] != '@' ||
        !strchr(block->bytes, ' '))
        return UINT64_MAX;
    return strtoull(block->bytes + 1, NULL, DECIMAL);
}

static int read_part(struct file file, struct block *block, struct tb_log_reader *reader)
{
    const off_t count = (file.size + BLOCK_SIZE - 1) / BLOCK_SIZE;
    off_t index = 0;
    int result = 0;

    for (off_t beyond = count; beyond - index > 1;) {
        const off_t middle = index + (beyond - index) / 2;

        if (first_offset(file.fd, middle, block) <= reader->cursor->offset)
            index = middle;
        else
            beyond = middle;
    }

    for (; result == 0 && index < count && reader->room > 0; index++) {
        tickbox_log_piece piece;
        uint64_t offset;

        result = read_block(file.fd, index, BLOCK_SIZE, block);
        while (next_piece(block, &offset, &piece))
            tb_log_reader_offer(reader, offset, piece);
    }
    return result;
}

int tb_log_files_read(const char *folder, const char *name, struct tb_log_reader *reader)
{
    struct block *const block = malloc(sizeof *block);
    struct file files[PARTS];
    int result = 0;

    if (!block)
        return -ENOMEM;

    /* The newest is opened first, so that a writer that moves on meanwhile leaves no false gap. */
    for (size_t part = PARTS; part-- > 0;)
        files[part] = open_part(folder, name, (enum part)part, O_RDONLY);

    for (enum part part = HEAD; part < PARTS; part++) {
        const int fd = files[part].fd;

        if (result >= 0 && fd != -ENOENT && fd != -ENOTDIR) {
            result = fd < 0 ? fd : read_part(files[part], block, reader);
            result = result < 0 ? result : true;
        }
        if (fd >= 0)
            (void)close(fd);
    }
    free(block);
    return result;
}

/* ---- Writing ------------------------------------------------------------------------------- */

/* Returns the offset after the file's last whole piece, and cuts the file there. */
static uint64_t cut_after_last_piece(struct file file, struct block *block)
{
    uint64_t end = 0;

    for (off_t index = (file.size + BLOCK_SIZE - 1) / BLOCK_SIZE; end == 0 && index-- > 0;) {
        tickbox_log_piece piece;
        uint64_t offset;

        if (read_block(file.fd, index, BLOCK_SIZE, block) < 0)
            break;
        while (next_piece(block, &offset, &piece))
            end = offset + piece.size;
        if (ftruncate(file.fd, index * BLOCK_SIZE + (off_t)block->parsed) < 0)
            break;
    }
    return end;
}

struct tb_log_end tb_log_files_resume(const char *folder, const char *name)
{
    struct tb_log_end end = {0};

    for (size_t part = PARTS; end.offset == 0 && part-- > 0;) {
        const struct file file = open_part(folder, name, (enum part)part, O_RDWR);
        struct block *const block = file.fd >= 0 ? malloc(sizeof *block) : NULL;

        if (block) {
            end.offset = cut_after_last_piece(file, block);
            end.part_start = part == OLDER_TAIL ? UINT64_MAX : first_offset(file.fd, 0, block);
            end.part_start = TB_MIN(end.part_start, end.offset);
            end.is_past_head = part != HEAD && end.offset > 0;
        }
        free(block);
        if (file.fd >= 0)
            (void)close(file.fd);
    }
    return end;
}

/* Makes the bytes that the batch adds to a file of `size` bytes. */
static void lay_out(const struct tb_log_batch *batch, off_t size, struct tb_text *text)
{
    uint64_t done = 0;

    for (const tickbox_log_piece *piece = batch->pieces; piece < batch->pieces + batch->count;
         piece++) {
        for (uint64_t left = piece->size; left > 0 && !text->failed;) {
            const size_t room = BLOCK_SIZE - ((size_t)size + text->length) % BLOCK_SIZE;

            if (room <= LONGEST_HEADER) {
                tb_text_format(text, "%*s", (int)room, "\n");
                continue;
            }

            const uint64_t taken = TB_MIN(left, room - LONGEST_HEADER);

            tb_text_format(text, "@%" PRIu64 " %u%s%" PRIu64 "\n", batch->offset + done,
                           piece->attempt, stream_words[piece->stream], taken);
            tb_text_add_bytes(text, batch->bytes + done, (size_t)taken);
            done += taken;
            left -= taken;
        }
    }
}

static int write_all(struct file file, const struct tb_text *text)
{
    for (size_t done = 0; done < text->length;) {
        const ssize_t count = TEMP_FAILURE_RETRY(
            pwrite(file.fd, text->bytes + done, text->length - done, file.size + (off_t)done));

        if (count <= 0) {
            const int failure = count < 0 ? tb_errno() : -ENOSPC;

            return ftruncate(file.fd, file.size) < 0 ? -EIO : failure;
        }
        done += (size_t)count;
    }
    return 0;
}

/* The head takes half of `most`, and each of the two other files a quarter. */
static int rotate(const char *folder, const char *name, struct tb_log_end *end, uint64_t most)
{
    if (end->offset - end->part_start < (end->is_past_head ? most / 4 : most / 2))
        return 0;

    if (end->is_past_head &&
        rename(path_of(folder, name, NEWER_TAIL).text, path_of(folder, name, OLDER_TAIL).text) <
            0 &&
        errno != ENOENT)
        return tb_errno();
    end->is_past_head = true;
    end->part_start = end->offset;
    return 0;
}

int tb_log_files_append(const char *folder, const char *name, struct tb_log_end *end, uint64_t most,
                        const struct tb_log_batch *batch)
{
    const struct timespec time = {batch->time / TICKBOX_SECOND,
                                  (long)(batch->time % TICKBOX_SECOND)};
    struct tb_text text = {0};

    /* Output that was lost takes no room. */
    end->part_start += batch->offset - end->offset;
    end->offset = batch->offset;

    int result = rotate(folder, name, end, most);
    if (result < 0)
        return result;

    const struct file file =
        open_part(folder, name, end->is_past_head ? NEWER_TAIL : HEAD, O_WRONLY | O_CREAT);
    if (file.fd < 0)
        return file.fd;

    lay_out(batch, file.size, &text);
    result = text.failed ? -ENOMEM : write_all(file, &text);
    tb_text_free(&text);

    /* A file's age is measured on the scheduler's clock. The system's will do if this fails. */
    (void)futimens(file.fd, (const struct timespec[]){time, time});
    if (close(file.fd) < 0 && result == 0)
        result = tb_errno();

    for (size_t i = 0; result == 0 && i < batch->count; i++)
        end->offset += batch->pieces[i].size;
    return result;
}
