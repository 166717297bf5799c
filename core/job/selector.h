/* Selectors, as the public functions take them. None of this needs the lock. */
#ifndef TB_JOB_SELECTOR_H
#define TB_JOB_SELECTOR_H

#include "job/item.h"

enum {
    TB_BY_GROUP = 1 << 0,
    TB_BY_JOB = 1 << 1,
    TB_BY_TRIGGER = 1 << 2,
    TB_BY_KEY = 1 << 3,
    TB_BY_RUN = 1 << 4,
    TB_BY_SINCE = 1 << 5,
    TB_BY_FAILED = 1 << 6,
    TB_BY_LIMIT = 1 << 7,
    TB_BY_UNTIL = 1 << 8,
};

/* Fails with -EINVAL unless it is well formed, and uses only the fields in `allowed`. */
int tb_selector_check(const tickbox_selector *selector, unsigned allowed, tickbox_error *error);

/* Whether it selects the record, whatever its group and limit. */
bool tb_selector_matches(const tickbox_selector *selector, const tickbox_record *record);

/* The item's open firing that a selector with a `run` names, whatever its `job` is; or NULL. */
struct tb_open_firing *tb_selector_find_firing(const tickbox_selector *selector,
                                               const struct tb_item *item);

#endif
