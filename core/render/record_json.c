/* A run record as JSON. */
#include "render/record_json.h"

#include "render/json.h"

void tb_json_record_members(struct tb_text *text, const tickbox_record *record, const char *outcome,
                            const struct tb_zone *zone)
{
    tb_json_string(text, "id", record->id);
    tb_json_string(text, "job", record->job);
    tb_json_string(text, "key", record->key);
    tb_json_instant(text, "planned", record->planned, zone);
    tb_json_instant(text, "started", record->started, zone);
    tb_json_instant(text, "ended", record->ended, zone);
    tb_json_string(text, "outcome", outcome);
    tb_json_integer(text, "attempt", record->attempt);
    tb_json_integer(text, "count", (int64_t)record->count);
    tb_json_string(text, "cause", record->cause);
    tb_json_string(text, "trigger", record->trigger);
    tb_json_string(text, "executor", record->executor);
    tb_json_string(text, "thread", record->thread);
    tb_json_string(text, "node", record->node);
    if (record->exit_status < 0)
        tb_json_string(text, "exit_status", NULL);
    else
        tb_json_integer(text, "exit_status", record->exit_status);
    tb_json_string(text, "output", record->output);
}
