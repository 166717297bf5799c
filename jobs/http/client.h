/* Making requests with libcurl, over connections that are kept for the next run. */
#ifndef TB_JOBS_HTTP_CLIENT_H
#define TB_JOBS_HTTP_CLIENT_H

#include <curl/curl.h>
#include <pthread.h>
#include <tickbox/plugin.h>

struct client {
    pthread_mutex_t lock; /* guards the two below */
    struct session *idle; /* the one used last comes first */
    size_t idle_count;
};

struct request {
    const char *method;
    const char *url;
    const struct curl_slist *headers;
    const char *body;    /* or NULL */
    const char *ca_file; /* or NULL for the system's authorities */
    int cancel_fd;
};

struct response {
    long status;
    tickbox_duration retry_after; /* 0 unless the server asks for a delay */
};

int client_open(struct client *client, tickbox_error *error);
void client_close(struct client *client);

/*
 * Returns 0 once a whole response has come, whose body is dropped. Fails with -ECANCELED as soon as
 * `cancel_fd` is readable. Any number of threads may call it at once.
 */
int client_send(struct client *client, const struct request *request, struct response *response,
                tickbox_error *error);

#endif
