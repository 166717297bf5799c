/* Keeping a configuration's time zones as the system's tzdata has them. */
#ifndef TB_CONFIG_ZONES_H
#define TB_CONFIG_ZONES_H

#include <tickbox/tickbox.h>

/*
 * Has later changes of the configuration add their zones to `watch`, from tb_zone_watch_new(). It
 * must stay open until the scheduler is freed.
 */
void tb_config_watch_zones(tickbox_scheduler *scheduler, int watch);

/*
 * Reads the zones in use again. If the rules of any have changed, it applies the configuration that
 * is loaded, whatever its files say by now, and returns 1. Otherwise it returns 0, or fails. A zone
 * that cannot be read, as in the middle of an update, keeps its rules.
 */
int tb_config_refresh_zones(tickbox_scheduler *scheduler, tickbox_error *error);

#endif
