/* Building a new model. */
#ifndef TB_CONFIG_LOAD_H
#define TB_CONFIG_LOAD_H

#include "config/change.h"

enum tb_carry {
    TB_CARRY_PROGRAM,       /* what the program added */
    TB_CARRY_ALL,           /* the sections of files too */
    TB_CARRY_BUT_SCHEDULER, /* all but the program's [scheduler], which the caller replaces */
};

/* Adds sections of the previous model to the new one. */
void tb_change_carry_over(struct tb_change *change, enum tb_carry carry);

#endif
