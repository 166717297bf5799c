/* The plugin of every job: its runs take the time that the plan says, and go into the evidence. */
#ifndef EXPLORER_OBSERVED_JOB_H
#define EXPLORER_OBSERVED_JOB_H

#include <tickbox/plugin.h>

/*
 * It serves the node whose scheduler is being configured on this thread:
 * see node_being_loaded().
 */
extern const tickbox_plugin observed_job;

struct node;

/*
 * Ends one of the node's runs that are slow to stop, if its `kill_after` is over or `at_once` is
 * set. Returns whether there was one.
 */
bool observed_job_kill_one(struct node *node, bool at_once);

#endif
