/* Facts: one row for each. */
#ifndef STORES_SQLITE_FACTS_H
#define STORES_SQLITE_FACTS_H

#include "database.h"

void facts_write(struct database *database, const tickbox_fact *fact);
bool facts_has(struct database *database, const tickbox_fact *fact);
void facts_report_all(struct database *database, tickbox_news *news);

#endif
