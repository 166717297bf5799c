/* Building the reply to a query, and sending it. */
#include "cli/control/query.h"

#include "cli/control/frame.h"
#include "cli/deadline.h"
#include "render/diagnostic.h"
#include "render/escape.h"
#include "render/json.h"
#include "util/error.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum { FLUSH_BYTES = 64 << 10 };

enum tb_exit tb_query_say(struct tb_query *query, enum tb_exit status, const char *format, ...)
{
    struct tb_text message = {0};
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&message, format, arguments);
    va_end(arguments);

    tb_render_diagnostic(&query->reply.diagnostics, TICKBOX_LOG_ERROR,
                         message.failed ? "out of memory" : tb_text_string(&message));
    tb_text_free(&message);
    return status;
}

enum tb_exit tb_query_result(struct tb_query *query, int result, const tickbox_error *error)
{
    if (result >= 0)
        return TB_EXIT_OK;
    return tb_query_say(query, result == -EINVAL ? TB_EXIT_USAGE : TB_EXIT_FAILURE, "%s",
                        error->message);
}

static void send_text(struct tb_query *query, enum tb_frame_kind kind, struct tb_text *text)
{
    if (text->failed)
        return;
    if (!query->broken)
        query->broken = tb_frame_send_text(query->socket, kind, text) < 0;
    tb_text_reset(text);
}

void tb_query_flush(struct tb_query *query)
{
    if (query->socket >= 0 && query->reply.output.length >= FLUSH_BYTES)
        send_text(query, TB_FRAME_OUTPUT, &query->reply.output);
}

void tb_query_notify(struct tb_query *query, const char *format, ...)
{
    struct tb_text message = {0};
    struct tb_text line = {0};
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&message, format, arguments);
    va_end(arguments);

    tb_render_diagnostic(&line, TICKBOX_LOG_INFO, tb_text_string(&message));
    send_text(query, TB_FRAME_NOTICE, &line);
    tb_text_free(&line);
    tb_text_free(&message);
}

bool tb_query_pause(const struct tb_query *query, tickbox_duration duration)
{
    struct pollfd client = {.fd = query->socket, .events = POLLRDHUP};
    const struct timespec limit = tb_as_timespec(duration);

    return ppoll(&client, 1, &limit, NULL) <= 0;
}

static int read_own_input(struct tb_text *input, tickbox_error *error)
{
    char chunk[FLUSH_BYTES];
    const ssize_t length = read(STDIN_FILENO, chunk, sizeof chunk);

    if (length < 0)
        return tb_fail(error, -EBADF, "cannot read standard input");
    tb_text_add_bytes(input, chunk, (size_t)length);
    return input->failed ? tb_fail_memory(error) : length > 0;
}

int tb_query_read(struct tb_query *query, struct tb_text *input, tickbox_error *error)
{
    const size_t before = input->length;

    if (query->socket < 0)
        return read_own_input(input, error);

    /* The program that feeds the client may take its time. */
    int result = tb_socket_set_patience(query->socket, SO_RCVTIMEO, 0);

    if (result == 0)
        result = tb_frame_receive(query->socket, input);
    if (result == -ENOMEM)
        return tb_fail_memory(error);
    if (result != TB_FRAME_INPUT)
        return tb_fail(error, -EPIPE, "the input was cut off");
    if (query->is_allowed && !query->is_allowed(query))
        return tb_fail(error, -EPERM, "the configuration no longer allows you this");
    return input->length > before;
}

const char *tb_query_job(const struct tb_query *query)
{
    return query->invocation->operand_count > 0 ? query->invocation->operands[0] : NULL;
}

static void begin_event(struct tb_query *query, const char *event)
{
    tb_json_begin(&query->reply.output);
    tb_json_string(&query->reply.output, "event", event);
    if (tb_query_job(query))
        tb_json_string(&query->reply.output, "job", tb_query_job(query));
}

void tb_query_add_sentence(const char *sentence, void *argument)
{
    struct tb_query *const query = argument;
    struct tb_text *const output = &query->reply.output;

    if (query->style.json) {
        begin_event(query, query->invocation->command->name);
        tb_json_string(output, "text", sentence);
        tb_json_end(output);
    } else {
        (void)tb_escape(output, sentence);
        tb_text_add(output, "\n");
    }
}

void tb_query_confirm(struct tb_query *query, const char *event, int64_t count, const char *thing)
{
    struct tb_text *const output = &query->reply.output;

    (void)snprintf(query->deed, sizeof query->deed, "%s %" PRId64 " %s%s", event, count, thing,
                   count == 1 ? "" : "s");
    if (query->style.json) {
        begin_event(query, event);
        tb_json_integer(output, "count", count);
        tb_json_end(output);
    } else {
        tb_text_format(output, "%s\n", query->deed);
    }
}

void tb_query_finish(struct tb_query *query, enum tb_exit status)
{
    struct tb_reply *const reply = &query->reply;

    if (reply->output.failed || reply->picture.failed || reply->diagnostics.failed) {
        tb_reply_free(reply);
        status = tb_query_say(query, TB_EXIT_FAILURE, "the daemon ran out of memory");
    }

    const char code = (char)status;

    send_text(query, TB_FRAME_OUTPUT, &reply->output);
    send_text(query, TB_FRAME_PICTURE, &reply->picture);
    send_text(query, TB_FRAME_DIAGNOSTIC, &reply->diagnostics);
    if (!query->broken)
        (void)tb_frame_send(query->socket, TB_FRAME_EXIT, &code, 1);
    tb_reply_free(reply);
}

void tb_reply_free(struct tb_reply *reply)
{
    tb_text_free(&reply->output);
    tb_text_free(&reply->diagnostics);
    tb_text_free(&reply->picture);
}
