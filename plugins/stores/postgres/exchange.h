/* The calls on a node's main connection. Each is the tickbox_store_functions member of its name. */
#ifndef STORES_POSTGRES_EXCHANGE_H
#define STORES_POSTGRES_EXCHANGE_H

#include "store.h"

int store_open(const tickbox_host *host, void *instance, const char *node_name,
               tickbox_store_access access, tickbox_store_traits *traits, tickbox_error *error);
int store_look(const tickbox_host *host, void *instance, tickbox_news *news, tickbox_error *error);
int store_exchange(const tickbox_host *host, void *instance, tickbox_exchange *exchange,
                   tickbox_news *news, tickbox_error *error);
int store_wake_fd(const tickbox_host *host, void *instance);
bool store_has_news(const tickbox_host *host, void *instance, tickbox_sentence_visitor *expect,
                    void *argument);

/* Ends the node's lease, if the server can be told, and closes the connection. */
void store_leave(struct store *store);

#endif
