/*
 * `tickbox logs`: what a run printed. The client asks for one page at a time, so that a pager
 * stalls no daemon, and so that it can go on from the files if the daemon stops meanwhile.
 */
#include "cli/control/client.h"
#include "process/lines.h"
#include "render/json.h"
#include "util/basics.h"
#include "util/error.h"

#include <ctype.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGE_BYTES = 1 << 20,
    POLL_MILLISECONDS = 100,
    POLLS_PER_PAGE = 50,
    DECIMAL = 10,
};

enum { FLAG_RUN, FLAG_OFFSET, FLAG_FOLLOW, FLAGS };

static const struct tb_flag flags[] = {
    [FLAG_RUN] = {"run", "ID", "show this run; the newest by default"},
    [FLAG_OFFSET] = {"offset", "BYTES", "pass over this much of the output"},
    [FLAG_FOLLOW] = {"follow", NULL, "go on until the run's last attempt has ended"},
    [FLAGS] = {NULL, NULL, NULL},
};

/* A page has pieces, each of them this and its bytes, and then the cursor for the next page. */
struct piece_header {
    uint64_t size;
    uint32_t attempt; /* 0 for output that is not kept, which has no bytes */
    uint32_t stream;
};

static int read_cursor(const struct tb_invocation *invocation, tickbox_log_cursor *cursor,
                       tickbox_error *error)
{
    const char *const run = tb_flag_value(invocation, "run", 0);
    const char *const offset = tb_flag_value(invocation, "offset", 0);
    char *end = NULL;

    memset(cursor, 0, sizeof *cursor);
    if (run && (!*run || strlen(run) >= sizeof cursor->run))
        return tb_fail(error, -EINVAL, "--run: '%s' is not the id of a run", run);
    (void)snprintf(cursor->run, sizeof cursor->run, "%s", run ? run : "");

    cursor->offset = offset ? strtoull(offset, &end, DECIMAL) : 0;
    if (offset && (!isdigit((unsigned char)*offset) || *end || cursor->offset > INT64_MAX))
        return tb_fail(error, -EINVAL, "--offset: '%s' is not a number of bytes", offset);
    return 0;
}

static bool may_grow(const tickbox_log_cursor *cursor)
{
    return cursor->state == TICKBOX_LOG_STATE_RUNNING ||
           cursor->state == TICKBOX_LOG_STATE_RETRYING;
}

/* ---- Making a page ------------------------------------------------------------------------- */

static void add_piece(const tickbox_log_piece *piece, void *page)
{
    const struct piece_header header = {piece->size, piece->attempt, piece->stream};

    tb_text_add_bytes(page, (const char *)&header, sizeof header);
    if (piece->bytes)
        tb_text_add_bytes(page, piece->bytes, (size_t)piece->size);
}

/* Returns false if the client has gone, or the daemon is stopping. */
static bool pause_for_client(const struct tb_query *query)
{
    struct pollfd client = {.fd = query->socket, .events = POLLRDHUP};

    return poll(&client, 1, POLL_MILLISECONDS) == 0;
}

static enum tb_exit answer(struct tb_query *query)
{
    struct tb_text *const page = &query->reply.output;
    int polls =
        query->service && tb_flag_value(query->invocation, "follow", 0) ? POLLS_PER_PAGE : 0;
    tickbox_log_cursor cursor;
    tickbox_error error;
    int result = read_cursor(query->invocation, &cursor, &error);

    while (result == 0) {
        result = tickbox_job_read_log(query->scheduler, tb_query_job(query), &cursor, PAGE_BYTES,
                                      add_piece, page, &error);

        /* The pause comes even after a little output, so that a follower asks at a modest rate. */
        if (result < 0 || !may_grow(&cursor) || polls-- == 0 || !pause_for_client(query) ||
            page->length > 0)
            break;
    }
    tb_text_add_bytes(page, (const char *)&cursor, sizeof cursor);
    return tb_query_result(query, result, &error);
}

/* ---- Printing pages ------------------------------------------------------------------------ */

struct viewer {
    const struct tb_invocation *invocation;
    tickbox_scheduler *scheduler; /* NULL until the daemon is found to be down */
    tickbox_log_cursor cursor;
    unsigned attempt; /* of the last piece */
    bool is_inside_line;
    struct tb_text json;
    struct tb_lines lines[2]; /* by tickbox_stream; only for JSON */
};

static void begin_event(struct viewer *viewer, const char *event)
{
    tb_json_begin(&viewer->json);
    tb_json_string(&viewer->json, "event", event);
    tb_json_string(&viewer->json, "job", viewer->invocation->operands[0]);
    tb_json_string(&viewer->json, "id", viewer->cursor.run);
}

static void add_json_line(tickbox_stream stream, const char *line, void *argument)
{
    struct viewer *const viewer = argument;

    begin_event(viewer, "output");
    tb_json_integer(&viewer->json, "attempt", viewer->attempt);
    tb_json_string(&viewer->json, "stream", stream == TICKBOX_STREAM_STDERR ? "stderr" : "stdout");
    tb_json_string(&viewer->json, "text", line);
    tb_json_end(&viewer->json);
}

/* Call it before a remark, which belongs on a line of its own where both streams are one. */
static void interrupt_output(struct viewer *viewer)
{
    for (size_t stream = 0; stream < TB_COUNT(viewer->lines); stream++)
        tb_lines_finish(&viewer->lines[stream]);
    if (fflush(stdout) == 0 && viewer->is_inside_line)
        (void)fputc('\n', stderr);
    viewer->is_inside_line = false;
}

static void print_gap(struct viewer *viewer, uint64_t size)
{
    interrupt_output(viewer);
    if (viewer->invocation->json) {
        begin_event(viewer, "left-out");
        tb_json_integer(&viewer->json, "bytes", (int64_t)size);
        tb_json_end(&viewer->json);
    } else {
        (void)tb_complain(TB_EXIT_OK, "%" PRIu64 " bytes of output are not kept here", size);
    }
}

/* A failed write is found when the page has been printed. */
static void print_piece(struct viewer *viewer, struct piece_header header, const char *bytes)
{
    const bool is_error = header.stream == TICKBOX_STREAM_STDERR;

    if (header.attempt != viewer->attempt) {
        interrupt_output(viewer);
        viewer->attempt = header.attempt;
        if (!viewer->invocation->json)
            (void)tb_complain(TB_EXIT_OK, "attempt %u", viewer->attempt);
    }

    if (viewer->invocation->json) {
        tb_lines_add(&viewer->lines[is_error], bytes, (size_t)header.size);
    } else if (!is_error || fflush(stdout) == 0) {
        (void)fwrite(bytes, 1, (size_t)header.size, is_error ? stderr : stdout);
        viewer->is_inside_line = bytes[header.size - 1] != '\n';
    }
}

static enum tb_exit print_page(struct viewer *viewer, const struct tb_text *page)
{
    const char *next = page->bytes;
    const char *const end = next + page->length - sizeof viewer->cursor;
    struct piece_header header;

    memcpy(&viewer->cursor, end, sizeof viewer->cursor);
    viewer->cursor.run[sizeof viewer->cursor.run - 1] = '\0';
    viewer->cursor.node[sizeof viewer->cursor.node - 1] = '\0';

    while ((size_t)(end - next) >= sizeof header) {
        memcpy(&header, next, sizeof header);
        next += sizeof header;
        if (header.attempt == 0) {
            print_gap(viewer, header.size);
        } else if (header.size > 0 && header.size <= (size_t)(end - next)) {
            print_piece(viewer, header, next);
            next += header.size;
        } else {
            return tb_complain(TB_EXIT_FAILURE, "the daemon's answer makes no sense");
        }
        if (tb_print(&viewer->json) != TB_EXIT_OK)
            return TB_EXIT_FAILURE;
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        return tb_complain(TB_EXIT_FAILURE, "cannot write to standard output: %s", strerror(errno));
    return TB_EXIT_OK;
}

/* ---- Asking for pages ---------------------------------------------------------------------- */

static enum tb_exit fetch_locally(struct viewer *viewer, const struct tb_invocation *request,
                                  struct tb_reply *reply)
{
    enum tb_exit status = TB_EXIT_OK;

    if (!viewer->scheduler) {
        status = tb_open_scheduler(NULL, &viewer->scheduler);
        if (status == TB_EXIT_OK)
            status = tb_load_config(request, viewer->scheduler, TB_PURPOSE_INSPECT);
        if (status != TB_EXIT_OK)
            return status;
        interrupt_output(viewer);
        (void)tb_complain(TB_EXIT_OK, "the daemon is down, so this is what it has kept");
    }

    struct tb_query query = {.invocation = request, .scheduler = viewer->scheduler, .socket = -1};

    status = answer(&query);
    *reply = query.reply;
    return status;
}

static enum tb_exit fetch(struct viewer *viewer, struct tb_reply *reply)
{
    char offset[sizeof "18446744073709551615"];
    struct tb_given_flag given[FLAGS] = {{&flags[FLAG_OFFSET], offset}};
    struct tb_invocation request = *viewer->invocation;
    tickbox_error error;

    (void)snprintf(offset, sizeof offset, "%" PRIu64, viewer->cursor.offset);
    request.flags = given;
    request.flag_count = 1;
    if (*viewer->cursor.run)
        given[request.flag_count++] = (struct tb_given_flag){&flags[FLAG_RUN], viewer->cursor.run};
    if (tb_flag_value(viewer->invocation, "follow", 0))
        given[request.flag_count++] = (struct tb_given_flag){&flags[FLAG_FOLLOW], ""};

    const int result = viewer->scheduler ? -ESRCH : tb_fetch_from_daemon(&request, reply, &error);

    if (result == -ESRCH || result == -EPIPE) {
        tb_reply_free(reply);
        return fetch_locally(viewer, &request, reply);
    }
    return result < 0 ? tb_complain(TB_EXIT_FAILURE, "%s", error.message) : (enum tb_exit)result;
}

static enum tb_exit show_next_page(struct viewer *viewer)
{
    struct tb_reply reply = {0};
    enum tb_exit status = fetch(viewer, &reply);

    if (reply.output.failed)
        status = tb_complain(TB_EXIT_FAILURE, "out of memory");
    else if (reply.output.length >= sizeof viewer->cursor &&
             print_page(viewer, &reply.output) != TB_EXIT_OK)
        status = TB_EXIT_FAILURE;

    if (reply.diagnostics.length > 0) {
        interrupt_output(viewer);
        (void)fputs(reply.diagnostics.bytes, stderr);
    }
    tb_reply_free(&reply);
    return status;
}

static enum tb_exit conclude(struct viewer *viewer)
{
    const tickbox_log_cursor *const cursor = &viewer->cursor;

    if (cursor->state != TICKBOX_LOG_STATE_COMPLETE || viewer->invocation->json)
        interrupt_output(viewer);
    if (tb_print(&viewer->json) != TB_EXIT_OK)
        return TB_EXIT_FAILURE;

    if (cursor->state == TICKBOX_LOG_STATE_ELSEWHERE)
        return tb_complain(TB_EXIT_FAILURE, "node %s has %s log; ask there", cursor->node,
                           cursor->offset > 0 ? "more of this" : "the");
    if (may_grow(cursor))
        return tb_complain(TB_EXIT_OK, "run %s %s; --follow waits for the rest", cursor->run,
                           cursor->state == TICKBOX_LOG_STATE_RUNNING ? "is in progress"
                                                                      : "will be tried again");
    if (cursor->offset == 0)
        return tb_complain(TB_EXIT_OK, "run %s has left no output", cursor->run);
    return TB_EXIT_OK;
}

static enum tb_exit run(const struct tb_invocation *invocation)
{
    const bool follows = tb_flag_value(invocation, "follow", 0) != NULL;
    struct viewer viewer = {.invocation = invocation, .attempt = 1};
    enum tb_exit status;
    tickbox_error error;

    if (read_cursor(invocation, &viewer.cursor, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);
    for (tickbox_stream stream = 0; stream < TB_COUNT(viewer.lines); stream++)
        tb_lines_open(&viewer.lines[stream], -1, stream, add_json_line, &viewer);

    do
        status = show_next_page(&viewer);
    while (status == TB_EXIT_OK && (viewer.cursor.state == TICKBOX_LOG_STATE_MORE ||
                                    (follows && !viewer.scheduler && may_grow(&viewer.cursor))));

    if (status == TB_EXIT_OK)
        status = conclude(&viewer);
    tb_text_free(&viewer.json);
    tickbox_scheduler_free(viewer.scheduler);
    return status;
}

const struct tb_command tb_command_logs = {
    .name = "logs",
    .operands = "JOB",
    .summary = "show all that a run printed",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
    .answer = answer,
    .access = TB_ACCESS_READ,
};
