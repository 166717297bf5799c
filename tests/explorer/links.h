/* Following each firing through its records, and finding the record of each run. */
#ifndef EXPLORER_LINKS_H
#define EXPLORER_LINKS_H

#include "explorer/evidence.h"

/* Fills in the fields of records and runs that name it. It comes before the checks. */
void link_records(struct evidence *evidence);

#endif
