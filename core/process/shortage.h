/* Living with the limits on descriptors and processes. A shortage of ours is no job's failure. */
#ifndef TB_PROCESS_SHORTAGE_H
#define TB_PROCESS_SHORTAGE_H

#include <stdbool.h>
#include <sys/resource.h>

/*
 * Holds the soft limit that a daemon had before it raised its own. It is in the environment so
 * that a plugin's copy of this code finds it, and so does a daemon that executes itself again.
 */
#define TB_DESCRIPTOR_LIMIT_VARIABLE "TICKBOX_CHILD_DESCRIPTORS"

/*
 * Raises the soft limit on descriptors to the hard one, if that can be done. Only a daemon calls
 * it, before it has threads: an embedding program may use select(), which breaks past 1,024.
 */
void tb_raise_descriptor_limit(void);

/* The soft limit that children get, or 0 if it is not known. */
rlim_t tb_child_descriptor_limit(void);

/* Whether so few descriptors are free that they should be left to the store and to clients. */
bool tb_descriptors_are_scarce(void);

/* Whether a negated errno value tells of a shortage, which the end of other runs may relieve. */
bool tb_is_shortage(int code);

/* With the pauses below, this many take about a second. */
enum { TB_FAILURES_BEFORE_WARNING = 15 };

/* Sleeps for a short real time, which is longer after more `failures`. */
void tb_pause_for_shortage(unsigned failures);

#endif
