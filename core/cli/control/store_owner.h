/* Keeping root from leaving files in a store that the service's own user cannot open. */
#ifndef TB_CLI_CONTROL_STORE_OWNER_H
#define TB_CLI_CONTROL_STORE_OWNER_H

#include "util/pairs.h"

#include <tickbox/tickbox.h>

/*
 * A tb_store_prelude. If the store has a `path`, root becomes for good the owner of that file or,
 * while there is none, of the folder that it will be in.
 */
int tb_become_store_owner(const struct tb_pairs *options, tickbox_error *error);

#endif
