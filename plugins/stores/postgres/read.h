/* The two reads. Each is the tickbox_store_functions member of its name. */
#ifndef STORES_POSTGRES_READ_H
#define STORES_POSTGRES_READ_H

#include "store.h"

int store_read_records(const tickbox_host *host, void *instance, const tickbox_record_query *query,
                       tickbox_record_reader *read, void *argument, tickbox_error *error);
int store_read_items(const tickbox_host *host, void *instance, const tickbox_item_query *query,
                     tickbox_item_reader *read, void *argument, tickbox_error *error);

#endif
