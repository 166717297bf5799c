/*
 * An HTTP server on the loopback interface, for http.sh. It prints its port, and writes each
 * request to the files request-N.head and request-N.body before it prints a line and answers.
 *
 *     /status/CODE   answers with that status, and repeats the request's head in its body
 *     /busy/VALUE    answers with 429 and that Retry-After
 *     /hang          never answers
 *     /drop          closes the connection
 */
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEAD_SIZE = 16384, DECIMAL = 10, OK = 200, TOO_MANY_REQUESTS = 429 };

struct connection {
    int socket;
    int number;
};

static atomic_int requests;

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    perror(what);
    _exit(EXIT_FAILURE);
}

static bool read_head(FILE *input, char head[HEAD_SIZE])
{
    for (size_t length = 0; fgets(head + length, (int)(HEAD_SIZE - length), input);) {
        if (strcmp(head + length, "\r\n") == 0)
            return true;
        length = strlen(head);
        require(length + 1 < HEAD_SIZE, "the head is too long");
    }
    return false;
}

static FILE *create(int request, const char *part)
{
    char name[64];

    (void)snprintf(name, sizeof name, "request-%d.%s", request, part);

    FILE *const file = fopen(name, "w");

    require(file, name);
    return file;
}

/* The text after `mark`, or "". */
static const char *after(const char *head, const char *mark)
{
    const char *const found = strstr(head, mark);

    return found ? found + strlen(mark) : "";
}

static void save(FILE *input, const char *head, int connection)
{
    const int request = ++requests;
    FILE *const head_file = create(request, "head");
    FILE *const body_file = create(request, "body");

    (void)fputs(head, head_file);
    for (long left = strtol(after(head, "Content-Length: "), NULL, DECIMAL); left > 0; left--)
        (void)fputc(fgetc(input), body_file);
    require(fclose(head_file) == 0 && fclose(body_file) == 0, "fclose");
    printf("request %d on connection %d\n", request, connection);
}

static void answer(int socket, const char *head)
{
    const char *const code = after(head, " /status/");
    const long delay = strtol(after(head, " /busy/"), NULL, DECIMAL);
    const long status = *code ? strtol(code, NULL, DECIMAL) : delay ? TOO_MANY_REQUESTS : OK;
    const bool has_body = strncmp(head, "HEAD ", strlen("HEAD ")) != 0;

    (void)dprintf(socket, "HTTP/1.1 %ld Mock\r\nLocation: /moved\r\n", status);
    if (delay)
        (void)dprintf(socket, "Retry-After: %ld\r\n", delay);
    (void)dprintf(socket, "Content-Length: %zu\r\n\r\n%s", strlen(head), has_body ? head : "");
}

static void *serve(void *argument)
{
    struct connection *const connection = argument;
    FILE *const input = fdopen(connection->socket, "r");
    char head[HEAD_SIZE];

    require(input, "fdopen");
    while (read_head(input, head)) {
        save(input, head, connection->number);
        if (strstr(head, " /drop"))
            break;
        if (!strstr(head, " /hang"))
            answer(connection->socket, head);
    }
    printf("closed connection %d\n", connection->number);
    (void)fclose(input);
    free(connection);
    return NULL;
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);

    require(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                listen(listener, SOMAXCONN) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &size) == 0,
            "listen");
    require(signal(SIGPIPE, SIG_IGN) != SIG_ERR && setvbuf(stdout, NULL, _IOLBF, 0) == 0, "set-up");
    printf("port %d\n", ntohs(address.sin_port));

    for (int number = 1;; number++) {
        struct connection *const connection = malloc(sizeof *connection);
        pthread_t thread;

        require(connection, "malloc");
        *connection = (struct connection){accept(listener, NULL, NULL), number};
        require(connection->socket >= 0 && pthread_create(&thread, NULL, serve, connection) == 0 &&
                    pthread_detach(thread) == 0,
                "accept");
    }
}
