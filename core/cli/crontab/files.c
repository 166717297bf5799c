/* Finding the crontabs at a path, and telling from where they lie whose entries they hold. */
#include "cli/crontab/files.h"

#include "cli/crontab/parse.h"
#include "cli/crontab/users.h"
#include "cli/crontab/write.h"
#include "config/syntax/writers.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/hash.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char CRON_PATH[] = "/usr/bin:/bin";
static const char NAME_LETTERS[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";

enum layout {
    LAYOUT_OWN,     /* the entries are those of whoever reads them */
    LAYOUT_SYSTEM,  /* each entry names its user */
    LAYOUT_SPOOL,   /* the file is named after its user */
    LAYOUT_SCRIPTS, /* the file is no crontab */
};

/* The first pattern that matches a file's whole path decides. */
static const struct {
    const char *pattern;
    enum layout layout;
} layouts[] = {
    {"/etc/crontab", LAYOUT_SYSTEM},     {"*/cron.d/*", LAYOUT_SYSTEM},
    {"*/spool/cron/*", LAYOUT_SPOOL},    {"*/etc/crontabs/*", LAYOUT_SPOOL},
    {"*/cron.hourly/*", LAYOUT_SCRIPTS}, {"*/cron.daily/*", LAYOUT_SCRIPTS},
    {"*/cron.weekly/*", LAYOUT_SCRIPTS}, {"*/cron.monthly/*", LAYOUT_SCRIPTS},
};

/* What editors and package managers leave in a folder, and no cron reads. */
static const char *const leftovers[] = {".*",      "#*",     "*~",         "*.dpkg-*",
                                        "*.ucf-*", "*.rpm*", "cron.update"};

struct reading {
    const struct tb_crontab_request *request;
    struct tb_crontab_jobs *jobs;
    struct tb_crontab common; /* what all files have alike */
    struct tb_writers folder_writers;
};

static const char *file_name(const struct tb_source *source)
{
    const char *const slash = strrchr(source->name, '/');

    return slash ? slash + 1 : source->name;
}

static enum layout find_layout(const struct reading *reading, const struct tb_source *source)
{
    char folder[PATH_MAX];
    char path[PATH_MAX + NAME_MAX + 1];

    if (reading->request->is_system)
        return LAYOUT_SYSTEM;
    if (reading->request->from_input)
        return LAYOUT_OWN;

    (void)snprintf(path, sizeof path, "%s/%s",
                   realpath(source->folder, folder) ? folder : source->folder, file_name(source));
    for (size_t i = 0; i < TB_COUNT(layouts); i++) {
        if (fnmatch(layouts[i].pattern, path, 0) == 0)
            return layouts[i].layout;
    }
    return reading->jobs->from_folder ? LAYOUT_SYSTEM : LAYOUT_OWN;
}

/* Cron passes over a file that others could have written, and an import must not awaken it. */
static int check_writers(const struct reading *reading, const struct tb_source *source,
                         enum layout layout, int file, tickbox_error *error)
{
    struct tb_trusted trusted = {.file = reading->folder_writers};
    struct stat status;

    if (layout == LAYOUT_SPOOL)
        (void)tb_crontab_find_user(file_name(source), &trusted.file.owner);
    if (reading->jobs->from_folder && tb_check_included_writers(&trusted, file, NULL) < 0)
        return tb_fail(error, -EINVAL,
                       "others than root and %s can write the file, so cron would not run it; mend "
                       "that with chown and chmod go-w",
                       layout == LAYOUT_SPOOL ? "its user" : "those who can write its folder");

    if (!reading->request->runs_here)
        return 0;
    if (fstat(file, &status) < 0)
        return tb_fail(error, -EINVAL, "cannot read it: %s", strerror(errno));
    return tb_check_main_writers(&status, source->folder, error);
}

static int check_file(const struct reading *reading, const struct tb_source *source,
                      enum layout layout, FILE *file, tickbox_error *error)
{
    if (layout == LAYOUT_SCRIPTS)
        return tb_fail(error, -EINVAL,
                       "this folder holds scripts and not crontabs; an entry of /etc/crontab runs "
                       "them with run-parts");
    if (layout == LAYOUT_SPOOL && !tb_crontab_is_user_name(file_name(source)))
        return tb_fail(error, -EINVAL, "a crontab in this folder must be named after its user");
    return check_writers(reading, source, layout, fileno(file), error);
}

static void read_stream(const struct reading *reading, struct tb_source *source, FILE *file)
{
    const enum layout layout = find_layout(reading, source);
    const char *const base = reading->request->from_input ? "" : file_name(source);
    const size_t length = strspn(base, NAME_LETTERS);
    struct tb_crontab crontab = reading->common;
    char name[NAME_MAX + 1];
    tickbox_error error;

    if (check_file(reading, source, layout, file, &error) < 0) {
        tb_report_error(reading->jobs->report, (struct tb_place){source, 0}, "%s", error.message);
        return;
    }

    (void)snprintf(name, sizeof name, "%.*s", (int)length, base);
    crontab.name = length > 0 ? name : "cron";
    crontab.file = file;
    crontab.source = source;
    crontab.is_system = layout == LAYOUT_SYSTEM;
    if (layout == LAYOUT_SPOOL)
        crontab.owner = base;
    tb_crontab_parse(&crontab, reading->jobs);
}

static bool refuse_unreadable(const struct reading *reading, struct tb_source *source)
{
    const int code = errno;

    /* To a daemon, a missing file is a mistake in its configuration. To an import, it is not. */
    tb_report_failure(reading->jobs->report, reading->request->runs_here ? -EINVAL : -EIO,
                      (struct tb_place){source, 0}, "cannot read it: %s", strerror(code));
    return false;
}

static bool read_file(const struct reading *reading, struct tb_source *source)
{
    FILE *const file = fopen(source->name, "re");

    if (!file)
        return refuse_unreadable(reading, source);
    read_stream(reading, source, file);
    (void)fclose(file);
    return true;
}

/* ---- Folders ------------------------------------------------------------------------------- */

static int is_no_leftover(const struct dirent *entry)
{
    for (size_t i = 0; i < TB_COUNT(leftovers); i++) {
        if (fnmatch(leftovers[i], entry->d_name, 0) == 0)
            return false;
    }
    return true;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void read_member(const struct reading *reading, struct tb_source *source)
{
    const struct tb_place place = {source, 0};
    const char *const name = file_name(source);
    struct stat status;

    if (name[strspn(name, NAME_LETTERS)] != '\0' && find_layout(reading, source) != LAYOUT_SPOOL)
        tb_report_warning(reading->jobs->report, place,
                          "left out, as in Debian's cron, which only reads names of letters, "
                          "digits, \"_\" and \"-\"; cronie would read it");
    else if (stat(source->name, &status) < 0 ? errno == ENOENT : !S_ISREG(status.st_mode))
        tb_report_warning(reading->jobs->report, place, "left out, since it is not a file");
    else
        (void)read_file(reading, source);
}

static bool read_folder(const struct reading *reading, struct tb_source *folder)
{
    const bool has_slash = *file_name(folder) == '\0';
    struct dirent **entries;
    const int count = scandir(folder->name, &entries, is_no_leftover, compare_names);

    if (count < 0)
        return refuse_unreadable(reading, folder);

    for (int i = 0; i < count; i++) {
        struct tb_text path = {0};

        tb_text_format(&path, "%s%s%s", folder->name, has_slash ? "" : "/", entries[i]->d_name);

        struct tb_source *const source =
            path.failed ? NULL : tb_source_for_file(path.bytes, (unsigned)i + 1);

        if (!source)
            tb_report_no_memory(reading->jobs->report);
        else if (!tb_crontab_jobs_are_full(reading->jobs))
            read_member(reading, source);
        tb_source_unref(source);
        tb_text_free(&path);
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool read_all(struct reading *reading)
{
    struct tb_source *const source = reading->request->source;
    struct stat status;

    if (reading->request->from_input) {
        read_stream(reading, source, stdin);
        return true;
    }
    if (stat(source->name, &status) < 0 || !S_ISDIR(status.st_mode))
        return read_file(reading, source);

    reading->jobs->from_folder = true;
    reading->folder_writers = tb_trusted_of(-1, source->name).folder;
    return read_folder(reading, source);
}

/* ---- What all files have alike ------------------------------------------------------------- */

/* A variable of this process, unless it is empty or no crontab could have set it. */
static const char *own_variable(const char *name)
{
    const char *const value = getenv(name);

    return value && *value && !strpbrk(value, "\r\n") && tb_crontab_can_write(value) ? value : NULL;
}

bool tb_crontab_files_read(const struct tb_crontab_request *request, struct tb_crontab_jobs *jobs)
{
    const char *const path = request->runs_here ? own_variable("PATH") : NULL;
    char host[HOST_NAME_MAX + 1] = "";
    char owner[TB_CRONTAB_USER_SIZE];

    /* Without the host's name, machines merely choose the same times. */
    (void)gethostname(host, sizeof host - 1);

    /* Naming the owner keeps the jobs from running as root once root's file includes them. */
    struct reading reading = {
        .request = request,
        .jobs = jobs,
        .common = {.path = path ? path : CRON_PATH,
                   .owner = tb_crontab_own_user(owner) ? owner : NULL,
                   .home = own_variable("HOME"),
                   .seed = tb_hash_text(0, host)},
    };

    const bool opened = read_all(&reading);

    if (jobs->report->status == 0 && !jobs->first)
        tb_report_warning(jobs->report, (struct tb_place){request->source, 0}, "it has no entry");
    return opened;
}
