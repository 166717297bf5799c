/* Finding the daemon, asking it, and printing what it says. */
#include "cli/control/client.h"

#include "cli/control/beacon.h"
#include "cli/control/frame.h"
#include "cli/control/store_owner.h"
#include "cli/deadline.h"
#include "render/timeline.h"
#include "util/basics.h"
#include "util/error.h"

#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define HOW_TO_ALLOW "others need an allow_ key in the file, and access to the socket's folder"

/* How long there may be no socket to wait at, in a restart that moves it. */
#define SUCCESSOR_TIME (5 * TICKBOX_SECOND)

enum {
    RETRY_MILLISECONDS = 20,
    GREETING_SECONDS = 30, /* a daemon greets once it is ready */
    INPUT_BYTES = 128 << 10,
    NO_DAEMON = -ESRCH,
};

static const char *explain_breakdown(int code)
{
    switch (code) {
    case -EPIPE:
        return "the daemon went away before it had answered";
    case -ETIMEDOUT:
        return "the daemon does not answer; it is still starting, or it is frozen";
    case -EPROTO:
        return "the daemon is of another version of tickbox; restart it";
    case -EMSGSIZE:
        return "the command line is longer than 2 MiB";
    case -EBADF:
        return "cannot read standard input";
    default:
        return strerror(-code);
    }
}

/* ---- Finding the daemon -------------------------------------------------------------------- */

/*
 * Anybody can listen where a daemon is expected, and collect what is submitted. So another user's
 * daemon is believed only if that user is root or has to do with the file.
 */
static bool is_believed(const struct ucred *daemon, const char *config)
{
    struct stat file;

    return tb_may_control(geteuid(), daemon->uid) || daemon->uid == 0 ||
           (tb_stat_nearest(config, &file) == 0 &&
            (file.st_uid == daemon->uid || file.st_gid == daemon->gid));
}

/* Whether not just anybody can have put a socket there. */
static bool is_in_guarded_folder(const char *path)
{
    struct tb_path copy;
    struct stat folder;

    (void)snprintf(copy.text, sizeof copy.text, "%s", path);
    return stat(dirname(copy.text), &folder) == 0 && !(folder.st_mode & S_IWOTH);
}

/* Also says who listens there. */
static int connect_at(const char *path, const char *config, struct ucred *peer,
                      tickbox_error *error)
{
    const int socket = tb_socket_connect(path, GREETING_SECONDS);

    if (socket == -ENOENT || socket == -ECONNREFUSED)
        return NO_DAEMON;
    if (socket == -EACCES)
        return tb_fail(error, socket, "only the daemon's user and root may use %s; " HOW_TO_ALLOW,
                       path);
    if (socket < 0) {
        tb_error_set_system(error, socket, "cannot reach the daemon at %s", path);
    } else if (tb_socket_peer(socket, peer) < 0 ||
               !(is_believed(peer, config) || is_in_guarded_folder(path))) {
        (void)close(socket);
        return tb_fail(error, -EPERM, "the daemon at %s is another user's", path);
    }
    return socket;
}

/* A beacon's holder is believed only about a socket that it listens on itself. */
static int follow_beacon(int beacon, const struct ucred *holder, const char *config,
                         tickbox_error *error)
{
    struct tb_path path;
    struct ucred peer = {0};

    if (!is_believed(holder, config))
        return tb_fail(error, -EPERM,
                       "the daemon is %s; ask as that user or as root, or have the file belong to "
                       "that user or their group",
                       tb_describe_holder(holder).text);

    const int result = tb_beacon_read(beacon, &path);

    if (result < 0)
        return tb_fail(error, result, "%s", explain_breakdown(result));

    const int socket = connect_at(path.text, config, &peer, error);

    if (socket >= 0 && peer.uid == holder->uid)
        return socket;
    if (socket >= 0)
        (void)close(socket);
    if (socket == -EACCES)
        return tb_fail(error, socket, "the daemon is %s, and you may not use %s; " HOW_TO_ALLOW,
                       tb_describe_holder(holder).text, path.text);
    return tb_fail(error, -ENOENT,
                   "the daemon is %s, but its socket %s was deleted or cannot be seen from here",
                   tb_describe_holder(holder).text, path.text);
}

/* With `trusted_only`, it passes over the daemons of other users than this one and root. */
static int connect_by_beacon(const char *config, bool trusted_only, tickbox_error *error)
{
    int socket = NO_DAEMON;

    for (enum tb_beacon_name name = 0; name < TB_BEACON_NAMES && socket == NO_DAEMON; name++) {
        struct ucred holder;
        const int beacon =
            tb_beacon_call(tb_beacon_number(config, name), GREETING_SECONDS, &holder);

        if (beacon < 0)
            continue;
        if (!trusted_only || tb_may_control(holder.uid, geteuid()))
            socket = follow_beacon(beacon, &holder, config, error);
        (void)close(beacon);
    }
    return socket;
}

/* The defaults are tried as well, since the file may have changed since the daemon read it. */
static int connect_to_daemon(const char *config, tickbox_error *error)
{
    char *named = NULL;
    struct ucred peer;
    int socket = NO_DAEMON;

    if (tb_config_read_socket(config, &named, NULL) >= 0 && named)
        socket = connect_at(named, config, &peer, error);

    for (enum tb_folder folder = 0; folder < TB_FOLDER_COUNT && socket == NO_DAEMON; folder++) {
        if (tb_folder_check(tb_folder_path(folder).text, false, NULL) == 0)
            socket = connect_at(tb_default_socket(folder, config).text, config, &peer, error);
    }

    /* Only root can have given the system's folder to another user. */
    if (socket == NO_DAEMON) {
        socket = connect_at(tb_default_socket(TB_FOLDER_SYSTEM, config).text, config, &peer, NULL);
        socket = socket < 0 ? NO_DAEMON : socket;
    }
    if (socket == NO_DAEMON)
        socket = connect_by_beacon(config, named != NULL, error);
    free(named);
    return socket;
}

/* ---- The conversation ---------------------------------------------------------------------- */

static void add_word(struct tb_text *words, const char *word)
{
    tb_text_add_bytes(words, word, strlen(word) + 1);
}

static int send_query(int socket, const struct tb_invocation *invocation)
{
    const bool colour = tb_output_style(invocation, NULL).colour;
    struct tb_text words = {0};

    add_word(&words, invocation->command->name);
    for (size_t i = 0; i < invocation->flag_count; i++) {
        const struct tb_given_flag *const given = &invocation->flags[i];

        tb_text_format(&words, "--%s%s", given->flag->name, given->flag->value ? "=" : "");
        add_word(&words, given->value);
    }
    add_word(&words, "--");
    for (size_t i = 0; i < invocation->operand_count; i++)
        add_word(&words, invocation->operands[i]);

    const enum tb_frame_kind kind = colour ? TB_FRAME_COLOUR_QUERY : TB_FRAME_QUERY;
    const int result =
        words.failed ? -ENOMEM : tb_frame_send(socket, kind, words.bytes, words.length);

    tb_text_free(&words);
    return result;
}

/* Goes on to the end of the input, or until the daemon speaks up about a bad line. */
static int send_input(int socket)
{
    static char chunk[INPUT_BYTES];
    struct pollfd watched[] = {{.fd = socket, .events = POLLIN},
                               {.fd = STDIN_FILENO, .events = POLLIN}};

    for (;;) {
        if (poll(watched, TB_COUNT(watched), -1) < 0)
            return tb_errno();
        if (watched[0].revents)
            return 0;

        const ssize_t length = read(STDIN_FILENO, chunk, sizeof chunk);

        if (length < 0)
            return -EBADF;

        const int result = tb_frame_send(socket, TB_FRAME_INPUT, chunk, (size_t)length);

        if (result < 0 || length == 0)
            return result == -EPIPE ? 0 : result;
    }
}

/* Nothing is asked before the greeting, so a query that timed out is never carried out later. */
static int respond_to_greeting(int socket, const char *greeting,
                               const struct tb_invocation *invocation)
{
    if (strcmp(greeting, TB_GREETING) != 0)
        return -EPROTO;

    int result = tb_socket_set_patience(socket, SO_RCVTIMEO, 0);

    if (result == 0)
        result = tb_socket_set_patience(socket, SO_SNDTIMEO, 0);
    if (result == 0)
        result = send_query(socket, invocation);
    if (result == 0 && tb_flag_value(invocation, "stdin", 0))
        result = send_input(socket);
    return result;
}

/* Returns the exit status. The reply is printed afterwards, so that a pager stalls no daemon. */
static int converse(int socket, const struct tb_invocation *invocation, struct tb_reply *reply)
{
    struct tb_text *const parts[TB_FRAME_EXIT] = {
        [TB_FRAME_OUTPUT] = &reply->output,
        [TB_FRAME_DIAGNOSTIC] = &reply->diagnostics,
        [TB_FRAME_PICTURE] = &reply->picture,
    };
    struct tb_text frame = {0};
    int result;

    while ((result = tb_frame_receive(socket, &frame)) >= 0 && result != TB_FRAME_EXIT) {
        if (result == TB_FRAME_GREETING)
            result = respond_to_greeting(socket, tb_text_string(&frame), invocation);
        else if (result == TB_FRAME_NOTICE)
            (void)fputs(tb_text_string(&frame), stderr);
        else if (parts[result])
            tb_text_add_bytes(parts[result], tb_text_string(&frame), frame.length);
        if (result < 0)
            break;
        tb_text_reset(&frame);
    }
    if (result == TB_FRAME_EXIT)
        result = frame.length == 1 ? (unsigned char)frame.bytes[0] : -EPROTO;
    tb_text_free(&frame);
    return result;
}

/* ---- The reply ----------------------------------------------------------------------------- */

static enum tb_exit show_reply(const struct tb_invocation *invocation, struct tb_reply *reply,
                               enum tb_exit status)
{
    const char *const picture_path = tb_flag_value(invocation, "svg", 0);
    tickbox_error error;

    if (tb_print(&reply->output) != TB_EXIT_OK)
        status = TB_EXIT_FAILURE;

    /* Keeps the order where both streams are one. If it fails, main() finds out. */
    if (reply->diagnostics.length > 0 && fflush(stdout) == 0)
        (void)fputs(reply->diagnostics.bytes, stderr);

    if (status == TB_EXIT_OK && picture_path &&
        tb_timeline_save(&reply->picture, picture_path, &error) < 0)
        status = tb_complain(TB_EXIT_FAILURE, "%s", error.message);

    tb_reply_free(reply);
    return status;
}

static enum tb_exit report_no_daemon(const struct tb_invocation *invocation)
{
    if (access(invocation->config, R_OK) < 0)
        return tb_complain(TB_EXIT_USAGE, "cannot read %s: %s", invocation->config,
                           strerror(errno));
    return tb_complain(TB_EXIT_FAILURE, "no daemon is running on %s", invocation->config);
}

static enum tb_exit answer_locally(const struct tb_invocation *invocation,
                                   tickbox_scheduler *scheduler, enum tb_purpose purpose)
{
    const struct tb_settings settings = tb_config_settings(scheduler);
    struct tb_query query = {
        .invocation = invocation,
        .scheduler = scheduler,
        .style = tb_output_style(invocation, settings.zone),
        .socket = -1,
    };

    if (!settings.has_store)
        return report_no_daemon(invocation);

    (void)tb_complain(TB_EXIT_OK, "the daemon is down, so this %s the store",
                      purpose == TB_PURPOSE_EDIT ? "goes to" : "comes from");
    return show_reply(invocation, &query.reply, invocation->command->answer(&query));
}

/* An error in the file may be what hides the daemon's socket, so it is shown. */
static enum tb_exit do_without_daemon(const struct tb_invocation *invocation,
                                      enum tb_purpose purpose)
{
    if (access(invocation->config, R_OK) < 0 && errno == EACCES)
        return tb_complain(TB_EXIT_FAILURE, "no daemon is running on %s, which you cannot read",
                           invocation->config);

    tickbox_scheduler *scheduler = NULL;
    enum tb_exit status = tb_open_scheduler(NULL, &scheduler);

    if (status == TB_EXIT_OK && purpose == TB_PURPOSE_EDIT)
        tb_config_set_store_prelude(scheduler, tb_become_store_owner);
    if (status == TB_EXIT_OK)
        status = tb_load_config(invocation, scheduler, purpose);
    if (status == TB_EXIT_OK)
        status = tb_purpose_is_store_only(purpose) ? answer_locally(invocation, scheduler, purpose)
                                                   : report_no_daemon(invocation);
    else if (access(invocation->config, R_OK) == 0)
        (void)report_no_daemon(invocation);

    tickbox_scheduler_free(scheduler);
    return status;
}

int tb_fetch_from_daemon(const struct tb_invocation *invocation, struct tb_reply *reply,
                         tickbox_error *error)
{
    const int socket = connect_to_daemon(invocation->config, error);

    if (socket < 0)
        return socket;

    const int result = converse(socket, invocation, reply);

    (void)close(socket);
    return result < 0 ? tb_fail(error, result, "%s", explain_breakdown(result)) : result;
}

static enum tb_exit ask(const struct tb_invocation *invocation, enum tb_purpose when_down)
{
    struct tb_reply reply = {0};
    tickbox_error error;
    const int result = tb_fetch_from_daemon(invocation, &reply, &error);

    if (result == NO_DAEMON)
        return do_without_daemon(invocation, when_down);
    if (result >= 0)
        return show_reply(invocation, &reply, (enum tb_exit)result);

    tb_reply_free(&reply);
    return tb_complain(TB_EXIT_FAILURE, "%s", error.message);
}

enum tb_exit tb_ask_daemon(const struct tb_invocation *invocation)
{
    return ask(invocation, invocation->command->writes_store ? TB_PURPOSE_EDIT : TB_PURPOSE_CHECK);
}

/* A daemon says nothing until it is ready. */
static bool hears_daemon(const char *config)
{
    const int socket = connect_to_daemon(config, NULL);
    struct tb_text frame = {0};
    const bool hears = socket >= 0 && tb_frame_receive(socket, &frame) >= 0;

    if (socket >= 0)
        (void)close(socket);
    tb_text_free(&frame);
    return hears;
}

enum tb_exit tb_ask_daemon_and_await_successor(const struct tb_invocation *invocation)
{
    struct tb_reply reply = {0};
    tickbox_error error;
    const int result = tb_fetch_from_daemon(invocation, &reply, &error);
    const int64_t deadline = tb_deadline_in(SUCCESSOR_TIME);
    bool is_up = result != TB_EXIT_OK;

    while (!is_up && tb_deadline_left(deadline) > 0) {
        is_up = hears_daemon(invocation->config);
        if (!is_up)
            (void)poll(NULL, 0, RETRY_MILLISECONDS);
    }
    if (result >= 0 && is_up)
        return show_reply(invocation, &reply, (enum tb_exit)result);

    tb_reply_free(&reply);
    if (result == NO_DAEMON)
        return do_without_daemon(invocation, TB_PURPOSE_CHECK);
    return tb_complain(TB_EXIT_FAILURE, "%s",
                       is_up ? error.message : "the daemon has not come back; its log says why");
}

enum tb_exit tb_ask_daemon_or_store(const struct tb_invocation *invocation)
{
    return ask(invocation, TB_PURPOSE_INSPECT);
}
