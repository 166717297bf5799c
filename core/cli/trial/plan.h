/* What `tickbox try` is to run, as its command line and a configuration say. */
#ifndef TB_CLI_TRIAL_PLAN_H
#define TB_CLI_TRIAL_PLAN_H

#include "cli/command.h"
#include "plugin/plugins.h"

struct tb_trial_plan {
    tickbox_scheduler *source; /* never started; it holds the plugin and any configuration */
    const struct tb_plugin *plugin;
    const char *job;
    const char *key; /* may be NULL */
    unsigned attempt;
    struct tb_pairs *options;  /* the plugin's */
    struct tb_pairs *job_keys; /* data, timeout, kill_after, and the retries up to `attempt` */
    struct tb_isolation isolation;
    bool isolated;
};

/* Fills in a zeroed plan, and complains of what is wrong. Free it also after a failure. */
enum tb_exit tb_trial_plan_read(const struct tb_invocation *invocation, struct tb_trial_plan *plan);
void tb_trial_plan_free(struct tb_trial_plan *plan);

#endif
