/* Opening configuration files, and following `include`. */
#include "config/syntax/files.h"

#include "config/syntax/lines.h"
#include "util/error.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char WILDCARDS[] = "*?[";

struct reading {
    struct tb_source *main;
    tb_section_visitor *visit;
    void *argument;
    struct tb_report *report;
    void *seen; /* a tsearch() tree of the files so far, as "DEVICE:INODE" */
    unsigned files;
    unsigned depth;
};

struct file {
    struct reading *reading;
    struct tb_section *scheduler; /* a reference to the one that has `include`, or NULL */
};

static bool read_file(struct reading *reading, struct tb_source *source, struct tb_place named_at,
                      bool by_wildcard);

static int compare_identities(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Returns 1 for a file that is new, 0 for one that was seen before, or -ENOMEM. */
static int remember(struct reading *reading, const struct stat *status)
{
    char *identity;

    if (asprintf(&identity, "%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino) < 0)
        return -ENOMEM;

    char *const *const kept = tsearch(identity, &reading->seen, compare_identities);
    if (kept && *kept == identity)
        return 1;
    free(identity);
    return kept ? 0 : -ENOMEM;
}

/* It may be a pipe, as in `check -c <(generate)`. */
static int admit_main(struct reading *reading, int file, const struct stat *status,
                      tickbox_error *error)
{
    const int result = tb_check_main_writers(status, reading->main->folder, error);

    if (result < 0)
        return result;

    reading->main->trusted = tb_trusted_of(file, reading->main->folder);
    return remember(reading, status);
}

static int admit_included(struct reading *reading, int file, const struct stat *status,
                          tickbox_error *error)
{
    struct stat null;

    /* A link to /dev/null is the usual way to turn off one file of a folder. */
    if (S_ISCHR(status->st_mode) && stat("/dev/null", &null) == 0 &&
        null.st_rdev == status->st_rdev)
        return 1;
    if (!S_ISREG(status->st_mode))
        return tb_fail(error, -EINVAL, "it is a %s, not a regular file",
                       S_ISFIFO(status->st_mode) ? "FIFO" : "device");

    const int result = tb_check_included_writers(&reading->main->trusted, file, error);
    return result < 0 ? result : remember(reading, status);
}

/* Returns 1 for a file that may be read, 0 for one that has been, or what is wrong with it. */
static int admit(struct reading *reading, FILE *stream, bool is_main, tickbox_error *error)
{
    struct stat status;

    if (!stream || fstat(fileno(stream), &status) < 0) {
        const int code = tb_errno();

        tb_error_set_system(error, code, "cannot read the file");
        return code;
    }
    if (S_ISDIR(status.st_mode))
        return tb_fail(error, -EINVAL, "it is a directory, not a file%s",
                       is_main ? "" : "; for the files in it, add /*.ini");
    return (is_main ? admit_main : admit_included)(reading, fileno(stream), &status, error);
}

/* Opening a FIFO would wait for a writer. Gives NULL and sets errno, as fopen() does. */
static FILE *open_without_waiting(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    FILE *const stream = file < 0 ? NULL : fdopen(file, "r");

    if (file >= 0 && !stream) {
        (void)close(file);
        errno = ENOMEM;
    }
    return stream;
}

static void include_file(struct reading *reading, const char *path, struct tb_place place,
                         bool by_wildcard)
{
    struct tb_source *const source = tb_source_for_file(path, ++reading->files);

    if (source)
        read_file(reading, source, place, by_wildcard);
    else
        tb_report_no_memory(reading->report);
    tb_source_unref(source);
}

/* Adds `path` as seen from the working directory. In a pattern, the folder's wildcards are not. */
static void add_beside(const struct tb_source *source, const char *path, bool is_pattern,
                       struct tb_text *text)
{
    const char *const slash = *path == '/' ? NULL : strrchr(source->name, '/');

    for (const char *letter = source->name; slash && letter <= slash; letter++) {
        if (is_pattern && (strchr(WILDCARDS, *letter) || *letter == '\\'))
            tb_text_add(text, "\\");
        tb_text_add_bytes(text, letter, 1);
    }
    tb_text_add(text, path);
}

/* An empty folder is usual, but one that is not there is more likely a slip. */
static void warn_of_missing_folder(struct reading *reading, char *pattern, struct tb_place place)
{
    struct tb_text folder = {0};

    pattern[strcspn(pattern, WILDCARDS)] = '\0';

    char *const slash = strrchr(pattern, '/');
    if (!slash)
        return;

    slash[1] = '\0';
    add_beside(place.source, pattern, false, &folder);
    if (!folder.failed && access(folder.bytes, F_OK) < 0)
        tb_report_warning(reading->report, place, "include: there is no folder %s", folder.bytes);
    tb_text_free(&folder);
}

static int is_unreadable(const char *folder, int code)
{
    (void)folder;
    return code != ENOENT && code != ENOTDIR;
}

static void include_matches(struct reading *reading, char *typed, const char *pattern,
                            struct tb_place place)
{
    glob_t matches = {0};
    const int result = glob(pattern, 0, is_unreadable, &matches);

    if (result == GLOB_NOSPACE)
        tb_report_no_memory(reading->report);
    else if (result == GLOB_NOMATCH)
        warn_of_missing_folder(reading, typed, place);
    else if (result != 0)
        tb_report_error(reading->report, place, "include: cannot list the folder of %s", pattern);

    for (size_t i = 0; result == 0 && i < matches.gl_pathc; i++)
        include_file(reading, matches.gl_pathv[i], place, true);
    globfree(&matches);
}

static void include_one(struct reading *reading, char *typed, struct tb_place place)
{
    const bool is_pattern = strpbrk(typed, WILDCARDS) != NULL;
    struct tb_text path = {0};

    add_beside(place.source, typed, is_pattern, &path);
    if (path.failed)
        tb_report_no_memory(reading->report);
    else if (is_pattern)
        include_matches(reading, typed, path.bytes, place);
    else
        include_file(reading, path.bytes, place, false);
    tb_text_free(&path);
}

static void include(struct reading *reading, const struct tb_setting *setting)
{
    if (reading->depth == TB_MAX_INCLUDE_DEPTH) {
        tb_report_error(reading->report, setting->place, "include: more than %d files deep",
                        TB_MAX_INCLUDE_DEPTH);
        return;
    }

    char *const list = strdup(setting->value);
    if (!list)
        tb_report_no_memory(reading->report);

    reading->depth++;
    for (char *rest = list, *item; (item = strsep(&rest, ","));) {
        item = tb_trim(item);
        if (*item != '\0')
            include_one(reading, item, setting->place);
    }
    reading->depth--;
    free(list);
}

static void take_section(struct tb_section *section, void *argument)
{
    struct file *const file = argument;

    if (section->kind == TB_SECTION_SCHEDULER && !file->scheduler &&
        tb_section_find(section, "include"))
        file->scheduler = tb_section_ref(section);
    file->reading->visit(section, file->reading->argument);
}

/* `named_at` is all zero for the main file. */
static bool read_file(struct reading *reading, struct tb_source *source, struct tb_place named_at,
                      bool by_wildcard)
{
    struct file file = {reading, NULL};
    tickbox_error error;
    const bool is_main = source == reading->main;
    FILE *const stream = is_main ? fopen(source->name, "re") : open_without_waiting(source->name);
    const int result = admit(reading, stream, is_main, &error);

    /* A pattern such as *.ini may well match the very file that it stands in. */
    if (result > 0)
        tb_ini_read(stream, source, take_section, &file, reading->report);
    else if (result == -ENOMEM)
        tb_report_no_memory(reading->report);
    else if (result < 0)
        tb_report_error(reading->report, named_at, "%s%s: %s", named_at.source ? "include: " : "",
                        source->name, error.message);
    else if (!by_wildcard)
        tb_report_error(reading->report, named_at,
                        "include: %s has been read already; is there a cycle of includes?",
                        source->name);
    if (stream)
        fclose(stream);

    if (file.scheduler)
        include(reading, tb_section_find(file.scheduler, "include"));
    tb_section_unref(file.scheduler);
    return result > 0;
}

bool tb_files_read(struct tb_source *source, tb_section_visitor *visit, void *argument,
                   struct tb_report *report)
{
    struct reading reading = {
        .main = source, .visit = visit, .argument = argument, .report = report};
    const bool opened = read_file(&reading, source, (struct tb_place){0}, false);

    tdestroy(reading.seen, free);
    return opened;
}
