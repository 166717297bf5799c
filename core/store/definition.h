/*
 * Which definition of a trigger is in force, when nodes have different ones.
 *
 * In a shared store, the fact "definition NAME" has the one in force, or says that the trigger is
 * removed, and lists the nodes that agree. A node that loads its own definition puts it in force. A
 * node that finds no live node in the list does the same, so the store converges on the files of
 * the live nodes, whichever come and go.
 */
#ifndef TB_STORE_DEFINITION_H
#define TB_STORE_DEFINITION_H

#include "store/triggers.h"

struct tb_ruling {
    /*
     * What its cursor should be. ACTIVE only if this node has the definition in force, and NEW if
     * this node has no say, or has yet to have it.
     */
    enum tb_cursor_state state;
    tickbox_instant since;
    bool is_fallback;  /* it came into force because the nodes with another one have gone */
    bool is_unanimous; /* among the live nodes */
    bool is_being_removed;
    bool is_overruled;      /* this node has it, and another has removed it */
    bool overrules_removal; /* the same, but this node has loaded it since */
    bool needs_proposal;
};

struct tb_ruling tb_definition_judge(struct tb_stored_trigger *trigger);

/* For a ruling that needs it, while a batch is being sealed. */
int tb_definition_propose(struct tb_stored_trigger *trigger);

/* Whether another live node has the definition in force. */
bool tb_definition_is_served_elsewhere(const struct tb_stored_trigger *trigger);

/* Whether what another live node has put in force is not what this node's file says. */
bool tb_definition_is_overruled(const struct tb_stored_trigger *trigger);

#endif
