/* The memory_limit of an isolated job, which a worker sets before it loads the plugin. */
#ifndef TB_PLUGIN_WORKER_MEMORY_LIMIT_H
#define TB_PLUGIN_WORKER_MEMORY_LIMIT_H

#include <tickbox/tickbox.h>

/* Makes allocations fail once they add up to `bytes` more than the worker has now. */
int tb_limit_memory(uint64_t bytes, tickbox_error *error);

#endif
