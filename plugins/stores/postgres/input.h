/* Writing an exchange as the arguments of the procedure in sql/exchange.sql. */
#ifndef STORES_POSTGRES_INPUT_H
#define STORES_POSTGRES_INPUT_H

#include "store.h"

/* Asks for the news after `informed`, which is later than the host's if a look came between. */
void put_exchange(struct writer *writer, const struct store *store,
                  const tickbox_exchange *exchange, struct version informed);

#endif
