/* Building a new model. */
#ifndef TB_CONFIG_LOAD_H
#define TB_CONFIG_LOAD_H

#include "config/change.h"

/*
 * Adds to the new model what the program added to the previous one. With `from_files` it adds the
 * sections of files too, and leaves out the program's [scheduler], which the caller replaces.
 */
void tb_change_carry_over(struct tb_change *change, bool from_files);

#endif
