/*
 * The host table of executors. An executor sees runs that have not begun, and is called with the
 * scheduler's lock held, so it may read about a run and can change nothing in it.
 */
#include "job/jobs.h"
#include "plugin/host.h"

#include <errno.h>

/* An executor with threads of its own is called without the lock, so it is told nothing. */
static const char *key(const tickbox_run *run)
{
    return tb_run_is_on_lent_threads(run) ? tickbox_run_key(run) : NULL;
}

static const char *trigger(const tickbox_run *run)
{
    return tb_run_is_on_lent_threads(run) ? tickbox_run_trigger(run) : NULL;
}

static const char *data(tickbox_run *run, const char *name)
{
    return tb_run_is_on_lent_threads(run) ? tb_run_peek_data(run, name) : NULL;
}

static const char *no_text(const tickbox_run *run)
{
    (void)run;
    return NULL;
}

static unsigned no_attempt(const tickbox_run *run)
{
    (void)run;
    return 0;
}

static const char *const *no_pairs(tickbox_run *run)
{
    (void)run;
    return tb_pairs_all(NULL);
}

static int refuse_data(tickbox_run *run, const char *name, const char *value)
{
    (void)run;
    (void)name;
    (void)value;
    return -ENOTSUP;
}

TICKBOX_PRINTF(2, 3)
static int refuse_text(tickbox_run *run, const char *format, ...)
{
    (void)run;
    (void)format;
    return -ENOTSUP;
}

void tb_executor_host_init(struct tb_host *host, tickbox_scheduler *scheduler)
{
    tickbox_host *const table = &host->table;

    tb_host_init(host, scheduler);
    table->key = key;
    table->trigger = trigger;
    table->data = data;
    table->id = no_text;
    table->cause = no_text;
    table->attempt = no_attempt;
    table->all_data = no_pairs;
    table->set_data = refuse_data;
    table->print = refuse_text;
    table->fail = refuse_text;
}
