/* The plugin of every job: its runs take the time that the plan says, and go into the evidence. */
#ifndef EXPLORER_OBSERVED_JOB_H
#define EXPLORER_OBSERVED_JOB_H

#include <tickbox/plugin.h>

/*
 * It serves the node whose scheduler is being configured on this thread:
 * see node_being_loaded().
 */
extern const tickbox_plugin observed_job;

#endif
