/* What the store reports during a call. It is gathered without the lock, and applied with it. */
#ifndef TB_STORE_NEWS_H
#define TB_STORE_NEWS_H

#include "util/arena.h"

#include <tickbox/store.h>

struct tb_store;

struct tb_live_node {
    uint64_t id;
    tickbox_node_status status;
};

struct tb_news {
    tickbox_news callbacks;
    bool is_complete; /* the call has succeeded, and this has yet to be applied */
    bool is_everything;
    bool concerns_everything; /* every trigger and lane has to be looked at again */
    size_t facts_applied;

    struct tb_array facts;
    struct tb_array lanes;
    struct tb_array nodes;
    struct tb_array claims; /* of pointers to claims that belong to no job yet */
    struct tb_array superseded;
    struct tb_array refused;
    struct tb_arena strings;
    struct tb_arena node_names;
};

/* Empties it, and makes it ready for a call. Needs no lock. */
void tb_news_clear(struct tb_news *news);

bool tb_news_has_refused(const struct tb_news *news, size_t group);

/* Brings the copy up to date. After -ENOMEM, the next call goes on where this one stopped. */
int tb_news_apply(struct tb_store *store);

/* Then takes on the claims, and tells the holds that were superseded. */
void tb_news_accept_claims(struct tb_store *store);

#endif
