/* From [lock] sections to the settings of locks, and from `lock` keys to their names. */
#include "config/sections/locks.h"

#include "config/drafts.h"
#include "config/sections/naming.h"
#include "config/syntax/lines.h"
#include "config/syntax/values.h"
#include "time/duration.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LOCKS = 64, MAX_PERIOD_BYTES = 80, DECIMAL = 10 };

struct job_locks {
    struct tb_job_spec *draft;
    size_t count;
};

static bool has_lock(const struct tb_job_spec *draft, const char *name)
{
    for (char *const *each = draft->locks; each && *each; each++) {
        if (strcmp(*each, name) == 0)
            return true;
    }
    return false;
}

static void add_name(const struct tb_naming *naming, const char *name)
{
    struct job_locks *const locks = naming->argument;
    struct tb_report *const report = &naming->change->report;
    const struct tb_place place = naming->setting->place;
    tickbox_error error;

    if (tb_name_check(name, &error) < 0)
        tb_report_error(report, place, "lock: %s", error.message);
    else if (has_lock(locks->draft, name))
        tb_report_error(report, place, "lock: \"%s\" is named twice", name);
    else if (++locks->count > MAX_LOCKS)
        tb_report_error(report, place, "lock: more than %d locks", MAX_LOCKS);
    else
        tb_draft_add_name(naming->change, &locks->draft->locks, name);
}

static void add_defined(const struct tb_naming *naming, struct tb_definition *lock)
{
    lock->lock.is_named = true;
    add_name(naming, lock->section->name);
}

void tb_change_read_job_locks(struct tb_change *change, struct tb_job_spec *draft,
                              const struct tb_view *view)
{
    const struct tb_setting *const setting = view->settings[TB_KEY_LOCK];
    struct job_locks locks = {draft, 0};

    if (setting)
        tb_naming_walk(
            &(struct tb_naming){change, setting, TB_SECTION_LOCK, add_defined, &locks, add_name});
}

/* Reads "10/s", "500 / hour" or "100/15m". */
static int parse_rate(const char *text, struct tb_lock_spec *spec, tickbox_error *error)
{
    char period[MAX_PERIOD_BYTES + 2];
    char *end;
    const long long starts = strtoll(text, &end, DECIMAL);
    const char *rest = end + strspn(end, TB_BLANKS);

    if (end == text || *rest != '/' || strlen(rest) > MAX_PERIOD_BYTES)
        return tb_fail(error, -EINVAL,
                       "write a whole number of starts and a period, such as 10/s or 100/15m");
    if (starts < 1 || starts > TB_MOST_LOCK_RATE)
        return tb_fail(error, -EINVAL, "the number of starts must be from 1 to %d",
                       TB_MOST_LOCK_RATE);

    rest += 1 + strspn(rest + 1, TB_BLANKS);
    (void)snprintf(period, sizeof period, "%s%s", strchr("0123456789.-", *rest) ? "" : "1", rest);
    spec->rate = (uint64_t)starts;

    const int result = tb_duration_parse(period, &spec->rate_period, error);
    if (result == 0 && spec->rate_period == 0)
        return tb_fail(error, -EINVAL, "the period must be above zero");
    return result;
}

static void check_lock(struct tb_change *change, struct tb_definition *lock)
{
    const struct tb_section *const section = lock->section;
    struct tb_lock_spec *const spec = &lock->lock.spec;
    struct tb_view view;
    tickbox_error error;

    tb_view_init(&view, section, NULL, &change->report);
    spec->name = section->name;
    spec->holders = (uint64_t)tb_view_number(&view, TB_KEY_HOLDERS);

    const struct tb_setting *const rate = view.settings[TB_KEY_RATE];
    const int result = rate ? parse_rate(rate->value, spec, &error) : 0;

    if (result < 0)
        tb_report_refusal(&change->report, rate->place, rate->name, result, &error);

    /* A lock needs no section, so this is the only sign of a misspelt name. */
    if (change->loading && section->place.source->is_file && !lock->lock.is_named)
        tb_report_warning(&change->report, section->place, "no job has \"lock = %s\"",
                          section->name);
}

void tb_change_check_locks(struct tb_change *change)
{
    TB_EACH_NEW (each, change, TB_SECTION_LOCK)
        check_lock(change, each);
}

void tb_change_apply_locks(struct tb_change *change)
{
    if (!tb_change_touches(change, TB_SECTION_LOCK))
        return;

    struct tb_lock_spec *const specs =
        calloc(change->model->names[TB_SECTION_LOCK].count + 1, sizeof *specs);
    size_t count = 0;

    TB_EACH_DEFINITION (each, change->model, TB_SECTION_LOCK) {
        if (specs)
            specs[count++] = each->lock.spec;
    }
    if (!specs || tb_jobs_set_locks(change->scheduler, specs, count) < 0) {
        tb_report_no_memory(&change->report);
        free(specs);
        return;
    }
    change->locks = (struct tb_lock_specs){specs, count};
}

void tb_change_end_locks(struct tb_change *change)
{
    struct tb_lock_specs *const before = &change->config->locks;

    if (!change->locks.all)
        return;

    if (change->committed) {
        free(before->all);
        *before = change->locks;
    } else {
        /* This cannot fail, since the scheduler has all of these locks already. */
        (void)tb_jobs_set_locks(change->scheduler, before->all, before->count);
        free(change->locks.all);
    }
}
