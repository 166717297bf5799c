/* Plans and records in words, for the story of a history. */
#ifndef EXPLORER_DESCRIBE_H
#define EXPLORER_DESCRIBE_H

#include "explorer/plan.h"

double in_seconds(tickbox_duration duration);

/* The nodes and jobs that a plan begins with, on several lines. */
void describe_setting(struct tb_text *text, const struct plan *plan);

void describe_operation(struct tb_text *text, const struct operation *operation);

/* It leaves out what may differ between two plays of one plan: the id and the thread. */
void describe_record(struct tb_text *text, const tickbox_record *record);

#endif
