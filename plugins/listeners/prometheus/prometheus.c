/* The prometheus listener: serves /metrics and /healthz over HTTP, on a thread of its own. */
#include "address.h"
#include "exposition.h"

#include <errno.h>
#include <microhttpd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"

/* A client that stalls holds one of these connections until its time is up, and nothing else. */
enum { MAX_CONNECTIONS = 128, IDLE_SECONDS = 10 };

struct prometheus {
    const char *listen;
    struct metrics metrics;
    struct MHD_Daemon *server;
};

struct page {
    const char *path;
    const char *type;
    unsigned (*write)(struct prometheus *prometheus, FILE *body); /* returns the HTTP status */
};

static unsigned write_metrics(struct prometheus *prometheus, FILE *body)
{
    exposition_write(&prometheus->metrics, body);
    return MHD_HTTP_OK;
}

static void write_line(const char *sentence, void *body)
{
    fprintf(body, "%s\n", sentence);
}

static unsigned write_health(struct prometheus *prometheus, FILE *body)
{
    const tickbox_host *const host = prometheus->metrics.host;
    const int problems = host->get_health(host, write_line, body);

    if (problems <= 0)
        write_line(problems == 0 ? "ok" : "The scheduler cannot tell how it is.", body);
    return problems == 0 ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static unsigned write_not_found(struct prometheus *prometheus, FILE *body)
{
    (void)prometheus;
    write_line("There are only /metrics and /healthz here.", body);
    return MHD_HTTP_NOT_FOUND;
}

static unsigned write_not_allowed(struct prometheus *prometheus, FILE *body)
{
    (void)prometheus;
    write_line("Use GET or HEAD.", body);
    return MHD_HTTP_METHOD_NOT_ALLOWED;
}

static const struct page *find_page(const char *method, const char *path)
{
    static const struct page not_allowed = {NULL, PLAIN_TEXT, write_not_allowed};
    static const struct page pages[] = {
        {"/metrics", EXPOSITION_TYPE, write_metrics},
        {"/healthz", PLAIN_TEXT, write_health},
        {NULL, PLAIN_TEXT, write_not_found},
    };
    const struct page *page = pages;

    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return &not_allowed;
    while (page->path && strcmp(page->path, path) != 0)
        page++;
    return page;
}

/* NULL without memory. */
static struct MHD_Response *render(struct prometheus *prometheus, const struct page *page,
                                   unsigned *status)
{
    struct MHD_Response *response = NULL;
    char *bytes = NULL;
    size_t length = 0;
    FILE *const body = open_memstream(&bytes, &length);

    if (!body)
        return NULL;
    *status = page->write(prometheus, body);

    const bool complete = !ferror(body);

    if (fclose(body) == 0 && complete && bytes)
        response = MHD_create_response_from_buffer(length, bytes, MHD_RESPMEM_MUST_FREE);
    if (!response)
        free(bytes);
    return response;
}

/* Answers as soon as the headers are in, so no body is read and the connection closes after it. */
static enum MHD_Result answer(void *instance, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    const struct page *const page = find_page(method, path);
    unsigned status = 0;
    struct MHD_Response *const response = render(instance, page, &status);
    enum MHD_Result result = MHD_NO;

    (void)version, (void)upload, (void)upload_size, (void)request;
    if (!response)
        return MHD_NO;
    if (MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, page->type) == MHD_YES &&
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD") == MHD_YES)
        result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* Returns 0 or an errno value. */
static int start_server(struct prometheus *prometheus, struct address *address)
{
    /* With a channel to wake it by, the thread sleeps for as long as there is no client. */
    const unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                           (address->socket.ss_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0);
    sigset_t all;
    sigset_t before;

    /* The thread inherits the mask, and must not take the program's signals. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    errno = EIO;
    prometheus->server =
        MHD_start_daemon(flags, 0, NULL, NULL, answer, prometheus, MHD_OPTION_SOCK_ADDR,
                         &address->socket, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);

    const int code = prometheus->server ? 0 : errno;

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    struct prometheus *const prometheus = instance;
    struct address address;
    char reason[128];
    const int parsed = address_parse(prometheus->listen, &address, error);

    (void)name;
    if (parsed < 0)
        return parsed;
    metrics_init(&prometheus->metrics, host);

    const int code = start_server(prometheus, &address);

    if (!prometheus->server) {
        snprintf(error->message, sizeof error->message, "cannot listen on '%s': %s",
                 prometheus->listen, strerror_r(code, reason, sizeof reason));
        metrics_destroy(&prometheus->metrics);
        return code == EADDRINUSE && address_port_may_be_ours(&address) ? -EADDRINUSE : -EAGAIN;
    }

    const union MHD_DaemonInfo *const info =
        MHD_get_daemon_info(prometheus->server, MHD_DAEMON_INFO_BIND_PORT);

    host->log(host, TICKBOX_LOG_INFO, "serving http://%s:%u/metrics and /healthz", address.host,
              info ? info->port : 0U);
    return 0;
}

static void destroy(const tickbox_host *host, void *instance)
{
    struct prometheus *const prometheus = instance;

    (void)host;
    MHD_stop_daemon(prometheus->server);
    metrics_destroy(&prometheus->metrics);
}

static void count(const tickbox_host *host, void *instance, tickbox_event event,
                  const tickbox_record *record)
{
    struct prometheus *const prometheus = instance;

    (void)host, (void)event;
    metrics_add_record(&prometheus->metrics, record);
}

static int validate(const void *instance, tickbox_error *error)
{
    return address_check(((const struct prometheus *)instance)->listen, error);
}

static const tickbox_option options[] = {
    {"listen", TICKBOX_OPTION_TEXT, 0, offsetof(struct prometheus, listen), "127.0.0.1:9847",
     "HOST:PORT, [IPV6]:PORT, or a port on loopback; port 0 takes a free one and logs it"},
    TICKBOX_OPTIONS_END,
};

static const tickbox_listener_functions functions = {TICKBOX_EVENT_RECORD, count};

TICKBOX_PLUGIN_WITH_RULES(TICKBOX_PLUGIN_LISTENER, "prometheus",
                          "serves /metrics for Prometheus, and /healthz", struct prometheus,
                          options, NULL, validate, init, destroy, &functions)
