/* A walk over the definitions that a list of names stands for. */
#ifndef TB_CONFIG_SECTIONS_NAMING_H
#define TB_CONFIG_SECTIONS_NAMING_H

#include "config/change.h"

struct tb_naming {
    struct tb_change *change;
    const struct tb_setting *setting; /* its value is the list */
    enum tb_section_kind kind;
    void (*visit)(const struct tb_naming *naming, struct tb_definition *named);
    void *argument;

    /* For a kind whose names need no section; otherwise NULL. */
    void (*visit_undefined)(const struct tb_naming *naming, const char *name);
};

/* Visits each definition in the list's order, and reports the names that have none. */
void tb_naming_walk(const struct tb_naming *naming);

#endif
