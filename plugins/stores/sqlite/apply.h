/* Doing what an exchange brings, in the order that the contract gives. */
#ifndef STORES_SQLITE_APPLY_H
#define STORES_SQLITE_APPLY_H

#include "store.h"

/* Works in the transaction in progress, and fills the lists of the store's outcome. */
void apply_exchange(struct store *store, const tickbox_exchange *exchange);

/* Each asks the outcome. */
bool outcome_refuses(const struct outcome *outcome, size_t group);
tickbox_answer outcome_answer(const struct outcome *outcome, size_t tag);

#endif
