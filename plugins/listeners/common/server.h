/* An HTTP server on one thread of its own, which sleeps for as long as there is no client. */
#ifndef LISTENERS_SERVER_H
#define LISTENERS_SERVER_H

#include <microhttpd.h>
#include <netdb.h>
#include <tickbox/plugin.h>

struct server {
    struct MHD_Daemon *daemon;
    char url[NI_MAXHOST + sizeof "http://:65535"]; /* with the port that it really has */
};

/* Listens on an address as users write it. Fails as a listener's init does. */
int server_start(struct server *server, const char *listen, MHD_AccessHandlerCallback answer,
                 void *argument, tickbox_error *error);

/* Waits for the answer that is being made. */
void server_stop(struct server *server);

/* Whether the method is GET or HEAD. */
bool server_method_reads(const char *method);

#endif
