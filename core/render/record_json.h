/* A run record as JSON. A plugin links this too, so it calls nothing of the library. */
#ifndef TB_RENDER_RECORD_JSON_H
#define TB_RENDER_RECORD_JSON_H

#include "time/zone.h"
#include "util/text.h"

/* Adds its members to an object that is open. `outcome` is that member's name, or NULL. */
void tb_json_record_members(struct tb_text *text, const tickbox_record *record, const char *outcome,
                            const struct tb_zone *zone);

#endif
