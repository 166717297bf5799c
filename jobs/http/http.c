/*
 * The job that makes an HTTP request: its options, its body, and what a
 * status means for the run.
 */
#include "client.h"
#include "url.h"

#include "render/json.h"
#include "render/record_json.h"
#include "util/error.h"

#include <string.h>
#include <strings.h>

enum {
    FIRST_SUCCESS = 200,
    FIRST_REDIRECT = 300,
    FIRST_CLIENT_ERROR = 400,
    REQUEST_TIMEOUT = 408,
    TOO_MANY_REQUESTS = 429,
    FIRST_SERVER_ERROR = 500,
    METHOD_SIZE = 32,
};

/* What the name of a method or a header may be made of (RFC 9110). */
static const char TOKEN_LETTERS[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";

struct http {
    const char *url;
    const char *typed_method;
    const char *const *typed_headers;
    const char *body;
    const char *ca_file;

    char method[METHOD_SIZE];
    char origin[ORIGIN_SIZE];
    struct curl_slist *headers;
    struct client client;
};

static const tickbox_option options[] = {
    {"url", TICKBOX_OPTION_TEXT, TICKBOX_OPTION_REQUIRED | TICKBOX_OPTION_SECRET,
     offsetof(struct http, url), NULL,
     "where to; its path and query may have {key}, {job} and {data.NAME}"},
    {"method", TICKBOX_OPTION_TEXT, 0, offsetof(struct http, typed_method), "POST",
     "the request's method"},
    {"header", TICKBOX_OPTION_PAIRS, TICKBOX_OPTION_SECRET, offsetof(struct http, typed_headers),
     NULL, "sets a header"},
    {"body", TICKBOX_OPTION_TEXT, TICKBOX_OPTION_SECRET, offsetof(struct http, body), NULL,
     "what to send; without it, the run or its parent as JSON"},
    {"ca_file", TICKBOX_OPTION_PATH, 0, offsetof(struct http, ca_file), NULL,
     "the certificates to trust, for a private authority"},
    TICKBOX_OPTIONS_END,
};

static bool sends_run(const struct http *http)
{
    return !http->body && strcmp(http->method, "GET") != 0 && strcmp(http->method, "HEAD") != 0;
}

/* ---- A run --------------------------------------------------------------------------------- */

/* Chat services show the member "text" of a webhook's body, and pass over the others. */
static void describe_run(const tickbox_host *host, tickbox_run *run, struct tb_text *body)
{
    const tickbox_record *const parent = host->parent(run);

    tb_json_begin(body);
    if (parent) {
        const bool has_ended = parent->ended != TICKBOX_NEVER;

        tb_json_string(body, "text", host->cause(run));
        tb_json_record_members(body, parent, has_ended ? host->outcome_name(parent->outcome) : NULL,
                               NULL);
    } else {
        tb_json_string(body, "id", host->id(run));
        tb_json_string(body, "job", host->job(run));
        tb_json_string(body, "key", host->key(run));
        tb_json_string(body, "planned", host->planned_text(run));
        tb_json_integer(body, "attempt", host->attempt(run));
        tb_json_string(body, "trigger", host->trigger(run));
    }
    tb_json_pairs(body, "data", host->all_data(run));
    tb_json_end(body);
}

static int judge(const tickbox_host *host, const struct http *http, tickbox_run *run,
                 const struct response *response)
{
    const long status = response->status;

    if (status >= FIRST_SUCCESS && status < FIRST_REDIRECT)
        return 0;
    if (status < FIRST_SERVER_ERROR && status != REQUEST_TIMEOUT && status != TOO_MANY_REQUESTS)
        return host->fail_for_good(run, "%s answered with status %ld%s", http->origin, status,
                                   status < FIRST_CLIENT_ERROR ? "; redirects are not followed"
                                                               : "");

    if (response->retry_after > 0)
        (void)host->retry_after(run, response->retry_after);
    return host->fail(run, "%s answered with status %ld", http->origin, status);
}

static int exchange(const tickbox_host *host, struct http *http, tickbox_run *run, const char *url,
                    const char *body)
{
    const struct request request = {http->method, url,           http->headers,
                                    body,         http->ca_file, host->cancel_fd(run)};
    struct response response;
    tickbox_error error;

    if (request.cancel_fd < 0)
        return host->fail(run, "cannot start a request: %s", strerror(-request.cancel_fd));
    if (host->cancelled(run))
        return -ECANCELED;

    const int result = client_send(&http->client, &request, &response, &error);

    if (result == -ECANCELED)
        return result;
    if (result < 0)
        return host->fail(run, "no answer from %s: %s", http->origin, error.message);
    return judge(host, http, run, &response);
}

static int run_http(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct http *const http = instance;
    struct tb_text url = {0};
    struct tb_text body = {0};
    tickbox_error error;
    int result = url_fill(http->url, host, run, &url, &error);

    if (sends_run(http))
        describe_run(host, run, &body);

    if (result < 0)
        result = host->fail_for_good(run, "%s", error.message);
    else if (url.failed || body.failed)
        result = host->fail(run, "out of memory");
    else
        result = exchange(host, http, run, url.bytes, http->body ? http->body : body.bytes);

    tb_text_free(&url);
    tb_text_free(&body);
    return result;
}

/* ---- The options --------------------------------------------------------------------------- */

static int validate_header(const char *pair, tickbox_error *error)
{
    const int length = (int)strcspn(pair, "=");

    if (pair[strspn(pair, TOKEN_LETTERS)] != '=')
        return tb_fail(error, -EINVAL, "header.%.*s: a name has no space, colon or other separator",
                       length, pair);
    if (strpbrk(pair, "\r\n"))
        return tb_fail(error, -EINVAL, "header.%.*s: the value has a line break", length, pair);
    return 0;
}

static int validate(const void *instance, tickbox_error *error)
{
    const struct http *const http = instance;
    const size_t length = strspn(http->typed_method, TOKEN_LETTERS);
    char origin[ORIGIN_SIZE];
    int result = url_check(http->url, origin, error);

    if (result < 0) {
        tb_error_prefix(error, "url");
        return result;
    }
    if (length == 0 || length >= METHOD_SIZE || http->typed_method[length])
        return tb_fail(error, -EINVAL, "method: expected one word, such as GET or POST");
    if (http->body && strcasecmp(http->typed_method, "HEAD") == 0)
        return tb_fail(error, -EINVAL, "body: a HEAD request has none");

    for (const char *const *pair = http->typed_headers; *pair && result == 0; pair++)
        result = validate_header(*pair, error);
    return result;
}

static void read_method(struct http *http)
{
    const char *const typed = http->typed_method;

    for (size_t i = 0; typed[i] && i + 1 < METHOD_SIZE; i++)
        http->method[i] =
            (char)(typed[i] >= 'a' && typed[i] <= 'z' ? typed[i] - 'a' + 'A' : typed[i]);
}

static int add_line(struct http *http, const char *line, tickbox_error *error)
{
    struct curl_slist *const longer = line ? curl_slist_append(http->headers, line) : NULL;

    if (!longer)
        return tb_fail_memory(error);
    http->headers = longer;
    return 0;
}

static int add_header(struct http *http, const char *pair, tickbox_error *error)
{
    const size_t length = strspn(pair, TOKEN_LETTERS);
    const char *const value = pair + length + 1;
    struct tb_text line = {0};

    /* To libcurl "Name:" removes a header, and "Name;" sends an empty one. */
    tb_text_format(&line, "%.*s%s%s", (int)length, pair, *value ? ": " : ";", value);

    const int result = add_line(http, line.failed ? NULL : line.bytes, error);

    tb_text_free(&line);
    return result;
}

static int read_headers(struct http *http, tickbox_error *error)
{
    const bool is_json = !http->body || (*http->body && strchr("{[", *http->body));
    bool needs_type = http->body || sends_run(http);

    /* This spares a large body the wait for "100 Continue". */
    int result = add_line(http, "Expect:", error);

    for (const char *const *pair = http->typed_headers; *pair && result == 0; pair++) {
        needs_type &= strncasecmp(*pair, "Content-Type=", strlen("Content-Type=")) != 0;
        result = add_header(http, *pair, error);
    }
    if (result < 0 || !needs_type)
        return result;
    return add_line(http,
                    is_json ? "Content-Type: application/json"
                            : "Content-Type: text/plain; charset=utf-8",
                    error);
}

static void destroy(const tickbox_host *host, void *instance)
{
    struct http *const http = instance;

    (void)host;
    curl_slist_free_all(http->headers);
    client_close(&http->client);
}

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    struct http *const http = instance;
    int result = client_open(&http->client, error);

    (void)name;
    if (result < 0)
        return result;

    read_method(http);
    result = url_check(http->url, http->origin, error);
    if (result == 0)
        result = read_headers(http, error);
    if (result < 0)
        destroy(host, instance);
    return result;
}

TICKBOX_JOB_PLUGIN_WITH_RULES("http", "makes an HTTP request", struct http, options, NULL, validate,
                              init, destroy, run_http)
