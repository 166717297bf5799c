/* Reading a plugin's file, and making sure that dlopen will survive it. */
#include "plugin/file.h"

#include "util/basics.h"
#include "util/error.h"
#include "util/hash.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef ElfW(Ehdr) file_header;
typedef ElfW(Phdr) segment_header;
typedef ElfW(Shdr) section_header;

enum { MAX_FILE_SIZE = 1 << 30 };

static bool read_at(const struct tb_plugin_file *file, void *part, size_t size, uint64_t offset)
{
    if (offset > file->size || size > file->size - offset)
        return false;
    memcpy(part, (const char *)file->bytes + offset, size);
    return true;
}

/* dlopen maps segments without looking at the file's size, and a page past its end is SIGBUS. */
static bool has_all_segments(const struct tb_plugin_file *file, const file_header *header)
{
    const size_t size = file->size;

    for (size_t i = 0; i < header->e_phnum; i++) {
        segment_header segment;

        if (!read_at(file, &segment, sizeof segment, header->e_phoff + i * sizeof segment))
            return false;
        if (segment.p_type == PT_LOAD &&
            (segment.p_filesz > size || segment.p_offset > size - segment.p_filesz))
            return false;
    }
    return true;
}

/* The sections' table comes last, so it is zeros in a copy whose full size was reserved first. */
static bool has_its_end(const struct tb_plugin_file *file, const file_header *header)
{
    section_header last;

    if (header->e_shnum <= 1)
        return true;
    return read_at(file, &last, sizeof last,
                   header->e_shoff + (header->e_shnum - 1U) * sizeof last) &&
           last.sh_type != SHT_NULL;
}

static int check_contents(const struct tb_plugin_file *file, tickbox_error *error)
{
    const int native_class = sizeof(void *) == sizeof(uint64_t) ? ELFCLASS64 : ELFCLASS32;
    file_header header = {0};
    const bool has_header = file->size >= sizeof header;

    memcpy(&header, file->bytes, TB_MIN(file->size, sizeof header));
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return tb_fail(error, -ENOEXEC, "not a plugin: the file is no shared object");
    if (has_header && header.e_ident[EI_CLASS] != native_class)
        return tb_fail(error, -ENOEXEC, "the file was built for another architecture");
    if (!has_header || !has_all_segments(file, &header) || !has_its_end(file, &header))
        return tb_fail(error, -ENOEXEC, "the file is truncated, or is still being copied");
    return 0;
}

/* Root must not run code that any user could have put there. */
static int check_writers(const char *path, mode_t mode, tickbox_error *error)
{
    char real[PATH_MAX];
    struct stat status;

    if (geteuid() != 0)
        return 0;
    if (mode & S_IWOTH)
        return tb_fail(error, -EPERM, "refusing, as root, a world-writable plugin (chmod o-w)");

    const char *const folder = realpath(path, real) ? dirname(real) : NULL;
    if (folder && stat(folder, &status) == 0 && (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
        return tb_fail(error, -EPERM,
                       "refusing, as root, a plugin in the world-writable folder %s (chmod o-w)",
                       folder);
    return 0;
}

static int refuse_unreadable(tickbox_error *error)
{
    const int code = tb_errno();

    tb_error_set_system(error, code, "cannot read the plugin");
    return code;
}

static tickbox_instant modified(const struct stat *status)
{
    const int64_t seconds =
        TB_MIN(TB_MAX(status->st_mtim.tv_sec, 0), INT64_MAX / TICKBOX_SECOND - 1);

    return seconds * TICKBOX_SECOND + status->st_mtim.tv_nsec;
}

/* The file is read and not mapped, since a mapped file that is cut short raises SIGBUS. */
static int read_contents(int fd, const struct stat *before, struct tb_plugin_file *file,
                         tickbox_error *error)
{
    const size_t size = (size_t)before->st_size;
    char *const bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct stat after;
    size_t done = 0;

    if (bytes == MAP_FAILED)
        return tb_fail_memory(error);
    *file = (struct tb_plugin_file){.bytes = bytes, .size = size, .modified = modified(before)};

    for (ssize_t length = 1; done < size && length != 0;) {
        length = read(fd, bytes + done, size - done);
        if (length < 0 && errno != EINTR)
            return refuse_unreadable(error);
        done += (size_t)TB_MAX(length, 0);
    }
    if (fstat(fd, &after) < 0)
        return refuse_unreadable(error);
    if (done < size || after.st_size != before->st_size || modified(&after) != file->modified)
        return tb_fail(error, -ENOEXEC, "the file is still being copied");
    return 0;
}

static int read_open_file(int fd, const char *path, struct tb_plugin_file *file,
                          tickbox_error *error)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return refuse_unreadable(error);
    if (!S_ISREG(status.st_mode))
        return tb_fail(error, -ENOEXEC, "not a plugin: it is no regular file");
    if (status.st_size == 0)
        return tb_fail(error, -ENOEXEC, "not a plugin: the file is empty");
    if (status.st_size > MAX_FILE_SIZE)
        return tb_fail(error, -EFBIG, "a plugin's file may have at most 1 GiB");

    const int result = check_writers(path, status.st_mode, error);

    return result < 0 ? result : read_contents(fd, &status, file, error);
}

static int identify(const char *path, struct tb_plugin_file *file, tickbox_error *error)
{
    char given[PATH_MAX];
    char folder[PATH_MAX];
    char *place;

    (void)snprintf(given, sizeof given, "%s", path);
    if (!realpath(dirname(given), folder))
        return refuse_unreadable(error);
    if (asprintf(&place, "%s%s", folder[1] ? folder : "", strrchr(path, '/')) < 0)
        return tb_fail_memory(error);
    file->place = place;

    file->version = file->size;
    for (size_t at = 0; at < file->size; at += sizeof(uint64_t)) {
        uint64_t word = 0;

        memcpy(&word, (const char *)file->bytes + at, TB_MIN(sizeof word, file->size - at));
        file->version = tb_hash_number(file->version, word);
    }
    file->identity = tb_hash_text(file->version, place);
    return 0;
}

int tb_plugin_file_read(const char *path, struct tb_plugin_file *file, tickbox_error *error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    *file = (struct tb_plugin_file){0};
    if (fd < 0)
        return refuse_unreadable(error);

    int result = read_open_file(fd, path, file, error);

    (void)close(fd);
    if (result == 0)
        result = check_contents(file, error);
    return result < 0 ? result : identify(path, file, error);
}

void tb_plugin_file_free(struct tb_plugin_file *file)
{
    if (file->bytes)
        (void)munmap(file->bytes, file->size);
    free(file->place);
}
