/* Remembering, without a store, that the @reboot triggers have fired since the machine started. */
#ifndef TB_CLI_DAEMON_BOOT_MARKER_H
#define TB_CLI_DAEMON_BOOT_MARKER_H

#include <tickbox/tickbox.h>

/*
 * Call it just before the start. If the configuration has such a trigger, it either keeps that from
 * firing or leaves a marker for the next daemon. It fails if the marker cannot be written.
 */
int tb_boot_marker_apply(tickbox_scheduler *scheduler, const char *config, const char *socket,
                         tickbox_error *error);

#endif
