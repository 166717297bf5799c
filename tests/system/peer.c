/*
 * The other end of a Unix socket, for tests of the daemon: peer ROLE
 * PATH. It stays until killed.
 */
#include "cli/control/address.h"
#include "cli/control/frame.h"
#include "cli/daemon/server.h"
#include "util/basics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, DATAGRAM_BYTES = 512 };

static void require(bool condition)
{
    if (!condition) {
        perror("peer");
        exit(EXIT_FAILURE);
    }
}

static int greeted_client(const char *path)
{
    const int socket = tb_socket_connect(path, PATIENCE_SECONDS);
    struct tb_text greeting = {0};

    require(socket >= 0 && tb_frame_receive(socket, &greeting) == TB_FRAME_GREETING);
    tb_text_free(&greeting);
    return socket;
}

/* More clients than the daemon keeps, of which none says a word. */
static void be_silent(const char *path)
{
    for (int i = 0; i < TB_MAX_CLIENTS + 10; i++)
        (void)greeted_client(path);
}

static void never_read(const char *path)
{
    static const char query[] = "history\0--json\0--limit=100000";

    require(tb_frame_send(greeted_client(path), TB_FRAME_QUERY, query, sizeof query) == 0);
}

/* As many clients as the daemon keeps, which each wait for a run and then give up. */
static void lose_patience(const char *path)
{
    static const char query[] = "run-now\0--wait\0slow";

    for (int i = 0; i < TB_MAX_CLIENTS; i++) {
        const int client = greeted_client(path);

        require(tb_frame_send(client, TB_FRAME_QUERY, query, sizeof query) == 0);
        require(close(client) == 0);
    }
}

static void talk_nonsense(const char *path)
{
    static const char *const queries[] = {"", "run", "--version", "submit", "status --no", "\xff"};
    static const char not_a_frame[] = "GET / HTTP/1.0\r\n\r\n";
    const int socket = greeted_client(path);
    struct tb_text reply = {0};

    require(write(socket, not_a_frame, sizeof not_a_frame) > 0);
    require(tb_frame_receive(socket, &reply) < 0);

    for (size_t i = 0; i < TB_COUNT(queries); i++) {
        const int client = greeted_client(path);

        require(tb_frame_send(client, TB_FRAME_QUERY, queries[i], strlen(queries[i])) == 0);
        require(tb_frame_receive(client, &reply) == TB_FRAME_DIAGNOSTIC);
    }
    (void)fputs(tb_text_string(&reply), stdout);
    tb_text_free(&reply);
}

static void be_another_server(const char *path)
{
    require(tb_socket_listen(path) >= 0);
}

static void be_service_manager(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    char state[DATAGRAM_BYTES];
    ssize_t length;

    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    require(fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof address) == 0);
    while ((length = recv(fd, state, sizeof state, 0)) >= 0)
        require(printf("%.*s\n", (int)length, state) > 0 && fflush(stdout) == 0);
}

static const struct {
    const char *name;
    void (*play)(const char *path);
} roles[] = {
    {"silent", be_silent},           {"deaf", never_read},
    {"nonsense", talk_nonsense},     {"server", be_another_server},
    {"manager", be_service_manager}, {"impatient", lose_patience},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; i < TB_COUNT(roles) && argc == 3; i++) {
        if (strcmp(argv[1], roles[i].name) == 0) {
            roles[i].play(argv[2]);
            require(puts("in place") >= 0 && fflush(stdout) == 0);
            (void)pause();
        }
    }
    return EXIT_FAILURE;
}
