/* The check that a store changes nothing about what one healthy scheduler does. */
#include "explorer/checks.h"
#include "explorer/verdict.h"

#include <string.h>

static bool is_same_item(const struct run *a, const struct run *b)
{
    return a->job == b->job && a->trigger == b->trigger && a->key == b->key &&
           (a->trigger != NONE || a->planned == b->planned);
}

static bool has_run_like(const struct evidence *evidence, const struct run *model)
{
    EACH_RUN (run) {
        if (is_same_item(run, model) && run->began.time == model->began.time)
            return true;
    }
    return false;
}

/* The first run that `other` lacks, or NULL. */
static const struct run *first_own_run(const struct evidence *evidence,
                                       const struct evidence *other)
{
    EACH_RUN (run) {
        if (!has_run_like(other, run))
            return run;
    }
    return NULL;
}

/*
 * Where several runs wait for one thread, a store may offer them in another order than memory does,
 * unless their priorities settle it. Returns the time of the first such choice.
 */
static tickbox_duration first_free_choice(const struct evidence *in_memory,
                                          const struct evidence *in_store)
{
    const struct run *const a = first_own_run(in_memory, in_store);
    const struct run *const b = first_own_run(in_store, in_memory);

    if (!a || !b || a->began.time != b->began.time)
        return TICKBOX_FOREVER;

    const bool is_settled = a->planned == b->planned &&
                            a->definition.priority != b->definition.priority && a->attempt == 1 &&
                            b->attempt == 1 && a->planned == a->started && b->planned == b->started;
    return is_settled ? TICKBOX_FOREVER : a->began.time;
}

/* A store shows a key's successor to no node before the key's run has ended. */
static bool is_of_a_removed_successor(const struct evidence *evidence, const struct record *record)
{
    if (record->key == NONE || !strstr(record->words, "its job was removed"))
        return false;

    EACH_REQUEST (removal) {
        EACH_RUN (run) {
            if (removal->operation.kind == OPERATION_SET_PRESENCE && run->job == record->job &&
                run->key == record->key && run->began.order < removal->asked.order &&
                run->ended.order > removal->asked.order)
                return true;
        }
    }
    return false;
}

static int count_alike(const struct evidence *evidence, const struct record *model)
{
    int count = 0;

    EACH_ANNOUNCED (record)
        count += strcmp(record->words, model->words) == 0;
    return count;
}

/* The first record before `until` that `evidence` has more often than `other`, or NULL. */
static const struct record *first_surplus(const struct evidence *evidence,
                                          const struct evidence *other, tickbox_duration until)
{
    EACH_ANNOUNCED (record) {
        if (record->announced < until &&
            count_alike(evidence, record) > count_alike(other, record) &&
            !is_of_a_removed_successor(evidence, record))
            return record;
    }
    return NULL;
}

/* The same choice shows in when a firing that is too late to run comes to the head of the queue. */
static bool is_one_miss_at_two_times(const struct record *a, const struct record *b)
{
    return a && b && a->outcome == TICKBOX_OUTCOME_MISSED && b->outcome == a->outcome &&
           a->job == b->job && a->trigger == b->trigger && a->planned == b->planned &&
           a->announced != b->announced;
}

void check_sameness(const struct evidence *in_memory, const struct evidence *in_store)
{
    const tickbox_duration until = first_free_choice(in_memory, in_store);
    const struct record *const lacking = first_surplus(in_memory, in_store, until);
    const struct record *const extra = first_surplus(in_store, in_memory, until);

    if (is_one_miss_at_two_times(lacking, extra))
        verdict_count_partial_comparison();
    else if (lacking || extra)
        violation("all backends give the same records", "\n  in memory: %s\n  in store:  %s",
                  lacking ? lacking->words : "nothing else", extra ? extra->words : "nothing else");
    if (in_store->record_count != in_store->announced_count)
        violation("all backends give the same records", "listeners got %d of the store's %d",
                  in_store->announced_count, in_store->record_count);
    if (until != TICKBOX_FOREVER)
        verdict_count_partial_comparison();
}
