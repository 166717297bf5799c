/* The names of the public enums. They are here so that a plugin can link them alone. */
#include "util/basics.h"

#include <tickbox/tickbox.h>

const char *tickbox_outcome_name(tickbox_outcome outcome)
{
    static const char *const names[] = {
        [TICKBOX_OUTCOME_OK] = "ok",
        [TICKBOX_OUTCOME_FAILED] = "failed",
        [TICKBOX_OUTCOME_TIMED_OUT] = "timed-out",
        [TICKBOX_OUTCOME_CRASHED] = "crashed",
        [TICKBOX_OUTCOME_CANCELLED] = "cancelled",
        [TICKBOX_OUTCOME_SKIPPED] = "skipped",
        [TICKBOX_OUTCOME_MISSED] = "missed",
        [TICKBOX_OUTCOME_LOST] = "lost",
    };

    return (size_t)outcome < TB_COUNT(names) ? names[outcome] : "unknown";
}

const char *tickbox_state_name(tickbox_state state)
{
    static const char *const names[] = {
        [TICKBOX_STATE_SCHEDULED] = "scheduled", [TICKBOX_STATE_IDLE] = "idle",
        [TICKBOX_STATE_WAITING] = "waiting",     [TICKBOX_STATE_RUNNING] = "running",
        [TICKBOX_STATE_STUCK] = "stuck",         [TICKBOX_STATE_RETRYING] = "retrying",
        [TICKBOX_STATE_PAUSED] = "paused",       [TICKBOX_STATE_DISABLED] = "disabled",
        [TICKBOX_STATE_ORPHANED] = "orphaned",
    };

    return (size_t)state < TB_COUNT(names) ? names[state] : "unknown";
}
