/*
 * A job that posts its key to a URL, and lets the answer decide what becomes of the run.
 *
 *     cc $(pkg-config --cflags tickbox libcurl) -fPIC -shared -o webhook.so webhook.c -lcurl
 */
#include <tickbox/plugin.h>

#include <curl/curl.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { POSTPONE, RETRY };
enum { UNAUTHORIZED = 401, GONE = 410, TOO_MANY_REQUESTS = 429, LONGEST_WAIT_SECONDS = 86400 };

struct webhook {
    const char *url;
    int when_busy;
};

static const tickbox_option options[] = {
    {"url", TICKBOX_OPTION_TEXT, TICKBOX_OPTION_REQUIRED | TICKBOX_OPTION_SECRET,
     offsetof(struct webhook, url), NULL, "where to post"},
    {"when_busy", TICKBOX_OPTION_CHOICE, 0, offsetof(struct webhook, when_busy), "postpone",
     "whether a busy server costs an attempt"},
    TICKBOX_OPTIONS_END,
};

static const tickbox_option_rule rules[] = {
    TICKBOX_CHOICES("when_busy", "postpone, retry"),
    TICKBOX_RULES_END,
};

static int validate(const void *instance, tickbox_error *error)
{
    const char *url = ((const struct webhook *)instance)->url;

    if (strstr(url, "http://") == url || strstr(url, "https://") == url)
        return 0;
    (void)snprintf(error->message, sizeof error->message, "url: it must begin with http(s)://");
    return -EINVAL;
}

static int judge(const tickbox_host *host, const struct webhook *webhook, tickbox_run *run,
                 long status, tickbox_duration wait)
{
    tickbox_error error;

    if (status / 100 == 2)
        return 0;
    if (status == TOO_MANY_REQUESTS && webhook->when_busy == POSTPONE)
        return host->postpone(run, wait > 0 ? wait : TICKBOX_MINUTE, "the server is busy");
    if (status == TOO_MANY_REQUESTS || status / 100 == 5) {
        host->retry_after(run, wait);
        return host->fail(run, "status %ld", status);
    }

    /* Bad credentials would fail every run of the job; what is gone, only this trigger's. */
    if ((status == UNAUTHORIZED || status == GONE) &&
        host->pause(run, status == UNAUTHORIZED, &error) < 0)
        host->log(host, TICKBOX_LOG_WARNING, "not paused: %s", error.message);
    return host->fail_for_good(run, "status %ld", status);
}

struct call {
    const tickbox_host *host;
    tickbox_run *run;
};

static int is_cancelled(void *argument, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                        curl_off_t sent)
{
    const struct call *call = argument;

    (void)to_get, (void)got, (void)to_send, (void)sent;
    return call->host->cancelled(call->run);
}

static size_t drop_body(const char *bytes, size_t size, size_t count, void *argument)
{
    (void)bytes, (void)argument;
    return size * count;
}

static int post(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct webhook *webhook = instance;
    struct call call = {host, run};
    CURL *curl = curl_easy_init();
    curl_off_t seconds = 0;
    long status = 0;

    if (!curl)
        return host->fail(run, "libcurl cannot start");

    CURLcode code = curl_easy_setopt(curl, CURLOPT_URL, webhook->url);

    /* These only store what they are given. */
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, host->key(run) ? host->key(run) : "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, drop_body);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &call);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

    if (code == CURLE_OK)
        code = curl_easy_perform(curl);
    if (code == CURLE_OK)
        code = curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (code == CURLE_OK)
        code = curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    curl_easy_cleanup(curl);

    if (code != CURLE_OK)
        return host->fail(run, "%s", curl_easy_strerror(code));
    if (seconds > LONGEST_WAIT_SECONDS)
        seconds = LONGEST_WAIT_SECONDS;
    return judge(host, webhook, run, status, seconds > 0 ? seconds * TICKBOX_SECOND : 0);
}

TICKBOX_JOB_PLUGIN_WITH_RULES("webhook", "posts its key to a URL", struct webhook, options, rules,
                              validate, NULL, NULL, post)
