/* The `url` option, with its placeholders. */
#include "url.h"

#include "util/error.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { NAME_SIZE = 200 };

static const char DATA_PREFIX[] = "data.";
static const char UNRESERVED[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";

static bool names_data(const char *name)
{
    return strncmp(name, DATA_PREFIX, strlen(DATA_PREFIX)) == 0 && name[strlen(DATA_PREFIX)];
}

/* Copies the name in the placeholder that `text` begins with. Returns what follows it, or NULL. */
static const char *read_placeholder(const char *text, char name[NAME_SIZE])
{
    const size_t length = strcspn(text + 1, "{}");

    if (text[1 + length] != '}' || length >= NAME_SIZE)
        return NULL;
    memcpy(name, text + 1, length);
    name[length] = '\0';
    return strcmp(name, "key") == 0 || strcmp(name, "job") == 0 || names_data(name)
               ? text + length + 2
               : NULL;
}

static int find_origin(CURLU *url, const char *pattern, char origin[ORIGIN_SIZE],
                       tickbox_error *error)
{
    char *scheme = NULL;
    char *host = NULL;
    char *port = NULL;
    CURLUcode code = curl_url_set(url, CURLUPART_URL, pattern, 0);

    if (code == CURLUE_OK)
        code = curl_url_get(url, CURLUPART_SCHEME, &scheme, 0);
    if (code == CURLUE_OK)
        code = curl_url_get(url, CURLUPART_HOST, &host, 0);
    if (code == CURLUE_OK) {
        const bool has_port = curl_url_get(url, CURLUPART_PORT, &port, 0) == CURLUE_OK;

        (void)snprintf(origin, ORIGIN_SIZE, "%s://%s%s%s", scheme, host, has_port ? ":" : "",
                       has_port ? port : "");
    }

    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    return code == CURLUE_OK ? 0 : tb_fail(error, -EINVAL, "%s", curl_url_strerror(code));
}

int url_check(const char *pattern, char origin[ORIGIN_SIZE], tickbox_error *error)
{
    char name[NAME_SIZE];

    if (strncasecmp(pattern, "http://", strlen("http://")) != 0 &&
        strncasecmp(pattern, "https://", strlen("https://")) != 0)
        return tb_fail(error, -EINVAL, "it must begin with http:// or https://");

    /* Libcurl passes over further slashes, and so what follows them is still the host. */
    const char *authority = strchr(pattern, '/');

    authority += strspn(authority, "/");
    if (authority[strcspn(authority, "/?#{")] == '{')
        return tb_fail(error, -EINVAL, "a placeholder may only stand in the path or query");

    for (const char *place = authority; (place = strchr(place, '{'));) {
        place = read_placeholder(place, name);
        if (!place)
            return tb_fail(error, -EINVAL,
                           "the placeholders are {key}, {job} and {data.NAME}; for a plain "
                           "brace, write %%7B");
    }

    CURLU *const url = curl_url();
    const int result = url ? find_origin(url, pattern, origin, error) : tb_fail_memory(error);

    curl_url_cleanup(url);
    return result;
}

/* A follower's request is about the run that it follows. */
static const char *find_value(const char *name, const tickbox_host *host, tickbox_run *run)
{
    const tickbox_record *const parent = host->parent(run);

    if (names_data(name))
        return host->data(run, name + strlen(DATA_PREFIX));
    if (strcmp(name, "key") == 0)
        return parent ? parent->key : host->key(run);
    return parent ? parent->job : host->job(run);
}

static void add_encoded(struct tb_text *url, const char *value)
{
    for (; *value; value++) {
        if (strchr(UNRESERVED, *value))
            tb_text_add_bytes(url, value, 1);
        else
            tb_text_format(url, "%%%02X", (unsigned)(unsigned char)*value);
    }
}

/* No encoding keeps a server from taking "", "." or ".." for a step to another resource. */
static bool would_move_in_path(const char *value)
{
    return strlen(value) <= 2 && value[strspn(value, ".")] == '\0';
}

int url_fill(const char *pattern, const tickbox_host *host, tickbox_run *run, struct tb_text *url,
             tickbox_error *error)
{
    const char *const query = pattern + strcspn(pattern, "?");

    for (const char *brace; (brace = strchr(pattern, '{'));) {
        char name[NAME_SIZE] = "";

        tb_text_add_bytes(url, pattern, (size_t)(brace - pattern));
        pattern = read_placeholder(brace, name);

        const char *const value = pattern ? find_value(name, host, run) : NULL;

        if (!value)
            return tb_fail(error, -EINVAL, "the url has {%s}, but the run has none", name);
        if (brace < query && would_move_in_path(value))
            return tb_fail(error, -EINVAL, "{%s} is \"%s\", which cannot stand in a path", name,
                           value);
        add_encoded(url, value);
    }
    tb_text_add(url, pattern);
    return 0;
}
