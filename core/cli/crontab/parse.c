/* Reading the lines of one crontab, and making a job of each entry. */
#include "cli/crontab/parse.h"

#include "cli/crontab/command.h"
#include "cli/crontab/times.h"
#include "cli/crontab/users.h"
#include "cli/crontab/variables.h"
#include "config/syntax/lines.h"
#include "util/hash.h"

#include <string.h>

/* Quoting makes a command up to four times as long, and it must still fit in a line of INI. */
enum { LONGEST_ENTRY = TB_MAX_LINE_BYTES / 4 - 1024 };

struct parser {
    const struct tb_crontab *crontab;
    struct tb_crontab_jobs *jobs;
    struct tb_report *report;
    struct tb_place place;
    struct tb_crontab_variables variables;
    struct tb_text continued;      /* an entry so far, if its last line ended in a backslash */
    struct tb_crontab_job *mailer; /* the latest job for MAILTO, or NULL */
    size_t entries;
};

struct entry {
    struct tb_text times;
    struct tb_text user;
    struct tb_text command;
    bool is_piped;
    bool mails_failures_only;
};

static const char *variable(const struct parser *parser, const char *name)
{
    const char *const value = tb_pairs_get(parser->variables.pairs, name);

    return value ? value : "";
}

/* ---- Jobs ---------------------------------------------------------------------------------- */

static bool is_same(const char *value, const struct tb_text *text)
{
    return strcmp(value ? value : "", tb_text_string(text)) == 0;
}

/* The comments so far belong to the entry that needs the job, and so they are kept from it. */
static void add_mailer(struct parser *parser, const char *to, const char *from)
{
    const char *const values[TB_CRONTAB_KEYS] = {
        [TB_CRONTAB_PLUGIN] = "mail", [TB_CRONTAB_TO] = to, [TB_CRONTAB_FROM] = from};
    const struct tb_text comments = parser->jobs->comments;
    struct tb_text name = {0};

    parser->jobs->comments = (struct tb_text){0};
    parser->mailer = tb_crontab_jobs_add(parser->jobs, parser->place, values, NULL);
    parser->jobs->comments = comments;

    tb_text_format(&name, "%s-mail", parser->crontab->name);
    if (parser->mailer)
        tb_crontab_jobs_name(parser->jobs, parser->mailer, &name);
    tb_text_free(&name);
}

/* The name of the job that mails for an entry of `user`, or NULL. Cronie expands the addresses. */
static const char *find_mailer(struct parser *parser, const char *user)
{
    const struct tb_crontab_job *const last = parser->mailer;
    const struct tb_crontab_variables *const variables = &parser->variables;
    struct tb_text to = {0};
    struct tb_text from = {0};

    if (*variable(parser, "MAILTO") == '\0')
        return NULL;

    if (!tb_crontab_variables_expand(variables, variable(parser, "MAILTO"), user, &to) ||
        !tb_crontab_variables_expand(variables, variable(parser, "MAILFROM"), user, &from) ||
        to.length == 0) {
        tb_report_error(parser->report, parser->place,
                        "MAILTO or MAILFROM names a variable that the crontab does not set");
        parser->mailer = NULL;
    } else if (!last || !is_same(last->values[TB_CRONTAB_TO], &to) ||
               !is_same(last->values[TB_CRONTAB_FROM], &from)) {
        add_mailer(parser, to.bytes, from.bytes);
    }
    if (to.failed || from.failed)
        tb_report_no_memory(parser->report);

    tb_text_free(&to);
    tb_text_free(&from);
    return parser->mailer ? parser->mailer->name : NULL;
}

static void add_job(struct parser *parser, const struct entry *entry)
{
    const struct tb_crontab *const crontab = parser->crontab;
    const char *const user = crontab->is_system ? entry->user.bytes : crontab->owner;
    const char *const mailer = find_mailer(parser, user);
    const char *const shell = variable(parser, "SHELL");
    const char *const home = variable(parser, "HOME");
    const char *const delay = variable(parser, "RANDOM_DELAY");
    char jitter[sizeof "9999m"];

    (void)snprintf(jitter, sizeof jitter, "%sm", delay);

    const char *const values[TB_CRONTAB_KEYS] = {
        [TB_CRONTAB_CRON] = entry->times.bytes,
        [TB_CRONTAB_TIMEZONE] = variable(parser, "CRON_TZ"),
        [TB_CRONTAB_JITTER] = *delay ? jitter : NULL,
        [TB_CRONTAB_COMMAND] = entry->command.bytes,
        [TB_CRONTAB_SHELL] = entry->is_piped || strcmp(shell, "/bin/sh") == 0 ? NULL : shell,
        [TB_CRONTAB_USER] = user,
        [TB_CRONTAB_DIRECTORY] = *home || user ? home : crontab->home,
        [TB_CRONTAB_ON_OUTPUT] = entry->mails_failures_only ? NULL : mailer,
        [TB_CRONTAB_ON_FAILURE] = entry->mails_failures_only ? mailer : NULL,
        [TB_CRONTAB_EXECUTOR] = "thread-pool",
        [TB_CRONTAB_MISFIRE] = "skip",
        [TB_CRONTAB_RECOVER] = "skip",
    };

    if (tb_crontab_jobs_add(parser->jobs, parser->place, values, parser->variables.pairs))
        parser->entries++;
}

/* A job is named after its program. In a folder, the name begins with that of its file. */
static void name_job(const struct parser *parser, struct tb_crontab_job *job)
{
    const char *const file = parser->crontab->name;
    struct tb_text program = {0};
    struct tb_text name = {0};

    tb_crontab_job_name(job->values[TB_CRONTAB_COMMAND], &program);
    name.failed = program.failed;
    if (parser->jobs->from_folder && parser->entries == 1)
        tb_text_add(&name, file);
    else if (!parser->jobs->from_folder ||
             strncmp(tb_text_string(&program), file, strlen(file)) == 0)
        tb_text_add(&name, tb_text_string(&program));
    else
        tb_text_format(&name, "%s-%s", file, tb_text_string(&program));

    tb_crontab_jobs_name(parser->jobs, job, &name);
    tb_text_free(&program);
    tb_text_free(&name);
}

/* ---- Entries ------------------------------------------------------------------------------- */

static bool refuse(const struct parser *parser, const char *message)
{
    tb_report_error(parser->report, parser->place, "%s", message);
    return false;
}

static bool read_user(const struct parser *parser, const char **cursor, struct entry *entry)
{
    const size_t length = strcspn(*cursor, TB_BLANKS);
    uid_t id;

    tb_text_add_bytes(&entry->user, *cursor, length);
    *cursor += length + strspn(*cursor + length, TB_BLANKS);

    const char *const user = tb_text_string(&entry->user);

    if (!tb_crontab_is_user_name(user) || **cursor == '\0')
        return refuse(parser, "expected a user and a command after the times, as in /etc/crontab; "
                              "is --system right for this file, or does the entry lack its user?");
    if (!tb_crontab_find_user(user, &id) && user[strspn(user, "0123456789")] != '\0')
        tb_report_warning(parser->report, parser->place,
                          "this machine has no user \"%s\"; does the entry lack its user?", user);
    return true;
}

/* Cronie's -n mails only the output of a failure. The BSDs' -q keeps a run out of cron's log. */
static bool read_flags(const struct parser *parser, const char **cursor, struct entry *entry)
{
    while (**cursor == '-') {
        const char *const letters = *cursor + 1;
        const size_t length = strspn(letters, "nq");

        if (length == 0 || !strchr(TB_BLANKS, letters[length]))
            return refuse(parser, "the command begins with a flag that is neither -n nor -q");
        entry->mails_failures_only |= memchr(letters, 'n', length) != NULL;
        *cursor = letters + length + strspn(letters + length, TB_BLANKS);
    }
    return true;
}

static bool read_command(const struct parser *parser, const char *typed, struct entry *entry)
{
    static const char cut[] = "\"%\" ends the command and begins its standard input, as in "
                              "Debian's cron and cronie; for a plain one, write \\%";
    static const char *const warnings[] = {
        [TB_CRONTAB_PERCENT_PLAIN] =
            "\"%\" is read as a plain one, as in busybox and supercronic; Debian's cron and cronie "
            "would end the command there, which breaks it; to say so, write \\%",
        [TB_CRONTAB_PERCENT_DROPPED] = cut,
        [TB_CRONTAB_PERCENT_INPUT] = cut,
    };

    if (*typed == '\0' || *typed == '%')
        return refuse(parser, "expected a command after the time fields");
    if (!parser->crontab->is_system && tb_crontab_begins_with_user(typed, variable(parser, "PATH")))
        tb_report_warning(parser->report, parser->place,
                          "the command begins with \"%.*s\"; if that is its user, add --system",
                          (int)strcspn(typed, TB_BLANKS), typed);
    if (strstr(typed, "\xC2\xA0"))
        tb_report_warning(parser->report, parser->place,
                          "the command has a no-break space, as text from a web page may; to the "
                          "shell that is no space");

    const enum tb_crontab_percent percent = tb_crontab_command(typed, &entry->command);

    if (warnings[percent])
        tb_report_warning(parser->report, parser->place, "%s", warnings[percent]);
    entry->is_piped = percent == TB_CRONTAB_PERCENT_INPUT;
    return true;
}

static bool read_entry(struct parser *parser, const char *line)
{
    const struct tb_crontab *const crontab = parser->crontab;
    const struct tb_crontab_times times = {parser->report, parser->place, crontab->is_system,
                                           tb_hash_text(crontab->seed, line)};
    struct entry entry = {0};

    if (strncmp(line, "export ", strlen("export ")) == 0)
        return refuse(parser, "a crontab is no shell script; write NAME=value without \"export\"");

    /* A dash before an entry only keeps it out of cronie's log. */
    line += *line == '-';

    const bool is_good = tb_crontab_times_read(&times, &line, &entry.times) &&
                         (!crontab->is_system || read_user(parser, &line, &entry)) &&
                         read_flags(parser, &line, &entry) && read_command(parser, line, &entry);

    if (entry.user.failed || entry.command.failed)
        tb_report_no_memory(parser->report);
    else if (is_good)
        add_job(parser, &entry);

    tb_text_free(&entry.times);
    tb_text_free(&entry.user);
    tb_text_free(&entry.command);
    return is_good;
}

/* ---- Lines --------------------------------------------------------------------------------- */

static void leave_out(const struct parser *parser, const char *line)
{
    tb_text_format(&parser->jobs->comments, "# Not imported: %.*s\n\n", LONGEST_ENTRY, line);
}

static void read_assignment(struct parser *parser, const char *line)
{
    struct tb_text copy = {0};

    tb_text_add(&copy, line);
    if (copy.failed)
        tb_report_no_memory(parser->report);
    else if (!tb_crontab_variables_assign(&parser->variables, copy.bytes, parser->place))
        leave_out(parser, line);
    tb_text_free(&copy);
}

static bool ends_in_backslash(const char *line)
{
    size_t count = 0;

    for (size_t length = strlen(line); length > 0 && line[length - 1] == '\\'; length--)
        count++;
    return count % 2 == 1;
}

/* Busybox joins a line that ends in a backslash to the next. No other cron takes such a file. */
static void read_entry_line(struct parser *parser, const char *line, bool is_indented)
{
    struct tb_text *const entry = &parser->continued;

    if (entry->length > 0) {
        entry->bytes[--entry->length] = '\0';
        tb_text_add(entry, is_indented ? " " : "");
    }
    tb_text_add(entry, line);

    if (entry->failed) {
        tb_report_no_memory(parser->report);
    } else if (entry->length > LONGEST_ENTRY) {
        tb_report_error(parser->report, parser->place, "the entry is longer than %d bytes",
                        LONGEST_ENTRY);
    } else if (ends_in_backslash(line)) {
        return;
    } else if (!read_entry(parser, entry->bytes)) {
        leave_out(parser, entry->bytes);
    }
    tb_text_reset(entry);
}

static void refuse_continued(struct parser *parser)
{
    if (parser->continued.length == 0)
        return;

    (void)refuse(parser, "the entry ends in a backslash, but the next line does not continue it");
    leave_out(parser, parser->continued.bytes);
    tb_text_reset(&parser->continued);
}

static void read_line(struct parser *parser, const char *line, unsigned number, bool is_indented)
{
    struct tb_text *const comments = &parser->jobs->comments;

    if (*line == '\0' || *line == '#' || (!is_indented && tb_crontab_begins_with_times(line)))
        refuse_continued(parser);
    if (parser->continued.length == 0)
        parser->place.line = number;

    if (*line == '#')
        tb_text_format(comments, "%s\n", line);
    else if (*line == '\0')
        tb_text_add(comments, comments->length > 1 && comments->bytes[comments->length - 2] != '\n'
                                  ? "\n"
                                  : "");
    else if (parser->continued.length == 0 && tb_crontab_is_assignment(line))
        read_assignment(parser, line);
    else
        read_entry_line(parser, line, is_indented);
}

void tb_crontab_parse(const struct tb_crontab *crontab, struct tb_crontab_jobs *jobs)
{
    struct tb_crontab_job *const last_before = jobs->last;
    struct tb_lines lines = {.file = crontab->file};
    struct parser parser = {
        .crontab = crontab,
        .jobs = jobs,
        .report = jobs->report,
        .place = {crontab->source, 0},
        .variables = {.report = jobs->report},
    };

    tb_crontab_variables_begin(&parser.variables, crontab->path);
    for (int result = 1; result > 0 && !tb_crontab_jobs_are_full(jobs);) {
        tickbox_error error;
        char *line;

        result = tb_lines_next(&lines, &line, &error);
        if (result > 0)
            read_line(&parser, tb_trim(line), lines.number, line != lines.text.bytes);
        else if (result < 0)
            tb_report_failure(jobs->report, result,
                              (struct tb_place){crontab->source, lines.number}, "%s",
                              error.message);
    }
    refuse_continued(&parser);

    for (struct tb_crontab_job *job = last_before ? last_before->next : jobs->first; job;
         job = job->next) {
        if (job->values[TB_CRONTAB_COMMAND])
            name_job(&parser, job);
    }

    tb_lines_free(&lines);
    tb_text_free(&parser.continued);
    tb_pairs_unref(parser.variables.pairs);
}
