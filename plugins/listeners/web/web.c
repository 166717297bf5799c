/* The web listener: checks a visitor's password, and finds the page that answers. It changes
 * nothing. */
#include "../common/address.h"
#include "../common/server.h"
#include "assets.h"
#include "job_list.h"
#include "job_page.h"
#include "log.h"
#include "overview.h"
#include "render/timeline_svg.h"
#include "run_page.h"
#include "util/basics.h"
#include "util/error.h"

#include <limits.h>
#include <string.h>

#define HTML "text/html; charset=utf-8"
#define TEXT "text/plain; charset=utf-8"

struct web {
    const char *listen;
    const char *password;
    const tickbox_host *host;
    struct server server;
    struct job_list jobs;
};

static void write_style(struct page *page)
{
    page_add(page, tb_svg_style_sheet);
    page_add(page, asset_style_css);
}

static void write_script(struct page *page)
{
    page_add(page, asset_live_js);
}

static void write_icon(struct page *page)
{
    page_add(page, asset_icon_svg);
}

static void write_not_found(struct page *page)
{
    page_refuse(page, MHD_HTTP_NOT_FOUND, "There is no such page.");
}

static const struct route {
    const char *path;
    const char *type; /* of a success; a refusal is always HTML */
    void (*write)(struct page *page);
} routes[] = {
    {"/", HTML, overview_write},
    {"/job", HTML, job_page_write},
    {"/run", HTML, run_page_write},
    {"/log", TEXT, log_download},
    {"/style.css", "text/css; charset=utf-8", write_style},
    {"/live.js", "text/javascript; charset=utf-8", write_script},
    {"/icon.svg", "image/svg+xml", write_icon},
    {NULL, HTML, write_not_found},
};

/* Should any text ever get through as markup, the browser would still not act on it. */
static const struct {
    const char *name;
    const char *value;
} headers[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
    {"Allow", "GET, HEAD"},
};

/* The time that this takes does not tell how much of the guess is right. */
static bool is_password(const char *guess, const char *password)
{
    const size_t guess_length = strlen(guess);
    const size_t length = strlen(password);
    volatile size_t difference = guess_length ^ length;

    for (size_t i = 0; i < guess_length; i++)
        difference |= (unsigned char)(guess[i] ^ password[i % length]);
    return difference == 0;
}

static bool is_admitted(const struct web *web, struct MHD_Connection *connection)
{
    char *guess = NULL;
    char *const user = MHD_basic_auth_get_username_password(connection, &guess);
    const bool admitted = guess && is_password(guess, web->password);

    MHD_free(user);
    MHD_free(guess);
    return admitted;
}

/* The scheduler's zone. One that has no name to load it by can only be the system's. */
static struct tb_zone *load_zone(const tickbox_host *host)
{
    struct tb_zone *zone;
    char name[PATH_MAX];

    if (host->get_timezone(host, name, sizeof name) >= 0 && tb_zone_load(name, &zone, NULL) == 0)
        return zone;
    return tb_zone_load(NULL, &zone, NULL) == 0 ? zone : NULL;
}

/* Returns the type of what it has written. */
static const char *write_page(struct page *page, const char *method, const char *path)
{
    struct tb_zone *const zone = load_zone(page->host);
    const struct route *route = routes;

    while (route->path && strcmp(route->path, path) != 0)
        route++;

    page->zone = zone;
    page->now = page->host->now(page->host);
    page->status = MHD_HTTP_OK;
    if (server_method_reads(method))
        route->write(page);
    else
        page_refuse(page, MHD_HTTP_METHOD_NOT_ALLOWED, "These pages can only be read.");
    tb_zone_unref(zone);
    return page->status == MHD_HTTP_OK ? route->type : HTML;
}

static enum MHD_Result send_page(struct page *page, const char *type)
{
    if (!page->response && !page->body.failed)
        page->response = MHD_create_response_from_buffer(page->body.length, page->body.bytes,
                                                         MHD_RESPMEM_MUST_COPY);
    if (!page->response)
        return MHD_NO;

    enum MHD_Result result = MHD_add_response_header(page->response, "Content-Type", type);

    for (size_t i = 0; i < TB_COUNT(headers) && result == MHD_YES; i++)
        result = MHD_add_response_header(page->response, headers[i].name, headers[i].value);
    if (result == MHD_YES && page->status == MHD_HTTP_UNAUTHORIZED)
        result = MHD_add_response_header(page->response, "WWW-Authenticate",
                                         "Basic realm=\"tickbox\", charset=\"UTF-8\"");
    if (result == MHD_YES)
        result = MHD_queue_response(page->connection, page->status, page->response);
    MHD_destroy_response(page->response);
    return result;
}

/* Answers as soon as the headers are in. Without the password, the scheduler is asked nothing. */
static enum MHD_Result answer(void *instance, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    struct web *const web = instance;
    struct page page = {.host = web->host,
                        .connection = connection,
                        .jobs = &web->jobs,
                        .status = MHD_HTTP_UNAUTHORIZED};
    const char *type = TEXT;

    (void)version, (void)upload, (void)upload_size, (void)request;
    if (is_admitted(web, connection))
        type = write_page(&page, method, path);
    else
        page_add(&page, "Give the password, with any user name.\n");

    const enum MHD_Result result = send_page(&page, type);

    tb_text_free(&page.body);
    tb_text_free(&page.words);
    return result;
}

static int validate(const void *instance, tickbox_error *error)
{
    const struct web *const web = instance;

    if (*web->password == '\0')
        return tb_fail(error, -EINVAL, "password: it is empty");
    return address_check(web->listen, error);
}

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    struct web *const web = instance;

    (void)name;
    web->host = host;

    const int result = server_start(&web->server, web->listen, answer, web, error);

    if (result == 0)
        host->log(host, TICKBOX_LOG_INFO, "serving %s/", web->server.url);
    return result;
}

static void destroy(const tickbox_host *host, void *instance)
{
    struct web *const web = instance;

    (void)host;
    server_stop(&web->server);
    job_list_free(&web->jobs);
}

/* A listener must take some event. The pages ask for what they show, so this takes the rarest. */
static void ignore(const tickbox_host *host, void *instance, tickbox_event event,
                   const tickbox_record *record)
{
    (void)host, (void)instance, (void)event, (void)record;
}

static const tickbox_option options[] = {
    {"listen", TICKBOX_OPTION_TEXT, 0, offsetof(struct web, listen), "127.0.0.1:9848",
     "HOST:PORT, [IPV6]:PORT, or a port on loopback; port 0 takes a free one and logs it"},
    {"password", TICKBOX_OPTION_TEXT, TICKBOX_OPTION_REQUIRED | TICKBOX_OPTION_SECRET,
     offsetof(struct web, password), NULL, "what a visitor must give, with any user name"},
    TICKBOX_OPTIONS_END,
};

static const tickbox_listener_functions functions = {TICKBOX_EVENT_CHANGE, ignore};

TICKBOX_PLUGIN_WITH_RULES(TICKBOX_PLUGIN_LISTENER, "web",
                          "serves read-only pages of jobs, runs and logs", struct web, options,
                          NULL, validate, init, destroy, &functions)
