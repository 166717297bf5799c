/* Checking and applying selectors. */
#include "job/selector.h"

#include "job/one_shot.h"
#include "job/record.h"
#include "util/error.h"

#include <string.h>

int tb_selector_check(const tickbox_selector *selector, unsigned allowed, tickbox_error *error)
{
    if (!selector || selector->reserved[0] || selector->reserved[1])
        return tb_fail(error, -EINVAL, "a selector is needed, with its reserved fields zero");

    /* In the order of the flags. */
    const struct {
        const char *name;
        bool is_set;
        bool needs_job;
    } fields[] = {
        {"group", selector->group, false},      {"job", selector->job, false},
        {"trigger", selector->trigger, true},   {"key", selector->key, true},
        {"run", selector->run, true},           {"since", selector->since != 0, false},
        {"failed", selector->failed, false},    {"limit", selector->limit != 0, false},
        {"until", selector->until != 0, false},
    };

    for (size_t i = 0; i < TB_COUNT(fields); i++) {
        if (fields[i].is_set && !(allowed & 1U << i))
            return tb_fail(error, -EINVAL, "this cannot be narrowed by `%s`", fields[i].name);
        if (fields[i].is_set && fields[i].needs_job && !selector->job)
            return tb_fail(error, -EINVAL, "a %s can only be selected with its job",
                           fields[i].name);
    }
    return selector->key ? tb_check_key(selector->key, error) : 0;
}

static bool agrees(const char *wanted, const char *actual)
{
    return !wanted || (actual && strcmp(wanted, actual) == 0);
}

bool tb_selector_matches(const tickbox_selector *selector, const tickbox_record *record)
{
    return agrees(selector->job, record->job) && agrees(selector->trigger, record->trigger) &&
           agrees(selector->key, record->key) && agrees(selector->run, record->id) &&
           (selector->since == 0 || record->ended >= selector->since) &&
           (!selector->failed || tb_outcome_is_failure(record->outcome));
}

struct tb_open_firing *tb_selector_find_firing(const tickbox_selector *selector,
                                               const struct tb_item *item)
{
    if (!agrees(selector->trigger, tb_item_trigger_name(item)) ||
        !agrees(selector->key, tb_item_key(item)))
        return NULL;

    TB_LIST_EACH (link, &item->firings) {
        if (strcmp(selector->run, tb_id_format(tb_firing_at(link)->id).text) == 0)
            return tb_firing_at(link);
    }
    return NULL;
}
