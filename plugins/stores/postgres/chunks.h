/* The records of an exchange as the chunks of sql/history.sql. */
#ifndef STORES_POSTGRES_CHUNKS_H
#define STORES_POSTGRES_CHUNKS_H

#include "wire.h"

/* Writes an array of `chunk`. */
void put_chunks(struct writer *writer, const tickbox_exchange *exchange);

#endif
