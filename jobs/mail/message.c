/* The message that a run sends: about the run that it follows or, without one, about itself. */
#include "message.h"

#include "mime.h"

#include "time/instant.h"

#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PASSWD_ENTRY_SIZE = 16384,
    MOST_OUTPUT = 4 << 20, /* mail systems often refuse 10 MB, and the encoding adds to this */
};

/* The start of what one attempt printed. */
struct excerpt {
    struct tb_text *body;
    unsigned attempt;
    uint64_t size;
    bool has_ended;
    size_t in_record; /* the length of the end that the record has */
    bool follows_gap;
};

/* As with cron, the mail system completes a bare user's name with its domain. */
static void add_sender(struct tb_text *message, const char *from)
{
    char strings[PASSWD_ENTRY_SIZE];
    struct passwd entry;
    struct passwd *found = NULL;

    if (from)
        tb_text_format(message, "From: %s\n", from);
    else if (getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found) == 0 && found)
        tb_text_format(message, "From: tickbox <%s>\n", found->pw_name);
    else
        tb_text_add(message, "From: tickbox\n");
}

/* strftime() would name days and months in the language of a program that embeds tickbox. */
static void add_date(struct tb_text *message, tickbox_instant now)
{
    static const char *const days[] = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
    static const char *const months[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                         "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    enum { FIRST_YEAR = 1900 };
    const time_t second = now / TICKBOX_SECOND;
    struct tm date;

    if (gmtime_r(&second, &date))
        tb_text_format(message, "Date: %s, %d %s %d %02d:%02d:%02d +0000\n", days[date.tm_wday],
                       date.tm_mday, months[date.tm_mon], date.tm_year + FIRST_YEAR, date.tm_hour,
                       date.tm_min, date.tm_sec);
}

static void add_fact(struct tb_text *body, const char *name, const char *value)
{
    if (value)
        tb_text_format(body, "%-12s %s\n", name, value);
}

static void add_instant(struct tb_text *body, const char *name, tickbox_instant instant)
{
    if (instant != TICKBOX_NEVER)
        add_fact(body, name, tb_instant_format(instant, NULL, TB_INSTANT_SECONDS).text);
}

static void describe_parent(const tickbox_host *host, const tickbox_record *parent,
                            struct tb_text *body)
{
    add_fact(body, "job", parent->job);
    add_fact(body, "key", parent->key);
    add_fact(body, "run", parent->id);
    add_fact(body, "node", parent->node);
    add_instant(body, "started", parent->started);
    add_instant(body, "ended", parent->ended);
    if (parent->ended != TICKBOX_NEVER)
        add_fact(body, "outcome", host->outcome_name(parent->outcome));
    if (parent->exit_status >= 0)
        tb_text_format(body, "%-12s %d\n", "exit status", parent->exit_status);
}

static void add_piece(const tickbox_log_piece *piece, void *argument)
{
    struct excerpt *const excerpt = argument;

    /* A gap in an earlier attempt does not matter. */
    excerpt->has_ended |= (!piece->bytes && excerpt->size > 0) || piece->attempt > excerpt->attempt;

    /* Where the log is lost, the record's end stands in for it. That is not the start. */
    excerpt->has_ended |= excerpt->follows_gap && piece->attempt == excerpt->attempt &&
                          piece->size == excerpt->in_record;
    excerpt->follows_gap = !piece->bytes;
    if (!piece->bytes || piece->attempt != excerpt->attempt || excerpt->has_ended)
        return;

    const uint64_t room = MOST_OUTPUT - excerpt->size;
    const size_t size = (size_t)(piece->size < room ? piece->size : room);

    for (size_t i = 0; i < size; i++)
        tb_text_add_bytes(excerpt->body, piece->bytes[i] ? &piece->bytes[i] : "?", 1);
    excerpt->size += size;
    excerpt->has_ended = excerpt->size == MOST_OUTPUT;
}

/* A record has only the end of a long output. The log has the rest, if it is on this node. */
static void add_output(const tickbox_host *host, const tickbox_record *parent, struct tb_text *body)
{
    const size_t kept = strlen(parent->output);
    struct excerpt excerpt = {body, parent->attempt, 0, !host->read_log, kept, false};
    tickbox_log_cursor cursor = {.state = TICKBOX_LOG_STATE_MORE};

    /* The record's output lacks the last line's end. */
    if (parent->output_size <= kept + 1) {
        tb_text_format(body, "\n%s\n", parent->output);
        return;
    }

    tb_text_add(body, "\n");
    (void)snprintf(cursor.run, sizeof cursor.run, "%s", parent->id);
    while (!excerpt.has_ended && cursor.state == TICKBOX_LOG_STATE_MORE &&
           host->read_log(host, parent->job, &cursor, MOST_OUTPUT, add_piece, &excerpt, NULL) == 0)
        continue;

    if (excerpt.size + 1 < parent->output_size)
        tb_text_format(
            body, "\n[It printed %" PRIu64 " bytes, not all of which are here. The end:]\n%s\n",
            parent->output_size, parent->output);
}

static void describe_run(const tickbox_host *host, tickbox_run *run, struct tb_text *body)
{
    const tickbox_record *const parent = host->parent(run);

    if (parent) {
        tb_text_format(body, "%s\n\n", host->cause(run));
        describe_parent(host, parent, body);
    } else {
        add_fact(body, "job", host->job(run));
        add_fact(body, "key", host->key(run));
        add_fact(body, "run", host->id(run));
        add_fact(body, "planned", host->planned_text(run));
    }

    for (const char *const *pair = host->all_data(run); *pair; pair++)
        add_fact(body, "data", *pair);
    if (parent && parent->output)
        add_output(host, parent, body);
}

void message_write(const tickbox_host *host, tickbox_run *run, const char *to, const char *from,
                   struct tb_text *message)
{
    const tickbox_record *const parent = host->parent(run);
    char machine[HOST_NAME_MAX + 1] = "tickbox";
    struct tb_text subject = {0};
    struct tb_text body = {0};

    /* If this fails, the subject merely lacks the machine's name. */
    (void)gethostname(machine, sizeof machine - 1);
    tb_text_format(&subject, "[%s] %s", parent && parent->node ? parent->node : machine,
                   parent ? host->cause(run) : host->job(run));
    describe_run(host, run, &body);

    add_sender(message, from);
    tb_text_format(message, "To: %s\n", to);
    mime_add_subject(message, tb_text_string(&subject));
    add_date(message, host->now(host));
    tb_text_add(message, "Auto-Submitted: auto-generated\n");
    mime_add_body(message, tb_text_string(&body));

    message->failed |= subject.failed || body.failed;
    tb_text_free(&subject);
    tb_text_free(&body);
}
