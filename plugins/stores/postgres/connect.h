/* Making a connection from a URL. */
#ifndef STORES_POSTGRES_CONNECT_H
#define STORES_POSTGRES_CONNECT_H

#include "connection.h"

/* Refuses a URL that libpq would quote in its errors, password and all. */
int connect_check_url(const char *url, tickbox_error *error);

/* Opens the connection before its deadline. Of several hosts, it takes the primary. */
void connect_to(struct connection *connection, const char *url, bool writes);

#endif
