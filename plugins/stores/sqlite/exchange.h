/* The contract's `look` and `exchange`: committing once, and telling the host. */
#ifndef STORES_SQLITE_EXCHANGE_H
#define STORES_SQLITE_EXCHANGE_H

#include "../common.h"

int exchange_look(const tickbox_host *host, void *instance, tickbox_news *news,
                  tickbox_error *error);
int exchange_make(const tickbox_host *host, void *instance, tickbox_exchange *exchange,
                  tickbox_news *news, tickbox_error *error);

#endif
