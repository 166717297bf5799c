/* The prometheus listener: serves /metrics and /healthz over HTTP, on a thread of its own. */
#include "../common/address.h"
#include "../common/server.h"
#include "exposition.h"

#include <stdlib.h>
#include <string.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"

struct prometheus {
    const char *listen;
    struct metrics metrics;
    struct server server;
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

    if (!server_method_reads(method))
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

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    struct prometheus *const prometheus = instance;

    (void)name;
    metrics_init(&prometheus->metrics, host);

    const int result =
        server_start(&prometheus->server, prometheus->listen, answer, prometheus, error);

    if (result < 0) {
        metrics_destroy(&prometheus->metrics);
        return result;
    }
    host->log(host, TICKBOX_LOG_INFO, "serving %s/metrics and /healthz", prometheus->server.url);
    return 0;
}

static void destroy(const tickbox_host *host, void *instance)
{
    struct prometheus *const prometheus = instance;

    (void)host;
    server_stop(&prometheus->server);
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
