/* Making requests with libcurl, over connections that are kept for the next run. */
#include "client.h"

#include "util/basics.h"
#include "util/error.h"

#include <config.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { MAX_IDLE_SESSIONS = 64, CONNECT_SECONDS = 30, LONGEST_RETRY_AFTER_SECONDS = 24 * 3600 };

/* One run at a time uses a session. Its multi handle holds the connection between runs. */
struct session {
    struct session *next;
    CURLM *multi;
    CURL *easy;
    char details[CURL_ERROR_SIZE];
};

static void free_session(struct session *session)
{
    curl_easy_cleanup(session->easy);
    (void)curl_multi_cleanup(session->multi);
    free(session);
}

static struct session *take_session(struct client *client)
{
    pthread_mutex_lock(&client->lock);

    struct session *session = client->idle;

    if (session) {
        client->idle = session->next;
        client->idle_count--;
    }
    pthread_mutex_unlock(&client->lock);
    if (session)
        return session;

    session = calloc(1, sizeof *session);
    if (!session)
        return NULL;

    session->multi = curl_multi_init();
    session->easy = curl_easy_init();
    if (session->multi && session->easy)
        return session;
    free_session(session);
    return NULL;
}

static void keep_or_free_session(struct client *client, struct session *session)
{
    pthread_mutex_lock(&client->lock);

    const bool has_room = client->idle_count < MAX_IDLE_SESSIONS;

    if (has_room) {
        session->next = client->idle;
        client->idle = session;
        client->idle_count++;
    }
    pthread_mutex_unlock(&client->lock);

    if (!has_room)
        free_session(session);
}

int client_open(struct client *client, tickbox_error *error)
{
    const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);

    if (code != CURLE_OK)
        return tb_fail(error, -EIO, "cannot start libcurl: %s", curl_easy_strerror(code));
    *client = (struct client){.lock = PTHREAD_MUTEX_INITIALIZER};
    return 0;
}

void client_close(struct client *client)
{
    for (struct session *session = client->idle, *next; session; session = next) {
        next = session->next;
        free_session(session);
    }
    pthread_mutex_destroy(&client->lock);
    curl_global_cleanup();
}

/* ---- One request --------------------------------------------------------------------------- */

/* A server may well repeat the URL or a header in its answer, and so none of that is kept. */
static size_t drop_body(const char *bytes, size_t size, size_t count, void *unused)
{
    (void)bytes;
    (void)unused;
    return size * count;
}

/* Libcurl's own sockets would be inherited by the children of a program that embeds tickbox. */
static curl_socket_t open_socket(void *unused, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)unused;
    (void)purpose;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/* Certificates are checked and redirects are not followed, as libcurl has it by default. */
static bool prepare(struct session *session, const struct request *request)
{
    CURL *const easy = session->easy;

#define SET(option, value) (curl_easy_setopt(easy, CURLOPT_##option, value) == CURLE_OK)
    return SET(URL, request->url) && SET(HTTPHEADER, request->headers) &&
           (!request->body || SET(POSTFIELDS, request->body)) &&
           (strcmp(request->method, "HEAD") != 0 || SET(NOBODY, 1L)) &&
           SET(CUSTOMREQUEST, request->method) &&
           (!request->ca_file || SET(CAINFO, request->ca_file)) &&
           SET(USERAGENT, "tickbox/" PACKAGE_VERSION) && SET(NOSIGNAL, 1L) &&
           SET(CONNECTTIMEOUT, (long)CONNECT_SECONDS) && SET(TCP_KEEPALIVE, 1L) &&
           SET(WRITEFUNCTION, drop_body) && SET(OPENSOCKETFUNCTION, open_socket) &&
           SET(ERRORBUFFER, session->details);
#undef SET
}

static int await_end(struct session *session, int cancel_fd, tickbox_error *error)
{
    for (;;) {
        struct curl_waitfd cancellation = {.fd = cancel_fd, .events = CURL_WAIT_POLLIN};
        int running = 0;
        CURLMcode code = curl_multi_perform(session->multi, &running);

        if (code == CURLM_OK && running == 0)
            return 0;

        /* Libcurl shortens the wait to its own next deadline. */
        if (code == CURLM_OK)
            code = curl_multi_poll(session->multi, &cancellation, 1, INT_MAX, NULL);
        if (code != CURLM_OK)
            return tb_fail(error, -EIO, "%s", curl_multi_strerror(code));
        if (cancellation.revents)
            return -ECANCELED;
    }
}

static int read_response(struct session *session, struct response *response, tickbox_error *error)
{
    int remaining;
    const CURLMsg *const message = curl_multi_info_read(session->multi, &remaining);
    CURLcode code = message ? message->data.result : CURLE_GOT_NOTHING;
    curl_off_t seconds = 0;

    if (code == CURLE_OK)
        code = curl_easy_getinfo(session->easy, CURLINFO_RESPONSE_CODE, &response->status);
    if (code == CURLE_OK)
        code = curl_easy_getinfo(session->easy, CURLINFO_RETRY_AFTER, &seconds);

    /* The details may name the host or a proxy, but no path, header or password. */
    if (code != CURLE_OK)
        return tb_fail(error, -EIO, "%s",
                       *session->details ? session->details : curl_easy_strerror(code));

    response->retry_after =
        TB_MIN(TB_MAX(seconds, 0), LONGEST_RETRY_AFTER_SECONDS) * TICKBOX_SECOND;
    return 0;
}

static int transfer(struct session *session, const struct request *request,
                    struct response *response, tickbox_error *error)
{
    *session->details = '\0';
    if (!prepare(session, request) || curl_multi_add_handle(session->multi, session->easy))
        return tb_fail(error, -EIO, "libcurl refuses the request, or is out of memory");

    int result = await_end(session, request->cancel_fd, error);

    if (result == 0)
        result = read_response(session, response, error);
    (void)curl_multi_remove_handle(session->multi, session->easy);
    return result;
}

int client_send(struct client *client, const struct request *request, struct response *response,
                tickbox_error *error)
{
    struct session *const session = take_session(client);

    if (!session)
        return tb_fail(error, -ENOMEM, "out of memory or descriptors");

    const int result = transfer(session, request, response, error);

    curl_easy_reset(session->easy);
    keep_or_free_session(client, session);
    return result;
}
