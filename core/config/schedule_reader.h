/* Reading the settings of stored schedules, with a snapshot of the zone and the calendars. */
#ifndef TB_CONFIG_SCHEDULE_READER_H
#define TB_CONFIG_SCHEDULE_READER_H

#include "config/change.h"

/* Gives a new scheduler a reader that knows the system's zone and no calendar. */
int tb_schedule_reader_init(tickbox_scheduler *scheduler, struct tb_config *config);

/* Has the zones that only stored schedules name read again. */
int tb_schedule_reader_renew(tickbox_scheduler *scheduler, tickbox_error *error);

/* Drops the configuration's reference to the snapshot in force. */
void tb_schedule_reader_release(struct tb_config *config);

/*
 * Replaces the reader, if the zone or a calendar may have changed. It comes before the jobs, whose
 * stored schedules may be read as soon as they are there.
 */
void tb_change_apply_reader(struct tb_change *change);

/* Keeps that reader if the change was committed, and otherwise restores the one from before. */
void tb_change_end_reader(struct tb_change *change);

/* Reads settings with the change's model, as tb_change_read_trigger() does. */
void tb_change_read_schedule(struct tb_change *change, const char *const *settings,
                             struct tb_trigger_spec *trigger);

#endif
