/* Loading one plugin file, after making sure that dlopen will survive it. */
#include "plugin/loader.h"

#include "util/error.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef ElfW(Ehdr) file_header;
typedef ElfW(Phdr) segment_header;
typedef ElfW(Shdr) section_header;

static bool read_at(int file, void *part, size_t size, uint64_t offset)
{
    return offset <= INT64_MAX && pread(file, part, size, (off_t)offset) == (ssize_t)size;
}

/* dlopen maps segments without looking at the file's size, and a page past its end is SIGBUS. */
static bool has_all_segments(int file, const file_header *header, uint64_t size)
{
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
static bool has_its_end(int file, const file_header *header)
{
    section_header last;

    if (header->e_shnum <= 1)
        return true;
    return read_at(file, &last, sizeof last,
                   header->e_shoff + (header->e_shnum - 1U) * sizeof last) &&
           last.sh_type != SHT_NULL;
}

static int check_contents(int file, uint64_t size, tickbox_error *error)
{
    const int native_class = sizeof(void *) == sizeof(uint64_t) ? ELFCLASS64 : ELFCLASS32;
    file_header header = {0};

    if (size == 0)
        return tb_fail(error, -ENOEXEC, "not a plugin: the file is empty");

    const bool has_header = read_at(file, &header, sizeof header, 0);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return tb_fail(error, -ENOEXEC, "not a plugin: the file is no shared object");
    if (has_header && header.e_ident[EI_CLASS] != native_class)
        return tb_fail(error, -ENOEXEC, "the file was built for another architecture");
    if (!has_header || !has_all_segments(file, &header, size) || !has_its_end(file, &header))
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

static int check_file(const char *path, tickbox_error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    int result;

    if (file < 0 || fstat(file, &status) != 0) {
        result = tb_errno();
        tb_error_set_system(error, result, "cannot read the plugin");
    } else if (!S_ISREG(status.st_mode)) {
        result = tb_fail(error, -ENOEXEC, "not a plugin: it is no regular file");
    } else {
        result = check_writers(path, status.st_mode, error);
        if (result == 0)
            result = check_contents(file, (uint64_t)status.st_size, error);
    }

    if (file >= 0)
        (void)close(file);
    return result;
}

/* What dlopen has to say, without the path that it tends to begin with. */
static const char *linker_complaint(const char *path)
{
    const char *const complaint = dlerror();
    const size_t length = strlen(path);

    if (!complaint)
        return "the dynamic linker gives no reason";
    if (strncmp(complaint, path, length) == 0 && strncmp(complaint + length, ": ", 2) == 0)
        return complaint + length + 2;
    return complaint;
}

static int map(const char *path, const tickbox_plugin **descriptor, tickbox_error *error)
{
    const tickbox_plugin *(*describe)(void);

    /* Never unmapped: a plugin may have left threads, thread keys or exit handlers behind. */
    void *const library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return tb_fail(error, -ENOEXEC, "cannot load the plugin: %s", linker_complaint(path));

    void *const symbol = dlsym(library, "tickbox_plugin_describe");
    (void)dlclose(library);
    if (!symbol)
        return tb_fail(error, -ENOEXEC, "not a plugin: it does not export tickbox_plugin_describe");

    memcpy((void *)&describe, (const void *)&symbol, sizeof describe);
    *descriptor = describe();
    return tb_descriptor_check(*descriptor, error);
}

int tb_plugin_load(const char *path, const tickbox_plugin **descriptor, tickbox_error *error)
{
    int result = check_file(path, error);

    if (result == 0)
        result = map(path, descriptor, error);
    if (result < 0)
        tb_error_prefix(error, "%s", path);
    return result;
}
