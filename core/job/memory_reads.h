/* What the backend without a store remembers of the past, and how it is read. */
#ifndef TB_JOB_MEMORY_READS_H
#define TB_JOB_MEMORY_READS_H

#include "job/backend.h"

/* The newest records. All zero is an empty one. It is what the backend's `kept` points to. */
struct tb_memory_history {
    struct tb_event **records; /* a ring, made on demand */
    uint64_t count;
};

void tb_memory_history_add(struct tb_memory_history *history, struct tb_event *record);
void tb_memory_history_free(struct tb_memory_history *history);

/* The backend's functions of these names. */
int tb_memory_read_records(struct tb_jobs *jobs, const tickbox_selector *selector,
                           tickbox_record_visitor *visit, void *argument, tickbox_error *error);
int64_t tb_memory_read_items(struct tb_jobs *jobs, const tickbox_selector *selector,
                             tickbox_pending_visitor *visit, void *argument, tickbox_error *error);

#endif
