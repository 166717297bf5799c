/* What a worker does to itself before it loads the plugin. */
#ifndef TB_PLUGIN_WORKER_CONFINE_H
#define TB_PLUGIN_WORKER_CONFINE_H

#include <tickbox/tickbox.h>

/* Makes allocations fail once they add up to `bytes` more than the worker has now. */
int tb_limit_memory(uint64_t bytes, tickbox_error *error);

/* Has the worker tell the scheduler how it ends, for a scheduler that cannot ask the kernel. */
void tb_leave_last_words(void);

#endif
