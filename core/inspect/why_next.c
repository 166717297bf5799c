/* Tells when a job runs next or, if nothing is planned, why not. */
#include "inspect/why_next.h"

#include <inttypes.h>

struct outlook {
    const tickbox_job_status *status;
    const struct tb_job_view *view;
    struct tb_sentences *sentences;
    bool down;
};

static bool waits_for_a_run(const struct tb_trigger_spec *trigger)
{
    return tb_schedule_mode(trigger->schedule) != TICKBOX_FIXED_RATE;
}

static bool waits_for_a_start(const struct tb_trigger_spec *trigger)
{
    return tb_schedule_timing(trigger->schedule) == TB_TIMING_START;
}

static bool waits_for_a_boot(const struct tb_trigger_spec *trigger)
{
    return tb_schedule_timing(trigger->schedule) == TB_TIMING_REBOOT;
}

static bool has_a_count(const struct tb_trigger_spec *trigger)
{
    return trigger->count > 0;
}

static bool any_trigger(const struct tb_job_view *view,
                        bool (*test)(const struct tb_trigger_spec *trigger))
{
    for (size_t i = 0; i < view->trigger_count; i++) {
        if (test(view->triggers[i]))
            return true;
    }
    return false;
}

static const char *why_nothing_is_planned(const struct outlook *outlook)
{
    const struct tb_job_view *const view = outlook->view;
    const tickbox_job_status *const status = outlook->status;

    if (view->trigger_count == 0)
        return "Nothing is planned";
    if (any_trigger(view, waits_for_a_start))
        return "It fires again when the scheduler next starts";
    if (any_trigger(view, waits_for_a_boot))
        return "It fires again after the next boot";
    if (outlook->down && !status->last)
        return "Any next run will be planned when the scheduler starts";
    if (any_trigger(view, has_a_count) && status->last)
        return "Its schedule has ended: it has reached its `count` or its last time";
    if (status->last || status->running > 0)
        return "Its schedule has no more firings";
    return "It will never fire by itself: all its times are past, or left out by `except`";
}

static void tell_nothing_planned(const struct outlook *outlook)
{
    struct tb_sentences *const sentences = outlook->sentences;

    if (outlook->status->running > 0 && any_trigger(outlook->view, waits_for_a_run)) {
        tb_say(sentences, "Any next run will be planned when this one ends, as `mode` says");
        return;
    }

    tb_mention(sentences, "%s; ", why_nothing_is_planned(outlook));
    tb_mention_command(sentences, "run-now", outlook->status->job);
    tb_say(sentences, " runs it once");
}

static void tell_next_run(const struct outlook *outlook)
{
    struct tb_sentences *const sentences = outlook->sentences;
    const tickbox_job_status *const status = outlook->status;
    const struct tb_moment next = tb_moment(sentences, status->next);
    const char *const what = status->state == TICKBOX_STATE_RETRYING ? "attempt" : "run";

    if (status->next > sentences->now) {
        tb_say(sentences, "The next %s is planned for %s%s", what, next.text,
               status->paused  ? ", if it is resumed by then"
               : outlook->down ? ", if the scheduler is running by then"
                               : "");
        return;
    }

    tb_mention(sentences, "The next %s has been due since %s", what, next.text);
    if ((status->paused || outlook->down) && outlook->view->triggers_due <= status->next)
        tb_mention(sentences, "; when %s, `misfire` decides which past firings still run",
                   status->paused ? "it is resumed" : "the scheduler starts");
    tb_say(sentences, ".");
}

void tb_why_next(const struct tb_job_view *view, bool down, struct tb_sentences *sentences)
{
    const tickbox_job_status *const status = &view->status;
    const struct tb_job_spec *const spec = view->spec;
    const struct outlook outlook = {status, view, sentences, down};

    if (status->one_shots > 0)
        tb_say(sentences, "It has %" PRIu64 " %s pending", status->one_shots,
               status->one_shots == 1 ? "keyed one-shot or stored schedule"
                                      : "keyed one-shots or stored schedules");

    if (view->paused_names > 0 && status->next != TICKBOX_NEVER)
        tb_say(sentences, "%zu of its triggers and keys %s paused; `tickbox pending` lists them",
               view->paused_names, view->paused_names == 1 ? "is" : "are");

    if (!spec)
        tb_say(sentences, "Its work is kept, and goes on once a scheduler has a section [job %s]",
               status->job);
    else if (!spec->enabled)
        tb_say(sentences, "To run it again, take `enabled = no` out and use `tickbox reload`");
    else if (status->next != TICKBOX_NEVER)
        tell_next_run(&outlook);
    else if (view->paused_names > 0)
        tb_say(sentences, "Nothing is planned but for triggers or keys that are paused; `tickbox "
                          "pending` lists them");
    else if (status->waiting == 0 && !view->differs)
        tell_nothing_planned(&outlook);
}
