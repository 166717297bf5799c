/* Serving clients, each on a thread of its own. */
#include "cli/daemon/server.h"

#include "cli/arguments.h"
#include "cli/control/address.h"
#include "cli/control/frame.h"
#include "cli/control/query.h"
#include "cli/daemon/audit.h"
#include "cli/deadline.h"
#include "util/error.h"
#include "util/threads.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    STALL_SECONDS = 10, /* for a client to ask, and to take each part of the reply */
    MAX_WORDS = 4096,
};

enum stage {
    SILENT, /* the client has not asked yet, and must make way for one that might */
    WORKING,
    EVICTED,
    ENDED,
};

/* What one thread does. The main thread owns it, and closes the socket after the join. */
struct tb_client {
    const struct tb_server *server;
    pthread_t thread;
    int socket; /* -1 for work in the background */
    struct ucred peer;
    bool is_acting; /* it counts among the service's `acting_clients` */
    unsigned work;
    _Atomic enum stage stage;
};

static bool is_guest(const struct ucred *peer)
{
    return !tb_may_control(peer->uid, geteuid());
}

static void stop_acting(struct tb_client *call)
{
    if (call->is_acting)
        call->server->service->acting_clients--;
    call->is_acting = false;
}

static bool leave_silence(struct tb_client *call, enum stage next)
{
    enum stage expected = SILENT;

    return atomic_compare_exchange_strong(&call->stage, &expected, next);
}

/* ---- On a call's thread -------------------------------------------------------------------- */

/* `words` has room for MAX_WORDS and a NULL. */
static int split_words(const struct tb_text *line, char **words, tickbox_error *error)
{
    size_t count = 0;

    for (size_t at = 0; at < line->length; at += strlen(line->bytes + at) + 1) {
        if (count == MAX_WORDS)
            return tb_fail(error, -EINVAL, "a command line may have %d words", MAX_WORDS);
        words[count++] = line->bytes + at;
    }
    words[count] = NULL;
    return 0;
}

/* A wait lasts as long as its run, even if the client has given up. */
static enum tb_exit answer_if_room(struct tb_query *query)
{
    const struct tb_invocation *const invocation = query->invocation;
    enum tb_exit status;

    if (!tb_flag_value(invocation, "wait", 0) && !tb_flag_value(invocation, "stdin", 0) &&
        !tb_flag_value(invocation, "follow", 0))
        return invocation->command->answer(query);

    if (query->service->lingering++ < TB_MAX_LINGERING)
        status = invocation->command->answer(query);
    else
        status =
            tb_query_say(query, TB_EXIT_FAILURE,
                         "%d commands with --wait, --stdin or --follow are in progress already",
                         TB_MAX_LINGERING);
    query->service->lingering--;
    return status;
}

static bool is_allowed(const struct tb_query *query)
{
    return !query->is_guest ||
           tb_grants_allow(&query->service->grants, query->socket,
                           query->invocation->command->access, tb_query_job(query));
}

static enum tb_exit refuse(struct tb_query *query)
{
    static const char *const allowed[] = {
        [TB_ACCESS_OWNER] = "",
        [TB_ACCESS_CONTROL] = ", and those in allow_control",
        [TB_ACCESS_SUBMIT] = ", and those in allow_control or the job's allow_submit",
        [TB_ACCESS_READ] = ", and those in allow_read or allow_control",
    };
    const struct tb_command *const command = query->invocation->command;

    tb_audit(query, "was refused");
    return tb_query_say(query, TB_EXIT_FAILURE,
                        "permission denied: '%s' is for root and the daemon's user%s",
                        command->name, allowed[command->access]);
}

static enum tb_exit carry_out(struct tb_client *call, struct tb_query *query,
                              const struct tb_arguments *arguments)
{
    const struct tb_command *const command = arguments->invocation.command;

    if (arguments->help || arguments->version || !command || !command->answer)
        return tb_query_say(query, TB_EXIT_USAGE, "that is not a command for the daemon");

    query->invocation = &arguments->invocation;
    if (!is_allowed(query))
        return refuse(query);
    if (command->access == TB_ACCESS_READ)
        stop_acting(call);

    struct tb_zone *const zone = tb_journal_zone(query->service->journal);

    query->style.json = arguments->invocation.json;
    query->style.zone = zone;

    const enum tb_exit status = answer_if_room(query);

    if (command->access != TB_ACCESS_READ && !command->is_routine && status == TB_EXIT_OK)
        tb_audit(query, *query->deed ? query->deed : "ran");
    tb_zone_unref(zone);
    return status;
}

static void answer(struct tb_client *call, const struct tb_text *line, bool colour)
{
    struct tb_service *const service = call->server->service;
    struct tb_query query = {.scheduler = service->scheduler,
                             .service = service,
                             .style.colour = colour,
                             .socket = call->socket,
                             .peer = call->peer,
                             .is_guest = is_guest(&call->peer),
                             .is_allowed = is_allowed};
    struct tb_arguments arguments = {0};
    char *words[MAX_WORDS + 1];
    tickbox_error error;
    int result = split_words(line, words, &error);

    if (result == 0)
        result = tb_arguments_read(service->invocation->commands, words, &arguments, &error);

    tb_query_finish(&query, result < 0 ? tb_query_result(&query, result, &error)
                                       : carry_out(call, &query, &arguments));
    tb_arguments_free(&arguments);
}

static void serve_client(struct tb_client *call)
{
    struct tb_text line = {0};

    if (tb_frame_send(call->socket, TB_FRAME_GREETING, TB_GREETING, strlen(TB_GREETING)) < 0)
        return;

    const int kind = tb_frame_receive(call->socket, &line);
    const bool colour = kind == TB_FRAME_COLOUR_QUERY;

    if ((kind == TB_FRAME_QUERY || colour) && leave_silence(call, WORKING))
        answer(call, &line, colour);
    tb_text_free(&line);
}

static void *run_call(void *argument)
{
    struct tb_client *const call = argument;

    (void)pthread_setname_np(pthread_self(), "control");
    if (call->socket >= 0)
        serve_client(call);
    if (call->work & TB_WORK_RELOAD)
        (void)tb_service_reload(call->server->service, NULL);
    if (call->work & TB_WORK_REFRESH_ZONES)
        tb_service_refresh_zones(call->server->service);

    stop_acting(call);
    call->stage = ENDED;
    (void)eventfd_write(call->server->ended_fd, 1);
    return NULL;
}

/* ---- On the main thread -------------------------------------------------------------------- */

int tb_server_open(struct tb_server *server, struct tb_service *service)
{
    *server = (struct tb_server){
        .service = service,
        .ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    return server->ended_fd < 0 ? tb_errno() : 0;
}

static int start_call(struct tb_server *server, int socket, struct ucred peer)
{
    /* A user who may only read must not be able to keep a restart waiting. */
    const bool may_act =
        !is_guest(&peer) || tb_grants_allow_changes(&server->service->grants, socket);
    struct tb_client *const call = malloc(sizeof *call);

    if (!call)
        return -ENOMEM;
    *call = (struct tb_client){.server = server,
                               .socket = socket,
                               .peer = peer,
                               .is_acting = may_act,
                               .work = socket < 0 ? server->wanted : 0,
                               .stage = socket < 0 ? WORKING : SILENT};
    server->service->acting_clients += may_act;

    const int result = tb_thread_create(&call->thread, run_call, call);

    if (result < 0) {
        stop_acting(call);
        free(call);
        return result;
    }
    server->calls[server->call_count++] = call;
    return 0;
}

static void end_call(struct tb_server *server, size_t index)
{
    struct tb_client *const call = server->calls[index];

    (void)pthread_join(call->thread, NULL);
    if (call->socket >= 0)
        (void)close(call->socket);
    else
        server->reloading = false;

    server->call_count--;
    memmove(&server->calls[index], &server->calls[index + 1],
            (server->call_count - index) * sizeof *server->calls);
    free(call);
}

/* A silent client's thread waits on its socket alone, so it ends the moment that is shut. */
static bool make_room(struct tb_server *server)
{
    if (server->call_count - server->reloading < TB_MAX_CLIENTS)
        return true;

    for (size_t i = 0; i < server->call_count; i++) {
        if (leave_silence(server->calls[i], EVICTED)) {
            (void)shutdown(server->calls[i]->socket, SHUT_RDWR);
            end_call(server, i);
            return true;
        }
    }
    return false;
}

/* No other user can take the room that the owner, or a third user, needs. */
static bool has_room_for_guest(const struct tb_server *server, uid_t user)
{
    size_t guests = 0;
    size_t of_user = 0;

    for (size_t i = 0; i < server->call_count; i++) {
        guests += is_guest(&server->calls[i]->peer);
        of_user += server->calls[i]->peer.uid == user;
    }
    return guests < TB_MAX_GUESTS && of_user < TB_MAX_PER_GUEST;
}

/* Returns why the client is refused, or NULL. */
static const char *admit(struct tb_server *server, int socket)
{
    struct ucred peer;

    if (tb_socket_peer(socket, &peer) < 0 ||
        (is_guest(&peer) && !tb_grants_admit(&server->service->grants, socket)))
        return "permission denied: only the daemon's user, root and those in allow_read, "
               "allow_control or allow_submit may use the daemon";
    if ((is_guest(&peer) && !has_room_for_guest(server, peer.uid)) || !make_room(server))
        return "the daemon is busy with too many other clients";
    if (tb_socket_set_patience(socket, SO_RCVTIMEO, STALL_SECONDS) < 0 ||
        tb_socket_set_patience(socket, SO_SNDTIMEO, STALL_SECONDS) < 0 ||
        start_call(server, socket, peer) < 0)
        return "the daemon lacks the memory or a thread for another client";
    return NULL;
}

void tb_server_accept(struct tb_server *server, int listening)
{
    struct tb_service *const service = server->service;

    /* Once a restart is certain, clients stay in line for the successor. */
    pthread_mutex_lock(&service->admission_lock);
    const int socket = service->restarts ? -1 : tb_socket_accept(listening);
    const char *const refusal = socket < 0 ? NULL : admit(server, socket);
    pthread_mutex_unlock(&service->admission_lock);

    /* A new socket has room for one line, so this does not wait. */
    if (refusal) {
        struct tb_query query = {.socket = socket};

        tb_query_finish(&query, tb_query_say(&query, TB_EXIT_FAILURE, "%s", refusal));
        (void)close(socket);
    }
}

void tb_server_work(struct tb_server *server, unsigned work)
{
    server->wanted |= work;
    if (server->reloading || server->wanted == 0 || server->service->restarts)
        return;

    server->reloading = start_call(server, -1, (struct ucred){0}) == 0;
    server->wanted = 0;
    if (!server->reloading)
        tb_journal_say(server->service->journal, TICKBOX_LOG_ERROR,
                       "cannot reload, for lack of memory or a thread");
}

void tb_server_collect(struct tb_server *server)
{
    eventfd_t ended;

    (void)eventfd_read(server->ended_fd, &ended);
    for (size_t i = server->call_count; i-- > 0;) {
        if (server->calls[i]->stage == ENDED)
            end_call(server, i);
    }
    tb_server_work(server, 0);
}

static bool hang_up(struct tb_server *server, int direction, tickbox_duration patience)
{
    const int64_t deadline = tb_deadline_in(patience);
    struct pollfd ended = {.fd = server->ended_fd, .events = POLLIN};

    for (size_t i = 0; i < server->call_count; i++)
        (void)shutdown(server->calls[i]->socket, direction);

    while (server->call_count > 0 && tb_deadline_left(deadline) > 0) {
        const struct timespec left = tb_as_timespec(tb_deadline_left(deadline));

        (void)ppoll(&ended, 1, &left, NULL);
        tb_server_collect(server);
    }
    return server->call_count == 0;
}

bool tb_server_close(struct tb_server *server, tickbox_duration patience)
{
    server->wanted = 0;
    if (!hang_up(server, SHUT_RD, patience / 2) && !hang_up(server, SHUT_RDWR, patience / 2))
        return false;

    (void)close(server->ended_fd);
    return true;
}
