/* The backend with a store, as the layers above see it. No lock may be held. */
#ifndef TB_STORE_STORE_H
#define TB_STORE_STORE_H

#include "engine/assembly.h"

#include <tickbox/store.h>

/*
 * Opens a store and keeps all work in it from now on; on success it owns the instance. Fails with
 * -EBUSY if there is a job or a store already. With TICKBOX_STORE_TO_READ the scheduler is only to
 * look at: it is never started, and shows what the store had when it was opened.
 */
int tb_store_open(tickbox_scheduler *scheduler, const struct tb_instance *instance,
                  tickbox_store_access access, tickbox_error *error);

/* ---- For tests that drive nodes on virtual clocks. The scheduler must have a store. ---- */

/*
 * Makes leases and the delays between exchanges follow the virtual clock, and not real time. Each
 * exchange waits for the scheduler's other threads to rest.
 */
void tb_store_use_virtual_time(tickbox_scheduler *scheduler);

/* Has the node run nothing while its virtual clock is far from the store's, as with a real one. */
void tb_store_compare_virtual_clock(tickbox_scheduler *scheduler);

/* Asks for an exchange. */
void tb_store_poll(tickbox_scheduler *scheduler);

/* Whether a request waits for another node to give up a start permit. */
bool tb_store_waits_for_peer(tickbox_scheduler *scheduler);

#endif
