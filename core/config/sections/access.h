/* The keys that let other users in: allow_read, allow_control and allow_submit. */
#ifndef TB_CONFIG_SECTIONS_ACCESS_H
#define TB_CONFIG_SECTIONS_ACCESS_H

#include "config/change.h"

#include <sys/types.h>

/* Warns of each name that this machine does not know. `setting` may be NULL. */
void tb_change_check_allowed(struct tb_change *change, const struct tb_setting *setting);

struct tb_grant {
    enum tb_key key;
    const char *job; /* only for TB_KEY_ALLOW_SUBMIT */
    bool is_group;
    id_t id;
};

/* Looks up the names, and shows a grant for each that is known. Fails with -ENOMEM. */
typedef void tb_grant_visitor(const struct tb_grant *grant, void *argument);
int tb_config_each_grant(tickbox_scheduler *scheduler, tb_grant_visitor *visit, void *argument);

#endif
