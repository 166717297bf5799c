/* Time zones, read from the system's TZif files into immutable objects that any thread may use. */
#ifndef TB_TIME_ZONE_H
#define TB_TIME_ZONE_H

#include <tickbox/tickbox.h>

struct tb_zone;

/* Loads a zone such as "Europe/Berlin", or the system's for NULL. */
int tb_zone_load(const char *name, struct tb_zone **zone, tickbox_error *error);

/* In these and everywhere else, a NULL zone is UTC. */
struct tb_zone *tb_zone_ref(struct tb_zone *zone);
void tb_zone_unref(struct tb_zone *zone);
const char *tb_zone_name(const struct tb_zone *zone);

#endif
